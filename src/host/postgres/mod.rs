//! Channels in PostgreSQL, which any number of machines may share.
//!
//! A batch takes two round trips: one locks its channels and reads, and one writes and commits.

mod session;
mod settings;
mod tls;
mod writes;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::try_join3;
use session::Session;
pub use settings::Settings;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Changes, Database, EntryKey, FrameRange, KeyRange, stored_frame, stored_key};
use super::pages::Pages;
use super::{Error, Result};
use crate::js::Text;
use crate::turn::endpoint::Frame;

/// Each statement must see what was committed before its locks were granted, whatever the server's default.
/// The timeouts keep a process that has frozen from holding the others up for good.
const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '20s';
    SET LOCAL idle_in_transaction_session_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Postgres {
    settings: Settings,
    session: Option<Session>,
    news: Arc<Notify>,
    /// Tells this host's notifications from others'.
    token: String,
    is_listening: bool,
    in_transaction: bool,
}

impl Postgres {
    pub async fn open(settings: Settings, news: Arc<Notify>) -> Result<Self> {
        let token = getrandom::u64().map_err(|error| Error::Unavailable(error.to_string()))?.to_string();
        let mut database = Self { settings, session: None, news, token, is_listening: false, in_transaction: false };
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
        // In one order everywhere, so that batches cannot deadlock.
        let mut lock_ids: Vec<i64> = locked.iter().map(|channel| lock_id(channel)).collect();
        lock_ids.sort_unstable();
        lock_ids.dedup();
        let (channels, names): (Vec<_>, Vec<_>) =
            keys.iter().map(|entry| (entry.channel.as_bytes(), entry.key.as_bytes())).unzip();

        let begin = async { if locked.is_empty() { Ok(()) } else { session.run(BEGIN).await } };
        let lock = async {
            if locked.is_empty() {
                return Ok(Vec::new());
            }
            session.query("SELECT pg_advisory_xact_lock(id) FROM unnest($1) id", &[(&lock_ids, Type::INT8_ARRAY)]).await
        };
        let read = async {
            if keys.is_empty() {
                return Ok(Vec::new());
            }
            let sql = "SELECT (SELECT value FROM {schema}turnkeep_entries WHERE channel = wanted.channel AND key = wanted.key)
                       FROM unnest($1, $2) WITH ORDINALITY wanted (channel, key, place) ORDER BY place";
            session.query(sql, &[(&channels, Type::BYTEA_ARRAY), (&names, Type::BYTEA_ARRAY)]).await
        };
        let (_, _, rows) = try_join3(begin, lock, read).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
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
        self.in_transaction = !locked.is_empty();
        values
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
        if !std::mem::take(&mut self.in_transaction) {
            return Ok(());
        }
        writes::commit(self.session()?, changes, &self.token).await.map_err(|error| match error {
            Error::Unavailable(cause) => Error::Unconfirmed(cause),
            refused => refused,
        })
    }

    fn abandon(&mut self) {
        (self.session, self.is_listening, self.in_transaction) = (None, false, false);
    }

    async fn close(self) {
        if let Some(session) = self.session {
            session.close().await;
        }
    }
}
