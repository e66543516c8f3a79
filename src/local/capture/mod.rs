//! Capturing a directory: walk it, take from the cache what has not changed, and read and store the rest.

mod file;
mod stream;

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use file::{Basis, Reading, Stored};

use super::Job;
use super::cache::{Cache, CacheEncoder, CacheFile, Cached, Clocks};
use super::caller::{Meter, Phase};
use super::error::{Context, Error, Result};
use super::fingerprint::Fingerprint;
use super::limits::{IGNORE_BYTES, REDACTED_RANGES};
use super::parallel::try_map;
use super::platform::Kind;
use super::snapshot::{RedactedRange, Settings, Snapshot};
use super::tree::{Tree, unless_vanished};
use super::walk::{Found, Standing, walk};
use crate::snapshot::{Content, DEFAULT_MODE, Entry, FileEntry, Manifest, SnapshotError, path};

/// Past this, a capture marks its blobs as used once more, so that their grace period counts from its end.
const LONG_CAPTURE: Duration = Duration::from_millis(50);

pub struct CaptureOptions {
    pub ignore: Vec<String>,
    pub gitignore: bool,
    pub custom_policy: bool,
    /// The policy has a `redact` callback, whose output no cache can know.
    pub has_redact: bool,
}

pub fn capture(job: Job, options: CaptureOptions) -> Result<Snapshot> {
    let CaptureOptions { ignore, gitignore, custom_policy, has_redact } = options;
    if ignore.iter().map(String::len).sum::<usize>() > IGNORE_BYTES {
        return Err(Error::IgnoreTooLarge("ignore".into()));
    }
    let started = Instant::now();
    let tree = Tree::open(job.dir)?.ok_or(SnapshotError::MissingWorkspace)?;
    tree.locate(job.own_folders)?;
    let cache_folder = job.cache_folder.filter(|_| !has_redact);
    let cache_file = cache_folder.map(|folder| CacheFile::open(folder, &tree)).transpose()?;

    let mut settings = Settings { ignore, gitignore: gitignore.then(Vec::new), custom_policy };
    let mut walked = walk(job, &tree, &settings, &|_| false)?;
    walked.found.retain(|found| found.standing == Standing::Selected);
    settings.gitignore = gitignore.then_some(walked.ignore_files);
    check_settings(job, &settings)?;

    let found = walked.found;
    let recall = cache_file.as_ref().map(|file| Recall::new(job, file, &found));
    let mut stored = match &recall {
        Some(recall) => recall.unchanged(job, &found)?,
        None => found.iter().map(|_| None).collect(),
    };
    let unchanged = stored.iter().flatten().count();
    let read_any = store_the_rest(job, &tree, has_redact, &found, &mut stored)?;
    if unless_vanished(tree.root.is_at(&tree.path)).context("open", job.dir)? != Some(true) {
        return Err(SnapshotError::MissingWorkspace.into());
    }
    job.blobs.flush()?;
    if started.elapsed() > LONG_CAPTURE {
        job.blobs.retain(&stored.iter().flatten().map(|stored| stored.digest).collect::<Vec<_>>())?;
    }
    if let Some(recall) = recall.filter(|recall| read_any || recall.cache.len() != unchanged) {
        recall.save(&found, &stored);
    }
    assemble(found, stored, settings)
}

/// Patterns are kept as they are, like paths, so they too must hold no secret.
fn check_settings(job: Job, settings: &Settings) -> Result<()> {
    let files = settings.gitignore.iter().flatten();
    let texts = files.flat_map(|file| file.patterns.iter().chain([&file.dir])).chain(&settings.ignore);
    texts.into_iter().try_for_each(|text| Ok(job.redactor.check_name("ignore pattern", text.as_bytes())?))
}

/// Fills in `stored` for each file that is still there, and says whether there was any to read.
fn store_the_rest(
    job: Job,
    tree: &Tree,
    has_redact: bool,
    found: &[Found],
    stored: &mut [Option<Stored>],
) -> Result<bool> {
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
    let reading = Reading::new(job, has_redact);
    let store_one = |cursor: &mut _, position: &usize| {
        let mut progress = meter.file(size_of(position));
        let stored = reading.store(cursor, &found[*position], &mut progress)?;
        progress.finish()?;
        Ok(stored)
    };
    for (position, result) in unread.iter().zip(try_map(&unread, job.blobs.threads(), || tree.cursor(), store_one)?) {
        stored[*position] = result;
    }
    meter.finish()?;
    Ok(!unread.is_empty())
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

/// One capture's use of the stat cache.
struct Recall<'a> {
    file: &'a CacheFile,
    /// Empty if it was made with other secrets.
    cache: Cache<'a>,
    fingerprint: Fingerprint,
    clocks: Clocks,
}

impl<'a> Recall<'a> {
    fn new(job: Job, file: &'a CacheFile, found: &[Found]) -> Self {
        let clocks = file.clocks(found.iter().map(|found| &found.stat.stamp));
        let cache = Cache::parse(&file.bytes);
        let fingerprint = Fingerprint::of(job.redactor, cache.fingerprint.map(|known| known.salt));
        let cache = if cache.fingerprint == Some(fingerprint) { cache } else { Cache::default() };
        Self { file, cache, fingerprint, clocks }
    }

    /// What each entry holds, if the cache vouches for it and the store still has its blob.
    fn unchanged(&self, job: Job, found: &[Found]) -> Result<Vec<Option<Stored>>> {
        let mut find = self.cache.finder();
        let recall = |Found { path, stat, .. }: &Found| {
            if stat.kind == Kind::Dir {
                return None;
            }
            let cached = find(path).filter(|cached| cached.vouches_for(&stat.stamp))?;
            let ranges =
                if cached.ranges.is_empty() { Vec::new() } else { serde_json::from_str(cached.ranges).ok()? };
            Some(Stored { stat: *stat, digest: cached.digest, size: stat.stamp.size, ranges, basis: Basis::Cache })
        };
        let mut stored: Vec<_> = found.iter().map(recall).collect();
        let digests: Vec<_> = stored.iter().flatten().map(|stored| stored.digest).collect();
        for (slot, is_there) in stored.iter_mut().filter(|slot| slot.is_some()).zip(job.blobs.reuse(&digests)?) {
            slot.take_if(|_| !is_there);
        }
        Ok(stored)
    }

    fn save(&self, found: &[Found], stored: &[Option<Stored>]) {
        let mut encoder = CacheEncoder::new(&self.fingerprint, self.file.bytes.len() + 4096);
        let mut find = self.cache.finder();
        for (Found { path, .. }, stored) in found.iter().zip(stored) {
            let Some(Stored { stat, digest, ranges, basis, .. }) = stored else { continue };
            let unsure_since = match basis {
                Basis::Cache => None,
                Basis::Steady => self.clocks.unsure_since(&stat.stamp, find(path)),
                Basis::Uncacheable => continue,
            };
            let ranges = if ranges.is_empty() { String::new() } else { serde_json::json!(ranges).to_string() };
            encoder.push(&Cached { path, stamp: stat.stamp, digest: *digest, ranges: &ranges, unsure_since });
        }
        self.file.save(encoder);
    }
}
