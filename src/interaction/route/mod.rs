//! The list and answer endpoints, with no I/O of their own.

mod flow;
mod reply;
mod step;
mod survey;

pub use flow::{AnswerFlow, Event, FlowError, Hooks};
pub use reply::{Refusal, Reply};
pub use step::{Action, Detail, Level, Log, Step};

use super::object::Object;
use super::sidecar::{self, SidecarError};
use crate::js::Text;

/// The list endpoint's body, from the body of the sidecar's reply. The asks pass through as they were written.
pub fn list_body(reply: Option<&[u8]>) -> Result<String, SidecarError> {
    let reply = reply.map(sidecar::decode);
    let reply = sidecar::parse(reply.as_deref())?;
    Ok(Object::default().json("interactions", sidecar::asks_in(&reply)?.source()).finish())
}

/// A page that reloads must not break because the sandbox is away, so the list is empty and says why.
pub fn list_unavailable(code: Option<Text>) -> Step {
    Reply::ListUnavailable(code).into()
}

pub fn list_failed(error: &SidecarError) -> Step {
    list_unavailable(Some(error.code.clone())).logging(Level::Warn, "list failed", Detail::Json(error.to_json()))
}

/// The reply to an answer that the sidecar did not take. Only a failure that the client cannot act on is logged.
pub fn respond_failed(refusal: Refusal, detail: Detail) -> Step {
    let step = Step::from(Reply::Refused(refusal));
    if refusal == Refusal::Upstream { step.logging(Level::Error, "respond failed", detail) } else { step }
}

#[cfg(test)]
mod tests;
