//! The changes that turn a workspace into a snapshot's tree.

use foldhash::HashMap;

use super::{Manifest, NodeKind, SnapshotError, path};

/// Something that a scan found in the workspace. A scan lists every directory above it too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Existing {
    pub path: String,
    pub kind: NodeKind,
    /// It was passed over and must not be removed, so neither may a directory above it.
    pub protected: bool,
}

/// A file or symlink that the workspace must end up with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// Its index in the manifest's entries.
    pub entry: usize,
    /// The index of an existing entry of the same kind at its path, which may already be right.
    pub replaces: Option<usize>,
}

/// To be carried out in the order of its fields.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RestorePlan {
    /// Indexes of the existing entries to remove, each with all that it holds. None is below another.
    pub removes: Vec<usize>,
    /// Directories to create, parents first.
    pub mkdirs: Vec<String>,
    /// In the manifest's order.
    pub writes: Vec<Write>,
    /// Indexes of all the existing entries that `removes` takes away, descendants included.
    pub removed: Vec<usize>,
}

/// Plans a restore in linear time, or refuses one that would harm a protected entry.
pub fn plan_restore(manifest: &Manifest, existing: &[Existing]) -> Result<RestorePlan, SnapshotError> {
    let mut index_by_path = HashMap::<&str, usize>::default();
    index_by_path.extend(existing.iter().enumerate().map(|(index, found)| (found.path.as_str(), index)));
    let index_of = |path: &str| index_by_path.get(path).copied();

    let mut holds_protected = vec![false; existing.len()];
    for found in existing.iter().filter(|found| found.protected) {
        for dir in path::ancestors(&found.path).filter_map(index_of) {
            if std::mem::replace(&mut holds_protected[dir], true) {
                break;
            }
        }
    }

    let mut plan = RestorePlan::default();
    let mut wanted = vec![false; existing.len()];
    for (path, kind) in manifest.nodes() {
        match index_of(path) {
            Some(index) if existing[index].kind == kind => wanted[index] = true,
            Some(index) if holds_protected[index] => {
                return Err(SnapshotError::ProtectedDescendant(path.into()));
            }
            Some(index) if existing[index].protected => {
                return Err(SnapshotError::ProtectedInTheWay(path.into()));
            }
            _ if kind == NodeKind::Dir => plan.mkdirs.push(path.into()),
            _ => {}
        }
    }

    let goes = |index: usize| !(wanted[index] || holds_protected[index] || existing[index].protected);
    // A listing may repeat a name, and only one of its entries has been marked.
    let is_marked = |index: usize| index_of(&existing[index].path) == Some(index);
    for index in (0..existing.len()).filter(|&index| goes(index) && is_marked(index)) {
        plan.removed.push(index);
        let parent = path::ancestors(&existing[index].path).next().and_then(index_of);
        if !parent.is_some_and(goes) {
            plan.removes.push(index);
        }
    }

    let files = manifest.entries().iter().enumerate().filter(|(_, entry)| entry.file().is_some());
    plan.writes.extend(
        files.map(|(entry, file)| Write { entry, replaces: index_of(&file.path).filter(|&index| wanted[index]) }),
    );
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::manifest::tests::{entry, parse};

    /// A leading `!` marks a protected entry.
    fn plan(desired: &[&str], found: &[&str]) -> Result<RestorePlan, SnapshotError> {
        let existing = found.iter().map(|spec| {
            let found = entry(spec.trim_start_matches('!'));
            Existing { kind: found.kind(), path: found.path, protected: spec.starts_with('!') }
        });
        plan_restore(&parse(desired)?, &existing.collect::<Vec<_>>())
    }

    #[test]
    fn replaces_what_has_the_wrong_kind() {
        let plan = plan(&["a", "b/c/d", "e", "f"], &["a/", "a/x", "b@", "e", "f@"]).unwrap();
        assert_eq!(plan.removes, [0, 2, 4]);
        assert_eq!(plan.removed, [0, 1, 2, 4]);
        assert_eq!(plan.mkdirs, ["b", "b/c"]);
        let replaced: Vec<_> = plan.writes.iter().map(|write| write.replaces).collect();
        assert_eq!(replaced, [None, None, Some(3), None]);
    }

    #[test]
    fn empties_a_directory_around_a_protected_entry() {
        let plan = plan(&[], &["a/", "a/b/", "!a/b/.env", "a/b/x", "a/c/", "a/c/y"]).unwrap();
        assert_eq!(plan.removes, [3, 4]);
    }

    #[test]
    fn refuses_to_harm_protected_entries() {
        assert_eq!(plan(&["a"], &["a/", "!a/.env"]), Err(SnapshotError::ProtectedDescendant("a".into())));
        assert_eq!(plan(&["a/b"], &["!a@"]), Err(SnapshotError::ProtectedInTheWay("a".into())));
        assert_eq!(plan(&["a"], &["!a/"]), Err(SnapshotError::ProtectedInTheWay("a".into())));
    }
}
