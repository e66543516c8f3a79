//! Bindings for [`crate::turn`].
