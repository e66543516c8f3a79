//! The ways in which programs write a text into a file.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Case {
    Lower,
    Upper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Plain,
    /// `also` lists ASCII characters escaped beyond what JSON requires.
    Json {
        also: &'static str,
        ascii_only: bool,
        case: Case,
    },
    /// JSON quoted within JSON, as in a logged request body.
    JsonTwice,
    /// Each of these characters is written as the text beside it.
    Escaped(&'static [(u8, &'static str)]),
    /// Every line but the first and the empty ones has this many spaces before it, as in a YAML block.
    Indented(usize),
    /// `keeps` lists the punctuation left alone, besides `-._`. A space in it is written as `+`.
    Percent {
        keeps: &'static str,
        case: Case,
    },
    /// `shift` is how many other bytes come first in the text's opening group of three.
    Base64 {
        url: bool,
        shift: usize,
    },
    Hex(Case),
    Utf16Le,
    Utf16Be,
}

const fn json(also: &'static str, ascii_only: bool, case: Case) -> Encoding {
    Encoding::Json { also, ascii_only, case }
}

const fn percent(keeps: &'static str, case: Case) -> Encoding {
    Encoding::Percent { keeps, case }
}

/// Text needs only the first three, and an attribute the first four.
const XML: &[(u8, &str)] = &[(b'&', "&amp;"), (b'<', "&lt;"), (b'>', "&gt;"), (b'"', "&quot;"), (b'\'', "&apos;")];

/// Each encoding under its stored name, which starts with its family's. Of two that give the same
/// bytes, the earlier is reported.
pub(super) const ENCODINGS: &[(&str, Encoding)] = {
    use Case::{Lower, Upper};
    use Encoding::*;
    &[
        ("plain", Plain),
        ("json", json("", false, Lower)),
        ("json-slash", json("/", false, Lower)),
        ("json-ascii", json("", true, Lower)),
        ("json-ascii-upper", json("", true, Upper)),
        ("json-php", json("/", true, Lower)),
        ("json-php-upper", json("/", true, Upper)),
        ("json-go", json("<>&", false, Lower)),
        ("json-gson", json("<>&='", false, Lower)),
        ("json-dotnet", json("<>&'\"+`", true, Upper)),
        ("json-twice", JsonTwice),
        ("percent", percent("~!*'()", Upper)),
        ("percent-lower", percent("~!*'()", Lower)),
        ("percent-plus", percent("~!*'() ", Upper)),
        ("percent-plus-lower", percent("~!*'() ", Lower)),
        ("percent-strict", percent("~", Upper)),
        ("percent-strict-lower", percent("~", Lower)),
        ("percent-strict-plus", percent("~ ", Upper)),
        ("percent-strict-plus-lower", percent("~ ", Lower)),
        ("percent-form", percent("* ", Upper)),
        ("percent-form-lower", percent("* ", Lower)),
        ("percent-path", percent("~/", Upper)),
        ("percent-uri", percent("~!*'();/?:@&=+$,#", Upper)),
        ("percent-userinfo", percent("~!*'()$%&+,", Upper)),
        ("percent-php", percent(" ", Upper)),
        ("percent-dotnet", percent("!*() ", Lower)),
        ("base64", Base64 { url: false, shift: 0 }),
        ("base64-1", Base64 { url: false, shift: 1 }),
        ("base64-2", Base64 { url: false, shift: 2 }),
        ("base64url", Base64 { url: true, shift: 0 }),
        ("base64url-1", Base64 { url: true, shift: 1 }),
        ("base64url-2", Base64 { url: true, shift: 2 }),
        ("hex", Hex(Lower)),
        ("hex-upper", Hex(Upper)),
        ("utf16le", Utf16Le),
        ("utf16be", Utf16Be),
        ("cr", Escaped(&[(b'\n', "\r")])),
        ("quoted-csv", Escaped(&[(b'"', "\"\"")])),
        ("quoted-sql", Escaped(&[(b'\'', "''")])),
        ("quoted-shell", Escaped(&[(b'\'', r"'\''")])),
        ("xml", Escaped(XML.split_at(3).0)),
        ("xml-attribute", Escaped(XML.split_at(4).0)),
        ("xml-apos", Escaped(XML)),
        ("indented-2", Indented(2)),
        ("indented-4", Indented(4)),
        ("indented-6", Indented(6)),
        ("indented-8", Indented(8)),
        ("indented-10", Indented(10)),
        ("indented-12", Indented(12)),
    ]
};

impl Encoding {
    /// Whether programs break it into lines.
    pub fn is_foldable(self) -> bool {
        matches!(self, Self::Base64 { .. } | Self::Hex(_))
    }

    /// The bytes that `text` alone decides. In base64 that leaves out a character at either end
    /// which it shares with its neighbours.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mut out = Vec::with_capacity(text.len() * 2);
        match self {
            Self::Plain => out.extend_from_slice(text.as_bytes()),
            Self::Json { also, ascii_only, case } => {
                escape_json(text, also, ascii_only, case, &mut out);
            }
            Self::JsonTwice => {
                escape(&json("", false, Case::Lower).encode(text), &[(b'"', "\\\""), (b'\\', r"\\")], &mut out);
            }
            Self::Escaped(escapes) => escape(text.as_bytes(), escapes, &mut out),
            Self::Indented(spaces) => {
                for byte in text.bytes() {
                    if out.last() == Some(&b'\n') && !matches!(byte, b'\r' | b'\n') {
                        out.resize(out.len() + spaces, b' ');
                    }
                    out.push(byte);
                }
            }
            Self::Percent { keeps, case } => escape_percent(text, keeps, case, &mut out),
            Self::Base64 { url, shift } => {
                let shifted = [&[0; 2][..shift], text.as_bytes()].concat();
                let encoded = if url { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD }.encode(&shifted);
                out.extend_from_slice(&encoded.as_bytes()[(shift * 8).div_ceil(6)..shifted.len() * 8 / 6]);
            }
            Self::Hex(case) => text.bytes().for_each(|byte| push_hex(byte, case, &mut out)),
            Self::Utf16Le => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        out
    }
}

fn push_hex(byte: u8, case: Case, out: &mut Vec<u8>) {
    let digits = match case {
        Case::Lower => b"0123456789abcdef",
        Case::Upper => b"0123456789ABCDEF",
    };
    out.extend([digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]);
}

fn escape(text: &[u8], escapes: &[(u8, &str)], out: &mut Vec<u8>) {
    for &byte in text {
        match escapes.iter().find(|(escaped, _)| *escaped == byte) {
            Some((_, written)) => out.extend_from_slice(written.as_bytes()),
            None => out.push(byte),
        }
    }
}

fn escape_percent(text: &str, keeps: &str, case: Case, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) || keeps.as_bytes().contains(&byte) {
            out.push(if byte == b' ' { b'+' } else { byte });
        } else {
            out.push(b'%');
            push_hex(byte, case, out);
        }
    }
}

fn escape_json(text: &str, also: &str, ascii_only: bool, case: Case, out: &mut Vec<u8>) {
    for character in text.chars() {
        let listed = !character.is_ascii_alphanumeric() && also.contains(character);
        match character {
            '\n' => out.extend(b"\\n"),
            '\r' => out.extend(b"\\r"),
            '\t' => out.extend(b"\\t"),
            '\u{8}' => out.extend(b"\\b"),
            '\u{c}' => out.extend(b"\\f"),
            '\\' => out.extend(b"\\\\"),
            '"' if !listed => out.extend(b"\\\""),
            '/' if listed => out.extend(b"\\/"),
            _ if listed || character < ' ' || (ascii_only && !character.is_ascii()) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    out.extend(b"\\u");
                    unit.to_be_bytes().into_iter().for_each(|byte| push_hex(byte, case, out));
                }
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}
