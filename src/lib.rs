//! The rules behind the `turnkeep` npm package.
//!
//! Calls go one way: `binding` → `local`, `host` → the core modules, which touch no file, socket or clock.

pub mod interaction;
pub mod js;
pub mod recovery;
pub mod snapshot;
pub mod turn;

#[cfg(feature = "host")]
pub mod host;
#[cfg(feature = "local")]
pub mod local;

#[cfg(feature = "binding")]
pub mod binding;
