//! Bindings for [`crate::snapshot`].
