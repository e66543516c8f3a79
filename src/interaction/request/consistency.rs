//! The rules between the parts of a request that has the right shape.

use super::rule::under;
use super::{Checked, Malformed, require, require_of};
use crate::interaction::document::{Node, Wtf8, sorted_positions};
use crate::js::JsonKind;

/// A set of strings.
struct Names<'a> {
    names: Vec<Wtf8<'a>>,
    sorted: Vec<usize>,
}

impl<'a> Names<'a> {
    /// The strings in an array, or the value of `key` in each of its objects.
    fn of(array: Option<Node<'a>>, key: Option<&str>) -> Self {
        let name = |item: Node<'a>| key.map_or(Some(item), |key| item.get(key))?.string();
        let names: Vec<_> = array.into_iter().flat_map(Node::items).filter_map(name).collect();
        Self { sorted: sorted_positions(names.len(), &|a, b| names[a].cmp(&names[b])), names }
    }

    fn are_unique(&self) -> bool {
        self.sorted.windows(2).all(|pair| self.names[pair[0]] != self.names[pair[1]])
    }

    fn has(&self, name: Node<'_>) -> bool {
        name.string().is_some_and(|name| self.sorted.binary_search_by(|&known| self.names[known].cmp(&name)).is_ok())
    }
}

fn has(object: Node<'_>, key: &str, expected: &str) -> bool {
    object.get(key).is_some_and(|value| value.is(expected))
}

fn is_set(object: Node<'_>, key: &str) -> bool {
    object.get(key).is_some_and(Node::is_true)
}

pub fn check(request: Node<'_>) -> Checked {
    let fields = request.get("answerSpec").and_then(|spec| spec.get("fields"));
    for (position, field) in fields.into_iter().flat_map(Node::items).enumerate() {
        check_field(field).map_err(|malformed| malformed.at(position).under("answerSpec.fields"))?;
    }
    require_of("answerSpec.fields", Names::of(fields, Some("name")).are_unique(), "repeats a name")?;

    let bound_id = request.get("binding").and_then(|binding| binding.get("interactionId")?.string());
    let is_bound = bound_id == request.get("id").and_then(Node::string);
    require_of("binding.interactionId", is_bound, "must be the request's id")?;
    for key in ["responseScopes", "allowedOutcomes"] {
        require_of(key, Names::of(request.get(key), None).are_unique(), "repeats a value")?;
    }
    match request.get("default") {
        Some(default) => check_default(request, fields, default).map_err(|malformed| malformed.under("default")),
        None => require_of("default", !has(request, "onTimeout", "default"), "is missing, and onTimeout needs it"),
    }
}

fn check_field(field: Node<'_>) -> Checked {
    let options = Names::of(field.get("options"), Some("value"));
    require_of("options", options.are_unique(), "repeats a value")?;
    let (least, most) = bounds(field);
    require_of("max", least <= most, "is less than min")?;
    let Some(default) = field.get("default") else { return Ok(()) };
    require_of("default", Names::of(Some(default), None).are_unique(), "repeats a value")?;
    check_value(field, default).map_err(|malformed| malformed.under("default"))
}

fn bounds(field: Node<'_>) -> (f64, f64) {
    let bound = |key: &str| field.get(key)?.number();
    (bound("min").unwrap_or(f64::NEG_INFINITY), bound("max").unwrap_or(f64::INFINITY))
}

/// Whether `value` answers `field`, as the field's own default or in the request's.
fn check_value(field: Node<'_>, value: Node<'_>) -> Checked {
    if has(field, "type", "boolean") {
        require(value.kind() == JsonKind::Bool, "must be a boolean")
    } else if has(field, "type", "number") {
        let (least, most) = bounds(field);
        require(value.number().is_some_and(|n| (least..=most).contains(&n)), "must be a number from min to max")
    } else if has(field, "type", "select") {
        check_selection(field, value)
    } else {
        let most = field.get("maxLength").and_then(Node::number).unwrap_or(f64::INFINITY);
        require(value.len_utf16().is_some_and(|length| length as f64 <= most), "must be a string within maxLength")
    }
}

fn check_selection(field: Node<'_>, selection: Node<'_>) -> Checked {
    require(selection.kind() == JsonKind::Array, "must be an array")?;
    let count = selection.items().count();
    require(count <= 1 || is_set(field, "multi"), "must hold one value at most")?;
    require(count >= 1 || !is_set(field, "required"), "must hold a value")?;
    let (options, allows_custom) = (Names::of(field.get("options"), Some("value")), is_set(field, "allowCustom"));
    let is_write_in = |choice: Node<'_>| allows_custom && choice.text().is_some_and(|text| !text.trim().is_empty());
    require(selection.items().all(|choice| options.has(choice) || is_write_in(choice)), "holds an unknown option")
}

/// The resolution that applies when nobody answers in time.
fn check_default(request: Node<'_>, fields: Option<Node<'_>>, default: Node<'_>) -> Checked {
    if let Some((allowed, outcome)) = request.get("allowedOutcomes").zip(default.get("outcome")) {
        require_of("outcome", Names::of(Some(allowed), None).has(outcome), "is not among allowedOutcomes")?;
    }
    let data = default.get("data");
    if !has(default, "outcome", "accepted") {
        return require_of("data", data.is_none_or(|data| data.members().count() == 0), "needs the outcome accepted");
    }
    check_default_answers(fields, data).map_err(|malformed| malformed.under("data"))?;
    if has(request, "kind", "permission") {
        check_grant(request, data.and_then(|data| data.get("grant"))).map_err(|cause| cause.under("data.grant"))?;
    }
    Ok(())
}

fn check_default_answers(fields: Option<Node<'_>>, data: Option<Node<'_>>) -> Checked {
    let names = Names::of(fields, Some("name"));
    if let Some(stranger) = data.into_iter().flat_map(Node::members).find(|answer| !names.has(answer.key)) {
        return Err(under(stranger, Malformed::new("is not a field")));
    }
    for field in fields.into_iter().flat_map(Node::items) {
        let name = field.get("name").and_then(Node::text).unwrap_or_default();
        let checked = match data.and_then(|data| data.get(name.as_bytes())) {
            Some(_) if has(field, "type", "secret") => Err(Malformed::new("is a secret, which cannot have a default")),
            Some(value) if !value.is("") => check_value(field, value),
            _ => require(!is_set(field, "required"), "is missing"),
        };
        checked.map_err(|malformed| malformed.under(&name.to_lossy()))?;
    }
    Ok(())
}

/// A permission that is granted by default may not outlast what the request offers.
fn check_grant(request: Node<'_>, grant: Option<Node<'_>>) -> Checked {
    let only = grant.filter(|grant| grant.items().count() == 1).and_then(|grant| grant.items().next()?.string());
    let scope = match only.as_deref() {
        Some(b"deny") => return Ok(()),
        Some(b"allow_once") => "interaction",
        Some(b"allow_session") => "session",
        Some(b"allow_always") => "persistent",
        _ => return Err(Malformed::new("must hold one of allow_once, allow_session, allow_always, deny")),
    };
    let is_offered = match request.get("responseScopes") {
        Some(scopes) => scopes.items().any(|offered| offered.is(scope)),
        None => scope == "interaction",
    };
    require(is_offered, "goes beyond responseScopes")
}
