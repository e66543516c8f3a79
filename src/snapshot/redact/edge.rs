//! The base64 characters that a secret shares with the bytes on either side of it.
//!
//! They are zeroed with the rest. The neighbour's bits are recorded, so that they can be put back.

use super::encoding::Encoding;

const STANDARD: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const URL_SAFE: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// A character of which the secret decides the bits in `mask`.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    mask: u8,
    bits: u8,
}

impl Edge {
    /// The edges before and after `encoding.encode(text)`.
    pub fn around(encoding: Encoding, text: &str) -> [Option<Self>; 2] {
        let Encoding::Base64 { shift, .. } = encoding else { return [None, None] };
        let bytes = text.as_bytes();
        let before = bytes.first().and_then(|first| match shift {
            1 => Some(Self { mask: 0b00_1111, bits: first >> 4 }),
            2 => Some(Self { mask: 0b00_0011, bits: first >> 6 }),
            _ => None,
        });
        let after = bytes.last().and_then(|last| match (shift + bytes.len()) % 3 {
            1 => Some(Self { mask: 0b11_0000, bits: (last & 0b11) << 4 }),
            2 => Some(Self { mask: 0b11_1100, bits: (last & 0b1111) << 2 }),
            _ => None,
        });
        [before, after]
    }

    /// The neighbour's bits, if `character` is this edge.
    pub fn read(self, character: u8, url: bool) -> Option<u8> {
        let value = alphabet(url).iter().position(|&digit| digit == character)? as u8;
        (value & self.mask == self.bits).then_some(value & !self.mask)
    }

    /// The inverse of [`Self::read`].
    pub fn write(self, neighbour: u8, url: bool) -> Option<u8> {
        alphabet(url).get(usize::from(self.bits | (neighbour & !self.mask))).copied()
    }
}

fn alphabet(url: bool) -> &'static [u8; 64] {
    if url { URL_SAFE } else { STANDARD }
}
