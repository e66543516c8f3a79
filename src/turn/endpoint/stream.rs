//! Broadcasts, and the replay that a viewer gets when it syncs.

use super::locks::release_finished;
use super::request::{bad_request, check_event_size};
use super::{AskHook, Broadcast, Context, Frame, Log, Reply, Retention, State, Viewer, Write};
use crate::js::{Fields, Json, JsonKind, Text};
use crate::turn::keys::Slot;
use crate::turn::lock::Scope;
use crate::turn::object::{Object, object, parse_object};
use crate::turn::segment::{self, EventKind, MAX_RETIRED_EXECUTIONS, Placement, Standing};
use crate::turn::{ACTIVITY_TTL_MS, MAX_RECENT_CREATED, MAX_VIEWER_MESSAGE_BYTES, is_activity_stale};

const ACTIVITY: &str = "thread.activity";
const CREATED: &str = "thread.created";
/// Room for `,"seq":` and its number.
const STAMP_BYTES: usize = 24;

/// The contents of [`Slot::Stream`].
struct Head {
    broadcasts: u64,
    /// The position of the last frame in each log.
    created_end: u64,
    segment_end: u64,
    execution_id: Option<Text>,
    max_seq: u64,
    terminal: bool,
}

impl Head {
    fn load(state: &State) -> Self {
        let fields = state.fields(Slot::Stream);
        let count = |key| count(&fields, key);
        Self {
            broadcasts: count("broadcasts"),
            created_end: count("createdEnd"),
            segment_end: count("segmentEnd"),
            execution_id: fields.text("executionId"),
            max_seq: count("maxSeq"),
            terminal: fields.get("terminal").and_then(Json::as_bool) == Some(true),
        }
    }

    fn store(&self) -> Write {
        let mut head = object()
            .number("broadcasts", self.broadcasts as f64)
            .number("createdEnd", self.created_end as f64)
            .number("segmentEnd", self.segment_end as f64)
            .number("maxSeq", self.max_seq as f64)
            .flag("terminal", self.terminal);
        if let Some(execution_id) = &self.execution_id {
            head = head.text("executionId", execution_id);
        }
        Write::Put { slot: Slot::Stream, json: head.finish(), finished: self.terminal }
    }

    /// Numbers an event of `execution_id`, and says where it is kept.
    fn admit(
        &mut self,
        execution_id: &Text,
        kind: EventKind,
        state: &State,
        context: &Context,
        writes: &mut Vec<Write>,
    ) -> (u64, Option<Retention>) {
        let is_live = self.execution_id.as_ref() == Some(execution_id);
        let mut retired = if is_live { Fields::default() } else { state.fields(Slot::Retired) };
        let known = retired.0.iter().position(|(id, _)| id == execution_id);
        let (standing, last_seq) = match known {
            _ if is_live => (if self.terminal { Standing::Finished } else { Standing::Running }, self.max_seq),
            Some(index) => (Standing::Retired, as_count(retired.0[index].1)),
            None => (Standing::Unseen, 0),
        };
        let seq = last_seq + 1;
        let placement = segment::place(kind, standing);
        if placement == Placement::Late {
            let json = Object::copy_of(&retired).number(execution_id.clone(), seq as f64).finish();
            writes.push(Write::put(Slot::Retired, json));
            return (seq, None);
        }

        if !is_live && let Some(replaced) = self.execution_id.replace(execution_id.clone()) {
            retired.0.retain(|(id, _)| id != execution_id);
            retired.0.drain(..(retired.0.len() + 1).saturating_sub(MAX_RETIRED_EXECUTIONS as usize));
            let json = Object::copy_of(&retired).number(replaced, self.max_seq as f64).finish();
            writes.push(Write::put(Slot::Retired, json));
        }
        let opens = placement == Placement::Open;
        self.max_seq = seq;
        self.terminal = kind == EventKind::Terminal || (self.terminal && !opens);
        self.segment_end += 1;
        let capacity = segment::capacity(context.options.max_segment_events);
        (seq, Some(retain(Log::Segment, self.segment_end, if opens { capacity.min(1) } else { capacity })))
    }

    /// The position in the segment's log of the event numbered `seq`.
    fn position_of(&self, seq: f64) -> u64 {
        self.segment_end.saturating_sub(self.max_seq.saturating_sub(seq as u64))
    }
}

/// How many events the channel has broadcast, from [`Slot::Stream`].
pub fn broadcast_count(state: &State) -> u64 {
    count(&state.fields(Slot::Stream), "broadcasts")
}

fn count(fields: &Fields<'_>, key: &str) -> u64 {
    fields.get(key).map_or(0, as_count)
}

fn as_count(json: Json<'_>) -> u64 {
    json.as_number().map_or(0, |number| number.min(crate::js::MAX_SAFE_INTEGER) as u64)
}

fn retain(log: Log, position: u64, capacity: u64) -> Retention {
    Retention { log, position, keep_from: (position + 1).saturating_sub(capacity) }
}

#[derive(Clone, Debug)]
enum Topic {
    Activity {
        thread_id: Text,
        has_ended: bool,
    },
    Created,
    Turn {
        execution_id: Text,
        kind: EventKind,
        has_seq: bool,
    },
    /// Sent to those who are watching, and not kept.
    Passing,
}

#[derive(Clone, Debug)]
pub struct Event {
    frame: Frame,
    topic: Topic,
}

impl Event {
    /// `event` holds the members of `body`, if that is an object. Any other JSON but `null` is sent on as it is.
    pub(super) fn parse(body: &str, event: &Fields<'_>) -> Result<Self, Reply> {
        if event.0.is_empty() && Json::parse(body).is_none_or(|json| json.kind() == JsonKind::Null) {
            return Err(bad_request("Invalid broadcast body"));
        }
        let body = body.trim_ascii();
        check_event_size(body.len())?;
        let data = event.get("data").and_then(Json::fields).unwrap_or_default();
        let named = |key| data.text(key).filter(|text| !text.is_empty());
        let event_type = event.text("type").unwrap_or_default();
        let topic = if event_type == ACTIVITY {
            let has_ended = data.text("phase").is_some_and(|phase| phase == "end");
            named("threadId").map_or(Topic::Passing, |thread_id| Topic::Activity { thread_id, has_ended })
        } else if event_type == CREATED {
            Topic::Created
        } else {
            let (kind, has_seq) = (EventKind::of(event_type.as_bytes()), event.get("seq").is_some());
            data.text("executionId").map_or(Topic::Passing, |execution_id| Topic::Turn { execution_id, kind, has_seq })
        };
        let mut text = String::with_capacity(body.len() + STAMP_BYTES);
        text.push_str(body);
        Ok(Self { frame: Frame { text, audience: named("sessionId") }, topic })
    }

    pub(super) fn reads(&self) -> &'static [Slot] {
        match self.topic {
            Topic::Activity { .. } => &[Slot::Stream, Slot::ActiveThreads],
            Topic::Turn { kind: EventKind::Terminal, .. } => &[Slot::Stream, Slot::Retired, Slot::Lock],
            Topic::Turn { .. } => &[Slot::Stream, Slot::Retired],
            Topic::Created | Topic::Passing => &[Slot::Stream],
        }
    }

    pub(super) fn apply(self, state: &State, context: &Context, writes: &mut Vec<Write>) -> Result<Broadcast, AskHook> {
        let Self { mut frame, topic } = self;
        let mut head = Head::load(state);
        head.broadcasts += 1;
        let retention = match topic {
            Topic::Passing => None,
            Topic::Activity { thread_id, has_ended } => {
                let stored = state.fields(Slot::ActiveThreads);
                let active = Object::copy_of(&stored);
                let active = if has_ended { active.without(&thread_id) } else { active.number(thread_id, context.now) };
                writes.push(Write::put(Slot::ActiveThreads, active.finish()));
                None
            }
            Topic::Created => {
                head.created_end += 1;
                Some(retain(Log::Created, head.created_end, MAX_RECENT_CREATED.into()))
            }
            Topic::Turn { execution_id, kind, has_seq } => {
                let (seq, retention) = head.admit(&execution_id, kind, state, context, writes);
                if kind == EventKind::Terminal {
                    release_finished(execution_id, state, context, writes)?;
                }
                stamp(&mut frame.text, seq, has_seq);
                retention
            }
        };
        writes.push(head.store());
        Ok(Broadcast { frame, number: head.broadcasts, retention })
    }
}

/// Sets `seq` in the text of an object that has at least one member.
fn stamp(event: &mut String, seq: u64, has_seq: bool) {
    if has_seq {
        let fields = parse_object(event).unwrap_or_default();
        *event = Object::copy_of(&fields).number("seq", seq as f64).finish();
    } else {
        event.pop();
        event.push_str(&format!(r#","seq":{seq}}}"#));
    }
}

#[derive(Clone, Debug)]
pub struct Sync {
    viewer: Viewer,
    after_seq: f64,
    execution_id: Option<Text>,
}

impl Sync {
    pub(super) fn parse(message: &str, viewer: Viewer) -> Option<Self> {
        let fields = (message.len() <= MAX_VIEWER_MESSAGE_BYTES).then(|| parse_object(message))??;
        (fields.text("type")? == "sync").then(|| Self {
            viewer,
            after_seq: fields.number("afterSeq").unwrap_or_default(),
            execution_id: fields.text("executionId"),
        })
    }

    pub(super) fn reads(&self) -> &'static [Slot] {
        match self.viewer.scope {
            Scope::Thread => &[Slot::Stream],
            Scope::Workspace => &[Slot::Stream, Slot::ActiveThreads],
        }
    }

    pub(super) fn apply(self, state: &State, context: &Context, writes: &mut Vec<Write>) -> Reply {
        if self.viewer.scope == Scope::Workspace {
            return Reply::Replay { markers: self.responding(state, context, writes), tail: Some((Log::Created, 0)) };
        }
        let head = Head::load(state);
        let live = head.execution_id.as_ref().filter(|id| !id.is_empty());
        let same_execution = self.execution_id.map(|named| Some(&named) == live);
        let after_seq = live.and(segment::resume_after(head.terminal, same_execution, self.after_seq));
        Reply::Replay { markers: Vec::new(), tail: after_seq.map(|seq| (Log::Segment, head.position_of(seq))) }
    }

    /// A `start` marker for each thread that is responding. Stale ones are forgotten.
    fn responding(&self, state: &State, context: &Context, writes: &mut Vec<Write>) -> Vec<String> {
        let ttl_ms = context.options.activity_ttl_ms.unwrap_or(ACTIVITY_TTL_MS);
        let mut active = state.fields(Slot::ActiveThreads);
        let before = active.0.len();
        active.0.retain(|(_, since)| !since.as_number().is_some_and(|at| is_activity_stale(at, context.now, ttl_ms)));
        if active.0.len() < before {
            writes.push(Write::put(Slot::ActiveThreads, Object::copy_of(&active).finish()));
        }
        let marker = |(thread_id, since): &(Text, Json<'_>)| {
            let data =
                object().text("threadId", thread_id).word("phase", "start").text("sessionId", &self.viewer.session_id);
            object().word("type", ACTIVITY).raw("data", data.finish()).raw("timestamp", since.source()).finish()
        };
        active.0.iter().map(marker).collect()
    }
}
