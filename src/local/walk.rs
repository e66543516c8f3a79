//! The walk of a workspace, on all cores: what is in it, and what the policy and the ignore patterns say of each entry.

use std::borrow::Cow;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Job;
use super::caller::{Meter, Phase};
use super::error::{Context, Error, Result};
use super::ignore::{IGNORE_FILE_NAME, IgnoreFile, Rules};
use super::limits::IGNORE_BYTES;
use super::parallel::{cores, on_threads};
use super::platform::{Dir, Kind, Stat};
use super::queue::Queue;
use super::snapshot::Settings;
use super::tree::{Cursor, Tree, is_temporary, unless_vanished};
use crate::snapshot::{self, Answers, Selection, SnapshotError, limits, path};

/// How many paths the policy's callbacks are asked about in one turn of the event loop.
const QUESTIONS_AT_ONCE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Selected,
    /// A directory that is entered, but has no entry of its own.
    Unselected,
    /// Neither captured nor removed.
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

#[derive(Default)]
pub struct Walked {
    /// In the order of their paths' bytes.
    pub found: Vec<Found>,
    pub ignore_files: Vec<IgnoreFile>,
}

/// Walks `tree`, heeding `settings` and, if it lists ignore files, the live ones too.
/// An ignored path is looked at only if `is_wanted`.
pub fn walk(job: Job, tree: &Tree, settings: &Settings, is_wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<Walked> {
    let walker = Walker {
        job,
        own_paths: tree.locate(job.own_folders)?,
        option_rules: Rules::default().within("", &settings.ignore),
        recorded: settings.gitignore.as_ref().map(|files| files.iter().map(|file| (&*file.dir, file)).collect()),
        is_wanted,
        meter: Meter::start(job.caller, Phase::Scan, std::iter::empty())?,
        seen: AtomicUsize::new(0),
    };
    let top = Visit {
        path: String::new(),
        standing: Standing::Unselected,
        live: Rules::default(),
        recorded: Rules::default(),
    };
    let queue = Queue::new(top);
    // Threads that wait for JavaScript share its turns, so more of them take fewer.
    let threads = if job.policy.has_callbacks() { cores().max(8) } else { cores() };
    let shares = on_threads(threads, || -> Result<Walked> {
        let (mut cursor, mut share) = (tree.cursor(), Walked::default());
        while let Some((visit, turn)) = queue.take() {
            turn.finish(walker.visit(&mut cursor, visit, &mut share)?);
        }
        share.found.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        Ok(share)
    });

    let mut walked = Walked::default();
    for share in shares {
        let share = share?;
        walked.found.extend(share.found);
        walked.ignore_files.extend(share.ignore_files);
    }
    // A stable sort merges the sorted shares.
    walked.found.sort_by(|left, right| left.path.cmp(&right.path));
    walked.ignore_files.sort_by(|left, right| left.dir.cmp(&right.dir));
    walker.meter.finish()?;
    Ok(walked)
}

/// A directory to list.
struct Visit {
    path: String,
    /// `LeftAlone` if it is ignored, and so is all that it holds.
    standing: Standing,
    live: Rules,
    recorded: Rules,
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
    seen: AtomicUsize,
}

impl Walker<'_> {
    /// Adds a directory and its files to `share`, and gives its subdirectories.
    fn visit(&self, cursor: &mut Cursor, mut visit: Visit, share: &mut Walked) -> Result<Vec<Visit>> {
        let listed = cursor.dir(&visit.path).and_then(|dir| Ok((dir, list(dir, &visit.path)?)));
        let Some((dir, mut children)) = unless_vanished(listed).context("list", &visit.path)? else {
            return Ok(Vec::new());
        };
        if self.seen.fetch_add(children.len(), Relaxed) + children.len() > limits::ENTRIES {
            return Err(SnapshotError::WorkspaceTooLarge.into());
        }
        let name_start = if visit.path.is_empty() { 0 } else { visit.path.len() + 1 };

        if let Some(recorded) = self.recorded.as_ref().filter(|_| visit.standing != Standing::LeftAlone) {
            if let Some(file) = recorded.get(visit.path.as_str()) {
                visit.recorded = visit.recorded.within(&visit.path, &file.patterns);
            }
            if children.iter().any(|child| child.kind == Kind::File && &child.path[name_start..] == IGNORE_FILE_NAME) {
                let file = read_ignore_file(dir, &visit.path)?;
                visit.live = visit.live.within(&visit.path, &file.patterns);
                share.ignore_files.push(file);
            }
        }
        for child in &mut children {
            child.verdict = self.judge(&visit, child, &child.path[name_start..]);
        }
        self.ask_policy(&mut children)?;

        let (mut below, mut files, mut bytes) = (Vec::new(), 0, 0u64);
        for Child { path, kind, is_utf8, verdict } in children {
            let (Verdict::Inspect(standing) | Verdict::PassOver(standing)) = verdict else { continue };
            if verdict == Verdict::PassOver(standing) {
                share.found.push(Found { path, stat: Stat::of_kind(kind), standing });
                continue;
            }
            if !is_utf8 {
                return Err(Error::NameNotUtf8(path));
            }
            path::check_length(&path)?;
            if kind == Kind::Dir {
                below.push(Visit { path, standing, live: visit.live.clone(), recorded: visit.recorded.clone() });
            } else if let Some(stat) = unless_vanished(dir.stat(&path[name_start..])).context("read", &path)? {
                let standing =
                    if matches!(stat.kind, Kind::File | Kind::Link) { standing } else { Standing::LeftAlone };
                (files, bytes) = (files + 1, bytes.saturating_add(stat.stamp.size));
                share.found.push(Found { path, stat, standing });
            }
        }
        if !visit.path.is_empty() {
            share.found.push(Found { path: visit.path, stat: Stat::of_kind(Kind::Dir), standing: visit.standing });
        }
        self.meter.advance(files, bytes)?;
        Ok(below)
    }

    /// Decides what needs no callback.
    fn judge(&self, parent: &Visit, Child { path, kind, .. }: &Child, name: &str) -> Verdict {
        let is_dir = *kind == Kind::Dir;
        let rules = [&self.option_rules, &parent.live, &parent.recorded];
        if *kind == Kind::Special || self.job.policy.always_excludes(path) || self.own_paths.contains(path) {
            Verdict::PassOver(Standing::LeftAlone)
        } else if !is_dir && is_temporary(name) {
            Verdict::PassOver(Standing::Leftover)
        } else if parent.standing == Standing::LeftAlone || rules.iter().any(|rules| rules.ignores(path, is_dir)) {
            let verdict = if (self.is_wanted)(path) { Verdict::Inspect } else { Verdict::PassOver };
            verdict(Standing::LeftAlone)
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

fn list(dir: &Dir, parent: &str) -> std::io::Result<Vec<Child>> {
    let mut children = Vec::new();
    dir.list(|name, kind| {
        let name = String::from_utf8_lossy(name);
        // If the kind cannot be had, the entry counts as a file, and inspecting it reports why.
        let kind = kind.unwrap_or_else(|| dir.stat(&name).map_or(Kind::File, |stat| stat.kind));
        let is_utf8 = matches!(name, Cow::Borrowed(_));
        children.push(Child { path: path::join(parent, &name), kind, is_utf8, verdict: Verdict::Undecided });
    })?;
    Ok(children)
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
