//! The names of channels, and of what a channel stores.

use crate::js::push_number;

/// Stands between the workspace and the thread in a thread's channel key.
pub const THREAD_SEPARATOR: &str = ":";
pub const TURN_CHANNEL_PREFIX: &str = "turn:";
pub const SCOPE_CHANNEL_PREFIX: &str = "scope:";
pub const EVENT_PREFIX: &str = "turnEvent:";

const SEQ_DIGITS: usize = 10;

/// The key of a stored turn event. Padded, so that the order of keys is the order of events.
pub fn event_key(seq: f64) -> String {
    let mut key = String::with_capacity(EVENT_PREFIX.len() + 2 * SEQ_DIGITS);
    key.push_str(EVENT_PREFIX);
    push_number(&mut key, seq);
    let digits = key.len() - EVENT_PREFIX.len();
    key.insert_str(EVENT_PREFIX.len(), &"0000000000"[digits.min(SEQ_DIGITS)..]);
    key
}

/// The `seq` in a stored event's key, or `NaN` for another key.
pub fn event_seq(key: &[u8]) -> f64 {
    let digits = key.strip_prefix(EVENT_PREFIX.as_bytes()).and_then(|digits| str::from_utf8(digits).ok());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(f64::NAN)
}

/// A JSON value that the endpoints read and write under a fixed key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Lock,
    ActiveThreads,
    TurnStatus,
    TurnScope,
    /// The live execution, and how far each log has got.
    Stream,
    /// The executions that newer ones replaced.
    Retired,
}

impl Slot {
    pub const ALL: [Self; 6] =
        [Self::Lock, Self::ActiveThreads, Self::TurnStatus, Self::TurnScope, Self::Stream, Self::Retired];

    pub fn key(self) -> &'static str {
        match self {
            Self::Lock => "chatTurnLock",
            Self::ActiveThreads => "activeThreads",
            Self::TurnStatus => "turnStatus",
            Self::TurnScope => "turnScopeIndex",
            Self::Stream => "turnkeep:stream",
            Self::Retired => "turnkeep:retired",
        }
    }

    /// Whether a Durable Object writes it to storage. A host writes every slot.
    pub fn is_stored(self) -> bool {
        !matches!(self, Self::Stream | Self::Retired)
    }

    /// Whether a Durable Object keeps it in memory. Storage would reorder thread ids that look like integers.
    pub fn is_remembered(self) -> bool {
        matches!(self, Self::ActiveThreads | Self::Stream | Self::Retired)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn event_keys_are_padded_as_pad_start_pads() {
        assert_eq!(event_key(7.0), "turnEvent:0000000007");
        assert_eq!(event_key(-1.5), "turnEvent:000000-1.5");
        assert_eq!(event_key(12_345_678_901.0), "turnEvent:12345678901");
        assert_eq!([7.0, 1e21].map(|seq| event_seq(event_key(seq).as_bytes())), [7.0, 1e21]);
    }
}
