//! Restoring a directory. Everything that can be refused is refused before [`apply`], which alone changes it.

mod apply;
mod compare;
mod portable;
mod verify;

use std::fs;
use std::sync::OnceLock;

use apply::Changes;
use compare::compare;
use foldhash::{HashMap, HashSet};

use super::Job;
use super::cache::{Cache, CacheFile};
use super::error::{Context, Error, Result};
use super::limits::REDACTED_RANGES;
use super::platform::Kind;
use super::snapshot::{RedactedRange, Settings};
use super::tree::Tree;
use super::walk::{Found, Standing, walk};
use crate::snapshot::{Existing, Manifest, NodeKind, Redaction, RestorePlan, SnapshotError, plan_restore};

/// Each list is in the order of its paths' bytes.
#[derive(Debug)]
pub struct Restored {
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// The ranges that are zero in the workspace.
    pub unfilled: Vec<RedactedRange>,
}

/// `lists` gives the snapshot's manifest and ranges. The caller may still be handing them over while the walk runs.
pub fn restore(
    job: Job,
    settings: &Settings,
    lists: impl FnOnce() -> Result<(Manifest, Vec<RedactedRange>)>,
    dry_run: bool,
) -> Result<Restored> {
    let tree = Tree::open(job.dir)?;
    let cache_bytes = job.cache_folder.zip(tree.as_ref()).map(|(folder, tree)| CacheFile::read(folder, tree));
    let cache = cache_bytes.as_deref().map(Cache::parse).unwrap_or_default();
    let scan = |is_wanted: &(dyn Fn(&str) -> bool + Sync)| match &tree {
        Some(tree) => Ok(walk(job, tree, settings, &cache, is_wanted)?.found),
        None if fs::symlink_metadata(job.dir).is_ok() => Err(Error::from(SnapshotError::MissingWorkspace)),
        None => Ok(Vec::new()),
    };
    let mut found = scan(&|_| false)?;

    let (manifest, redacted) = &lists()?;
    let ranges = ranges_by_path(manifest, redacted)?;
    let wanted = OnceLock::<HashSet<&str>>::new();
    let is_wanted =
        |path: &str| wanted.get_or_init(|| manifest.nodes().into_iter().map(|(path, _)| path).collect()).contains(path);
    // Rarely, something in the snapshot has been ignored since, and has to be looked at after all.
    if found.iter().any(|found| found.standing == Standing::Ignored && is_wanted(&found.path)) {
        found = scan(&is_wanted)?;
    }

    if let Some(special) = found.iter().find(|found| found.stat.kind == Kind::Special && is_wanted(&found.path)) {
        return Err(SnapshotError::ProtectedInTheWay(special.path.clone()).into());
    }
    if let Some(store) = found.iter().find(|found| found.standing == Standing::Store && is_wanted(&found.path)) {
        return Err(Error::InsideStore(store.path.clone()));
    }
    let existing: Vec<_> = found.iter_mut().map(take_existing).collect();
    let plan = plan_restore(manifest, &existing)?;
    portable::check(job.dir, tree.as_ref(), manifest, &existing, &plan)?;

    let (updates, mut unfilled) = compare(job, tree.as_ref(), &cache, manifest, &ranges, &found, &plan)?;
    let contents = verify::verify(job, &updates)?;

    let mut written: Vec<_> = updates.iter().map(|update| update.path.to_owned()).collect();
    written.extend(empty_dirs_made(manifest, &plan));
    written.sort();
    let is_reported = |position: &&usize| found[**position].standing != Standing::Leftover;
    let removed = plan.removed.iter().filter(is_reported).map(|position| existing[*position].path.clone()).collect();
    unfilled.sort_by(|left, right| left.path.cmp(&right.path));

    let changes = Changes { existing: &existing, plan: &plan, updates: &updates, contents: &contents };
    tree.as_ref().map_or(Ok(()), |tree| changes.check_writable(tree))?;
    if !dry_run {
        apply::apply(job, tree, changes)?;
    }
    Ok(Restored { written, removed, unfilled })
}

/// Moves the path, and leaves the stat.
fn take_existing(found: &mut Found) -> Existing {
    let kind = match found.stat.kind {
        Kind::File | Kind::Special => NodeKind::File,
        Kind::Link => NodeKind::Link,
        Kind::Dir => NodeKind::Dir,
    };
    Existing {
        path: std::mem::take(&mut found.path),
        kind,
        protected: matches!(found.standing, Standing::Ignored | Standing::Store | Standing::LeftAlone),
    }
}

fn empty_dirs_made(manifest: &Manifest, plan: &RestorePlan) -> Vec<String> {
    let made: HashSet<_> = plan.mkdirs.iter().collect();
    let listed = manifest.entries().iter().filter(|entry| entry.file().is_none() && made.contains(&entry.path));
    listed.map(|entry| entry.path.clone()).collect()
}

/// Each file's zeroed ranges, in the file's order.
type Ranges<'a> = HashMap<&'a str, Vec<&'a Redaction>>;

fn ranges_by_path<'a>(manifest: &Manifest, redacted: &'a [RedactedRange]) -> Result<Ranges<'a>> {
    if let Some(excess) = redacted.get(REDACTED_RANGES) {
        return Err(Error::TooManyRanges(excess.path.clone()));
    }
    let mut ranges = Ranges::default();
    for RedactedRange { path, range } in redacted {
        ranges.entry(path).or_default().push(range);
    }
    for entry in manifest.entries() {
        let Some(ranges) = ranges.get_mut(entry.path.as_str()) else { continue };
        ranges.sort_by_key(|range| range.offset);
        let size = entry.file().filter(|file| !file.link).map_or(0, |file| file.size);
        if ranges.iter().any(|range| range.length == 0 || range.end() > size) {
            return Err(Error::MalformedSnapshot(format!("a redacted range lies outside '{}'", entry.path)));
        }
    }
    Ok(ranges)
}

/// The plan is for an empty directory, so one that has turned up since is refused.
fn create_tree(job: Job) -> Result<Tree> {
    let parents = job.dir.parent().map_or(Ok(()), fs::create_dir_all);
    parents.and_then(|()| fs::create_dir(job.dir)).context("create", job.dir)?;
    Ok(Tree::open(job.dir)?.ok_or(SnapshotError::MissingWorkspace)?)
}
