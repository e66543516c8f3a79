//! The first line is a secret and the second a stored recipe. The whole input is the file.
#![no_main]

use libfuzzer_sys::fuzz_target;
use turnkeep::snapshot::{Form, Redaction, RedactionStream, Redactor, Secret};

fuzz_target!(|file: &[u8]| {
    let mut lines = file.split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
    let value = lines.next().unwrap_or_default().into_owned();
    let redactor = Redactor::new(vec![Secret { name: "S".into(), value }]).unwrap();
    if let Some(form) = lines.next().and_then(|recipe| Form::parse(&recipe)) {
        assert_eq!(Form::parse(&form.to_string()), Some(form));
        redactor.original(&Redaction { offset: 0, length: 8, secret: "S".into(), form });
    }

    let mut whole = file.to_vec();
    let ranges = redactor.redact_recording(&mut whole);
    let mut stream = RedactionStream::default();
    let mut streamed = Vec::new();
    for piece in file.chunks(1 + file.len() % 97).chain([&[][..]]) {
        stream.push(&redactor, piece, piece.is_empty(), |ready| streamed.extend_from_slice(ready));
    }
    assert_eq!(streamed, whole);
    if ranges.iter().all(|range| redactor.fill(range, &mut whole, 0)) {
        assert_eq!(whole, file);
    }
});
