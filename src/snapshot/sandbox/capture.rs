//! What a capture makes of the entries that its walk meets.

use std::sync::Arc;

use super::shell::{self, Output};
use super::{EXECUTE_BITS, Stat, Visit, Walk};
use crate::snapshot::{
    Callbacks, Content, DEFAULT_MODE, Digest, Entry, FileEntry, Kind, Manifest, Policy, Redactor, SnapshotError, path,
};

pub struct Capture {
    pub walk: Walk,
    redactor: Arc<Redactor>,
    entries: Vec<Entry>,
    /// By id: whether a directory has a captured entry below it.
    is_filled: Vec<bool>,
    /// The ids of the symlinks, whose targets are read after the walk.
    links: Vec<usize>,
}

impl Capture {
    pub fn new(root: &str, policy: Policy, redactor: Arc<Redactor>) -> Self {
        Self {
            walk: Walk::for_capture(root, policy),
            redactor,
            entries: Vec::new(),
            is_filled: Vec::new(),
            links: Vec::new(),
        }
    }

    /// Like [`Walk::inspect`], and refuses a file or symlink whose path no manifest may hold.
    pub fn inspect(
        &mut self,
        id: usize,
        stat: Option<Stat>,
        callbacks: &mut dyn Callbacks,
    ) -> Result<Visit, SnapshotError> {
        let visit = self.walk.inspect(id, stat, callbacks)?;
        match visit {
            Visit::Missing => return Err(SnapshotError::Disappeared(self.walk.path(id).into())),
            // As in the original, an unsafe path fails the capture even if `include` rejects its file.
            Visit::Hidden => path::check(self.walk.path(id))?,
            Visit::Dir => {}
            Visit::File | Visit::Executable => self.accept(id)?,
            Visit::Link => {
                self.accept(id)?;
                self.links.push(id);
            }
        }
        Ok(visit)
    }

    fn accept(&mut self, id: usize) -> Result<(), SnapshotError> {
        let node = &self.walk.nodes[id];
        self.redactor.check_name("path", node.path.as_bytes())?;
        if node.is_lossy {
            return Err(SnapshotError::UnsafePath(node.path.clone()));
        }
        path::check(&node.path)?;
        self.mark_filled(node.parent);
        Ok(())
    }

    fn mark_filled(&mut self, id: usize) {
        self.is_filled.resize(self.walk.nodes.len(), false);
        self.is_filled[id] = true;
    }

    /// Records a file whose blob is stored. Only an executable's mode is kept.
    pub fn record_file(&mut self, id: usize, digest: Digest, size: u64) {
        let mode = Some(self.walk.nodes[id].mode).filter(|mode| mode & EXECUTE_BITS != 0).unwrap_or(DEFAULT_MODE);
        self.record(id, Content::File(FileEntry::file(digest, size, mode)));
    }

    /// Ends a directory, once everything in it has been dealt with.
    pub fn close(&mut self, id: usize, callbacks: &mut dyn Callbacks) -> Result<(), SnapshotError> {
        if self.is_filled.get(id) == Some(&true) {
            self.mark_filled(self.walk.nodes[id].parent);
        } else if id != 0 && self.walk.policy.includes(self.walk.path(id), Kind::Dir, callbacks) {
            self.accept(id)?;
            self.record(id, Content::Dir);
        }
        Ok(())
    }

    /// The commands that read every symlink's target.
    pub fn link_commands(&self) -> Vec<shell::Batch> {
        shell::read_links(self.links.iter().map(|&id| self.walk.path(id)))
    }

    /// Records the `count` symlinks from the `first` on, and gives the blobs to store for them.
    pub fn record_links(
        &mut self,
        first: usize,
        count: usize,
        output: &Output,
    ) -> Result<Vec<(Digest, Vec<u8>)>, SnapshotError> {
        let mut blobs = Vec::with_capacity(count);
        for (index, target) in output.link_targets(count)?.into_iter().enumerate() {
            let id = self.links[first + index];
            if target.is_empty() {
                return Err(SnapshotError::Disappeared(self.walk.path(id).into()));
            }
            self.redactor.check_name("link target", &target)?;
            let link = FileEntry::link(&target);
            self.record(id, Content::File(link));
            blobs.push((link.digest, target));
        }
        Ok(blobs)
    }

    fn record(&mut self, id: usize, content: Content) {
        self.entries.push(Entry { path: self.walk.path(id).into(), content });
    }

    /// The message of `error`, which may quote a name, with any secret in it starred out.
    pub fn describe(&self, error: &SnapshotError) -> String {
        let message = error.to_string();
        match self.redactor.check_name("message", message.as_bytes()) {
            Ok(()) => message,
            Err(_) => self.redactor.mask(message.as_bytes()),
        }
    }

    pub fn finish(self) -> Manifest {
        Manifest::from_walk(self.entries)
    }
}
