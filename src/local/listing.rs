//! The names in one directory, from the disk or from the stat cache.

use std::borrow::Cow;
use std::io;

use super::cache::Cache;
use super::platform::{Dir, Kind, Stamp};

const KIND_LETTERS: [(Kind, char); 4] = [(Kind::File, 'f'), (Kind::Dir, 'd'), (Kind::Link, 'l'), (Kind::Special, 's')];
/// Comes before the letter of a name that is not UTF-8, and so is only approximated.
const LOSSY: char = '?';

pub struct Names<'a> {
    pub path: String,
    /// From before the directory was read.
    pub stamp: Stamp,
    /// For each name, in order: a letter for its kind, the name, and a slash. Borrowed if it came from the cache.
    pub text: Cow<'a, str>,
}

pub struct Name<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub is_utf8: bool,
}

impl<'a> Names<'a> {
    pub fn read(dir: &Dir, path: &str, cache: &Cache<'a>) -> io::Result<Self> {
        let stamp = dir.stamp()?;
        let text = cache.listing(path, &stamp).map_or_else(|| list(dir).map(Cow::Owned), |text| Ok(text.into()))?;
        Ok(Self { path: path.into(), stamp, text })
    }

    pub fn is_from_cache(&self) -> bool {
        matches!(self.text, Cow::Borrowed(_))
    }

    pub fn contains(&self, wanted: &str) -> bool {
        self.text.contains(wanted) && self.iter().any(|Name { name, .. }| name == wanted)
    }

    pub fn iter(&self) -> impl Iterator<Item = Name<'_>> {
        let mut start = 0;
        memchr::memchr_iter(b'/', self.text.as_bytes()).filter_map(move |end| {
            let item = &self.text[std::mem::replace(&mut start, end + 1)..end];
            let (is_utf8, item) = item.strip_prefix(LOSSY).map_or((true, item), |rest| (false, rest));
            let (kind, name) =
                KIND_LETTERS.iter().find_map(|(kind, letter)| Some((*kind, item.strip_prefix(*letter)?)))?;
            (!matches!(name, "" | "." | "..")).then_some(Name { name, kind, is_utf8 })
        })
    }
}

fn list(dir: &Dir) -> io::Result<String> {
    let (mut all, mut entries) = (String::with_capacity(512), Vec::with_capacity(32));
    dir.list(|name, kind| {
        let name = str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::Borrowed);
        // If the kind cannot be had, the entry counts as a file, and inspecting it reports why.
        let kind = kind.unwrap_or_else(|| dir.stat(&name).map_or(Kind::File, |stat| stat.kind));
        entries.push((all.len()..all.len() + name.len(), kind, matches!(name, Cow::Owned(_))));
        all.push_str(&name);
    })?;
    entries.sort_unstable_by_key(|(range, ..)| &all.as_bytes()[range.clone()]);

    let mut text = String::with_capacity(all.len() + 2 * entries.len());
    for (range, kind, is_lossy) in entries {
        text.extend(is_lossy.then_some(LOSSY));
        text.extend(KIND_LETTERS.iter().find(|(listed, _)| *listed == kind).map(|(_, letter)| letter));
        text.extend([&all[range], "/"]);
    }
    Ok(text)
}
