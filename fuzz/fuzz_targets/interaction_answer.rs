//! A client's answer: any bytes give a step that is valid JSON.
#![no_main]

use turnkeep::interaction::route::{AnswerFlow, Hooks};
use turnkeep::js::Json;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let (_, step) = AnswerFlow::start(Some(body), Hooks { before_answer: true, durable: true });
    assert!(Json::parse(&step.to_json()).is_some());
});
