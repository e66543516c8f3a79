//! Finds the few places where a pattern could end, while reading only part of the bytes.
//!
//! A pattern of `n` bytes covers one of any `n - 3` consecutive 4-byte grams. So the sieve tests
//! one gram per stride against the grams near the patterns' ends, and confirms a hit on a
//! pattern's last bytes. Its speed hardly depends on how many patterns there are.

use std::ops::{ControlFlow, Range};

use foldhash::HashMap;

const GRAM_BYTES: usize = 4;
pub(super) const TAIL_BYTES: usize = 8;
const MAX_STRIDE: usize = u16::BITS as usize;
/// Slots per gram in the table. More mean fewer false hits, until the table leaves the cache.
const SLOTS_PER_GRAM: usize = 64;
const TABLE_BITS: Range<u32> = 10..21;

pub(super) struct Sieve {
    gram_bytes: usize,
    tail_bytes: usize,
    stride: usize,
    /// A bit per hash of a gram.
    table: Box<[u64]>,
    table_shift: u32,
    /// For each gram, a bit for each distance at which a pattern ends after it.
    distances: HashMap<u64, u16>,
    /// The patterns that end in each tail.
    tails: HashMap<u64, Vec<u32>>,
}

impl Sieve {
    /// Takes non-empty patterns and their ids. `None` when there are none.
    pub fn new(patterns: &[(u32, &[u8])]) -> Option<Self> {
        let shortest = patterns.iter().map(|(_, bytes)| bytes.len()).min()?;
        let gram_bytes = shortest.min(GRAM_BYTES);
        let stride = (shortest - gram_bytes + 1).min(MAX_STRIDE);
        let slots = (patterns.len() * stride * SLOTS_PER_GRAM).next_power_of_two();
        let table_bits = slots.ilog2().clamp(TABLE_BITS.start, TABLE_BITS.end);
        let mut sieve = Self {
            gram_bytes,
            tail_bytes: shortest.min(TAIL_BYTES),
            stride,
            table: vec![0; (1 << table_bits) / 64].into(),
            table_shift: u32::BITS - table_bits,
            distances: HashMap::default(),
            tails: HashMap::default(),
        };
        for &(id, bytes) in patterns {
            sieve.tails.entry(last(bytes, sieve.tail_bytes)).or_default().push(id);
            for distance in 0..stride {
                let gram = last(&bytes[..bytes.len() - distance], gram_bytes);
                let slot = sieve.slot(gram as u32);
                sieve.table[slot / 64] |= 1 << (slot % 64);
                *sieve.distances.entry(gram).or_default() |= 1 << distance;
            }
        }
        Some(sieve)
    }

    /// Calls `visit`, in order, with each offset in `ends` at which patterns may end, and their ids.
    pub fn scan(
        &self,
        bytes: &[u8],
        ends: Range<usize>,
        visit: &mut dyn FnMut(usize, &[u32]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut gram_end = ends.start.max(self.gram_bytes);
        while let Some(hit) = self.next_hit(&bytes[..ends.end - 1], gram_end) {
            let gram = last(&bytes[..hit], self.gram_bytes);
            let mut distances = self.distances.get(&gram).copied().unwrap_or(0);
            while distances != 0 {
                let end = hit + distances.trailing_zeros() as usize;
                distances &= distances - 1;
                if (self.tail_bytes..ends.end).contains(&end)
                    && let Some(ids) = self.tails.get(&last(&bytes[..end], self.tail_bytes))
                {
                    visit(end, ids)?;
                }
            }
            gram_end = hit + self.stride;
        }
        ControlFlow::Continue(())
    }

    /// The end of the first sampled gram, from `gram_end` on, that the table may hold.
    fn next_hit(&self, bytes: &[u8], mut gram_end: usize) -> Option<usize> {
        if gram_end < GRAM_BYTES {
            return (gram_end <= bytes.len()).then_some(gram_end);
        }
        let unused_bits = (GRAM_BYTES - self.gram_bytes) * 8;
        while let Some(gram) = bytes.get(..gram_end)?.last_chunk::<GRAM_BYTES>() {
            let slot = self.slot(u32::from_le_bytes(*gram) >> unused_bits);
            if self.table[slot / 64] & (1 << (slot % 64)) != 0 {
                return Some(gram_end);
            }
            gram_end += self.stride;
        }
        None
    }

    fn slot(&self, gram: u32) -> usize {
        const GOLDEN_RATIO: u32 = 0x9e37_79b1;
        (gram.wrapping_mul(GOLDEN_RATIO) >> self.table_shift) as usize
    }
}

/// The last `count` bytes, at most eight, as a little-endian number.
fn last(bytes: &[u8], count: usize) -> u64 {
    match bytes.last_chunk::<8>() {
        Some(word) => u64::from_le_bytes(*word) >> ((8 - count) * 8),
        None => bytes.iter().rev().take(count).fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
