//! Ignore patterns, with git's syntax and precedence.

use std::sync::Arc;

use gix_ignore::glob::pattern::{Case, Mode};
use gix_ignore::glob::{Pattern, wildmatch};
use serde::{Deserialize, Serialize};

pub const IGNORE_FILE_NAME: &str = ".gitignore";

/// The patterns of one `.gitignore`, without comments and blank lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoreFile {
    /// Empty for the workspace itself.
    pub dir: String,
    pub patterns: Vec<String>,
}

impl IgnoreFile {
    pub fn parse(dir: &str, content: &[u8]) -> Self {
        let text = String::from_utf8_lossy(content);
        let lines = text.trim_start_matches('\u{feff}').lines();
        let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect();
        Self { dir: dir.into(), patterns }
    }
}

/// The patterns of one directory.
struct Layer {
    /// The length of the path of the layer's directory, with its slash.
    prefix_length: usize,
    patterns: Vec<Pattern>,
    /// For each byte, the positions of the patterns that end with it. That rules most of them out at once.
    by_last_byte: Vec<Vec<usize>>,
    /// The positions of the other patterns, each with the byte that a name must start with, if it has one.
    open_ended: Vec<(usize, Option<u8>)>,
    outer: Rules,
}

impl Layer {
    fn new(prefix_length: usize, patterns: Vec<Pattern>, outer: Rules) -> Self {
        let (mut by_last_byte, mut open_ended) = (vec![Vec::new(); 256], Vec::new());
        let literal = |byte: Option<&u8>| byte.copied().filter(|byte| !b"*?[]\\".contains(byte));
        for (position, Pattern { text, mode, .. }) in patterns.iter().enumerate() {
            match literal(text.last()) {
                Some(byte) => by_last_byte[usize::from(byte)].push(position),
                None => open_ended.push((position, literal(text.first()).filter(|_| mode.contains(Mode::NO_SUB_DIR)))),
            }
        }
        Self { prefix_length, patterns, by_last_byte, open_ended, outer }
    }

    fn last_match(&self, path: &[u8], name_start: usize, is_dir: bool) -> Option<&Pattern> {
        let (path, name_start) = (&path[self.prefix_length..], name_start - self.prefix_length);
        let matches = |position: &usize| {
            self.patterns[*position].matches_repo_relative_path(
                path.into(),
                (name_start > 0).then_some(name_start),
                Some(is_dir),
                Case::Sensitive,
                wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
            )
        };
        let by_end = self.by_last_byte[usize::from(*path.last()?)].iter().copied().rfind(matches);
        let may_match = self.open_ended.iter().filter(|(_, first)| first.is_none_or(|byte| byte == path[name_start]));
        let other = may_match.map(|(position, _)| *position).rfind(matches);
        by_end.max(other).map(|position| &self.patterns[position])
    }
}

/// The patterns in force in one directory.
#[derive(Clone, Default)]
pub struct Rules(Option<Arc<Layer>>);

impl Rules {
    /// The rules inside `dir`, whose own patterns come before these.
    pub fn within(&self, dir: &str, patterns: &[String]) -> Self {
        let parsed = patterns.iter().flat_map(|line| gix_ignore::parse(line.as_bytes(), false));
        let patterns: Vec<_> = parsed.map(|(pattern, ..)| pattern).collect();
        if patterns.is_empty() {
            return self.clone();
        }
        let prefix_length = if dir.is_empty() { 0 } else { dir.len() + 1 };
        Self(Some(Arc::new(Layer::new(prefix_length, patterns, self.clone()))))
    }

    /// Looks at `path` alone. A walk never asks about what an ignored directory holds.
    pub fn ignores(&self, path: &str, is_dir: bool) -> bool {
        let name_start = memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1);
        let mut layers = std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref());
        let deciding = layers.find_map(|layer| layer.last_match(path.as_bytes(), name_start, is_dir));
        deciding.is_some_and(|pattern| !pattern.is_negative())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(outer: &Rules, dir: &str, text: &str) -> Rules {
        outer.within(dir, &IgnoreFile::parse(dir, text.as_bytes()).patterns)
    }

    #[test]
    fn the_nearest_file_and_its_last_pattern_decide() {
        let top = rules(&Rules::default(), "", "\u{feff}*.log\r\n# note\r\n!keep.log\r\n/out/\r\n");
        let inner = rules(&top, "a", "!debug.log\n/gen\n");
        assert!(top.ignores("debug.log", false) && !top.ignores("keep.log", false));
        assert!(top.ignores("out", true) && !top.ignores("out", false) && !inner.ignores("a/out", true));
        assert!(!inner.ignores("a/debug.log", false) && inner.ignores("a/other.log", false));
        assert!(inner.ignores("a/gen", true) && !inner.ignores("a/b/gen", true));
    }
}
