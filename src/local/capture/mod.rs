//! Capturing a directory: walk it, take from the cache what has not changed, and read and store the rest.

mod file;
mod recall;
mod stream;

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use file::{Reading, Stored};
use recall::Recall;

use super::Job;
use super::cache::{Cache, CacheFile};
use super::caller::{Meter, Phase};
use super::error::{Context, Error, Result};
use super::limits::{IGNORE_BYTES, REDACTED_RANGES};
use super::parallel::try_map;
use super::platform::Kind;
use super::snapshot::{RedactedRange, Settings, Snapshot, is_custom};
use super::tree::{Tree, unless_vanished};
use super::walk::{Found, Standing, walk};
use crate::snapshot::{Content, DEFAULT_MODE, Entry, FileEntry, Manifest, SnapshotError, path};

/// Past this, a capture marks its blobs as used once more, so that their grace period counts from its end.
const LONG_CAPTURE: Duration = Duration::from_millis(50);

pub struct CaptureOptions {
    pub ignore: Vec<String>,
    pub gitignore: bool,
}

pub fn capture(job: Job, options: CaptureOptions) -> Result<Snapshot> {
    let CaptureOptions { ignore, gitignore } = options;
    if ignore.iter().map(String::len).sum::<usize>() > IGNORE_BYTES {
        return Err(Error::IgnoreTooLarge("ignore".into()));
    }
    let started = Instant::now();
    let tree = Tree::open(job.dir)?.ok_or(SnapshotError::MissingWorkspace)?;
    tree.locate(job.own_folders)?;
    let cache_folder = job.cache_folder.filter(|_| !job.has_redact);
    let cache_file = cache_folder.map(|folder| CacheFile::open(folder, &tree)).transpose()?;

    let custom_policy = is_custom(job.policy, job.has_redact);
    let mut settings = Settings { ignore, gitignore: gitignore.then(Vec::new), custom_policy };
    let cache = cache_file.as_ref().map(|file| Cache::parse(&file.bytes)).unwrap_or_default();
    let mut walked = walk(job, &tree, &settings, &cache, &|_| false)?;
    walked.found.retain(|found| found.standing == Standing::Selected);
    settings.gitignore = gitignore.then_some(walked.ignore_files);
    check_settings(job, &settings)?;

    let found = walked.found;
    let recall = cache_file.as_ref().map(|file| Recall::new(job, file, cache, &found));
    let mut stored = match &recall {
        Some(recall) => recall.unchanged(job, &found)?,
        None => found.iter().map(|_| None).collect(),
    };
    store_the_rest(job, &tree, &found, &mut stored)?;
    if unless_vanished(tree.root.is_at(&tree.path)).context("open", job.dir)? != Some(true) {
        return Err(SnapshotError::MissingWorkspace.into());
    }
    job.blobs.flush()?;
    if started.elapsed() > LONG_CAPTURE {
        job.blobs.retain(&stored.iter().flatten().map(|stored| stored.digest).collect::<Vec<_>>())?;
    }
    if let Some(recall) = recall {
        recall.save(job, &walked.names, &found, &stored);
    }
    assemble(found, stored, settings)
}

/// Patterns are kept as they are, like paths, so they too must hold no secret.
fn check_settings(job: Job, settings: &Settings) -> Result<()> {
    let files = settings.gitignore.iter().flatten();
    let texts = files.flat_map(|file| file.patterns.iter().chain([&file.dir])).chain(&settings.ignore);
    texts.into_iter().try_for_each(|text| Ok(job.redactor.check_name("ignore pattern", text.as_bytes())?))
}

/// Fills in `stored` for each file that is still there.
fn store_the_rest(job: Job, tree: &Tree, found: &[Found], stored: &mut [Option<Stored>]) -> Result<()> {
    let size_of = |position: &usize| found[*position].stat.stamp.size;
    let mut unread = Vec::new();
    for (position, found) in found.iter().enumerate().filter(|(position, _)| stored[*position].is_none()) {
        // A path from the cache passed these checks with the same secrets.
        job.redactor.check_name("path", found.path.as_bytes())?;
        path::check(&found.path)?;
        if found.stat.kind != Kind::Dir {
            unread.push(position);
        }
    }
    // Large files go first, so that no thread is left with one at the end.
    unread.sort_by_key(|position| Reverse(size_of(position) >> 20));

    let meter = Meter::start(job.caller, Phase::Store, unread.iter().map(size_of))?;
    let reading = Reading::new(job);
    let store_one = |cursor: &mut _, position: &usize| {
        let mut progress = meter.file(size_of(position));
        let stored = reading.store(cursor, &found[*position], &mut progress)?;
        progress.finish()?;
        Ok(stored)
    };
    for (position, result) in unread.iter().zip(try_map(&unread, job.blobs.threads(), || tree.cursor(), store_one)?) {
        stored[*position] = result;
    }
    meter.finish()
}

fn assemble(found: Vec<Found>, stored: Vec<Option<Stored>>, settings: Settings) -> Result<Snapshot> {
    let (mut entries, mut redacted) = (Vec::with_capacity(found.len()), Vec::new());
    for (Found { path, stat, .. }, stored) in found.into_iter().zip(stored) {
        let content = match stored {
            None if stat.kind == Kind::Dir => Content::Dir,
            None => continue,
            Some(Stored { stat, digest, size, ranges, .. }) => {
                if redacted.len() + ranges.len() > REDACTED_RANGES {
                    return Err(Error::TooManyRanges(path));
                }
                redacted.extend(ranges.into_iter().map(|range| RedactedRange { path: path.clone(), range }));
                let link = stat.kind == Kind::Link;
                Content::File(FileEntry {
                    digest,
                    size,
                    link,
                    mode: if link { DEFAULT_MODE } else { stat.mode.into() },
                })
            }
        };
        entries.push(Entry { path, content });
    }
    Ok(Snapshot { manifest: Manifest::from_walk(entries), redacted, settings })
}
