//! Bindings for [`crate::interaction`].
