//! Two hosts on one SQLite file, in any interleaving, with a failure injected at any step.

use std::cell::Cell;
use std::time::Duration;

use futures_util::FutureExt;
use proptest::prelude::*;

use super::batch::{self, Feed};
use super::database::{Changes, Database, EntryKey, FrameRange, KeyRange};
use super::pages::Pages;
use super::sqlite::Sqlite;
use super::*;
use crate::js::{Json, Text};
use crate::turn::endpoint::{Context, Frame, Operation, Request, Viewer};
use crate::turn::lock::Scope;

/// Fails at one of a transaction's steps. The step after the last is a commit whose confirmation is lost.
struct Faulty {
    inner: Sqlite,
    steps_left: Cell<Option<u8>>,
}

impl Faulty {
    fn step(&self) -> Result<()> {
        let left = self.steps_left.get();
        self.steps_left.set(left.and_then(|left| left.checked_sub(1)));
        if left == Some(0) { Err(Error::Unavailable("injected".into())) } else { Ok(()) }
    }
}

impl Database for Faulty {
    const POLL_INTERVAL: Duration = Duration::ZERO;

    async fn may_have_changed(&mut self) -> bool {
        self.inner.may_have_changed().await
    }

    async fn begin(&mut self, locked: &[&Text], keys: &[&EntryKey]) -> Result<Vec<Option<Vec<u8>>>> {
        let values = self.inner.begin(locked, keys).await;
        self.step().and(values)
    }

    async fn list(&self, range: &KeyRange, pages: &mut Pages<'_>) -> Result<()> {
        self.step().and(self.inner.list(range, pages).await)
    }

    async fn frames(&self, range: &FrameRange) -> Result<Vec<Frame>> {
        self.step().and(self.inner.frames(range).await)
    }

    async fn finished(&self, cutoff: i64, limit: i64) -> Result<Vec<(EntryKey, Vec<u8>)>> {
        self.step().and(self.inner.finished(cutoff, limit).await)
    }

    async fn commit(&mut self, changes: &Changes) -> Result<()> {
        self.step()?;
        self.inner.commit(changes).await?;
        self.step().map_err(|_| Error::Unconfirmed("injected".into()))
    }

    fn abandon(&mut self) {
        self.inner.abandon();
    }

    async fn close(self) {}
}

/// A host with one viewer, and the `seq` of each frame that the viewer has been sent.
struct Process {
    database: Faulty,
    feed: Feed,
    seen: Vec<u64>,
}

impl Process {
    fn open(directory: &tempfile::TempDir) -> Self {
        let inner = Sqlite::open(&directory.path().join("turns.db")).unwrap();
        let mut process =
            Self { database: Faulty { inner, steps_left: None.into() }, feed: Feed::default(), seen: Vec::new() };
        process.run(vec![job(Operation::Sync, r#"{"type":"sync"}"#, 0.0)]).unwrap();
        process
    }

    /// With no jobs, polls.
    fn run(&mut self, jobs: Vec<Job>) -> Result<Vec<Event>> {
        let result = match jobs.is_empty() {
            true => batch::poll(&mut self.database, &mut self.feed).now_or_never(),
            false => batch::run(&mut self.database, &mut self.feed, jobs, &drop).now_or_never(),
        };
        let events = result.expect("SQLite never waits").inspect_err(|_| self.database.abandon())?;
        for event in &events {
            if let Event::Frame { frame, .. } = event {
                self.seen.push(Json::parse(&frame.text).and_then(|json| json.fields()?.number("seq")).unwrap() as u64);
            }
        }
        Ok(events)
    }
}

fn job(operation: Operation, body: &str, now: f64) -> Job {
    let request = Request::parse(operation, body, Some(Viewer { session_id: "thread".into(), scope: Scope::Thread }));
    let task = Task::Request(Box::new((request, Context { now, ..Context::default() })));
    Job::new(1, "channel".into(), task, body.len()).unwrap()
}

fn broadcast(now: f64) -> Job {
    job(Operation::Broadcast, r#"{"type":"text","data":{"executionId":"run"}}"#, now)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn each_viewer_gets_each_committed_event_once_and_in_order(
        steps in prop::collection::vec((0..2_usize, 0..3_u64, prop::option::of(0..4_u8)), 1..25),
    ) {
        let directory = tempfile::tempdir().unwrap();
        let mut processes = [Process::open(&directory), Process::open(&directory)];
        let mut committed = 0;
        for (index, broadcasts, failing_step) in steps {
            processes[index].database.steps_left.set(failing_step);
            let result = processes[index].run((0..broadcasts).map(|_| broadcast(0.0)).collect());
            if matches!(result, Ok(_) | Err(Error::Unconfirmed(_))) {
                committed += broadcasts;
            }
        }
        for process in &mut processes {
            process.database.steps_left.set(None);
            process.run(Vec::new()).unwrap();
            prop_assert_eq!(&process.seen, &(1..=committed).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_process_that_falls_behind_the_feed_is_told_so() {
    let directory = tempfile::tempdir().unwrap();
    let (mut writer, mut stalled) = (Process::open(&directory), Process::open(&directory));
    writer.run(vec![broadcast(0.0)]).unwrap();
    writer.run(vec![broadcast(61_000.0)]).unwrap();
    assert_eq!(stalled.run(Vec::new()), Ok(vec![Event::Lost { channel: "channel".into() }]));
}
