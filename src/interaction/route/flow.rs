//! One answer, from its request body to its reply.
//!
//! ```text
//! connect → list → beforeAnswer → prepare → respond → list → duplicates → list → acknowledge → finalize
//!                                    │         └ refused → (409: list) → reconcile → fail
//!                                    └ not listed → reconcile
//! ```

use std::collections::VecDeque;
use std::mem;

use thiserror::Error;

use super::reply::{Refusal, Reply, means_gone};
use super::respond_failed;
use super::step::{Action, AskId, Detail, Level, Positions, Step};
use super::survey::{Survey, Target};
use crate::interaction::answer::{self, BodyError};
use crate::interaction::sidecar::{self, SidecarError};
use crate::interaction::signature::{CollatorFailed, KeyOrder};
use crate::js::Text;

/// Which of the product's optional hooks are there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hooks {
    pub before_answer: bool,
    pub durable: bool,
}

/// How the last action ended, unless it was a list that arrived: that goes to [`AnswerFlow::listed`].
#[derive(Clone, Debug)]
pub enum Event {
    /// The connection resolved, the sidecar took the answer, or a hook returned.
    Done,
    /// `reconcile` found that an earlier try went through.
    Settled,
    Threw,
    /// The product has no sandbox to offer, and gives this code.
    Unavailable(Text),
    Failed(SidecarError),
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum FlowError {
    #[error("the answer route got a result that it was not waiting for")]
    OutOfTurn,
    #[error(transparent)]
    Collator(#[from] CollatorFailed),
}

/// What the flow is waiting for.
enum Awaiting {
    Connection,
    FirstList,
    BeforeAnswer,
    Prepare,
    Answer,
    /// A 409 may or may not mean that the ask is gone.
    ListAfterConflict(SidecarError),
    /// With the sidecar's refusal, or with none when the ask was never listed.
    Reconcile(Option<SidecarError>),
    Fail(SidecarError),
    ListAfterAnswer,
    Duplicate(AskId),
    ListAfterDuplicateConflict(AskId),
    LastList,
    Acknowledge,
    Finalize,
    Nothing,
}

pub struct AnswerFlow {
    hooks: Hooks,
    target: Target,
    awaiting: Awaiting,
    first_positions: Positions,
    unanswered_duplicates: VecDeque<AskId>,
    answered_duplicates: Vec<AskId>,
}

impl AnswerFlow {
    /// `body` is `None` when it passed the size limit.
    pub fn start(body: Option<&[u8]>, hooks: Hooks) -> (Self, Step) {
        let (id, awaiting, step) = match answer::read_body(body) {
            Ok(body) if hooks.durable && body.attempt_key.is_empty() => {
                (body.id, Awaiting::Nothing, Reply::BadBody(BodyError::MissingAttemptKey).into())
            }
            Ok(body) => (body.id, Awaiting::Connection, Action::Connect { attempt_key: body.attempt_key }.into()),
            Err(cause) => (Text::default(), Awaiting::Nothing, Reply::BadBody(cause).into()),
        };
        let flow = Self {
            hooks,
            target: Target { id, signature: None },
            awaiting,
            first_positions: Positions::default(),
            unanswered_duplicates: VecDeque::new(),
            answered_duplicates: Vec::new(),
        };
        (flow, step)
    }

    /// Goes on from a list that the sidecar sent with a 2xx status. `body` is `None` when it passed the size limit.
    pub fn listed(&mut self, body: Option<&[u8]>, order: &mut KeyOrder<'_>) -> Result<Step, FlowError> {
        let body = body.map(sidecar::decode);
        let document = sidecar::parse(body.as_deref());
        let asks = match document.as_ref().map_err(Clone::clone).and_then(sidecar::asks_in) {
            Ok(asks) => asks,
            Err(error) => return self.advance(Event::Failed(error)),
        };
        if matches!(self.awaiting, Awaiting::FirstList) {
            self.target.learn(asks, order)?;
        }
        let survey = self.target.survey(asks, order)?;
        Ok(match mem::replace(&mut self.awaiting, Awaiting::Nothing) {
            Awaiting::FirstList => self.begin(survey),
            Awaiting::ListAfterConflict(error) if survey.positions.answered.is_some() => self.refused(error),
            Awaiting::ListAfterConflict(error) => self.refused(SidecarError { status: 404, ..error }),
            Awaiting::ListAfterAnswer if !survey.duplicate_ids.is_empty() => {
                self.unanswered_duplicates = survey.duplicate_ids.into();
                self.next_duplicate()
            }
            Awaiting::ListAfterDuplicateConflict(id) if !survey.duplicate_ids.contains(&id) => {
                // Others may have gone with it, and each would cost another conflict and another list.
                self.unanswered_duplicates.retain(|id| survey.duplicate_ids.contains(id));
                self.next_duplicate()
            }
            Awaiting::ListAfterAnswer | Awaiting::ListAfterDuplicateConflict(_) | Awaiting::LastList => {
                self.verify(&survey)
            }
            _ => return Err(FlowError::OutOfTurn),
        })
    }

    pub fn advance(&mut self, event: Event) -> Result<Step, FlowError> {
        use Event::{Done, Failed, Settled, Threw, Unavailable};
        let has_hooks = self.hooks.before_answer || self.hooks.durable;
        Ok(match (mem::replace(&mut self.awaiting, Awaiting::Nothing), event) {
            (Awaiting::Connection, Done) => self.ask(Action::List, Awaiting::FirstList),
            (Awaiting::Connection, Unavailable(code)) => {
                report(&SidecarError { code, message: "sandbox runtime unavailable".into(), status: 0 })
            }

            // Hooks are promised the list. Without them, the answer is worth sending blind.
            (Awaiting::FirstList, Failed(error)) if has_hooks => report(&error),
            (Awaiting::FirstList, Failed(_)) => self.ask(Action::Respond, Awaiting::Answer),

            (Awaiting::BeforeAnswer, Done) => self.prepare(),
            (Awaiting::BeforeAnswer, Threw) => hook_failed(Reply::BeforeAnswerFailed, "beforeAnswer failed"),
            (Awaiting::Prepare, Done) if self.first_positions.answered.is_none() => {
                self.ask(Action::Reconcile, Awaiting::Reconcile(None))
            }
            (Awaiting::Prepare, Done) => self.ask(Action::Respond, Awaiting::Answer),
            (Awaiting::Prepare, Threw) => hook_failed(Reply::PrepareFailed, "durable prepare failed"),

            (Awaiting::Answer, Done) => self.ask(Action::List, Awaiting::ListAfterAnswer),
            (Awaiting::Answer, Failed(error)) if is_conflict(&error) => {
                self.ask(Action::List, Awaiting::ListAfterConflict(error))
            }
            (Awaiting::Answer, Failed(error)) | (Awaiting::ListAfterConflict(error), Failed(_)) => self.refused(error),

            (Awaiting::Reconcile(_), Settled) => Reply::AlreadyAnswered.into(),
            (Awaiting::Reconcile(None), Threw) => hook_failed(Reply::ReconciliationPending, "durable reconcile failed"),
            (Awaiting::Reconcile(Some(error)), Done | Threw) if !means_gone(error.status) => {
                self.ask(Action::Fail(error.clone()), Awaiting::Fail(error))
            }
            (Awaiting::Reconcile(_), Done | Threw) => Reply::ReconciliationPending.into(),
            (Awaiting::Fail(error), Done | Threw) => report(&error),

            // The answer is in. A list that fails now must not make the client send it again.
            (Awaiting::ListAfterAnswer, Failed(error)) if !self.unanswered_duplicates.is_empty() => {
                unverified(self.next_duplicate(), &error)
            }
            (Awaiting::ListAfterAnswer | Awaiting::LastList, Failed(error)) => unverified(self.settle(), &error),

            (Awaiting::Duplicate(id), Done) => {
                self.answered_duplicates.push(id);
                self.next_duplicate()
            }
            (Awaiting::Duplicate(_), Failed(error)) if means_gone(error.status) => self.next_duplicate(),
            (Awaiting::Duplicate(id), Failed(error)) if is_conflict(&error) => {
                self.ask(Action::List, Awaiting::ListAfterDuplicateConflict(id))
            }
            (Awaiting::Duplicate(_) | Awaiting::ListAfterDuplicateConflict(_), Failed(_)) => {
                self.ask(Action::List, Awaiting::LastList)
            }

            (Awaiting::Acknowledge, Done) => self.ask(Action::Finalize, Awaiting::Finalize),
            (Awaiting::Finalize, Done) => Reply::Answered.into(),
            (Awaiting::Acknowledge | Awaiting::Finalize, Threw) => {
                hook_failed(Reply::FinalizeFailed, "durable finalize failed")
            }
            _ => return Err(FlowError::OutOfTurn),
        })
    }

    fn ask(&mut self, action: Action, awaiting: Awaiting) -> Step {
        self.awaiting = awaiting;
        action.into()
    }

    fn begin(&mut self, first: Survey) -> Step {
        let is_listed = first.positions.answered.is_some();
        self.first_positions = first.positions;
        self.unanswered_duplicates = first.duplicate_ids.into();
        match self.hooks {
            Hooks { before_answer: true, .. } if is_listed => {
                self.ask(Action::BeforeAnswer(self.first_positions.clone()), Awaiting::BeforeAnswer)
            }
            Hooks { before_answer: true, durable: false } => Reply::Refused(Refusal::Gone).into(),
            _ => self.prepare(),
        }
    }

    fn prepare(&mut self) -> Step {
        if self.hooks.durable {
            self.ask(Action::Prepare(self.first_positions.clone()), Awaiting::Prepare)
        } else {
            self.ask(Action::Respond, Awaiting::Answer)
        }
    }

    /// A durable product may know that the answer arrived although the sidecar says otherwise.
    fn refused(&mut self, error: SidecarError) -> Step {
        if self.hooks.durable { self.ask(Action::Reconcile, Awaiting::Reconcile(Some(error))) } else { report(&error) }
    }

    fn next_duplicate(&mut self) -> Step {
        match self.unanswered_duplicates.pop_front() {
            Some(id) => self.ask(Action::RespondToDuplicate(id.clone()), Awaiting::Duplicate(id)),
            None => self.ask(Action::List, Awaiting::LastList),
        }
    }

    fn verify(&mut self, last: &Survey) -> Step {
        if !last.is_blocked() {
            return self.settle();
        }
        let event = "respond returned ok but interaction is still pending";
        Step::from(Reply::StillPending).logging(Level::Error, event, Detail::Ask)
    }

    fn settle(&mut self) -> Step {
        if !self.hooks.durable {
            return Reply::Answered.into();
        }
        let duplicates = mem::take(&mut self.answered_duplicates);
        self.ask(Action::Acknowledge(duplicates), Awaiting::Acknowledge)
    }
}

fn refusal(error: &SidecarError) -> Refusal {
    Refusal::of(error.code.as_bytes(), error.status)
}

/// A 409 whose code does not already say what is wrong.
fn is_conflict(error: &SidecarError) -> bool {
    error.status == 409 && refusal(error) == Refusal::Upstream
}

fn report(error: &SidecarError) -> Step {
    respond_failed(refusal(error), Detail::Json(error.to_json()))
}

fn hook_failed(reply: Reply, event: &'static str) -> Step {
    Step::from(reply).logging(Level::Error, event, Detail::Held)
}

fn unverified(step: Step, error: &SidecarError) -> Step {
    step.logging(Level::Warn, "list after an accepted answer failed", Detail::Json(error.to_json()))
}
