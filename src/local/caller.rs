//! What a job asks of, and tells, whoever started it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::error::{Error, Result};
use super::parallel::lock;
use crate::snapshot::{Answers, Kind};

const REPORT_INTERVAL: Duration = Duration::from_millis(50);

/// Any thread may call these, and waits for the answer.
pub trait Caller: Sync {
    fn has_stopped(&self) -> bool;
    fn wants_progress(&self) -> bool;
    fn report(&self, progress: Progress) -> Result<()>;
    /// What the policy's callbacks say of each path.
    fn select(&self, paths: Vec<(String, Kind)>) -> Result<Vec<Answers>>;
    /// What the policy's `redact` makes of a file.
    fn redact(&self, path: &str, content: Vec<u8>) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Scan,
    Store,
    Compare,
    Verify,
    Write,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub phase: Phase,
    pub files: u64,
    pub total_files: u64,
    pub bytes: u64,
    pub total_bytes: u64,
}

/// Reports one phase at its start, at intervals and at its end. Each call is also where a stopped job ends.
pub struct Meter<'a> {
    caller: &'a dyn Caller,
    /// With the time of the last report.
    progress: Mutex<(Progress, Instant)>,
}

impl<'a> Meter<'a> {
    /// `sizes` are those of the files that the phase works on.
    pub fn start(caller: &'a dyn Caller, phase: Phase, sizes: impl Iterator<Item = u64>) -> Result<Self> {
        let (total_files, total_bytes) =
            sizes.fold((0, 0), |(files, bytes), size| (files + 1, size.saturating_add(bytes)));
        let progress = Progress { phase, files: 0, total_files, bytes: 0, total_bytes };
        let meter = Self { caller, progress: Mutex::new((progress, Instant::now())) };
        meter.add(0, 0, Duration::ZERO)?;
        Ok(meter)
    }

    pub fn advance(&self, files: u64, bytes: u64) -> Result<()> {
        self.add(files, bytes, REPORT_INTERVAL)
    }

    pub fn finish(self) -> Result<()> {
        self.add(0, 0, Duration::ZERO)
    }

    fn add(&self, files: u64, bytes: u64, interval: Duration) -> Result<()> {
        if self.caller.has_stopped() {
            return Err(Error::Stopped);
        }
        if !self.caller.wants_progress() {
            return Ok(());
        }
        let (progress, reported_at) = &mut *lock(&self.progress);
        progress.files += files;
        progress.bytes = progress.bytes.saturating_add(bytes);
        // A scan learns its totals as it goes.
        progress.total_files = progress.total_files.max(progress.files);
        progress.total_bytes = progress.total_bytes.max(progress.bytes);
        if reported_at.elapsed() >= interval {
            self.caller.report(*progress)?;
            *reported_at = Instant::now();
        }
        Ok(())
    }

    pub fn file(&self, size: u64) -> FileMeter<'_> {
        FileMeter { meter: self, left: size }
    }
}

/// Counts one file's size exactly once, however often it is read.
pub struct FileMeter<'a> {
    meter: &'a Meter<'a>,
    left: u64,
}

impl FileMeter<'_> {
    pub fn advance(&mut self, bytes: usize) -> Result<()> {
        let counted = self.left.min(bytes as u64);
        self.left -= counted;
        self.meter.advance(0, counted)
    }

    pub fn finish(self) -> Result<()> {
        self.meter.advance(1, self.left)
    }
}
