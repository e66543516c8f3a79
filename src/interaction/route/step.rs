//! What the route asks its driver to do next, and how that is written for the facade.

use super::reply::Reply;
use crate::interaction::object::{Object, array_json, positions_json};
use crate::interaction::sidecar::SidecarError;
use crate::js::Text;

/// An ask's `id` as JSON. Lists are not checked against the schema, so it may be any value, or missing.
pub type AskId = Option<String>;

/// Where the answered ask and its duplicates stand in the first list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    pub answered: Option<usize>,
    pub duplicates: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Connect {
        attempt_key: Text,
    },
    List,
    Respond,
    RespondToDuplicate(AskId),
    BeforeAnswer(Positions),
    Prepare(Positions),
    Reconcile,
    Fail(SidecarError),
    /// With the duplicates that the sidecar accepted an answer for.
    Acknowledge(Vec<AskId>),
    Finalize,
    Reply(Reply),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Warn,
    Error,
}

/// The logger's second argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    Json(String),
    /// The error that the driver holds: what a hook threw, or what the caller passed in.
    Held,
    /// The session and the ask.
    Ask,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    pub level: Level,
    pub event: &'static str,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Written before the action.
    pub log: Option<Log>,
    pub action: Action,
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self { log: None, action }
    }
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Action::Reply(reply).into()
    }
}

impl Step {
    pub(super) fn logging(self, level: Level, event: &'static str, detail: Detail) -> Self {
        Self { log: Some(Log { level, event, detail }), ..self }
    }

    /// The `Step` of `facade/interactions/steps.ts`.
    pub fn to_json(&self) -> String {
        let named = |name| Object::default().string("action", name);
        let step = match &self.action {
            Action::Connect { attempt_key } => named("connect").text("attemptKey", attempt_key),
            Action::List => named("list"),
            Action::Respond => named("respond"),
            Action::RespondToDuplicate(id) => named("respondToDuplicate").optional_json("id", id.as_deref()),
            Action::BeforeAnswer(positions) => positions.add_to(named("beforeAnswer")),
            Action::Prepare(positions) => positions.add_to(named("prepare")),
            Action::Reconcile => named("reconcile"),
            Action::Fail(error) => named("fail").json("error", &error.to_json()),
            Action::Acknowledge(ids) => {
                named("acknowledge").json("duplicateIds", &array_json(ids.iter().flatten().cloned().collect()))
            }
            Action::Finalize => named("finalize"),
            Action::Reply(reply) => {
                let (status, body) = reply.render();
                named("reply").number("status", status.into()).string("body", &body)
            }
        };
        step.optional_json("log", self.log.as_ref().map(Log::to_json).as_deref()).finish()
    }
}

impl Positions {
    fn add_to(&self, step: Object) -> Object {
        step.optional_json("answered", self.answered.map(|position| position.to_string()).as_deref())
            .json("duplicates", &positions_json(&self.duplicates))
    }
}

impl Log {
    fn to_json(&self) -> String {
        let log = Object::default()
            .string("level", if self.level == Level::Warn { "warn" } else { "error" })
            .string("message", &["[interactions] ", self.event, ":"].concat());
        match &self.detail {
            Detail::Json(detail) => log.json("detail", detail),
            Detail::Held => log.string("detail", "held"),
            Detail::Ask => log.string("detail", "ask"),
        }
        .finish()
    }
}
