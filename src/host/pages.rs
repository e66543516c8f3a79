//! Listed rows, joined into a few long strings. Slicing those in JavaScript is far cheaper than a string for each row.

use super::Result;
use super::database::stored_text;
use super::job::RESERVED_PREFIX;

/// Small enough that a row which the app keeps does not pin much of the rest.
const PAGE_UNITS: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum PageText {
    Ascii(Vec<u8>),
    Utf16(Vec<u16>),
}

/// Keys and values in turn, and where each ends.
#[derive(Debug, PartialEq)]
pub struct Page {
    pub text: PageText,
    pub ends: Vec<u32>,
}

impl Page {
    fn len(&self) -> usize {
        self.ends.last().map_or(0, |&end| end as usize)
    }

    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let end = match &mut self.text {
            PageText::Ascii(text) if bytes.is_ascii() => {
                text.extend_from_slice(bytes);
                text.len()
            }
            PageText::Ascii(text) => {
                self.text = PageText::Utf16(text.iter().map(|&byte| byte.into()).collect());
                return self.push(bytes);
            }
            PageText::Utf16(text) => {
                if bytes.is_ascii() {
                    text.extend(bytes.iter().map(|&byte| u16::from(byte)));
                } else {
                    text.extend(stored_text(bytes.to_vec())?.to_utf16());
                }
                text.len()
            }
        };
        self.ends.push(end as u32);
        Ok(())
    }
}

#[derive(Default)]
pub struct Pages(pub Vec<Page>);

impl Pages {
    /// The host's own keys are left out.
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key.starts_with(RESERVED_PREFIX.as_bytes()) {
            return Ok(());
        }
        if self.0.last().is_none_or(|page| page.len() >= PAGE_UNITS) {
            self.0.push(Page { text: PageText::Ascii(Vec::new()), ends: Vec::new() });
        }
        let last = self.0.len() - 1;
        self.0[last].push(key)?;
        self.0[last].push(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_widens_at_its_first_character_beyond_ascii() {
        let mut pages = Pages::default();
        pages.push(b"a", b"").unwrap();
        pages.push(b"turnkeep:stream", b"{}").unwrap();
        pages.push(b"b", "😀".as_bytes()).unwrap();
        assert_eq!(pages.0, [Page { text: PageText::Utf16("ab😀".encode_utf16().collect()), ends: vec![1, 1, 2, 4] }]);
    }
}
