//! An ask: the schema gives valid JSON, and a signature is its own signature.
#![no_main]

use turnkeep::interaction::request;
use turnkeep::interaction::signature::{sign, with_code_point_order};
use turnkeep::js::Json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(Json::parse(&request::result_json(request::parse(text))).is_some());
    with_code_point_order(|order| {
        if let Ok(signature) = sign(text, order) {
            assert_eq!(sign(&signature, order).as_ref(), Ok(&signature));
        }
    });
});
