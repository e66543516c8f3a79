//! A sidecar's reply: every reader gives valid JSON, and no error holds the token.
#![no_main]

use turnkeep::interaction::route::{self, AnswerFlow, Event, Hooks};
use turnkeep::interaction::sidecar::{self, Call};
use turnkeep::interaction::signature::with_code_point_order;
use turnkeep::js::Json;

const TOKEN: &str = "token.sk-0";

fn assert_json(text: &str) {
    assert!(Json::parse(text).is_some(), "{text}");
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let text = sidecar::decode(body);
    for call in [Call::List, Call::State, Call::Abort] {
        assert_json(&sidecar::result_json(call.read(Some(&text))));
    }
    let token = TOKEN.into();
    for error in [Call::List.refused(500, body, &token), Call::List.unreachable(&(&*text).into(), &token)] {
        assert_json(&error.to_json());
        assert!(!error.message.to_lossy().contains(TOKEN) && !error.code.to_lossy().contains(TOKEN));
    }
    if let Ok(list) = route::list_body(Some(body)) {
        assert_json(&list);
    }

    let hooks = Hooks { before_answer: true, durable: false };
    let (mut flow, _) = AnswerFlow::start(Some(br#"{"id":"a","outcome":"accepted"}"#), hooks);
    flow.advance(Event::Done).unwrap();
    assert_json(&with_code_point_order(|order| flow.listed(Some(body), order)).unwrap().to_json());
});
