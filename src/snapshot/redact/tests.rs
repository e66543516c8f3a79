use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn redactor(values: &[impl AsRef<str>]) -> Redactor {
    let secrets = values
        .iter()
        .enumerate()
        .map(|(index, value)| Secret { name: format!("S{index}").into(), value: value.as_ref().into() });
    Redactor::new(secrets.collect()).unwrap()
}

fn stream(redactor: &Redactor, file: &[u8], piece_size: usize) -> (Vec<u8>, Vec<Redaction>) {
    let mut stream = RedactionStream::recording();
    let mut streamed = Vec::new();
    for piece in file.chunks(piece_size).chain([&[][..]]) {
        stream.push(redactor, piece, piece.is_empty(), |ready| streamed.extend_from_slice(ready));
    }
    (streamed, stream.into_ranges())
}

#[test]
fn zeroes_each_family_whole() {
    let redactor = redactor(&[" p/ss \"é\"\nword\n"]);
    let cases: [(&str, &[u8]); 8] = [
        ("trimmed", "p/ss \"é\"\nword".as_bytes()),
        ("crlf", " p/ss \"é\"\r\nword\r\n".as_bytes()),
        ("json", br#"p\/ss \"\u00e9\"\nword"#),
        ("percent", b"p%2Fss%20%22%C3%A9%22%0Aword"),
        ("percent", b"p%2fss+%22%c3%a9%22%0aword"),
        ("base64", b"cC9zcyAiw6kiCndvcmQ"),
        ("hex", b"702F73732022C3A9220A776F7264"),
        ("utf16le", b"p\0/\0s\0s\0 \0\"\0\xe9\0\"\0\n\0w\0o\0r\0d\0"),
    ];
    for (family, form) in cases {
        let mut bytes = [b"<\0", form, b">"].concat();
        let ranges = redactor.redact_recording(&mut bytes);
        assert_eq!(bytes, [b"<\0", &vec![0; form.len()][..], b">"].concat(), "{family}");
        assert_eq!(ranges.iter().map(|range| range.form.family()).collect::<Vec<_>>(), [family]);
    }
}

#[test]
fn short_secrets_and_single_lines_are_not_widened() {
    let text = b"616263 x first line".to_vec();
    let mut bytes = text.clone();
    redactor(&["abc", "    x    ", "first line\nsecond line"]).redact(&mut bytes);
    assert_eq!(bytes, text);
}

#[test]
fn a_run_of_overlapping_matches_needs_few_ranges() {
    let mut bytes = vec![b'a'; 300_000];
    let ranges = redactor(&["a".repeat(1000)]).redact_recording(&mut bytes);
    assert!(bytes.iter().all(|&byte| byte == 0));
    assert_eq!(ranges.len(), 300);
}

#[test]
fn a_name_is_refused_without_its_secret_being_told() {
    let redactor = redactor(&["production", "0123456789abcdef"]);
    assert_eq!(redactor.check_name("path", b"production/a"), Ok(()));
    let message = redactor.check_name("path", b"a/0123456789abcdef.txt").unwrap_err().to_string();
    assert!(message.contains("'a/****************.txt'") && message.contains("'S1'"), "{message}");
}

#[test]
fn unevenly_folded_text_is_zeroed_and_left_so() {
    let secret: String = ('!'..='~').collect();
    let digits = hex::encode(&secret);
    let mut bytes = [&digits[..60], &digits[60..121], &digits[121..]].join("\n").into_bytes();
    let redactor = redactor(&[secret]);
    let ranges = redactor.redact_recording(&mut bytes);
    assert!(bytes.iter().all(|&byte| byte == 0));
    assert_eq!(redactor.original(&ranges[0]), None);
}

#[test]
fn a_secret_of_another_length_fills_nothing() {
    let mut bytes = b"key=hunter2hunter2".to_vec();
    let ranges = redactor(&["hunter2hunter2"]).redact_recording(&mut bytes);
    assert!(!redactor(&["rotated"]).fill(&ranges[0], &mut bytes, 0));
    assert_eq!(bytes[4..], [0; 14]);
}

/// Secrets over a small alphabet, and a file pieced together from their forms and fragments.
fn secrets_and_file() -> impl Strategy<Value = (Vec<String>, Vec<u8>)> {
    let secret = prop_oneof!["[ab]{1,24}", "[ab?>~ /\né\"]{6,70}"];
    let piece = (any::<usize>(), 0..200usize, vec(any::<u8>(), 0..3));
    (vec(secret, 1..5), vec(piece, 0..12)).prop_map(|(secrets, pieces)| {
        let redactor = redactor(&secrets);
        let mut file = Vec::new();
        for (choice, cut, noise) in pieces {
            let pattern = redactor.matcher.pattern(choice % redactor.origins.len());
            file.extend(pattern.get(cut..).unwrap_or(pattern));
            file.extend(noise);
        }
        (secrets, file)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn both_engines_agree_with_a_plain_search((secrets, file) in secrets_and_file()) {
        let Redactor { matcher, origins, .. } = redactor(&secrets);
        let expected: Vec<Match> = (1..=file.len())
            .filter_map(|end| {
                let ending = (0..origins.len()).rev().filter(|&id| file[..end].ends_with(matcher.pattern(id)));
                Some(Match { end, pattern: ending.max_by_key(|&id| matcher.pattern(id).len())? })
            })
            .collect();
        prop_assert_eq!(&matcher.find(&file, 1..file.len() + 1), &expected);
        prop_assert_eq!(&matcher.find_by_automaton(&file, 1..file.len() + 1), &expected);
    }

    #[test]
    fn any_split_gives_the_same_result((secrets, file) in secrets_and_file(), size in 1..90usize) {
        let redactor = redactor(&secrets);
        let mut whole = file.clone();
        let ranges = redactor.redact_recording(&mut whole);
        prop_assert_eq!(stream(&redactor, &file, size), (whole, ranges));
    }

    #[test]
    fn stored_ranges_fill_the_file_back_in((secrets, file) in secrets_and_file(), size in 1..90usize) {
        let redactor = redactor(&secrets);
        let mut bytes = file.clone();
        let stored = serde_json::to_string(&redactor.redact_recording(&mut bytes)).unwrap();
        for range in serde_json::from_str::<Vec<Redaction>>(&stored).unwrap() {
            for (index, piece) in bytes.chunks_mut(size).enumerate() {
                prop_assert!(redactor.fill(&range, piece, (index * size) as u64));
            }
        }
        prop_assert_eq!(bytes, file);
    }

    #[test]
    fn base64_loses_exactly_the_characters_that_a_secret_touches(
        secret in "[!-~é]{8,20}", before in vec(any::<u8>(), 0..6), after in vec(any::<u8>(), 0..6), url: bool,
    ) {
        let plain = [&before, secret.as_bytes(), &after].concat();
        let encoded = if url { URL_SAFE_NO_PAD.encode(plain) } else { STANDARD.encode(plain) }.into_bytes();
        let mut expected = encoded.clone();
        expected[before.len() * 8 / 6..((before.len() + secret.len()) * 8).div_ceil(6)].fill(0);
        let redactor = redactor(&[secret]);
        let mut bytes = encoded.clone();
        let ranges = redactor.redact_recording(&mut bytes);
        prop_assert_eq!(&bytes, &expected);
        prop_assert!(ranges.iter().all(|range| redactor.fill(range, &mut bytes, 0)));
        prop_assert_eq!(bytes, encoded);
    }

    #[test]
    fn folded_text_loses_its_secret_wherever_the_lines_break(
        secret in "[!-~]{8,150}", before in 0..200usize, width in 60..80usize, crlf: bool, hex: bool, size in 1..300usize,
    ) {
        let plain = [&vec![b'x'; before], secret.as_bytes(), &[b'y'; 70]].concat();
        let encoded = if hex { hex::encode(plain) } else { STANDARD.encode(plain) };
        let newline: &[u8] = if crlf { b"\r\n" } else { b"\n" };
        let file = encoded.as_bytes().chunks(width).collect::<Vec<_>>().join(newline);
        let redactor = redactor(&[&secret]);
        let (mut bytes, ranges) = stream(&redactor, &file, size);
        let zeroed = bytes.iter().filter(|&&byte| byte == 0).count();
        let least = if hex { secret.len() * 2 } else { secret.len() * 8 / 6 - 1 };
        prop_assert!((least..least + 16).contains(&zeroed), "{zeroed} for {least}");
        let stored: Vec<Redaction> = serde_json::from_str(&serde_json::to_string(&ranges).unwrap()).unwrap();
        prop_assert!(stored.iter().all(|range| redactor.fill(range, &mut bytes, 0)));
        prop_assert_eq!(bytes, file);
    }
}
