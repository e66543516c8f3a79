//! A workspace on disk. Paths in it are opened one directory at a time, so none leads through a link.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::error::{Context, Error, Result};
use super::platform::{Dir, has_vanished};
use super::random_id;

const TEMPORARY_PREFIX: &str = ".turnkeep-tmp-";
/// A cursor keeps open the directory that it is in, the top levels, and one in every so many below those.
const TOP_LEVELS: usize = 12;
const LEVELS_APART: usize = 64;

pub fn temporary_name() -> String {
    format!("{TEMPORARY_PREFIX}{:016x}", random_id())
}

/// Whether a restore made this name, and was killed before it could rename or remove it.
pub fn is_temporary(name: &str) -> bool {
    let digits = name.strip_prefix(TEMPORARY_PREFIX).and_then(|rest| rest.get(..16));
    digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// A path's directory, which is empty at the top, and its last segment.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Turns the error for an entry that is no longer there into `None`.
pub fn unless_vanished<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if has_vanished(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub struct Tree {
    /// With no link in it.
    pub path: PathBuf,
    pub root: Dir,
}

impl Tree {
    /// `None` if there is no directory at `path`.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let opened = fs::canonicalize(path).and_then(|path| Ok(Self { root: Dir::open(&path)?, path }));
        unless_vanished(opened).context("open", path)
    }

    /// The paths in this tree of those `folders` that lie in it.
    pub fn locate(&self, folders: &[&Path]) -> Result<Vec<String>> {
        let mut inside = Vec::new();
        for folder in folders {
            let Some(real) = unless_vanished(fs::canonicalize(folder)).context("open", folder)? else { continue };
            let Ok(relative) = real.strip_prefix(&self.path) else { continue };
            let segments: Vec<_> = relative.iter().map(|segment| segment.to_string_lossy()).collect();
            if segments.is_empty() {
                return Err(Error::WorkspaceIsStore(real));
            }
            inside.push(segments.join("/"));
        }
        Ok(inside)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { root: &self.root, path: String::new(), open: Vec::new() }
    }
}

/// One thread's place in a tree. Moving to a nearby directory opens only what is new.
pub struct Cursor<'a> {
    root: &'a Dir,
    path: String,
    open: Vec<Level>,
}

/// A directory on the way to a cursor's path.
struct Level {
    path_length: usize,
    depth: usize,
    dir: Dir,
}

impl Cursor<'_> {
    pub fn dir(&mut self, path: &str) -> io::Result<&Dir> {
        let leads_there = |level: &Level| {
            let rest = path.strip_prefix(&self.path[..level.path_length]);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let shared = self.open.iter().rposition(leads_there).map_or(0, |position| position + 1);
        self.open.truncate(shared);
        path.clone_into(&mut self.path);

        let (mut start, mut depth) = self.open.last().map_or((0, 0), |level| (level.path_length + 1, level.depth));
        while start < path.len() {
            let end = path[start..].find('/').map_or(path.len(), |slash| start + slash);
            let dir = self.current().open_dir(&path[start..end])?;
            self.open.pop_if(|level| level.depth > TOP_LEVELS && level.depth % LEVELS_APART != 0);
            (start, depth) = (end + 1, depth + 1);
            self.open.push(Level { path_length: end, depth, dir });
        }
        Ok(self.current())
    }

    /// Runs `action` with the directory that holds `path`, and its name there.
    pub fn at<T>(&mut self, path: &str, action: impl FnOnce(&Dir, &str) -> io::Result<T>) -> io::Result<T> {
        let (parent, name) = split(path);
        action(self.dir(parent)?, name)
    }

    fn current(&self) -> &Dir {
        self.open.last().map_or(self.root, |level| &level.dir)
    }
}
