use super::limits;

/// The `code` of a `SandboxSnapshotError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    InvalidPath,
    InvalidWorkspace,
    LstatRequired,
    UnsupportedEntry,
    MissingBlob,
    InvalidBlob,
    ArtifactSupportRequired,
    MissingArtifactBlob,
}

impl ErrorCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidPath => "SANDBOX_SNAPSHOT_INVALID_PATH",
            Self::InvalidWorkspace => "SANDBOX_SNAPSHOT_INVALID_WORKSPACE",
            Self::LstatRequired => "SANDBOX_SNAPSHOT_LSTAT_REQUIRED",
            Self::UnsupportedEntry => "SANDBOX_SNAPSHOT_UNSUPPORTED_ENTRY",
            Self::MissingBlob => "SANDBOX_SNAPSHOT_MISSING_BLOB",
            Self::InvalidBlob => "SANDBOX_SNAPSHOT_INVALID_BLOB",
            Self::ArtifactSupportRequired => "SANDBOX_SNAPSHOT_ARTIFACT_SUPPORT_REQUIRED",
            Self::MissingArtifactBlob => "SANDBOX_SNAPSHOT_MISSING_ARTIFACT_BLOB",
        }
    }
}

/// Why a capture or a restore was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    #[error("Unsafe snapshot path '{0}'")]
    UnsafePath(String),
    #[error(
        "Snapshot path '{0}…' is over the limit of {bytes} bytes or {depth} levels",
        bytes = limits::PATH_BYTES,
        depth = limits::PATH_DEPTH
    )]
    PathTooLong(String),
    /// `masked` is the text with every secret starred out.
    #[error("The {place} '{masked}' contains the secret '{secret}'; rename or exclude it")]
    SecretInName { place: &'static str, masked: String, secret: String },
    #[error("Excluded snapshot ancestor '{0}'")]
    ExcludedAncestor(String),
    #[error("Protected snapshot path '{0}'")]
    ProtectedPath(String),
    #[error("Excluded snapshot path '{0}'")]
    ExcludedPath(String),
    #[error("Duplicate path '{0}'")]
    DuplicatePath(String),
    #[error("Invalid file entry '{0}'")]
    InvalidFileEntry(String),
    #[error("Unknown snapshot entry '{0}'")]
    UnknownEntry(String),
    #[error("File ancestor '{0}'")]
    FileAncestor(String),
    #[error(
        "Snapshot manifest is over the limit of {} entries or {} bytes of paths",
        limits::ENTRIES,
        limits::ALL_PATH_BYTES
    )]
    ManifestTooLarge,
    #[error("Protected current descendant conflicts with '{0}'")]
    ProtectedDescendant(String),
    #[error("Restore would replace '{0}', which the policy leaves out of snapshots")]
    ProtectedInTheWay(String),
    #[error(
        "Restore would remove '{0}', which the snapshot's own rules may leave out. Use restoreDirectory, or pass \
         {{ files }} alone with a policy that excludes the same paths"
    )]
    MayBeIgnored(String),

    #[error("Snapshot workspace is missing or is not a directory")]
    MissingWorkspace,
    #[error("Invalid workspace entry '{0}'")]
    InvalidName(String),
    #[error("Invalid workspace entry path '{0}'")]
    InvalidListedPath(String),
    #[error("Snapshot entry disappeared '{0}'")]
    Disappeared(String),
    #[error(
        "Snapshot workspace is over the limit of {} entries or {} bytes of paths",
        limits::ENTRIES,
        limits::ALL_PATH_BYTES
    )]
    WorkspaceTooLarge,
    #[error("A command for symlinks or file modes failed in the workspace: {0}")]
    CommandFailed(String),

    #[error("Snapshot {0} requires fs.lstat")]
    LstatRequired(&'static str),
    #[error("Unsupported entry '{0}'")]
    Unsupported(String),
    #[error(
        "Unsupported entry '{0}': symlinks and file modes need a handle whose process.exec runs a POSIX shell \
         in the workspace. Use such a handle, or leave the entry out with the policy's exclude"
    )]
    NeedsShell(String),

    #[error("Missing snapshot blob '{0}'")]
    MissingBlob(String),
    #[error("Invalid content for snapshot blob '{0}'")]
    InvalidBlobContent(String),
    #[error("Wrong size for snapshot blob '{0}'")]
    WrongBlobSize(String),
    #[error("Snapshot blob for '{0}' is not a symlink target")]
    InvalidLinkTarget(String),

    #[error("Snapshot artifact capture requires an artifact store")]
    ArtifactSupportRequired,
    #[error("Missing artifact source blob '{0}'")]
    MissingArtifactBlob(String),

    #[error("Snapshot files must be an array of entries, each with a string path")]
    MalformedManifest,
    #[error("Secrets are over the limit of {} values or {} bytes in all", limits::SECRETS, limits::SECRET_BYTES)]
    TooManySecrets,
}

impl SnapshotError {
    /// `None` for a bad argument, which is no `SandboxSnapshotError`.
    pub fn code(&self) -> Option<ErrorCode> {
        use SnapshotError::*;
        Some(match self {
            UnsafePath(_)
            | PathTooLong(_)
            | SecretInName { .. }
            | ExcludedAncestor(_)
            | ProtectedPath(_)
            | ExcludedPath(_)
            | DuplicatePath(_)
            | InvalidFileEntry(_)
            | UnknownEntry(_)
            | FileAncestor(_)
            | ManifestTooLarge
            | ProtectedDescendant(_)
            | ProtectedInTheWay(_)
            | MayBeIgnored(_) => ErrorCode::InvalidPath,
            MissingWorkspace | InvalidName(_) | InvalidListedPath(_) | Disappeared(_) | CommandFailed(_)
            | WorkspaceTooLarge => ErrorCode::InvalidWorkspace,
            LstatRequired(_) => ErrorCode::LstatRequired,
            Unsupported(_) | NeedsShell(_) => ErrorCode::UnsupportedEntry,
            MissingBlob(_) => ErrorCode::MissingBlob,
            InvalidBlobContent(_) | WrongBlobSize(_) | InvalidLinkTarget(_) => ErrorCode::InvalidBlob,
            ArtifactSupportRequired => ErrorCode::ArtifactSupportRequired,
            MissingArtifactBlob(_) => ErrorCode::MissingArtifactBlob,
            MalformedManifest | TooManySecrets => return None,
        })
    }
}
