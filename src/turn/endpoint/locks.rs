//! The endpoints of a channel's lock.

use super::request::{bad_request, id};
use super::{AskHook, Context, Reply, State, Write};
use crate::js::{Fields, Json, Text};
use crate::turn::keys::Slot;
use crate::turn::lock::{self, Holder, Scope, Sighting};
use crate::turn::object::{Object, object, parse_object};

/// The `code` of an acquire that met another workspace's lock.
pub const COLLISION_CODE: &str = "channel_key_collision";
const COLLISION_MESSAGE: &str =
    "Channel key collision: another workspace holds this channel's lock. Ids that contain ':' can share a key";

#[derive(Clone, Debug)]
pub struct Claim {
    execution_id: Text,
    lock_id: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct Acquire {
    workspace_id: Text,
    thread_id: Text,
    scope: Scope,
    execution_id: Text,
    lock_id: Text,
    turn_id: Option<Text>,
}

#[derive(Clone, Debug)]
pub enum LockRequest {
    Acquire(Acquire),
    Release(Claim),
    Renew(Claim),
    Interrupt {
        thread_id: Text,
        turn_id: Option<Text>,
        at: f64,
    },
    /// Reads the lock as of this instant, or of the present.
    Load(Option<f64>),
    /// Finishes this execution's deferred release.
    Complete(Option<Text>),
}

impl LockRequest {
    pub(super) fn acquire(body: &Fields<'_>) -> Result<Self, Reply> {
        let read = || {
            Some(Self::Acquire(Acquire {
                workspace_id: id(body, "workspaceId")?,
                thread_id: id(body, "threadId")?,
                scope: Scope::named(body.text("scope")?.as_bytes())?,
                execution_id: id(body, "executionId")?,
                lock_id: id(body, "lockId")?,
                turn_id: id(body, "turnId"),
            }))
        };
        read().ok_or_else(|| bad_request("Missing workspaceId, threadId, executionId, lockId, or scope"))
    }

    pub(super) fn holder(body: &Fields<'_>) -> Result<Claim, Reply> {
        match (id(body, "executionId"), id(body, "lockId")) {
            (Some(execution_id), lock_id @ Some(_)) => Ok(Claim { execution_id, lock_id }),
            _ => Err(bad_request("Missing executionId or lockId")),
        }
    }

    pub(super) fn interrupt(body: &Fields<'_>) -> Result<Self, Reply> {
        match (id(body, "threadId"), body.number("interruptedAt").filter(|at| at.is_finite())) {
            (Some(thread_id), Some(at)) => Ok(Self::Interrupt { thread_id, turn_id: id(body, "turnId"), at }),
            _ => Err(bad_request("Missing threadId or interruptedAt")),
        }
    }

    pub(super) fn apply(self, state: &State, context: &Context, writes: &mut Vec<Write>) -> Result<Reply, AskHook> {
        let now = if let Self::Load(Some(instant)) = self { instant } else { context.now };
        let active = ActiveLock::load(state, now, writes);
        let released = |done: bool| Reply::ok(object().flag("released", done));
        Ok(match self {
            Self::Acquire(request) => match active {
                Some(active) => request.refuse(&active),
                None => request.grant(context, writes),
            },
            Self::Release(claim) => match claim.release(active, context, writes)? {
                Release::Now(done) => released(done),
                Release::Deferred(parked) => Reply::ok(object().flag("released", false).flag("deferred", parked)),
            },
            Self::Renew(claim) => match active.filter(|active| active.is_held_by(&claim)) {
                Some(active) => active.renew(context, writes),
                None => Reply::ok(object().flag("renewed", false)),
            },
            Self::Interrupt { thread_id, turn_id, at } => {
                let Some(active) = active else { return Ok(released(false)) };
                let is_deferred = context.defers(&active.id("executionId"))?;
                let applies = lock::interruption_applies(&active.start(), &Sighting { thread_id, turn_id, at });
                released(delete_if(applies && !is_deferred, writes))
            }
            Self::Load(_) => {
                Reply::ok(object().raw("active", active.map_or("null".into(), |lock| lock.edit().finish())))
            }
            Self::Complete(execution_id) => {
                let is_parked = |active: ActiveLock<'_>| {
                    active.is_release_pending() && Some(active.id("executionId")) == execution_id
                };
                released(delete_if(active.is_some_and(is_parked), writes))
            }
        })
    }
}

/// A terminal event frees its execution's lock without waiting to be asked.
pub(super) fn release_finished(
    execution_id: Text,
    state: &State,
    context: &Context,
    writes: &mut Vec<Write>,
) -> Result<(), AskHook> {
    let active = ActiveLock::load(state, context.now, writes);
    Claim { execution_id, lock_id: None }.release(active, context, writes).map(drop)
}

fn delete_if(condition: bool, writes: &mut Vec<Write>) -> bool {
    if condition {
        writes.push(Write::Delete(Slot::Lock));
    }
    condition
}

impl Acquire {
    fn grant(self, context: &Context, writes: &mut Vec<Write>) -> Reply {
        let mut lock = object()
            .text("workspaceId", &self.workspace_id)
            .text("threadId", &self.thread_id)
            .word("scope", self.scope.name())
            .text("executionId", &self.execution_id)
            .text("lockId", &self.lock_id)
            .number("startedAt", context.now)
            .number("expiresAt", lock::expiry(context.now, context.options.lock_ttl_ms));
        if let Some(turn_id) = &self.turn_id {
            lock = lock.text("turnId", turn_id);
        }
        store(lock, "acquired", writes)
    }

    /// Another workspace's lock is never shown.
    fn refuse(self, active: &ActiveLock<'_>) -> Reply {
        if active.0.text("workspaceId").is_some_and(|holder| holder != self.workspace_id) {
            let body = object().word("error", COLLISION_MESSAGE).word("code", COLLISION_CODE).finish();
            return Reply::Json { status: 400, body };
        }
        Reply::Json {
            status: 409,
            body: object().flag("acquired", false).raw("active", active.edit().finish()).finish(),
        }
    }
}

/// Writes a lock, and replies with it and `{ [outcome]: true }`.
fn store(lock: Object<'_>, outcome: &str, writes: &mut Vec<Write>) -> Reply {
    let json = lock.finish();
    let reply = Reply::ok(object().flag(outcome, true).raw("lock", json.as_str()));
    writes.push(Write::put(Slot::Lock, json));
    reply
}

/// Each says whether the claim was the holder's.
enum Release {
    Now(bool),
    Deferred(bool),
}

impl Claim {
    fn release(
        &self,
        active: Option<ActiveLock<'_>>,
        context: &Context,
        writes: &mut Vec<Write>,
    ) -> Result<Release, AskHook> {
        let held = active.filter(|active| active.is_held_by(self));
        if !context.defers(&self.execution_id)? {
            return Ok(Release::Now(delete_if(held.is_some(), writes)));
        }
        if let Some(held) = held.as_ref().filter(|held| !held.is_release_pending()) {
            writes.push(Write::put(Slot::Lock, held.edit().flag("releasePending", true).finish()));
        }
        Ok(Release::Deferred(held.is_some()))
    }
}

/// A stored lock that has not expired. Fields that an app added to it are kept.
struct ActiveLock<'a>(Fields<'a>);

impl<'a> ActiveLock<'a> {
    /// An expired lock is deleted on sight.
    fn load(state: &'a State, now: f64, writes: &mut Vec<Write>) -> Option<Self> {
        let fields = parse_object(state.get(Slot::Lock)?)?;
        let is_live = fields.number("expiresAt").is_some_and(|expires_at| lock::is_live(expires_at, now));
        (!delete_if(!is_live, writes)).then_some(Self(fields))
    }

    fn id(&self, key: &str) -> Text {
        self.0.text(key).unwrap_or_default()
    }

    fn edit(&self) -> Object<'_> {
        let lock = Object::copy_of(&self.0);
        if self.id("scope").is_empty() { lock.word("scope", Scope::UNSTATED.name()) } else { lock }
    }

    fn is_release_pending(&self) -> bool {
        self.0.get("releasePending").and_then(Json::as_bool) == Some(true)
    }

    fn is_held_by(&self, claim: &Claim) -> bool {
        let (execution_id, lock_id) = (self.id("executionId"), self.id("lockId"));
        lock::is_holder(
            &Holder { execution_id: &execution_id, lock_id: Some(&lock_id) },
            &Holder { execution_id: &claim.execution_id, lock_id: claim.lock_id.as_ref() },
        )
    }

    fn start(&self) -> Sighting<Text> {
        Sighting {
            thread_id: self.id("threadId"),
            turn_id: Some(self.id("turnId")).filter(|id| !id.is_empty()),
            at: self.0.number("startedAt").unwrap_or(f64::NAN),
        }
    }

    /// `startedAt` stays, since the interruption fence rests on it. A slow clock cannot shorten the lock.
    fn renew(&self, context: &Context, writes: &mut Vec<Write>) -> Reply {
        let current = self.0.number("expiresAt").unwrap_or_default();
        let expires_at = lock::expiry(context.now, context.options.lock_ttl_ms).max(current);
        store(self.edit().number("expiresAt", expires_at), "renewed", writes)
    }
}
