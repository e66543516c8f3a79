//! What a channel does with a request, wherever its state is kept.
//!
//! [`Request::parse`] says which slots to read. [`Request::apply`] is a pure function of them, and gives the writes,
//! the reply and the frame to send. The caller makes the read and the writes one atomic step.

mod locks;
mod request;
mod stream;
#[cfg(test)]
mod tests;
mod turns;

pub use locks::COLLISION_CODE;
pub use request::{Operation, Request, TOO_LARGE};
pub use stream::broadcast_count;

use super::keys::Slot;
use super::lock::Scope;
use super::object::{Object, object, parse_object};
use crate::js::{Fields, Text};

/// The JSON of the slots that a request reads. A slot that holds nothing is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State([Option<String>; Slot::ALL.len()]);

impl State {
    pub fn get(&self, slot: Slot) -> Option<&str> {
        self.0[slot as usize].as_deref()
    }

    pub fn set(&mut self, slot: Slot, json: Option<String>) {
        self.0[slot as usize] = json;
    }

    fn fields(&self, slot: Slot) -> Fields<'_> {
        self.get(slot).and_then(parse_object).unwrap_or_default()
    }
}

/// A channel's settings. `None` takes the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub lock_ttl_ms: Option<f64>,
    pub max_segment_events: Option<f64>,
    pub activity_ttl_ms: Option<f64>,
    pub running_turn_lease_ms: Option<f64>,
}

/// What the app's `shouldDeferLockRelease` hook has said.
#[derive(Clone, Debug, Default)]
pub enum Deferral {
    /// There is no hook.
    #[default]
    Never,
    Unasked,
    Answered {
        execution_id: Text,
        defer: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Viewer {
    pub session_id: Text,
    pub scope: Scope,
}

/// Everything besides the request and the state that an outcome depends on.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub now: f64,
    pub options: Options,
    pub deferral: Deferral,
}

/// The hook must be asked about this execution, and the request applied again to fresh state. Nothing has changed.
#[derive(Debug, PartialEq)]
pub struct AskHook(pub Text);

impl Context {
    fn defers(&self, execution: &Text) -> Result<bool, AskHook> {
        match &self.deferral {
            Deferral::Never => Ok(false),
            Deferral::Answered { execution_id, defer } if execution_id == execution => Ok(*defer),
            _ => Err(AskHook(execution.clone())),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// `finished` marks the slot's turn as over, and so as one that a host may prune.
    Put {
        slot: Slot,
        json: String,
        finished: bool,
    },
    Delete(Slot),
    Event {
        key: String,
        text: Text,
    },
}

impl Write {
    fn put(slot: Slot, json: String) -> Self {
        Self::Put { slot, json, finished: false }
    }
}

/// An event as viewers receive it.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub text: String,
    /// The session whose viewers get it, live or replayed. `None` is everyone.
    pub audience: Option<Text>,
}

/// A run of frames kept for replay, numbered from 1 for the life of the channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Segment,
    Created,
}

/// Adds the frame to `log` at `position`, then drops everything before `keep_from`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub log: Log,
    pub position: u64,
    pub keep_from: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Broadcast {
    pub frame: Frame,
    /// Its place among all of the channel's broadcasts.
    pub number: u64,
    pub retention: Option<Retention>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Json {
        status: u16,
        body: String,
    },
    /// A plain `200 OK`.
    Accepted,
    /// The stored events whose key is `start` or later and whose `seq` is above `after_seq`.
    Events {
        start: String,
        after_seq: f64,
    },
    /// Sends the viewer `markers`, then the frames of a log after a position, and from then on live frames.
    Replay {
        markers: Vec<String>,
        tail: Option<(Log, u64)>,
    },
    /// The viewer's message was not a `sync`.
    Ignored,
}

impl Reply {
    fn ok(body: Object<'_>) -> Self {
        Self::Json { status: 200, body: body.finish() }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::Json { status, body: object().word("error", message).finish() }
    }

    pub fn body_too_large() -> Self {
        Self::error(TOO_LARGE, "Request body is over the limit of 64 MiB")
    }

    pub fn unknown_endpoint(path: &str) -> Self {
        Self::error(404, &format!("Unknown turn-stream endpoint {path}"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub reply: Reply,
    pub writes: Vec<Write>,
    pub broadcast: Option<Broadcast>,
}

impl Request {
    pub fn apply(self, state: &State, context: &Context) -> Result<Outcome, AskHook> {
        let mut writes = Vec::new();
        let mut broadcast = None;
        let reply = match self {
            Self::Settled(reply) => reply,
            Self::Lock(request) => request.apply(state, context, &mut writes)?,
            Self::Turn(request) => request.apply(state, context, &mut writes),
            Self::Sync(sync) => sync.apply(state, context, &mut writes),
            Self::Broadcast(event) => {
                broadcast = Some(event.apply(state, context, &mut writes)?);
                Reply::Accepted
            }
        };
        Ok(Outcome { reply, writes, broadcast })
    }
}
