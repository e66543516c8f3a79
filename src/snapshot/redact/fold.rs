//! Base64 and hex that were broken into lines, as `base64`, `xxd -p`, PEM and mail write them.

use std::fmt;
use std::ops::Range;

/// A line break is a fold if at least this many base64 characters come just before it.
const MIN_WIDTH: usize = 60;
/// Ordinary text seldom has so many in a row, so a sample of this size rules most of it out.
const SAMPLE_BYTES: usize = 16;
const SAMPLE_STRIDE: usize = MIN_WIDTH - SAMPLE_BYTES;

/// How many bytes it takes to recognise a folded pattern of `length` bytes.
pub(super) fn reach(length: usize) -> usize {
    length + (length / MIN_WIDTH + 2) * b"\r\n".len() + MIN_WIDTH
}

/// Where the line breaks fall in a text. It prints as, for instance, `lf12/76`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fold {
    is_crlf: bool,
    /// The lengths of the first line and the second. Later ones are as long as the second.
    first: usize,
    width: usize,
}

impl Fold {
    /// Stands for lines of uneven lengths, which are zeroed but cannot be put back.
    const UNEVEN: Self = Self { is_crlf: false, first: 0, width: 0 };

    /// The fold that turns `text` into `folded`.
    pub fn between(text: &[u8], folded: &[u8]) -> Self {
        Self::of_first_lines(folded).filter(|fold| fold.apply(text).as_deref() == Some(folded)).unwrap_or(Self::UNEVEN)
    }

    fn of_first_lines(folded: &[u8]) -> Option<Self> {
        let is_break = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let first = folded.iter().position(is_break)?;
        let is_crlf = folded[first] == b'\r';
        let width = folded.get(first + 1 + usize::from(is_crlf)..)?.split(is_break).next()?.len();
        Some(Self { is_crlf, first, width })
    }

    pub fn apply(self, text: &[u8]) -> Option<Vec<u8>> {
        let (first, rest) = text.split_at_checked(self.first).filter(|_| self.width > 0)?;
        let mut folded = first.to_vec();
        for line in rest.chunks(self.width) {
            folded.extend_from_slice(if self.is_crlf { b"\r\n" } else { b"\n" });
            folded.extend_from_slice(line);
        }
        Some(folded)
    }

    pub fn parse(recipe: &str) -> Option<Self> {
        let (first, width) = recipe.strip_prefix("cr").unwrap_or(recipe).strip_prefix("lf")?.split_once('/')?;
        Some(Self { is_crlf: recipe.starts_with("cr"), first: first.parse().ok()?, width: width.parse().ok()? })
    }
}

impl fmt::Display for Fold {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}/{}", if self.is_crlf { "crlf" } else { "lf" }, self.first, self.width)
    }
}

/// Part of a file with its folds taken out.
pub(super) struct Unfolded {
    pub bytes: Vec<u8>,
    /// Where each unbroken run starts: in `bytes`, and in the file.
    runs: Vec<(usize, usize)>,
}

impl Unfolded {
    /// `None` if `file[part]` has no fold, which takes little time to tell.
    pub fn new(file: &[u8], part: Range<usize>) -> Option<Self> {
        let file = &file[..part.end];
        let mut unfolded = Self { bytes: Vec::new(), runs: Vec::new() };
        let mut run_start = part.start;
        let mut sample = part.start;
        while let Some(bytes) = file.get(sample..).and_then(<[u8]>::first_chunk::<SAMPLE_BYTES>) {
            let fold = is_base64(bytes).then(|| fold_after(file, sample)).flatten();
            sample = fold.as_ref().map_or(sample + SAMPLE_STRIDE, |fold| fold.end);
            if let Some(fold) = fold {
                unfolded.push_run(file, run_start..fold.start);
                run_start = fold.end;
            }
        }
        (!unfolded.runs.is_empty()).then(|| {
            unfolded.push_run(file, run_start..part.end);
            unfolded
        })
    }

    fn push_run(&mut self, file: &[u8], run: Range<usize>) {
        self.runs.push((self.bytes.len(), run.start));
        self.bytes.extend_from_slice(&file[run]);
    }

    /// Where a span of `bytes` lies in the file.
    pub fn original_span(&self, span: Range<usize>) -> Range<usize> {
        let original = |offset: usize| {
            let (unfolded, folded) = self.runs[self.runs.partition_point(|&(start, _)| start <= offset) - 1];
            folded + offset - unfolded
        };
        original(span.start)..original(span.end - 1) + 1
    }
}

/// The line break that ends the sampled line, if it is near and is a fold.
fn fold_after(file: &[u8], sample: usize) -> Option<Range<usize>> {
    let near = &file[sample..file.len().min(sample + MIN_WIDTH + b"\r\n".len())];
    let newline = sample + memchr::memchr(b'\n', near)?;
    let start = newline - usize::from(file[newline - 1] == b'\r');
    is_base64(file[..start].last_chunk::<MIN_WIDTH>()?).then_some(start..newline + 1)
}

/// Written without branches, so that it compiles to a few vector instructions.
fn is_base64<const LENGTH: usize>(bytes: &[u8; LENGTH]) -> bool {
    bytes.iter().fold(true, |all, &byte| {
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        let is_digit_or_slash = byte.wrapping_sub(b'/') < 11;
        all & (is_letter | is_digit_or_slash | (byte == b'+') | (byte == b'-') | (byte == b'_'))
    })
}
