//! Commands for what a handle's file calls cannot do: symlinks and modes.
//!
//! They use only what GNU, BusyBox and BSD tools share. Each runs in a subshell, since a provider may
//! keep one shell for a whole session, and prints only ASCII, since a provider may split a character
//! between two chunks of output. Paths are relative to the command's directory.

use std::fmt::Write;

use crate::snapshot::{NodeKind, SnapshotError};

/// Well under the system's limit on one argument, even once a provider has quoted it again.
const COMMAND_BYTES: usize = 24 * 1024;
/// Only a shell that ran all of a command prints [`DONE`]: an echo of its text does not hold it.
const PRINT_DONE: &str = "echo turnkeep-$((6*7))";
const DONE: &str = "turnkeep-42";
const TARGETS_START: &str = "turnkeep-targets";
/// How much of a failed command's output an error quotes.
const QUOTED_CHARS: usize = 500;

/// What `exec` gave.
pub struct Output {
    pub exit_code: f64,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn check(&self) -> Result<(), SnapshotError> {
        if self.exit_code == 0.0 && self.stdout.contains(DONE) {
            return Ok(());
        }
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        Err(SnapshotError::CommandFailed(said.trim().chars().take(QUOTED_CHARS).collect()))
    }

    /// Reads the output of a [`read_links`] command. A link that was not there has an empty target.
    pub fn link_targets(&self, count: usize) -> Result<Vec<Vec<u8>>, SnapshotError> {
        self.check()?;
        let dump = self.stdout.split_once(TARGETS_START).and_then(|(_, rest)| rest.split_once(DONE));
        let bytes = dump.and_then(|(dump, _)| hex::decode(dump.split_ascii_whitespace().collect::<String>()).ok());
        let targets = bytes.as_deref().and_then(|bytes| bytes.strip_suffix(&[0]));
        targets
            .map(|targets| targets.split(|&byte| byte == 0).map(<[u8]>::to_vec).collect::<Vec<_>>())
            .filter(|targets| targets.len() == count)
            .ok_or_else(|| SnapshotError::CommandFailed("its output is not a list of link targets".into()))
    }
}

/// A command, and how many of the items given it deals with.
pub struct Batch {
    pub command: String,
    pub count: usize,
}

/// Succeeds if the tools are there, and each witness exists, with the kind given. It changes nothing.
pub fn probe(witnesses: &[(&str, Option<NodeKind>)]) -> String {
    let mut script = String::from("for t in chmod ln od readlink rm; do command -v $t >/dev/null || exit 1; done");
    for &(path, kind) in witnesses {
        let path = quote_path(path);
        let _ = match kind {
            _ if script.len() > COMMAND_BYTES => break,
            Some(NodeKind::File) => write!(script, " && test -f {path}"),
            Some(NodeKind::Dir) => write!(script, " && test -d {path}"),
            Some(NodeKind::Link) => write!(script, " && readlink -n {path} >/dev/null"),
            None => write!(script, " && {{ test -e {path} || test -L {path}; }}"),
        };
    }
    finish(&script)
}

pub fn read_links<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<Batch> {
    let open = format!("echo {TARGETS_START} && for p in");
    let close = r#"; do readlink -n "$p" 2>/dev/null; printf '\000'; done | od -An -v -tx1"#;
    batches(&open, &mut paths.map(quote_path), close)
}

pub fn remove_links<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<Batch> {
    batches("rm -f", &mut paths.map(quote_path), "")
}

pub fn set_mode<'a>(mode: u32, paths: impl Iterator<Item = &'a str>) -> Vec<Batch> {
    batches(&format!("chmod {mode:03o}"), &mut paths.map(quote_path), "")
}

/// Takes each link's path and target.
pub fn make_links<'a>(links: impl Iterator<Item = (&'a str, &'a [u8])>) -> Vec<Batch> {
    // The dot keeps a final newline in the target. `test` catches an `ln` that copies instead.
    let open = r#"link_to() { ln -sn -- "${1%.}" "$2" && test -L "$2"; }"#;
    let mut calls = links
        .map(|(path, target)| format!("&& link_to {} {}", quote_bytes(&[target, b"."].concat()), quote_path(path)));
    batches(open, &mut calls, "")
}

fn batches(open: &str, words: &mut dyn Iterator<Item = String>, close: &str) -> Vec<Batch> {
    let mut batches = Vec::new();
    let mut words = words.peekable();
    while words.peek().is_some() {
        let mut script = String::from(open);
        let mut count = 0;
        while let Some(word) = words.next_if(|word| count == 0 || script.len() + word.len() < COMMAND_BYTES) {
            script.extend([" ", &word]);
            count += 1;
        }
        batches.push(Batch { command: finish(&(script + close)), count });
    }
    batches
}

fn finish(script: &str) -> String {
    format!("( {script} && {PRINT_DONE} )")
}

/// The `./` keeps a name from being taken for an option.
fn quote_path(path: &str) -> String {
    quote(&["./", path].concat())
}

fn quote(text: &str) -> String {
    ["'", &text.replace('\'', r"'\''"), "'"].concat()
}

fn quote_bytes(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map(quote).unwrap_or_else(|_| {
        let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
        format!("\"$(printf '{escaped}')\"")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &str) -> Output {
        Output { exit_code: 0.0, stdout: stdout.into(), stderr: String::new() }
    }

    #[test]
    fn a_stub_or_an_echo_does_not_pass_for_a_shell() {
        assert!(output("").check().is_err());
        assert!(output(&probe(&[])).check().is_err());
        assert!(output("welcome\r\nturnkeep-42").check().is_ok());
    }

    #[test]
    fn targets_are_read_whatever_the_spacing() {
        let dump = output("motd\nturnkeep-targets\r\n   61  0a\r\n 00 00\n\nturnkeep-42\n");
        assert_eq!(dump.link_targets(2), Ok(vec![b"a\n".to_vec(), vec![]]));
        assert!(dump.link_targets(3).is_err());
    }

    #[test]
    fn long_lists_are_split_and_lose_nothing() {
        let paths = vec!["it's a file"; 5000];
        let batches = set_mode(0o755, paths.into_iter());
        assert!(batches.iter().all(|batch| batch.command.len() < COMMAND_BYTES + 100));
        assert_eq!(batches.iter().map(|batch| batch.count).collect::<Vec<_>>(), [1293, 1293, 1293, 1121]);
    }
}
