//! Whether a lock has outlived its turn, from what the app's probes found.

/// A lock is taken before its sandbox exists, so a missing sandbox proves nothing until a cold start would be over.
const UNREACHABLE_GRACE_MS: f64 = 5.0 * 60_000.0;
/// Until a turn has registered with its session, "terminal" describes the turn before it.
const TERMINAL_GRACE_MS: f64 = 60_000.0;

/// Why nobody could say whether the turn is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreachable {
    SandboxProbeFailed,
    SandboxAbsent,
    SandboxNotRunning,
    SessionProbeFailed,
    SessionUnreachable,
}

impl Unreachable {
    pub fn code(self) -> &'static str {
        match self {
            Self::SandboxProbeFailed => "SANDBOX_PROBE_FAILED",
            Self::SandboxAbsent => "SANDBOX_ABSENT",
            Self::SandboxNotRunning => "SANDBOX_NOT_RUNNING",
            Self::SessionProbeFailed => "SESSION_PROBE_FAILED",
            Self::SessionUnreachable => "SESSION_UNREACHABLE",
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Verdict {
    pub grace_ms: f64,
    /// The code of the reason to leave the lock alone. `None` releases it.
    pub withheld: Option<&'static str>,
    pub log: Option<&'static str>,
}

/// The session says that its last execution is over.
pub fn judge_terminal(lock_age_ms: f64, grace_ms: Option<f64>) -> Verdict {
    let grace_ms = grace_ms.unwrap_or(TERMINAL_GRACE_MS);
    let is_young = lock_age_ms < grace_ms;
    Verdict {
        grace_ms,
        withheld: is_young.then_some("LOCK_WITHIN_TERMINAL_GRACE_PERIOD"),
        log: is_young.then_some(
            "[chat-routes] stale turn lock held: terminal verdict but lock is younger than the registration window",
        ),
    }
}

/// The sandbox or its session cannot be reached.
pub fn judge_unreachable(lock_age_ms: f64, grace_ms: Option<f64>) -> Verdict {
    let grace_ms = grace_ms.unwrap_or(UNREACHABLE_GRACE_MS);
    let is_young = lock_age_ms < grace_ms;
    Verdict {
        grace_ms,
        withheld: is_young.then_some("LOCK_WITHIN_GRACE_PERIOD"),
        log: Some(if is_young {
            "[chat-routes] stale turn lock held: sandbox unreachable but lock is inside the grace period"
        } else {
            "[chat-routes] force-released stale turn lock: sandbox unreachable, no turn can be executing"
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_released_once_it_is_as_old_as_the_grace() {
        assert!(judge_terminal(59_999.0, None).withheld.is_some());
        assert!(judge_terminal(60_000.0, None).withheld.is_none());
        assert!(judge_unreachable(60_000.0, None).withheld.is_some());
        assert!(judge_unreachable(60_000.0, Some(1.0)).withheld.is_none());
    }
}
