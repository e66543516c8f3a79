//! Listed rows, joined into a few long strings. Slicing those in JavaScript is far cheaper than a string for each row.

use super::Result;
use super::database::stored_text;
use super::job::RESERVED_PREFIX;
use crate::turn::keys::event_seq;

/// Small enough that a row which the app keeps does not pin much of the rest.
const PAGE_UNITS: usize = 96 << 10;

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
    /// The `seq` in each row's key, so that reading events need not slice and parse keys.
    pub seqs: Vec<f64>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            text: PageText::Ascii(Vec::with_capacity(PAGE_UNITS + PAGE_UNITS / 8)),
            ends: Vec::new(),
            seqs: Vec::new(),
        }
    }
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

/// Hands each page over as it fills, so that JavaScript works on one while the database reads the next.
pub struct Pages<'a> {
    filling: Option<Page>,
    on_page: &'a dyn Fn(Page),
}

impl<'a> Pages<'a> {
    pub fn new(on_page: &'a dyn Fn(Page)) -> Self {
        Self { filling: None, on_page }
    }

    /// The host's own keys are left out.
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key.starts_with(RESERVED_PREFIX.as_bytes()) {
            return Ok(());
        }
        let page = self.filling.get_or_insert_default();
        page.seqs.push(event_seq(key));
        page.push(key)?;
        page.push(value)?;
        if page.len() >= PAGE_UNITS {
            self.flush();
        }
        Ok(())
    }

    pub fn flush(&mut self) {
        if let Some(page) = self.filling.take() {
            (self.on_page)(page);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_page_widens_at_its_first_character_beyond_ascii() {
        let handed = RefCell::new(Vec::new());
        let on_page = |page: Page| handed.borrow_mut().push((page.text, page.ends));
        let mut pages = Pages::new(&on_page);
        pages.push(b"a", b"").unwrap();
        pages.push(b"turnkeep:stream", b"{}").unwrap();
        pages.push(b"b", "😀".as_bytes()).unwrap();
        pages.flush();
        assert_eq!(handed.take(), [(PageText::Utf16("ab😀".encode_utf16().collect()), vec![1, 1, 2, 4])]);
    }
}
