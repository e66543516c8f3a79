//! What a sandbox prints is read as the right number of link targets, or refused.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::snapshot::sandbox::shell::Output;

fuzz_target!(|dump: &str| {
    let output = Output { exit_code: 0.0, stdout: format!("turnkeep-targets{dump}turnkeep-42"), stderr: String::new() };
    if let Ok(targets) = output.link_targets(2) {
        assert!(targets.len() == 2 && !targets.concat().contains(&0));
    }
});
