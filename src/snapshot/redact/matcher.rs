//! Finds the longest pattern that ends at each offset, in linear time.

use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::noncontiguous::NFA;

use super::sieve::{Sieve, TAIL_BYTES};

/// Bytes that may be compared, per byte searched, before the automaton takes over.
const COMPARISON_BUDGET: usize = 64;
/// What starting a comparison costs, in bytes compared.
const COMPARISON_OVERHEAD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Match {
    pub end: usize,
    pub pattern: usize,
}

pub(super) struct Matcher {
    patterns: Vec<Vec<u8>>,
    longest: usize,
    /// Short patterns have a sieve of their own, so that they do not blunt the main one.
    sieves: Vec<Sieve>,
    /// Slow to build and to run, and needed only where patterns nearly match all the time.
    automaton: OnceLock<NFA>,
}

impl Matcher {
    /// Takes non-empty patterns. Of equal ones, the first is reported.
    pub fn new(patterns: Vec<Vec<u8>>) -> Self {
        let (long, short): (Vec<_>, Vec<_>) =
            (0..).zip(patterns.iter().map(Vec::as_slice)).partition(|(_, bytes)| bytes.len() >= TAIL_BYTES);
        let sieves = [long, short].iter().filter_map(|group| Sieve::new(group)).collect();
        let longest = patterns.iter().map(Vec::len).max().unwrap_or(0);
        Self { patterns, longest, sieves, automaton: OnceLock::new() }
    }

    pub fn pattern(&self, id: usize) -> &[u8] {
        &self.patterns[id]
    }

    pub fn longest(&self) -> usize {
        self.longest
    }

    /// The matches that end at an offset in `ends`, in order.
    pub fn find(&self, bytes: &[u8], ends: Range<usize>) -> Vec<Match> {
        self.find_by_sieve(bytes, ends.clone()).unwrap_or_else(|| self.find_by_automaton(bytes, ends))
    }

    fn find_by_sieve(&self, bytes: &[u8], ends: Range<usize>) -> Option<Vec<Match>> {
        let mut budget = (ends.len() + self.longest + self.patterns.len()) * COMPARISON_BUDGET;
        let mut matches = Vec::new();
        for sieve in &self.sieves {
            let mut found = Vec::new();
            let mut compare = |end: usize, ids: &[u32]| {
                let mut best: Option<usize> = None;
                for id in ids.iter().map(|&id| id as usize) {
                    let pattern = self.pattern(id);
                    let Some(left) = budget.checked_sub(pattern.len() + COMPARISON_OVERHEAD) else {
                        return ControlFlow::Break(());
                    };
                    budget = left;
                    let is_longer = best.is_none_or(|best| pattern.len() > self.pattern(best).len());
                    if is_longer && bytes[..end].ends_with(pattern) {
                        best = Some(id);
                    }
                }
                found.extend(best.map(|pattern| Match { end, pattern }));
                ControlFlow::Continue(())
            };
            sieve.scan(bytes, ends.clone(), &mut compare).continue_value()?;
            matches = merge(matches, found);
        }
        Some(matches)
    }

    pub(super) fn find_by_automaton(&self, bytes: &[u8], ends: Range<usize>) -> Vec<Match> {
        let automaton = self.automaton.get_or_init(|| {
            let built = NFA::builder().prefilter(false).dense_depth(1).build(&self.patterns);
            built.expect("the limit on secrets keeps the automaton within its size")
        });
        let mut state = automaton.start_state(Anchored::No).expect("an NFA can start anywhere");
        let mut matches = Vec::new();
        for end in ends.start.saturating_sub(self.longest) + 1..ends.end {
            state = automaton.next_state(Anchored::No, state, bytes[end - 1]);
            if end >= ends.start && automaton.is_match(state) {
                // A state lists its own pattern before its suffixes'.
                matches.push(Match { end, pattern: automaton.match_pattern(state, 0).as_usize() });
            }
        }
        matches
    }
}

/// Merges two ordered lists. Where both have a match, `long` has the longer one.
fn merge(long: Vec<Match>, short: Vec<Match>) -> Vec<Match> {
    if long.is_empty() {
        return short;
    }
    let mut merged = Vec::with_capacity(long.len() + short.len());
    let mut short = short.into_iter().peekable();
    for found in long {
        while let Some(earlier) = short.next_if(|other| other.end <= found.end) {
            merged.extend((earlier.end < found.end).then_some(earlier));
        }
        merged.push(found);
    }
    merged.extend(short);
    merged
}
