//! A pack's blocks: any bytes decode to the promised size or fail, and any content comes back.
#![no_main]

use std::io::Read;

use libfuzzer_sys::fuzz_target;
use turnkeep::local::store::blocks::{decode, encode};

fuzz_target!(|bytes: &[u8]| {
    if let Some((size, mut stored)) = bytes.split_first_chunk() {
        let size = u16::from_le_bytes(*size);
        if let Ok(block) = decode(size.into(), |buffer| stored.read_exact(buffer)) {
            assert_eq!(block.len(), usize::from(size));
        }

        let mut encoded = Vec::new();
        encode(bytes, &mut encoded).unwrap();
        let mut rest = encoded.as_slice();
        assert!(bytes.starts_with(&decode(bytes.len() as u64, |buffer| rest.read_exact(buffer)).unwrap()));
    }
});
