//! Which files differ from the snapshot, and what goes into their zeroed ranges.

use std::fs::File;
use std::io::{self, ErrorKind};

use super::Ranges;
use crate::local::Job;
use crate::local::cache::Cache;
use crate::local::caller::{FileMeter, Meter, Phase};
use crate::local::error::{Context, Error, Result};
use crate::local::parallel::{cores, try_map};
use crate::local::platform::{Dir, KEEPS_MODES, Kind, Stat, has_vanished, read_exact_at, stat_file};
use crate::local::snapshot::RedactedRange;
use crate::local::tree::{Cursor, Tree};
use crate::local::walk::Found;
use crate::snapshot::{Digest, Entry, FileEntry, Hasher, Manifest, Redaction, RestorePlan};

const CHUNK_SIZE: u64 = 1 << 20;

/// A file or link that is not yet as the snapshot has it.
pub struct Update<'a> {
    pub path: &'a str,
    pub entry: &'a Entry,
    pub file: &'a FileEntry,
    /// Its content is right and no other name shares it, so its blob is not needed.
    pub only_mode: bool,
    /// Bytes for its zeroed ranges, each with its offset, to be written in this order.
    pub patches: Vec<(u64, Vec<u8>)>,
}

/// What the workspace has at a file's path.
enum Live {
    Different,
    /// The same outside the zeroed ranges. For each of those: what it holds, unless it is zero there too.
    Same(Vec<Option<Vec<u8>>>),
}

struct Candidate<'a> {
    entry: &'a Entry,
    file: &'a FileEntry,
    ranges: &'a [&'a Redaction],
    stat: Option<&'a Stat>,
}

/// Gives the updates, and the ranges that will be zero after them.
pub fn compare<'a>(
    job: Job,
    tree: Option<&Tree>,
    cache: &Cache,
    manifest: &'a Manifest,
    ranges: &'a Ranges,
    found: &'a [Found],
    plan: &RestorePlan,
) -> Result<(Vec<Update<'a>>, Vec<RedactedRange>)> {
    let mut find = cache.finder();
    let mut outcome = Outcome { job, updates: Vec::new(), unfilled: Vec::new() };
    let mut unread = Vec::new();
    for write in &plan.writes {
        let entry = &manifest.entries()[write.entry];
        let Some(file) = entry.file() else { continue };
        let ranges = ranges.get(entry.path.as_str()).map_or(&[][..], Vec::as_slice);
        let candidate = Candidate { entry, file, ranges, stat: write.replaces.map(|position| &found[position].stat) };
        let Some(stat) = candidate.stat.filter(|stat| file.link || stat.stamp.size == file.size) else {
            outcome.add(&candidate, Live::Different);
            continue;
        };
        // With nothing zeroed, a cached digest is the file's own, whichever secrets the cache was made with.
        match find(&entry.path).filter(|cached| cached.vouches_for(&stat.stamp) && cached.ranges.is_empty()) {
            Some(cached) if ranges.is_empty() && cached.digest == file.digest => {
                outcome.add(&candidate, Live::Same(Vec::new()));
            }
            _ => unread.push(candidate),
        }
    }

    let meter = Meter::start(job.caller, Phase::Compare, unread.iter().map(|candidate| candidate.file.size))?;
    if let Some(tree) = tree {
        let inspect = |cursor: &mut Cursor, candidate: &Candidate| {
            let mut progress = meter.file(candidate.file.size);
            let live = match read_live(cursor, candidate, &mut progress) {
                Err(Error::Disk { source, .. }) if is_replaceable(&source) => Live::Different,
                outcome => outcome?,
            };
            progress.finish().map(|()| live)
        };
        for (candidate, live) in unread.iter().zip(try_map(&unread, cores(), || tree.cursor(), inspect)?) {
            outcome.add(candidate, live);
        }
    }
    meter.finish()?;
    Ok((outcome.updates, outcome.unfilled))
}

/// A file that has gone, has shrunk or may not be read can still be replaced.
fn is_replaceable(error: &io::Error) -> bool {
    has_vanished(error) || matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::PermissionDenied)
}

struct Outcome<'job, 'a> {
    job: Job<'job>,
    updates: Vec<Update<'a>>,
    unfilled: Vec<RedactedRange>,
}

impl<'a> Outcome<'_, 'a> {
    fn add(&mut self, &Candidate { entry, file, ranges, stat }: &Candidate<'a>, live: Live) {
        let (is_same, held) = match live {
            Live::Same(held) => (true, held),
            Live::Different => (false, vec![None; ranges.len()]),
        };
        let (mut patches, mut kept) = (Vec::new(), Vec::new());
        for (&range, held) in ranges.iter().zip(held) {
            match held {
                Some(bytes) => kept.push((range.offset, bytes)),
                None => match self.job.redactor.original(range) {
                    Some(bytes) => patches.push((range.offset, bytes)),
                    None => self.unfilled.push(RedactedRange { path: entry.path.clone(), range: range.clone() }),
                },
            }
        }
        let has_right_content = is_same && patches.is_empty();
        let has_right_mode = file.link || !KEEPS_MODES || stat.is_some_and(|stat| u32::from(stat.mode) == file.mode);
        if has_right_content && has_right_mode {
            return;
        }
        let only_mode = has_right_content && stat.is_some_and(|stat| !stat.has_other_names);
        // Where ranges overlap, a kept one has zeros that a filled one must cover.
        kept.append(&mut patches);
        self.updates.push(Update { path: &entry.path, entry, file, only_mode, patches: kept });
    }
}

fn read_live(cursor: &mut Cursor, candidate: &Candidate, progress: &mut FileMeter) -> Result<Live> {
    let Candidate { entry: Entry { path, .. }, file: wanted, ranges, .. } = *candidate;
    if wanted.link {
        let target = cursor.at(path, Dir::read_link).context("read", path)?;
        return Ok(if Digest::of(&target) == wanted.digest { Live::Same(Vec::new()) } else { Live::Different });
    }
    let file = cursor.at(path, Dir::open_file).context("read", path)?;
    let stat = stat_file(&file).context("read", path)?;
    if stat.kind != Kind::File || stat.stamp.size != wanted.size {
        return Ok(Live::Different);
    }

    let mut hasher = Hasher::default();
    let mut buffer = vec![0; CHUNK_SIZE.min(wanted.size) as usize];
    let mut upcoming = ranges;
    for start in (0..wanted.size).step_by(CHUNK_SIZE as usize) {
        let end = wanted.size.min(start + CHUNK_SIZE);
        let chunk = &mut buffer[..(end - start) as usize];
        read_exact_at(&file, chunk, start).context("read", path)?;
        upcoming = &upcoming[upcoming.iter().take_while(|range| range.end() <= start).count()..];
        for range in upcoming.iter().take_while(|range| range.offset < end).filter(|range| range.end() > start) {
            chunk[(range.offset.max(start) - start) as usize..(range.end().min(end) - start) as usize].fill(0);
        }
        hasher.update(chunk);
        progress.advance(chunk.len())?;
    }
    if hasher.finish() != wanted.digest {
        return Ok(Live::Different);
    }
    let held = (0..ranges.len()).map(|position| read_range(&file, ranges, position));
    Ok(Live::Same(held.collect::<io::Result<_>>().context("read", path)?))
}

/// What a range holds, unless the part that it shares with no neighbour is zero.
fn read_range(file: &File, ranges: &[&Redaction], position: usize) -> io::Result<Option<Vec<u8>>> {
    let range = ranges[position];
    let mut bytes = vec![0; range.length as usize];
    read_exact_at(file, &mut bytes, range.offset)?;
    let start = ranges[..position].last().map_or(0, |before| before.end().saturating_sub(range.offset));
    let end = ranges.get(position + 1).map_or(range.length, |after| range.length.min(after.offset - range.offset));
    let own = if start < end { &bytes[start as usize..end as usize] } else { &bytes };
    Ok(own.iter().any(|byte| *byte != 0).then_some(bytes))
}
