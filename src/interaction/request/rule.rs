//! The vocabulary of the schema, and the one walk that checks a value against it.

use super::{Checked, Malformed, require};
use crate::interaction::answer::is_reserved_key;
use crate::interaction::document::{Member, Node};
use crate::interaction::object::{BRACES, BRACKETS, push_separated};
use crate::js::JsonKind;

pub const MAX_STRING: usize = 16_384;
pub const MAX_ITEMS: usize = 1_024;
const MAX_IDENTIFIER: usize = 512;
const MAX_MEMBERS: usize = 256;
const MAX_INPUT_DEPTH: usize = 16;
/// Each value counts once, and each array or object once more.
const MAX_INPUT_NODES: usize = 8_192;

/// The one unknown property that is left out, of the copy and of the digest, and not refused. A tool's input keeps it.
pub const DROPPED_KEY: &[u8] = b"__proto__";

pub enum Rule {
    /// A string of at least this length.
    String(usize),
    /// A short string with no white space at either end.
    Identifier,
    FieldName,
    OneOf(&'static [&'static str]),
    Boolean,
    Number,
    /// A whole number from 1 to this.
    Count(f64),
    /// With a least length.
    Array(&'static Rule, usize),
    /// These properties and no others.
    Object(&'static [Property]),
    /// An object whose `type` picks its properties.
    Typed(&'static [(&'static str, &'static [Property])]),
    /// Any JSON, within bounds.
    ToolInput,
    /// Values by field name.
    Answers,
}

pub struct Property {
    key: &'static str,
    rule: Rule,
    is_required: bool,
}

pub const fn required(key: &'static str, rule: Rule) -> Property {
    Property { key, rule, is_required: true }
}

pub const fn optional(key: &'static str, rule: Rule) -> Property {
    Property { key, rule, is_required: false }
}

impl Rule {
    /// Checks `value` and appends it, with the properties of its objects in the order of their rules.
    pub fn copy(&self, value: Node<'_>, out: &mut String) -> Checked {
        match *self {
            Self::Array(item, least) => return copy_array(item, least, value, out),
            Self::Object(properties) => return copy_object(properties, value, out),
            Self::Typed(types) => {
                require(value.kind() == JsonKind::Object, "must be an object")?;
                let chosen = value.get("type").and_then(|name| types.iter().find(|(known, _)| name.is(known)));
                let (_, properties) = chosen.ok_or_else(|| Malformed::new("is not a known type").under("type"))?;
                return copy_object(properties, value, out);
            }
            Self::ToolInput => {
                out.push_str("null");
                return check_input(value, 0, &mut 0);
            }
            Self::Answers => check_answers(value)?,
            Self::String(least) => check_length(value, least, MAX_STRING)?,
            Self::Identifier => check_identifier(value)?,
            Self::FieldName => check_field_name(value)?,
            Self::OneOf(names) if names.iter().any(|name| value.is(name)) => {}
            Self::OneOf(names) => return Err(Malformed::new(["must be one of ", &names.join(", ")].concat())),
            Self::Boolean => require(value.kind() == JsonKind::Bool, "must be a boolean")?,
            Self::Number => require(value.number().is_some_and(f64::is_finite), "must be a number")?,
            Self::Count(most) if value.number().is_some_and(|n| n.fract() == 0.0 && (1.0..=most).contains(&n)) => {}
            Self::Count(most) => return Err(Malformed::new(format!("must be an integer from 1 to {}", most as u64))),
        }
        out.push_str(value.source());
        Ok(())
    }
}

fn check_count(count: usize, least: usize, most: usize, unit: &str) -> Checked {
    if (least..=most).contains(&count) {
        return Ok(());
    }
    Err(Malformed::new(format!("must have {least} to {most} {unit}")))
}

fn check_length(value: Node<'_>, least: usize, most: usize) -> Checked {
    let bytes = value.string().ok_or_else(|| Malformed::new("must be a string"))?.len();
    // A string never has more UTF-16 units than bytes, so only a long one needs counting.
    let length = if bytes <= most { bytes } else { value.len_utf16().unwrap_or(bytes) };
    check_count(length, least, most, "characters")
}

fn check_identifier(value: Node<'_>) -> Checked {
    check_length(value, 1, MAX_IDENTIFIER)?;
    require(value.text().is_some_and(|text| text.trim() == text), "must not begin or end with white space")
}

fn check_field_name(value: Node<'_>) -> Checked {
    check_identifier(value)?;
    require(!value.string().is_some_and(|name| is_reserved_key(&name)), "is a reserved name")
}

fn copy_array(item_rule: &Rule, least: usize, value: Node<'_>, out: &mut String) -> Checked {
    require(value.kind() == JsonKind::Array, "must be an array")?;
    check_count(value.items().count(), least, MAX_ITEMS, "items")?;
    push_separated(out, BRACKETS, value.items().enumerate(), |out, (position, item)| {
        item_rule.copy(item, out).map_err(|malformed| malformed.at(position))
    })
}

fn copy_object(properties: &[Property], value: Node<'_>, out: &mut String) -> Checked {
    require(value.kind() == JsonKind::Object, "must be an object")?;
    let mut found = [None; 16];
    for member in value.members() {
        let key = member.key.string().unwrap_or_default();
        if *key == *DROPPED_KEY {
            continue;
        }
        let known = properties.iter().position(|property| property.key.as_bytes() == &*key);
        found[known.ok_or_else(|| under(member, Malformed::new("is not a known property")))?] = Some(member);
    }
    let mut pairs = properties.iter().zip(found);
    if let Some((missing, _)) = pairs.find(|(property, member)| property.is_required && member.is_none()) {
        return Err(Malformed::new("is missing").under(missing.key));
    }
    let present = properties.iter().zip(found).filter_map(|(property, member)| Some((property, member?)));
    push_separated(out, BRACES, present, |out, (property, member)| {
        out.extend(["\"", property.key, "\":"]);
        property.rule.copy(member.value, out).map_err(|malformed| malformed.under(property.key))
    })
}

/// A key may be of any length, and this goes into a log.
pub fn under(member: Member<'_>, malformed: Malformed) -> Malformed {
    let key: String = member.key.text().unwrap_or_default().to_lossy().escape_default().take(MAX_IDENTIFIER).collect();
    malformed.under(&key)
}

/// A secret's handle is a valid answer elsewhere, but never in a request, whose only answers are its defaults.
fn check_answers(answers: Node<'_>) -> Checked {
    require(answers.kind() == JsonKind::Object, "must be an object")?;
    check_count(answers.members().count(), 0, MAX_MEMBERS, "properties")?;
    answers.members().try_for_each(|answer| {
        let rule = match answer.value.kind() {
            JsonKind::Array => Rule::Array(&Rule::String(0), 0),
            JsonKind::Number => Rule::Number,
            JsonKind::Bool => Rule::Boolean,
            _ => Rule::String(0),
        };
        check_field_name(answer.key)
            .and_then(|()| rule.copy(answer.value, &mut String::new()))
            .map_err(|malformed| under(answer, malformed))
    })
}

fn check_input(value: Node<'_>, depth: usize, nodes: &mut usize) -> Checked {
    let is_container = matches!(value.kind(), JsonKind::Array | JsonKind::Object);
    *nodes += 1 + usize::from(is_container);
    require(*nodes <= MAX_INPUT_NODES, "holds too many values")?;
    if value.kind() == JsonKind::String {
        return check_length(value, 0, MAX_STRING);
    }
    require(!is_container || depth < MAX_INPUT_DEPTH, "is nested too deeply")?;
    check_count(value.items().count(), 0, MAX_ITEMS, "items in an array")?;
    check_count(value.members().count(), 0, MAX_MEMBERS, "properties in an object")?;
    value.items().try_for_each(|item| check_input(item, depth + 1, nodes))?;
    value.members().try_for_each(|member| {
        check_length(member.key, 0, MAX_IDENTIFIER)?;
        check_input(member.value, depth + 1, nodes)
    })
}
