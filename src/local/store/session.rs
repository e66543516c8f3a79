//! The embedded store as one capture or restore uses it.

use super::Store;
use super::key::Key;
use super::pack::Batch;
use super::read::Reader;
use crate::local::blobs::{Blobs, Chunks, Sink};
use crate::local::error::Result;
use crate::local::parallel::{cores, lock};
use crate::snapshot::{BlobKind, Digest, SnapshotError};

/// Take a [`super::Hold`] first, and keep it until the job's result has been handed over.
pub struct Session<'a> {
    store: &'a Store,
    batch: Batch<'a>,
    reader: Reader<'a>,
}

impl<'a> Session<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, batch: Batch::new(store), reader: Reader::new(store) }
    }

    /// Takes no file lock for a blob that this process has not heard of. At worst it is stored twice.
    fn reuses(&self, digest: &Digest) -> Result<bool> {
        let is_known = lock(&self.store.index).find(&Key::of_file(digest).id()).is_some();
        Ok(is_known && self.reuse(&[*digest])?[0])
    }
}

impl Blobs for Session<'_> {
    fn threads(&self) -> usize {
        cores()
    }

    fn reuse(&self, digests: &[Digest]) -> Result<Vec<bool>> {
        let sizes = self.store.reuse(digests.iter().map(|digest| Key::of_file(digest).id()))?;
        Ok(sizes.iter().map(Option::is_some).collect())
    }

    fn put(&self, digest: &Digest, content: Vec<u8>) -> Result<()> {
        if self.reuses(digest)? { Ok(()) } else { self.batch.add(&Key::of_file(digest), digest, &content) }
    }

    fn put_chunks(&self, digest: &Digest, _size: u64, chunks: Chunks) -> Result<()> {
        if self.reuses(digest)? { Ok(()) } else { self.store.put_chunks(&Key::of_file(digest), digest, chunks) }
    }

    fn flush(&self) -> Result<()> {
        self.batch.publish()
    }

    fn retain(&self, digests: &[Digest]) -> Result<()> {
        self.reuse(digests).map(drop)
    }

    fn read(&self, digest: &Digest, size: u64, sink: Sink) -> Result<()> {
        match self.reader.locate(&Key::of_file(digest).id())? {
            None => Err(SnapshotError::MissingBlob(digest.key(BlobKind::File)).into()),
            Some(found) if found.record.size != size => {
                Err(SnapshotError::WrongBlobSize(digest.key(BlobKind::File)).into())
            }
            Some(found) => self.reader.read(&found, sink),
        }
    }
}
