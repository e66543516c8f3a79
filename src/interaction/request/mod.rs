//! The request in an `interaction` event: its schema, the rules between its parts, and its digest.

mod consistency;
mod digest;
mod rule;
mod schema;

use std::borrow::Cow;
use std::fmt;

use super::document::Document;
use super::limits::MAX_DEPTH;
use super::object::Object;

/// The first thing found wrong with a request. It never quotes a value, which may be a secret.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed {
    /// Such as `.answerSpec.fields[0].name`.
    path: String,
    problem: Cow<'static, str>,
}

impl fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "malformed interaction request: request{} {}", self.path, self.problem)
    }
}

impl std::error::Error for Malformed {}

impl Malformed {
    fn new(problem: impl Into<Cow<'static, str>>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    /// For a value that has no JSON text to check.
    pub fn not_json() -> Self {
        Self::new(format!(
            "must be JSON data within the size limit and {MAX_DEPTH} levels, with no undefined, NaN, function or cycle"
        ))
    }

    fn under(self, key: &str) -> Self {
        Self { path: [".", key, &self.path].concat(), ..self }
    }

    fn at(self, position: usize) -> Self {
        Self { path: format!("[{position}]{}", self.path), ..self }
    }
}

type Checked = Result<(), Malformed>;

fn require(holds: bool, problem: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Malformed::new(problem)) }
}

fn require_of(key: &str, holds: bool, problem: &'static str) -> Checked {
    require(holds, problem).map_err(|malformed| malformed.under(key))
}

pub const MISSING_REQUEST: &str = "interaction event carried no request object";

/// Checks a request, given as `JSON.stringify` writes it, and gives it back with its keys in the schema's order.
/// A tool's `input` comes back as `null`: the caller keeps its own.
pub fn parse(json: &str) -> Result<String, Malformed> {
    let document = Document::parse(json).map_err(|cause| Malformed::new(cause.to_string()))?;
    let request = document.root();
    let mut ordered = String::with_capacity(json.len());
    schema::REQUEST.copy(request, &mut ordered)?;
    consistency::check(request)?;
    digest::check(request)?;
    Ok(ordered)
}

/// A `ParseInteractionResult`, as JSON.
pub fn result_json(result: Result<String, Malformed>) -> String {
    match result {
        Ok(request) => Object::default().json("succeeded", "true").json("value", &request),
        Err(malformed) => Object::default().json("succeeded", "false").string("error", &malformed.to_string()),
    }
    .finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `extra` holds members that sort after `binding` and before `id`.
    fn signed(fields: &str, extra: &str) -> String {
        let binding =
            r#"{"environmentId":"e","executionId":"x","interactionId":"a","provider":"p","runId":"r","sessionId":"s"}"#;
        let canonical = format!(
            r#"{{"answerSpec":{{"fields":[{fields}]}},"binding":{binding},{extra}"id":"a","kind":"question","title":"T"}}"#
        );
        let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&canonical));
        format!(r#"{{"requestDigest":"sha256:{digest}",{}"#, &canonical[1..])
    }

    fn problem(json: &str) -> String {
        parse(json).unwrap_err().to_string().replace("malformed interaction request: ", "")
    }

    #[test]
    fn orders_a_valid_request_by_the_schema() {
        let ordered = parse(&signed(r#"{"label":"L","name":"n","type":"text"}"#, "")).unwrap();
        let start = r#"{"id":"a","kind":"question","title":"T","answerSpec":{"fields":[{"name":"n","label":"L","type""#;
        assert!(ordered.starts_with(start), "{ordered}");
    }

    #[test]
    fn names_the_place_of_a_problem() {
        let secret = r#"{"label":"L","name":"n","type":"secret"}"#;
        assert_eq!(
            problem(&signed(r#"{"label":"","name":"n","type":"text"}"#, "")),
            "request.answerSpec.fields[0].label must have 1 to 16384 characters"
        );
        assert_eq!(
            problem(&signed(secret, r#""default":{"data":{"n":"hunter2"},"outcome":"accepted"},"#)),
            "request.default.data.n is a secret, which cannot have a default"
        );
        assert_eq!(
            problem(&signed("", "").replace("\"T\"", "\"U\"")),
            "request.requestDigest does not match the content"
        );
    }
}
