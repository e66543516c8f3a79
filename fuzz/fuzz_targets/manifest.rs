//! Whatever is accepted as a manifest stays in the workspace, and survives a round trip.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::snapshot::{Diff, Manifest, diff, plan_restore};

fuzz_target!(|json: &str| {
    let Ok(manifest) = Manifest::from_json(json) else { return };
    for (path, _) in manifest.nodes() {
        assert!(path.split('/').all(|name| !matches!(name, "" | "." | "..")));
    }
    let copy = Manifest::from_json(&serde_json::to_string(manifest.entries()).unwrap()).unwrap();
    assert_eq!(diff(&manifest, &copy), Diff::default());
    assert!(plan_restore(&manifest, &[]).is_ok());
});
