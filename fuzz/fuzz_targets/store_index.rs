//! A store's index: any bytes load, and every record that loads can be found and written back.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::local::store::index::{HEADER_SIZE, Index, RECORD_SIZE, Record, decode_header};

fuzz_target!(|bytes: &[u8]| {
    let _ = decode_header(&bytes[..bytes.len().min(HEADER_SIZE)]);

    // Most records get a right checksum, which a fuzzer would never find.
    let mut log = Vec::new();
    for fields in bytes.chunks(RECORD_SIZE - 4) {
        let checksum = crc32fast::hash(fields) ^ u32::from(fields.last() == Some(&0xff));
        log.extend([fields, &checksum.to_le_bytes()].concat());
    }
    let mut index = Index::new(1);
    index.read_log(&log);

    assert!(index.byte_length() <= (HEADER_SIZE + log.len()) as u64);
    for (record, slot) in index.blobs() {
        assert_eq!(index.find(&record.id), Some((record, slot)));
        assert!(record.place.end() >= record.place.offset.into());
        let mut encoded = Vec::new();
        record.encode(&mut encoded);
        assert_eq!(Record::decode(&encoded).as_ref(), Some(record));
    }
});
