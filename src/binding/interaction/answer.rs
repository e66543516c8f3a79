use napi_derive::napi;

use super::text_or_empty;
use crate::binding::value::Live;
use crate::interaction::answer::{self, Shape};
use crate::js::Text;

/// The `Shape` of `facade/interactions/answers.ts`.
fn shape(name: Live<'_>) -> Shape {
    match text_or_empty(name).as_bytes() {
        b"undefined" => Shape::Undefined,
        b"scalar" => Shape::Scalar,
        b"non-finite" => Shape::NonFiniteNumber,
        b"strings" => Shape::StringArray,
        b"record" => Shape::Record,
        _ => Shape::Other,
    }
}

#[napi(catch_unwind)]
pub fn interaction_key_is_safe(key: Live<'_>) -> bool {
    answer::is_safe_key(text_or_empty(key).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_value_can_be_sent(value: Live<'_>) -> bool {
    shape(value).can_be_sent()
}

#[napi(catch_unwind)]
pub fn interaction_value_can_be_stored(value: Live<'_>) -> bool {
    shape(value).can_be_stored()
}

#[napi(catch_unwind)]
pub fn interaction_envelope_error(id: Live<'_>, outcome: Live<'_>, data: Live<'_>) -> Option<String> {
    let checked = answer::check_envelope(text_or_empty(id).as_bytes(), text_or_empty(outcome).as_bytes(), shape(data));
    checked.err().map(|error| error.to_string())
}

#[napi(catch_unwind)]
pub fn interaction_field_error(key: Text, value: Live<'_>) -> Option<String> {
    answer::check_field(key.as_bytes(), shape(value)).err().map(|error| error.to_string())
}

#[napi(catch_unwind)]
pub fn interaction_stored_answers_error(answers: Live<'_>) -> Option<&'static str> {
    answer::stored_answers_error(shape(answers))
}

#[napi(catch_unwind)]
pub fn interaction_stored_field_error(key: Text, value: Live<'_>) -> Option<Text> {
    answer::stored_field_error(&key, shape(value))
}
