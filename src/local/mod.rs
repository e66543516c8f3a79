//! The directory engine and the embedded blob store.
