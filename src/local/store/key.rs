//! Store keys, and the fixed-size ids that the index knows them by.

use crate::local::bytes::push_text;
use crate::local::error::{Error, Result};
use crate::local::limits::KEY_BYTES;
use crate::snapshot::{BlobKind, Digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Files = 0,
    Artifacts = 1,
    /// Keys that are not content-addressed.
    Named = 2,
}

impl Space {
    pub fn from_byte(byte: u8) -> Option<Self> {
        [Self::Files, Self::Artifacts, Self::Named].get(usize::from(byte)).copied()
    }

    pub fn blob_kind(self) -> Option<BlobKind> {
        match self {
            Self::Files => Some(BlobKind::File),
            Self::Artifacts => Some(BlobKind::Artifact),
            Self::Named => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId {
    pub space: Space,
    /// The SHA-256 of the content, or of a named blob's key.
    pub digest: [u8; 32],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Content(BlobKind, Digest),
    Named(String),
}

impl Key {
    pub fn parse(text: &str) -> Result<Self> {
        match Digest::from_key(text) {
            Some((kind, digest)) => Ok(Self::Content(kind, digest)),
            None if (1..=KEY_BYTES).contains(&text.len()) => Ok(Self::Named(text.into())),
            None => Err(Error::InvalidKey),
        }
    }

    pub fn of_file(digest: &Digest) -> Self {
        Self::Content(BlobKind::File, *digest)
    }

    pub fn text(&self) -> String {
        match self {
            Self::Content(kind, digest) => digest.key(*kind),
            Self::Named(name) => name.clone(),
        }
    }

    pub fn id(&self) -> BlobId {
        let (space, Digest(digest)) = match self {
            Self::Content(BlobKind::File, digest) => (Space::Files, *digest),
            Self::Content(BlobKind::Artifact, digest) => (Space::Artifacts, *digest),
            Self::Named(name) => (Space::Named, Digest::of(name.as_bytes())),
        };
        BlobId { space, digest }
    }

    /// What a pack holds before the blob's blocks: for a named blob, the content's digest and the key.
    pub(super) fn preamble(&self, digest: &Digest) -> Vec<u8> {
        let mut out = Vec::new();
        if let Self::Named(name) = self {
            out.extend(digest.0);
            push_text(&mut out, name);
        }
        out
    }
}
