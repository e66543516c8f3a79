//! A blob's content as a pack holds it: blocks of one mebibyte, each a length and a Zstandard frame.
//!
//! Blocks are independent, so they compress on all cores, and damage cannot make one expand past its size.

use std::cell::RefCell;
use std::io::{self, ErrorKind};

use zstd::zstd_safe::{CCtx, DCtx, compress_bound, get_error_name};

pub const BLOCK_SIZE: usize = 1 << 20;
const LEVEL: i32 = 1;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub fn encode(content: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut frame = Vec::with_capacity(compress_bound(content.len().min(BLOCK_SIZE)));
    for block in content.chunks(BLOCK_SIZE) {
        frame.clear();
        COMPRESSOR
            .with_borrow_mut(|compressor| compressor.compress(&mut frame, block, LEVEL))
            .map_err(|code| io::Error::other(get_error_name(code)))?;
        out.extend((frame.len() as u32).to_le_bytes());
        out.extend(&frame);
    }
    Ok(())
}

/// Decodes the next block of a blob that has `remaining` bytes to go. `read` fills a buffer with what comes next.
/// Damage is `InvalidData`.
pub fn decode(remaining: u64, mut read: impl FnMut(&mut [u8]) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let size = remaining.min(BLOCK_SIZE as u64) as usize;
    let mut length = [0; 4];
    read(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > compress_bound(BLOCK_SIZE) {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut frame = vec![0; length];
    read(&mut frame)?;
    let mut block = Vec::with_capacity(size);
    match DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(&mut block, &frame)) {
        Ok(decoded) if decoded == size => Ok(block),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn content_comes_back_block_by_block() {
        let content: Vec<u8> = (0..BLOCK_SIZE + 5).map(|position| (position % 251) as u8).collect();
        let mut stored = Vec::new();
        encode(&content, &mut stored).unwrap();
        let mut rest = stored.as_slice();
        let first = decode(content.len() as u64, |buffer| rest.read_exact(buffer)).unwrap();
        let second = decode(5, |buffer| rest.read_exact(buffer)).unwrap();
        assert!([first, second].concat() == content && rest.is_empty());
    }

    #[test]
    fn a_frame_that_expands_past_its_block_is_damage() {
        let frame = zstd::bulk::compress(&vec![0; 8 * BLOCK_SIZE], 1).unwrap();
        let stored = [&(frame.len() as u32).to_le_bytes(), frame.as_slice()].concat();
        let mut rest = stored.as_slice();
        let error = decode(u64::MAX, |buffer| rest.read_exact(buffer)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
    }
}
