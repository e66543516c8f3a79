//! Manifests cross a page at a time, as columns: an object per entry would cost ten times as much.

use napi_derive::napi;

use super::policy::{Ask, Asker, PolicyInput};
use super::work::{discard, spent};
use crate::binding::failure::Result;
use crate::binding::value::Live;
use crate::js::{Text, push_number};
use crate::snapshot::{
    Answers, BlobKind, Callbacks, DEFAULT_MODE, Digest, Kind, Manifest, ManifestBuilder, Policy, RawEntry,
    SnapshotError, diff,
};

/// What an entry is, as a number in a page.
#[napi]
pub enum EntryTag {
    Dir,
    File,
    /// Only in pages that go to JavaScript, where the others have no mode.
    FileWithMode,
    Link,
    Unknown,
}

/// A caller's manifest, checked as its pages arrive.
#[napi]
pub struct SnapshotManifest {
    builder: Option<ManifestBuilder>,
    policy: Option<Policy>,
    count: usize,
}

#[napi]
impl SnapshotManifest {
    /// With no policy, only the structure is checked.
    #[napi(constructor, catch_unwind)]
    pub fn new(count: u32, policy: Option<PolicyInput>) -> Result<Self> {
        let count = count as usize;
        Ok(Self { builder: Some(ManifestBuilder::for_entries(count)?), policy: policy.map(Policy::from), count })
    }

    /// `text` is each entry's path and blob key, end to end. `numbers` has five for each entry: the
    /// lengths of those two (-1 for a path that is no string), its tag, its size and its mode.
    #[napi(catch_unwind)]
    pub fn add_page(
        &mut self,
        #[napi(ts_arg_type = "string")] text: Live,
        numbers: &[f64],
        #[napi(ts_arg_type = "import('./snapshots/policy.js').Ask")] ask: Option<Ask>,
    ) -> Result<()> {
        let builder = self.builder.as_mut().ok_or_else(spent)?;
        let (policy, callbacks): (_, &mut dyn Callbacks) = match &self.policy {
            Some(policy) => (policy, &mut Asker(ask)),
            None => (&Policy::OPEN, &mut Answers::default()),
        };
        let units = text.as_units().ok_or(SnapshotError::MalformedManifest)?;
        let mut rest = &units.0[..];
        for row in numbers.as_chunks().0 {
            builder.push(&read_entry(&mut rest, *row).ok_or(SnapshotError::MalformedManifest)?, policy, callbacks)?;
        }
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn check_nesting(&self) -> Result<()> {
        Ok(self.builder.as_ref().ok_or_else(spent)?.check_nesting()?)
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        discard(self.builder.take(), self.count);
    }
}

impl SnapshotManifest {
    pub fn take(&mut self) -> Result<Manifest> {
        Ok(self.take_unfinished()?.finish()?)
    }

    /// For a caller that finishes it on another thread.
    pub fn take_unfinished(&mut self) -> Result<ManifestBuilder> {
        self.builder.take().ok_or_else(spent)
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

fn read_entry(text: &mut &[u16], [path_length, key_length, tag, size, mode]: [f64; 5]) -> Option<RawEntry> {
    let is = |wanted: EntryTag| tag == f64::from(wanted as u8);
    let path = text.split_off(..usize::try_from(path_length as i64).ok()?)?;
    let key = text.split_off(..key_length as usize)?;
    Some(RawEntry {
        path: Text::from_utf16(path),
        kind: (!is(EntryTag::Unknown)).then(|| if is(EntryTag::Dir) { Kind::Dir } else { Kind::File }),
        blob: Text::from_utf16(key).as_str().and_then(Digest::from_key),
        size,
        mode,
        link: is(EntryTag::Link),
    })
}

/// A manifest on its way to JavaScript.
#[napi]
pub struct SnapshotEntries {
    manifest: Manifest,
    sent: usize,
}

#[napi(object, object_from_js = false)]
pub struct EntryPage {
    /// Joined by NUL.
    pub paths: String,
    /// The blob keys of the entries that have one, joined by NUL.
    pub keys: String,
    /// A JSON array: each entry's tag, then its size if it has a blob, then its mode if it has one.
    pub numbers: String,
}

impl SnapshotEntries {
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, sent: 0 }
    }
}

#[napi]
impl SnapshotEntries {
    /// `null` after the last page, when the manifest is freed.
    #[napi(catch_unwind)]
    pub fn next_page(&mut self, length: u32) -> Option<EntryPage> {
        let rest = &self.manifest.entries()[self.sent..];
        let entries = &rest[..rest.len().min(length as usize)];
        if entries.is_empty() {
            discard(std::mem::take(&mut self.manifest), std::mem::take(&mut self.sent));
            return None;
        }
        self.sent += entries.len();
        let mut page = EntryPage { paths: String::new(), keys: String::new(), numbers: "[".into() };
        let mut push = |number: f64| {
            push_number(&mut page.numbers, number);
            page.numbers.push(',');
        };
        for entry in entries {
            page.paths.extend([&entry.path, "\0"]);
            let tag = match entry.file() {
                None => EntryTag::Dir,
                Some(file) if file.link => EntryTag::Link,
                Some(file) if file.mode == DEFAULT_MODE => EntryTag::File,
                Some(_) => EntryTag::FileWithMode,
            };
            push(f64::from(tag as u8));
            if let Some(file) = entry.file() {
                file.digest.push_key(BlobKind::File, &mut page.keys);
                page.keys.push('\0');
                push(file.size as f64);
                if file.mode != DEFAULT_MODE {
                    push(file.mode.into());
                }
            }
        }
        page.paths.pop();
        page.keys.pop();
        page.numbers.pop();
        page.numbers.push(']');
        Some(page)
    }
}

/// The added, changed and removed paths, each list joined by NUL.
#[napi(catch_unwind)]
pub fn diff_snapshot_manifests(before: &mut SnapshotManifest, after: &mut SnapshotManifest) -> Result<Vec<String>> {
    let (before, after) = (before.take(), after.take());
    let (before, after) = (before?, after?);
    let diff = diff(&before, &after);
    Ok([diff.added, diff.changed, diff.removed].map(|paths| paths.join("\0")).into())
}
