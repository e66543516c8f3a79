use napi_derive::napi;

use super::text_or_empty;
use crate::binding::failure::Result;
use crate::binding::value::Live;
use crate::interaction::session::{self, Activity};
use crate::interaction::sidecar::{Call, SidecarError, result_json};
use crate::js::Text;

/// The `Call` of `facade/interactions/exchange.ts`.
fn call(name: Live<'_>) -> Call {
    match text_or_empty(name).as_bytes() {
        b"respond" => Call::Respond,
        b"state" => Call::State,
        b"abort" => Call::Abort,
        _ => Call::List,
    }
}

/// 0 for a value that is no HTTP status.
pub fn http_status(value: Live<'_>) -> u16 {
    value.as_number().filter(|number| number.fract() == 0.0).map_or(0, |number| number as u16)
}

#[napi(catch_unwind)]
pub fn sidecar_url(name: Live<'_>, runtime_url: Live<'_>, session_id: Text) -> Result<Option<String>> {
    Ok(call(name).url(&runtime_url.text("runtimeUrl")?.to_lossy(), &session_id))
}

/// A `SidecarInteractionsResult`, as JSON, like the three functions that follow.
#[napi(catch_unwind)]
pub fn sidecar_invalid_session() -> String {
    result_json(Err(SidecarError::invalid_session_id()))
}

#[napi(catch_unwind)]
pub fn sidecar_unreachable(name: Live<'_>, message: Text, token: Live<'_>) -> String {
    result_json(Err(call(name).unreachable(&message, &text_or_empty(token))))
}

#[napi(catch_unwind)]
pub fn sidecar_refused(name: Live<'_>, status: Live<'_>, body: Option<String>, token: Live<'_>) -> String {
    let call = call(name);
    result_json(call.excuse(call.refused(
        http_status(status),
        body.unwrap_or_default().as_bytes(),
        &text_or_empty(token),
    )))
}

#[napi(catch_unwind)]
pub fn sidecar_succeeded(name: Live<'_>, body: Option<String>) -> String {
    result_json(call(name).read(body.as_deref()))
}

#[napi(catch_unwind)]
pub fn sidecar_state_is_settled(state: Live<'_>) -> bool {
    session::is_settled(text_or_empty(state).as_bytes())
}

#[napi(catch_unwind)]
pub fn sidecar_is_terminal(is_settled: bool, has_execution: bool, has_asks: bool, reconnectable: Live<'_>) -> bool {
    session::is_terminal(is_settled, Activity { has_execution, has_asks, reconnectable: reconnectable.as_bool() })
}
