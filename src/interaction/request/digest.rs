//! A request's digest: SHA-256 over the RFC 8785 form of everything else in it.

use std::cmp::Ordering;

use sha2::{Digest, Sha256};

use super::rule::DROPPED_KEY;
use super::{Checked, require, require_of};
use crate::interaction::document::{Node, sorted_positions};
use crate::interaction::object::{BRACES, BRACKETS, push_separated};
use crate::js::JsonKind;

const DIGEST_KEY: &str = "requestDigest";

/// Where a value stands, which decides the keys that do not count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Root,
    Schema,
    ToolInput,
}

pub fn check(request: Node<'_>) -> Checked {
    let mut canonical = String::with_capacity(request.source().len());
    push_object(&mut canonical, request, Place::Root)?;
    let expected = ["sha256:", &hex::encode(Sha256::digest(canonical))].concat();
    let matches = request.get(DIGEST_KEY).is_some_and(|digest| digest.is(&expected));
    require_of(DIGEST_KEY, matches, "does not match the content")
}

fn push_canonical(out: &mut String, value: Node<'_>, place: Place) -> Checked {
    match value.kind() {
        JsonKind::Object => push_object(out, value, place),
        JsonKind::Array => push_separated(out, BRACKETS, value.items(), |out, item| push_canonical(out, item, place)),
        _ => {
            value.push_scalar(out);
            require(value.is_well_formed(), "holds half of a surrogate pair")
        }
    }
}

fn push_object(out: &mut String, object: Node<'_>, place: Place) -> Checked {
    let is_omitted = |key: Node<'_>| key.is(DROPPED_KEY) || (place == Place::Root && key.is(DIGEST_KEY));
    let kept = object.members().filter(|member| place == Place::ToolInput || !is_omitted(member.key));
    let members: Vec<_> = kept.map(|member| (member.key.string().unwrap_or_default(), member)).collect();
    let order = sorted_positions(members.len(), &|a, b| compare_as_utf16(&members[a].0, &members[b].0));
    push_separated(out, BRACES, order, |out, position| {
        let (_, member) = members[position];
        push_canonical(out, member.key, place)?;
        out.push(':');
        let is_input = place == Place::ToolInput || member.key.is("input");
        push_canonical(out, member.value, if is_input { Place::ToolInput } else { Place::Schema })
    })
}

/// UTF-8 sorts as UTF-16 does, except that U+E000 to U+FFFF (lead bytes EE and EF) come after the surrogate pairs.
fn compare_as_utf16(left: &[u8], right: &[u8]) -> Ordering {
    let rank = |&byte: &u8| (matches!(byte, 0xEE | 0xEF), byte);
    left.iter().map(rank).cmp(right.iter().map(rank))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::interaction::document::Document;

    proptest! {
        #[test]
        fn keys_sort_by_utf16_units(left in "[aé\u{D7FF}\u{E000}\u{FB33}😀]{0,3}", right in "[aé\u{E000}\u{FFFF}😀]{0,3}") {
            let expected = left.encode_utf16().cmp(right.encode_utf16());
            prop_assert_eq!(compare_as_utf16(left.as_bytes(), right.as_bytes()), expected);
        }
    }

    #[test]
    fn numbers_and_escapes_have_one_spelling() {
        let document = Document::parse(r#"{"b":[1E30, 4.50, 2e-3, -0], "a":"\u20ac\u000F\u000a\/"}"#).unwrap();
        let mut canonical = String::new();
        push_canonical(&mut canonical, document.root(), Place::ToolInput).unwrap();
        assert_eq!(canonical, r#"{"a":"€\u000f\n/","b":[1e+30,4.5,0.002,0]}"#);
    }
}
