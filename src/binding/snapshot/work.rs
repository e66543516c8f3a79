//! Keeps long computations off the JavaScript thread, where there is another.

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw, ToNapiValue};

#[cfg(not(target_family = "wasm"))]
use crate::binding::background;
use crate::binding::failure::{Failure, Result};

/// Sorting or indexing more entries than this takes over a millisecond.
pub const MANY_ENTRIES: usize = 8192;

/// The result of `work`: at once if it is light or this is WebAssembly, and otherwise as a promise.
#[cfg_attr(target_family = "wasm", expect(unused_variables))]
pub fn offload<T: ToNapiValue + Send + 'static>(
    env: &Env,
    is_heavy: bool,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Either<T, PromiseRaw<'_, T>>> {
    #[cfg(not(target_family = "wasm"))]
    if is_heavy {
        return background::on_pool(env, work).map(Either::B);
    }
    work().map(Either::A)
}

/// Frees `value`, which holds about `entries` allocations.
#[cfg_attr(target_family = "wasm", expect(unused_variables))]
pub fn discard(value: impl Send + 'static, entries: usize) {
    #[cfg(not(target_family = "wasm"))]
    if entries > MANY_ENTRIES {
        return rayon::spawn(|| drop(value));
    }
    drop(value);
}

/// Resolves once the event loop has turned. Unlike a timer it adds no delay, and fake timers leave it
/// alone. `null` in WebAssembly.
#[napi_derive::napi(catch_unwind)]
#[cfg_attr(target_family = "wasm", allow(unused_variables))]
pub fn next_loop_turn(env: &Env) -> Result<Option<PromiseRaw<'_, ()>>> {
    #[cfg(target_family = "wasm")]
    return Ok(None);
    #[cfg(not(target_family = "wasm"))]
    {
        let (settler, promise) = background::Settler::new(env)?;
        settler.settle(Ok(()));
        Ok(Some(promise))
    }
}

/// The failure for an object whose contents have been taken or freed.
pub fn spent() -> Failure {
    Failure::new("ERR_INVALID_STATE", "This snapshot job has already ended")
}
