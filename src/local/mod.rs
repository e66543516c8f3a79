//! The directory engine and the embedded blob store.
//!
//! A capture or restore is ordinary blocking code on a thread of its own. It reaches JavaScript through two traits,
//! [`Caller`] and [`Blobs`], and the disk through [`platform`].

mod blobs;
mod bytes;
pub mod cache;
mod caller;
mod capture;
mod error;
mod fingerprint;
mod ignore;
pub mod limits;
mod listing;
mod parallel;
mod platform;
mod queue;
mod restore;
mod snapshot;
pub mod store;
mod tree;
mod walk;

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

pub use blobs::{Blobs, Chunks, Sink, Verifier};
pub use caller::{Caller, Phase, Progress};
pub use capture::{CaptureOptions, capture};
pub use error::{Error, Result};
pub use ignore::IgnoreFile;
pub use parallel::lock;
pub use restore::{Restored, restore};
pub use snapshot::{RedactedRange, SNAPSHOT_VERSION, Settings, Snapshot};

use crate::snapshot::{Policy, Redactor};

/// What a capture and a restore both work with.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub dir: &'a Path,
    pub blobs: &'a dyn Blobs,
    pub caller: &'a dyn Caller,
    pub policy: &'a Policy,
    /// The policy has a `redact` callback, whose output no cache can know.
    pub has_redact: bool,
    pub redactor: &'a Redactor,
    /// Where stat caches are kept, if anywhere.
    pub cache_folder: Option<&'a Path>,
    /// The store's and the cache's directories, which are passed over if they lie in `dir`.
    pub own_folders: &'a [&'a Path],
}

fn random_id() -> u64 {
    getrandom::u64().expect("the operating system gives random numbers")
}

/// Nanoseconds since 1970.
fn wall_clock() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_nanos() as u64)
}
