//! Bounds on every snapshot input that can grow.

/// UTF-8 bytes in a path relative to the workspace.
pub const PATH_BYTES: usize = 32 * 1024;
/// Segments in a path.
pub const PATH_DEPTH: usize = 2048;
/// Entries in a manifest, and entries seen by one walk of a workspace.
pub const ENTRIES: usize = 2_000_000;
/// UTF-8 bytes in all the paths of those entries.
pub const ALL_PATH_BYTES: usize = 256 * 1024 * 1024;
/// Bytes in a symlink's target.
pub const LINK_TARGET_BYTES: u64 = 4096;
/// Secrets in one call.
pub const SECRETS: usize = 10_000;
/// UTF-8 bytes in all the secrets of one call.
pub const SECRET_BYTES: usize = 2 * 1024 * 1024;
