//! Manifest paths: relative to the workspace, with `/` between segments.

use super::{SnapshotError, limits};

/// How much of an overlong path an error quotes.
const QUOTED_CHARS: usize = 60;

/// Refuses a path that could name anything outside the workspace, on any platform.
pub fn check(path: &str) -> Result<(), SnapshotError> {
    check_length(path)?;
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if has_drive || !path.split('/').all(is_valid_name) {
        return Err(SnapshotError::UnsafePath(path.into()));
    }
    Ok(())
}

/// Refuses a path past the limits on length and depth.
pub fn check_length(path: &str) -> Result<(), SnapshotError> {
    let too_deep = path.len() > limits::PATH_DEPTH && depth(path) > limits::PATH_DEPTH;
    if too_deep || path.len() > limits::PATH_BYTES {
        return Err(SnapshotError::PathTooLong(path.chars().take(QUOTED_CHARS).collect()));
    }
    Ok(())
}

/// Whether `name` is one path segment.
pub fn is_valid_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.bytes().any(|byte| matches!(byte, b'/' | b'\\' | 0))
}

/// The number of segments in `path`.
pub fn depth(path: &str) -> usize {
    memchr::memchr_iter(b'/', path.as_bytes()).count() + 1
}

/// The directories above `path`, nearest first, without the workspace itself.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    memchr::memrchr_iter(b'/', path.as_bytes()).map(|slash| &path[..slash])
}

/// The path of `name` in `parent`, which is empty for the workspace itself.
pub fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.into() } else { [parent, "/", name].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_paths_that_could_escape() {
        for path in ["", "/a", "a/", "a//b", ".", "a/../b", "a\\b", "a\0", "C:x", "c:/x"] {
            assert_eq!(check(path), Err(SnapshotError::UnsafePath(path.into())));
        }
        for path in ["a", "...", "a/C:x", "1:x", "-rf", "a\nb", "日本/é"] {
            assert_eq!(check(path), Ok(()));
        }
    }

    #[test]
    fn limits_are_inclusive() {
        let nested = |levels| vec!["a"; levels].join("/");
        assert!(check(&nested(limits::PATH_DEPTH)).is_ok());
        assert!(check(&nested(limits::PATH_DEPTH + 1)).is_err());
        assert!(check(&"a".repeat(limits::PATH_BYTES)).is_ok());
        assert!(check(&"a".repeat(limits::PATH_BYTES + 1)).is_err());
    }
}
