use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::limits;
use crate::snapshot::{ErrorCode, SnapshotError};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error("Cannot {action} '{}': {source}", path.display())]
    Disk { action: &'static str, path: PathBuf, source: io::Error },
    /// The caller aborted, or one of its callbacks failed. It knows which.
    #[error("The job was stopped")]
    Stopped,

    #[error("The name of '{0}' is not UTF-8, so a snapshot cannot list it; rename or ignore it")]
    NameNotUtf8(String),
    #[error("'{0}' changed each time that it was read; stop what is writing it, or ignore it")]
    KeptChanging(String),
    #[error("'{}' is a blob store or the cache directory, so it cannot be the workspace too", .0.display())]
    WorkspaceIsStore(PathBuf),
    #[error("Restore would write '{0}' into a blob store or the cache directory")]
    InsideStore(String),
    #[error("This disk cannot hold '{path}': {reason}")]
    CannotHold { path: String, reason: String },
    #[error("This snapshot was taken with a custom policy; pass the same policy to restore it")]
    PolicyRequired,
    #[error("Invalid snapshot: {0}")]
    MalformedSnapshot(String),
    #[error("This snapshot has format version {found}, and this release of turnkeep reads version {known}")]
    SnapshotVersion { found: u32, known: u32 },

    #[error("'{}' is damaged, or is not the index of a turnkeep blob store", .0.display())]
    NotAStore(PathBuf),
    #[error("'{}' has format version {found}, and this release of turnkeep reads version {known}", path.display())]
    StoreVersion { path: PathBuf, found: u32, known: u32 },
    #[error("The blob store is closed")]
    StoreClosed,
    #[error("A blob key must be well-formed text of 1 to {limit} bytes", limit = limits::KEY_BYTES)]
    InvalidKey,

    #[error("'{0}' is over the limit of {limit} bytes for a blob that is held in memory", limit = limits::WHOLE_BLOB_BYTES)]
    TooLargeForMemory(String),
    #[error("Secrets appear more than {limit} times, the last of them in '{0}'; ignore it", limit = limits::REDACTED_RANGES)]
    TooManyRanges(String),
    #[error("The patterns in '{0}' are over the limit of {limit} bytes", limit = limits::IGNORE_BYTES)]
    IgnoreTooLarge(String),
}

impl Error {
    /// The `code` that JavaScript sees.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Snapshot(error) => error.code().map_or("ERR_INVALID_ARG_TYPE", ErrorCode::as_str),
            Self::Disk { source, .. } => system_code(source),
            Self::Stopped => "ABORT_ERR",
            Self::NameNotUtf8(_) | Self::InsideStore(_) | Self::CannotHold { .. } => ErrorCode::InvalidPath.as_str(),
            Self::KeptChanging(_) | Self::WorkspaceIsStore(_) => ErrorCode::InvalidWorkspace.as_str(),
            Self::PolicyRequired | Self::MalformedSnapshot(_) | Self::InvalidKey => "ERR_INVALID_ARG_TYPE",
            Self::SnapshotVersion { .. } | Self::StoreVersion { .. } => "TURNKEEP_UNKNOWN_VERSION",
            Self::NotAStore(_) => "TURNKEEP_NOT_A_STORE",
            Self::StoreClosed => "TURNKEEP_STORE_CLOSED",
            Self::TooLargeForMemory(_) | Self::TooManyRanges(_) | Self::IgnoreTooLarge(_) => "ERR_OUT_OF_RANGE",
        }
    }
}

/// The name by which Node would report the error.
fn system_code(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::NotFound => "ENOENT",
        ErrorKind::PermissionDenied => "EACCES",
        ErrorKind::AlreadyExists => "EEXIST",
        ErrorKind::NotADirectory => "ENOTDIR",
        ErrorKind::IsADirectory => "EISDIR",
        ErrorKind::DirectoryNotEmpty => "ENOTEMPTY",
        ErrorKind::ReadOnlyFilesystem => "EROFS",
        ErrorKind::StorageFull => "ENOSPC",
        ErrorKind::QuotaExceeded => "EDQUOT",
        ErrorKind::FileTooLarge => "EFBIG",
        ErrorKind::InvalidFilename => "ENAMETOOLONG",
        ErrorKind::InvalidInput => "EINVAL",
        ErrorKind::ResourceBusy => "EBUSY",
        _ => "EIO",
    }
}

pub(super) trait Context<T> {
    /// Says what was being done, and to which path.
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Disk { action, path: path.as_ref().into(), source })
    }
}
