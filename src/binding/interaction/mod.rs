//! `turnkeep/interactions`. Structured results cross as JSON text: one crossing, and lone surrogates survive it.

pub mod answer;
pub mod contract;
pub mod route;
pub mod sidecar;
pub mod signature;

use napi_derive::napi;

use super::value::Live;
use crate::interaction::limits;
use crate::js::Text;

/// The core's rules take a value of another type as the empty string, which matches no name.
fn text_or_empty(value: Live<'_>) -> Text {
    value.as_text().unwrap_or_default()
}

#[napi(object, object_from_js = false)]
pub struct InteractionLimits {
    pub answer_bytes: u32,
    pub document_bytes: u32,
    pub depth: u32,
    pub default_timeout_ms: u32,
}

#[napi(catch_unwind)]
pub fn interaction_limits() -> InteractionLimits {
    InteractionLimits {
        answer_bytes: limits::MAX_ANSWER_BYTES as u32,
        document_bytes: limits::MAX_DOCUMENT_BYTES as u32,
        depth: limits::MAX_DEPTH as u32,
        default_timeout_ms: limits::DEFAULT_TIMEOUT_MS,
    }
}
