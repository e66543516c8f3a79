//! The lock that admits one turn at a time, and the fences that guard its release.
//!
//! The fences compare ids of any type, so that the binding can leave them in the JavaScript heap.

/// How long a lock lasts unless it is released or renewed.
pub const TURN_LOCK_TTL_MS: f64 = 30.0 * 60_000.0;

/// What a lock serialises, or what a viewer watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Thread,
    Workspace,
}

impl Scope {
    /// The scope of a lock that was stored without one.
    pub const UNSTATED: Self = Self::Thread;
    /// Where an interrupted release that names no scope looks, in order.
    pub const SEARCH_ORDER: [Self; 2] = [Self::Workspace, Self::Thread];

    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Workspace => "workspace",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::SEARCH_ORDER.into_iter().find(|scope| scope.name().as_bytes() == name)
    }
}

pub fn expiry(now: f64, ttl_ms: Option<f64>) -> f64 {
    now + ttl_ms.unwrap_or(TURN_LOCK_TTL_MS)
}

pub fn is_live(expires_at: f64, now: f64) -> bool {
    expires_at > now
}

/// Who holds a lock, or claims to.
pub struct Holder<Id> {
    pub execution_id: Id,
    /// A terminal event knows only its execution, and claims with `None`.
    pub lock_id: Option<Id>,
}

/// The fence of a release or renewal by the holder.
pub fn is_holder<Id: PartialEq>(held: &Holder<Id>, claim: &Holder<Id>) -> bool {
    held.execution_id == claim.execution_id && (claim.lock_id.is_none() || claim.lock_id == held.lock_id)
}

/// A turn at an instant: when it took the lock, or when it was seen to be over.
pub struct Sighting<Id> {
    pub thread_id: Id,
    pub turn_id: Option<Id>,
    pub at: f64,
}

/// The fence of a release by someone else. What was seen before a lock began says nothing about it.
pub fn interruption_applies<Id: PartialEq>(started: &Sighting<Id>, interrupted: &Sighting<Id>) -> bool {
    let is_successor = started.at > interrupted.at || interrupted.at.is_nan();
    !is_successor && started.thread_id == interrupted.thread_id && started.turn_id == interrupted.turn_id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_holder_passes_the_release_fence() {
        let held = Holder { execution_id: "run", lock_id: Some("key") };
        let passes = |execution_id, lock_id| is_holder(&held, &Holder { execution_id, lock_id });
        assert!(passes("run", Some("key")) && passes("run", None));
        assert!(!passes("run", Some("")) && !passes("run", Some("other")) && !passes("other", None));
    }

    #[test]
    fn an_interruption_spares_a_successor_and_other_turns() {
        let started = Sighting { thread_id: "thread", turn_id: Some("turn"), at: 10.0 };
        let applies = |thread_id, turn_id, at| interruption_applies(&started, &Sighting { thread_id, turn_id, at });
        assert!(applies("thread", Some("turn"), 10.0));
        assert!(!applies("thread", Some("turn"), 9.0) && !applies("thread", Some("turn"), f64::NAN));
        assert!(!applies("thread", None, 10.0) && !applies("other", Some("turn"), 10.0));
    }
}
