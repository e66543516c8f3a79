//! The constants that the facade exports or needs, in one crossing.

use napi_derive::napi;

use crate::turn::endpoint::Operation;
use crate::turn::keys::{self, Slot};
use crate::turn::lock::{Scope, TURN_LOCK_TTL_MS};
use crate::turn::segment::{MAX_RETIRED_EXECUTIONS, MAX_SEGMENT_EVENTS};
use crate::turn::{ACTIVITY_TTL_MS, MAX_BODY_BYTES, MAX_RECENT_CREATED, MAX_VIEWER_MESSAGE_BYTES};

#[napi(object, object_from_js = false)]
pub struct TurnSlot {
    pub key: &'static str,
    pub stored: bool,
    pub remembered: bool,
}

#[napi(object, object_from_js = false)]
pub struct TurnRoute {
    /// What a request crosses with.
    pub index: u32,
    pub name: &'static str,
    pub path: &'static str,
    pub takes_body: bool,
    /// Slots to read first, which spares most requests a second crossing.
    pub reads: Vec<u32>,
}

#[napi(object, object_from_js = false)]
pub struct TurnTables {
    pub routes: Vec<TurnRoute>,
    /// A slot crosses as its index here.
    pub slots: Vec<TurnSlot>,
    pub event_prefix: &'static str,
    pub thread_separator: &'static str,
    pub turn_channel_prefix: &'static str,
    pub scope_channel_prefix: &'static str,
    #[napi(ts_type = "'thread' | 'workspace'")]
    pub unstated_scope: &'static str,
    #[napi(ts_type = "Array<'thread' | 'workspace'>")]
    pub scope_search_order: Vec<&'static str>,
    pub lock_ttl_ms: f64,
    pub activity_ttl_ms: f64,
    pub max_segment_events: u32,
    pub max_retired_executions: u32,
    pub max_recent_created: u32,
    pub max_body_bytes: u32,
    pub max_viewer_message_bytes: u32,
}

#[napi(catch_unwind)]
pub fn turn_tables() -> TurnTables {
    let describe =
        |slot: Slot| TurnSlot { key: slot.key(), stored: slot.is_stored(), remembered: slot.is_remembered() };
    let route = |(index, (operation, name, path)): (u32, (Operation, _, _))| {
        let reads = operation.usual_reads().iter().map(|&slot| slot as u32).collect();
        TurnRoute { index, name, path, takes_body: operation.takes_body(), reads }
    };
    TurnTables {
        routes: (0..).zip(Operation::ROUTES).map(route).collect(),
        slots: Slot::ALL.map(describe).into(),
        event_prefix: keys::EVENT_PREFIX,
        thread_separator: keys::THREAD_SEPARATOR,
        turn_channel_prefix: keys::TURN_CHANNEL_PREFIX,
        scope_channel_prefix: keys::SCOPE_CHANNEL_PREFIX,
        unstated_scope: Scope::UNSTATED.name(),
        scope_search_order: Scope::SEARCH_ORDER.map(Scope::name).into(),
        lock_ttl_ms: TURN_LOCK_TTL_MS,
        activity_ttl_ms: ACTIVITY_TTL_MS,
        max_segment_events: MAX_SEGMENT_EVENTS,
        max_retired_executions: MAX_RETIRED_EXECUTIONS,
        max_recent_created: MAX_RECENT_CREATED,
        max_body_bytes: MAX_BODY_BYTES as u32,
        max_viewer_message_bytes: MAX_VIEWER_MESSAGE_BYTES as u32,
    }
}
