//! A walk of a workspace through `list` and `lstat`, whose answers may come in any order.

use super::{EXECUTE_BITS, shell};
use crate::js::Text;
use crate::snapshot::{Callbacks, Kind, NodeKind, Policy, SnapshotError, limits, path};

/// How many paths a probe looks for, to tell this tree from another.
const WITNESSES: usize = 16;

/// What `lstat` said.
#[derive(Clone, Copy)]
pub struct Stat {
    /// `None` for a socket, a FIFO or a device.
    pub kind: Option<NodeKind>,
    pub mode: u32,
    pub size: u64,
}

/// What a path turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// Hidden by the policy.
    Hidden,
    Missing,
    Dir,
    File,
    /// These two are supported only once a [`Walk::probe`] has passed.
    Executable,
    Link,
}

pub(super) struct Node {
    pub path: String,
    pub parent: usize,
    /// As listed, until `lstat` has answered.
    pub kind: NodeKind,
    pub mode: u32,
    pub size: u64,
    /// `None` until `lstat` has answered.
    pub visit: Option<Visit>,
    /// The real name has a lone surrogate, which `path` cannot hold.
    pub is_lossy: bool,
}

/// The entries met so far. The workspace itself has the id 0.
pub struct Walk {
    root: String,
    pub(super) policy: Policy,
    /// Whether `include` hides a file before `lstat` is asked about it, and hidden entries are kept.
    for_restore: bool,
    pub(super) nodes: Vec<Node>,
    path_bytes: usize,
    /// Once a limit is passed every branch ends, so that an endless tree does.
    over_limit: Option<SnapshotError>,
}

/// The path to give a handle for its workspace, and the prefix of the paths in it.
pub fn workspace_root(given: Option<&str>) -> (String, String) {
    let given = given.unwrap_or("/workspace");
    let trimmed = given.trim_end_matches('/');
    (if trimmed.is_empty() { given } else { trimmed }.into(), [trimmed, "/"].concat())
}

impl Walk {
    pub fn for_restore(root: &str, policy: Policy) -> Self {
        Self { for_restore: true, ..Self::for_capture(root, policy) }
    }

    pub(super) fn for_capture(root: &str, policy: Policy) -> Self {
        let workspace = Node {
            path: String::new(),
            parent: 0,
            kind: NodeKind::Dir,
            mode: 0,
            size: 0,
            visit: None,
            is_lossy: false,
        };
        let root = root.trim_end_matches('/').into();
        Self { root, policy, for_restore: false, nodes: vec![workspace], path_bytes: 0, over_limit: None }
    }

    pub fn entry_count(&self) -> usize {
        self.nodes.len() - 1
    }

    pub fn path(&self, id: usize) -> &str {
        &self.nodes[id].path
    }

    /// Takes one item of the listing of `parent`, and gives its id if `lstat` should be asked about it.
    pub fn admit(
        &mut self,
        parent: usize,
        name: &Text,
        listed_path: &str,
        kind: Kind,
        callbacks: &mut dyn Callbacks,
    ) -> Result<Option<usize>, SnapshotError> {
        let is_lossy = self.nodes[parent].is_lossy || name.as_str().is_none();
        let name = name.to_lossy();
        if !path::is_valid_name(&name) {
            return Err(SnapshotError::InvalidName(name.into()));
        }
        let path = path::join(self.path(parent), &name);
        let listed_root = listed_path.strip_suffix(&path).filter(|root| root.ends_with('/'));
        if listed_root.map(|root| root.trim_end_matches('/')) != Some(&self.root) {
            return Err(SnapshotError::InvalidListedPath(listed_path.into()));
        }
        let is_hidden = self.policy.excludes(&path, kind, callbacks)
            || (self.for_restore && kind == Kind::File && !self.policy.includes(&path, kind, callbacks));
        if is_hidden && !self.for_restore {
            return Ok(None);
        }
        self.count(&path)?;
        let kind = if kind == Kind::Dir { NodeKind::Dir } else { NodeKind::File };
        self.nodes.push(Node {
            path,
            parent,
            kind,
            mode: 0,
            size: 0,
            visit: is_hidden.then_some(Visit::Hidden),
            is_lossy,
        });
        Ok((!is_hidden).then(|| self.entry_count()))
    }

    fn count(&mut self, path: &str) -> Result<(), SnapshotError> {
        self.path_bytes += path.len();
        if self.over_limit.is_none() {
            let is_full = self.entry_count() >= limits::ENTRIES || self.path_bytes > limits::ALL_PATH_BYTES;
            self.over_limit =
                if is_full { Some(SnapshotError::WorkspaceTooLarge) } else { path::check_length(path).err() };
        }
        self.over_limit.clone().map_or(Ok(()), Err)
    }

    /// Takes what `lstat` said of an admitted entry.
    pub fn inspect(
        &mut self,
        id: usize,
        stat: Option<Stat>,
        callbacks: &mut dyn Callbacks,
    ) -> Result<Visit, SnapshotError> {
        let node = &mut self.nodes[id];
        let Some(stat) = stat else {
            return Ok(*node.visit.insert(Visit::Missing));
        };
        let kind = stat.kind.ok_or_else(|| SnapshotError::Unsupported(node.path.clone()))?;
        // A listing may have followed a symlink, so that the policy was asked about the wrong kind.
        let is_as_listed = kind.policy_kind() == node.kind.policy_kind();
        let asks_include = kind != NodeKind::Dir && !(self.for_restore && is_as_listed);
        let is_hidden = (!is_as_listed && self.policy.excludes(&node.path, kind.policy_kind(), callbacks))
            || (asks_include && !self.policy.includes(&node.path, Kind::File, callbacks));
        (node.kind, node.mode, node.size) = (kind, stat.mode, stat.size);
        let visit = match kind {
            _ if is_hidden => Visit::Hidden,
            _ if node.is_lossy && self.for_restore => return Err(SnapshotError::UnsafePath(node.path.clone())),
            NodeKind::Dir => Visit::Dir,
            NodeKind::Link => Visit::Link,
            NodeKind::File if stat.mode & EXECUTE_BITS != 0 => Visit::Executable,
            NodeKind::File => Visit::File,
        };
        Ok(*node.visit.insert(visit))
    }

    /// A command that succeeds only in a shell that sees this tree. `id` is the entry that needs one.
    pub fn probe(&self, id: Option<usize>) -> String {
        let needy = id.map(|id| (self.path(id), Some(self.nodes[id].kind)));
        let seen = self.nodes[1..].iter().filter(|node| !matches!(node.visit, Some(Visit::Hidden | Visit::Missing)));
        let others = seen.filter(|node| !node.is_lossy).take(WITNESSES).map(|node| (node.path.as_str(), None));
        shell::probe(&needy.into_iter().chain(others).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Answers;

    fn admit(walk: &mut Walk, parent: usize, name: &str, listed: &str) -> Result<Option<usize>, SnapshotError> {
        walk.admit(parent, &name.into(), listed, Kind::Dir, &mut Answers::default())
    }

    #[test]
    fn a_listing_stays_in_its_directory() {
        let mut walk = Walk::for_capture("/w/", Policy::default());
        assert_eq!(admit(&mut walk, 0, "a", "/w/a"), Ok(Some(1)));
        assert_eq!(admit(&mut walk, 1, "b", "/w//a/b"), Ok(Some(2)));
        assert_eq!(admit(&mut walk, 1, ".git", "/w/a/.git"), Ok(None));
        for listed in ["/wa/b", "/x/a/b", "/w/b", "/w/x/a/b"] {
            assert_eq!(admit(&mut walk, 1, "b", listed), Err(SnapshotError::InvalidListedPath(listed.into())));
        }
    }

    #[test]
    fn passing_a_limit_ends_every_branch() {
        let mut walk = Walk::for_capture("/", Policy::default());
        let long = "a".repeat(limits::PATH_BYTES + 1);
        let refused = admit(&mut walk, 0, &long, &format!("/{long}"));
        assert!(matches!(refused, Err(SnapshotError::PathTooLong(_))));
        assert_eq!(admit(&mut walk, 0, "b", "/b"), refused);
    }
}
