//! Redaction and hashing of bytes that stay in JavaScript's hands.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::SnapshotRedactor;
use super::work::offload;
use crate::binding::failure::{Failure, Result};
use crate::snapshot::{BlobKind, Digest, Hasher, Sealed, Sealer};

/// WebAssembly has no SHA instructions. Past this size the platform's digest is worth its promise.
const PLATFORM_DIGEST_BYTES: f64 = 4096.0;

#[napi(object, object_from_js = false)]
pub struct SealedPiece {
    /// The start and end of each span to zero.
    pub zeroed: Option<Vec<f64>>,
    /// Comes with the last piece, unless the platform is to digest the blob.
    pub key: Option<String>,
}

impl SealedPiece {
    fn new(Sealed { zeroed, digest }: Sealed, kind: BlobKind) -> Self {
        let ends = zeroed.iter().flat_map(|span| [span.start as f64, span.end as f64]);
        Self { zeroed: (!zeroed.is_empty()).then(|| ends.collect()), key: digest.map(|digest| digest.key(kind)) }
    }
}

fn blob_kind(is_artifact: bool) -> BlobKind {
    if is_artifact { BlobKind::Artifact } else { BlobKind::File }
}

fn sealer(size: f64, redactor: Option<&SnapshotRedactor>) -> Result<Sealer> {
    let hashes = !cfg!(target_family = "wasm") || size <= PLATFORM_DIGEST_BYTES;
    Ok(Sealer::new(redactor.map(SnapshotRedactor::shared).transpose()?, hashes.then(Hasher::default)))
}

/// Seals a small blob on this thread.
#[napi(catch_unwind)]
pub fn seal_blob(bytes: &[u8], is_artifact: bool, redactor: Option<&SnapshotRedactor>) -> Result<SealedPiece> {
    let mut sealer = sealer(bytes.len() as f64, redactor)?;
    sealer.feed(bytes);
    Ok(SealedPiece::new(sealer.advance(true), blob_kind(is_artifact)))
}

/// The key for a SHA-256 digest that the platform made.
#[napi(catch_unwind)]
pub fn blob_key_of_digest(digest: &[u8], is_artifact: bool) -> Result<String> {
    Ok(Digest(digest.try_into().map_err(Failure::wrong_type)?).key(blob_kind(is_artifact)))
}

/// Seals a large blob. Each piece is copied before `push` returns, and must be awaited before the next.
#[napi]
pub struct BlobSealer {
    sealer: Arc<Mutex<Sealer>>,
    kind: BlobKind,
}

#[napi]
impl BlobSealer {
    #[napi(constructor, catch_unwind)]
    pub fn new(size: f64, is_artifact: bool, redactor: Option<&SnapshotRedactor>) -> Result<Self> {
        Ok(Self { sealer: Arc::new(Mutex::new(sealer(size, redactor)?)), kind: blob_kind(is_artifact) })
    }

    #[napi(catch_unwind)]
    pub fn push<'env>(
        &self,
        env: &'env Env,
        piece: &[u8],
        is_last: bool,
    ) -> Result<Either<SealedPiece, PromiseRaw<'env, SealedPiece>>> {
        lock(&self.sealer).feed(piece);
        let (sealer, kind) = (self.sealer.clone(), self.kind);
        offload(env, true, move || Ok(SealedPiece::new(lock(&sealer).advance(is_last), kind)))
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        self.sealer = Arc::new(Mutex::new(Sealer::new(None, None)));
    }
}

fn lock(sealer: &Mutex<Sealer>) -> MutexGuard<'_, Sealer> {
    sealer.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The digest in a key that this module made.
pub(super) fn digest_of_key(key: &str) -> Result<Digest> {
    Digest::from_key(key).map(|(_, digest)| digest).ok_or_else(|| Failure::wrong_type("Expected a blob key"))
}
