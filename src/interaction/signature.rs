//! What makes two questions the same question.
//!
//! Clients compare signatures as strings, so they match the TypeScript original's to the letter. That one sorts keys
//! with `localeCompare`, whose order belongs to the runtime and its locale, so the order is asked for and remembered.

use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;
use thiserror::Error;

use super::contract::QUESTION;
use super::document::{Document, Member, Node, Unreadable, Wtf8, property_order, sorted_positions};
use super::object::{BRACES, BRACKETS, push_separated};
use crate::js::{JsonKind, Text, is_whitespace};

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("the runtime could not sort an object's keys")]
pub struct CollatorFailed;

/// Given keys as a JSON array, their positions after a stable sort by `localeCompare`.
pub type Collate<'a> = dyn FnMut(&str) -> Result<Vec<u32>, CollatorFailed> + 'a;

/// The order of members for each sequence of keys seen lately. Real asks have a dozen such sequences.
#[derive(Default)]
pub struct KnownOrders(HashMap<Vec<u8>, Rc<[usize]>>);

const MAX_KNOWN_ORDERS: usize = 512;
const MAX_KNOWN_KEY_BYTES: usize = 1024;

pub struct KeyOrder<'a> {
    pub known: &'a mut KnownOrders,
    pub collate: &'a mut Collate<'a>,
}

impl KeyOrder<'_> {
    /// The positions of the members to write, in order.
    fn of(&mut self, members: &[Member<'_>]) -> Result<Rc<[usize]>, CollatorFailed> {
        let mut written = SmallVec::<[u8; 128]>::new();
        members.iter().for_each(|member| written.extend_from_slice(member.key.source().as_bytes()));
        if let Some(order) = self.known.0.get(written.as_slice()) {
            return Ok(order.clone());
        }
        let order = self.ask(members)?;
        if self.known.0.len() == MAX_KNOWN_ORDERS {
            self.known.0.clear();
        }
        if written.len() <= MAX_KNOWN_KEY_BYTES {
            self.known.0.insert(written.into_vec(), order.clone());
        }
        Ok(order)
    }

    /// The original parses, sorts and builds a new object, and building moves array indexes to the front again.
    fn ask(&mut self, members: &[Member<'_>]) -> Result<Rc<[usize]>, CollatorFailed> {
        let key = |&position: &usize| -> Wtf8<'_> { members[position].key.string().unwrap_or_default() };
        let parsed = property_order(&(0..members.len()).map(|position| key(&position)).collect::<Vec<_>>());
        let sources: Vec<_> = parsed.iter().map(|&position| members[position].key.source()).collect();
        let collated = (self.collate)(&["[", &sources.join(","), "]"].concat())?;
        let sorted: Option<Vec<_>> = collated.into_iter().map(|rank| parsed.get(rank as usize).copied()).collect();
        let sorted = sorted.ok_or(CollatorFailed)?;
        let rebuilt = property_order(&sorted.iter().map(key).collect::<Vec<_>>());
        Ok(rebuilt.into_iter().map(|rank| sorted[rank]).collect())
    }

    fn push_sorted(&mut self, out: &mut String, value: Node<'_>) -> Result<(), CollatorFailed> {
        match value.kind() {
            JsonKind::Array => push_separated(out, BRACKETS, value.items(), |out, item| self.push_sorted(out, item)),
            JsonKind::Object => {
                let members: SmallVec<[Member<'_>; 8]> = value.members().collect();
                push_separated(out, BRACES, self.of(&members)?.iter(), |out, &position| {
                    members[position].key.push_scalar(out);
                    out.push(':');
                    self.push_sorted(out, members[position].value)
                })
            }
            _ => {
                value.push_scalar(out);
                Ok(())
            }
        }
    }
}

/// The content of a question, without its id or status.
pub struct Question<'a> {
    title: Text,
    body: Text,
    fields: Option<Node<'a>>,
}

/// A question in the form that others are compared with.
pub struct Signature {
    title: Text,
    text: String,
}

impl<'a> Question<'a> {
    /// An ask as the sidecar lists it. `None` for another kind, and for one too broken to compare.
    pub fn of_ask(ask: Node<'a>) -> Option<Self> {
        ask.get("kind").filter(|kind| kind.is(QUESTION))?;
        Some(Self {
            title: prose(ask.get("title"))?,
            body: prose(ask.get("body").filter(|body| !body.is_falsy()))?,
            fields: ask.get("answerSpec").filter(|spec| !spec.is_null())?.get("fields"),
        })
    }

    pub fn sign(self, order: &mut KeyOrder<'_>) -> Result<Signature, CollatorFailed> {
        let mut text = String::with_capacity(128 + self.fields.map_or(0, |fields| fields.source().len()));
        text.push_str("{\"body\":");
        self.body.push_json(&mut text);
        if let Some(fields) = self.fields {
            text.push_str(",\"fields\":");
            order.push_sorted(&mut text, fields)?;
        }
        text.extend([",\"kind\":\"", QUESTION, "\",\"title\":"]);
        self.title.push_json(&mut text);
        text.push('}');
        Ok(Signature { title: self.title, text })
    }

    pub fn has(self, signature: &Signature, order: &mut KeyOrder<'_>) -> Result<bool, CollatorFailed> {
        Ok(self.title == signature.title && self.sign(order)?.text == signature.text)
    }
}

/// A title or body, trimmed and with each run of white space as one space. `None` when it is there and no string.
fn prose(value: Option<Node<'_>>) -> Option<Text> {
    let Some(value) = value.filter(|value| !value.is_null()) else { return Some(Text::default()) };
    let written = value.string()?;
    if is_plain_ascii(&written) {
        return Text::from_bytes(written.into_owned());
    }
    let mut collapsed = Vec::with_capacity(written.len());
    let mut after_space = false;
    let mut push = |word: &[u8], follows_space: bool| {
        after_space |= follows_space;
        if !word.is_empty() {
            if std::mem::take(&mut after_space) && !collapsed.is_empty() {
                collapsed.push(b' ');
            }
            collapsed.extend_from_slice(word);
        }
    };
    for chunk in written.utf8_chunks() {
        for (position, word) in chunk.valid().split(|character| is_whitespace(u32::from(character))).enumerate() {
            push(word.as_bytes(), position > 0);
        }
        // A part of a lone surrogate.
        push(chunk.invalid(), false);
    }
    Text::from_bytes(collapsed)
}

/// Whether this is printable ASCII with single spaces between its words, as most titles are.
fn is_plain_ascii(text: &[u8]) -> bool {
    let is_printable = text.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    let has_double_space =
        text.iter().zip(text.iter().skip(1)).fold(false, |found, pair| found | (pair == (&b' ', &b' ')));
    is_printable && !has_double_space && text.trim_ascii().len() == text.len()
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum SignatureError {
    #[error("the interaction {0}")]
    Unreadable(#[from] Unreadable),
    #[error("an interaction's title and body must be strings")]
    NotText,
    #[error(transparent)]
    Collator(#[from] CollatorFailed),
}

/// The signature of a question given as `{ title, body, fields }`.
pub fn sign(question: &str, order: &mut KeyOrder<'_>) -> Result<String, SignatureError> {
    let document = Document::parse(question)?;
    let root = document.root();
    let prose = |key: &str| prose(root.get(key)).ok_or(SignatureError::NotText);
    Ok(Question { title: prose("title")?, body: prose("body")?, fields: root.get("fields") }.sign(order)?.text)
}

/// The positions, in a JSON array of titles, of those that occur more than once, earlier before later for each title.
/// Only their questions can be duplicates, so the others need no signature.
pub fn repeated_titles(titles: &str) -> Result<Vec<usize>, SignatureError> {
    let document = Document::parse(titles)?;
    let titles: Option<Vec<_>> = document.root().items().map(|title| prose(Some(title))).collect();
    let titles = titles.ok_or(SignatureError::NotText)?;
    let sorted = sorted_positions(titles.len(), &|a, b| titles[a].cmp(&titles[b]).then(a.cmp(&b)));
    Ok(sorted.chunk_by(|&a, &b| titles[a] == titles[b]).filter(|same| same.len() > 1).flatten().copied().collect())
}

/// Runs `job` with keys in code point order, for where there is no JavaScript runtime to ask: tests and fuzzing.
pub fn with_code_point_order<T>(job: impl FnOnce(&mut KeyOrder<'_>) -> T) -> T {
    let mut collate = |keys: &str| {
        let keys: Vec<Text> = serde_json::from_str(keys).map_err(|_| CollatorFailed)?;
        let positions = sorted_positions(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        Ok(positions.into_iter().map(|position| position as u32).collect())
    };
    job(&mut KeyOrder { known: &mut KnownOrders::default(), collate: &mut collate })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_what_javascript_would_write() {
        let question =
            r#"{"title":"\ufeff a\n\ud83d \u0085b ","fields":[{"z":1.0,"a":"\u0061","10":1e999,"9":-0,"z":2}]}"#;
        let expected = "{\"body\":\"\",\"fields\":[{\"9\":0,\"10\":null,\"a\":\"a\",\"z\":2}],\"kind\":\"question\",\
                        \"title\":\"a \\ud83d \u{85}b\"}";
        assert_eq!(with_code_point_order(|order| sign(question, order)).unwrap(), expected);
    }

    #[test]
    fn titles_repeat_whatever_their_spacing() {
        assert_eq!(repeated_titles(r#"["a b","c",null," a  b","","a\u00a0b"]"#), Ok(vec![2, 4, 0, 3, 5]));
    }

    #[test]
    fn asks_once_for_each_sequence_of_keys() {
        let mut asked = Vec::new();
        let mut reverse = |keys: &str| {
            asked.push(keys.to_owned());
            Ok(vec![1, 0])
        };
        let mut order = KeyOrder { known: &mut KnownOrders::default(), collate: &mut reverse };
        let signature = sign(r#"{"fields":[{"a":1,"b":2},{"a":3,"b":4}]}"#, &mut order).unwrap();
        assert!(signature.contains(r#"[{"b":2,"a":1},{"b":4,"a":3}]"#));
        assert_eq!(asked, [r#"["a","b"]"#]);
    }
}
