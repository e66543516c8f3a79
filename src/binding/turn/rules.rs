//! The small decisions: fences, segments, stale locks and messages. Ids stay in the JavaScript heap.

use napi_derive::napi;

use crate::binding::failure::Result;
use crate::binding::value::Live;
use crate::turn::lock::{self, Holder, Scope, Sighting};
use crate::turn::segment::{self, EventKind, Placement, Standing};
use crate::turn::stale::{self, Unreachable, Verdict};
use crate::turn::{client, is_activity_stale, keys};

/// Anything but a number is `NaN`, which no comparison accepts.
fn instant(value: Live<'_>) -> f64 {
    value.as_number().unwrap_or(f64::NAN)
}

fn event_kind(event_type: Live<'_>) -> EventKind {
    event_type.as_units().map_or(EventKind::Other, |units| EventKind::of(&units.0))
}

#[napi(catch_unwind)]
pub fn turn_event_key(seq: Live<'_>) -> Result<String> {
    Ok(keys::event_key(seq.number("seq")?))
}

#[napi(catch_unwind)]
pub fn turn_lock_expiry(now: Live<'_>, ttl_ms: Live<'_>) -> Result<f64> {
    Ok(lock::expiry(now.number("now")?, Some(ttl_ms.number("ttlMs")?)))
}

#[napi(catch_unwind)]
pub fn turn_lock_is_live(expires_at: Live<'_>, now: Live<'_>) -> Result<bool> {
    Ok(lock::is_live(instant(expires_at), now.number("now")?))
}

#[napi(catch_unwind)]
pub fn turn_lock_is_holder(
    held_execution: Live<'_>,
    held_lock: Live<'_>,
    claimed_execution: Live<'_>,
    claimed_lock: Option<Live<'_>>,
) -> bool {
    lock::is_holder(
        &Holder { execution_id: held_execution, lock_id: Some(held_lock) },
        &Holder { execution_id: claimed_execution, lock_id: claimed_lock },
    )
}

#[napi(catch_unwind)]
pub fn turn_interruption_applies(
    held_thread: Live<'_>,
    held_turn: Option<Live<'_>>,
    started_at: Live<'_>,
    thread: Live<'_>,
    turn: Option<Live<'_>>,
    interrupted_at: Live<'_>,
) -> bool {
    lock::interruption_applies(
        &Sighting { thread_id: held_thread, turn_id: held_turn, at: instant(started_at) },
        &Sighting { thread_id: thread, turn_id: turn, at: instant(interrupted_at) },
    )
}

#[napi]
pub enum TurnEventKind {
    Started,
    Terminal,
    Other,
}

#[napi(catch_unwind)]
pub fn turn_event_kind(event_type: Live<'_>) -> TurnEventKind {
    match event_kind(event_type) {
        EventKind::Started => TurnEventKind::Started,
        EventKind::Terminal => TurnEventKind::Terminal,
        EventKind::Other => TurnEventKind::Other,
    }
}

#[napi]
pub enum TurnStanding {
    Running,
    Finished,
    Retired,
    Unseen,
}

#[napi]
pub enum TurnPlacement {
    Append,
    Activate,
    Open,
    Late,
}

#[napi(catch_unwind)]
pub fn turn_place_event(kind: TurnEventKind, standing: TurnStanding) -> TurnPlacement {
    let kind = match kind {
        TurnEventKind::Started => EventKind::Started,
        TurnEventKind::Terminal => EventKind::Terminal,
        TurnEventKind::Other => EventKind::Other,
    };
    let standing = match standing {
        TurnStanding::Running => Standing::Running,
        TurnStanding::Finished => Standing::Finished,
        TurnStanding::Retired => Standing::Retired,
        TurnStanding::Unseen => Standing::Unseen,
    };
    match segment::place(kind, standing) {
        Placement::Append => TurnPlacement::Append,
        Placement::Activate => TurnPlacement::Activate,
        Placement::Open => TurnPlacement::Open,
        Placement::Late => TurnPlacement::Late,
    }
}

#[napi(catch_unwind)]
pub fn turn_segment_capacity(max_events: Live<'_>) -> Result<f64> {
    Ok(segment::capacity(Some(max_events.number("maxEvents")?)) as f64)
}

/// How many events at the front of the live segment a replay need not look at.
#[napi(catch_unwind)]
pub fn turn_replay_skip(
    finished: bool,
    count: u32,
    first_seq: Live<'_>,
    last_seq: Live<'_>,
    after_seq: Live<'_>,
) -> u32 {
    segment::resume_after(finished, None, instant(after_seq))
        .map_or(count, |after_seq| segment::already_seen(count, instant(first_seq), instant(last_seq), after_seq))
}

/// The indexes of the start times that are stale.
#[napi(catch_unwind)]
pub fn turn_stale_activity(started_at: &[f64], now: Live<'_>, ttl_ms: Live<'_>) -> Result<Vec<u32>> {
    let (now, ttl_ms) = (now.number("now")?, ttl_ms.number("ttlMs")?);
    Ok((0..).zip(started_at).filter(|&(_, &at)| is_activity_stale(at, now, ttl_ms)).map(|(index, _)| index).collect())
}

#[napi]
pub enum TurnUnreachable {
    SandboxProbeFailed,
    SandboxAbsent,
    SandboxNotRunning,
    SessionProbeFailed,
    SessionUnreachable,
}

#[napi(object, object_from_js = false)]
pub struct TurnStaleVerdict {
    pub unreachable_reason: Option<&'static str>,
    pub grace_ms: f64,
    pub withheld: Option<&'static str>,
    pub log: Option<&'static str>,
}

/// Judges a lock whose session is `unreachable` or, without that, has ended.
#[napi(catch_unwind)]
pub fn turn_judge_stale_lock(
    unreachable: Option<TurnUnreachable>,
    lock_age_ms: f64,
    grace_ms: Option<Live<'_>>,
) -> Result<TurnStaleVerdict> {
    let unreachable = unreachable.map(|cause| match cause {
        TurnUnreachable::SandboxProbeFailed => Unreachable::SandboxProbeFailed,
        TurnUnreachable::SandboxAbsent => Unreachable::SandboxAbsent,
        TurnUnreachable::SandboxNotRunning => Unreachable::SandboxNotRunning,
        TurnUnreachable::SessionProbeFailed => Unreachable::SessionProbeFailed,
        TurnUnreachable::SessionUnreachable => Unreachable::SessionUnreachable,
    });
    let judge = if unreachable.is_some() { stale::judge_unreachable } else { stale::judge_terminal };
    let Verdict { grace_ms, withheld, log } =
        judge(lock_age_ms, grace_ms.map(|grace| grace.number("A grace period")).transpose()?);
    Ok(TurnStaleVerdict { unreachable_reason: unreachable.map(Unreachable::code), grace_ms, withheld, log })
}

/// A code and a message.
#[napi(catch_unwind)]
pub fn turn_in_flight(scope: Live<'_>) -> (&'static str, &'static str) {
    client::turn_in_flight(scope.as_text().and_then(|name| Scope::named(name.as_bytes())).unwrap_or(Scope::UNSTATED))
}

#[napi(catch_unwind)]
pub fn turn_request_failure(path: String, status: u16, body: String) -> Option<String> {
    client::failure(&path, status, &body)
}
