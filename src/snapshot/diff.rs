//! What changed between two snapshots.

use foldhash::HashMap;

use super::{Content, Manifest, order_by_text, path};

/// Paths, each list in the order of their bytes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff<'a> {
    pub added: Vec<&'a str>,
    /// In content, mode or kind.
    pub changed: Vec<&'a str>,
    pub removed: Vec<&'a str>,
}

/// Compares two trees. A directory that only became empty, or stopped being so, is no change.
pub fn diff<'a>(before: &'a Manifest, after: &'a Manifest) -> Diff<'a> {
    let (old, new) = (Tree::of(before), Tree::of(after));
    let is_changed = |path, content| old.content(path).is_some_and(|old| old != content);
    let changed = after.entries().iter().filter(|entry| is_changed(&entry.path, entry.content));
    let mut diff = Diff {
        added: old.lacks(after),
        changed: changed.map(|entry| entry.path.as_str()).collect(),
        removed: new.lacks(before),
    };
    for paths in [&mut diff.added, &mut diff.changed, &mut diff.removed] {
        *paths = order_by_text(paths.len(), &|index| paths[index]).into_iter().map(|index| paths[index]).collect();
    }
    diff
}

struct Tree<'a> {
    manifest: &'a Manifest,
    index_by_path: HashMap<&'a str, usize>,
}

impl<'a> Tree<'a> {
    fn of(manifest: &'a Manifest) -> Self {
        let paths = manifest.entries().iter().map(|entry| entry.path.as_str());
        Self { manifest, index_by_path: paths.zip(0..).collect() }
    }

    fn content(&self, path: &str) -> Option<Content> {
        Some(self.manifest.entries()[*self.index_by_path.get(path)?].content)
    }

    /// The entries of `other` that this tree has neither as entries nor as directories above them.
    fn lacks(&self, other: &'a Manifest) -> Vec<&'a str> {
        let mut missing: Vec<_> = other.entries().iter().filter(|entry| self.content(&entry.path).is_none()).collect();
        if missing.iter().any(|entry| entry.content == Content::Dir) {
            let mut dirs = HashMap::<&str, usize>::default();
            for (index, entry) in self.manifest.entries().iter().enumerate() {
                path::ancestors(&entry.path).all(|dir| dirs.insert(dir, index).is_none());
            }
            missing.retain(|entry| entry.content != Content::Dir || !dirs.contains_key(entry.path.as_str()));
        }
        missing.into_iter().map(|entry| entry.path.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::manifest::tests::parse;

    #[test]
    fn reports_entries_and_not_the_directories_around_them() {
        let before = parse(&["same", "filled/", "emptied/a", "relinked", "split", "gone/"]).unwrap();
        let after = parse(&["split/a", "same", "filled/a", "emptied/", "relinked@"]).unwrap();
        let Diff { added, changed, removed } = diff(&before, &after);
        assert_eq!(added, ["filled/a", "split/a"]);
        assert_eq!(changed, ["relinked"]);
        assert_eq!(removed, ["emptied/a", "gone", "split"]);
    }
}
