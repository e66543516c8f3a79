//! Workspace snapshots: what is captured, how secrets are removed, and how a tree is put back.
//!
//! Snapshots taken through a sandbox handle and snapshots taken straight from disk share
//! everything here.

pub mod artifact;
mod blob;
mod diff;
mod entry;
mod error;
pub mod limits;
mod manifest;
pub mod path;
mod plan;
mod policy;
mod redact;
pub mod sandbox;
mod seal;

pub use blob::{BlobKind, Digest, Hasher};
pub use diff::{Diff, diff};
pub use entry::{Content, DEFAULT_MODE, Entry, FileEntry, NodeKind, RawEntry};
pub use error::{ErrorCode, SnapshotError};
pub use manifest::{Manifest, ManifestBuilder};
pub use plan::{Existing, RestorePlan, Write, plan_restore};
pub use policy::{Answers, Callbacks, Exclusions, Kind, Policy, Selection, is_excluded_by_default};
pub use redact::{Form, Redaction, RedactionStream, Redactor, Secret};
pub use seal::{Sealed, Sealer};

/// Sorts ascending indexes stably. The comparison is dynamic, so that one copy of the sort serves all.
fn sort_indexes(indexes: &mut [usize], compare: &dyn Fn(usize, usize) -> std::cmp::Ordering) {
    indexes.sort_unstable_by(|&left, &right| compare(left, right).then(left.cmp(&right)));
}

/// The indexes below `count`, in the order of their texts' bytes.
fn order_by_text<'a>(count: usize, text: &dyn Fn(usize) -> &'a str) -> Vec<usize> {
    let texts: Vec<&str> = (0..count).map(text).collect();
    let mut order: Vec<usize> = (0..count).collect();
    sort_indexes(&mut order, &|left, right| texts[left].cmp(texts[right]));
    order
}
