//! Making a restore's changes. Killed at any point, it leaves each file whole, as it was or as it should be.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;

use foldhash::HashSet;

use super::compare::Update;
use super::create_tree;
use super::verify::{Contents, LARGE_BLOB};
use crate::local::Job;
use crate::local::caller::{FileMeter, Meter, Phase};
use crate::local::error::{Context, Result};
use crate::local::ignore::IGNORE_FILE_NAME;
use crate::local::parallel::{lock, threads_for, try_map};
use crate::local::platform::{Dir, set_mode, write_all_at};
use crate::local::tree::{Cursor, Tree, split, temporary_name, unless_vanished};
use crate::snapshot::{Existing, NodeKind, RestorePlan, path};

/// A thread takes this many neighbouring paths at once, so that threads seldom wait for the same directory.
const RUN_LENGTH: usize = 32;

pub struct Changes<'a> {
    pub existing: &'a [Existing],
    pub plan: &'a RestorePlan,
    pub updates: &'a [Update<'a>],
    pub contents: &'a Contents,
}

impl Changes<'_> {
    /// Refuses a read-only directory now, since it would stop the restore halfway.
    pub fn check_writable(&self, tree: &Tree) -> Result<()> {
        let new_dirs = || self.plan.mkdirs.iter().map(String::as_str);
        let removed = self.plan.removed.iter().map(|position| self.existing[*position].path.as_str());
        let replaced = self.updates.iter().filter(|update| !update.only_mode).map(|update| update.path);
        let mut settled: HashSet<_> = new_dirs().collect();
        let mut cursor = tree.cursor();
        for path in removed.chain(new_dirs()).chain(replaced).filter(|path| settled.insert(split(path).0)) {
            unless_vanished(cursor.at(path, |dir, _| dir.check_writable())).context("change", path)?;
        }
        Ok(())
    }
}

pub fn apply(job: Job, tree: Option<Tree>, Changes { existing, plan, updates, contents }: Changes) -> Result<()> {
    let meter = Meter::start(job.caller, Phase::Write, updates.iter().map(|update| update.file.size))?;
    let tree = tree.map_or_else(|| create_tree(job), Ok)?;
    let writer = Writer { job, tree: &tree, contents, meter: &meter, large_turn: Mutex::default() };

    // Ignore files change last, so that a second run after a kill spares what the first one would have.
    let is_ignore_file = |path: &str| split(path).1 == IGNORE_FILE_NAME;
    let in_the_way: HashSet<&str> = (updates.iter().map(|update| update.path))
        .chain(plan.mkdirs.iter().map(String::as_str))
        .filter(|path| is_ignore_file(path))
        .collect();
    let goes_last = |position: &&usize| {
        let Existing { path, kind, .. } = &existing[**position];
        *kind == NodeKind::File && is_ignore_file(path) && !in_the_way.contains(path.as_str())
    };
    let deferred: HashSet<_> = plan.removes.iter().filter(goes_last).collect();
    let (last_removals, first_removals) = plan.removed.iter().partition(|position| deferred.contains(position));
    let entries_at = |positions: Vec<&usize>| positions.into_iter().map(|position| &existing[*position]).collect();

    // Removing comes first, since it may be what frees the space.
    writer.remove(entries_at(first_removals))?;
    writer.by_depth(
        plan.mkdirs.iter().map(String::as_str).collect(),
        Order::ParentsFirst,
        "create",
        Dir::create_dir,
    )?;
    // Links follow files, since Windows needs to know what a link leads to.
    let stage = |update: &Update| (is_ignore_file(update.path), update.file.link);
    let mut updates: Vec<_> = updates.iter().collect();
    updates.sort_by_key(|update| stage(update));
    for updates in updates.chunk_by(|left, right| stage(left) == stage(right)) {
        writer.write(updates)?;
    }
    writer.remove(entries_at(last_removals))?;
    meter.finish()
}

#[derive(PartialEq)]
enum Order {
    ParentsFirst,
    ChildrenFirst,
}

struct Writer<'a> {
    job: Job<'a>,
    tree: &'a Tree,
    contents: &'a Contents,
    meter: &'a Meter<'a>,
    large_turn: Mutex<()>,
}

impl Writer<'_> {
    fn for_each<T: Sync>(
        &self,
        items: &[T],
        threads: usize,
        work: impl Fn(&mut Cursor, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        let runs: Vec<_> = items.chunks((items.len() / threads.max(1)).clamp(1, RUN_LENGTH)).collect();
        let work_through = |cursor: &mut Cursor, run: &&[T]| run.iter().try_for_each(|item| work(cursor, item));
        try_map(&runs, threads, || self.tree.cursor(), work_through).map(drop)
    }

    fn by_depth(
        &self,
        mut paths: Vec<&str>,
        order: Order,
        action: &'static str,
        change: impl Fn(&Dir, &str) -> io::Result<()> + Sync,
    ) -> Result<()> {
        paths.sort_by_cached_key(|path| path::depth(path));
        if order == Order::ChildrenFirst {
            paths.reverse();
        }
        let change_one = |cursor: &mut Cursor, path: &&str| {
            self.meter.advance(0, 0)?;
            cursor.at(path, &change).context(action, path)
        };
        // Levels too small to share go to one cursor, which need not start from the top for each.
        let mut cursor = self.tree.cursor();
        for level in paths.chunk_by(|left, right| path::depth(left) == path::depth(right)) {
            match threads_for(level.len()) {
                1 => level.iter().try_for_each(|path| change_one(&mut cursor, path))?,
                threads => self.for_each(level, threads, change_one)?,
            }
        }
        Ok(())
    }

    /// One by one, never recursively: only what the walk saw is removed.
    fn remove(&self, entries: Vec<&Existing>) -> Result<()> {
        let paths = |dirs| {
            let chosen = entries.iter().filter(|entry| (entry.kind == NodeKind::Dir) == dirs);
            chosen.map(|entry| entry.path.as_str()).collect()
        };
        let remove_file = |dir: &Dir, name: &str| unless_vanished(dir.remove_file(name)).map(drop);
        let remove_dir = |dir: &Dir, name: &str| unless_vanished(dir.remove_dir(name)).map(drop);
        self.by_depth(paths(false), Order::ChildrenFirst, "remove", remove_file)?;
        self.by_depth(paths(true), Order::ChildrenFirst, "remove", remove_dir)
    }

    fn write(&self, updates: &[&Update]) -> Result<()> {
        let all_held = updates.iter().all(|update| self.contents.contains_key(&update.file.digest));
        let threads = if all_held { threads_for(updates.len()) } else { self.job.blobs.threads() };
        self.for_each(updates, threads, |cursor, update| {
            let mut progress = self.meter.file(update.file.size);
            progress.advance(0)?;
            let (parent, name) = split(update.path);
            let dir = cursor.dir(parent).context("write", update.path)?;
            if update.only_mode {
                let changed = dir.open_file(name).and_then(|file| set_mode(&file, update.file.mode as u16));
                changed.context("set the mode of", update.path)?;
            } else {
                self.replace(dir, name, update, &mut progress)?;
            }
            progress.finish()
        })
    }

    fn replace(&self, dir: &Dir, name: &str, update: &Update, progress: &mut FileMeter) -> Result<()> {
        let temporary = temporary_name();
        let renamed = self.create(dir, &temporary, update, progress).and_then(|file| {
            dir.rename(&temporary, name).context("write", update.path)?;
            Ok(file)
        });
        if renamed.is_err() {
            let _ = dir.remove_file(&temporary);
        }
        // Secrets go in only once the file has its own name, so that no temporary file ever holds one.
        if let Some(file) = renamed? {
            for (offset, bytes) in &update.patches {
                write_all_at(&file, bytes, *offset).context("write", update.path)?;
            }
        }
        Ok(())
    }

    /// Gives the open file, unless it made a link.
    fn create(&self, dir: &Dir, name: &str, update: &Update, progress: &mut FileMeter) -> Result<Option<File>> {
        let Update { path, file: wanted, .. } = *update;
        if wanted.link {
            return dir.create_link(name, &self.contents[&wanted.digest]).map(|()| None).context("write", path);
        }
        let mut file = dir.create_file(name, wanted.mode as u16).context("write", path)?;
        if let Some(content) = self.contents.get(&wanted.digest) {
            file.write_all(content).context("write", path)?;
        } else {
            let _turn = (wanted.size > LARGE_BLOB).then(|| lock(&self.large_turn));
            self.job.blobs.read(&wanted.digest, wanted.size, &mut |piece| {
                progress.advance(piece.len())?;
                file.write_all(&piece).context("write", path)
            })?;
        }
        Ok(Some(file))
    }
}
