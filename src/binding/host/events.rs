//! A host's events as JavaScript objects.

use std::ptr;

use napi::bindgen_prelude::{Float64Array, ToNapiValue, Uint32Array};
use napi::{check_status, sys};
use napi_derive::napi;

use crate::binding::turn::endpoint::{TurnFrame, TurnReply};
use crate::binding::value::Units;
use crate::host::{Answer, Error, Event, Page, PageText};
use crate::js::Text;

impl ToNapiValue for PageText {
    unsafe fn to_napi_value(env: sys::napi_env, text: Self) -> napi::Result<sys::napi_value> {
        let ascii = match text {
            Self::Ascii(ascii) => ascii,
            // SAFETY: the caller's promise about `env` is passed on.
            Self::Utf16(units) => return unsafe { Units::to_napi_value(env, Units(units.into())) },
        };
        let mut value = ptr::null_mut();
        // SAFETY: the pointer and length describe `ascii`, which Node-API copies.
        check_status!(unsafe {
            sys::napi_create_string_latin1(env, ascii.as_ptr().cast(), ascii.len() as isize, &mut value)
        })?;
        Ok(value)
    }
}

/// Keys and values in turn, and where each ends.
#[napi(object, object_from_js = false)]
pub struct HostPage {
    #[napi(ts_type = "string")]
    pub text: PageText,
    pub ends: Uint32Array,
    /// For rows that are events.
    pub seqs: Float64Array,
}

#[napi(object, object_from_js = false)]
pub struct HostError {
    pub code: &'static str,
    pub message: String,
}

#[napi(object, object_from_js = false)]
pub struct HostPruned {
    pub turns: u32,
    pub segments: u32,
    pub more: bool,
}

/// With an `id`, a call's result, or a `page` ahead of it.
/// With a `channel`, its `frame` or, without one, word that frames were lost. With neither, the thread has stopped.
#[derive(Default)]
#[napi(object, object_from_js = false)]
pub struct HostEvent {
    pub id: Option<u32>,
    pub channel: Option<Text>,
    pub frame: Option<TurnFrame>,
    pub error: Option<HostError>,
    pub reply: Option<TurnReply>,
    pub value: Option<Text>,
    pub changed: Option<bool>,
    pub page: Option<HostPage>,
    pub pruned: Option<HostPruned>,
}

impl From<Error> for HostEvent {
    fn from(error: Error) -> Self {
        Self { error: Some(HostError { code: error.code(), message: error.to_string() }), ..Self::default() }
    }
}

impl From<Answer> for HostEvent {
    fn from(answer: Answer) -> Self {
        let none = Self::default();
        match answer {
            Answer::Done => none,
            Answer::Ask(ask) => Self { reply: Some(ask.into()), ..none },
            Answer::Reply(reply, frames) => {
                let mut reply = TurnReply::from(reply);
                if let Some(replay) = &mut reply.replay {
                    replay.extend(frames.into_iter().map(TurnFrame::from));
                }
                Self { reply: Some(reply), ..none }
            }
            Answer::Value(value) => Self { value, ..none },
            Answer::Changed(changed) => Self { changed: Some(changed), ..none },
            Answer::Pruned { turns, segments, more } => {
                Self { pruned: Some(HostPruned { turns, segments, more }), ..none }
            }
        }
    }
}

impl From<Event> for HostEvent {
    fn from(event: Event) -> Self {
        match event {
            Event::Settled { id, result } => Self { id: Some(id), ..result.map_or_else(Self::from, Self::from) },
            Event::Frame { channel, frame } => {
                Self { channel: Some(channel), frame: Some(frame.into()), ..Self::default() }
            }
            Event::Page { id, page: Page { text, ends, seqs } } => {
                let page = HostPage { text, ends: ends.into(), seqs: seqs.into() };
                Self { id: Some(id), page: Some(page), ..Self::default() }
            }
            Event::Lost { channel } => Self { channel: Some(channel), ..Self::default() },
            Event::Stopped(error) => error.map_or_else(Self::default, Self::from),
        }
    }
}
