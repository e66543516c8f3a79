//! Turns content into a blob: zeroes its secrets, then digests it.

use std::ops::Range;
use std::sync::Arc;

use super::{Digest, Hasher, RedactionStream, Redactor};

/// So much is copied, searched and digested at a time, while it is in the cache.
const CACHED_BYTES: usize = 128 * 1024;

/// Works on a copy, a piece at a time, and tells the owner of the content which spans to zero.
pub struct Sealer {
    redactor: Option<Arc<Redactor>>,
    stream: RedactionStream,
    hasher: Option<Hasher>,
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
        Self { redactor, stream: RedactionStream::listing(), hasher }
    }

    pub fn push(&mut self, piece: &[u8], is_last: bool) -> Sealed {
        let mut digest = |bytes: &[u8]| self.hasher.iter_mut().for_each(|hasher| hasher.update(bytes));
        match &self.redactor {
            Some(redactor) => {
                piece.chunks(CACHED_BYTES).for_each(|part| self.stream.push(redactor, part, false, &mut digest))
            }
            None => digest(piece),
        }
        if let Some(redactor) = self.redactor.as_ref().filter(|_| is_last) {
            self.stream.push(redactor, &[], true, &mut digest);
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
            let sealed = sealer.push(piece, index == 4);
            sealed.zeroed.iter().for_each(|span| content[span.start as usize..span.end as usize].fill(0));
            digest = sealed.digest;
        }
        assert_eq!(content, b"a \0\0\0\0\0\0\0 b \0\0\0\0\0\0\0");
        assert_eq!(digest, Some(Digest::of(&content)));
    }
}
