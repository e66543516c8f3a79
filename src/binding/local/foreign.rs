//! A blob store that is written in JavaScript, reached through a job's mailbox.

use super::mailbox::{DirectoryRequest, Mailbox, Reply};
use crate::binding::failure::Failure;
use crate::local::limits::WHOLE_BLOB_BYTES;
use crate::local::{Blobs, Chunks, Error, Result, Sink, Verifier};
use crate::snapshot::{BlobKind, Digest, SnapshotError};

/// Each thread has at most one call running on the store.
const CALLS_AT_ONCE: usize = 16;
const KEYS_AT_ONCE: usize = 2048;
/// A larger blob is streamed from a store that can.
const SMALL_BLOB: u64 = 2 << 20;

pub struct ForeignBlobs<'a> {
    pub mailbox: &'a Mailbox,
    pub can_stream: bool,
}

impl ForeignBlobs<'_> {
    fn lacks(&self, digest: &Digest) -> Result<bool> {
        Ok(self.reuse(&[*digest])? == [false])
    }
}

impl Blobs for ForeignBlobs<'_> {
    fn threads(&self) -> usize {
        CALLS_AT_ONCE
    }

    fn reuse(&self, digests: &[Digest]) -> Result<Vec<bool>> {
        let mut distinct = digests.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let mut present = Vec::new();
        for page in distinct.chunks(KEYS_AT_ONCE) {
            let keys = page.iter().map(|digest| digest.key(BlobKind::File)).collect();
            present.extend(self.mailbox.ask(DirectoryRequest::Head { keys }, page.len())?);
        }
        Ok(digests.iter().map(|digest| distinct.binary_search(digest).is_ok_and(|found| present[found])).collect())
    }

    fn put(&self, digest: &Digest, content: Vec<u8>) -> Result<()> {
        if self.lacks(digest)? {
            self.mailbox.ask(DirectoryRequest::Put { key: digest.key(BlobKind::File), bytes: content.into() }, 0)?;
        }
        Ok(())
    }

    fn put_chunks(&self, digest: &Digest, size: u64, chunks: Chunks) -> Result<()> {
        if !self.lacks(digest)? {
            return Ok(());
        }
        let key = digest.key(BlobKind::File);
        if !self.can_stream {
            let mut content = Vec::with_capacity(size as usize);
            for chunk in chunks {
                content.extend(chunk?);
            }
            return self.mailbox.ask(DirectoryRequest::Put { key, bytes: content.into() }, 0).map(drop);
        }
        let upload = self.mailbox.post(DirectoryRequest::Upload { key, size: size as f64 })?;
        let mut outcome = Ok(());
        while let Reply::Pull(settler) = upload.next()? {
            let chunk = outcome.and_then(|()| chunks.next().transpose());
            let (given, next_outcome) = match chunk {
                Ok(chunk) => (Ok(chunk.map(Into::into)), Ok(())),
                Err(error) => (Err(Failure::new(error.code(), &error)), Err(error)),
            };
            settler.settle(given);
            outcome = next_outcome;
        }
        outcome
    }

    fn largest_blob(&self) -> u64 {
        if self.can_stream { u64::MAX } else { WHOLE_BLOB_BYTES }
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn retain(&self, _: &[Digest]) -> Result<()> {
        Ok(())
    }

    fn read(&self, digest: &Digest, size: u64, sink: Sink) -> Result<()> {
        let key = || digest.key(BlobKind::File);
        let mut verifier = Verifier::new(digest, size);
        let mut take = |piece: Vec<u8>| verifier.update(&piece).and_then(|()| sink(piece));
        let download = self.mailbox.post(DirectoryRequest::Download { key: key(), is_large: size > SMALL_BLOB })?;
        let mut outcome = Ok(());
        loop {
            match download.next()? {
                Reply::Push(piece, settler) => {
                    outcome = outcome.and_then(|()| take(piece));
                    settler.settle(Ok(outcome.is_ok()));
                }
                Reply::Bytes(piece) => break outcome.and_then(|()| take(piece))?,
                Reply::Flags(_) | Reply::Pull(_) => return Err(Error::from(SnapshotError::MissingBlob(key()))),
            }
        }
        verifier.finish()
    }
}
