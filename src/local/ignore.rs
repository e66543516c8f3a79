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

struct Rule {
    pattern: Pattern,
    /// The byte that a matching path must end with, which rules most patterns out at once.
    last_byte: Option<u8>,
    /// Likewise the byte that its last segment must start with.
    first_byte: Option<u8>,
}

impl Rule {
    fn new(pattern: Pattern) -> Self {
        let literal = |byte: &u8| !b"*?[]\\".contains(byte);
        let last_byte = pattern.text.last().copied().filter(literal);
        let first_byte = pattern.text.first().copied().filter(literal);
        Self { last_byte, first_byte: first_byte.filter(|_| pattern.mode.contains(Mode::NO_SUB_DIR)), pattern }
    }

    fn matches(&self, path: &[u8], name_start: usize, is_dir: bool) -> bool {
        self.last_byte.is_none_or(|byte| path.last() == Some(&byte))
            && self.first_byte.is_none_or(|byte| path.get(name_start) == Some(&byte))
            && self.pattern.matches_repo_relative_path(
                path.into(),
                (name_start > 0).then_some(name_start),
                Some(is_dir),
                Case::Sensitive,
                wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
            )
    }
}

struct Layer {
    /// The length of the path of the layer's directory, with its slash.
    prefix_length: usize,
    rules: Vec<Rule>,
    outer: Rules,
}

/// The patterns in force in one directory.
#[derive(Clone, Default)]
pub struct Rules(Option<Arc<Layer>>);

impl Rules {
    /// The rules inside `dir`, whose own patterns come before these.
    pub fn within(&self, dir: &str, patterns: &[String]) -> Self {
        let parsed = patterns.iter().flat_map(|line| gix_ignore::parse(line.as_bytes(), false));
        let rules: Vec<_> = parsed.map(|(pattern, ..)| Rule::new(pattern)).collect();
        if rules.is_empty() {
            return self.clone();
        }
        let prefix_length = if dir.is_empty() { 0 } else { dir.len() + 1 };
        Self(Some(Arc::new(Layer { prefix_length, rules, outer: self.clone() })))
    }

    /// Looks at `path` alone. A walk never asks about what an ignored directory holds.
    pub fn ignores(&self, path: &str, is_dir: bool) -> bool {
        let mut layers = std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref());
        let deciding = layers.find_map(|layer| {
            let relative = &path.as_bytes()[layer.prefix_length..];
            let name_start = memchr::memrchr(b'/', relative).map_or(0, |slash| slash + 1);
            layer.rules.iter().rfind(|rule| rule.matches(relative, name_start, is_dir))
        });
        deciding.is_some_and(|rule| !rule.pattern.is_negative())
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
