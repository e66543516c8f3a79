//! One connection, with the tables in place.
//!
//! It names no prepared statement and sets nothing beyond a transaction, so it works through a transaction pooler.

use std::error::Error as _;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row, RowStream};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Settings, tls};
use crate::host::{Error, Result, check_schema};

/// The advisory lock that hosts take to create the tables.
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"turnkeep");
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

/// Each statement must see what was committed before its locks were granted, whatever the server's default.
/// The timeouts keep a process that has frozen from holding the others up for good.
const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '20s';
    SET LOCAL idle_in_transaction_session_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

pub type Param<'a> = (&'a (dyn ToSql + Sync), Type);

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let message = error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        match error.as_db_error() {
            // Classes 08 and 57P are lost connections and shutdowns, 53300 a full server, and 55P03 a lock held too long.
            Some(refusal)
                if !["08", "57P", "53300", "55P03"].iter().any(|code| refusal.code().code().starts_with(code)) =>
            {
                Self::Database(refusal.to_string())
            }
            _ => Self::Unavailable(message),
        }
    }
}

pub struct Session {
    client: Client,
    driver: Driver,
    /// What `{schema}` stands for in SQL: a quoted name and a dot, or nothing.
    schema: String,
}

/// The task that reads the socket. Dropping it cuts the connection, and the server rolls back.
struct Driver(JoinHandle<()>);

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Session {
    /// `news` is told of each notification whose payload is not `own_token`.
    pub async fn connect(settings: &Settings, news: Arc<Notify>, own_token: String) -> Result<Self> {
        let limit = settings.connect_timeout();
        let connecting = timeout(limit, settings.config.connect(MakeRustlsConnect::new(tls::configure(settings)?)));
        let late = |_| Error::Unavailable(format!("no connection to PostgreSQL in {} s", limit.as_secs()));
        let (client, mut connection) = connecting.await.map_err(late)??;
        let driver = Driver(tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(note) if note.payload() != own_token) {
                    news.notify_one();
                }
            }
        }));
        let schema = settings.schema.as_ref().map(|name| format!(r#""{}"."#, name.replace('"', r#""""#)));
        let session = Self { client, driver, schema: schema.unwrap_or_default() };
        timeout(limit, session.prepare_tables()).await.map_err(late)??;
        Ok(session)
    }

    /// Creates only what is missing, so that a role which may not create tables can use existing ones.
    async fn prepare_tables(&self) -> Result<()> {
        let (table, schema) = (format!("{}turnkeep_schema", self.schema), self.schema.strip_suffix('.'));
        let found = self
            .query(
                "SELECT to_regclass($1) IS NOT NULL, to_regnamespace($2) IS NOT NULL",
                &[(&table, Type::TEXT), (&schema, Type::TEXT)],
            )
            .await?;
        let (has_tables, has_schema): (bool, bool) = (found[0].try_get(0)?, found[0].try_get(1)?);
        if !has_tables {
            let create_schema =
                schema.filter(|_| !has_schema).map(|name| format!("CREATE SCHEMA IF NOT EXISTS {name};"));
            let tables = self.qualify(include_str!("schema.sql"));
            // The session has cached that the schema is missing. Opening a catalog makes it notice if another host
            // created it while this one waited for the lock.
            self.run(&format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED;
                 SELECT pg_advisory_xact_lock({SCHEMA_LOCK});
                 SELECT FROM pg_catalog.pg_namespace LIMIT 0;
                 {} {tables} COMMIT",
                create_schema.unwrap_or_default(),
            ))
            .await?;
        }
        check_schema(self.query("SELECT max(version) FROM {schema}turnkeep_schema", &[]).await?[0].try_get(0)?)
    }

    fn qualify(&self, sql: &str) -> String {
        sql.replace("{schema}", &self.schema)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Starts a transaction that holds these advisory locks. What is sent after it need not wait for its answer.
    pub async fn begin(&self, lock_ids: &[i64]) -> std::result::Result<(), tokio_postgres::Error> {
        let params: [Param<'_>; 1] = [(&lock_ids, Type::INT8_ARRAY)];
        let lock = self.client.query_typed("SELECT pg_advisory_xact_lock(id) FROM unnest($1) id", &params);
        try_join(self.client.batch_execute(BEGIN), lock).await.map(drop)
    }

    pub async fn run(&self, statements: &str) -> Result<()> {
        Ok(self.client.batch_execute(statements).await?)
    }

    pub async fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        Ok(self.client.query_typed(&self.qualify(sql), params).await?)
    }

    pub async fn stream(&self, sql: &str, params: &[Param<'_>]) -> Result<RowStream> {
        Ok(self.client.query_typed_raw(&self.qualify(sql), params.iter().cloned()).await?)
    }

    pub async fn close(self) {
        let Self { client, mut driver, .. } = self;
        drop(client);
        // A server that does not take its leave is cut off.
        let _ = timeout(GOODBYE_TIMEOUT, &mut driver.0).await;
    }
}
