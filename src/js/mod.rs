//! JavaScript's strings, numbers and JSON, whose quirks are part of the interface.

mod json;
mod number;
mod text;

pub use json::{Fields, Json, JsonKind};
pub use number::{MAX_SAFE_INTEGER, push_number};
pub use text::{Text, is_whitespace, push_json_string};
