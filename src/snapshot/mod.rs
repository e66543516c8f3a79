//! Workspace snapshots.
