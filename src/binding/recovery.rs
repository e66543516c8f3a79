//! Bindings for [`crate::recovery`].
