//! The walk of a workspace, on all cores: what is in it, and what the policy and the ignore patterns say of each entry.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Job;
use super::cache::Cache;
use super::caller::{Meter, Phase};
use super::error::{Context, Error, Result};
use super::ignore::{IGNORE_FILE_NAME, IgnoreFile, Rules};
use super::limits::IGNORE_BYTES;
use super::listing::{Name, Names};
use super::parallel::{cores, on_threads};
use super::platform::{Dir, Kind, Stat};
use super::queue::Queue;
use super::snapshot::Settings;
use super::store::is_store;
use super::tree::{Cursor, Tree, is_temporary, unless_vanished};
use crate::snapshot::{self, Answers, Selection, SnapshotError, limits, path};

/// How many paths the policy's callbacks are asked about in one turn of the event loop.
const QUESTIONS_AT_ONCE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Selected,
    /// A directory that is entered, but has no entry of its own.
    Unselected,
    /// Covered by an ignore pattern, so neither captured nor removed.
    Ignored,
    /// Likewise, as a blob store or the cache directory.
    Store,
    /// Likewise, for any other reason.
    LeftAlone,
    /// A temporary file of a restore that was killed.
    Leftover,
}

pub struct Found {
    pub path: String,
    /// Only a kind, for directories and for what was passed over.
    pub stat: Stat,
    pub standing: Standing,
}

pub struct Walked<'c> {
    /// In the order of their paths' bytes.
    pub found: Vec<Found>,
    pub ignore_files: Vec<IgnoreFile>,
    /// Of each directory that was entered.
    pub names: Vec<Names<'c>>,
}

/// Walks `tree`, heeding `settings` and, if it lists ignore files, the live ones too.
/// An ignored path is looked at only if `is_wanted`.
pub fn walk<'c>(
    job: Job,
    tree: &Tree,
    settings: &Settings,
    cache: &Cache<'c>,
    is_wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Walked<'c>> {
    // A directory can be listed only once, and a tree may be walked again.
    let tree = &Tree { root: tree.root.open_dir(".").context("list", job.dir)?, path: tree.path.clone() };
    let walker = Walker {
        job,
        own_paths: tree.locate(job.own_folders)?,
        option_rules: Rules::default().within("", &settings.ignore),
        recorded: settings.gitignore.as_ref().map(|files| files.iter().map(|file| (&*file.dir, file)).collect()),
        is_wanted,
        meter: Meter::start(job.caller, Phase::Scan, std::iter::empty())?,
        entries: AtomicUsize::new(0),
        path_bytes: AtomicUsize::new(0),
    };
    let top = Visit { path: String::new(), standing: Standing::Unselected, live: Rules::default(), recorded: None };
    let queue = Queue::new(top);
    // Threads that wait for JavaScript share its turns, so more of them take fewer.
    let threads = if job.policy.has_callbacks() { cores().max(8) } else { cores() };
    let shares = on_threads(threads, || -> Result<Vec<Listing>> {
        let (mut cursor, mut share) = (tree.cursor(), Vec::new());
        while let Some((visit, turn)) = queue.take() {
            let (listing, below) = walker.visit(&mut cursor, visit, cache)?;
            turn.finish(below);
            share.push(listing);
        }
        Ok(share)
    });
    let listings = shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    walker.meter.finish()?;
    Ok(merge(listings))
}

/// What one directory holds.
#[derive(Default)]
struct Listing<'c> {
    /// What its entries' paths start with.
    prefix: String,
    /// Sorted.
    found: Vec<Found>,
    ignore_file: Option<IgnoreFile>,
    /// `None` if the directory has vanished.
    names: Option<Names<'c>>,
    is_store: bool,
}

/// Splices each listing into its parent's, which takes far fewer comparisons than sorting all the paths.
fn merge(mut listings: Vec<Listing<'_>>) -> Walked<'_> {
    listings.sort_by(|left, right| left.prefix.cmp(&right.prefix));
    let mut found = Vec::with_capacity(listings.iter().map(|listing| listing.found.len()).sum());
    let (mut ignore_files, mut all_names) = (Vec::new(), Vec::with_capacity(listings.len()));
    let (mut vanished, mut stores) = (foldhash::HashSet::default(), Vec::new());
    let mut unfinished: Vec<std::vec::IntoIter<Found>> = Vec::new();
    for Listing { prefix, found: entries, ignore_file, names, is_store } in listings {
        while let Some(rest) = unfinished.last_mut() {
            let earlier = rest.as_slice().iter().take_while(|entry| entry.path < prefix).count();
            found.extend(rest.take(earlier));
            if unfinished.pop_if(|rest| rest.len() == 0).is_none() {
                break;
            }
        }
        unfinished.push(entries.into_iter());
        ignore_files.extend(ignore_file);
        vanished.extend(names.is_none().then(|| prefix.trim_end_matches('/').to_owned()));
        stores.extend(is_store.then(|| prefix.trim_end_matches('/').to_owned()));
        all_names.extend(names);
    }
    found.extend(unfinished.into_iter().rev().flatten());
    if !vanished.is_empty() {
        found.retain(|entry| !vanished.contains(&entry.path));
    }
    for store in stores {
        if let Ok(position) = found.binary_search_by(|entry| entry.path.cmp(&store)) {
            found[position].standing = Standing::Store;
        }
    }
    Walked { found, ignore_files, names: all_names }
}

/// A directory to list.
struct Visit {
    path: String,
    /// If it is ignored, so is all that it holds.
    standing: Standing,
    live: Rules,
    /// `None` while they are the same as the live ones.
    recorded: Option<Rules>,
}

impl Visit {
    /// Adds the directory's own ignore file, as it is and as the snapshot has it.
    fn heed(&mut self, live: Option<&IgnoreFile>, recorded: Option<&IgnoreFile>) {
        let within = |rules: &Rules, file: Option<&IgnoreFile>| {
            rules.within(&self.path, file.map_or(&[], |file| &file.patterns))
        };
        if live != recorded || self.recorded.is_some() {
            self.recorded = Some(within(self.recorded.as_ref().unwrap_or(&self.live), recorded));
        }
        self.live = within(&self.live, live);
    }
}

struct Child {
    path: String,
    kind: Kind,
    is_utf8: bool,
    verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Undecided,
    PassOver(Standing),
    Inspect(Standing),
}

struct Walker<'a> {
    job: Job<'a>,
    own_paths: Vec<String>,
    option_rules: Rules,
    recorded: Option<foldhash::HashMap<&'a str, &'a IgnoreFile>>,
    is_wanted: &'a (dyn Fn(&str) -> bool + Sync),
    meter: Meter<'a>,
    entries: AtomicUsize,
    path_bytes: AtomicUsize,
}

impl Walker<'_> {
    /// Lists a directory, and gives the subdirectories to visit.
    fn visit<'c>(&self, cursor: &mut Cursor, mut visit: Visit, cache: &Cache<'c>) -> Result<(Listing<'c>, Vec<Visit>)> {
        let mut listing = Listing { prefix: path::join(&visit.path, ""), ..Listing::default() };
        let listed = cursor.dir(&visit.path).and_then(|dir| Ok((dir, Names::read(dir, &visit.path, cache)?)));
        let Some((dir, names)) = unless_vanished(listed).context("list", &visit.path)? else {
            return Ok((listing, Vec::new()));
        };
        let names = listing.names.insert(names);
        // The job may reach its own store through a wrapper, or use another one, so a store is known by what it holds.
        listing.is_store = is_store(dir, names);
        if listing.is_store {
            let is_top = visit.path.is_empty();
            return if is_top { Err(Error::WorkspaceIsStore(self.job.dir.into())) } else { Ok((listing, Vec::new())) };
        }
        let mut children = Vec::with_capacity(16);
        children.extend(names.iter().map(|Name { name, kind, is_utf8 }| Child {
            path: [&listing.prefix, name].concat(),
            kind,
            is_utf8,
            verdict: Verdict::Undecided,
        }));
        let path_bytes = children.iter().map(|child| child.path.len()).sum();
        if self.entries.fetch_add(children.len(), Relaxed) + children.len() > limits::ENTRIES
            || self.path_bytes.fetch_add(path_bytes, Relaxed) + path_bytes > limits::ALL_PATH_BYTES
        {
            return Err(SnapshotError::WorkspaceTooLarge.into());
        }
        let name_start = listing.prefix.len();

        if let Some(recorded) = self.recorded.as_ref().filter(|_| visit.standing != Standing::Ignored) {
            let is_ignore_file =
                |child: &Child| child.kind == Kind::File && &child.path[name_start..] == IGNORE_FILE_NAME;
            listing.ignore_file =
                children.iter().any(is_ignore_file).then(|| read_ignore_file(dir, &visit.path)).transpose()?;
            visit.heed(listing.ignore_file.as_ref(), recorded.get(visit.path.as_str()).copied());
        }
        for child in &mut children {
            child.verdict = self.judge(&visit, child, &child.path[name_start..]);
        }
        self.ask_policy(&mut children)?;

        let (mut below, mut files, mut bytes) = (Vec::new(), 0, 0u64);
        listing.found.reserve_exact(children.len());
        for Child { path, kind, is_utf8, verdict } in children {
            let (Verdict::Inspect(mut standing) | Verdict::PassOver(mut standing)) = verdict else { continue };
            let mut stat = Stat::of_kind(kind);
            if let Verdict::Inspect(_) = verdict {
                if !is_utf8 {
                    return Err(Error::NameNotUtf8(path));
                }
                path::check_length(&path)?;
                if kind == Kind::Dir {
                    let (live, recorded) = (visit.live.clone(), visit.recorded.clone());
                    below.push(Visit { path: path.clone(), standing, live, recorded });
                } else {
                    match unless_vanished(dir.stat(&path[name_start..])).context("read", &path)? {
                        Some(current) => stat = current,
                        None => continue,
                    }
                    if matches!(stat.kind, Kind::Dir | Kind::Special) {
                        standing = Standing::LeftAlone;
                    }
                    (files, bytes) = (files + 1, bytes.saturating_add(stat.stamp.size));
                }
            }
            listing.found.push(Found { path, stat, standing });
        }
        // The queue gives the newest first. Listings that come nearly in order are quick to sort.
        below.reverse();
        self.meter.advance(files, bytes)?;
        Ok((listing, below))
    }

    /// Decides what needs no callback.
    fn judge(&self, parent: &Visit, Child { path, kind, .. }: &Child, name: &str) -> Verdict {
        let is_dir = *kind == Kind::Dir;
        let mut rules = [&self.option_rules, &parent.live].into_iter().chain(&parent.recorded);
        if self.own_paths.contains(path) {
            Verdict::PassOver(Standing::Store)
        } else if *kind == Kind::Special || self.job.policy.always_excludes(path) {
            Verdict::PassOver(Standing::LeftAlone)
        } else if !is_dir && is_temporary(name) {
            Verdict::PassOver(Standing::Leftover)
        } else if parent.standing == Standing::Ignored || rules.any(|rules| rules.ignores(path, is_dir)) {
            let verdict = if (self.is_wanted)(path) { Verdict::Inspect } else { Verdict::PassOver };
            verdict(Standing::Ignored)
        } else if self.job.policy.has_callbacks() {
            Verdict::Undecided
        } else {
            Verdict::Inspect(Standing::Selected)
        }
    }

    fn ask_policy(&self, children: &mut [Child]) -> Result<()> {
        let kind_of = |child: &Child| if child.kind == Kind::Dir { snapshot::Kind::Dir } else { snapshot::Kind::File };
        let mut undecided: Vec<_> = children.iter_mut().filter(|child| child.verdict == Verdict::Undecided).collect();
        for batch in undecided.chunks_mut(QUESTIONS_AT_ONCE) {
            let questions = batch.iter().map(|child| (child.path.clone(), kind_of(child))).collect();
            let answers: Vec<Answers> = self.job.caller.select(questions)?;
            assert_eq!(answers.len(), batch.len(), "each path has an answer");
            for (child, mut answer) in batch.iter_mut().zip(answers) {
                child.verdict = match self.job.policy.select(&child.path, kind_of(child), &mut answer) {
                    selection if selection.hides(kind_of(child)) => Verdict::PassOver(Standing::LeftAlone),
                    Selection::Selected => Verdict::Inspect(Standing::Selected),
                    _ => Verdict::Inspect(Standing::Unselected),
                };
            }
        }
        Ok(())
    }
}

fn read_ignore_file(dir: &Dir, parent: &str) -> Result<IgnoreFile> {
    let path = path::join(parent, IGNORE_FILE_NAME);
    let mut content = Vec::with_capacity(4096);
    let read =
        dir.open_file(IGNORE_FILE_NAME).and_then(|file| file.take(IGNORE_BYTES as u64 + 1).read_to_end(&mut content));
    unless_vanished(read).context("read", &path)?;
    if content.len() > IGNORE_BYTES {
        return Err(Error::IgnoreTooLarge(path));
    }
    Ok(IgnoreFile::parse(parent, &content))
}
