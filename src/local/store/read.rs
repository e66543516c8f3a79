//! Reading blobs. Every read is checked against the content's SHA-256.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::index::Record;
use super::key::{BlobId, Key};
use super::{Store, blocks};
use crate::local::blobs::Sink;
use crate::local::error::{Context, Error, Result};
use crate::local::limits::KEY_BYTES;
use crate::local::parallel::{cores, lock, try_map};
use crate::local::platform::read_exact_at;
use crate::snapshot::{Digest, Hasher, SnapshotError};

const OPEN_PACKS: usize = 32;

/// Reads blobs from any number of threads, with the index as this process last saw it.
pub struct Reader<'a> {
    store: &'a Store,
    packs: Mutex<HashMap<u64, Arc<File>>>,
}

/// A blob that has been found. It stays readable even if it is collected or moved.
pub struct Located {
    pub record: Record,
    /// `None` if the pack is gone.
    pack: Option<Arc<File>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Verified {
    pub blobs: usize,
    /// The keys of the blobs that failed, sorted.
    pub corrupt: Vec<String>,
    /// Index records that cannot be read. The blob of each is missing, unless it was stored again.
    pub damaged_records: usize,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, packs: Mutex::default() }
    }

    pub fn locate(&self, id: &BlobId) -> Result<Option<Located>> {
        let known = lock(&self.store.index).find(id).map(|(record, _)| *record);
        if let Some(located @ Located { pack: Some(_), .. }) = known.map(|record| self.open(record)).transpose()? {
            return Ok(Some(located));
        }
        // Under the lock, no pack that the index names is removed.
        let locked = self.store.lock()?;
        locked.index.find(id).map(|(record, _)| self.open(*record)).transpose()
    }

    fn open(&self, record: Record) -> Result<Located> {
        let mut packs = lock(&self.packs);
        let id = record.place.pack;
        if !packs.contains_key(&id) {
            if packs.len() >= OPEN_PACKS {
                packs.clear();
            }
            let path = self.store.pack_path(id);
            match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => drop(packs.insert(id, Arc::new(outcome.context("open", &path)?))),
            }
        }
        Ok(Located { record, pack: packs.get(&id).cloned() })
    }

    /// A blob that fails is marked, so that the next capture stores it again.
    pub fn read(&self, located: &Located, sink: Sink) -> Result<()> {
        let Located { record, pack } = located;
        let mut source =
            Source { pack: pack.as_deref(), position: record.place.offset.into(), end: record.place.end() };
        let mut key = None;
        let mut decode = || -> io::Result<Result<()>> {
            let (found_key, digest) = source.preamble(&record.id)?;
            key = Some(found_key);
            let (mut hasher, mut remaining) = (Hasher::default(), record.size);
            while remaining > 0 {
                let block = blocks::decode(remaining, |buffer| source.read(buffer))?;
                remaining -= block.len() as u64;
                hasher.update(&block);
                if let Err(error) = sink(block) {
                    return Ok(Err(error));
                }
            }
            if hasher.finish() == digest { Ok(Ok(())) } else { Err(ErrorKind::InvalidData.into()) }
        };
        match decode() {
            Err(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => {
                // The damage is the news, whether or not the mark can be written.
                let _ = self.mark_corrupt(record);
                let unnamed = || format!("the key whose SHA-256 is {}", hex::encode(record.id.digest));
                Err(SnapshotError::InvalidBlobContent(key.map_or_else(unnamed, |key| key.text())).into())
            }
            outcome => outcome.context("read", self.store.pack_path(record.place.pack))?,
        }
    }

    fn mark_corrupt(&self, record: &Record) -> Result<()> {
        let mut locked = self.store.lock()?;
        match locked.index.find(&record.id) {
            Some((current, _)) if current.place == record.place && !current.is_corrupt => {
                locked.append(&[Record { is_corrupt: true, written_at: self.store.now(), ..*record }])
            }
            _ => Ok(()),
        }
    }
}

/// One blob's bytes in a pack.
struct Source<'a> {
    pack: Option<&'a File>,
    position: u64,
    end: u64,
}

impl Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let pack = self.pack.filter(|_| buffer.len() as u64 <= self.end - self.position);
        read_exact_at(pack.ok_or(ErrorKind::UnexpectedEof)?, buffer, self.position)?;
        self.position += buffer.len() as u64;
        Ok(())
    }

    /// The blob's key, and the digest that its content must have.
    fn preamble(&mut self, id: &BlobId) -> io::Result<(Key, Digest)> {
        if let Some(kind) = id.space.blob_kind() {
            return Ok((Key::Content(kind, Digest(id.digest)), Digest(id.digest)));
        }
        let (mut digest, mut length) = ([0; 32], [0; 4]);
        self.read(&mut digest)?;
        self.read(&mut length)?;
        let mut name = vec![0; (u32::from_le_bytes(length) as usize).min(KEY_BYTES)];
        self.read(&mut name)?;
        let key = String::from_utf8(name).ok().map(Key::Named).filter(|key| key.id() == *id);
        Ok((key.ok_or(ErrorKind::InvalidData)?, Digest(digest)))
    }
}

impl Store {
    /// Reads and checks every blob.
    pub fn verify(&self) -> Result<Verified> {
        let locked = self.lock()?;
        let damaged_records = locked.index.damaged_slots();
        let mut records: Vec<_> = locked.index.blobs().map(|(record, _)| *record).collect();
        drop(locked);
        records.sort_unstable_by_key(|record| (record.place.pack, record.place.offset));

        let reader = Reader::new(self);
        let check = |(): &mut (), record: &Record| {
            let Some(located) = reader.locate(&record.id)? else { return Ok(None) };
            match reader.read(&located, &mut |_| Ok(())) {
                Err(Error::Snapshot(SnapshotError::InvalidBlobContent(key))) => Ok(Some(key)),
                outcome => outcome.map(|()| None),
            }
        };
        let mut corrupt: Vec<_> = try_map(&records, cores(), || (), check)?.into_iter().flatten().collect();
        corrupt.sort_unstable();
        Ok(Verified { blobs: records.len(), corrupt, damaged_records })
    }
}
