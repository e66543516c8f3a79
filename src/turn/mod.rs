//! Turn streams: channel keys, locks, replay segments, and the rules of each endpoint.

pub mod client;
pub mod endpoint;
pub mod keys;
pub mod lock;
mod object;
pub mod segment;
pub mod stale;

/// How many `thread.created` events a workspace viewer is replayed.
pub const MAX_RECENT_CREATED: u32 = 50;
/// How long a thread counts as responding when its `end` never arrives.
pub const ACTIVITY_TTL_MS: f64 = 15.0 * 60_000.0;
/// How long a `running` turn stays listed unless its status is written again.
pub const RUNNING_TURN_LEASE_MS: f64 = 5.0 * 60_000.0;

/// The largest request body.
pub const MAX_BODY_BYTES: usize = 64 << 20;
/// The largest event, broadcast or stored.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
/// The largest message that a viewer may send.
pub const MAX_VIEWER_MESSAGE_BYTES: usize = 64 << 10;

/// Whether a thread that began responding at `started_at` has outlived its marker.
pub fn is_activity_stale(started_at: f64, now: f64, ttl_ms: f64) -> bool {
    now - started_at > ttl_ms
}
