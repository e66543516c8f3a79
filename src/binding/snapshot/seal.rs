//! Redaction and hashing of bytes that stay in JavaScript's hands.

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::SnapshotRedactor;
#[cfg(not(target_family = "wasm"))]
use super::seal_line::Line;
use super::work::spent;
use crate::binding::failure::{Failure, Result};
use crate::snapshot::{BlobKind, Digest, Hasher, Sealed, Sealer};

#[cfg(target_family = "wasm")]
type Line = Box<Sealer>;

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
    pub(super) fn new(Sealed { zeroed, digest }: Sealed, kind: BlobKind) -> Self {
        let ends = zeroed.iter().flat_map(|span| [span.start as f64, span.end as f64]);
        Self { zeroed: (!zeroed.is_empty()).then(|| ends.collect()), key: digest.map(|digest| digest.key(kind)) }
    }
}

fn blob_kind(is_artifact: bool) -> BlobKind {
    if is_artifact { BlobKind::Artifact } else { BlobKind::File }
}

#[napi(catch_unwind)]
pub fn leaves_digest_to_platform(size: f64) -> bool {
    cfg!(target_family = "wasm") && size > PLATFORM_DIGEST_BYTES
}

fn sealer(size: f64, redactor: Option<&SnapshotRedactor>) -> Result<Sealer> {
    let hashes = !leaves_digest_to_platform(size);
    Ok(Sealer::new(redactor.map(SnapshotRedactor::shared).transpose()?, hashes.then(Hasher::default)))
}

/// Seals a small blob on this thread.
#[napi(catch_unwind)]
pub fn seal_blob(bytes: &[u8], is_artifact: bool, redactor: Option<&SnapshotRedactor>) -> Result<SealedPiece> {
    Ok(SealedPiece::new(sealer(bytes.len() as f64, redactor)?.push(bytes, true), blob_kind(is_artifact)))
}

/// The key for a SHA-256 digest that the platform made.
#[napi(catch_unwind)]
pub fn blob_key_of_digest(digest: &[u8], is_artifact: bool) -> Result<String> {
    Ok(Digest(digest.try_into().map_err(Failure::wrong_type)?).key(blob_kind(is_artifact)))
}

/// Maps the pages of a new buffer in one call, which costs less than a fault for each.
#[cfg(not(target_family = "wasm"))]
#[napi(catch_unwind)]
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn map_pages(buffer: &[u8]) {
    #[cfg(target_os = "linux")]
    {
        let lead = buffer.as_ptr().addr() % rustix::param::page_size();
        let first_page = buffer.as_ptr().wrapping_sub(lead).cast_mut().cast();
        // SAFETY: each of these pages holds part of the buffer, and the advice changes no byte. An old kernel refuses it.
        let _ = unsafe { rustix::mm::madvise(first_page, lead + buffer.len(), rustix::mm::Advice::LinuxPopulateWrite) };
    }
}

/// Seals a large blob. Each piece is copied before `push` returns, and several may be waiting.
#[napi]
pub struct BlobSealer {
    line: Option<Line>,
    kind: BlobKind,
}

#[napi]
impl BlobSealer {
    #[napi(constructor, catch_unwind)]
    pub fn new(size: f64, is_artifact: bool, redactor: Option<&SnapshotRedactor>) -> Result<Self> {
        Ok(Self { line: Some(sealer(size, redactor)?.into()), kind: blob_kind(is_artifact) })
    }

    #[napi(catch_unwind)]
    #[cfg_attr(target_family = "wasm", allow(unused_variables))]
    pub fn push<'env>(
        &mut self,
        env: &'env Env,
        piece: &[u8],
        is_last: bool,
    ) -> Result<Either<SealedPiece, PromiseRaw<'env, SealedPiece>>> {
        let line = self.line.as_mut().ok_or_else(spent)?;
        #[cfg(target_family = "wasm")]
        return Ok(Either::A(SealedPiece::new(line.push(piece, is_last), self.kind)));
        #[cfg(not(target_family = "wasm"))]
        line.push(env, piece, is_last, self.kind).map(Either::B)
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        self.line = None;
    }
}

/// The digest in a key that this module made.
pub(super) fn digest_of_key(key: &str) -> Result<Digest> {
    Digest::from_key(key).map(|(_, digest)| digest).ok_or_else(|| Failure::wrong_type("Expected a blob key"))
}
