//! Tells whether a cache was made with the same secrets, without giving them away.
//!
//! A quick hash would let anyone who reads the cache try guesses at a weak secret, so this is a password hash.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex};

use argon2::Argon2;

use super::parallel::lock;
use super::random_id;
use crate::snapshot::{Digest, Hasher, Redactor};

/// How many results a process remembers, since each takes tens of milliseconds.
const REMEMBERED: usize = 1024;

pub type Salt = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub salt: Salt,
    pub hash: [u8; 32],
}

impl Fingerprint {
    /// With the `salt` of an existing cache, or else this process's own.
    pub fn of(redactor: &Redactor, salt: Option<Salt>) -> Self {
        static OWN_SALT: LazyLock<Salt> =
            LazyLock::new(|| (u128::from(random_id()) << 64 | u128::from(random_id())).to_le_bytes());
        static RECENT: Mutex<VecDeque<(Digest, Fingerprint)>> = Mutex::new(VecDeque::new());
        /// Each computation takes 19 MiB, and captures that start together mostly need the same one.
        static COMPUTING: Mutex<()> = Mutex::new(());

        let salt = salt.unwrap_or(*OWN_SALT);
        let password = describe(redactor);
        if redactor.secrets().is_empty() {
            return Self { salt, hash: password.0 };
        }
        let recall = || {
            let recent = lock(&RECENT);
            recent.iter().find(|(of, known)| *of == password && known.salt == salt).map(|(_, known)| *known)
        };
        if let Some(known) = recall() {
            return known;
        }
        let _turn = lock(&COMPUTING);
        if let Some(known) = recall() {
            return known;
        }
        let mut hash = [0; 32];
        Argon2::default().hash_password_into(&password.0, &salt, &mut hash).expect("Argon2 gets its memory");
        let mut recent = lock(&RECENT);
        recent.truncate(REMEMBERED - 1);
        recent.push_front((password, Self { salt, hash }));
        Self { salt, hash }
    }
}

/// All that decides what is zeroed. The release counts, since a later one may know more forms of a secret.
fn describe(redactor: &Redactor) -> Digest {
    let mut hasher = Hasher::default();
    let texts = redactor.secrets().iter().flat_map(|secret| [&*secret.name, &*secret.value]);
    for text in texts.chain([env!("CARGO_PKG_VERSION")]) {
        hasher.update(&(text.len() as u64).to_le_bytes());
        hasher.update(text.as_bytes());
    }
    hasher.finish()
}
