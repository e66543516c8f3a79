//! Bindings for [`crate::local`].

pub mod foreign;
pub mod job;
pub mod mailbox;
pub mod output;
pub mod store;

use super::failure::Failure;
use crate::local::Error;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Snapshot(error) => error.into(),
            error => Self::new(error.code(), error),
        }
    }
}
