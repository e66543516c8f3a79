//! What a host needs of a database. It stores bytes and knows none of the rules.

use std::collections::BTreeMap;
use std::time::Duration;

use super::pages::Pages;
use super::{Error, Result};
use crate::js::Text;
use crate::turn::endpoint::{Frame, Log};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryKey {
    pub channel: Text,
    pub key: Text,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub value: Vec<u8>,
    /// When the turn that this entry describes ended.
    pub finished_at: Option<i64>,
}

/// A channel's keys from `from` up to, and not including, `to`.
pub struct KeyRange {
    pub channel: Text,
    pub from: Vec<u8>,
    pub to: Vec<u8>,
}

impl KeyRange {
    pub fn new(channel: Text, prefix: &[u8], start: &[u8]) -> Self {
        // No text holds the byte 0xFF.
        Self { channel, from: prefix.max(start).to_vec(), to: [prefix, &[0xFF]].concat() }
    }
}

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogKind {
    Segment = 0,
    Created = 1,
    /// Every recent broadcast, for the viewers of other processes.
    Feed = 2,
}

impl From<Log> for LogKind {
    fn from(log: Log) -> Self {
        match log {
            Log::Segment => Self::Segment,
            Log::Created => Self::Created,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogKey {
    pub channel: Text,
    pub kind: LogKind,
}

/// The frames of a log after one position, up to and including another.
pub struct FrameRange {
    pub log: LogKey,
    pub after: i64,
    pub through: i64,
}

pub struct FrameRow {
    pub log: LogKey,
    pub position: i64,
    pub frame: Frame,
    pub expires_at: Option<i64>,
}

/// A transaction's writes. They are applied in the order of these fields.
#[derive(Default)]
pub struct Changes {
    pub cleared: Vec<KeyRange>,
    /// `None` deletes.
    pub entries: BTreeMap<EntryKey, Option<Entry>>,
    pub frames: Vec<FrameRow>,
    /// Drops each log's frames before a position.
    pub trims: BTreeMap<LogKey, i64>,
    /// Drops the frames that have expired by this time.
    pub sweep_at: Option<i64>,
}

pub trait Database {
    /// How often to look for other processes' broadcasts while there are viewers.
    const POLL_INTERVAL: Duration;

    /// Whether another process may have committed since this was last asked.
    async fn may_have_changed(&mut self) -> bool;

    /// Starts a transaction that has the `locked` channels to itself, and reads the value of each key.
    async fn begin(&mut self, locked: &[&Text], keys: &[&EntryKey]) -> Result<Vec<Option<Vec<u8>>>>;

    /// Starts a transaction that will read nothing, and so need not have its channels until it commits.
    async fn begin_writing(&mut self, locked: &[&Text]) -> Result<()> {
        self.begin(locked, &[]).await.map(drop)
    }

    async fn list(&self, range: &KeyRange, pages: &mut Pages<'_>) -> Result<()>;

    async fn frames(&self, range: &FrameRange) -> Result<Vec<Frame>>;

    /// Up to `limit` entries whose turn ended no later than `cutoff`, with their values, oldest first.
    async fn finished(&self, cutoff: i64, limit: i64) -> Result<Vec<(EntryKey, Vec<u8>)>>;

    /// Ends the transaction. The changes are on disk when it returns.
    async fn commit(&mut self, changes: &Changes) -> Result<()>;

    /// Gives up the transaction after any failure.
    fn abandon(&mut self);

    async fn close(self);
}

pub fn stored_text(bytes: Vec<u8>) -> Result<Text> {
    Text::from_bytes(bytes).ok_or_else(Error::damaged)
}

pub fn stored_string(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| Error::damaged())
}

pub fn stored_frame(audience: Option<Vec<u8>>, text: Vec<u8>) -> Result<Frame> {
    Ok(Frame { text: stored_string(text)?, audience: audience.map(stored_text).transpose()? })
}

pub fn stored_key(channel: Vec<u8>, key: Vec<u8>) -> Result<EntryKey> {
    Ok(EntryKey { channel: stored_text(channel)?, key: stored_text(key)? })
}
