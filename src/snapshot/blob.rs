//! Content addresses.

use sha2::{Digest as _, Sha256};

/// The two families of content-addressed keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlobKind {
    File,
    Artifact,
}

impl BlobKind {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::File => "sandbox-files/sha256/",
            Self::Artifact => "sandbox-artifacts/sha256/",
        }
    }
}

/// The SHA-256 of a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The store key of the blob with this digest.
    pub fn key(&self, kind: BlobKind) -> String {
        let mut key = String::with_capacity(kind.prefix().len() + 64);
        self.push_key(kind, &mut key);
        key
    }

    /// Appends [`Self::key`].
    pub fn push_key(&self, kind: BlobKind, out: &mut String) {
        let mut digits = [0; 64];
        let _ = hex::encode_to_slice(self.0, &mut digits);
        out.extend([kind.prefix(), str::from_utf8(&digits).unwrap_or_default()]);
    }

    /// The inverse of [`Self::key`]. `None` for a key that is not content-addressed.
    pub fn from_key(key: &str) -> Option<(BlobKind, Self)> {
        let (kind, digits) = [BlobKind::File, BlobKind::Artifact]
            .into_iter()
            .find_map(|kind| Some((kind, key.strip_prefix(kind.prefix())?)))?;
        // Free of branches: a general decoder mispredicts every third digit, and a manifest has many keys.
        let digits: &[u8; 64] = digits.as_bytes().try_into().ok()?;
        let is_hex =
            digits.iter().fold(true, |all, digit| all & (digit.is_ascii_digit() | (b'a'..=b'f').contains(digit)));
        let value = |digit: u8| (digit & 15) + 9 * (digit >> 6);
        is_hex.then(|| (kind, Self(std::array::from_fn(|at| value(digits[2 * at]) << 4 | value(digits[2 * at + 1])))))
    }
}

/// Digests a blob that arrives in pieces.
#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn keys_round_trip() {
        let digest = Digest::of(b"abc");
        assert_eq!(digest.key(BlobKind::File), format!("sandbox-files/sha256/{ABC}"));
        let key = digest.key(BlobKind::Artifact);
        assert_eq!(Digest::from_key(&key), Some((BlobKind::Artifact, digest)));
    }

    #[test]
    fn only_whole_lowercase_digests_are_keys() {
        for digits in [&ABC.to_uppercase(), &ABC[1..], &format!("{ABC}00"), ""] {
            assert_eq!(Digest::from_key(&format!("sandbox-files/sha256/{digits}")), None);
        }
    }
}
