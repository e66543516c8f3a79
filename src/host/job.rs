//! What a host is asked, and what it reports.

use std::time::{SystemTime, UNIX_EPOCH};

use super::pages::Page;
use super::{Error, Result};
use crate::js::Text;
use crate::turn::MAX_BODY_BYTES;
use crate::turn::endpoint::{AskHook, Context, Frame, Reply, Request};

/// The start of the keys that are not a subclass's to use.
pub const RESERVED_PREFIX: &str = "turnkeep:";
/// A workspace's recovery is an entry of the channel with the workspace's name.
pub const RECOVERY_KEY: &str = "turnkeep:recovery";

/// For a channel's name and for a key. The two together must fit a PostgreSQL index row.
const MAX_NAME_BYTES: usize = 1024;

/// A caller whose clock is further than this from the system's has set its own, as tests do, and is taken at its word.
const CLOCK_TOLERANCE_MS: f64 = 1000.0;

fn system_time_ms() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64
}

pub enum Task {
    Request(Box<(Request, Context)>),
    Get {
        key: Text,
    },
    Put {
        key: Text,
        value: Text,
    },
    Delete {
        key: Text,
    },
    List {
        prefix: Text,
        start: Text,
    },
    ReadRecovery,
    /// With a `version`, writes only if that is still the stored one.
    WriteRecovery {
        json: String,
        version: Option<u64>,
    },
}

pub struct Job {
    pub(super) id: u32,
    pub(super) channel: Text,
    pub(super) task: Task,
    /// Roughly how much it may write.
    pub(super) bytes: usize,
    follows_system_clock: bool,
}

fn check_size(what: &'static str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit { Err(Error::TooLarge { what, limit }) } else { Ok(()) }
}

impl Job {
    /// Refuses here whatever a database would, since one job's failure there would be its whole batch's.
    pub fn new(id: u32, channel: Text, task: Task, bytes: usize) -> Result<Self> {
        check_size("A channel's name", channel.as_bytes().len(), MAX_NAME_BYTES)?;
        check_size("A stored value", bytes, MAX_BODY_BYTES)?;
        if let Task::Get { key } | Task::Put { key, .. } | Task::Delete { key } = &task {
            check_size("A storage key", key.as_bytes().len(), MAX_NAME_BYTES)?;
            if key.as_bytes().starts_with(RESERVED_PREFIX.as_bytes()) {
                return Err(Error::Invalid(format!("Storage keys that start with '{RESERVED_PREFIX}' are reserved")));
            }
        }
        let follows_system_clock =
            matches!(&task, Task::Request(call) if (system_time_ms() - call.1.now).abs() < CLOCK_TOLERANCE_MS);
        Ok(Self { id, channel, task, bytes, follows_system_clock })
    }

    /// Moves a request's time to the present, once it has its channel. A lock dated from before its wait could be
    /// granted already expired, or be freed by an interruption that was meant for the turn before it.
    pub(super) fn refresh_time(&mut self) {
        if let (Task::Request(call), true) = (&mut self.task, self.follows_system_clock) {
            call.1.now = system_time_ms();
        }
    }

    fn request(&self) -> Option<&Request> {
        if let Task::Request(call) = &self.task { Some(&call.0) } else { None }
    }

    /// The keys whose values it needs.
    pub(super) fn reads(&self) -> Vec<Text> {
        match &self.task {
            Task::Request(call) => call.0.reads().iter().map(|slot| slot.key().into()).collect(),
            Task::Get { key } | Task::Delete { key } => vec![key.clone()],
            Task::ReadRecovery | Task::WriteRecovery { .. } => vec![RECOVERY_KEY.into()],
            Task::Put { .. } | Task::List { .. } => Vec::new(),
        }
    }

    pub(super) fn is_read_only(&self) -> bool {
        matches!(self.task, Task::Get { .. } | Task::List { .. } | Task::ReadRecovery)
            || self.request().is_some_and(Request::is_read_only)
    }

    /// Whether it reads a range of rows. Those come from the database, without its own batch's writes.
    pub(super) fn scans(&self) -> bool {
        matches!(self.task, Task::List { .. }) || matches!(self.request(), Some(Request::Sync(_)))
    }

    /// Whether it may write what a later scan of its channel must see.
    pub(super) fn affects_scans(&self) -> bool {
        !self.is_read_only() && !self.scans()
    }
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Done,
    /// A `sync`'s reply comes with the frames of its log.
    Reply(Reply, Vec<Frame>),
    Ask(AskHook),
    Value(Option<Text>),
    /// Whether the entry was deleted, or the recovery written.
    Changed(bool),
    /// `more` says that there may be more to prune.
    Pruned {
        turns: u32,
        segments: u32,
        more: bool,
    },
}

#[derive(Debug, PartialEq)]
pub enum Event {
    Settled {
        id: u32,
        result: Result<Answer>,
    },
    /// Some of a list's rows, ahead of its result.
    Page {
        id: u32,
        page: Page,
    },
    /// A broadcast on a watched channel, from this process or another.
    Frame {
        channel: Text,
        frame: Frame,
    },
    /// Some of the channel's broadcasts can no longer be read, so its viewers must reconnect.
    Lost {
        channel: Text,
    },
    /// The last event. Without an error, the host was asked to close.
    Stopped(Option<Error>),
}
