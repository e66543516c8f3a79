//! Bindings for [`crate::local`].
