//! The index: a header, then a log of fixed-size records. The last record of a blob holds.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::key::{BlobId, Space};
use crate::local::bytes::{Fields, seal, unseal};

pub const FORMAT_VERSION: u32 = 1;
pub const HEADER_SIZE: usize = 32;
pub const RECORD_SIZE: usize = 74;
pub const MAGIC: &[u8; 16] = b"turnkeep blobs\n\0";

#[derive(Debug, PartialEq, Eq)]
pub enum BadHeader {
    Damaged,
    Version(u32),
}

/// `generation` is new each time that the index is rewritten, which tells readers to start over.
pub fn encode_header(generation: u64) -> Vec<u8> {
    let mut out = [MAGIC.as_slice(), &FORMAT_VERSION.to_le_bytes(), &generation.to_le_bytes()].concat();
    seal(&mut out, 0);
    out
}

/// Gives the generation.
pub fn decode_header(bytes: &[u8]) -> Result<u64, BadHeader> {
    let mut fields = Fields(bytes.strip_prefix(MAGIC).ok_or(BadHeader::Damaged)?);
    match fields.u32() {
        Some(FORMAT_VERSION) => unseal(bytes).and(fields.u64()).ok_or(BadHeader::Damaged),
        Some(version) => Err(BadHeader::Version(version)),
        None => Err(BadHeader::Damaged),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub pack: u64,
    pub offset: u32,
    pub length: u64,
}

impl Place {
    pub fn end(self) -> u64 {
        self.length.saturating_add(self.offset.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: BlobId,
    /// The blob failed a check, so a capture should store it again.
    pub is_corrupt: bool,
    pub place: Place,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub written_at: u64,
}

impl Record {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([self.id.space as u8, self.is_corrupt.into()]);
        out.extend(self.id.digest);
        out.extend(self.place.pack.to_le_bytes());
        out.extend(self.place.offset.to_le_bytes());
        for field in [self.place.length, self.size, self.written_at] {
            out.extend(field.to_le_bytes());
        }
        seal(out, start);
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = unseal(bytes)?;
        let space = Space::from_byte(fields.u8()?)?;
        Some(Self {
            is_corrupt: fields.u8()? != 0,
            id: BlobId { space, digest: fields.array()? },
            place: Place { pack: fields.u64()?, offset: fields.u32()?, length: fields.u64()? },
            size: fields.u64()?,
            written_at: fields.u64()?,
        })
    }
}

/// What this process has read of the log. A slot is a record's position in it.
#[derive(Default)]
pub struct Index {
    pub generation: u64,
    /// By slot, with `None` for a damaged record. It ends with the last intact one: what follows on disk is a torn
    /// write, which the next one replaces.
    log: Vec<Option<Record>>,
    /// The slot of each blob's last record. A capture asks in the order of the log, which keeps this quick.
    current: HashTable<usize>,
    hasher: RandomState,
    /// Another process wrote records, and may have been killed before it flushed them.
    pub may_be_unflushed: bool,
}

impl Index {
    pub fn new(generation: u64) -> Self {
        Self { generation, may_be_unflushed: true, ..Self::default() }
    }

    pub fn slots(&self) -> usize {
        self.log.len()
    }

    pub fn damaged_slots(&self) -> usize {
        self.log.iter().filter(|record| record.is_none()).count()
    }

    pub fn byte_length(&self) -> u64 {
        (HEADER_SIZE + self.slots() * RECORD_SIZE) as u64
    }

    pub fn newest(&self) -> Option<&Record> {
        self.log.last()?.as_ref()
    }

    /// A blob's record and slot.
    pub fn find(&self, id: &BlobId) -> Option<(&Record, usize)> {
        let slot = *self.current.find(self.hasher.hash_one(id), |slot| id_at(&self.log, *slot) == Some(id))?;
        Some((self.log[slot].as_ref()?, slot))
    }

    /// Every blob's record and slot, in no order.
    pub fn blobs(&self) -> impl Iterator<Item = (&Record, usize)> {
        self.current.iter().filter_map(|slot| Some((self.log[*slot].as_ref()?, *slot)))
    }

    pub fn push(&mut self, record: Record) {
        let Self { log, current, hasher, .. } = self;
        let is_same_blob = |slot: &usize| id_at(log, *slot) == Some(&record.id);
        let rehash = |slot: &usize| id_at(log, *slot).map_or(0, |id| hasher.hash_one(id));
        current.entry(hasher.hash_one(record.id), is_same_blob, rehash).insert(log.len());
        log.push(Some(record));
    }

    /// Takes in the bytes that follow [`Self::byte_length`].
    pub fn read_log(&mut self, bytes: &[u8]) {
        let first_slot = self.slots();
        for (position, bytes) in bytes.chunks_exact(RECORD_SIZE).enumerate() {
            if let Some(record) = Record::decode(bytes) {
                self.log.resize(first_slot + position, None);
                self.may_be_unflushed = true;
                self.push(record);
            }
        }
    }
}

fn id_at(log: &[Option<Record>], slot: usize) -> Option<&BlobId> {
    log[slot].as_ref().map(|record| &record.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_of(count: u8) -> Vec<u8> {
        let mut log = Vec::new();
        for number in 0..count {
            let id = BlobId { space: Space::Files, digest: [number; 32] };
            let place = Place { pack: 7, offset: number.into(), length: 1 };
            Record { id, is_corrupt: false, place, size: 2, written_at: 3 }.encode(&mut log);
        }
        log
    }

    #[test]
    fn a_log_cut_anywhere_gives_its_whole_records() {
        let log = log_of(3);
        for length in 0..=log.len() {
            let mut index = Index::new(1);
            index.read_log(&log[..length]);
            assert_eq!((index.blobs().count(), index.damaged_slots()), (length / RECORD_SIZE, 0));
        }
    }

    #[test]
    fn a_damaged_record_costs_only_itself() {
        for position in RECORD_SIZE..2 * RECORD_SIZE {
            let mut log = log_of(3);
            log[position] ^= 1;
            let mut index = Index::new(1);
            index.read_log(&log);
            assert_eq!((index.blobs().count(), index.slots(), index.damaged_slots()), (2, 3, 1));
        }
    }

    #[test]
    fn a_header_tells_damage_from_a_later_version() {
        let mut header = encode_header(9);
        assert_eq!((header.len(), decode_header(&header)), (HEADER_SIZE, Ok(9)));
        header[20] ^= 1;
        assert_eq!(decode_header(&header), Err(BadHeader::Damaged));
        header[16] = 2;
        assert_eq!(decode_header(&header), Err(BadHeader::Version(2)));
    }
}
