//! One entry of a manifest, and its JSON form.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{BlobKind, Digest, Kind, SnapshotError, limits};
use crate::js::{Json, MAX_SAFE_INTEGER, Text};

/// The mode of a file whose entry gives none.
pub const DEFAULT_MODE: u32 = 0o644;
const PERMISSION_BITS: u32 = 0o777;

/// What stands at a path in a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    File,
    Link,
    Dir,
}

impl NodeKind {
    pub fn policy_kind(self) -> Kind {
        if self == Self::Dir { Kind::Dir } else { Kind::File }
    }
}

/// A file or a symlink. A symlink's blob is its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileEntry {
    pub digest: Digest,
    pub size: u64,
    /// Permission bits. Always [`DEFAULT_MODE`] for a symlink.
    pub mode: u32,
    pub link: bool,
}

impl FileEntry {
    /// Keeps only the permission bits of `mode`.
    pub fn file(digest: Digest, size: u64, mode: u32) -> Self {
        Self { digest, size, mode: mode & PERMISSION_BITS, link: false }
    }

    pub fn link(target: &[u8]) -> Self {
        Self { digest: Digest::of(target), size: target.len() as u64, mode: DEFAULT_MODE, link: true }
    }

    pub fn blob_key(&self) -> String {
        self.digest.key(BlobKind::File)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    File(FileEntry),
    Dir,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub content: Content,
}

impl Entry {
    pub fn file(&self) -> Option<&FileEntry> {
        match &self.content {
            Content::File(file) => Some(file),
            Content::Dir => None,
        }
    }

    pub fn kind(&self) -> NodeKind {
        match self.content {
            Content::File(FileEntry { link: true, .. }) => NodeKind::Link,
            Content::File(_) => NodeKind::File,
            Content::Dir => NodeKind::Dir,
        }
    }

    /// Refuses a verified blob that no symlink could hold as its target.
    pub fn check_link_target(&self, target: &[u8]) -> Result<(), SnapshotError> {
        if target.is_empty() || target.contains(&0) {
            return Err(SnapshotError::InvalidLinkTarget(self.path.clone()));
        }
        Ok(())
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("path", self.path.as_str())?;
        let Some(file) = self.file() else {
            map.serialize_entry("kind", "dir")?;
            return map.end();
        };
        map.serialize_entry("kind", "file")?;
        map.serialize_entry("blobKey", file.blob_key().as_str())?;
        map.serialize_entry("size", &file.size)?;
        if file.link {
            map.serialize_entry("link", &true)?;
        } else if file.mode != DEFAULT_MODE {
            map.serialize_entry("mode", &u64::from(file.mode))?;
        }
        map.end()
    }
}

/// An entry as a caller gave it. A number of the wrong type is NaN, and any other field is `None`.
pub struct RawEntry {
    pub path: Text,
    pub kind: Option<Kind>,
    pub blob: Option<(BlobKind, Digest)>,
    pub size: f64,
    /// Ignored unless it is a whole number: a store may have its own use for the name.
    pub mode: f64,
    /// Whether `link` is `true` itself.
    pub link: bool,
}

impl RawEntry {
    /// Reads a JSON array of entries.
    pub fn list(json: &str) -> Result<Vec<Self>, SnapshotError> {
        let items = Json::parse(json).and_then(Json::items);
        items.and_then(|items| items.into_iter().map(Self::from_json).collect()).ok_or(SnapshotError::MalformedManifest)
    }

    fn from_json(json: Json) -> Option<Self> {
        let fields = json.fields()?;
        Some(Self {
            path: fields.text("path")?,
            kind: fields.text("kind").and_then(|kind| Kind::parse(kind.as_str()?)),
            blob: fields.text("blobKey").and_then(|key| Digest::from_key(key.as_str()?)),
            size: fields.number("size").unwrap_or(f64::NAN),
            mode: fields.number("mode").unwrap_or(f64::NAN),
            link: fields.get("link").and_then(Json::as_bool) == Some(true),
        })
    }

    pub(super) fn file(&self) -> Option<FileEntry> {
        let (BlobKind::File, digest) = self.blob? else { return None };
        let size = integer(self.size)?;
        if self.link {
            (size <= limits::LINK_TARGET_BYTES).then_some(FileEntry { digest, size, mode: DEFAULT_MODE, link: true })
        } else {
            Some(FileEntry::file(digest, size, integer(self.mode).map_or(DEFAULT_MODE, |mode| mode as u32)))
        }
    }
}

fn integer(number: f64) -> Option<u64> {
    ((0.0..=MAX_SAFE_INTEGER).contains(&number) && number.fract() == 0.0).then_some(number as u64)
}
