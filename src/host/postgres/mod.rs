//! Channels in PostgreSQL, which any number of machines may share.
//!
//! A batch takes two round trips: one locks its channels and reads, and one writes and commits.
//! One that reads nothing, such as a turn's appends, takes one.

mod session;
mod settings;
mod tls;
mod writes;

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join;
use futures_util::{TryFutureExt, TryStreamExt};
use session::Session;
pub use settings::Settings;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::database::{Changes, Database, EntryKey, FrameRange, KeyRange, stored_frame, stored_key};
use super::pages::Pages;
use super::{Error, Result};
use crate::js::Text;
use crate::turn::endpoint::Frame;

/// A connection that has been idle for longer may have been dropped in silence. It is tried before any write is sent,
/// while a second try is still safe.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

#[derive(Default)]
enum Transaction {
    #[default]
    None,
    Open,
    /// It will take these locks in the same round trip as its writes.
    Unsent(Vec<i64>),
}

pub(super) struct Postgres {
    settings: Settings,
    session: Option<Session>,
    news: Arc<Notify>,
    /// Tells this host's notifications from others'.
    token: String,
    is_listening: bool,
    transaction: Transaction,
    committed_at: Option<Instant>,
}

impl Postgres {
    pub async fn open(settings: Settings, news: Arc<Notify>) -> Result<Self> {
        let token = getrandom::u64().map_err(|error| Error::Unavailable(error.to_string()))?.to_string();
        let mut database = Self {
            settings,
            session: None,
            news,
            token,
            is_listening: false,
            transaction: Transaction::None,
            committed_at: None,
        };
        database.reconnect().await?;
        Ok(database)
    }

    async fn reconnect(&mut self) -> Result<()> {
        self.abandon();
        self.session = Some(Session::connect(&self.settings, self.news.clone(), self.token.clone()).await?);
        Ok(())
    }

    fn session(&self) -> Result<&Session> {
        let open = self.session.as_ref().filter(|session| !session.is_closed());
        open.ok_or_else(|| Error::Unavailable("the connection closed".into()))
    }

    async fn lock_and_read(&self, locked: &[&Text], keys: &[&EntryKey]) -> Result<Vec<Option<Vec<u8>>>> {
        let session = self.session()?;
        let (channels, names): (Vec<_>, Vec<_>) =
            keys.iter().map(|entry| (entry.channel.as_bytes(), entry.key.as_bytes())).unzip();

        let lock = async { if locked.is_empty() { Ok(()) } else { Ok(session.begin(&lock_ids(locked)).await?) } };
        let read = async {
            if keys.is_empty() {
                return Ok(Vec::new());
            }
            let sql = "SELECT (SELECT value FROM {schema}turnkeep_entries WHERE channel = wanted.channel AND key = wanted.key)
                       FROM unnest($1, $2) WITH ORDINALITY wanted (channel, key, place) ORDER BY place";
            session.query(sql, &[(&channels, Type::BYTEA_ARRAY), (&names, Type::BYTEA_ARRAY)]).await
        };
        let ((), rows) = try_join(lock, read).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

/// In one order everywhere, so that batches cannot deadlock.
fn lock_ids(channels: &[&Text]) -> Vec<i64> {
    let mut ids: Vec<i64> = channels.iter().map(|channel| lock_id(channel)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Once a `COMMIT` has been sent, a lost connection says nothing about whether it ran.
fn unconfirmed(error: Error) -> Error {
    match error {
        Error::Unavailable(cause) => Error::Unconfirmed(cause),
        refused => refused,
    }
}

/// Every release that shares a database must derive the same id.
fn lock_id(channel: &Text) -> i64 {
    let digest = Sha256::digest(channel.as_bytes());
    i64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

impl Database for Postgres {
    /// Notifications make most polls sooner. They do not pass through a transaction pooler.
    const POLL_INTERVAL: Duration = Duration::from_millis(100);

    async fn may_have_changed(&mut self) -> bool {
        if let Some(session) = self.session.as_ref().filter(|_| !self.is_listening) {
            // Polling alone serves where this is refused.
            let _ = session.run("LISTEN turnkeep").await;
            self.is_listening = true;
        }
        true
    }

    async fn begin(&mut self, locked: &[&Text], keys: &[&EntryKey]) -> Result<Vec<Option<Vec<u8>>>> {
        let values = match self.lock_and_read(locked, keys).await {
            // The connection may have died while it was idle. Nothing has been written, so a second try is safe.
            Err(Error::Unavailable(_)) => {
                self.reconnect().await?;
                self.lock_and_read(locked, keys).await
            }
            read => read,
        };
        self.transaction = if locked.is_empty() { Transaction::None } else { Transaction::Open };
        values
    }

    async fn begin_writing(&mut self, locked: &[&Text]) -> Result<()> {
        if self.session().is_ok() && self.committed_at.is_some_and(|at| at.elapsed() < TRUSTED_IDLE) {
            self.transaction = Transaction::Unsent(lock_ids(locked));
            return Ok(());
        }
        self.begin(locked, &[]).await.map(drop)
    }

    async fn list(&self, KeyRange { channel, from, to }: &KeyRange, pages: &mut Pages<'_>) -> Result<()> {
        let sql = "SELECT key, value FROM {schema}turnkeep_entries WHERE channel = $1 AND key >= $2 AND key < $3 ORDER BY key";
        let channel = channel.as_bytes();
        let range = [(&channel as _, Type::BYTEA), (from as _, Type::BYTEA), (to as _, Type::BYTEA)];
        let mut rows = pin!(self.session()?.stream(sql, &range).await?);
        while let Some(row) = rows.try_next().await? {
            pages.push(row.try_get(0)?, row.try_get(1)?)?;
        }
        Ok(())
    }

    async fn frames(&self, FrameRange { log, after, through }: &FrameRange) -> Result<Vec<Frame>> {
        let sql = "SELECT audience, frame FROM {schema}turnkeep_frames
                   WHERE channel = $1 AND log = $2 AND position > $3 AND position <= $4 ORDER BY position";
        let (channel, kind) = (log.channel.as_bytes(), log.kind as i64);
        let rows = self
            .session()?
            .query(sql, &[(&channel, Type::BYTEA), (&kind, Type::INT8), (after, Type::INT8), (through, Type::INT8)])
            .await?;
        rows.iter().map(|row| stored_frame(row.try_get(0)?, row.try_get(1)?)).collect()
    }

    async fn finished(&self, cutoff: i64, limit: i64) -> Result<Vec<(EntryKey, Vec<u8>)>> {
        let sql = "SELECT channel, key, value FROM {schema}turnkeep_entries WHERE finished_at <= $1 ORDER BY finished_at LIMIT $2";
        let rows = self.session()?.query(sql, &[(&cutoff, Type::INT8), (&limit, Type::INT8)]).await?;
        let read = |row: &Row| Ok((stored_key(row.try_get(0)?, row.try_get(1)?)?, row.try_get(2)?));
        rows.iter().map(read).collect()
    }

    async fn commit(&mut self, changes: &Changes) -> Result<()> {
        let unsent = match std::mem::take(&mut self.transaction) {
            Transaction::None => return Ok(()),
            Transaction::Open => None,
            Transaction::Unsent(lock_ids) => Some(lock_ids),
        };
        let session = self.session()?;
        let begin = async {
            let Some(lock_ids) = &unsent else { return Ok(()) };
            session.begin(lock_ids).await.map_err(|error| {
                let is_rolled_back = error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE);
                if is_rolled_back { error.into() } else { unconfirmed(error.into()) }
            })
        };
        try_join(begin, writes::commit(session, changes, &self.token).map_err(unconfirmed)).await?;
        self.committed_at = Some(Instant::now());
        Ok(())
    }

    fn abandon(&mut self) {
        (self.session, self.is_listening, self.transaction) = (None, false, Transaction::None);
        self.committed_at = None;
    }

    async fn close(self) {
        if let Some(session) = self.session {
            session.close().await;
        }
    }
}
