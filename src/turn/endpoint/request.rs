//! From a path and a body to a checked request.

use super::locks::LockRequest;
use super::stream::{Event, Sync};
use super::turns::TurnRequest;
use super::{Reply, Viewer};
use crate::js::{Fields, Text};
use crate::turn::keys::Slot;
use crate::turn::object::parse_object;
use crate::turn::{MAX_BODY_BYTES, MAX_EVENT_BYTES};

pub const TOO_LARGE: u16 = 413;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Broadcast,
    Acquire,
    Release,
    ReleaseInterrupted,
    Renew,
    AppendEvents,
    ReadEvents,
    SetStatus,
    GetStatus,
    SetScopeStatus,
    ListRunning,
    Sync,
    LoadLock,
    CompleteDeferredRelease,
}

impl Operation {
    /// Each operation, its name in the facade, and its path. No URL reaches those whose path has no leading slash.
    pub const ROUTES: [(Self, &'static str, &'static str); 14] = [
        (Self::Broadcast, "broadcast", "/broadcast"),
        (Self::Acquire, "lockAcquire", "/chat-turn-lock/acquire"),
        (Self::Release, "lockRelease", "/chat-turn-lock/release"),
        (Self::ReleaseInterrupted, "lockReleaseInterrupted", "/chat-turn-lock/release-interrupted"),
        (Self::AppendEvents, "turnEventsAppend", "/turn-events/append"),
        (Self::ReadEvents, "turnEventsRead", "/turn-events/read"),
        (Self::SetStatus, "turnStatusSet", "/turn-status/set"),
        (Self::GetStatus, "turnStatusGet", "/turn-status/get"),
        (Self::SetScopeStatus, "scopeStatusSet", "/turn-scope/set"),
        (Self::ListRunning, "scopeRunningList", "/turn-scope/running"),
        (Self::Renew, "lockRenew", "/chat-turn-lock/renew"),
        (Self::Sync, "sync", "sync"),
        (Self::LoadLock, "loadLock", "load-lock"),
        (Self::CompleteDeferredRelease, "completeDeferredRelease", "complete-deferred-release"),
    ];

    /// The slots that every well-formed request reads, which a caller may fetch before it parses one.
    pub fn usual_reads(self) -> &'static [Slot] {
        match self {
            Self::Acquire | Self::Release | Self::ReleaseInterrupted | Self::Renew => &[Slot::Lock],
            Self::GetStatus => &[Slot::TurnStatus],
            Self::SetScopeStatus | Self::ListRunning => &[Slot::TurnScope],
            _ => &[],
        }
    }

    pub fn takes_body(self) -> bool {
        !matches!(self, Self::GetStatus | Self::ListRunning)
    }

    pub fn named(path: &str) -> Option<Self> {
        Self::ROUTES.iter().find(|(_, _, route)| *route == path).map(|&(operation, ..)| operation)
    }
}

#[derive(Clone, Debug)]
pub enum Request {
    /// The reply does not depend on any slot.
    Settled(Reply),
    Lock(LockRequest),
    Turn(TurnRequest),
    Broadcast(Event),
    Sync(Sync),
}

impl Request {
    /// `viewer` is who sent a `sync`.
    pub fn parse(operation: Operation, body: &str, viewer: Option<Viewer>) -> Self {
        if operation == Operation::Sync {
            return viewer
                .and_then(|viewer| Sync::parse(body, viewer))
                .map_or(Self::Settled(Reply::Ignored), Self::Sync);
        }
        if body.len() > MAX_BODY_BYTES {
            return Self::Settled(Reply::body_too_large());
        }
        let fields = parse_object(body).unwrap_or_default();
        let parsed = match operation {
            Operation::Broadcast => Event::parse(body, &fields).map(Self::Broadcast),
            Operation::Acquire => LockRequest::acquire(&fields).map(Self::Lock),
            Operation::Release => LockRequest::holder(&fields).map(LockRequest::Release).map(Self::Lock),
            Operation::Renew => LockRequest::holder(&fields).map(LockRequest::Renew).map(Self::Lock),
            Operation::ReleaseInterrupted => LockRequest::interrupt(&fields).map(Self::Lock),
            Operation::LoadLock => Ok(Self::Lock(LockRequest::Load(fields.number("now")))),
            Operation::CompleteDeferredRelease => Ok(Self::Lock(LockRequest::Complete(fields.text("executionId")))),
            Operation::AppendEvents => TurnRequest::append(&fields).map(Self::Turn),
            Operation::ReadEvents => Ok(Self::Settled(TurnRequest::read(&fields))),
            Operation::SetStatus => TurnRequest::set_status(&fields).map(Self::Turn),
            Operation::GetStatus => Ok(Self::Turn(TurnRequest::GetStatus)),
            Operation::SetScopeStatus => TurnRequest::set_scope_status(&fields).map(Self::Turn),
            Operation::ListRunning => Ok(Self::Turn(TurnRequest::ListRunning)),
            Operation::Sync => Err(Reply::Ignored),
        };
        parsed.unwrap_or_else(Self::Settled)
    }

    /// The slots that [`Request::apply`] needs.
    pub fn reads(&self) -> &'static [Slot] {
        match self {
            Self::Settled(_) => &[],
            Self::Lock(_) => &[Slot::Lock],
            Self::Turn(request) => request.reads(),
            Self::Broadcast(event) => event.reads(),
            Self::Sync(sync) => sync.reads(),
        }
    }

    /// Whether it is certain to write nothing.
    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Settled(_) | Self::Turn(TurnRequest::GetStatus | TurnRequest::ListRunning))
    }
}

/// An id is a string that is not blank, and is trimmed.
pub(super) fn id(fields: &Fields<'_>, key: &str) -> Option<Text> {
    fields.text(key).map(|text| text.trim()).filter(|text| !text.is_empty())
}

pub(super) fn bad_request(message: &str) -> Reply {
    Reply::error(400, message)
}

pub(super) fn check_event_size(bytes: usize) -> Result<(), Reply> {
    if bytes > MAX_EVENT_BYTES { Err(Reply::error(TOO_LARGE, "Event is over the limit of 16 MiB")) } else { Ok(()) }
}
