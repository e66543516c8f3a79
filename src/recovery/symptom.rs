//! Recognising a recovery's errors among those that a platform throws.

/// How many errors are searched through `cause` and `errors`. A getter can make a chain without end.
pub const MAX_ERROR_CHAIN: u32 = 2_000_000;

/// Whether a message, as UTF-16, has "snapshot", or "restore" at the start of a word, in any letter case.
pub fn mentions_snapshot_restore(message: &[u16]) -> bool {
    let spells = |at: usize, word: &[u8]| {
        let units = message.get(at..at + word.len());
        units.is_some_and(|units| units.iter().zip(word).all(|(unit, &letter)| unit | 0x20 == u16::from(letter)))
    };
    message.windows(2).enumerate().any(|(at, pair)| match [pair[0] | 0x20, pair[1] | 0x20].map(u8::try_from) {
        [Ok(b's'), Ok(b'n')] => spells(at, b"snapshot"),
        [Ok(b'r'), Ok(b'e')] => spells(at, b"restore") && starts_word(message, at),
        _ => false,
    })
}

/// Words also start inside `camelCase` and after an acronym, as in `EBSRestore`.
fn starts_word(text: &[u16], at: usize) -> bool {
    let is = |test: fn(&u8) -> bool, at: usize| u8::try_from(text[at]).is_ok_and(|byte| test(&byte));
    if at == 0 || !is(u8::is_ascii_alphabetic, at - 1) {
        return true;
    }
    is(u8::is_ascii_uppercase, at) && (is(u8::is_ascii_lowercase, at - 1) || is(u8::is_ascii_lowercase, at + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mentions(message: &str) -> bool {
        mentions_snapshot_restore(&message.encode_utf16().collect::<Vec<_>>())
    }

    #[test]
    fn restore_has_to_start_a_word() {
        for message in
            ["restore", "not restored", "SANDBOX_RESTORE_FAILED", "VolumeRestoreError", "EBSRestore", "卷restore"]
        {
            assert!(mentions(message), "{message}");
        }
        for message in ["Firestore unavailable", "FIRESTORE", "FireStore", "CoreStore", "restor", ""] {
            assert!(!mentions(message), "{message}");
        }
        assert!(mentions("Firestore failed to restore"));
        assert!(mentions("fromSNAPSHOTid"));
    }
}
