//! Bindings for [`crate::snapshot`].

pub mod artifact;
pub mod manifest;
pub mod policy;
pub mod redactor;
pub mod restore;
pub mod seal;
#[cfg(not(target_family = "wasm"))]
mod seal_line;
pub mod walk;
pub mod work;

pub use manifest::{SnapshotEntries, SnapshotManifest};
pub use policy::PolicyInput;
pub use redactor::SnapshotRedactor;

use super::failure::Failure;
use crate::snapshot::SnapshotError;

impl From<SnapshotError> for Failure {
    fn from(error: SnapshotError) -> Self {
        match (error.code(), &error) {
            (Some(code), _) => Self::new(code.as_str(), error),
            (None, SnapshotError::TooManySecrets) => Self::out_of_range(error),
            (None, _) => Self::wrong_type(error),
        }
    }
}
