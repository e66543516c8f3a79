//! A planned restore through a handle.

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::SnapshotManifest;
use super::seal::digest_of_key;
use super::walk::WorkspaceWalk;
use super::work::{MANY_ENTRIES, discard, offload, spent};
use crate::binding::failure::Result;
use crate::snapshot::sandbox::{Change, Restore, shell};
use crate::snapshot::{BlobKind, NodeKind, limits};

#[napi(object, object_from_js = false)]
pub struct RestoreBlob {
    pub key: String,
    pub size: f64,
    pub is_kept: bool,
    /// How many of its bytes `verify` needs.
    pub needed_bytes: u32,
}

#[napi(object_from_js = false)]
pub enum RestoreChange {
    Remove { path: String },
    Mkdir { path: String },
    Write { path: String, blob: u32, may_match: bool, remove_first: bool },
    Run { command: String },
}

#[napi]
pub struct WorkspaceRestore {
    restore: Option<Restore>,
}

#[napi(catch_unwind)]
pub fn plan_workspace_restore<'env>(
    env: &'env Env,
    manifest: &mut SnapshotManifest,
    scan: &mut WorkspaceWalk,
    has_other_rules: bool,
) -> Result<Either<WorkspaceRestore, PromiseRaw<'env, WorkspaceRestore>>> {
    let (count, manifest, scan) = (manifest.count(), manifest.take_unfinished()?, scan.take_scan()?);
    offload(env, count + scan.entry_count() > MANY_ENTRIES, move || {
        Ok(WorkspaceRestore { restore: Some(Restore::plan(manifest.finish()?, scan, has_other_rules)?) })
    })
}

/// A command that succeeds if the directory `name` is in the shell's tree.
#[napi(catch_unwind)]
pub fn probe_for_directory(name: String) -> String {
    shell::probe(&[(&name, Some(NodeKind::Dir))])
}

impl WorkspaceRestore {
    fn restore(&mut self) -> Result<&mut Restore> {
        self.restore.as_mut().ok_or_else(spent)
    }
}

#[napi]
impl WorkspaceRestore {
    #[napi(catch_unwind)]
    pub fn runs_commands(&mut self) -> Result<bool> {
        Ok(self.restore()?.runs_commands())
    }

    /// Throws the refusal of the first entry that needs a shell, if one does.
    #[napi(catch_unwind)]
    pub fn check_without_shell(&mut self) -> Result<()> {
        Ok(self.restore()?.check_without_shell()?)
    }

    #[napi(catch_unwind)]
    pub fn blob_count(&mut self) -> Result<u32> {
        Ok(self.restore()?.blobs().len() as u32)
    }

    #[napi(catch_unwind)]
    pub fn blob(&mut self, index: u32) -> Result<RestoreBlob> {
        let blob = &self.restore()?.blobs()[index as usize];
        Ok(RestoreBlob {
            key: blob.digest.key(BlobKind::File),
            size: blob.size as f64,
            is_kept: blob.is_kept,
            needed_bytes: if blob.is_link_target { limits::LINK_TARGET_BYTES as u32 } else { 0 },
        })
    }

    /// Takes the key and size of what the store gave, or no key if it gave nothing.
    #[napi(catch_unwind)]
    pub fn verify(&mut self, index: u32, key: Option<String>, size: f64, needed: Option<&[u8]>) -> Result<()> {
        let found = key.as_deref().map(digest_of_key).transpose()?.map(|digest| (digest, size as u64));
        Ok(self.restore()?.verify(index as usize, found, needed.unwrap_or_default())?)
    }

    /// Ends the verification, and gives the number of changes in each stage.
    #[napi(catch_unwind)]
    pub fn stages(&mut self) -> Result<Vec<u32>> {
        Ok(self.restore()?.changes()?.iter().map(|stage| stage.len() as u32).collect())
    }

    #[napi(catch_unwind)]
    pub fn change(&mut self, stage: u32, index: u32) -> Result<RestoreChange> {
        Ok(match self.restore()?.change(stage as usize, index as usize).clone() {
            Change::Remove(path) => RestoreChange::Remove { path },
            Change::Mkdir(path) => RestoreChange::Mkdir { path },
            Change::Write { path, blob, may_match, remove_first } => {
                RestoreChange::Write { path, blob: blob as u32, may_match, remove_first }
            }
            Change::Run(command) => RestoreChange::Run { command },
        })
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        let entries = self.restore.as_ref().map_or(0, Restore::entry_count);
        discard(self.restore.take(), entries);
    }
}
