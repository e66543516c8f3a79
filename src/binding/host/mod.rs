//! A host's thread, driven by numbered calls. Their results and the viewers' frames come back through one callback.

mod events;

use events::HostEvent;
use napi::bindgen_prelude::Function;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;

use super::failure::{Failure, Result};
use super::turn::endpoint::{TurnExtras, TurnReply, read_call};
use crate::host::postgres::Settings;
use crate::host::{Error, Event, Host, Job, Location, Task};
use crate::js::Text;
use crate::turn::endpoint::Request;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.code(), error)
    }
}

#[napi]
pub enum HostDatabase {
    Sqlite,
    Postgres,
}

#[napi]
pub struct HostThread(Host);

#[napi]
impl HostThread {
    /// Call 0 settles once the database is open. The callback does not keep the process alive.
    #[napi(constructor, catch_unwind)]
    pub fn new(database: HostDatabase, location: String, on_events: Function<'_, Vec<HostEvent>, ()>) -> Result<Self> {
        let location = match database {
            HostDatabase::Sqlite => Location::Sqlite(location.into()),
            HostDatabase::Postgres => Location::Postgres(Box::new(Settings::parse(&location)?)),
        };
        let callback = on_events
            .build_threadsafe_function::<Vec<Event>>()
            .weak::<true>()
            .build_callback(|call| Ok(call.value.into_iter().map(HostEvent::from).collect::<Vec<_>>()))?;
        let report = move |events| {
            callback.call(events, ThreadsafeFunctionCallMode::NonBlocking);
        };
        Ok(Self(Host::start(location, report).map_err(napi::Error::from)?))
    }

    fn submit(&self, id: u32, channel: Text, task: Task, bytes: usize) -> Result<()> {
        self.0.submit(Job::new(id, channel, task, bytes)?);
        Ok(())
    }

    /// Gives the reply at once when it does not depend on the database. The call is then never settled.
    #[napi(catch_unwind)]
    pub fn request(
        &self,
        id: u32,
        channel: Text,
        route: u32,
        body: String,
        now: f64,
        extras: Option<TurnExtras>,
    ) -> Result<Option<TurnReply>> {
        match read_call(route, &body, now, extras)? {
            (Request::Settled(reply), _) => Ok(Some(reply.into())),
            call => self.submit(id, channel, Task::Request(Box::new(call)), body.len()).map(|()| None),
        }
    }

    #[napi(catch_unwind)]
    pub fn get(&self, id: u32, channel: Text, key: Text) -> Result<()> {
        self.submit(id, channel, Task::Get { key }, 0)
    }

    #[napi(catch_unwind)]
    pub fn put(&self, id: u32, channel: Text, key: Text, value: Text) -> Result<()> {
        let bytes = value.as_bytes().len();
        self.submit(id, channel, Task::Put { key, value }, bytes)
    }

    #[napi(catch_unwind)]
    pub fn delete(&self, id: u32, channel: Text, key: Text) -> Result<()> {
        self.submit(id, channel, Task::Delete { key }, 0)
    }

    #[napi(catch_unwind)]
    pub fn list(&self, id: u32, channel: Text, prefix: Text, start: Text) -> Result<()> {
        self.submit(id, channel, Task::List { prefix, start }, 0)
    }

    #[napi(catch_unwind)]
    pub fn read_recovery(&self, id: u32, workspace: Text) -> Result<()> {
        self.submit(id, workspace, Task::ReadRecovery, 0)
    }

    #[napi(catch_unwind)]
    pub fn write_recovery(&self, id: u32, workspace: Text, json: String, version: Option<f64>) -> Result<()> {
        let bytes = json.len();
        self.submit(id, workspace, Task::WriteRecovery { json, version: version.map(|version| version as u64) }, bytes)
    }

    #[napi(catch_unwind)]
    pub fn prune(&self, id: u32, cutoff: f64, now: f64) {
        self.0.prune(id, cutoff as i64, now as i64);
    }

    #[napi(catch_unwind)]
    pub fn unwatch(&self, channel: Text) {
        self.0.unwatch(channel);
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}
