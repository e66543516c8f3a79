//! The sidecar's REST interface: where a call goes, and what its reply means.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::answer::without_byte_order_mark;
use super::document::{Document, Node, Unreadable};
use super::object::Object;
use super::scrub::{scrub_code, scrub_message};
use super::session;
use crate::js::{JsonKind, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    List,
    Respond,
    State,
    Abort,
}

/// What `encodeURIComponent` escapes.
const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

impl Call {
    fn is_about_session(self) -> bool {
        matches!(self, Self::State | Self::Abort)
    }

    /// `None` for an id that cannot be one segment of a path, with which the call would reach another resource.
    pub fn url(self, runtime_url: &str, session_id: &Text) -> Option<String> {
        let session_id = session_id.as_str().filter(|id| !matches!(*id, "." | ".."))?;
        let mut url = [runtime_url.strip_suffix('/').unwrap_or(runtime_url), "/agents/sessions/"].concat();
        url.extend(utf8_percent_encode(session_id, URI_COMPONENT));
        url.push_str(match self {
            Self::List | Self::Respond => "/interactions",
            Self::State => "",
            Self::Abort => "/abort",
        });
        Some(url)
    }

    /// `fetch` failed, with this message.
    pub fn unreachable(self, message: &Text, token: &Text) -> SidecarError {
        let (code, status) =
            if self.is_about_session() { ("SIDECAR_UNREACHABLE", 502) } else { ("UPSTREAM_UNREACHABLE", 0) };
        SidecarError { code: code.into(), message: scrub_message(message, token), status }
    }

    /// The sidecar, or a proxy before it, replied with an error status and any body at all.
    pub fn refused(self, status: u16, body: &[u8], token: &Text) -> SidecarError {
        let body = decode(body);
        let document = Document::parse(&body).ok();
        let error = document.as_ref().and_then(|document| document.root().get("error"));
        let said = |key: &str| error?.get(key)?.text().filter(|text| !text.is_empty());
        let (default_code, resource) = if self.is_about_session() {
            ("SIDECAR_SESSION_FAILED", "session")
        } else {
            ("UPSTREAM_ERROR", "interactions")
        };
        let method = if matches!(self, Self::List | Self::State) { "GET" } else { "POST" };
        SidecarError {
            code: said("code").map_or_else(|| default_code.into(), |code| scrub_code(&code, token)),
            message: said("message").map_or_else(
                || format!("sidecar {resource} {method} failed ({status})").into(),
                |message| scrub_message(&message, token),
            ),
            status,
        }
    }

    /// The value of a call that succeeded, as JSON. `body` is `None` when it passed the size limit.
    pub fn read(self, body: Option<&str>) -> Result<String, SidecarError> {
        Ok(match self {
            Self::List => asks_in(&parse(body)?)?.source().to_owned(),
            Self::State => session::state(parse(body)?.root()),
            Self::Abort => session::abort_result(parse(body)?.root()),
            Self::Respond => "null".into(),
        })
    }

    /// A session that the sidecar does not know is not running, which is all that an abort asks for.
    pub fn excuse(self, error: SidecarError) -> Result<String, SidecarError> {
        if self == Self::Abort && error.status == 404 { Ok(session::abort_of_unknown()) } else { Err(error) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SidecarError {
    pub code: Text,
    pub message: Text,
    /// 0 when no reply came.
    pub status: u16,
}

impl SidecarError {
    pub(super) fn new(code: &str, message: &str, status: u16) -> Self {
        Self { code: code.into(), message: message.into(), status }
    }

    pub fn invalid_session_id() -> Self {
        Self::new("INVALID_SESSION_ID", "sessionId must be well-formed text, and not \".\" or \"..\"", 0)
    }

    pub fn to_json(&self) -> String {
        let error = Object::default().text("code", &self.code).text("message", &self.message);
        error.number("status", self.status.into()).finish()
    }
}

/// A `SidecarInteractionsResult`, as JSON.
pub fn result_json(result: Result<String, SidecarError>) -> String {
    match result {
        Ok(value) => Object::default().json("succeeded", "true").json("value", &value),
        Err(error) => Object::default().json("succeeded", "false").json("error", &error.to_json()),
    }
    .finish()
}

/// A body as `Response.text()` reads it, but for its byte-order mark.
pub fn decode(body: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(body) {
        Ok(text) => without_byte_order_mark(text).into(),
        Err(_) => without_byte_order_mark(&String::from_utf8_lossy(body)).to_owned().into(),
    }
}

/// The body of a successful reply. One that is not JSON counts as one that says nothing.
pub(super) fn parse(body: Option<&str>) -> Result<Document<'_>, SidecarError> {
    match body.ok_or(Unreadable::TooLarge).and_then(Document::parse) {
        Err(Unreadable::Syntax) => Document::parse("{}"),
        parsed => parsed,
    }
    .map_err(|cause| SidecarError::new("RESPONSE_TOO_LARGE", &format!("sidecar response {cause}"), 200))
}

/// The array of outstanding asks in the reply to [`Call::List`].
pub(super) fn asks_in<'a>(reply: &'a Document<'_>) -> Result<Node<'a>, SidecarError> {
    let asks = reply.root().get("data").and_then(|data| data.get("interactions")?.of(JsonKind::Array));
    asks.ok_or_else(|| SidecarError::new("MALFORMED_RESPONSE", "sidecar list returned no interactions array", 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_stays_one_segment() {
        let url = |id: Text| Call::Abort.url("http://box/", &id);
        assert_eq!(url("a/../é?(".into()).unwrap(), "http://box/agents/sessions/a%2F..%2F%C3%A9%3F(/abort");
        for id in [".".into(), "..".into(), Text::from_utf16(&[0xD83D])] {
            assert_eq!(url(id), None);
        }
    }

    #[test]
    fn any_error_body_gives_an_error() {
        let expected = SidecarError::new("UPSTREAM_ERROR", "sidecar interactions GET failed (502)", 502);
        for body in [&b"null"[..], b"<html>", b"", b"\xFF", br#"{"error":{"code":7,"message":""}}"#] {
            assert_eq!(Call::List.refused(502, body, &Text::default()), expected);
        }
    }

    #[test]
    fn a_successful_reply_can_still_be_unusable() {
        assert_eq!(Call::State.read(None).unwrap_err().code, "RESPONSE_TOO_LARGE");
        assert_eq!(Call::List.read(Some("null")).unwrap_err().code, "MALFORMED_RESPONSE");
    }
}
