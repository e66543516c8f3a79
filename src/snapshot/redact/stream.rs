//! Redaction of a file that arrives in pieces.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Found, Redaction, Redactor};

/// How much is searched at a time. It bounds the list of matches, and stays in the cache.
const BLOCK_BYTES: usize = 64 * 1024;

/// Redacts one file, with the same result however the file is split.
///
/// It holds no reference to its [`Redactor`], so that it can be kept between calls. Give every
/// call the same one.
#[derive(Default)]
pub struct RedactionStream {
    /// The offset in the file of the next window.
    base: u64,
    /// Every match that ends at or before this offset has been found.
    searched: u64,
    /// Matched bytes, left as they are while another match could overlap them.
    pending: VecDeque<Range<u64>>,
    ranges: Option<Vec<Redaction>>,
    zeroed: Option<Vec<Range<u64>>>,
    /// The bytes that [`Self::push`] has not passed on.
    held: Vec<u8>,
}

impl RedactionStream {
    /// A stream that also records what it zeroes. The default one does not.
    pub fn recording() -> Self {
        Self { ranges: Some(Vec::new()), ..Self::default() }
    }

    /// A stream that lists the spans that it zeroes, for a caller that has its own copy of the file.
    pub fn listing() -> Self {
        Self { zeroed: Some(Vec::new()), ..Self::default() }
    }

    /// What a listing stream has zeroed since the last call.
    pub fn take_zeroed(&mut self) -> Vec<Range<u64>> {
        self.zeroed.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Redacts in place, and returns how many bytes at the front of `window` are final: all of
    /// them if `is_last`, and otherwise all but [`Redactor::holdback`] at most. The next window
    /// must start with the rest, unchanged.
    pub fn advance(&mut self, redactor: &Redactor, window: &mut [u8], is_last: bool) -> usize {
        let reach = redactor.reach();
        // A match waits for the byte after it, which may be a base64 edge.
        let limit = if is_last { window.len() } else { window.len().saturating_sub(1) };
        let mut searched = (self.searched - self.base) as usize;
        while searched < limit {
            let block_end = limit.min(searched + BLOCK_BYTES.max(reach));
            self.search(redactor, window, searched + 1..block_end + 1);
            searched = block_end;
            self.zero(window, searched.saturating_sub(reach));
        }
        let ready = if is_last { window.len() } else { searched.saturating_sub(reach) };
        self.zero(window, ready);
        self.searched = self.base + searched as u64;
        self.base += ready as u64;
        ready
    }

    /// Like [`Self::advance`], but keeps the unfinished bytes itself, and hands `emit` the final ones.
    pub fn push<T>(&mut self, redactor: &Redactor, piece: &[u8], is_last: bool, emit: impl FnOnce(&[u8]) -> T) -> T {
        let mut window = std::mem::take(&mut self.held);
        window.extend_from_slice(piece);
        let ready = self.advance(redactor, &mut window, is_last);
        let emitted = emit(&window[..ready]);
        window.drain(..ready);
        self.held = window;
        emitted
    }

    /// How many ranges it has recorded so far.
    pub fn range_count(&self) -> usize {
        self.ranges.as_ref().map_or(0, Vec::len)
    }

    /// What a recording stream zeroed, in the file's order.
    pub fn into_ranges(self) -> Vec<Redaction> {
        self.ranges.unwrap_or_default()
    }

    fn search(&mut self, redactor: &Redactor, window: &[u8], ends: Range<usize>) {
        for Found { span: local, secret, form, .. } in redactor.find(window, ends) {
            let mut span = self.base + local.start as u64..self.base + local.end as u64;
            if let Some(ranges) = &mut self.ranges {
                let secret = redactor.secrets[secret].name.clone();
                let between_zeros = window[..local.start].ends_with(&[0]) && window[local.end - 1] == 0;
                Redaction { offset: span.start, length: span.end - span.start, secret, form }
                    .record(ranges, between_zeros);
            }
            while let Some(last) = self.pending.back().filter(|last| last.end >= span.start) {
                span = last.start.min(span.start)..last.end.max(span.end);
                self.pending.pop_back();
            }
            self.pending.push_back(span);
        }
    }

    /// Zeroes the matched bytes in `window[..until]`.
    fn zero(&mut self, window: &mut [u8], until: usize) {
        let until = self.base + until as u64;
        while let Some(span) = self.pending.front_mut().filter(|span| span.start < until) {
            let end = span.end.min(until);
            window[(span.start - self.base) as usize..(end - self.base) as usize].fill(0);
            if let Some(zeroed) = &mut self.zeroed {
                zeroed.push(span.start..end);
            }
            span.start = end;
            if span.is_empty() {
                self.pending.pop_front();
            }
        }
    }
}
