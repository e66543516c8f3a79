//! The walk of a workspace through a handle, for a capture or a restore.

use napi::Env;
use napi::bindgen_prelude::{Either, PromiseRaw};
use napi_derive::napi;

use super::policy::{Ask, Asker};
use super::seal::digest_of_key;
use super::work::{MANY_ENTRIES, discard, offload, spent};
use super::{PolicyInput, SnapshotEntries, SnapshotRedactor};
use crate::binding::failure::{Failure, Result};
use crate::binding::value::Live;
use crate::snapshot::sandbox::{Capture, Stat, Visit, Walk, shell, workspace_root};
use crate::snapshot::{BlobKind, Kind, NodeKind, SnapshotError};

/// What to do about an entry that `lstat` has answered for.
#[napi]
pub enum WalkStep {
    Skip,
    List,
    File,
    /// These two need a shell.
    Executable,
    Link,
}

#[napi(object, object_from_js = false)]
pub struct WorkspaceRoot {
    pub path: String,
    pub prefix: String,
}

#[napi(object, object_to_js = false)]
pub struct CommandOutput {
    pub exit_code: f64,
    pub stdout: String,
    pub stderr: String,
}

impl From<CommandOutput> for shell::Output {
    fn from(CommandOutput { exit_code, stdout, stderr }: CommandOutput) -> Self {
        Self { exit_code, stdout, stderr }
    }
}

/// Reads the targets of `count` symlinks, from the `first` on.
#[napi(object, object_from_js = false)]
pub struct LinkCommand {
    pub command: String,
    pub first: u32,
    pub count: u32,
}

#[napi(object, object_from_js = false)]
pub struct LinkBlob {
    pub key: String,
    pub target: Vec<u8>,
}

/// Refuses a handle with no `lstat`, and otherwise says where the workspace is.
#[napi(catch_unwind)]
pub fn open_workspace(given_root: Option<String>, has_lstat: bool, is_restore: bool) -> Result<WorkspaceRoot> {
    if !has_lstat {
        return Err(SnapshotError::LstatRequired(if is_restore { "restore" } else { "capture" }).into());
    }
    let (path, prefix) = workspace_root(given_root.as_deref());
    Ok(WorkspaceRoot { path, prefix })
}

#[napi(catch_unwind)]
pub fn check_workspace_type(stat_type: Live) -> Result<()> {
    if node_kind(stat_type) == Some(NodeKind::Dir) { Ok(()) } else { Err(SnapshotError::MissingWorkspace.into()) }
}

#[napi(catch_unwind)]
pub fn check_command_output(output: CommandOutput) -> Result<()> {
    Ok(shell::Output::from(output).check()?)
}

fn node_kind(stat_type: Live) -> Option<NodeKind> {
    match stat_type.as_text()?.as_str()? {
        "file" => Some(NodeKind::File),
        "dir" => Some(NodeKind::Dir),
        "symlink" => Some(NodeKind::Link),
        _ => None,
    }
}

enum Job {
    Capture(Capture),
    Scan(Walk),
    Ended,
}

#[napi]
pub struct WorkspaceWalk {
    job: Job,
}

impl WorkspaceWalk {
    fn walk(&mut self) -> Result<&mut Walk> {
        match &mut self.job {
            Job::Capture(Capture { walk, .. }) | Job::Scan(walk) => Ok(walk),
            Job::Ended => Err(spent()),
        }
    }

    fn capture(&mut self) -> Result<&mut Capture> {
        if let Job::Capture(capture) = &mut self.job { Ok(capture) } else { Err(spent()) }
    }

    pub(super) fn take_scan(&mut self) -> Result<Walk> {
        if let Job::Scan(walk) = std::mem::replace(&mut self.job, Job::Ended) { Ok(walk) } else { Err(spent()) }
    }

    fn failure(&self, error: SnapshotError) -> Failure {
        match (&self.job, error.code()) {
            (Job::Capture(capture), Some(code)) => Failure::new(code.as_str(), capture.describe(&error)),
            _ => error.into(),
        }
    }
}

#[napi]
impl WorkspaceWalk {
    /// With a redactor it is a capture, and without one the scan before a restore.
    #[napi(constructor, catch_unwind)]
    pub fn new(root: String, policy: PolicyInput, redactor: Option<&SnapshotRedactor>) -> Result<Self> {
        let job = match redactor {
            Some(redactor) => Job::Capture(Capture::new(&root, policy.into(), redactor.shared()?)),
            None => Job::Scan(Walk::for_restore(&root, policy.into())),
        };
        Ok(Self { job })
    }

    /// The id of a listed entry, or `null` to pass over it.
    #[napi(catch_unwind)]
    pub fn admit(
        &mut self,
        parent: u32,
        name: Live,
        path: Live,
        is_dir: bool,
        #[napi(ts_arg_type = "import('./snapshots/policy.js').Ask")] ask: Option<Ask>,
    ) -> Result<Option<u32>> {
        let (name, path) = (name.as_text().unwrap_or_default(), path.as_text().unwrap_or_default());
        let kind = if is_dir { Kind::Dir } else { Kind::File };
        let id = self.walk()?.admit(parent as usize, &name, &path.to_lossy(), kind, &mut Asker(ask));
        Ok(id.map_err(|error| self.failure(error))?.map(|id| id as u32))
    }

    #[napi(catch_unwind)]
    pub fn inspect(
        &mut self,
        id: u32,
        exists: bool,
        stat_type: Live,
        mode: u32,
        size: f64,
        #[napi(ts_arg_type = "import('./snapshots/policy.js').Ask")] ask: Option<Ask>,
    ) -> Result<WalkStep> {
        let stat = exists.then(|| Stat { kind: node_kind(stat_type), mode, size: size as u64 });
        let visit = match &mut self.job {
            Job::Capture(capture) => capture.inspect(id as usize, stat, &mut Asker(ask)),
            _ => self.walk()?.inspect(id as usize, stat, &mut Asker(ask)),
        };
        Ok(match visit.map_err(|error| self.failure(error))? {
            Visit::Hidden | Visit::Missing => WalkStep::Skip,
            Visit::Dir => WalkStep::List,
            Visit::File => WalkStep::File,
            Visit::Executable => WalkStep::Executable,
            Visit::Link => WalkStep::Link,
        })
    }

    #[napi(catch_unwind)]
    pub fn path(&mut self, id: u32) -> Result<String> {
        Ok(self.walk()?.path(id as usize).into())
    }

    #[napi(catch_unwind)]
    pub fn probe(&mut self, id: Option<u32>) -> Result<String> {
        Ok(self.walk()?.probe(id.map(|id| id as usize)))
    }

    /// Throws the refusal of an entry that needs a shell.
    #[napi(catch_unwind)]
    pub fn refuse(&mut self, id: u32) -> Result<()> {
        let error = SnapshotError::NeedsShell(self.path(id)?);
        Err(self.failure(error))
    }

    #[napi(catch_unwind)]
    pub fn record_file(&mut self, id: u32, key: String, size: f64) -> Result<()> {
        self.capture()?.record_file(id as usize, digest_of_key(&key)?, size as u64);
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn close(
        &mut self,
        id: u32,
        #[napi(ts_arg_type = "import('./snapshots/policy.js').Ask")] ask: Option<Ask>,
    ) -> Result<()> {
        self.capture()?.close(id as usize, &mut Asker(ask)).map_err(|error| self.failure(error))
    }

    #[napi(catch_unwind)]
    pub fn link_commands(&mut self) -> Result<Vec<LinkCommand>> {
        let mut next = 0;
        let commands = self.capture()?.link_commands().into_iter().map(|shell::Batch { command, count }| {
            let first = next;
            next += count as u32;
            LinkCommand { command, first, count: count as u32 }
        });
        Ok(commands.collect())
    }

    #[napi(catch_unwind)]
    pub fn record_links(&mut self, first: u32, count: u32, output: CommandOutput) -> Result<Vec<LinkBlob>> {
        let blobs = self.capture()?.record_links(first as usize, count as usize, &output.into());
        let blobs = blobs.map_err(|error| self.failure(error))?.into_iter();
        Ok(blobs.map(|(digest, target)| LinkBlob { key: digest.key(BlobKind::File), target }).collect())
    }

    #[napi(catch_unwind)]
    pub fn finish<'env>(
        &mut self,
        env: &'env Env,
    ) -> Result<Either<SnapshotEntries, PromiseRaw<'env, SnapshotEntries>>> {
        let Job::Capture(capture) = std::mem::replace(&mut self.job, Job::Ended) else { return Err(spent()) };
        offload(env, capture.walk.entry_count() > MANY_ENTRIES, || Ok(SnapshotEntries::new(capture.finish())))
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        let entries = self.walk().map_or(0, |walk| walk.entry_count());
        discard(std::mem::replace(&mut self.job, Job::Ended), entries);
    }
}
