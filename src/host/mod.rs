//! Channels kept in SQLite or PostgreSQL.
//!
//! One thread owns a host's connection. It takes whatever jobs are waiting, runs them in order in one transaction,
//! and reports their results and the frames of watched channels as one ordered stream of [`Event`]s.

mod batch;
mod database;
mod job;
mod pages;
pub mod postgres;
mod prune;
mod sqlite;
#[cfg(test)]
mod tests;
mod worker;

pub use job::{Answer, Event, Job, Task};
pub use pages::{Page, PageText};
pub use worker::{Host, Location};

/// The layout of the tables, and of the values in them.
pub const SCHEMA_VERSION: i64 = 1;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{what} is over the limit of {limit} bytes")]
    TooLarge { what: &'static str, limit: usize },
    #[error(
        "The database has turnkeep schema version {0}, and this release reads version {SCHEMA_VERSION}. Upgrade turnkeep"
    )]
    NewerSchema(i64),
    #[error("The database is unavailable, and nothing was written: {0}")]
    Unavailable(String),
    #[error("The database did not confirm a commit, so the write may or may not have happened: {0}")]
    Unconfirmed(String),
    #[error("The database failed: {0}")]
    Database(String),
}

impl Error {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "ERR_INVALID_ARG_TYPE",
            Self::TooLarge { .. } => "ERR_OUT_OF_RANGE",
            Self::NewerSchema(_) => "HOST_SCHEMA_TOO_NEW",
            Self::Unavailable(_) => "HOST_UNAVAILABLE",
            Self::Unconfirmed(_) => "HOST_COMMIT_UNCONFIRMED",
            Self::Database(_) => "HOST_DATABASE_ERROR",
        }
    }

    fn damaged() -> Self {
        Self::Database("a stored value is not valid text".into())
    }
}

fn check_schema(version: i64) -> Result<()> {
    if version > SCHEMA_VERSION { Err(Error::NewerSchema(version)) } else { Ok(()) }
}
