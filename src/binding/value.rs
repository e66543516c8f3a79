//! JavaScript values read with as few Node-API calls as possible, and with nothing lost.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use napi::bindgen_prelude::{FromNapiValue, ToNapiValue, TypeName, ValidateNapiValue};
use napi::{Env, Status, ValueType, check_status, sys};
use smallvec::SmallVec;

use super::failure::{Failure, Result};
use crate::js::Text;

/// A string's UTF-16 code units. Ids and keys fit on the stack.
#[derive(Default, PartialEq, Eq)]
pub struct Units(pub SmallVec<[u16; 128]>);

/// Any JavaScript value, left in the heap until it is asked a question. `==` is `===`.
///
/// The `as_` methods answer `None` for another type. The methods that take a `name` throw a `TypeError` naming it.
#[derive(Clone, Copy)]
pub struct Live<'call> {
    env: sys::napi_env,
    value: sys::napi_value,
    call: PhantomData<&'call Cell<()>>,
}

impl Live<'_> {
    /// Calls a Node-API function that reads one result from this value.
    fn read<T>(
        self,
        mut result: T,
        get: unsafe fn(sys::napi_env, sys::napi_value, *mut T) -> sys::napi_status,
    ) -> Option<T> {
        // SAFETY: `env` and `value` are valid for the call that `'call` names, and `result` outlives this one.
        (unsafe { get(self.env, self.value, &mut result) } == sys::Status::napi_ok).then_some(result)
    }

    pub fn kind(self) -> ValueType {
        self.read(0, |env, value, out| {
            // SAFETY: see `read`.
            unsafe { sys::napi_typeof(env, value, out) }
        })
        .map_or(ValueType::Unknown, ValueType::from)
    }

    pub fn as_bool(self) -> Option<bool> {
        // SAFETY: see `read`.
        self.read(false, |env, value, out| unsafe { sys::napi_get_value_bool(env, value, out) })
    }

    pub fn as_number(self) -> Option<f64> {
        // SAFETY: see `read`.
        self.read(0.0, |env, value, out| unsafe { sys::napi_get_value_double(env, value, out) })
    }

    pub fn is_truthy(self) -> bool {
        // SAFETY: see `read`.
        let coerced =
            self.read(ptr::null_mut(), |env, value, out| unsafe { sys::napi_coerce_to_bool(env, value, out) });
        coerced.and_then(|value| Self { value, ..self }.as_bool()) == Some(true)
    }

    pub fn as_units(self) -> Option<Units> {
        let mut units = Units::default();
        self.append_to(&mut units).then_some(units)
    }

    /// Appends this string's code units, or answers `false` for another type.
    pub fn append_to(self, Units(units): &mut Units) -> bool {
        let copy = |buffer: *mut u16, capacity: usize| {
            let mut length = 0;
            // SAFETY: `buffer` is null, which asks for the length, or has room for `capacity` units.
            let status =
                unsafe { sys::napi_get_value_string_utf16(self.env, self.value, buffer, capacity, &mut length) };
            (status == sys::Status::napi_ok).then_some(length)
        };
        let start = units.len();
        units.reserve(2);
        loop {
            let room = units.capacity() - start;
            let Some(copied) = copy(units.as_mut_ptr().wrapping_add(start), room) else { return false };
            // A terminator takes the last unit, so only a copy that stops short of it is known to be whole.
            if copied + 1 < room {
                // SAFETY: `copied` units after `start` were just written.
                unsafe { units.set_len(start + copied) };
                return true;
            }
            let Some(length) = copy(ptr::null_mut(), 0) else { return false };
            units.reserve_exact(length + 2);
        }
    }

    pub fn as_text(self) -> Option<Text> {
        self.as_units().map(|units| Text::from_utf16(&units.0))
    }

    pub fn text(self, name: &str) -> Result<Text> {
        self.as_text().ok_or_else(|| self.type_error(&format!("{name} must be a string")))
    }

    pub fn number(self, name: &str) -> Result<f64> {
        self.as_number().ok_or_else(|| self.type_error(&format!("{name} must be a number")))
    }

    /// Throws a real `TypeError`, which needs no `revive`. Return the failure at once.
    pub fn type_error(self, message: &str) -> Failure {
        Env::from_raw(self.env).throw_type_error(message, None).map_or_else(Failure::from, |()| Failure::pending())
    }
}

impl PartialEq for Live<'_> {
    fn eq(&self, other: &Self) -> bool {
        let mut equal = false;
        // SAFETY: both values are valid for the current call.
        unsafe { sys::napi_strict_equals(self.env, self.value, other.value, &mut equal) };
        equal
    }
}

impl FromNapiValue for Live<'_> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        Ok(Self { env, value, call: PhantomData })
    }
}

impl ToNapiValue for Live<'_> {
    unsafe fn to_napi_value(_: sys::napi_env, live: Self) -> napi::Result<sys::napi_value> {
        Ok(live.value)
    }
}

impl ToNapiValue for Units {
    unsafe fn to_napi_value(env: sys::napi_env, Units(units): Self) -> napi::Result<sys::napi_value> {
        let mut value = ptr::null_mut();
        // SAFETY: the pointer and length describe `units`, which Node-API copies.
        check_status!(unsafe { sys::napi_create_string_utf16(env, units.as_ptr(), units.len() as isize, &mut value) })?;
        Ok(value)
    }
}

impl FromNapiValue for Text {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        let live = Live { env, value, call: PhantomData };
        live.as_text().ok_or_else(|| napi::Error::new(Status::StringExpected, "Expected a string"))
    }
}

impl ToNapiValue for Text {
    unsafe fn to_napi_value(env: sys::napi_env, text: Self) -> napi::Result<sys::napi_value> {
        // SAFETY: the caller's promise about `env` is passed on.
        unsafe {
            match text.as_str() {
                Some(text) => ToNapiValue::to_napi_value(env, text),
                None => ToNapiValue::to_napi_value(env, Units(text.to_utf16().into())),
            }
        }
    }
}

impl TypeName for Text {
    fn type_name() -> &'static str {
        "String"
    }

    fn value_type() -> ValueType {
        ValueType::String
    }
}

impl ValidateNapiValue for Text {}
