//! Claims: empty files that a process keeps locked while it works. The system frees a dead process's locks.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use super::locked::{FileLock, Locked};
use super::{CLAIMS, Store};
use crate::local::error::{Context, Result};
use crate::local::parallel::lock;
use crate::local::random_id;

const PACK_PREFIX: &str = "pack-";
const HOLD_PREFIX: &str = "since-";

pub struct Claim {
    path: PathBuf,
    _lock: FileLock,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The claims whose owners are alive.
#[derive(Default)]
pub struct LiveClaims {
    pub packs: Vec<u64>,
    pub oldest_hold: Option<u64>,
}

impl Locked<'_> {
    fn claim(&self, name: String) -> Result<Option<Claim>> {
        let path = self.store.root.join(CLAIMS).join(name);
        let file = match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            outcome => outcome.context("create", &path)?,
        };
        file.lock().context("lock", &path)?;
        Ok(Some(Claim { path, _lock: FileLock(file) }))
    }

    /// The sole right to extend or remove a pack, unless someone else has it.
    pub fn claim_pack(&self, pack: u64) -> Result<Option<Claim>> {
        self.claim(format!("{PACK_PREFIX}{pack:016x}"))
    }

    /// Also removes the claims of processes that have died.
    pub fn live_claims(&self) -> Result<LiveClaims> {
        let folder = self.store.root.join(CLAIMS);
        let mut live = LiveClaims::default();
        for entry in fs::read_dir(&folder).context("list", &folder)? {
            let entry = entry.context("list", &folder)?;
            let (name, path) = (entry.file_name(), entry.path());
            let number_after = |prefix| u64::from_str_radix(name.to_str()?.strip_prefix(prefix)?.get(..16)?, 16).ok();
            let (pack, hold) = (number_after(PACK_PREFIX), number_after(HOLD_PREFIX));
            if pack.or(hold).is_none() {
                continue;
            }
            let file = match File::options().write(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                outcome => outcome.context("open", &path)?,
            };
            match file.try_lock() {
                Ok(()) => drop(Claim { path, _lock: FileLock(file) }),
                Err(TryLockError::Error(error)) => return Err(error).context("lock", &path),
                Err(TryLockError::WouldBlock) => {
                    live.packs.extend(pack);
                    live.oldest_hold = live.oldest_hold.into_iter().chain(hold).min();
                }
            }
        }
        Ok(live)
    }
}

/// While this lasts, no process collects a blob that was written or reused since it began.
pub struct Hold {
    store: Arc<Store>,
    since: u64,
    _claim: Option<Claim>,
}

impl Store {
    pub fn hold(self: &Arc<Self>) -> Result<Hold> {
        let locked = self.lock()?;
        let since = self.now();
        let claim = locked.claim(format!("{HOLD_PREFIX}{since:016x}-{:016x}", random_id()))?;
        lock(&self.holds).push(since);
        Ok(Hold { store: Arc::clone(self), since, _claim: claim })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&self.store.holds).retain(|since| *since != self.since);
    }
}
