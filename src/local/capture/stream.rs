//! A large file, read and redacted a chunk at a time.

use std::fs::File;
use std::io::ErrorKind;

use crate::local::error::{Context, Error, Result};
use crate::local::limits::REDACTED_RANGES;
use crate::local::platform::read_exact_at;
use crate::snapshot::{Digest, Hasher, Redaction, RedactionStream, Redactor};

const CHUNK_SIZE: u64 = 1 << 20;

/// Fills `buffer`. A file that is now too short for it has changed.
pub fn read_part(file: &File, path: &str, buffer: &mut [u8], offset: u64) -> Result<()> {
    match read_exact_at(file, buffer, offset) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(Error::KeptChanging(path.into())),
        outcome => outcome.context("read", path),
    }
}

/// One reading of a file's first `size` bytes.
pub struct Pass<'a> {
    file: &'a File,
    path: &'a str,
    size: u64,
    offset: u64,
    redactor: &'a Redactor,
    redaction: RedactionStream,
    /// The end of the last chunk, where a secret may begin.
    held: Vec<u8>,
    hasher: Hasher,
}

impl<'a> Pass<'a> {
    pub fn new(file: &'a File, path: &'a str, size: u64, redactor: &'a Redactor) -> Self {
        let (redaction, hasher) = (RedactionStream::recording(), Hasher::default());
        Self { file, path, size, offset: 0, redactor, redaction, held: Vec::new(), hasher }
    }

    pub fn next_chunk(&mut self) -> Result<Option<Vec<u8>>> {
        if self.offset == self.size {
            return Ok(None);
        }
        let length = CHUNK_SIZE.min(self.size - self.offset);
        let mut window = vec![0; self.held.len() + length as usize];
        let (held, fresh) = window.split_at_mut(self.held.len());
        held.copy_from_slice(&self.held);
        read_part(self.file, self.path, fresh, self.offset)?;
        self.offset += length;

        let ready = self.redaction.advance(self.redactor, &mut window, self.offset == self.size);
        if self.redaction.range_count() > REDACTED_RANGES {
            return Err(Error::TooManyRanges(self.path.into()));
        }
        self.held = window.split_off(ready);
        self.hasher.update(&window);
        Ok(Some(window))
    }

    /// Of the chunks so far.
    pub fn digest(&self) -> Digest {
        self.hasher.clone().finish()
    }

    pub fn into_ranges(self) -> Vec<Redaction> {
        self.redaction.into_ranges()
    }
}
