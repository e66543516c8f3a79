//! Bounds on the directory engine's inputs. Those on paths, entries and secrets are in [`crate::snapshot::limits`].

/// Bytes in a blob that has to be in memory all at once.
pub const WHOLE_BLOB_BYTES: u64 = 2 << 30;
/// UTF-8 bytes in a store key.
pub const KEY_BYTES: usize = 4096;
/// Zeroed ranges in one snapshot.
pub const REDACTED_RANGES: usize = 1_000_000;
/// Bytes in one ignore file, and in the `ignore` option.
pub const IGNORE_BYTES: usize = 1 << 20;
