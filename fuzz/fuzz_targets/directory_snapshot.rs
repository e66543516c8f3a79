//! What a directory snapshot holds besides its manifest: whatever is read can be written and read again.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::local::{RedactedRange, Settings};

fuzz_target!(|json: &str| {
    if let Ok(settings) = Settings::from_json(json) {
        let again = Settings::from_json(&serde_json::to_string(&settings).unwrap()).unwrap();
        assert_eq!((again.ignore, again.gitignore), (settings.ignore, settings.gitignore));
    }
    if let Ok(ranges) = RedactedRange::list_from_json(json) {
        let again = RedactedRange::list_from_json(&serde_json::to_string(&ranges).unwrap()).unwrap();
        assert!(again.iter().map(|listed| &listed.range).eq(ranges.iter().map(|listed| &listed.range)));
    }
});
