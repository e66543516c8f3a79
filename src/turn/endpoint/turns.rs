//! The endpoints of a stored turn: its events, its status, and its scope's index of running turns.

use serde::Deserialize;

use super::request::{bad_request, check_event_size, id};
use super::{Context, Reply, State, Write};
use crate::js::{Fields, Json, JsonKind, Text};
use crate::turn::RUNNING_TURN_LEASE_MS;
use crate::turn::keys::{Slot, event_key};
use crate::turn::object::{Object, object, text_json};

/// Past this many turns a scope forgets its oldest finished ones. It never forgets one that is running.
const MAX_SCOPE_TURNS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Complete,
    Error,
}

impl Status {
    fn json(self) -> &'static str {
        match self {
            Self::Running => r#""running""#,
            Self::Complete => r#""complete""#,
            Self::Error => r#""error""#,
        }
    }

    fn read(fields: &Fields<'_>) -> Option<Self> {
        match fields.text("status")?.as_bytes() {
            b"running" => Some(Self::Running),
            b"complete" => Some(Self::Complete),
            b"error" => Some(Self::Error),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum TurnRequest {
    Append(Vec<Write>),
    SetStatus(Status),
    GetStatus,
    SetScopeStatus { turn_id: Text, status: Status },
    ListRunning,
}

impl TurnRequest {
    pub(super) fn append(body: &Fields<'_>) -> Result<Self, Reply> {
        let events = body.get("events").filter(|events| events.kind() == JsonKind::Array);
        let events = events.ok_or_else(|| bad_request("Missing events"))?;
        let invalid_row = || bad_request("Invalid turn-event row");
        let rows: Vec<Fields<'_>> = serde_json::from_str(events.source()).map_err(|_| invalid_row())?;
        let mut writes = Vec::with_capacity(rows.len());
        for row in rows {
            let seq = row.number("seq").filter(|seq| *seq >= 1.0 && seq.fract() == 0.0);
            let (seq, text) = seq.zip(row.text("event")).ok_or_else(invalid_row)?;
            check_event_size(text.as_bytes().len())?;
            writes.push(Write::Event { key: event_key(seq), text });
        }
        Ok(Self::Append(writes))
    }

    pub(super) fn read(body: &Fields<'_>) -> Reply {
        let after_seq = body.number("fromSeq").filter(|seq| seq.is_finite()).map_or(0.0, f64::trunc);
        Reply::Events { start: event_key(after_seq + 1.0), after_seq }
    }

    pub(super) fn set_status(body: &Fields<'_>) -> Result<Self, Reply> {
        Status::read(body).map(Self::SetStatus).ok_or_else(|| bad_request("Invalid status"))
    }

    pub(super) fn set_scope_status(body: &Fields<'_>) -> Result<Self, Reply> {
        let (turn_id, status) =
            id(body, "turnId").zip(Status::read(body)).ok_or_else(|| bad_request("Invalid scope-status request"))?;
        Ok(Self::SetScopeStatus { turn_id, status })
    }

    pub(super) fn reads(&self) -> &'static [Slot] {
        match self {
            Self::Append(_) | Self::SetStatus(_) => &[],
            Self::GetStatus => &[Slot::TurnStatus],
            Self::SetScopeStatus { .. } | Self::ListRunning => &[Slot::TurnScope],
        }
    }

    pub(super) fn apply(self, state: &State, context: &Context, writes: &mut Vec<Write>) -> Reply {
        let done = || Reply::ok(object().flag("ok", true));
        match self {
            Self::Append(events) => {
                *writes = events;
                Reply::ok(object().number("appended", writes.len() as f64))
            }
            Self::SetStatus(status) => {
                let finished = status != Status::Running;
                writes.push(Write::Put { slot: Slot::TurnStatus, json: status.json().into(), finished });
                done()
            }
            Self::GetStatus => Reply::ok(object().raw("status", state.get(Slot::TurnStatus).unwrap_or("null"))),
            Self::SetScopeStatus { turn_id, status } => {
                let index = with_status(&state.fields(Slot::TurnScope), turn_id, status, context.now);
                writes.push(Write::put(Slot::TurnScope, index));
                done()
            }
            Self::ListRunning => Reply::ok(object().raw("running", running(&state.fields(Slot::TurnScope), context))),
        }
    }
}

#[derive(Clone, Copy)]
struct Listed<'a> {
    turn_id: &'a Text,
    is_running: bool,
    updated_at: f64,
}

/// A turn in a scope's stored index. Read without allocating, since a request reads a hundred of them.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexEntry<'a> {
    #[serde(borrow)]
    status: Option<Json<'a>>,
    updated_at: Option<Json<'a>>,
}

fn listed<'a>(index: &'a Fields<'_>) -> Vec<Listed<'a>> {
    let read = |(turn_id, entry): &'a (Text, Json<'_>)| {
        let IndexEntry { status, updated_at } = serde_json::from_str(entry.source()).unwrap_or_default();
        let is_running = status.is_some_and(|status| status.source() == Status::Running.json());
        Listed { turn_id, is_running, updated_at: updated_at.and_then(Json::as_number).unwrap_or_default() }
    };
    index.0.iter().map(read).collect()
}

/// Sorts by insertion, which suits a hundred turns and is a fraction of the library sort's size in WebAssembly.
/// Turns of equal rank keep their order.
fn sorted<'a>(turns: impl Iterator<Item = Listed<'a>>, rank: fn(f64) -> f64) -> Vec<Listed<'a>> {
    let mut sorted: Vec<Listed<'a>> = Vec::new();
    for turn in turns {
        sorted.insert(sorted.partition_point(|earlier| rank(earlier.updated_at) <= rank(turn.updated_at)), turn);
    }
    sorted
}

fn with_status(index: &Fields<'_>, turn_id: Text, status: Status, now: f64) -> String {
    let entry = object().raw("status", status.json()).number("updatedAt", now).finish();
    let mut updated = Object::copy_of(index).raw(turn_id.clone(), entry);
    let position = index.0.iter().position(|(id, _)| *id == turn_id);
    let excess = (index.0.len() + usize::from(position.is_none())).saturating_sub(MAX_SCOPE_TURNS);
    if excess > 0 {
        let mut turns = listed(index);
        let this = Listed { turn_id: &turn_id, is_running: status == Status::Running, updated_at: now };
        match position {
            Some(position) => turns[position] = this,
            None => turns.push(this),
        }
        let oldest_finished = sorted(turns.into_iter().filter(|turn| !turn.is_running), |time| time);
        for turn in oldest_finished.iter().take(excess) {
            updated = updated.without(turn.turn_id);
        }
    }
    updated.finish()
}

fn running(index: &Fields<'_>, context: &Context) -> String {
    let cutoff = context.now - context.options.running_turn_lease_ms.unwrap_or(RUNNING_TURN_LEASE_MS).max(1.0);
    let leased = listed(index).into_iter().filter(|turn| turn.is_running && turn.updated_at >= cutoff);
    let ids: Vec<String> = sorted(leased, |time| -time).iter().map(|turn| text_json(turn.turn_id)).collect();
    format!("[{}]", ids.join(","))
}
