#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::host::postgres::Settings;

fuzz_target!(|text: &str| {
    let _ = Settings::parse(text);
    let _ = Settings::parse(&format!("postgres://{text}"));
});
