//! Every reply that the endpoints give, other than a list of asks.

use crate::interaction::answer::BodyError;
use crate::interaction::object::Object;
use crate::js::Text;

/// What a sidecar's error means to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    InvalidAnswer,
    Gone,
    Unsupported,
    Upstream,
}

pub(super) fn means_gone(status: u16) -> bool {
    matches!(status, 404 | 410)
}

impl Refusal {
    const ALL: [Self; 4] = [Self::InvalidAnswer, Self::Gone, Self::Unsupported, Self::Upstream];

    /// The `code` that the client gets.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidAnswer => "INVALID_INTERACTION_ANSWER",
            Self::Gone => "INTERACTION_EXPIRED",
            Self::Unsupported => "INTERACTIONS_UNSUPPORTED",
            Self::Upstream => "INTERACTION_UPSTREAM_FAILED",
        }
    }

    pub fn with_code(code: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|refusal| refusal.code().as_bytes() == code)
    }

    fn status_and_message(self) -> (u16, &'static str) {
        match self {
            Self::InvalidAnswer => {
                (400, "This question needs an answer from the card above — pick one of the listed options.")
            }
            Self::Gone => (410, "This question is no longer waiting for an answer."),
            Self::Unsupported => (501, "This agent backend cannot accept answers this way."),
            Self::Upstream => (503, "Could not reach the agent. Try again."),
        }
    }

    pub fn of(code: &[u8], status: u16) -> Self {
        match (code, status) {
            (b"INVALID_INTERACTION_ANSWER", _) => Self::InvalidAnswer,
            _ if means_gone(status) => Self::Gone,
            (b"NOT_IMPLEMENTED", _) | (_, 501) => Self::Unsupported,
            _ => Self::Upstream,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Answered,
    /// An earlier try of the same attempt went through.
    AlreadyAnswered,
    BadBody(BodyError),
    Refused(Refusal),
    BeforeAnswerFailed,
    PrepareFailed,
    ReconciliationPending,
    StillPending,
    FinalizeFailed,
    ListUnavailable(Option<Text>),
}

impl Reply {
    /// The HTTP status and the JSON body.
    pub fn render(&self) -> (u16, String) {
        let body = Object::default();
        let (status, code, error) = match self {
            Self::Answered => return (200, body.json("ok", "true").finish()),
            Self::AlreadyAnswered => return (200, body.json("ok", "true").json("idempotent", "true").finish()),
            Self::ListUnavailable(code) => {
                let empty = body.json("interactions", "[]");
                return (200, code.iter().fold(empty, |body, code| body.text("unavailable", code)).finish());
            }
            Self::BadBody(cause) => {
                let status = if *cause == BodyError::TooLarge { 413 } else { 400 };
                return (status, body.string("error", &cause.to_string()).finish());
            }
            Self::Refused(refusal) => {
                let (status, message) = refusal.status_and_message();
                (status, refusal.code(), message)
            }
            Self::BeforeAnswerFailed => {
                (503, "INTERACTION_BEFORE_ANSWER_FAILED", "Could not save the answer. Try again.")
            }
            Self::PrepareFailed => (503, "INTERACTION_PREPARE_FAILED", "Could not prepare the answer. Try again."),
            Self::ReconciliationPending => (
                503,
                "INTERACTION_RECONCILIATION_PENDING",
                "The answer status is still being checked. Retry with the same attempt.",
            ),
            Self::StillPending => {
                (503, "INTERACTION_STILL_PENDING", "The agent did not accept the answer. Try answering again.")
            }
            Self::FinalizeFailed => (
                503,
                "INTERACTION_FINALIZE_FAILED",
                "The answer was accepted but is still being saved. Retry to reconcile it.",
            ),
        };
        (status, body.string("code", code).string("error", error).finish())
    }
}
