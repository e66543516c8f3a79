//! Steps cross as JSON, in the form of `facade/interactions/steps.ts`.

use napi_derive::napi;

use super::sidecar::http_status;
use super::signature::{Collator, with_key_order};
use super::text_or_empty;
use crate::binding::failure::{Failure, Result};
use crate::binding::value::Live;
use crate::interaction::route::{self, AnswerFlow, Detail, Event, FlowError, Hooks, Refusal, Step};
use crate::interaction::sidecar::SidecarError;
use crate::js::Text;

/// The code that the client gets for a sidecar's error.
#[napi(catch_unwind)]
pub fn interaction_refusal_code(code: Live<'_>, status: Live<'_>) -> &'static str {
    Refusal::of(text_or_empty(code).as_bytes(), http_status(status)).code()
}

#[napi(catch_unwind)]
pub fn interaction_refusal_step(code: Text) -> Option<String> {
    Refusal::with_code(code.as_bytes()).map(|refusal| route::respond_failed(refusal, Detail::Held).to_json())
}

#[napi(catch_unwind)]
pub fn interaction_list_unavailable(code: Live<'_>) -> String {
    route::list_unavailable(code.as_text()).to_json()
}

#[napi(catch_unwind)]
pub fn interaction_list_failed(code: Text, message: Text, status: Live<'_>) -> String {
    route::list_failed(&SidecarError { code, message, status: http_status(status) }).to_json()
}

/// The body of the reply, when the sidecar sent a list.
#[napi(catch_unwind)]
pub fn interaction_list_body(reply: Option<&[u8]>) -> Option<String> {
    route::list_body(reply).ok()
}

/// The step to take, when it did not.
#[napi(catch_unwind)]
pub fn interaction_list_unreadable(reply: Option<&[u8]>) -> Option<String> {
    route::list_body(reply).err().map(|error| route::list_failed(&error).to_json())
}

/// One answer on its way. Each method reports how the last step ended, and returns the next.
#[napi]
#[derive(Default)]
pub struct InteractionAnswerFlow {
    flow: Option<Box<AnswerFlow>>,
}

#[napi]
impl InteractionAnswerFlow {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn start(&mut self, body: Option<&[u8]>, before_answer: bool, durable: bool) -> String {
        let (flow, step) = AnswerFlow::start(body, Hooks { before_answer, durable });
        self.flow = Some(Box::new(flow));
        step.to_json()
    }

    #[napi(catch_unwind)]
    pub fn listed(
        &mut self,
        body: Option<&[u8]>,
        #[napi(ts_arg_type = "(keys: string) => number[]")] collator: Collator<'_>,
    ) -> Result<String> {
        self.step(&mut |flow| with_key_order(&collator, |order| flow.listed(body, order)))
    }

    #[napi(catch_unwind)]
    pub fn done(&mut self) -> Result<String> {
        self.advance(Event::Done)
    }

    #[napi(catch_unwind)]
    pub fn settled(&mut self) -> Result<String> {
        self.advance(Event::Settled)
    }

    #[napi(catch_unwind)]
    pub fn threw(&mut self) -> Result<String> {
        self.advance(Event::Threw)
    }

    #[napi(catch_unwind)]
    pub fn unavailable(&mut self, code: Live<'_>) -> Result<String> {
        self.advance(Event::Unavailable(text_or_empty(code)))
    }

    #[napi(catch_unwind)]
    pub fn failed(&mut self, code: Text, message: Text, status: Live<'_>) -> Result<String> {
        self.advance(Event::Failed(SidecarError { code, message, status: http_status(status) }))
    }

    /// Frees the state now: on WebAssembly the object may never be collected.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.flow = None;
    }

    fn advance(&mut self, event: Event) -> Result<String> {
        self.step(&mut |flow| flow.advance(event.clone()))
    }

    fn step(
        &mut self,
        take: &mut dyn FnMut(&mut AnswerFlow) -> std::result::Result<Step, FlowError>,
    ) -> Result<String> {
        let step = self.flow.as_deref_mut().ok_or(FlowError::OutOfTurn).and_then(take);
        step.map(|step| step.to_json()).map_err(|error| Failure::new("ERR_INTERACTION_FLOW", error))
    }
}
