//! Reading and storing one file, which may be changing meanwhile.

use std::fs::File;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashSet;

use super::stream::{Pass, read_part};
use crate::local::Job;
use crate::local::caller::FileMeter;
use crate::local::error::{Context, Error, Result};
use crate::local::limits::{REDACTED_RANGES, WHOLE_BLOB_BYTES};
use crate::local::parallel::lock;
use crate::local::platform::{Dir, Kind, Stat, has_writer, stat_file, wait_for_writes};
use crate::local::tree::{Cursor, unless_vanished};
use crate::local::walk::Found;
use crate::snapshot::{Digest, Redaction};

/// A larger file is streamed: once for its digest, and again if the store lacks it.
const SMALL_FILE: u64 = 2 << 20;
const ATTEMPTS: usize = 8;

/// How a file's content is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Cache,
    /// Its stamp was the same after it was read.
    Steady,
    /// Its stamp may not describe its content, as for a log that grew meanwhile or a file that is mapped for writing.
    Uncacheable,
}

pub struct Stored {
    pub stat: Stat,
    pub digest: Digest,
    pub size: u64,
    pub ranges: Vec<Redaction>,
    pub basis: Basis,
}

/// What the threads of one capture share.
pub struct Reading<'a> {
    job: Job<'a>,
    /// The small blobs that some thread has taken on.
    taken: Mutex<HashSet<Digest>>,
    /// Large blobs are stored one at a time, which bounds memory.
    large_turn: Mutex<()>,
    ranges: AtomicUsize,
}

impl<'a> Reading<'a> {
    pub fn new(job: Job<'a>) -> Self {
        Self { job, taken: Mutex::default(), large_turn: Mutex::default(), ranges: AtomicUsize::new(0) }
    }

    /// `None` if the file is gone.
    pub fn store(&self, cursor: &mut Cursor, found: &Found, progress: &mut FileMeter) -> Result<Option<Stored>> {
        let (path, mut stat) = (found.path.as_str(), found.stat);
        for _ in 0..ATTEMPTS {
            let attempt = match stat.kind {
                Kind::File => self.store_file(cursor, path, progress),
                Kind::Link => self.store_link(cursor, path, stat),
                Kind::Dir | Kind::Special => return Ok(None),
            };
            match attempt {
                Err(Error::KeptChanging(_)) => {}
                Ok(stored) if self.ranges.fetch_add(stored.ranges.len(), Relaxed) > REDACTED_RANGES => {
                    return Err(Error::TooManyRanges(path.into()));
                }
                outcome => return outcome.map(Some),
            }
            match unless_vanished(cursor.at(path, Dir::stat)).context("read", path)? {
                Some(now) => stat = now,
                None => return Ok(None),
            }
        }
        Err(changed(path))
    }

    fn store_link(&self, cursor: &mut Cursor, path: &str, stat: Stat) -> Result<Stored> {
        let target = match unless_vanished(cursor.at(path, Dir::read_link)) {
            // It is no longer a link.
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => None,
            outcome => outcome.context("read", path)?,
        };
        let target = target.ok_or_else(|| changed(path))?;
        self.job.redactor.check_name("link target", &target)?;
        let (digest, size) = (Digest::of(&target), target.len() as u64);
        self.put_small(&digest, target)?;
        // The cache takes a blob's size from the stamp, and not every system gives a link that size.
        let basis = if size == stat.stamp.size { Basis::Steady } else { Basis::Uncacheable };
        Ok(Stored { stat, digest, size, ranges: Vec::new(), basis })
    }

    fn store_file(&self, cursor: &mut Cursor, path: &str, progress: &mut FileMeter) -> Result<Stored> {
        let opened = unless_vanished(cursor.at(path, Dir::open_file)).context("read", path)?;
        let file = opened.ok_or_else(|| changed(path))?;
        let stat = stat_file(&file).context("read", path)?;
        if stat.kind != Kind::File {
            return Err(changed(path));
        }
        wait_for_writes(&file);
        let open = OpenFile { has_writer: has_writer(&file), file, path, stat };
        if stat.stamp.size <= SMALL_FILE {
            self.store_whole(&open)
        } else if self.job.has_redact {
            let _turn = lock(&self.large_turn);
            self.store_whole(&open)
        } else {
            self.store_streamed(&open, progress)
        }
    }

    fn store_whole(&self, open: &OpenFile) -> Result<Stored> {
        let mut content = open.read_whole()?;
        let basis = open.judge(|| Ok(open.read_whole()? == content))?;
        if self.job.has_redact {
            content = self.job.caller.redact(open.path, content)?;
        }
        let ranges = self.job.redactor.redact_recording(&mut content);
        let (digest, size) = (Digest::of(&content), content.len() as u64);
        self.put_small(&digest, content)?;
        Ok(Stored { stat: open.stat, digest, size, ranges, basis })
    }

    fn put_small(&self, digest: &Digest, content: Vec<u8>) -> Result<()> {
        let is_first = lock(&self.taken).insert(*digest);
        if is_first { self.job.blobs.put(digest, content) } else { Ok(()) }
    }

    fn store_streamed(&self, open: &OpenFile, progress: &mut FileMeter) -> Result<Stored> {
        let size = open.stat.stamp.size;
        if size > self.job.blobs.largest_blob() {
            return Err(Error::TooLargeForMemory(open.path.into()));
        }
        let new_pass = || Pass::new(&open.file, open.path, size, self.job.redactor);
        let mut read_through = || -> Result<Pass> {
            let mut pass = new_pass();
            while let Some(chunk) = pass.next_chunk()? {
                progress.advance(chunk.len() / 2)?;
            }
            Ok(pass)
        };
        let first = read_through()?;
        let digest = first.digest();
        let basis = open.judge(|| Ok(read_through()?.digest() == digest))?;

        // The key was fixed by the first pass, so content that differs now must end the upload in an error.
        let mut second = new_pass();
        let mut next_chunk = || match second.next_chunk()? {
            Some(chunk) => progress.advance(chunk.len() / 2).map(|()| Some(chunk)),
            None if second.digest() == digest => Ok(None),
            None => Err(changed(open.path)),
        };
        let _turn = lock(&self.large_turn);
        self.job.blobs.put_chunks(&digest, size, &mut std::iter::from_fn(|| next_chunk().transpose()))?;
        Ok(Stored { stat: open.stat, digest, size, ranges: first.into_ranges(), basis })
    }
}

fn changed(path: &str) -> Error {
    Error::KeptChanging(path.into())
}

struct OpenFile<'a> {
    file: File,
    path: &'a str,
    /// From before it was read.
    stat: Stat,
    /// Likewise. A writer that comes later changes the stamp with its first write.
    has_writer: bool,
}

impl OpenFile<'_> {
    fn read_whole(&self) -> Result<Vec<u8>> {
        if self.stat.stamp.size > WHOLE_BLOB_BYTES {
            return Err(Error::TooLargeForMemory(self.path.into()));
        }
        let mut content = vec![0; self.stat.stamp.size as usize];
        read_part(&self.file, self.path, &mut content, 0)?;
        Ok(content)
    }

    /// Decides whether what was just read is whole. A file may have been appended to, renamed or replaced meanwhile.
    fn judge(&self, reads_the_same: impl FnOnce() -> Result<bool>) -> Result<Basis> {
        let (before, after) = (self.stat.stamp, stat_file(&self.file).context("read", self.path)?.stamp);
        if after == before {
            Ok(if self.has_writer { Basis::Uncacheable } else { Basis::Steady })
        } else if after.size >= before.size && reads_the_same()? {
            Ok(Basis::Uncacheable)
        } else {
            Err(changed(self.path))
        }
    }
}
