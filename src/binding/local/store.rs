//! The embedded blob store. Its calls take batches, so that those made together share a lock and a flush.

use std::sync::Arc;
use std::time::Duration;

use napi::Env;
use napi::bindgen_prelude::{PromiseRaw, Uint8Array};
use napi_derive::napi;

use super::job::to_path;
use crate::binding::background::on_thread;
use crate::binding::failure::{Failure, Result};
use crate::binding::snapshot::work::{discard, spent};
use crate::js::Text;
use crate::local::limits::WHOLE_BLOB_BYTES;
use crate::local::store::{DEFAULT_GRACE, Hold, Keep, Key, Store};
use crate::local::{self, Error};

#[napi]
pub struct EmbeddedStore {
    store: Option<Arc<Store>>,
    /// The calls that are waiting for the next batch of their kind.
    heads: Vec<Key>,
    gets: Vec<Key>,
    puts: Vec<(Key, Vec<u8>)>,
}

/// How one call of a batch went.
#[derive(Default)]
#[napi(object, object_from_js = false)]
pub struct BlobOutcome {
    pub size: Option<f64>,
    pub bytes: Option<Uint8Array>,
    pub error: Option<BlobError>,
}

#[napi(object, object_from_js = false)]
pub struct BlobError {
    pub code: &'static str,
    pub message: String,
}

fn outcomes<T>(results: Vec<local::Result<T>>, succeeded: impl Fn(T) -> BlobOutcome) -> Vec<BlobOutcome> {
    let failed = |error: Error| BlobOutcome {
        error: Some(BlobError { code: error.code(), message: error.to_string() }),
        ..BlobOutcome::default()
    };
    results.into_iter().map(|result| result.map_or_else(failed, &succeeded)).collect()
}

#[napi(object, object_from_js = false)]
pub struct VerifiedBlobs {
    pub ok: bool,
    pub blobs: f64,
    pub corrupt: Vec<String>,
    pub damaged_records: f64,
}

#[napi(object, object_from_js = false)]
pub struct CollectedBlobs {
    pub removed_blobs: f64,
    pub removed_bytes: f64,
    pub kept_blobs: f64,
}

fn parse_key(key: &Text) -> Result<Key> {
    Ok(Key::parse(key.as_str().ok_or(Error::InvalidKey)?)?)
}

#[napi(catch_unwind, ts_args_type = "path: string")]
pub fn open_embedded_store(env: &Env, path: Text) -> Result<PromiseRaw<'_, EmbeddedStore>> {
    let path = to_path(&path, "path")?;
    on_thread(env, move || {
        let store = Some(Arc::new(Store::open(&path)?));
        Ok(EmbeddedStore { store, heads: Vec::new(), gets: Vec::new(), puts: Vec::new() })
    })
}

impl EmbeddedStore {
    pub fn shared(&self) -> Result<Arc<Store>> {
        Ok(self.store.clone().ok_or(Error::StoreClosed)?)
    }
}

#[napi]
impl EmbeddedStore {
    #[napi(catch_unwind)]
    pub fn directory(&self) -> Result<String> {
        Ok(self.shared()?.root().to_string_lossy().into_owned())
    }

    #[napi(catch_unwind, ts_args_type = "key: string")]
    pub fn add_head(&mut self, key: Text) -> Result<()> {
        self.heads.push(parse_key(&key)?);
        Ok(())
    }

    #[napi(catch_unwind, ts_args_type = "key: string")]
    pub fn add_get(&mut self, key: Text) -> Result<()> {
        self.gets.push(parse_key(&key)?);
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn add_put(&mut self, put: &mut BlobPut) -> Result<()> {
        self.puts.push(put.blob.take().ok_or_else(spent)?);
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn run_heads<'env>(&mut self, env: &'env Env) -> Result<PromiseRaw<'env, Vec<BlobOutcome>>> {
        let (keys, store) = (std::mem::take(&mut self.heads), self.shared()?);
        let found = |size: Option<u64>| BlobOutcome { size: size.map(|size| size as f64), ..BlobOutcome::default() };
        on_thread(env, move || Ok(store.head(&keys)?.into_iter().map(found).collect()))
    }

    #[napi(catch_unwind)]
    pub fn run_gets<'env>(&mut self, env: &'env Env) -> Result<PromiseRaw<'env, Vec<BlobOutcome>>> {
        let (keys, store) = (std::mem::take(&mut self.gets), self.shared()?);
        let found = |bytes: Option<Vec<u8>>| BlobOutcome { bytes: bytes.map(Into::into), ..BlobOutcome::default() };
        on_thread(env, move || Ok(outcomes(store.get(&keys)?, found)))
    }

    #[napi(catch_unwind)]
    pub fn run_puts<'env>(&mut self, env: &'env Env) -> Result<PromiseRaw<'env, Vec<BlobOutcome>>> {
        let (blobs, store) = (std::mem::take(&mut self.puts), self.shared()?);
        on_thread(env, move || Ok(outcomes(store.put(&blobs)?, |()| BlobOutcome::default())))
    }

    #[napi(catch_unwind)]
    pub fn hold<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, BlobHold>> {
        let store = self.shared()?;
        on_thread(env, move || Ok(BlobHold { hold: Some(store.hold()?) }))
    }

    #[napi(catch_unwind)]
    pub fn verify<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, VerifiedBlobs>> {
        let store = self.shared()?;
        on_thread(env, move || {
            let verified = store.verify()?;
            Ok(VerifiedBlobs {
                ok: verified.corrupt.is_empty() && verified.damaged_records == 0,
                blobs: verified.blobs as f64,
                corrupt: verified.corrupt,
                damaged_records: verified.damaged_records as f64,
            })
        })
    }

    #[napi(catch_unwind)]
    pub fn plan_collection(&self, grace_ms: Option<f64>) -> Result<GarbageCollection> {
        let grace = match grace_ms {
            None => DEFAULT_GRACE,
            Some(ms) if ms >= 0.0 => Duration::try_from_secs_f64(ms / 1000.0).unwrap_or(Duration::MAX),
            Some(_) => return Err(Failure::out_of_range("graceMs must be zero or more")),
        };
        let store = self.shared()?;
        Ok(GarbageCollection { plan: Some((Keep::new(&store, grace), store)) })
    }

    /// What a call made after `close` fails with.
    #[napi(catch_unwind)]
    pub fn refuse(&self) -> Result<()> {
        Err(Error::StoreClosed.into())
    }

    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        discard(self.store.take(), usize::MAX);
    }
}

/// A `put`, while its body is copied.
#[napi]
pub struct BlobPut {
    blob: Option<(Key, Vec<u8>)>,
}

#[napi]
impl BlobPut {
    #[napi(constructor, catch_unwind, ts_args_type = "key: string, size: number")]
    pub fn new(key: Text, size: f64) -> Result<Self> {
        let key = parse_key(&key)?;
        if size > WHOLE_BLOB_BYTES as f64 {
            return Err(Error::TooLargeForMemory(key.text()).into());
        }
        Ok(Self { blob: Some((key, Vec::with_capacity(size as usize))) })
    }

    /// Copies from the front of `rest`, and says how much. A body may be copied in pieces only if its key would
    /// reveal a change that was made between two of them.
    #[napi(catch_unwind)]
    pub fn copy(&mut self, rest: &[u8]) -> Result<f64> {
        const PIECE_BYTES: usize = 4 << 20;
        let (key, body) = self.blob.as_mut().ok_or_else(spent)?;
        let length = if let Key::Content(..) = key { rest.len().min(PIECE_BYTES) } else { rest.len() };
        body.extend_from_slice(&rest[..length]);
        Ok(length as f64)
    }
}

#[napi]
pub struct BlobHold {
    hold: Option<Hold>,
}

#[napi]
impl BlobHold {
    #[napi(catch_unwind)]
    pub fn release(&mut self) {
        self.hold = None;
    }
}

#[napi]
pub struct GarbageCollection {
    plan: Option<(Keep, Arc<Store>)>,
}

#[napi]
impl GarbageCollection {
    /// `keys` are joined by NUL.
    #[napi(catch_unwind)]
    pub fn keep(&mut self, keys: String) -> Result<()> {
        let (keep, _) = self.plan.as_mut().ok_or_else(spent)?;
        keys.split('\0').flat_map(Key::parse).for_each(|key| keep.add(&key));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn run<'env>(
        &mut self,
        env: &'env Env,
        all_artifacts: bool,
        dry_run: bool,
    ) -> Result<PromiseRaw<'env, CollectedBlobs>> {
        let (mut keep, store) = self.plan.take().ok_or_else(spent)?;
        keep.all_artifacts = all_artifacts;
        on_thread(env, move || {
            let collected = store.collect_garbage(keep, dry_run)?;
            Ok(CollectedBlobs {
                removed_blobs: collected.removed_blobs as f64,
                removed_bytes: collected.removed_bytes as f64,
                kept_blobs: collected.kept_blobs as f64,
            })
        })
    }
}
