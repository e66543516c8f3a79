//! The record of what was zeroed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Form;
use super::encoding::Encoding;

/// A zeroed range of a file. Ranges may overlap.
///
/// In JSON: `{ offset, length, secret, form, recipe? }`, where `form` is [`Form::family`] and
/// `recipe` is the whole [`Form`], if that says more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Redaction {
    pub offset: u64,
    pub length: u64,
    /// The secret's name.
    pub secret: Arc<str>,
    pub form: Form,
}

impl Redaction {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.length)
    }

    /// Adds this range to those before it, keeping only the ones needed to cover the same bytes.
    /// `between_zeros` says that its last byte and the byte before it were zero in the file.
    pub(super) fn record(self, ranges: &mut Vec<Self>, between_zeros: bool) {
        if let Some(last) = ranges.last() {
            if last.offset <= self.offset && last.end() >= self.end() {
                return;
            }
            if between_zeros && self.is_other_byte_order_of(last) {
                if !self.offset.is_multiple_of(2) {
                    return;
                }
                ranges.pop();
            }
        }
        while let [earlier @ .., last] = ranges.as_slice() {
            let bridged = earlier.last().is_some_and(|earlier| earlier.end() >= self.offset);
            if last.end() > self.end() || (last.offset < self.offset && !bridged) {
                break;
            }
            ranges.pop();
        }
        ranges.push(self);
    }

    /// Latin text in UTF-16 also reads as the other byte order, one byte along. The two differ
    /// only in a byte that was zero already, so the one at an even offset is kept.
    fn is_other_byte_order_of(&self, earlier: &Self) -> bool {
        (earlier.form.encoding(), self.form.encoding()) == (Encoding::Utf16Be, Encoding::Utf16Le)
            && (earlier.offset + 1, earlier.length) == (self.offset, self.length)
            && earlier.secret == self.secret
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    offset: u64,
    length: u64,
    secret: String,
    form: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<String>,
}

impl From<Redaction> for Stored {
    fn from(Redaction { offset, length, secret, form }: Redaction) -> Self {
        let recipe = Some(form.to_string()).filter(|recipe| recipe != form.family());
        Self { offset, length, secret: secret.to_string(), form: form.family().into(), recipe }
    }
}

impl TryFrom<Stored> for Redaction {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let form = Form::parse(stored.recipe.as_ref().unwrap_or(&stored.form));
        Ok(Self {
            offset: stored.offset,
            length: stored.length,
            secret: stored.secret.into(),
            form: form.ok_or("unknown form of a redacted secret")?,
        })
    }
}
