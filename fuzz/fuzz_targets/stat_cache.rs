//! A stat cache: any bytes parse or are refused, and a search finds nothing but its own path.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::local::cache::Cache;

fuzz_target!(|bytes: &[u8]| {
    let _ = Cache::parse(bytes);
    if let Some(cache) = Cache::parse_body(bytes) {
        let mut find = cache.finder();
        for path in ["", "a", "b", "a"] {
            assert!(find(path).is_none_or(|cached| cached.path == path));
        }
    }
});
