//! Garbage collection. It holds the store's lock only to edit the index, so captures go on while it copies.

use std::fs::{self, File};
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::index::Record;
use super::key::{BlobId, Key, Space};
use super::locked::Locked;
use super::pack::{FULL_PACK, OpenPack};
use super::{PACKS, Store, blocks};
use crate::local::cache::forget_unused_caches;
use crate::local::error::{Context, Result};
use crate::local::parallel::lock;
use crate::local::platform::read_exact_at;

pub const DEFAULT_GRACE: Duration = Duration::from_secs(60 * 60);

pub struct Keep {
    listed: HashSet<BlobId>,
    /// Some snapshot did not say which artifacts it needs.
    pub all_artifacts: bool,
    /// Blobs last used at or after this time stay.
    used_since: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Collected {
    pub removed_blobs: usize,
    pub removed_bytes: u64,
    pub kept_blobs: usize,
}

impl Keep {
    /// Fixes the grace period's start, and spares whatever this process is capturing, as of this call.
    pub fn new(store: &Store, grace: Duration) -> Self {
        let grace_start = store.now().saturating_sub(u64::try_from(grace.as_nanos()).unwrap_or(u64::MAX));
        let used_since = lock(&store.holds).iter().copied().fold(grace_start, u64::min);
        Self { listed: HashSet::default(), all_artifacts: false, used_since }
    }

    pub fn add(&mut self, key: &Key) {
        if let Key::Content(..) = key {
            self.listed.insert(key.id());
        }
    }

    fn wants(&self, record: &Record) -> bool {
        record.written_at >= self.used_since
            || record.id.space == Space::Named
            || (record.id.space == Space::Artifacts && self.all_artifacts)
            || self.listed.contains(&record.id)
    }
}

/// A pack that no one was writing, and the blobs that it held.
struct IdlePack {
    id: u64,
    length: u64,
    blobs: Vec<Record>,
}

impl IdlePack {
    fn has_garbage(&self) -> bool {
        self.blobs.is_empty() || self.blobs.iter().map(|record| record.place.length).sum::<u64>() < self.length
    }
}

impl Store {
    pub fn collect_garbage(&self, mut keep: Keep, dry_run: bool) -> Result<Collected> {
        let mut locked = self.lock()?;
        let claims = locked.live_claims()?;
        keep.used_since = keep.used_since.min(claims.oldest_hold.unwrap_or(u64::MAX));
        let (kept, removed): (Vec<_>, Vec<_>) =
            locked.records_by_last_use()?.into_iter().partition(|record| keep.wants(record));
        let collected = Collected {
            removed_blobs: removed.len(),
            removed_bytes: removed.iter().map(|record| record.place.length).sum(),
            kept_blobs: kept.len(),
        };
        if dry_run {
            return Ok(collected);
        }
        let mut packs = self.idle_packs(&kept, &claims.packs)?;
        compact_index(&mut locked, kept)?;
        drop(locked);

        // Packs with nothing to copy go first, which makes room for copying the others.
        packs.sort_by_key(|pack| pack.blobs.len());
        let mut destination = None;
        for pack in packs.iter().filter(|pack| pack.has_garbage()) {
            self.evacuate(pack, &mut destination)?;
        }
        let mut locked = self.lock()?;
        let records = locked.records_by_last_use()?;
        compact_index(&mut locked, records)?;
        forget_unused_caches(&self.cache_folder());
        Ok(collected)
    }

    fn idle_packs(&self, records: &[Record], claimed: &[u64]) -> Result<Vec<IdlePack>> {
        let mut by_pack = HashMap::<u64, Vec<Record>>::default();
        for record in records {
            by_pack.entry(record.place.pack).or_default().push(*record);
        }
        let folder = self.root.join(PACKS);
        let mut packs = Vec::new();
        for entry in fs::read_dir(&folder).context("list", &folder)? {
            let entry = entry.context("list", &folder)?;
            let id = Self::pack_id(&entry.file_name()).filter(|id| !claimed.contains(id));
            if let (Some(id), Ok(metadata)) = (id, entry.metadata()) {
                packs.push(IdlePack { id, length: metadata.len(), blobs: by_pack.remove(&id).unwrap_or_default() });
            }
        }
        Ok(packs)
    }

    /// Moves a pack's blobs to `destination`, or to a new pack, and removes it.
    fn evacuate(&self, pack: &IdlePack, destination: &mut Option<u64>) -> Result<()> {
        let Some(_claim) = self.lock()?.claim_pack(pack.id)? else { return Ok(()) };
        let path = self.pack_path(pack.id);
        // A pack that has been extended since holds blobs that are not in the list.
        if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() == pack.length) {
            return Ok(());
        }
        let source = File::open(&path).context("open", &path)?;
        // What lies past the end of a truncated pack is lost already.
        let mut blobs: Vec<_> = pack.blobs.iter().filter(|record| record.place.end() <= pack.length).collect();
        blobs.sort_by_key(|record| record.place.offset);
        let mut remaining = blobs.into_iter().peekable();
        let mut buffer = vec![0; blocks::BLOCK_SIZE];
        while remaining.peek().is_some() {
            let mut target = OpenPack::open(&self.lock()?, *destination)?;
            *destination = Some(target.id);
            while let Some(record) = remaining.next_if(|_| target.length() < FULL_PACK) {
                for offset in (record.place.offset.into()..record.place.end()).step_by(buffer.len()) {
                    let piece = &mut buffer[..(record.place.end() - offset).min(blocks::BLOCK_SIZE as u64) as usize];
                    read_exact_at(&source, piece, offset).context("read", &path)?;
                    target.write(piece)?;
                }
                target.end_blob(record.id, record.size);
            }
            target.publish_as(|locked, copies| still_wanted(locked, pack.id, copies))?;
        }
        fs::remove_file(&path).context("remove", &path)
    }
}

/// The copies of blobs that were not replaced or removed meanwhile, each with its time of last use.
fn still_wanted(locked: &Locked, source: u64, copies: Vec<Record>) -> Result<Vec<Record>> {
    let last_use = locked.last_uses()?;
    let moved = |copy: Record| {
        let (current, slot) = locked.index.find(&copy.id).filter(|(current, _)| current.place.pack == source)?;
        Some(Record { place: copy.place, written_at: last_use(current, slot), ..*current })
    };
    Ok(copies.into_iter().filter_map(moved).collect())
}

fn compact_index(locked: &mut Locked, mut records: Vec<Record>) -> Result<()> {
    if records.len() == locked.index.slots() {
        return Ok(());
    }
    // Blobs that were written together are asked for together.
    records.sort_unstable_by_key(|record| (record.place.pack, record.place.offset));
    locked.replace_index(&records)
}
