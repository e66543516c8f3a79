//! The private Node-API surface that the facade calls. The only code that names napi.
//!
//! Every export is `#[napi(catch_unwind)]`, so that a panic becomes an exception.

pub mod failure;
pub mod interaction;
pub mod platform;
pub mod recovery;
pub mod snapshot;
pub mod turn;
pub mod value;

#[cfg(not(target_family = "wasm"))]
pub mod background;
#[cfg(feature = "host")]
pub mod host;
#[cfg(feature = "local")]
pub mod local;
#[cfg(target_family = "wasm")]
mod wasm_heap;
