//! Everything that differs between operating systems.
//!
//! A [`Dir`] works on one name at a time and follows no link, so nothing reached through it lies outside it.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Dir,
    Link,
    /// A socket, FIFO or device.
    Special,
}

/// What changes when a file does. Times are nanoseconds since 1970, by the file system's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
    /// The status change time, which no program can set.
    pub changed: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: Kind,
    /// The permission bits, without setuid, setgid and sticky.
    pub mode: u16,
    pub has_other_names: bool,
    pub stamp: Stamp,
}

impl Stat {
    /// For an entry of which only the kind matters.
    pub fn of_kind(kind: Kind) -> Self {
        Self { kind, mode: 0, has_other_names: false, stamp: Stamp::default() }
    }
}
