//! Compiled secrets.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::work::{discard, offload, spent};
use crate::binding::failure::Result;
use crate::snapshot::{Redactor, Secret};

/// Compiling more bytes of secrets than this takes over a millisecond.
const MANY_SECRET_BYTES: usize = 4096;

#[napi]
pub struct SnapshotRedactor {
    redactor: Option<Arc<Redactor>>,
}

impl SnapshotRedactor {
    pub fn shared(&self) -> Result<Arc<Redactor>> {
        self.redactor.clone().ok_or_else(spent)
    }
}

#[napi]
impl SnapshotRedactor {
    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        let bytes = self.redactor.as_deref().map_or(0, |redactor| secret_bytes(redactor.secrets()));
        discard(self.redactor.take(), bytes);
    }
}

#[napi(catch_unwind)]
pub fn compile_snapshot_secrets(
    env: &Env,
    names: Vec<String>,
    values: Vec<String>,
) -> Result<Either<SnapshotRedactor, PromiseRaw<'_, SnapshotRedactor>>> {
    let secrets: Vec<_> =
        names.into_iter().zip(values).map(|(name, value)| Secret { name: name.into(), value }).collect();
    offload(env, secret_bytes(&secrets) > MANY_SECRET_BYTES, || {
        Ok(SnapshotRedactor { redactor: Some(Arc::new(Redactor::new(secrets)?)) })
    })
}

fn secret_bytes(secrets: &[Secret]) -> usize {
    secrets.iter().map(|secret| secret.value.len()).sum()
}
