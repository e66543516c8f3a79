//! Writing packs. A blob exists once the index names it, which happens only after its pack is flushed.

use std::fs::{self, File, OpenOptions};
use std::path::PathBuf;
use std::sync::Mutex;

use super::claim::Claim;
use super::index::{Place, Record};
use super::key::{BlobId, Key};
use super::locked::Locked;
use super::{PACKS, Store, blocks};
use crate::local::error::{Context, Result};
use crate::local::parallel::{cores, lock, try_map};
use crate::local::platform::{sync_directory, write_all_at};
use crate::local::random_id;
use crate::snapshot::Digest;

/// A pack of this size takes no further blob.
pub const FULL_PACK: u64 = 64 << 20;
const BUFFER_SIZE: usize = 256 << 10;

/// A pack that is being extended. Dropped before it is published, it is put back as it was.
pub struct OpenPack<'a> {
    store: &'a Store,
    pub id: u64,
    path: PathBuf,
    file: File,
    /// The length to go back to, until records may have reached the index.
    undo_to: Option<u64>,
    written: u64,
    buffer: Vec<u8>,
    blob_start: u64,
    records: Vec<Record>,
    _claim: Claim,
}

impl<'a> OpenPack<'a> {
    /// Extends `preferred` if it is free and has room, and otherwise starts a pack.
    pub fn open(locked: &Locked<'a>, preferred: Option<u64>) -> Result<Self> {
        let store = locked.store;
        let mut candidate = preferred;
        loop {
            let id = candidate.unwrap_or_else(random_id);
            let is_new = candidate.take().is_none();
            let Some(claim) = locked.claim_pack(id)? else { continue };
            let path = store.pack_path(id);
            let file = match OpenOptions::new().write(true).create_new(is_new).open(&path) {
                Err(_) if !is_new => continue,
                outcome => outcome.context("create", &path)?,
            };
            let length = file.metadata().context("read", &path)?.len();
            if length < FULL_PACK {
                return Ok(Self {
                    store,
                    id,
                    path,
                    file,
                    undo_to: Some(length),
                    written: length,
                    buffer: Vec::new(),
                    blob_start: length,
                    records: Vec::new(),
                    _claim: claim,
                });
            }
        }
    }

    pub fn length(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    pub fn write(&mut self, stored: &[u8]) -> Result<()> {
        if self.buffer.len() + stored.len() <= BUFFER_SIZE {
            self.buffer.extend_from_slice(stored);
            return Ok(());
        }
        self.write_through(stored)
    }

    fn write_through(&mut self, stored: &[u8]) -> Result<()> {
        write_all_at(&self.file, &self.buffer, self.written).context("write", &self.path)?;
        write_all_at(&self.file, stored, self.length()).context("write", &self.path)?;
        self.written = self.length() + stored.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// Ends the blob that the writes since the last one make up.
    pub fn end_blob(&mut self, id: BlobId, size: u64) {
        let offset = u32::try_from(self.blob_start).expect("a full pack takes no further blob");
        let place = Place { pack: self.id, offset, length: self.length() - self.blob_start };
        self.records.push(Record { id, is_corrupt: false, place, size, written_at: 0 });
        self.blob_start = self.length();
    }

    pub fn publish(self) -> Result<()> {
        self.publish_as(|locked, records| {
            let now = locked.store.now();
            Ok(records.into_iter().map(|record| Record { written_at: now, ..record }).collect())
        })
    }

    /// Flushes the pack, and appends to the index the records that `revise` gives.
    pub fn publish_as(mut self, revise: impl FnOnce(&Locked, Vec<Record>) -> Result<Vec<Record>>) -> Result<()> {
        self.write_through(&[])?;
        self.file.sync_data().context("flush", &self.path)?;
        if self.undo_to == Some(0) {
            let folder = self.store.root.join(PACKS);
            sync_directory(&folder).context("flush", &folder)?;
        }
        let mut locked = self.store.lock()?;
        let records = revise(&locked, std::mem::take(&mut self.records))?;
        self.undo_to = None;
        locked.append(&records)
    }
}

impl Drop for OpenPack<'_> {
    fn drop(&mut self) {
        let _ = match self.undo_to {
            Some(0) => fs::remove_file(&self.path),
            Some(length) => self.file.set_len(length),
            None => Ok(()),
        };
    }
}

/// Gathers blobs from any number of threads, so that they share a pack and a flush.
pub struct Batch<'a> {
    store: &'a Store,
    pack: Mutex<Option<OpenPack<'a>>>,
}

impl<'a> Batch<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, pack: Mutex::new(None) }
    }

    /// `digest` must be that of `content`.
    pub fn add(&self, key: &Key, digest: &Digest, content: &[u8]) -> Result<()> {
        let mut stored = key.preamble(digest);
        blocks::encode(content, &mut stored).context("compress a blob for", &self.store.root)?;
        let mut slot = lock(&self.pack);
        let pack = match &mut *slot {
            Some(pack) => pack,
            None => {
                let locked = self.store.lock()?;
                // If a truncated pack grew again, its lost blobs would seem to be there.
                let newest = locked.index.newest().filter(|record| !record.is_corrupt).map(|record| record.place);
                let whole = newest.filter(|place| self.store.pack_length(place.pack) >= place.end());
                slot.insert(OpenPack::open(&locked, whole.map(|place| place.pack))?)
            }
        };
        pack.write(&stored)?;
        pack.end_blob(key.id(), content.len() as u64);
        let full = slot.take_if(|pack| pack.length() >= FULL_PACK);
        drop(slot);
        full.map_or(Ok(()), OpenPack::publish)
    }

    pub fn publish(&self) -> Result<()> {
        lock(&self.pack).take().map_or(Ok(()), OpenPack::publish)
    }
}

impl Store {
    /// Stores a large blob in a pack of its own. If `chunks` fails, even after the last one, nothing is stored.
    pub(super) fn put_chunks(
        &self,
        key: &Key,
        digest: &Digest,
        chunks: impl Iterator<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        let mut pack = OpenPack::open(&self.lock()?, None)?;
        pack.write(&key.preamble(digest))?;
        let mut write_blocks = |content: &[u8]| {
            let blocks: Vec<_> = content.chunks(blocks::BLOCK_SIZE).collect();
            let encode = |(): &mut (), block: &&[u8]| {
                let mut stored = Vec::new();
                blocks::encode(block, &mut stored).map(|()| stored).context("compress a blob for", &self.root)
            };
            try_map(&blocks, cores(), || (), encode)?.iter().try_for_each(|stored| pack.write(stored))
        };
        let round = cores().max(8) * blocks::BLOCK_SIZE;
        let (mut pending, mut size) = (Vec::new(), 0);
        for chunk in chunks {
            let chunk = chunk?;
            size += chunk.as_ref().len() as u64;
            pending.extend_from_slice(chunk.as_ref());
            if pending.len() >= round {
                write_blocks(&pending[..round])?;
                pending.drain(..round);
            }
        }
        write_blocks(&pending)?;
        pack.end_blob(key.id(), size);
        pack.publish()
    }
}
