//! The stat cache: for each file and directory of a workspace, its stamp and what it held then.
//!
//! A stamp stands for content only if any later edit is sure to change it. So the file's change time must be older
//! than a time that the file system's own clock is known to have reached before the file was read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;

use super::bytes::{Fields, push_text, seal, unseal};
use super::error::{Context, Result};
use super::fingerprint::Fingerprint;
use super::listing::Names;
use super::platform::{self, Stamp, write_all_at};
use super::store::open_or_create;
use super::tree::Tree;
use super::wall_clock;
use crate::snapshot::Digest;

/// The last byte is the format's version. A cache in another format is started afresh.
const MAGIC: &[u8; 16] = b"turnkeep stats\n\x02";
const TYPICAL_ENTRY_BYTES: usize = 128;
const SUFFIX: &str = ".stats";
/// Longer than any file system's tick. FAT's is two seconds.
const LONGEST_TICK: Duration = Duration::from_secs(3);
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// After a power loss a file can have its new stamp and its old content, so a cache lasts for one boot.
static BOOT: LazyLock<Digest> = LazyLock::new(|| Digest::of(&platform::boot_id()));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cached<'a> {
    pub path: &'a str,
    pub stamp: Stamp,
    /// Of the content with `ranges` zeroed.
    pub digest: Digest,
    /// The zeroed ranges as JSON, or nothing if there are none.
    pub ranges: &'a str,
    /// When this stamp was first seen, if an edit could still have left it the same.
    pub unsure_since: Option<u64>,
}

impl Cached<'_> {
    pub fn vouches_for(&self, stamp: &Stamp) -> bool {
        self.unsure_since.is_none() && self.stamp == *stamp
    }
}

#[derive(Debug, Default)]
pub struct Cache<'a> {
    pub fingerprint: Option<Fingerprint>,
    /// In the order of their paths' bytes.
    entries: Vec<Cached<'a>>,
    /// By the directory's path: its stamp and its names.
    listings: HashMap<&'a str, (Stamp, &'a str)>,
}

impl<'a> Cache<'a> {
    /// Anything but an intact cache of this boot gives an empty one.
    pub fn parse(bytes: &'a [u8]) -> Self {
        let this_boot = |mut fields: Fields<'a>| {
            (fields.array()? == *MAGIC && fields.array()? == BOOT.0).then(|| Self::parse_body(fields.0))?
        };
        unseal(bytes).and_then(this_boot).unwrap_or_default()
    }

    /// Reads what lies between the boot's id and the checksum.
    pub fn parse_body(body: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(body);
        let fingerprint = Some(Fingerprint { salt: fields.array()?, hash: fields.array()? });
        let mut listings = HashMap::default();
        for _ in 0..fields.u32()? {
            listings.insert(fields.text()?, (take_stamp(&mut fields)?, fields.text()?));
        }
        let mut entries = Vec::with_capacity(fields.0.len() / TYPICAL_ENTRY_BYTES);
        while !fields.0.is_empty() {
            entries.push(Cached {
                path: fields.text()?,
                stamp: take_stamp(&mut fields)?,
                digest: Digest(fields.array()?),
                ranges: fields.text()?,
                unsure_since: Some(fields.u64()?).filter(|time| *time != 0),
            });
        }
        Some(Self { fingerprint, entries, listings })
    }

    /// The names in a directory, if it has not changed.
    pub fn listing(&self, path: &str, stamp: &Stamp) -> Option<&'a str> {
        self.listings.get(path).filter(|(cached, _)| cached == stamp).map(|(_, names)| *names)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Finds entries by path, at once if they are asked for in order.
    pub fn finder(&'a self) -> impl FnMut(&str) -> Option<&'a Cached<'a>> {
        let mut next = 0;
        move |path| {
            let position = match self.entries.get(next) {
                Some(entry) if entry.path == path => next,
                _ => self.entries.binary_search_by(|entry| entry.path.cmp(path)).ok()?,
            };
            next = position + 1;
            self.entries.get(position)
        }
    }
}

fn take_stamp(fields: &mut Fields) -> Option<Stamp> {
    let (device, inode, size) = (fields.u64()?, fields.u64()?, fields.u64()?);
    Some(Stamp { device, inode, size, modified: fields.i64()?, changed: fields.i64()? })
}

fn push_stamp(out: &mut Vec<u8>, stamp: &Stamp) {
    for field in [stamp.device, stamp.inode, stamp.size, stamp.modified as u64, stamp.changed as u64] {
        out.extend(field.to_le_bytes());
    }
}

pub(super) struct CacheEncoder(Vec<u8>);

impl CacheEncoder {
    pub fn new(fingerprint: &Fingerprint, listings: &[&Names], capacity: usize) -> Self {
        let mut out = Vec::with_capacity(capacity);
        out.extend([MAGIC.as_slice(), &BOOT.0, &fingerprint.salt, &fingerprint.hash].concat());
        out.extend((listings.len() as u32).to_le_bytes());
        for Names { path, stamp, text } in listings {
            push_text(&mut out, path);
            push_stamp(&mut out, stamp);
            push_text(&mut out, text);
        }
        Self(out)
    }

    pub fn push(&mut self, Cached { path, stamp, digest, ranges, unsure_since }: &Cached) {
        let out = &mut self.0;
        push_text(out, path);
        push_stamp(out, stamp);
        out.extend(digest.0);
        push_text(out, ranges);
        out.extend(unsure_since.unwrap_or(0).to_le_bytes());
    }
}

/// A workspace's cache, open for a capture. It is rewritten in place: a torn or mixed write fails the checksum.
pub(super) struct CacheFile {
    file: File,
    pub bytes: Vec<u8>,
    /// The cache file's own stamp, which tells the time on its file system.
    opened: Stamp,
    stamps_directories: bool,
}

fn file_name(tree: &Tree) -> String {
    hex::encode(&Digest::of(tree.path.as_os_str().as_encoded_bytes()).0[..16]) + SUFFIX
}

impl CacheFile {
    pub fn open(folder: &Path, tree: &Tree) -> Result<Self> {
        let path = folder.join(file_name(tree));
        let open = || -> io::Result<Self> {
            let mut file = match open_or_create(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    platform::create_private_directory(folder).and_then(|()| open_or_create(&path))?
                }
                outcome => outcome?,
            };
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            // If this fails, as on a full disk, the stamp tells an earlier time, which is safe.
            let _ = write_all_at(&file, &MAGIC[..1], 0);
            let (opened, stamps_directories) = (platform::stat_file(&file)?.stamp, platform::stamps_directories(&file));
            Ok(Self { file, bytes, opened, stamps_directories })
        };
        open().context("open", &path)
    }

    /// The bytes of a workspace's cache, or none.
    pub fn read(folder: &Path, tree: &Tree) -> Vec<u8> {
        fs::read(folder.join(file_name(tree))).unwrap_or_default()
    }

    /// Whether any later change to a directory's names is sure to change this stamp. Directories are read during the
    /// walk, when the only clock that is known is the cache file's.
    pub fn can_trust_directory(&self, stamp: &Stamp) -> bool {
        self.stamps_directories && stamp.device == self.opened.device && stamp.changed < self.opened.changed
    }

    /// To be called after the walk that saw `stamps`, and before any file is read.
    pub fn clocks<'a>(&self, stamps: impl Iterator<Item = &'a Stamp>) -> Clocks {
        Clocks::new(&self.opened, stamps, wall_clock())
    }

    /// A cache that cannot be saved costs only time, so the capture still succeeds.
    pub fn save(&self, CacheEncoder(mut bytes): CacheEncoder) {
        seal(&mut bytes, 0);
        let _ = write_all_at(&self.file, &bytes, 0).and_then(|()| self.file.set_len(bytes.len() as u64));
    }
}

/// For each device, a time that its clock had reached before any file was read.
pub(super) struct Clocks {
    reached: HashMap<u64, i64>,
    now: u64,
}

impl Clocks {
    /// The workspace is never written to, so on another device than the cache's, its newest file tells the time.
    fn new<'a>(cache_file: &Stamp, stamps: impl Iterator<Item = &'a Stamp>, now: u64) -> Self {
        let mut reached = HashMap::from_iter([(cache_file.device, cache_file.changed)]);
        // A change time in the future was left by a clock that has since been set back.
        for stamp in stamps.filter(|stamp| stamp.device != cache_file.device && stamp.changed <= now as i64) {
            let time = reached.entry(stamp.device).or_insert(stamp.changed);
            *time = stamp.changed.max(*time);
        }
        Self { reached, now }
    }

    /// [`Cached::unsure_since`] for a file that was just read. `earlier` is its entry in the old cache.
    pub fn unsure_since(&self, stamp: &Stamp, earlier: Option<&Cached>) -> Option<u64> {
        let first_seen = earlier.filter(|earlier| earlier.stamp == *stamp).and_then(|earlier| earlier.unsure_since);
        let is_older = self.reached.get(&stamp.device).is_some_and(|reached| stamp.changed < *reached);
        let tick_has_passed =
            first_seen.is_some_and(|seen| Duration::from_nanos(self.now.saturating_sub(seen)) > LONGEST_TICK);
        let is_sure = (is_older || tick_has_passed) && has_change_time(stamp);
        (!is_sure).then(|| first_seen.unwrap_or_else(wall_clock))
    }
}

/// A file system that keeps no change time gives none, or repeats a coarse modification time, which programs can set.
fn has_change_time(stamp: &Stamp) -> bool {
    const EXFAT_TICK: i64 = 10_000_000;
    stamp.changed > 0 && !(stamp.changed == stamp.modified && stamp.changed % EXFAT_TICK == 0)
}

/// Removes the caches of workspaces that have not been captured for a month.
pub(super) fn forget_unused_caches(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let idle = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if idle > Some(KEPT_UNUSED) && entry.file_name().to_string_lossy().ends_with(SUFFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    fn stamp(device: u64, changed: i64) -> Stamp {
        Stamp { device, inode: 1, size: 1, modified: 5, changed }
    }

    fn cached(stamp: Stamp, unsure_since: Option<u64>) -> Cached<'static> {
        Cached { path: "a", stamp, digest: Digest([1; 32]), ranges: "", unsure_since }
    }

    #[test]
    fn a_file_changed_in_the_capture_s_own_tick_is_not_trusted() {
        let clocks = Clocks::new(&stamp(1, 100), [stamp(1, 500)].iter(), 1000);
        assert_eq!(clocks.unsure_since(&stamp(1, 99), None), None);
        assert!(clocks.unsure_since(&stamp(1, 100), None).is_some());
        assert!(clocks.unsure_since(&stamp(1, 101), None).is_some());
    }

    #[test]
    fn another_device_is_judged_by_its_own_clock() {
        let seen = [stamp(2, 10), stamp(2, 20), stamp(2, 5000)];
        let clocks = Clocks::new(&stamp(1, 900), seen.iter(), 1000);
        assert_eq!(seen.map(|stamp| clocks.unsure_since(&stamp, None).is_none()), [true, false, false]);
    }

    #[test]
    fn the_newest_file_is_trusted_once_it_is_read_a_tick_after_it_was_first_seen() {
        let newest = stamp(2, 20);
        let at = |now| Clocks::new(&stamp(1, 900), [newest].iter(), now);
        let earlier = cached(newest, Some(SECOND));
        assert_eq!(at(3 * SECOND).unsure_since(&newest, Some(&earlier)), Some(SECOND));
        assert_eq!(at(5 * SECOND).unsure_since(&newest, Some(&earlier)), None);
        assert!(at(5 * SECOND).unsure_since(&stamp(2, 21), Some(&earlier)).is_some());
    }

    #[test]
    fn a_disk_without_change_times_is_never_trusted() {
        let clocks = Clocks::new(&stamp(1, i64::MAX), [].iter(), 1000);
        let fat = Stamp { modified: 2 * SECOND as i64, ..stamp(1, 2 * SECOND as i64) };
        assert!(clocks.unsure_since(&fat, None).is_some());
        assert!(clocks.unsure_since(&stamp(1, 0), None).is_some());
    }

    #[test]
    fn a_cache_with_any_byte_changed_or_missing_is_empty() {
        let entry = cached(stamp(1, 2), None);
        let mut encoder = CacheEncoder::new(&Fingerprint { salt: [1; 16], hash: [2; 32] }, &[], 0);
        encoder.push(&entry);
        let mut bytes = encoder.0;
        seal(&mut bytes, 0);
        assert_eq!(Cache::parse(&bytes).finder()("a"), Some(&entry));
        for position in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[position] ^= 1;
            assert!(Cache::parse(&changed).is_empty() && Cache::parse(&bytes[..position]).is_empty());
        }
    }
}
