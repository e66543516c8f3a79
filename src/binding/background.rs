//! Promises that are settled from other threads.
//!
//! Jobs stay off libuv's pool, which they would take from the app's own file reads, and which Node waits for at exit.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::{PromiseRaw, ToNapiValue, panic_to_error};
use napi::{Env, JsDeferred, JsError, JsValue};

use super::failure::Result;

type Resolver<T> = Box<dyn FnOnce(Env) -> napi::Result<T> + Send>;

/// Settles one promise from any thread. The process stays alive until it does; dropping it rejects the promise.
pub struct Settler<T: ToNapiValue>(JsDeferred<T, Resolver<T>>);

impl<T: ToNapiValue + Send + 'static> Settler<T> {
    pub fn new(env: &Env) -> Result<(Self, PromiseRaw<'_, T>)> {
        let (deferred, promise) = env.create_deferred()?;
        Ok((Self(deferred), PromiseRaw::new(env.raw(), promise.raw())))
    }

    pub fn settle(self, outcome: Result<T>) {
        self.0.resolve(Box::new(|env| outcome.map_err(|failure| JsError::from(failure).into_unknown(env).into())));
    }

    /// Settles with what `work` gives, or with its panic.
    pub fn run(self, work: impl FnOnce() -> Result<T>) {
        self.settle(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_to_error(panic).into())));
    }
}

/// Runs a job that is long or waits on I/O, on a thread of its own.
pub fn on_thread<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<PromiseRaw<'_, T>> {
    let (settler, promise) = Settler::new(env)?;
    std::thread::Builder::new().name("turnkeep".into()).spawn(|| settler.run(work)).map_err(napi::Error::from)?;
    Ok(promise)
}

/// Runs a short computation on the shared pool.
pub fn on_pool<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<PromiseRaw<'_, T>> {
    let (settler, promise) = Settler::new(env)?;
    rayon::spawn(|| settler.run(work));
    Ok(promise)
}
