use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Deserializer, de};

/// A JavaScript string, lone surrogates included.
///
/// Held as WTF-8: UTF-8, except that a lone surrogate takes the three bytes that its code point would.
/// Equal strings have equal bytes, and the order is by code point.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Vec<u8>);

/// Whether `trim()` and `\s` match this code point. Unlike Rust's, they include U+FEFF and not U+0085.
pub fn is_whitespace(code_point: u32) -> bool {
    matches!(
        code_point,
        0x09..=0x0D | 0x20 | 0xA0 | 0x1680 | 0x2000..=0x200A | 0x2028 | 0x2029 | 0x202F | 0x205F | 0x3000 | 0xFEFF
    )
}

/// Appends `JSON.stringify(text)`.
pub fn push_json_string(out: &mut String, text: &str) {
    out.push('"');
    push_json_escaped(out, text);
    out.push('"');
}

fn push_json_escaped(out: &mut String, text: &str) {
    if text.bytes().fold(true, |plain, byte| plain & (byte >= 0x20) & (byte != b'"') & (byte != b'\\')) {
        return out.push_str(text);
    }
    let quoted = serde_json::to_string(text).expect("a string always serialises");
    out.push_str(&quoted[1..quoted.len() - 1]);
}

enum Run<'a> {
    Valid(&'a str),
    Surrogate(u16),
}

/// Splits WTF-8 into well-formed runs and lone surrogates. Stops at bytes that are neither.
fn runs(mut rest: &[u8]) -> impl Iterator<Item = Run<'_>> {
    std::iter::from_fn(move || {
        if let [0xED, middle @ 0xA0..=0xBF, last @ 0x80..=0xBF, after @ ..] = rest {
            rest = after;
            return Some(Run::Surrogate(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F)));
        }
        let valid = str::from_utf8(rest).or_else(|error| str::from_utf8(&rest[..error.valid_up_to()])).ok()?;
        rest = &rest[valid.len()..];
        (!valid.is_empty()).then_some(Run::Valid(valid))
    })
}

impl Text {
    pub fn from_utf16(units: &[u16]) -> Self {
        if units.iter().fold(0, |all, unit| all | unit) < 0x80 {
            return Self(units.iter().map(|&unit| unit as u8).collect());
        }
        let mut bytes = Vec::with_capacity(units.len() * 2);
        for decoded in char::decode_utf16(units.iter().copied()) {
            match decoded.map_err(|error| error.unpaired_surrogate()) {
                Ok(character) => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(unit) => bytes.extend([0xED, 0x80 | (unit >> 6 & 0x3F) as u8, 0x80 | (unit & 0x3F) as u8]),
            }
        }
        Self(bytes)
    }

    /// Takes back what [`Text::as_bytes`] gave. `None` for bytes that no string has.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let text = Self(bytes);
        (text.as_str().is_some() || Self::from_utf16(&text.to_utf16()) == text).then_some(text)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` when the text has a lone surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// What `TextEncoder` gives: U+FFFD for each lone surrogate.
    pub fn to_lossy(&self) -> Cow<'_, str> {
        self.as_str().map_or_else(|| Cow::Owned(String::from_utf16_lossy(&self.to_utf16())), Cow::Borrowed)
    }

    pub fn to_utf16(&self) -> Vec<u16> {
        let mut units = Vec::with_capacity(self.0.len());
        for run in runs(&self.0) {
            match run {
                Run::Valid(text) => units.extend(text.encode_utf16()),
                Run::Surrogate(unit) => units.push(unit),
            }
        }
        units
    }

    /// The string's `length`.
    pub fn len_utf16(&self) -> usize {
        self.0.iter().map(|&byte| usize::from(byte & 0xC0 != 0x80) + usize::from(byte >= 0xF0)).sum()
    }

    /// `trim()`.
    pub fn trim(&self) -> Self {
        let blank = |character: char| is_whitespace(character.into());
        let start = match runs(&self.0).next() {
            Some(Run::Valid(first)) => first.len() - first.trim_start_matches(blank).len(),
            _ => 0,
        };
        let rest = &self.0[start..];
        let trailing = match runs(rest).last() {
            Some(Run::Valid(last)) => last.len() - last.trim_end_matches(blank).len(),
            _ => 0,
        };
        Self(rest[..rest.len() - trailing].to_vec())
    }

    /// Appends `JSON.stringify(text)`.
    pub fn push_json(&self, out: &mut String) {
        out.push('"');
        for run in runs(&self.0) {
            match run {
                Run::Valid(text) => push_json_escaped(out, text),
                Run::Surrogate(unit) => {
                    out.push_str("\\u");
                    out.push_str(&hex::encode(unit.to_be_bytes()));
                }
            }
        }
        out.push('"');
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut quoted = String::new();
        self.push_json(&mut quoted);
        formatter.write_str(&quoted)
    }
}

/// For `serde_json` over a `&str`, which hands a string over as WTF-8 when asked for bytes.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Wtf8;
        impl de::Visitor<'_> for Wtf8 {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.to_vec()))
            }
        }
        deserializer.deserialize_bytes(Wtf8)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn awkward_units() -> impl Strategy<Value = Vec<u16>> {
        let units = vec![0, 0x0A, 0x20, 0x22, 0x5C, 0x61, 0x85, 0xE9, 0xD7FF, 0xD83D, 0xDE00, 0xFEFF, 0xFFFD];
        prop::collection::vec(prop::sample::select(units), 0..8)
    }

    proptest! {
        #[test]
        fn survives_every_round_trip(units in awkward_units()) {
            let text = Text::from_utf16(&units);
            prop_assert_eq!(&text.to_utf16(), &units);
            prop_assert_eq!(text.len_utf16(), units.len());
            prop_assert_eq!(Text::from_bytes(text.as_bytes().to_vec()), Some(text.clone()));
            let mut json = String::new();
            text.push_json(&mut json);
            prop_assert_eq!(serde_json::from_str::<Text>(&json).unwrap(), text);
        }

        #[test]
        fn trims_unit_by_unit(units in awkward_units()) {
            let solid = |unit: &u16| !is_whitespace(u32::from(*unit));
            let start = units.iter().position(solid).unwrap_or(0);
            let end = units.iter().rposition(solid).map_or(0, |last| last + 1);
            prop_assert_eq!(Text::from_utf16(&units).trim().to_utf16(), &units[start..end]);
        }
    }

    #[test]
    fn refuses_bytes_that_no_string_has() {
        assert_eq!(Text::from_bytes(vec![b'a', 0xFF]), None);
        assert_eq!(Text::from_bytes(vec![0xED, 0xA0, 0xBD, 0xED, 0xB8, 0x80]), None);
    }
}
