//! The embedded blob store. `docs/directories.md` describes its files.
//!
//! An idle store holds no descriptor, thread or lock: only what it has read of the index.

pub mod blocks;
mod claim;
mod collect;
pub mod index;
mod key;
mod locked;
mod pack;
mod read;
mod session;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use claim::Hold;
pub use collect::{Collected, DEFAULT_GRACE, Keep};
use foldhash::HashMap;
use index::Index;
use key::BlobId;
pub use key::Key;
pub(super) use locked::open_or_create;
use locked::{FileLock, INDEX, LOCK, write_index};
use pack::Batch;
use read::Reader;
pub use read::Verified;
pub use session::Session;

use super::blobs::append_piece;
use super::error::{Context, Error, Result};
use super::limits::WHOLE_BLOB_BYTES;
use super::listing::Names;
use super::parallel::{threads_for, try_map};
use super::platform::{Dir, create_private_directory, read_exact_at, sync_directory};
use super::wall_clock;
use crate::snapshot::{Digest, SnapshotError};

const PACKS: &str = "packs";
const CLAIMS: &str = "claims";
const CACHE: &str = "cache";
const PACK_SUFFIX: &str = ".pack";

/// Whether a directory is a store that has been opened where it is. A backup of its index and packs is only files.
pub(super) fn is_store(dir: &Dir, names: &Names) -> bool {
    let mut start = [0; index::MAGIC.len()];
    [PACKS, INDEX, LOCK].iter().all(|name| names.contains(name))
        && dir.open_file(INDEX).and_then(|file| read_exact_at(&file, &mut start, 0)).is_ok()
        && start == *index::MAGIC
}

pub struct Store {
    root: PathBuf,
    index: Mutex<Index>,
    /// When each of this process's holds began.
    holds: Mutex<Vec<u64>>,
    latest_time: AtomicU64,
}

impl Store {
    /// Creates the store if it is missing.
    pub fn open(path: &Path) -> Result<Self> {
        create_private_directory(path).context("create", path)?;
        let root = fs::canonicalize(path).context("open", path)?;
        let store = Self { root, index: Mutex::default(), holds: Mutex::default(), latest_time: AtomicU64::new(0) };
        store.create_index_if_new()?;
        drop(store.lock()?);
        // Copying tools drop empty directories.
        for folder in [PACKS, CLAIMS].map(|name| store.root.join(name)).iter().filter(|folder| !folder.is_dir()) {
            create_private_directory(folder).context("create", folder)?;
        }
        Ok(store)
    }

    fn create_index_if_new(&self) -> Result<()> {
        let _lock = FileLock::on_store(&self.root)?;
        let index = self.root.join(INDEX);
        if index.try_exists().context("open", &index)? {
            return Ok(());
        }
        // With a new index, the next collection would remove every pack.
        let packs = self.root.join(PACKS);
        if fs::read_dir(&packs).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::NotAStore(index));
        }
        create_private_directory(&packs).context("create", &packs)?;
        write_index(&self.root, &[])?;
        // The directories above may be new too. One that cannot be read was not made just now.
        self.root.ancestors().skip(1).take_while(|parent| sync_directory(parent).is_ok()).for_each(drop);
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.root.join(CACHE)
    }

    /// The size of each blob that is there. Asking counts as reusing it.
    pub fn head(&self, keys: &[Key]) -> Result<Vec<Option<u64>>> {
        self.reuse(keys.iter().map(Key::id))
    }

    fn reuse(&self, ids: impl Iterator<Item = BlobId>) -> Result<Vec<Option<u64>>> {
        let mut locked = self.lock()?;
        let mut pack_lengths = HashMap::default();
        let mut slots = Vec::new();
        let size_of = |id: BlobId| {
            let (record, slot) = locked.index.find(&id).filter(|(record, _)| !record.is_corrupt)?;
            let measure = |pack: &u64| self.pack_length(*pack);
            (*pack_lengths.entry(record.place.pack).or_insert_with_key(measure) >= record.place.end()).then(|| {
                slots.push(slot);
                record.size
            })
        };
        let sizes = ids.map(size_of).collect();
        locked.mark_used(slots)?;
        Ok(sizes)
    }

    /// Each blob's content, or why it cannot be had.
    pub fn get(&self, keys: &[Key]) -> Result<Vec<Result<Option<Vec<u8>>>>> {
        drop(self.lock()?);
        let reader = Reader::new(self);
        let get_one = |key: &Key| {
            let Some(located) = reader.locate(&key.id())? else { return Ok(None) };
            if located.record.size > WHOLE_BLOB_BYTES {
                return Err(Error::TooLargeForMemory(key.text()));
            }
            let mut content = Vec::new();
            reader.read(&located, &mut |block| {
                append_piece(&mut content, block);
                Ok(())
            })?;
            Ok(Some(content))
        };
        try_map(keys, threads_for(keys.len()), || (), |(), key| Ok(get_one(key)))
    }

    /// Stores the blobs with one flush. One whose content is not what its key says is refused, and the rest go on.
    pub fn put(&self, blobs: &[(Key, Vec<u8>)]) -> Result<Vec<Result<()>>> {
        let (batch, reader) = (Batch::new(self), Reader::new(self));
        let last_of_key: HashMap<_, _> = blobs.iter().map(|blob| (blob.0.id(), blob)).collect();
        let present = self.reuse(blobs.iter().map(|(key, _)| key.id()))?;
        let is_intact = |key: &Key| {
            reader
                .locate(&key.id())
                .is_ok_and(|found| found.is_some_and(|found| reader.read(&found, &mut |_| Ok(())).is_ok()))
        };
        let put_one = |(): &mut (), &(blob, is_present): &(&(Key, Vec<u8>), bool)| {
            let (key, content) = blob;
            let digest = Digest::of(content);
            let is_needed = match key {
                Key::Content(_, named) if *named != digest => {
                    return Ok(Err(SnapshotError::InvalidBlobContent(key.text()).into()));
                }
                Key::Content(..) => !(is_present && is_intact(key)),
                Key::Named(_) => std::ptr::eq(last_of_key[&key.id()], blob),
            };
            if !is_needed {
                Ok(Ok(()))
            } else if content.len() > 4 * blocks::BLOCK_SIZE {
                self.put_chunks(key, &digest, content.chunks(blocks::BLOCK_SIZE).map(Ok)).map(Ok)
            } else {
                batch.add(key, &digest, content).map(Ok)
            }
        };
        let work: Vec<_> = blobs.iter().zip(present.iter().map(Option::is_some)).collect();
        let outcomes = try_map(&work, threads_for(work.len()), || (), put_one)?;
        batch.publish()?;
        Ok(outcomes)
    }

    fn pack_path(&self, pack: u64) -> PathBuf {
        self.root.join(PACKS).join(format!("{pack:016x}{PACK_SUFFIX}"))
    }

    /// Zero if it is missing.
    fn pack_length(&self, pack: u64) -> u64 {
        fs::metadata(self.pack_path(pack)).map_or(0, |metadata| metadata.len())
    }

    fn pack_id(file_name: &OsStr) -> Option<u64> {
        let digits = file_name.to_str()?.strip_suffix(PACK_SUFFIX).filter(|digits| digits.len() == 16)?;
        u64::from_str_radix(digits, 16).ok()
    }

    /// The wall clock, except that it only goes forward, so that nothing seems older than the hold that covers it.
    fn now(&self) -> u64 {
        self.latest_time.fetch_max(wall_clock(), Relaxed);
        self.latest_time.fetch_add(1, Relaxed)
    }
}
