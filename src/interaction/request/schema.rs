//! The shape of a request. Properties are listed in the order that a parsed request has them.

use super::rule::Rule::{self, Answers, Array, Boolean, Count, FieldName, Identifier, Number, Object, OneOf, Typed};
use super::rule::{MAX_STRING, Property, optional, required};
use crate::js::MAX_SAFE_INTEGER;

const TEXT: Rule = Rule::String(0);
const FILLED_TEXT: Rule = Rule::String(1);
const OUTCOME: Rule = OneOf(&["accepted", "declined", "cancelled"]);
const TYPE: Property = required("type", TEXT);

pub static REQUEST: Rule = Object(&[
    required("id", Identifier),
    required("kind", Identifier),
    required("title", FILLED_TEXT),
    optional("body", TEXT),
    optional("subject", SUBJECT),
    required("answerSpec", Object(&[required("fields", Array(&FIELD, 0))])),
    optional("responseScopes", Array(&OneOf(&["interaction", "session", "persistent"]), 1)),
    optional("allowedOutcomes", Array(&OUTCOME, 1)),
    optional("default", Object(&[required("outcome", OUTCOME), optional("data", Answers)])),
    optional("timeoutMs", Count(MAX_SAFE_INTEGER)),
    optional("onTimeout", OneOf(&["default", "fail", "wait"])),
    required("binding", BINDING),
    required("requestDigest", TEXT),
]);

const BINDING: Rule = Object(&[
    required("runId", Identifier),
    required("provider", Identifier),
    required("environmentId", Identifier),
    required("sessionId", Identifier),
    required("executionId", Identifier),
    required("interactionId", Identifier),
]);

const SUBJECT: Rule = Typed(&[
    ("tool", &[TYPE, required("toolName", Identifier), optional("input", Rule::ToolInput)]),
    ("command", &[TYPE, required("command", TEXT)]),
    ("file", &[TYPE, required("path", TEXT), optional("preview", TEXT)]),
    ("resource", &[TYPE, required("uri", TEXT)]),
]);

const NAME: Property = required("name", FieldName);
const LABEL: Property = required("label", FILLED_TEXT);
const REQUIRED: Property = optional("required", Boolean);
const PLACEHOLDER: Property = optional("placeholder", TEXT);
const MAX_LENGTH: Property = optional("maxLength", Count(MAX_STRING as f64));
const OPTION: Rule = Object(&[required("value", Identifier), LABEL, optional("description", TEXT)]);

const FIELD: Rule = Typed(&[
    (
        "text",
        &[
            NAME,
            LABEL,
            REQUIRED,
            TYPE,
            optional("multiline", Boolean),
            PLACEHOLDER,
            MAX_LENGTH,
            optional("default", TEXT),
        ],
    ),
    (
        "number",
        &[NAME, LABEL, REQUIRED, TYPE, optional("min", Number), optional("max", Number), optional("default", Number)],
    ),
    ("boolean", &[NAME, LABEL, REQUIRED, TYPE, optional("default", Boolean)]),
    (
        "select",
        &[
            NAME,
            LABEL,
            REQUIRED,
            TYPE,
            required("options", Array(&OPTION, 1)),
            optional("multi", Boolean),
            optional("allowCustom", Boolean),
            optional("default", Array(&Identifier, 0)),
        ],
    ),
    ("secret", &[NAME, LABEL, REQUIRED, TYPE, PLACEHOLDER, MAX_LENGTH]),
]);
