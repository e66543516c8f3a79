//! Channels in one SQLite file, which any number of processes on a machine may share.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, params};

use super::database::{Changes, Database, EntryKey, FrameRange, FrameRow, KeyRange, stored_frame, stored_key};
use super::pages::Pages;
use super::{Error, Result, check_schema};
use crate::js::Text;
use crate::turn::endpoint::Frame;

/// `FULL` flushes every commit, and `fullfsync` makes macOS mean it.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 67108864;";

/// SQLite's own handler backs off to 100 ms, and a busy writer would starve the others.
const BUSY_PAUSE: Duration = Duration::from_micros(500);
const BUSY_ATTEMPTS: i32 = 40_000;

fn wait_while_busy(attempts: i32) -> bool {
    sleep(BUSY_PAUSE);
    attempts < BUSY_ATTEMPTS
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::CannotOpen) => Self::Unavailable(error.to_string()),
            _ => Self::Database(error.to_string()),
        }
    }
}

pub struct Sqlite {
    connection: Connection,
    data_version: Option<i64>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(parent) = path.parent() {
            std::fs::create_dir_all(parent)
                .map_err(|error| Error::Unavailable(format!("{}: {error}", parent.display())))?;
        }
        let connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
        connection.set_prepared_statement_cache_capacity(32);
        let mut database = Self { connection, data_version: None };

        // Switching to WAL may not call the busy handler, so processes that open a new file together retry here.
        database.connection.busy_timeout(Duration::ZERO)?;
        for attempt in 0.. {
            match database.prepare_file() {
                Err(Error::Unavailable(_)) if wait_while_busy(attempt) => database.roll_back(),
                prepared => {
                    prepared?;
                    break;
                }
            }
        }
        database.connection.busy_handler(Some(wait_while_busy))?;
        Ok(database)
    }

    /// A newer release's file is refused before anything in it is changed.
    fn prepare_file(&self) -> Result<()> {
        let has_schema = self.has_schema()?;
        self.connection.execute_batch(SETTINGS)?;
        if !has_schema {
            self.execute("BEGIN IMMEDIATE", [])?;
            if !self.has_schema()? {
                self.connection.execute_batch(include_str!("sqlite.sql"))?;
            }
            self.execute("COMMIT", [])?;
        }
        Ok(())
    }

    fn has_schema(&self) -> Result<bool> {
        let exists =
            self.connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'turnkeep_schema'")?.exists([])?;
        if exists {
            check_schema(self.connection.query_row("SELECT version FROM turnkeep_schema", [], |row| row.get(0))?)?;
        }
        Ok(exists)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn roll_back(&self) {
        // It fails only when SQLite has already rolled back.
        let _ = self.execute("ROLLBACK", []);
    }
}

impl Database for Sqlite {
    const POLL_INTERVAL: Duration = Duration::from_millis(10);

    async fn may_have_changed(&mut self) -> bool {
        let read = self.connection.prepare_cached("PRAGMA data_version");
        let version = read.and_then(|mut read| read.query_row([], |row| row.get(0))).ok();
        std::mem::replace(&mut self.data_version, version) != version
    }

    async fn begin(&mut self, locked: &[&Text], keys: &[&EntryKey]) -> Result<Vec<Option<Vec<u8>>>> {
        self.execute(if locked.is_empty() { "BEGIN" } else { "BEGIN IMMEDIATE" }, [])?;
        let mut read =
            self.connection.prepare_cached("SELECT value FROM turnkeep_entries WHERE channel = ? AND key = ?")?;
        let value = |EntryKey { channel, key }: &&EntryKey| {
            Ok(read.query_row([channel.as_bytes(), key.as_bytes()], |row| row.get(0)).optional()?)
        };
        keys.iter().map(value).collect()
    }

    async fn list(&self, range: &KeyRange, pages: &mut Pages<'_>) -> Result<()> {
        let mut read = self.connection.prepare_cached(
            "SELECT key, value FROM turnkeep_entries WHERE channel = ? AND key >= ? AND key < ? ORDER BY key",
        )?;
        let mut rows = read.query([range.channel.as_bytes(), &range.from, &range.to])?;
        while let Some(row) = rows.next()? {
            let (ValueRef::Blob(key), ValueRef::Blob(value)) = (row.get_ref(0)?, row.get_ref(1)?) else {
                return Err(Error::damaged());
            };
            pages.push(key, value)?;
        }
        Ok(())
    }

    async fn frames(&self, FrameRange { log, after, through }: &FrameRange) -> Result<Vec<Frame>> {
        let mut read = self.connection.prepare_cached(
            "SELECT audience, frame FROM turnkeep_frames
             WHERE channel = ? AND log = ? AND position > ? AND position <= ? ORDER BY position",
        )?;
        let range = params![log.channel.as_bytes(), log.kind as i64, after, through];
        read.query_and_then(range, |row| stored_frame(row.get(0)?, row.get(1)?))?.collect()
    }

    async fn finished(&self, cutoff: i64, limit: i64) -> Result<Vec<(EntryKey, Vec<u8>)>> {
        let mut read = self.connection.prepare_cached(
            "SELECT channel, key, value FROM turnkeep_entries WHERE finished_at <= ? ORDER BY finished_at LIMIT ?",
        )?;
        read.query_and_then([cutoff, limit], |row| Ok((stored_key(row.get(0)?, row.get(1)?)?, row.get(2)?)))?.collect()
    }

    async fn commit(&mut self, changes: &Changes) -> Result<()> {
        for KeyRange { channel, from, to } in &changes.cleared {
            self.execute(
                "DELETE FROM turnkeep_entries WHERE channel = ? AND key >= ? AND key < ?",
                [channel.as_bytes(), from, to],
            )?;
        }
        for (EntryKey { channel, key }, entry) in &changes.entries {
            let (channel, key) = (channel.as_bytes(), key.as_bytes());
            match entry {
                None => self.execute("DELETE FROM turnkeep_entries WHERE channel = ? AND key = ?", [channel, key])?,
                Some(entry) => self.execute(
                    "INSERT INTO turnkeep_entries VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET value = ?3, finished_at = ?4",
                    params![channel, key, entry.value, entry.finished_at],
                )?,
            }
        }
        for FrameRow { log, position, frame, expires_at } in &changes.frames {
            let audience = frame.audience.as_ref().map(Text::as_bytes);
            self.execute(
                "INSERT INTO turnkeep_frames VALUES (?, ?, ?, ?, ?, ?)",
                params![log.channel.as_bytes(), log.kind as i64, position, expires_at, audience, frame.text.as_bytes()],
            )?;
        }
        for (log, keep_from) in &changes.trims {
            self.execute(
                "DELETE FROM turnkeep_frames WHERE channel = ? AND log = ? AND position < ?",
                params![log.channel.as_bytes(), log.kind as i64, keep_from],
            )?;
        }
        if let Some(now) = changes.sweep_at {
            self.execute("DELETE FROM turnkeep_frames WHERE expires_at <= ?", [now])?;
        }
        self.execute("COMMIT", [])
    }

    fn abandon(&mut self) {
        self.roll_back();
        self.data_version = None;
    }

    async fn close(self) {}
}
