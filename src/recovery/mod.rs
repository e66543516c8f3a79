//! Sandbox recovery.
