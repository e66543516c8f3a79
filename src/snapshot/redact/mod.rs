//! Zeroes secrets, in every form in which a file is likely to hold them.

mod edge;
mod encoding;
mod fold;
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
use fold::{Fold, Unfolded};
use form::EDITS;
pub use form::Form;
use matcher::{Match, Matcher};
pub use record::Redaction;
pub use stream::RedactionStream;

use super::{SnapshotError, limits};

/// A shorter secret is matched only as it is: its encodings would turn up by chance.
const MIN_ENCODED_BYTES: usize = 8;
/// Trimming leaves less than this only of a value that is mostly blank, and zeroing that would ruin files.
const MIN_EDITED_BYTES: usize = 4;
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

/// Bytes to zero.
struct Found {
    span: Range<usize>,
    /// Where it ends without its edge.
    match_end: usize,
    secret: usize,
    form: Form,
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
        self.reach() + 1
    }

    /// How far back from its end a match can depend on the file.
    fn reach(&self) -> usize {
        fold::reach(self.matcher.longest())
    }

    /// The secrets that end at an offset in `ends`, in order.
    fn find(&self, bytes: &[u8], ends: Range<usize>) -> Vec<Found> {
        let mut folded = self.find_folded(bytes, ends.clone()).into_iter().peekable();
        let mut found = Vec::new();
        for whole in self.matcher.find(bytes, ends) {
            found.extend(std::iter::from_fn(|| folded.next_if(|earlier| earlier.match_end < whole.end)));
            found.push(self.locate(bytes, whole.pattern, self.span(whole), None));
        }
        found.extend(folded);
        found
    }

    /// Likewise, for those that a fold runs through.
    fn find_folded(&self, bytes: &[u8], ends: Range<usize>) -> Vec<Found> {
        let has_encodings = self.origins.len() > self.secrets.len();
        let context = ends.start.saturating_sub(self.reach())..ends.end - 1;
        let Some(unfolded) = has_encodings.then(|| Unfolded::new(bytes, context)).flatten() else {
            return Vec::new();
        };
        let joined = self.matcher.find(&unfolded.bytes, 1..unfolded.bytes.len() + 1).into_iter();
        let mut broken = joined
            .map(|joined| (joined.pattern, unfolded.original_span(self.span(joined))))
            .filter(|(id, span)| ends.contains(&span.end) && span.len() > self.matcher.pattern(*id).len())
            .filter(|(id, _)| self.origins[*id].form.encoding().is_foldable())
            .peekable();
        let mut found: Vec<Found> = Vec::new();
        while let Some((id, span)) = broken.next() {
            // Checking each of a run of overlapping matches would take quadratic time.
            let is_covered = found
                .last()
                .zip(broken.peek())
                .is_some_and(|(last, (_, next))| last.span.start <= span.start && next.start <= last.match_end);
            if !is_covered {
                let fold = Fold::between(self.matcher.pattern(id), &bytes[span.clone()]);
                found.push(self.locate(bytes, id, span, Some(fold)));
            }
        }
        found
    }

    fn span(&self, found: Match) -> Range<usize> {
        found.end - self.matcher.pattern(found.pattern).len()..found.end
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
        let mut secrets = matches.iter().map(|found| &self.secrets[self.origins[found.pattern].secret]);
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

    /// Widens a match by its base64 edges, and works out the form that gives it back.
    fn locate(&self, bytes: &[u8], id: usize, span: Range<usize>, fold: Option<Fold>) -> Found {
        let Origin { secret, mut form, edges } = self.origins[id];
        let pattern = self.matcher.pattern(id);
        form.fold = fold;
        let beside = [bytes[..span.start].last(), bytes.get(span.end)];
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
        Found { span: span.start - before..span.end + after, match_end: span.end, secret, form }
    }
}

/// Adds each distinct form of one secret.
fn add_forms(secret: usize, value: &str, origins: &mut Vec<Origin>, patterns: &mut Vec<Vec<u8>>) {
    let first = patterns.len();
    // The first of each table leaves a text as it is.
    let wanted = |text: &str| if text.len() < MIN_ENCODED_BYTES { 1 } else { usize::MAX };
    let mut texts: Vec<String> = Vec::new();
    for (edit_index, edit) in EDITS.iter().enumerate().take(wanted(value)) {
        let text = edit.apply(value);
        if text.len() < MIN_EDITED_BYTES.min(value.len()) || texts.contains(&text) {
            continue;
        }
        for (encoding_index, &(_, encoding)) in ENCODINGS.iter().enumerate().take(wanted(&text)) {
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
