//! Turn streams.

pub mod endpoint;
pub mod rules;
pub mod tables;
