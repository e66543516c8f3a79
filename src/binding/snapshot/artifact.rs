//! The rules of an artifact capture.

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::SnapshotRedactor;
use super::work::{MANY_ENTRIES, offload};
use crate::binding::failure::Result;
use crate::snapshot::{SnapshotError, artifact};

#[napi(catch_unwind)]
pub fn refuse_without_artifact_store() -> Result<()> {
    Err(SnapshotError::ArtifactSupportRequired.into())
}

#[napi(catch_unwind)]
pub fn refuse_missing_artifact(key: String) -> Result<()> {
    Err(SnapshotError::MissingArtifactBlob(key).into())
}

#[napi(catch_unwind)]
pub fn check_artifact_name(name: String, redactor: &SnapshotRedactor) -> Result<()> {
    Ok(redactor.shared()?.check_name("artifact name", name.as_bytes())?)
}

#[napi(catch_unwind)]
pub fn default_artifact_key(run_id: String, artifact_id: String) -> String {
    artifact::default_source_key(&run_id, &artifact_id)
}

#[napi(catch_unwind)]
pub fn order_artifacts<'env>(
    env: &'env Env,
    created_at: &[f64],
    ids: Vec<String>,
) -> Result<Either<Vec<u32>, PromiseRaw<'env, Vec<u32>>>> {
    let created_at = created_at.to_vec();
    offload(env, ids.len() > MANY_ENTRIES, move || {
        Ok(artifact::order(&created_at, &ids).into_iter().map(|index| index as u32).collect())
    })
}
