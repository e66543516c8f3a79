//! The store's lock, and what may be done only under it: reading and writing the index and the times of use.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::MutexGuard;

use super::Store;
use super::index::{self, BadHeader, FORMAT_VERSION, HEADER_SIZE, Index, Record};
use crate::local::error::{Context, Error, Result};
use crate::local::parallel::lock;
use crate::local::platform::{read_exact_at, sync_directory, write_all_at};
use crate::local::random_id;

pub const INDEX: &str = "index";
const NEXT_INDEX: &str = "index.next";
pub const LOCK: &str = "lock";
/// When each slot's blob was last reused. Never flushed.
const USES: &str = "uses";
const TIME_SIZE: usize = size_of::<u64>();
/// Slots this close together are stamped by one read and one write.
const NEARBY_SLOTS: usize = 512;

/// Released outright when dropped: closing is not enough while a forked child shares the descriptor.
pub struct FileLock(pub File);

impl FileLock {
    pub fn on_store(root: &Path) -> Result<Self> {
        let path = root.join(LOCK);
        let file = open_or_create(&path).context("open", &path)?;
        loop {
            match file.lock() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => return outcome.map(|()| Self(file)).context("lock", &path),
            }
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub fn open_or_create(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Replaces the index in one step, with a new generation.
pub fn write_index(root: &Path, records: &[Record]) -> Result<()> {
    let mut bytes = index::encode_header(random_id());
    records.iter().for_each(|record| record.encode(&mut bytes));
    let next = root.join(NEXT_INDEX);
    let written = File::create(&next).and_then(|mut file| {
        file.write_all(&bytes)?;
        file.sync_data()?;
        fs::rename(&next, root.join(INDEX))
    });
    if written.is_err() {
        let _ = fs::remove_file(&next);
    }
    written.context("write", &next)?;
    sync_directory(root).context("flush", root)?;
    // A crash before this leaves times against the wrong slots, which can only make a blob seem newer.
    let uses = root.join(USES);
    File::create(&uses).map(drop).context("write", &uses)
}

/// The store, locked against every other thread and process, with its index up to date.
pub struct Locked<'a> {
    pub store: &'a Store,
    _file_lock: FileLock,
    pub index: MutexGuard<'a, Index>,
}

impl Store {
    pub(super) fn lock(&self) -> Result<Locked<'_>> {
        let index = lock(&self.index);
        let mut locked = Locked { store: self, _file_lock: FileLock::on_store(&self.root)?, index };
        locked.catch_up()?;
        Ok(locked)
    }
}

impl Locked<'_> {
    fn catch_up(&mut self) -> Result<()> {
        let path = self.store.root.join(INDEX);
        let file = File::open(&path).context("open", &path)?;
        let length = file.metadata().context("read", &path)?.len();
        let mut header = [0; HEADER_SIZE];
        let header = &mut header[..length.min(HEADER_SIZE as u64) as usize];
        read_exact_at(&file, header, 0).context("read", &path)?;
        let generation = index::decode_header(header).map_err(|bad| match bad {
            BadHeader::Damaged => Error::NotAStore(path.clone()),
            BadHeader::Version(found) => Error::StoreVersion { path: path.clone(), found, known: FORMAT_VERSION },
        })?;
        if generation != self.index.generation || length < self.index.byte_length() {
            *self.index = Index::new(generation);
        }
        let mut log = vec![0; (length - self.index.byte_length()) as usize];
        read_exact_at(&file, &mut log, self.index.byte_length()).context("read", &path)?;
        self.index.read_log(&log);
        Ok(())
    }

    /// Publishes records, whose blobs must be flushed already.
    pub fn append(&mut self, records: &[Record]) -> Result<()> {
        let mut bytes = Vec::new();
        records.iter().for_each(|record| record.encode(&mut bytes));
        let path = self.store.root.join(INDEX);
        let file = OpenOptions::new().write(true).open(&path).context("open", &path)?;
        let end = self.index.byte_length();
        if let Err(error) = write_all_at(&file, &bytes, end).and_then(|()| file.sync_data()) {
            let _ = file.set_len(end);
            return Err(error).context("write", &path);
        }
        records.iter().for_each(|record| self.index.push(*record));
        if std::mem::take(&mut self.index.may_be_unflushed) {
            sync_directory(&self.store.root).context("flush", &self.store.root)?;
        }
        Ok(())
    }

    pub fn replace_index(&mut self, records: &[Record]) -> Result<()> {
        write_index(&self.store.root, records)?;
        self.catch_up()
    }

    /// Notes that the blobs in `slots` are relied on from now.
    pub fn mark_used(&mut self, mut slots: Vec<usize>) -> Result<()> {
        if slots.is_empty() {
            return Ok(());
        }
        if self.index.may_be_unflushed {
            self.append(&[])?;
        }
        slots.sort_unstable();
        let path = self.store.root.join(USES);
        stamp_slots(&path, &slots, self.store.now()).context("write", &path)
    }

    /// Tells when the blob with a record and slot was last written or reused.
    pub fn last_uses(&self) -> Result<impl Fn(&Record, usize) -> u64> {
        let path = self.store.root.join(USES);
        let uses = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            outcome => outcome.context("read", &path)?,
        };
        Ok(move |record: &Record, slot: usize| {
            let (times, _) = uses.as_chunks::<TIME_SIZE>();
            times.get(slot).map_or(0, |time| u64::from_le_bytes(*time)).max(record.written_at)
        })
    }

    /// Every blob's record, with `written_at` moved up to its last use.
    pub fn records_by_last_use(&self) -> Result<Vec<Record>> {
        let last_use = self.last_uses()?;
        let records = self.index.blobs();
        Ok(records.map(|(record, slot)| Record { written_at: last_use(record, slot), ..*record }).collect())
    }
}

fn stamp_slots(path: &Path, sorted_slots: &[usize], now: u64) -> io::Result<()> {
    let file = open_or_create(path)?;
    let length = file.metadata()?.len() as usize;
    for nearby in sorted_slots.chunk_by(|slot, next| next - slot <= NEARBY_SLOTS) {
        let (first, last) = (nearby[0], nearby[nearby.len() - 1]);
        let start = first * TIME_SIZE;
        let mut times = vec![[0; TIME_SIZE]; last - first + 1];
        let on_disk = length.saturating_sub(start).min(times.len() * TIME_SIZE);
        read_exact_at(&file, &mut times.as_flattened_mut()[..on_disk], start as u64)?;
        for slot in nearby {
            times[slot - first] = now.to_le_bytes();
        }
        write_all_at(&file, times.as_flattened(), start as u64)?;
    }
    Ok(())
}
