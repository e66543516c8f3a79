//! A sandbox session's state. Sidecars of different ages report different parts of it, in different places.

use super::document::Node;
use super::object::Object;
use crate::js::JsonKind::{self, Array, Bool, Null, Number, String as Str};

/// What a session is still holding on to.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub has_execution: bool,
    pub has_asks: bool,
    pub reconnectable: Option<bool>,
}

pub fn is_settled(state: &[u8]) -> bool {
    matches!(state, b"completed" | b"failed" | b"aborted" | b"expired" | b"idle" | b"terminal")
}

/// A session with work attached is not finished, whatever its `state` says.
pub fn is_terminal(is_settled: bool, activity: Activity) -> bool {
    !activity.has_execution && !activity.has_asks && activity.reconnectable.map_or(is_settled, |can| !can)
}

fn member<'a>(parent: Node<'a>, key: &str, kinds: &[JsonKind]) -> Option<Node<'a>> {
    parent.get(key).filter(|value| kinds.contains(&value.kind()))
}

/// A member that JavaScript's `typeof` calls an object.
fn section<'a>(parent: Node<'a>, key: &str) -> Option<Node<'a>> {
    member(parent, key, &[JsonKind::Object, Array])
}

/// The `SidecarSessionState` in a reply, as JSON.
pub(super) fn state(reply: Node<'_>) -> String {
    let data = section(reply, "data").unwrap_or(reply);
    let session = section(data, "session").unwrap_or(data);
    let execution = section(data, "activeExecution").or_else(|| section(session, "activeExecution"));
    let of_session = |key, kinds| member(session, key, kinds).map(Node::source);
    let of_execution = |key| member(execution?, key, &[Str]).map(Node::source);

    let stated_id = of_session("activeExecutionId", &[Str, Null]);
    let id = of_session("activeExecutionId", &[Str]).or(of_execution("id")).or(stated_id);
    let status = if execution.is_some() { of_execution("status") } else { of_session("activeExecution", &[Null]) };
    let asks = session.get("outstandingInteractions").filter(|asks| !asks.is_null()).or(session.get("interactions"));
    Object::default()
        .optional_json("state", of_session("state", &[Str]))
        .optional_json("activeExecutionId", stated_id.and(id))
        .optional_json("reconnectable", of_session("reconnectable", &[Bool]))
        .optional_json("registryAuthority", of_session("registryAuthority", &[Str, Null]))
        .optional_json("terminalReason", of_session("terminalReason", &[Str, Null]))
        .optional_json("lastEventAt", of_session("lastEventAt", &[Str, Number, Null]))
        .optional_json("outstandingInteractions", asks.and_then(|asks| asks.of(Array)).map(Node::source))
        .optional_json("activeExecutionId", id.filter(|_| stated_id.is_none()))
        .optional_json("activeExecutionStatus", status)
        .finish()
}

/// The `SidecarAbortResult` in a reply, as JSON.
pub(super) fn abort_result(reply: Node<'_>) -> String {
    let data = section(reply, "data").unwrap_or(reply);
    let said = |key: &str| Some(data.get(key)?.text()?.trim()).filter(|text| !text.is_empty());
    let cancelled = data.get("cancelled").is_some_and(Node::is_true);
    let mut result = Object::default().json("cancelled", if cancelled { "true" } else { "false" });
    if let Some(reason) = said("reason").or_else(|| said("noopReason")) {
        result = result.text("reason", &reason);
    }
    result.optional_json("session", section(data, "session").map(|_| state(reply)).as_deref()).finish()
}

pub(super) fn abort_of_unknown() -> String {
    Object::default().json("cancelled", "false").string("reason", "not-found").finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interaction::document::Document;

    #[test]
    fn finds_the_execution_beside_the_session() {
        let reply =
            r#"{"data":{"activeExecution":{"id":"e","status":"on"},"session":{"activeExecutionId":null,"state":3}}}"#;
        assert_eq!(
            state(Document::parse(reply).unwrap().root()),
            r#"{"activeExecutionId":"e","activeExecutionStatus":"on"}"#
        );
    }

    #[test]
    fn work_outweighs_the_state() {
        assert!(is_terminal(is_settled(b"idle"), Activity::default()));
        assert!(!is_terminal(true, Activity { has_asks: true, ..Activity::default() }));
        assert!(is_terminal(false, Activity { reconnectable: Some(false), ..Activity::default() }));
    }
}
