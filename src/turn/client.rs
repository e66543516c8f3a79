//! What the adapters tell their callers.

use super::endpoint::{COLLISION_CODE, Operation, TOO_LARGE};
use super::lock::Scope;
use super::object::parse_object;

/// The code and message for a turn that found its scope locked.
pub fn turn_in_flight(scope: Scope) -> (&'static str, &'static str) {
    match scope {
        Scope::Workspace => (
            "workspace_turn_in_flight",
            "A chat turn is already running for this workspace. Wait for it to finish before starting another.",
        ),
        Scope::Thread => (
            "chat_turn_in_flight",
            "A chat turn is already running for this thread. Reconnect to the active response or wait for it to finish.",
        ),
    }
}

/// The error for a reply to `path` with a status other than 200. `None` when that reply is an answer all the same.
pub fn failure(path: &str, status: u16, body: &str) -> Option<String> {
    let is_acquire = Operation::named(path) == Some(Operation::Acquire);
    if is_acquire && status == 409 {
        return None;
    }
    let mut message =
        format!("turn-stream {} failed with status {status}", if is_acquire { "lock acquire" } else { path });
    let reply = parse_object(body).unwrap_or_default();
    let has_cause = status == TOO_LARGE || reply.text("code").is_some_and(|code| code == COLLISION_CODE);
    if let Some(cause) = reply.text("error").filter(|_| has_cause) {
        message.push_str(": ");
        message.push_str(&cause.to_lossy());
    }
    Some(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_acquire_is_an_answer() {
        assert_eq!(failure("/chat-turn-lock/acquire", 409, ""), None);
        assert_eq!(
            failure("/turn-status/set", 409, "").unwrap(),
            "turn-stream /turn-status/set failed with status 409"
        );
    }
}
