//! Zeroes secrets, in every form in which a file is likely to hold them.

mod edge;
mod encoding;
mod form;
mod matcher;
mod record;
mod sieve;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use edge::Edge;
use encoding::ENCODINGS;
use form::EDITS;
pub use form::Form;
use matcher::{Match, Matcher};
pub use record::Redaction;
pub use stream::RedactionStream;

use super::{SnapshotError, limits};

/// A shorter secret is matched only as it is: its encodings would turn up by chance.
const MIN_ENCODED_BYTES: usize = 8;
/// A shorter secret may appear in a name: it is too often an ordinary word.
const MIN_NAME_BYTES: usize = 16;

#[derive(Clone)]
pub struct Secret {
    pub name: Arc<str>,
    pub value: String,
}

/// What one of the matcher's patterns stands for.
struct Origin {
    secret: usize,
    form: Form,
    edges: [Option<Edge>; 2],
}

/// A set of secrets, compiled. One serves any number of threads.
pub struct Redactor {
    secrets: Vec<Secret>,
    origins: Vec<Origin>,
    matcher: Matcher,
}

impl Redactor {
    /// Empty values are ignored.
    pub fn new(mut secrets: Vec<Secret>) -> Result<Self, SnapshotError> {
        secrets.retain(|secret| !secret.value.is_empty());
        let bytes: usize = secrets.iter().map(|secret| secret.value.len()).sum();
        if secrets.len() > limits::SECRETS || bytes > limits::SECRET_BYTES {
            return Err(SnapshotError::TooManySecrets);
        }
        let mut origins = Vec::new();
        let mut patterns = Vec::new();
        for (index, secret) in secrets.iter().enumerate() {
            add_forms(index, &secret.value, &mut origins, &mut patterns);
        }
        Ok(Self { secrets, origins, matcher: Matcher::new(patterns) })
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// The most bytes that [`RedactionStream::advance`] leaves unfinished.
    pub fn holdback(&self) -> usize {
        self.matcher.longest() + 1
    }

    /// Zeroes every secret in a whole file.
    pub fn redact(&self, bytes: &mut [u8]) {
        RedactionStream::default().advance(self, bytes, true);
    }

    /// Like [`Self::redact`], and says what was zeroed.
    pub fn redact_recording(&self, bytes: &mut [u8]) -> Vec<Redaction> {
        let mut stream = RedactionStream::recording();
        stream.advance(self, bytes, true);
        stream.into_ranges()
    }

    /// The bytes that stood in `range`. `None` without a secret of its name that fits it.
    pub fn original(&self, range: &Redaction) -> Option<Vec<u8>> {
        let secret = self.secrets.iter().find(|secret| secret.name == range.secret)?;
        range.form.render(&secret.value).filter(|bytes| bytes.len() as u64 == range.length)
    }

    /// Puts back the part of `range` that falls in `piece`, which starts at `offset` in its file.
    /// Returns false, having changed nothing, if there is no [`Self::original`].
    pub fn fill(&self, range: &Redaction, piece: &mut [u8], offset: u64) -> bool {
        let Some(original) = self.original(range) else { return false };
        let start = range.offset.max(offset);
        let end = range.end().min(offset + piece.len() as u64);
        if start < end {
            let from = |base: u64| (start - base) as usize..(end - base) as usize;
            piece[from(offset)].copy_from_slice(&original[from(range.offset)]);
        }
        true
    }

    /// Refuses a text that a snapshot must keep as it is, if it holds a secret. `place` says what
    /// it is: a "path", "link target" or "artifact name".
    pub fn check_name(&self, place: &'static str, text: &[u8]) -> Result<(), SnapshotError> {
        let matches = self.matcher.find(text, 1..text.len() + 1);
        let mut secrets = matches.iter().map(|&found| self.secret_of(found));
        match secrets.find(|secret| secret.value.len() >= MIN_NAME_BYTES) {
            None => Ok(()),
            Some(secret) => {
                Err(SnapshotError::SecretInName { place, masked: self.mask(text), secret: secret.name.to_string() })
            }
        }
    }

    /// `text` with its secrets starred out, for a message.
    pub fn mask(&self, text: &[u8]) -> String {
        let mut masked = text.to_vec();
        self.redact(&mut masked);
        String::from_utf8_lossy(&masked).replace('\0', "*")
    }

    fn secret_of(&self, found: Match) -> &Secret {
        &self.secrets[self.origins[found.pattern].secret]
    }

    /// The bytes to zero for a match, base64 edges included, and the form that gives them back.
    fn extent(&self, bytes: &[u8], found: Match) -> (Range<usize>, Form) {
        let Origin { mut form, edges, .. } = self.origins[found.pattern];
        let pattern = self.matcher.pattern(found.pattern);
        let start = found.end - pattern.len();
        let beside = [bytes[..start].last(), bytes.get(found.end)];
        let read = |url| [0, 1].map(|side| edges[side]?.read(*beside[side]?, url));
        let count = |neighbours: [Option<u8>; 2]| neighbours.iter().flatten().count();
        form.neighbours = read(form.is_url_safe());
        // A pattern that both alphabets share is listed once, so only its edges can tell them apart.
        if count(read(true)) > count(form.neighbours)
            && !pattern.iter().any(|byte| b"+/".contains(byte))
            && let Some(url_safe) = form.url_safe()
        {
            form = url_safe;
            form.neighbours = read(true);
        }
        let [before, after] = form.neighbours.map(|bits| usize::from(bits.is_some()));
        (start - before..found.end + after, form)
    }
}

/// Adds each distinct form of one secret.
fn add_forms(secret: usize, value: &str, origins: &mut Vec<Origin>, patterns: &mut Vec<Vec<u8>>) {
    let first = patterns.len();
    if value.len() < MIN_ENCODED_BYTES {
        origins.push(Origin { secret, form: Form::new(0, 0), edges: [None, None] });
        patterns.push(value.into());
        return;
    }
    let mut texts: Vec<String> = Vec::new();
    for (edit_index, edit) in EDITS.iter().enumerate() {
        let text = edit.apply(value);
        if text.len() < MIN_ENCODED_BYTES || texts.contains(&text) {
            continue;
        }
        for (encoding_index, &(_, encoding)) in ENCODINGS.iter().enumerate() {
            let pattern = encoding.encode(&text);
            if !patterns[first..].contains(&pattern) {
                let form = Form::new(edit_index, encoding_index);
                origins.push(Origin { secret, form, edges: Edge::around(encoding, &text) });
                patterns.push(pattern);
            }
        }
        texts.push(text);
    }
}
