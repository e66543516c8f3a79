//! One entry of a manifest, and its JSON form.

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{BlobKind, Digest, Kind, SnapshotError, limits};
use crate::js::MAX_SAFE_INTEGER;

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

/// An entry as a caller gave it. Fields stay unparsed so that a bad one is blamed on its path.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawEntry<'a> {
    #[serde(borrow)]
    path: &'a RawValue,
    kind: Option<&'a RawValue>,
    blob_key: Option<&'a RawValue>,
    size: Option<&'a RawValue>,
    mode: Option<&'a RawValue>,
    link: Option<&'a RawValue>,
}

impl<'a> RawEntry<'a> {
    /// Reads a JSON array of entries.
    pub fn list(json: &'a str) -> Result<Vec<Self>, SnapshotError> {
        serde_json::from_str(json).map_err(|_| SnapshotError::MalformedManifest)
    }

    pub(super) fn path(&self) -> Result<String, SnapshotError> {
        let json = self.path.get();
        let quoted = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let escaped = quoted.ok_or(SnapshotError::MalformedManifest)?;
        // Only a lone surrogate keeps a JSON string from being a Rust one.
        serde_json::from_str(json).map_err(|_| SnapshotError::UnsafePath(escaped.into()))
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        match text(self.kind)?.as_str() {
            "file" => Some(Kind::File),
            "dir" => Some(Kind::Dir),
            _ => None,
        }
    }

    pub(super) fn file(&self) -> Option<FileEntry> {
        let (BlobKind::File, digest) = Digest::from_key(&text(self.blob_key)?)? else {
            return None;
        };
        let size = integer(self.size?, MAX_SAFE_INTEGER as u64)?;
        let mode = match self.mode {
            Some(mode) => integer(mode, PERMISSION_BITS.into())? as u32,
            None => DEFAULT_MODE,
        };
        match self.link.map(RawValue::get) {
            None | Some("false") => Some(FileEntry::file(digest, size, mode)),
            Some("true") if size <= limits::LINK_TARGET_BYTES => {
                Some(FileEntry { digest, size, mode: DEFAULT_MODE, link: true })
            }
            Some(_) => None,
        }
    }
}

fn text(json: Option<&RawValue>) -> Option<String> {
    serde_json::from_str(json?.get()).ok()
}

fn integer(json: &RawValue, max: u64) -> Option<u64> {
    json.get().parse().ok().filter(|&value| value <= max)
}
