//! How a secret was written where it was found.

use std::fmt;

use super::edge::Edge;
use super::encoding::{ENCODINGS, Encoding};
use super::fold::Fold;

/// What an editor or a shell may have done to a secret before it was encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edit {
    name: &'static str,
    trim: bool,
    newline: Option<&'static str>,
}

pub(super) const EDITS: [Edit; 6] = [
    Edit { name: "plain", trim: false, newline: None },
    Edit { name: "trimmed", trim: true, newline: None },
    Edit { name: "crlf", trim: false, newline: Some("\r\n") },
    Edit { name: "trimmed-crlf", trim: true, newline: Some("\r\n") },
    Edit { name: "lf", trim: false, newline: Some("\n") },
    Edit { name: "trimmed-lf", trim: true, newline: Some("\n") },
];

impl Edit {
    pub fn apply(self, secret: &str) -> String {
        let is_blank = |character: char| character.is_whitespace() || character == '\u{feff}';
        let text = if self.trim { secret.trim_matches(is_blank) } else { secret };
        match self.newline {
            Some(newline) => text.replace("\r\n", "\n").replace('\n', newline),
            None => text.into(),
        }
    }
}

/// A recipe that turns a secret into the exact bytes that were zeroed. It holds no part of the
/// secret, and prints as, for instance, `hex`, `trimmed+json` or `base64-1+before16+after2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// Indexes in [`EDITS`] and [`ENCODINGS`].
    edit: u8,
    encoding: u8,
    /// The neighbours' bits in each base64 [`Edge`] that was zeroed.
    pub(super) neighbours: [Option<u8>; 2],
    pub(super) fold: Option<Fold>,
}

const NEIGHBOUR_LABELS: [&str; 2] = ["before", "after"];

impl Form {
    pub(super) fn new(edit: usize, encoding: usize) -> Self {
        Self { edit: edit as u8, encoding: encoding as u8, neighbours: [None, None], fold: None }
    }

    /// `plain`, `trimmed`, `crlf`, `lf`, `json`, `percent`, `base64`, `base64url`, `hex`,
    /// `utf16le`, `utf16be`, `cr`, `quoted`, `xml` or `indented`.
    pub fn family(&self) -> &'static str {
        let name = match ENCODINGS[usize::from(self.encoding)] {
            (_, Encoding::Plain) => self.edit().name,
            (name, _) => name,
        };
        name.split('-').next().unwrap_or(name)
    }

    /// Reads what `to_string` wrote.
    pub fn parse(recipe: &str) -> Option<Self> {
        let mut form = Self::new(0, 0);
        for part in recipe.split('+') {
            if let Some(edit) = EDITS.iter().position(|edit| edit.name == part) {
                form.edit = edit as u8;
            } else if let Some(encoding) = ENCODINGS.iter().position(|(name, _)| *name == part) {
                form.encoding = encoding as u8;
            } else if let Some(fold) = Fold::parse(part) {
                form.fold = Some(fold);
            } else {
                let side = NEIGHBOUR_LABELS.iter().position(|label| part.starts_with(label))?;
                form.neighbours[side] = Some(part[NEIGHBOUR_LABELS[side].len()..].parse().ok()?);
            }
        }
        Some(form)
    }

    /// The bytes that this form of `secret` takes up.
    pub(super) fn render(&self, secret: &str) -> Option<Vec<u8>> {
        let text = self.edit().apply(secret);
        if text.is_empty() {
            return None;
        }
        let edges = Edge::around(self.encoding(), &text);
        let mut bytes = self.encoding().encode(&text);
        if let Some(fold) = self.fold {
            bytes = fold.apply(&bytes)?;
        }
        if let Some(neighbour) = self.neighbours[0] {
            bytes.insert(0, edges[0]?.write(neighbour, self.is_url_safe())?);
        }
        if let Some(neighbour) = self.neighbours[1] {
            bytes.push(edges[1]?.write(neighbour, self.is_url_safe())?);
        }
        Some(bytes)
    }

    pub(super) fn encoding(&self) -> Encoding {
        ENCODINGS[usize::from(self.encoding)].1
    }

    pub(super) fn is_url_safe(&self) -> bool {
        matches!(self.encoding(), Encoding::Base64 { url: true, .. })
    }

    /// This form in the URL-safe alphabet, if it is base64.
    pub(super) fn url_safe(self) -> Option<Self> {
        let Encoding::Base64 { shift, .. } = self.encoding() else { return None };
        let twin = Encoding::Base64 { url: true, shift };
        let encoding = ENCODINGS.iter().position(|(_, encoding)| *encoding == twin)? as u8;
        Some(Self { encoding, ..self })
    }

    fn edit(&self) -> Edit {
        EDITS[usize::from(self.edit)]
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.edit, ENCODINGS[usize::from(self.encoding)]) {
            (_, (_, Encoding::Plain)) => out.write_str(self.edit().name)?,
            (0, (name, _)) => out.write_str(name)?,
            (_, (name, _)) => write!(out, "{}+{name}", self.edit().name)?,
        }
        for (label, neighbour) in NEIGHBOUR_LABELS.iter().zip(self.neighbours) {
            if let Some(bits) = neighbour {
                write!(out, "+{label}{bits}")?;
            }
        }
        self.fold.map_or(Ok(()), |fold| write!(out, "+{fold}"))
    }
}
