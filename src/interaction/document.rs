//! Random access to JSON that is read in full.
//!
//! [`Json`] scans a value again for each level that is opened. Signatures, digests and lists of asks open every level,
//! so this notes once where each value of an already validated text begins and ends, and copies nothing.

use std::borrow::Cow;

use thiserror::Error;

use super::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::js::{Json, JsonKind, Text, push_number};

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Unreadable {
    #[error("is not JSON")]
    Syntax,
    #[error("is larger than {MAX_DOCUMENT_BYTES} bytes")]
    TooLarge,
    #[error("is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

/// One value or key. What an array or object holds follows it directly.
struct Span {
    start: u32,
    end: u32,
    /// The first span that is not inside this one.
    next: u32,
    has_escapes: bool,
}

pub struct Document<'a> {
    text: &'a str,
    spans: Vec<Span>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Unreadable> {
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let text = Json::parse(text).ok_or(Unreadable::Syntax)?.source();
        let bytes = text.as_bytes();
        let mut spans: Vec<Span> = Vec::with_capacity(bytes.len() / 8);
        let mut open = Vec::new();
        let mut start = 0;
        while let Some(&byte) = bytes.get(start) {
            let (length, has_escapes) = match byte {
                b'"' => measure_string(&bytes[start..]),
                b'[' | b'{' if open.len() == MAX_DEPTH => return Err(Unreadable::TooDeep),
                b'[' | b'{' => {
                    open.push(spans.len());
                    (1, false)
                }
                b']' | b'}' => {
                    start += 1;
                    let next = spans.len() as u32;
                    let closed = &mut spans[open.pop().ok_or(Unreadable::Syntax)?];
                    (closed.end, closed.next) = (start as u32, next);
                    continue;
                }
                b',' | b':' | ..=b' ' => {
                    start += 1;
                    continue;
                }
                _ => (measure_word(&bytes[start..]), false),
            };
            let end = start + length;
            spans.push(Span { start: start as u32, end: end as u32, next: spans.len() as u32 + 1, has_escapes });
            start = end;
        }
        Ok(Self { text, spans })
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, position: 0 }
    }
}

/// The length of the string that opens `bytes`, quotes included, and whether it has an escape.
fn measure_string(bytes: &[u8]) -> (usize, bool) {
    let (mut length, mut has_escapes) = (1, false);
    while let Some(distance) = find_quote_or_backslash(&bytes[length..]) {
        length += distance + 1;
        if bytes[length - 1] == b'"' {
            break;
        }
        (length, has_escapes) = (length + 1, true);
    }
    (length, has_escapes)
}

/// Most strings end within a few bytes, sooner than a vector search gets going.
fn find_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    let (near, far) = bytes.split_at(bytes.len().min(16));
    let found_near = near.iter().position(|byte| matches!(byte, b'"' | b'\\'));
    found_near.or_else(|| Some(near.len() + memchr::memchr2(b'"', b'\\', far)?))
}

/// The length of the number, `true`, `false` or `null` that opens `bytes`.
fn measure_word(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' ')).unwrap_or(bytes.len())
}

/// A string's content as WTF-8, borrowed unless it had escapes.
pub type Wtf8<'a> = Cow<'a, [u8]>;

/// A value in a [`Document`]. Asked for what its kind does not have, it answers with nothing, as JavaScript does.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    position: u32,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    #[inline]
    fn span(self) -> &'a Span {
        &self.document.spans[self.position as usize]
    }

    /// The value as it was written.
    #[inline]
    pub fn source(self) -> &'a str {
        &self.document.text[self.span().start as usize..self.span().end as usize]
    }

    #[inline]
    pub fn kind(self) -> JsonKind {
        match self.document.text.as_bytes()[self.span().start as usize] {
            b'"' => JsonKind::String,
            b'{' => JsonKind::Object,
            b'[' => JsonKind::Array,
            b't' | b'f' => JsonKind::Bool,
            b'n' => JsonKind::Null,
            _ => JsonKind::Number,
        }
    }

    /// This value, if it is of that kind.
    pub fn of(self, kind: JsonKind) -> Option<Self> {
        (self.kind() == kind).then_some(self)
    }

    pub fn is_null(self) -> bool {
        self.kind() == JsonKind::Null
    }

    pub fn is_true(self) -> bool {
        self.source() == "true"
    }

    pub fn is_falsy(self) -> bool {
        matches!(self.source(), "null" | "false" | "\"\"") || self.number() == Some(0.0)
    }

    pub fn number(self) -> Option<f64> {
        self.of(JsonKind::Number)?.source().parse().ok()
    }

    pub fn string(self) -> Option<Wtf8<'a>> {
        let quoted = self.of(JsonKind::String)?.source();
        if self.span().has_escapes {
            return self.text().map(|text| text.into_bytes().into());
        }
        Some(quoted.as_bytes()[1..quoted.len() - 1].into())
    }

    pub fn text(self) -> Option<Text> {
        serde_json::from_str(self.of(JsonKind::String)?.source()).ok()
    }

    /// Whether this is a string with that content.
    pub fn is(self, expected: impl AsRef<[u8]>) -> bool {
        let (Span { start, end, has_escapes, .. }, expected) = (self.span(), expected.as_ref());
        let may_fit = *has_escapes || (end - start) as usize == expected.len() + 2;
        may_fit && self.string().is_some_and(|string| *string == *expected)
    }

    /// A string's `length`.
    pub fn len_utf16(self) -> Option<usize> {
        self.text().map(|text| text.len_utf16())
    }

    /// Anything but a string with a lone surrogate, which only an escape can spell.
    pub fn is_well_formed(self) -> bool {
        !self.span().has_escapes || self.text().is_some_and(|text| text.as_str().is_some())
    }

    fn children(self, kind: JsonKind) -> impl Iterator<Item = Self> {
        let end = if self.kind() == kind { self.span().next } else { 0 };
        let inside = move |position| (position < end).then_some(Self { position, ..self });
        std::iter::successors(inside(self.position + 1), move |child| inside(child.span().next))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(JsonKind::Array)
    }

    /// The members as they were written, repeated keys included.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let mut children = self.children(JsonKind::Object);
        std::iter::from_fn(move || Some(Member { key: children.next()?, value: children.next()? }))
    }

    /// The last member of that name, which is the one that `JSON.parse` keeps.
    pub fn get(self, key: impl AsRef<[u8]>) -> Option<Self> {
        self.members().filter(|member| member.key.is(key.as_ref())).last().map(|member| member.value)
    }

    /// Appends `JSON.stringify` of a value that is no array or object.
    pub fn push_scalar(self, out: &mut String) {
        if let Some(text) = self.span().has_escapes.then(|| self.text()).flatten() {
            return text.push_json(out);
        }
        match self.number() {
            Some(number) if number.is_finite() => push_number(out, number),
            Some(_) => out.push_str("null"),
            None => out.push_str(self.source()),
        }
    }
}

/// The positions of `keys` in the order of `Object.entries`, had they been assigned one after another: array indexes
/// ascending, then the others by first appearance. A repeated key gives the position of its last value.
pub fn property_order(keys: &[Wtf8<'_>]) -> Vec<usize> {
    let by_key = sorted_positions(keys.len(), &|a, b| keys[a].cmp(&keys[b]).then(a.cmp(&b)));
    let properties: Vec<_> = by_key
        .chunk_by(|&a, &b| keys[a] == keys[b])
        .map(|repeats| ((array_index(&keys[repeats[0]]).unwrap_or(u32::MAX), repeats[0]), repeats[repeats.len() - 1]))
        .collect();
    let by_rank = sorted_positions(properties.len(), &|a, b| properties[a].0.cmp(&properties[b].0));
    by_rank.into_iter().map(|position| properties[position].1).collect()
}

fn array_index(key: &[u8]) -> Option<u32> {
    matches!(key, b"0" | [b'1'..=b'9', ..]).then(|| str::from_utf8(key).ok()?.parse().ok())?
}

/// `0..count` in the order of `compare`. Every sort in this module comes here, so that WebAssembly holds one copy.
pub fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> std::cmp::Ordering) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..count).collect();
    positions.sort_unstable_by(|&a, &b| compare(a, b));
    positions
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn json_text() -> impl Strategy<Value = String> {
        let strings = || prop::sample::select(vec![r#""""#, r#""a""#, r#""\\""#, r#""\"]""#, r#""\ud83d""#, r#""é,""#]);
        let words = prop::sample::select(vec!["null", "true", "false", "0", "-1.5E+3", "1e999"]);
        prop_oneof![strings(), words].prop_map(String::from).prop_recursive(4, 32, 4, move |inner| {
            let member = (strings(), inner.clone()).prop_map(|(key, value)| format!("{key} :\t{value}"));
            prop_oneof![
                prop::collection::vec(inner, 0..4).prop_map(|items| format!("[{}]", items.join(",\r\n"))),
                prop::collection::vec(member, 0..4).prop_map(|members| format!("{{ {} }}", members.join(" ,"))),
            ]
        })
    }

    fn assert_agrees(node: Node<'_>, json: Json<'_>) {
        assert_eq!((node.source(), node.kind(), node.text()), (json.source(), json.kind(), json.as_text()));
        assert_eq!(node.string().map(Cow::into_owned), json.as_text().map(Text::into_bytes));
        let (items, fields) = (json.items().unwrap_or_default(), json.fields().unwrap_or_default().0);
        assert_eq!((node.items().count(), node.members().count()), (items.len(), fields.len()));
        node.items().zip(items).for_each(|(node, json)| assert_agrees(node, json));
        for (member, (key, value)) in node.members().zip(fields) {
            assert_eq!(member.key.text(), Some(key));
            assert_agrees(member.value, value);
        }
    }

    proptest! {
        #[test]
        fn finds_the_values_that_the_validator_finds(text in json_text()) {
            assert_agrees(Document::parse(&text).unwrap().root(), Json::parse(&text).unwrap());
        }
    }

    #[test]
    fn refuses_one_level_past_the_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(Document::parse(&nested(MAX_DEPTH)).is_ok());
        assert_eq!(Document::parse(&nested(MAX_DEPTH + 1)).err(), Some(Unreadable::TooDeep));
    }

    #[test]
    fn orders_properties_as_javascript_does() {
        let keys = ["b", "10", "a", "b", "2", "02", "4294967295", "4294967294"].map(|key| key.as_bytes().into());
        assert_eq!(property_order(&keys), [4, 1, 7, 3, 2, 5, 6]);
    }
}
