//! One request to a channel whose state is kept in JavaScript.

use napi::bindgen_prelude::Array;
use napi_derive::napi;

use crate::binding::failure::{Failure, Result};
use crate::js::Text;
use crate::turn::endpoint::{
    AskHook, Context, Deferral, Frame, Log, Operation, Options, Outcome, Reply, Request, State, Viewer, Write,
};
use crate::turn::lock::Scope;

#[napi(object, object_to_js = false)]
pub struct TurnOptions {
    pub lock_ttl_ms: Option<f64>,
    pub max_segment_events: Option<f64>,
    pub activity_ttl_ms: Option<f64>,
    pub running_turn_lease_ms: Option<f64>,
}

#[napi(object, object_to_js = false)]
pub struct TurnViewer {
    pub session_id: Text,
    pub scope: String,
}

/// Present when there is a `shouldDeferLockRelease` hook, with its answer once it has been asked.
#[napi(object, object_to_js = false)]
pub struct TurnHook {
    pub execution_id: Option<Text>,
    pub defer: bool,
}

/// What few requests need, apart so that the rest cross without it.
#[napi(object, object_to_js = false)]
pub struct TurnExtras {
    pub options: Option<TurnOptions>,
    pub hook: Option<TurnHook>,
    pub viewer: Option<TurnViewer>,
}

/// `route` is an index of `TurnTables.routes`.
pub fn read_call(route: u32, body: &str, now: f64, extras: Option<TurnExtras>) -> Result<(Request, Context)> {
    let &(operation, ..) =
        Operation::ROUTES.get(route as usize).ok_or_else(|| Failure::wrong_type("Unknown turn-stream operation"))?;
    let (options, hook, viewer) =
        extras.map_or((None, None, None), |extras| (extras.options, extras.hook, extras.viewer));
    let options = options.map_or_else(Options::default, |options| Options {
        lock_ttl_ms: options.lock_ttl_ms,
        max_segment_events: options.max_segment_events,
        activity_ttl_ms: options.activity_ttl_ms,
        running_turn_lease_ms: options.running_turn_lease_ms,
    });
    let deferral = match hook {
        None => Deferral::Never,
        Some(TurnHook { execution_id: None, .. }) => Deferral::Unasked,
        Some(TurnHook { execution_id: Some(execution_id), defer }) => Deferral::Answered { execution_id, defer },
    };
    let viewer = viewer.map(|TurnViewer { session_id, scope }| Viewer {
        session_id,
        scope: Scope::named(scope.as_bytes()).unwrap_or(Scope::UNSTATED),
    });
    Ok((Request::parse(operation, body, viewer), Context { now, options, deferral }))
}

#[napi(object, object_from_js = false)]
pub struct TurnFrame {
    pub text: String,
    pub audience: Option<Text>,
}

impl From<Frame> for TurnFrame {
    fn from(Frame { text, audience }: Frame) -> Self {
        Self { text, audience }
    }
}

#[napi(object, object_from_js = false)]
pub struct TurnEventRange {
    pub start: String,
    pub after_seq: f64,
}

/// A reply, or the hook's question. With no field set, the request is accepted or the viewer's message ignored.
#[derive(Default)]
#[napi(object, object_from_js = false)]
pub struct TurnReply {
    /// The execution to ask the hook about.
    pub ask: Option<Text>,
    pub status: Option<u16>,
    pub json: Option<String>,
    pub events: Option<TurnEventRange>,
    pub replay: Option<Vec<TurnFrame>>,
}

impl From<Reply> for TurnReply {
    fn from(reply: Reply) -> Self {
        let none = Self::default();
        match reply {
            Reply::Json { status, body } => Self { status: Some(status), json: Some(body), ..none },
            Reply::Events { start, after_seq } => Self { events: Some(TurnEventRange { start, after_seq }), ..none },
            Reply::Replay { markers, .. } => Self {
                replay: Some(markers.into_iter().map(|text| TurnFrame { text, audience: None }).collect()),
                ..none
            },
            Reply::Accepted | Reply::Ignored => none,
        }
    }
}

impl From<AskHook> for TurnReply {
    fn from(AskHook(execution_id): AskHook) -> Self {
        Self { ask: Some(execution_id), ..Self::default() }
    }
}

/// A place in one of a channel's logs.
#[napi(object, object_from_js = false)]
pub struct TurnLogPosition {
    pub log: u32,
    pub position: f64,
}

fn position(log: Log, position: u64) -> TurnLogPosition {
    TurnLogPosition { log: log as u32, position: position as f64 }
}

/// What the facade must do next, in the order of these fields.
#[derive(Default)]
#[napi(object, object_from_js = false)]
pub struct TurnStep {
    /// Slots to read before calling again. Nothing else is set.
    pub missing: Option<Vec<u32>>,
    /// Events to store: a key, then its text.
    pub rows: Option<Vec<Text>>,
    /// Slots and their JSON, which is `null` to delete.
    pub writes: Option<Vec<(u32, String)>>,
    pub frame: Option<TurnFrame>,
    /// Add the frame to this log, then drop what comes before the position.
    pub keep_from: Option<TurnLogPosition>,
    /// The reply's `replay` goes on with what comes after this.
    pub replay_after: Option<TurnLogPosition>,
    pub reply: TurnReply,
}

impl From<Outcome> for TurnStep {
    fn from(Outcome { reply, writes, broadcast }: Outcome) -> Self {
        let mut step = Self::default();
        for write in writes {
            match write {
                Write::Put { slot, json, .. } => step.writes.get_or_insert_default().push((slot as u32, json)),
                Write::Delete(slot) => step.writes.get_or_insert_default().push((slot as u32, "null".into())),
                Write::Event { key, text } => step.rows.get_or_insert_default().extend([key.into(), text]),
            }
        }
        if let Some(broadcast) = broadcast {
            step.keep_from = broadcast.retention.map(|kept| position(kept.log, kept.keep_from));
            step.frame = Some(broadcast.frame.into());
        }
        if let Reply::Replay { tail: Some((log, after)), .. } = reply {
            step.replay_after = Some(position(log, after));
        }
        Self { reply: reply.into(), ..step }
    }
}

/// `slots` holds the JSON of each slot that has been read, by index: `null` for one that is empty.
#[napi(catch_unwind)]
pub fn turn_step(route: u32, body: String, now: f64, slots: Array<'_>, extras: Option<TurnExtras>) -> Result<TurnStep> {
    let (request, context) = read_call(route, &body, now, extras)?;
    let (mut state, mut missing) = (State::default(), Vec::new());
    for &slot in request.reads() {
        match slots.get::<Option<String>>(slot as u32)?.flatten() {
            None => missing.push(slot as u32),
            json => state.set(slot, json),
        }
    }
    if !missing.is_empty() {
        return Ok(TurnStep { missing: Some(missing), ..TurnStep::default() });
    }
    Ok(match request.apply(&state, &context) {
        Ok(outcome) => outcome.into(),
        Err(ask) => TurnStep { reply: ask.into(), ..TurnStep::default() },
    })
}

#[napi(catch_unwind)]
pub fn turn_body_too_large() -> TurnReply {
    Reply::body_too_large().into()
}

#[napi(catch_unwind)]
pub fn turn_unknown_endpoint(path: String) -> TurnReply {
    Reply::unknown_endpoint(&path).into()
}
