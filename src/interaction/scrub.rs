//! Takes credentials out of a message before it is logged or returned.

use std::ops::Range;

use crate::js::{Text, is_whitespace};

/// A token shorter than this is only recognised as a whole word, or ordinary words would be cut up.
const MIN_EMBEDDED_TOKEN_BYTES: usize = 8;
const MIN_KEY_BODY_BYTES: usize = 8;

/// A message, with a mark on each byte that belongs to the connection's token.
///
/// The token is found first and removed last. So a pattern that covers all of it leaves its usual placeholder, and
/// one that covers a part cannot hide the rest from the search.
#[derive(Default)]
struct Marked {
    bytes: Vec<u8>,
    in_token: Vec<bool>,
}

impl Marked {
    fn new(message: &[u8], token: &[u8]) -> Self {
        let mut in_token = vec![false; message.len()];
        let is_word_at = |position: usize| message.get(position).is_some_and(is_word);
        for start in memchr::memmem::find_iter(message, token).take_while(|_| !token.is_empty()) {
            let end = start + token.len();
            let stands_alone = !start.checked_sub(1).is_some_and(is_word_at) && !is_word_at(end);
            if token.len() >= MIN_EMBEDDED_TOKEN_BYTES || stands_alone {
                in_token[start..end].fill(true);
            }
        }
        Self { bytes: message.to_vec(), in_token }
    }

    /// `match_at` gives the end of a match that starts at a position.
    fn replace(self, placeholder: &str, match_at: fn(&Self, usize) -> Option<usize>) -> Self {
        let mut replaced = Self::default();
        let mut position = 0;
        while position < self.bytes.len() {
            if let Some(end) = match_at(&self, position) {
                replaced.bytes.extend_from_slice(placeholder.as_bytes());
                replaced.in_token.resize(replaced.bytes.len(), false);
                position = end;
            } else {
                replaced.bytes.push(self.bytes[position]);
                replaced.in_token.push(self.in_token[position]);
                position += 1;
            }
        }
        replaced
    }

    /// `/Bearer\s+\S+/i`
    fn bearer_at(&self, start: usize) -> Option<usize> {
        let scheme = self.bytes.get(start..start + "bearer".len())?;
        scheme.eq_ignore_ascii_case(b"bearer").then_some(())?;
        let gap = self.run(start + scheme.len(), true)?;
        self.run(gap.end, false).map(|credential| credential.end)
    }

    /// The run of white space, or of anything else, that begins at `start`.
    fn run(&self, start: usize, of_whitespace: bool) -> Option<Range<usize>> {
        let mut end = start;
        while let Some(&lead) = self.bytes.get(end) {
            let width = (lead.leading_ones() as usize).max(1);
            let character = str::from_utf8(&self.bytes[end..end + width]).ok().and_then(|text| text.chars().next());
            if character.is_some_and(|character| is_whitespace(character.into())) != of_whitespace {
                break;
            }
            end += width;
        }
        (end > start).then_some(start..end)
    }

    /// `/\b(sk|pk|tc)[_-][\w-]{8,}\b/`
    fn key_at(&self, start: usize) -> Option<usize> {
        let ([b's' | b'p', b'k', b'_' | b'-', rest @ ..] | [b't', b'c', b'_' | b'-', rest @ ..]) = &self.bytes[start..]
        else {
            return None;
        };
        if self.bytes[..start].last().is_some_and(is_word) {
            return None;
        }
        let run = rest.iter().take_while(|&byte| is_word(byte) || *byte == b'-').count();
        let body = rest[..run].iter().rposition(is_word)? + 1;
        (body >= MIN_KEY_BODY_BYTES).then_some(self.bytes.len() - rest.len() + body)
    }

    fn token_at(&self, start: usize) -> Option<usize> {
        let length = self.in_token[start..].iter().take_while(|&&marked| marked).count();
        (length > 0).then_some(start + length)
    }

    fn without_token(self) -> Text {
        Text::from_bytes(self.replace("[redacted]", Self::token_at).bytes).unwrap_or_default()
    }
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// `fetch` trims a header's value, so the trimmed token is the one that a sidecar can echo.
fn mark(text: &Text, token: &Text) -> Marked {
    Marked::new(text.as_bytes(), token.trim().as_bytes())
}

/// Removes bearer credentials, anything shaped like an API key, and `token`.
pub fn scrub_message(message: &Text, token: &Text) -> Text {
    mark(message, token)
        .replace("Bearer [redacted]", Marked::bearer_at)
        .replace("[redacted-key]", Marked::key_at)
        .without_token()
}

/// Removes `token` alone, from text that callers match on.
pub fn scrub_code(code: &Text, token: &Text) -> Text {
    mark(code, token).without_token()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_no_part_of_a_credential() {
        for (message, token, expected) in [
            ("got BEARER\u{A0}\n é1 back", "", "got Bearer [redacted] back"),
            ("Bearer ", "", "Bearer "),
            ("sk-12345678-- task-12345678 pk_1234567-", "", "[redacted-key]-- task-12345678 pk_1234567-"),
            ("bad tc_12345678", "tc_12345678", "bad [redacted-key]"),
            ("?t=xhunter2hunter2x", "hunter2hunter2\n", "?t=x[redacted]x"),
            ("abc.sk-12345678.def!", "abc.sk-12345678.def", "[redacted][redacted-key][redacted]!"),
            ("\"Bearer one\ntwo\" is invalid", "one\ntwo", "\"Bearer [redacted][redacted]\" is invalid"),
            ("token tok", "tok", "token [redacted]"),
        ] {
            assert_eq!(scrub_message(&message.into(), &token.into()), expected);
        }
    }
}
