//! Turns content into a blob: zeroes its secrets, then digests it.

use std::ops::Range;
use std::sync::Arc;

use super::{Digest, Hasher, RedactionStream, Redactor};

/// Works on a copy, a piece at a time, and tells the owner of the content which spans to zero.
pub struct Sealer {
    redactor: Option<Arc<Redactor>>,
    stream: RedactionStream,
    hasher: Option<Hasher>,
    window: Vec<u8>,
}

/// What one piece brought.
pub struct Sealed {
    /// Offsets in the whole content. They may lie in earlier pieces.
    pub zeroed: Vec<Range<u64>>,
    /// Comes with the last piece.
    pub digest: Option<Digest>,
}

impl Sealer {
    /// With no `hasher`, the digest is left to the caller.
    pub fn new(redactor: Option<Arc<Redactor>>, hasher: Option<Hasher>) -> Self {
        let redactor = redactor.filter(|redactor| !redactor.secrets().is_empty());
        Self { redactor, stream: RedactionStream::listing(), hasher, window: Vec::new() }
    }

    /// Copies the next piece in.
    pub fn feed(&mut self, piece: &[u8]) {
        self.window.extend_from_slice(piece);
    }

    /// Works through what has been fed.
    pub fn advance(&mut self, is_last: bool) -> Sealed {
        let ready = match &self.redactor {
            Some(redactor) => self.stream.advance(redactor, &mut self.window, is_last),
            None => self.window.len(),
        };
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&self.window[..ready]);
        }
        self.window.drain(..ready);
        if is_last {
            self.window = Vec::new();
        }
        Sealed { zeroed: self.stream.take_zeroed(), digest: self.hasher.take_if(|_| is_last).map(Hasher::finish) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Secret;

    #[test]
    fn the_spans_give_the_content_that_was_digested() {
        let redactor = Redactor::new(vec![Secret { name: "A".into(), value: "hunter2".into() }]).unwrap();
        let mut sealer = Sealer::new(Some(redactor.into()), Some(Hasher::default()));
        let mut content = b"a hunter2 b hunter2".to_vec();
        let mut digest = None;
        for (index, piece) in content.clone().chunks(4).enumerate() {
            sealer.feed(piece);
            let sealed = sealer.advance(index == 4);
            sealed.zeroed.iter().for_each(|span| content[span.start as usize..span.end as usize].fill(0));
            digest = sealed.digest;
        }
        assert_eq!(content, b"a \0\0\0\0\0\0\0 b \0\0\0\0\0\0\0");
        assert_eq!(digest, Some(Digest::of(&content)));
    }
}
