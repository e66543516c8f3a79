//! The list of a snapshot's files, symlinks and empty directories.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{
    Answers, Callbacks, Content, Entry, Kind, NodeKind, Policy, RawEntry, SnapshotError, limits, order_by_text, path,
};

/// Entries with safe, distinct paths, none of them below a file or a symlink.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    entries: Vec<Entry>,
}

impl Manifest {
    /// Makes a manifest of a walk's selected entries, whose paths have passed [`path::check`].
    /// It sorts them by their paths' bytes, and drops each directory with an entry below it.
    pub fn from_walk(mut walked: Vec<Entry>) -> Self {
        let order = order_by_text(walked.len(), &|index| &walked[index].path);
        let take =
            |index: usize| Entry { path: std::mem::take(&mut walked[index].path), content: walked[index].content };
        let mut entries: Vec<Entry> = order.into_iter().map(take).collect();
        entries.dedup_by(|later, earlier| later.path == earlier.path);
        let implied: Vec<bool> = (0..entries.len())
            .map(|index| entries[index].file().is_none() && has_descendant(&entries[index..]))
            .collect();
        let mut implied = implied.into_iter();
        entries.retain(|_| implied.next() == Some(false));
        Self { entries }
    }

    /// Reads and checks a JSON array of entries, under no policy.
    pub fn from_json(json: &str) -> Result<Self, SnapshotError> {
        let mut builder = ManifestBuilder::default();
        for entry in RawEntry::list(json)? {
            builder.push(&entry, &Policy::OPEN, &mut Answers::default())?;
        }
        builder.finish()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Every path that a restore must leave in place: each entry, and the directories above it.
    /// A directory comes before what it holds.
    pub fn nodes(&self) -> Vec<(&str, NodeKind)> {
        let mut seen = HashMap::<&str, usize>::default();
        let mut nodes = Vec::with_capacity(self.entries.len());
        for (index, entry) in self.entries.iter().enumerate() {
            let first = nodes.len();
            if entry.file().is_some() || seen.insert(&entry.path, index).is_none() {
                nodes.push((entry.path.as_str(), entry.kind()));
            }
            let unseen = path::ancestors(&entry.path).take_while(|dir| seen.insert(dir, index).is_none());
            nodes.extend(unseen.map(|dir| (dir, NodeKind::Dir)));
            nodes[first..].reverse();
        }
        nodes
    }
}

/// Whether anything in the sorted `entries` lies below the first.
fn has_descendant(entries: &[Entry]) -> bool {
    let prefix = [&entries[0].path, "/"].concat();
    let is_earlier = |entry: &Entry| entry.path < prefix;
    // Only a name such as `a.txt` can stand between `a` and `a/b`, so there is seldom any need to search.
    let next = if entries.get(1).is_some_and(is_earlier) { entries.partition_point(is_earlier) } else { 1 };
    entries.get(next).is_some_and(|entry| entry.path.starts_with(&prefix))
}

/// Checks a caller's entries one at a time, so that the first bad one is the one reported.
#[derive(Default)]
pub struct ManifestBuilder {
    entries: Vec<Entry>,
    /// Indexes of entries, by the hash of their paths. A map would need a copy of each path.
    indexes: HashTable<usize>,
    hasher: RandomState,
    path_bytes: usize,
    dirs: AllowedDirs,
}

impl ManifestBuilder {
    /// Sets room aside, so that no one push has to move a large table.
    pub fn for_entries(count: usize) -> Result<Self, SnapshotError> {
        if count > limits::ENTRIES {
            return Err(SnapshotError::ManifestTooLarge);
        }
        Ok(Self { entries: Vec::with_capacity(count), indexes: HashTable::with_capacity(count), ..Self::default() })
    }

    fn find(&self, path: &str) -> Option<&Entry> {
        let index = self.indexes.find(self.hasher.hash_one(path), |&index| self.entries[index].path == path)?;
        Some(&self.entries[*index])
    }

    pub fn push(
        &mut self,
        raw: &RawEntry,
        policy: &Policy,
        callbacks: &mut dyn Callbacks,
    ) -> Result<(), SnapshotError> {
        self.path_bytes += raw.path.as_bytes().len();
        if self.entries.len() >= limits::ENTRIES || self.path_bytes > limits::ALL_PATH_BYTES {
            return Err(SnapshotError::ManifestTooLarge);
        }
        let path = raw.path.as_str().ok_or_else(|| SnapshotError::UnsafePath(raw.path.to_lossy().into()))?.to_owned();
        path::check(&path)?;
        self.dirs.check(&path, policy, callbacks)?;
        check_selected(&path, raw.kind.unwrap_or(Kind::File), policy, callbacks)?;
        if self.find(&path).is_some() {
            return Err(SnapshotError::DuplicatePath(path));
        }
        let content = match raw.kind {
            Some(Kind::Dir) => Content::Dir,
            Some(Kind::File) => match raw.file() {
                Some(file) => Content::File(file),
                None => return Err(SnapshotError::InvalidFileEntry(path)),
            },
            None => return Err(SnapshotError::UnknownEntry(path)),
        };
        let index = self.entries.len();
        self.entries.push(Entry { path, content });
        let hash = |&index: &usize| self.hasher.hash_one(self.entries[index].path.as_str());
        self.indexes.insert_unique(hash(&index), index, hash);
        Ok(())
    }

    /// Refuses entries that lie below a file or a symlink, which only the whole list can show.
    pub fn check_nesting(&self) -> Result<(), SnapshotError> {
        let is_file = |dir: &str| self.find(dir).and_then(Entry::file).is_some();
        let clashes = self.dirs.order_by_path.iter().filter(|(dir, _)| is_file(dir));
        clashes
            .min_by_key(|(_, order)| **order)
            .map_or(Ok(()), |(file, _)| Err(SnapshotError::FileAncestor(file.clone())))
    }

    /// The entries, in the order given.
    pub fn finish(self) -> Result<Manifest, SnapshotError> {
        self.check_nesting()?;
        Ok(Manifest { entries: self.entries })
    }
}

/// The ancestors that a policy has let through, each with the order in which it was met.
#[derive(Default)]
struct AllowedDirs {
    order_by_path: HashMap<String, usize>,
    path_bytes: usize,
}

impl AllowedDirs {
    fn check(&mut self, path: &str, policy: &Policy, callbacks: &mut dyn Callbacks) -> Result<(), SnapshotError> {
        let unseen: Vec<&str> =
            path::ancestors(path).take_while(|dir| !self.order_by_path.contains_key(*dir)).collect();
        for dir in unseen.into_iter().rev() {
            if policy.excludes(dir, Kind::Dir, callbacks) {
                return Err(SnapshotError::ExcludedAncestor(dir.into()));
            }
            self.path_bytes += dir.len();
            if self.order_by_path.len() >= limits::ENTRIES || self.path_bytes > limits::ALL_PATH_BYTES {
                return Err(SnapshotError::ManifestTooLarge);
            }
            self.order_by_path.insert(dir.into(), self.order_by_path.len());
        }
        Ok(())
    }
}

fn check_selected(path: &str, kind: Kind, policy: &Policy, callbacks: &mut dyn Callbacks) -> Result<(), SnapshotError> {
    if policy.protects(path) {
        Err(SnapshotError::ProtectedPath(path.into()))
    } else if policy.excludes(path, kind, callbacks) || !policy.includes(path, kind, callbacks) {
        Err(SnapshotError::ExcludedPath(path.into()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::snapshot::{Digest, FileEntry};

    /// `a/` is a directory, `a@` a symlink, `a` a file.
    pub fn entry(spec: &str) -> Entry {
        let content = match spec.chars().last() {
            Some('/') => Content::Dir,
            Some('@') => Content::File(FileEntry::link(b"target")),
            _ => Content::File(FileEntry::file(Digest::of(b""), 0, 0o104_755)),
        };
        Entry { path: spec.trim_end_matches(['/', '@']).into(), content }
    }

    pub fn parse(specs: &[&str]) -> Result<Manifest, SnapshotError> {
        let entries: Vec<Entry> = specs.iter().copied().map(entry).collect();
        Manifest::from_json(&serde_json::to_string(&entries).unwrap())
    }

    #[test]
    fn a_walk_keeps_only_empty_directories() {
        let walked = ["a/b", "a/", "a.x/", "a-", "c/", "c/d/"].map(entry).to_vec();
        assert_eq!(Manifest::from_walk(walked).entries(), ["a-", "a.x/", "a/b", "c/d/"].map(entry));
    }

    #[test]
    fn entries_survive_json() {
        let specs = ["z\n\"", "l@", "d/"];
        assert_eq!(parse(&specs).unwrap().entries(), specs.map(entry));
    }

    #[test]
    fn nothing_lies_below_a_file_or_link() {
        assert_eq!(parse(&["a/b/c", "a/b", "a@"]), Err(SnapshotError::FileAncestor("a".into())));
        assert_eq!(parse(&["a", "a/"]), Err(SnapshotError::DuplicatePath("a".into())));
    }

    #[test]
    fn a_lone_surrogate_is_an_unsafe_path() {
        let refused = Manifest::from_json(r#"[{"path":"a\ud800","kind":"dir"}]"#);
        assert_eq!(refused, Err(SnapshotError::UnsafePath("a\u{fffd}".into())));
    }

    #[test]
    fn nodes_list_each_directory_once_before_its_contents() {
        let manifest = parse(&["a/b/c", "a/", "a/b/d@"]).unwrap();
        let paths: Vec<&str> = manifest.nodes().into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, ["a", "a/b", "a/b/c", "a/b/d"]);
    }

    #[test]
    fn the_policy_covers_ancestors() {
        let entries = RawEntry::list(r#"[{"path":".claude/skills/x/y","kind":"dir"}]"#).unwrap();
        let refused = ManifestBuilder::default().push(&entries[0], &Policy::default(), &mut Answers::default());
        assert_eq!(refused, Err(SnapshotError::ExcludedAncestor(".claude/skills/x".into())));
    }
}
