//! Errors on their way to JavaScript.

use std::borrow::Cow;
use std::fmt::Display;

use napi::{JsError, Status};

pub type Result<T> = std::result::Result<T, Failure>;

/// Thrown as an `Error` with a `code`, from which the facade's `revive` picks the class.
#[derive(Debug)]
pub struct Failure {
    code: Cow<'static, str>,
    message: String,
}

impl Failure {
    pub fn new(code: impl Into<Cow<'static, str>>, message: impl Display) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    /// Revived as a `TypeError`.
    pub fn wrong_type(message: impl Display) -> Self {
        Self::new("ERR_INVALID_ARG_TYPE", message)
    }

    /// Revived as a `RangeError`.
    pub fn out_of_range(message: impl Display) -> Self {
        Self::new("ERR_OUT_OF_RANGE", message)
    }

    /// An exception is already in flight, and reaches the caller as it is.
    pub(super) fn pending() -> Self {
        Self::new(Status::PendingException.as_ref(), "")
    }
}

impl From<napi::Error> for Failure {
    fn from(error: napi::Error) -> Self {
        Self::new(error.status.as_ref().to_owned(), &error.reason)
    }
}

impl From<Failure> for JsError<Cow<'static, str>> {
    fn from(failure: Failure) -> Self {
        napi::Error::new(failure.code, failure.message).into()
    }
}
