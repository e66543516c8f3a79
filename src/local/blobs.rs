//! A blob store, as a capture or restore needs it: the embedded one, or one written in JavaScript.

use super::error::Result;
use crate::snapshot::{BlobKind, Digest, Hasher, SnapshotError};

/// A large blob's content. An error, even after the last chunk, means that it must not be stored.
pub type Chunks<'a> = &'a mut dyn Iterator<Item = Result<Vec<u8>>>;
/// Takes a blob's content, piece by piece.
pub type Sink<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

pub trait Blobs: Sync {
    /// How many threads it takes to keep the store busy.
    fn threads(&self) -> usize;
    /// Says which of the blobs are stored, and keeps those from being collected.
    fn reuse(&self, digests: &[Digest]) -> Result<Vec<bool>>;
    /// Stores a blob unless it is there already.
    fn put(&self, digest: &Digest, content: Vec<u8>) -> Result<()>;
    /// Stores a large blob unless it is there already.
    fn put_chunks(&self, digest: &Digest, size: u64, chunks: Chunks) -> Result<()>;
    /// The size beyond which [`Self::put_chunks`] cannot take a blob.
    fn largest_blob(&self) -> u64 {
        u64::MAX
    }
    /// Makes all that was put durable.
    fn flush(&self) -> Result<()>;
    /// Counts the blobs as used now, if the store collects garbage.
    fn retain(&self, digests: &[Digest]) -> Result<()>;
    /// Fails if the blob is missing or wrong, which may come to light only after its last piece.
    fn read(&self, digest: &Digest, size: u64, sink: Sink) -> Result<()>;
}

/// Gathers a blob's pieces, with no copy if there is only one.
pub fn append_piece(content: &mut Vec<u8>, piece: Vec<u8>) {
    if content.is_empty() {
        *content = piece;
    } else {
        content.extend(piece);
    }
}

/// Holds a blob that arrives in pieces to its digest and size.
pub struct Verifier {
    digest: Digest,
    left: u64,
    hasher: Hasher,
}

impl Verifier {
    pub fn new(digest: &Digest, size: u64) -> Self {
        Self { digest: *digest, left: size, hasher: Hasher::default() }
    }

    pub fn update(&mut self, piece: &[u8]) -> Result<()> {
        let too_long = || SnapshotError::WrongBlobSize(self.digest.key(BlobKind::File));
        self.left = self.left.checked_sub(piece.len() as u64).ok_or_else(too_long)?;
        self.hasher.update(piece);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.hasher.finish() != self.digest {
            Err(SnapshotError::InvalidBlobContent(self.digest.key(BlobKind::File)).into())
        } else if self.left > 0 {
            Err(SnapshotError::WrongBlobSize(self.digest.key(BlobKind::File)).into())
        } else {
            Ok(())
        }
    }
}
