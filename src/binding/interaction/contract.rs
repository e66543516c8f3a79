use napi_derive::napi;

use super::text_or_empty;
use crate::binding::value::Live;
use crate::interaction::contract::{self, Status};
use crate::interaction::request::{self, Malformed};

#[napi(catch_unwind)]
pub fn interaction_kind_is_renderable(kind: Live<'_>) -> bool {
    contract::is_renderable_kind(text_or_empty(kind).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_question_kind() -> &'static str {
    contract::QUESTION
}

#[napi(catch_unwind)]
pub fn interaction_status_is_terminal(status: Live<'_>) -> bool {
    contract::is_terminal(text_or_empty(status).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_status_can_change(from: Live<'_>, to: Live<'_>) -> bool {
    contract::can_transition(text_or_empty(from).as_bytes(), text_or_empty(to).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_status_after_cancel(reason: Live<'_>) -> &'static str {
    Status::after_cancel(text_or_empty(reason).as_bytes()).name()
}

#[napi(catch_unwind)]
pub fn interaction_field_accepts_free_text(field_type: Live<'_>, allows_custom: bool) -> bool {
    contract::accepts_free_text(text_or_empty(field_type).as_bytes(), allows_custom)
}

#[napi(catch_unwind)]
pub fn interaction_field_is_answered_by_list(field_type: Live<'_>) -> bool {
    contract::is_answered_by_list(text_or_empty(field_type).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_part_key_prefix(part_type: String) -> String {
    contract::part_key_prefix(&part_type)
}

#[napi(catch_unwind)]
pub fn interaction_cancel_error(id: Live<'_>) -> Option<&'static str> {
    contract::cancel_error(text_or_empty(id).as_bytes())
}

#[napi(catch_unwind)]
pub fn interaction_part_is_complete(id: Live<'_>, kind: Live<'_>, status: Live<'_>, has_fields: bool) -> bool {
    let [id, kind, status] = [id, kind, status].map(text_or_empty);
    contract::is_complete_part(id.as_bytes(), kind.as_bytes(), status.as_bytes(), has_fields)
}

#[napi(catch_unwind)]
pub fn interaction_request_missing() -> &'static str {
    request::MISSING_REQUEST
}

/// A `ParseInteractionResult`, as JSON. `json` is absent for a value that JSON cannot hold.
#[napi(catch_unwind)]
pub fn interaction_request_parse(json: Option<String>) -> String {
    request::result_json(json.ok_or_else(Malformed::not_json).and_then(|json| request::parse(&json)))
}
