//! Bindings for [`crate::host`].
