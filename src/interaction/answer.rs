//! What an answer may hold, on its way in from a client and at rest in a transcript.

use thiserror::Error;

use super::document::{Document, Node, Unreadable, property_order};
use super::limits::{MAX_ANSWER_BYTES, MAX_DEPTH};
use crate::js::{JsonKind, Text};

/// All that the rules ask about a value, which can therefore stay where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Undefined,
    /// A string, a boolean or a finite number.
    Scalar,
    NonFiniteNumber,
    StringArray,
    /// An object that is not an array.
    Record,
    Other,
}

impl Shape {
    fn of(value: Node<'_>) -> Self {
        match value.kind() {
            JsonKind::Number if !value.number().is_some_and(f64::is_finite) => Self::NonFiniteNumber,
            JsonKind::String | JsonKind::Bool | JsonKind::Number => Self::Scalar,
            JsonKind::Array if value.items().all(|item| item.kind() == JsonKind::String) => Self::StringArray,
            JsonKind::Object => Self::Record,
            JsonKind::Array | JsonKind::Null => Self::Other,
        }
    }

    /// Whether JSON can carry it to the sidecar as a field's value.
    pub fn can_be_sent(self) -> bool {
        matches!(self, Self::Scalar | Self::StringArray)
    }

    pub fn can_be_stored(self) -> bool {
        self.can_be_sent() || self == Self::NonFiniteNumber
    }
}

/// Names that would reach an object's prototype.
pub fn is_reserved_key(key: &[u8]) -> bool {
    matches!(key, b"__proto__" | b"constructor" | b"prototype")
}

pub fn is_safe_key(key: &[u8]) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    !key.is_empty() && key.iter().all(is_name) && !is_reserved_key(key)
}

/// Why a client's answer is refused.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum BodyError {
    #[error("Request body is larger than {MAX_ANSWER_BYTES} bytes")]
    TooLarge,
    #[error("Invalid JSON body: expected UTF-8")]
    NotUtf8,
    #[error("Invalid JSON body")]
    NotAnObject,
    #[error("Invalid JSON body: nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("Missing interaction id")]
    MissingId,
    #[error("Invalid outcome: expected accepted or declined")]
    Outcome,
    #[error("Invalid data: expected an object of field values")]
    Data,
    #[error("Invalid data: field names must contain only letters, numbers, underscores, or hyphens")]
    FieldName,
    #[error("Invalid data: field values must be strings, numbers, booleans, or string arrays")]
    FieldValue,
    #[error("Missing attemptKey for durable interaction answer")]
    MissingAttemptKey,
}

/// Checks all of a body but the fields of its `data`. A member that is no string is given as empty.
pub fn check_envelope(id: &[u8], outcome: &[u8], data: Shape) -> Result<(), BodyError> {
    if id.is_empty() {
        return Err(BodyError::MissingId);
    }
    if !matches!(outcome, b"accepted" | b"declined") {
        return Err(BodyError::Outcome);
    }
    matches!(data, Shape::Undefined | Shape::Record).then_some(()).ok_or(BodyError::Data)
}

pub fn check_field(key: &[u8], value: Shape) -> Result<(), BodyError> {
    if !is_safe_key(key) {
        return Err(BodyError::FieldName);
    }
    value.can_be_sent().then_some(()).ok_or(BodyError::FieldValue)
}

/// What the route needs from a valid body. The values stay with the caller.
#[derive(Debug, PartialEq, Eq)]
pub struct AnswerBody {
    pub id: Text,
    /// Trimmed, and empty when there is none.
    pub attempt_key: Text,
}

/// Reads a request's body, which is `None` when it passed [`MAX_ANSWER_BYTES`].
pub fn read_body(body: Option<&[u8]>) -> Result<AnswerBody, BodyError> {
    let text = str::from_utf8(body.ok_or(BodyError::TooLarge)?).map_err(|_| BodyError::NotUtf8)?;
    let document = Document::parse(without_byte_order_mark(text)).map_err(|cause| match cause {
        Unreadable::Syntax => BodyError::NotAnObject,
        Unreadable::TooLarge => BodyError::TooLarge,
        Unreadable::TooDeep => BodyError::TooDeep,
    })?;
    let body = document.root().of(JsonKind::Object).ok_or(BodyError::NotAnObject)?;
    let text = |key: &str| body.get(key).and_then(Node::text).unwrap_or_default();
    let (id, data) = (text("id"), body.get("data"));
    check_envelope(id.as_bytes(), text("outcome").as_bytes(), data.map_or(Shape::Undefined, Shape::of))?;

    let fields = data.into_iter().flat_map(Node::members);
    let (keys, shapes): (Vec<_>, Vec<_>) =
        fields.map(|field| (field.key.string().unwrap_or_default(), Shape::of(field.value))).unzip();
    property_order(&keys).into_iter().try_for_each(|field| check_field(&keys[field], shapes[field]))?;
    Ok(AnswerBody { id, attempt_key: text("attemptKey").trim() })
}

pub(super) fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{FEFF}').unwrap_or(text)
}

/// Why stored answers are refused, as a whole.
pub fn stored_answers_error(answers: Shape) -> Option<&'static str> {
    (answers != Shape::Record).then_some("interaction answers must be an object")
}

/// Why one stored answer is refused.
pub fn stored_field_error(key: &Text, value: Shape) -> Option<Text> {
    let (before, after) = if !is_safe_key(key.as_bytes()) {
        ("interaction answers contain an unsafe field key: ", "")
    } else if !value.can_be_stored() {
        ("interaction answer ", " must be a string, number, boolean, or string array")
    } else {
        return None;
    };
    Text::from_bytes([before.as_bytes(), key.as_bytes(), after.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_data(data: &str) -> Result<AnswerBody, BodyError> {
        read_body(Some(format!(r#"{{"id":"a","outcome":"accepted","data":{data}}}"#).as_bytes()))
    }

    #[test]
    fn reads_a_body_behind_a_byte_order_mark() {
        let body = "\u{FEFF}{\"id\":\"é\",\r\n\"outcome\":\"declined\",\"attemptKey\":\" k\\ufeff\"}\r\n";
        assert_eq!(read_body(Some(body.as_bytes())), Ok(AnswerBody { id: "é".into(), attempt_key: "k".into() }));
    }

    #[test]
    fn judges_the_fields_that_javascript_would_see() {
        assert!(with_data(r#"{"a":null,"a":["x"]}"#).is_ok());
        assert_eq!(with_data(r#"{"a b":1,"7":null}"#), Err(BodyError::FieldValue));
        assert_eq!(with_data(r#"{"\u005f_proto__":1}"#), Err(BodyError::FieldName));
        assert_eq!(with_data(r#"{"a":1e999}"#), Err(BodyError::FieldValue));
        assert_eq!(with_data("[]"), Err(BodyError::Data));
    }

    #[test]
    fn refuses_another_encoding() {
        assert_eq!(read_body(Some(b"{\"id\":\"caf\xE9\",\"outcome\":\"declined\"}")), Err(BodyError::NotUtf8));
    }
}
