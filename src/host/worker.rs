//! The thread that owns a host's connection.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use super::batch::{self, Feed};
use super::database::Database;
use super::job::{Answer, Event, Job};
use super::postgres::{Postgres, Settings};
use super::prune::prune;
use super::sqlite::Sqlite;
use super::{Error, Result};
use crate::js::Text;

// A batch holds a lock for each of its channels, and PostgreSQL has room for only a few thousand in all.
const MAX_BATCH_JOBS: usize = 256;
const MAX_BATCH_SCANS: usize = 32;
const MAX_BATCH_BYTES: usize = 16 << 20;
/// A server that says nothing for this long is taken to be gone.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(60);
/// After a poll, at least this many times its duration is left for jobs.
const POLL_REST_FACTOR: u32 = 3;

pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<Settings>),
}

enum Message {
    Job(Job),
    Prune { id: u32, cutoff: i64, now: i64 },
    Unwatch(Text),
    Close,
}

/// Dropping it closes the host.
pub struct Host(UnboundedSender<Message>);

impl Host {
    /// The id that is settled once the database is open.
    pub const OPENING: u32 = 0;

    /// `report` is called on the host's thread.
    pub fn start(location: Location, report: impl Fn(Vec<Event>) + Send + 'static) -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (sender, inbox) = unbounded_channel();
        std::thread::Builder::new().name("turnkeep-host".into()).spawn(move || {
            let served = catch_unwind(AssertUnwindSafe(|| runtime.block_on(open_and_serve(location, inbox, &report))));
            let panicked = |_| Err(Error::Database("the host's thread panicked".into()));
            report(vec![Event::Stopped(served.unwrap_or_else(panicked).err())]);
        })?;
        Ok(Self(sender))
    }

    pub fn submit(&self, job: Job) {
        self.send(Message::Job(job));
    }

    /// Prunes some of the turns that finished no later than `cutoff`.
    pub fn prune(&self, id: u32, cutoff: i64, now: i64) {
        self.send(Message::Prune { id, cutoff, now });
    }

    /// Stops reporting the frames of a channel, which its first `sync` began.
    pub fn unwatch(&self, channel: Text) {
        self.send(Message::Unwatch(channel));
    }

    /// Closes after the jobs that are already waiting.
    pub fn close(&self) {
        self.send(Message::Close);
    }

    fn send(&self, message: Message) {
        // If the thread has gone, `Event::Stopped` tells the caller so.
        let _ = self.0.send(message);
    }
}

async fn open_and_serve(
    location: Location,
    inbox: UnboundedReceiver<Message>,
    report: &dyn Fn(Vec<Event>),
) -> Result<()> {
    let news = Arc::new(Notify::new());
    let worker = Worker { inbox, news: news.clone(), report, waiting: VecDeque::new(), feed: Feed::default() };
    match location {
        Location::Sqlite(path) => worker.serve(Sqlite::open(&path)?).await,
        Location::Postgres(settings) => worker.serve(Postgres::open(*settings, news).await?).await,
    }
    Ok(())
}

struct Worker<'a> {
    inbox: UnboundedReceiver<Message>,
    /// Says that another process has broadcast.
    news: Arc<Notify>,
    report: &'a dyn Fn(Vec<Event>),
    waiting: VecDeque<Message>,
    feed: Feed,
}

impl Worker<'_> {
    async fn serve<D: Database>(mut self, mut database: D) {
        self.settle([Host::OPENING], || Ok(Answer::Done));
        let (mut next_poll, mut rested_at) = (Instant::now(), Instant::now());
        loop {
            let has_viewers = !self.feed.watched.is_empty();
            tokio::select! {
                biased;
                () = self.news.notified(), if has_viewers => next_poll = rested_at,
                () = std::future::ready(()), if !self.waiting.is_empty() => {}
                message = self.inbox.recv() => self.waiting.push_back(message.unwrap_or(Message::Close)),
                () = sleep_until(next_poll), if has_viewers => {}
            }
            if has_viewers && next_poll <= Instant::now() {
                let started = Instant::now();
                self.poll(&mut database).await;
                rested_at = Instant::now() + started.elapsed().min(D::POLL_INTERVAL * 10) * POLL_REST_FACTOR;
                next_poll = rested_at.max(started + D::POLL_INTERVAL);
            }

            self.collect();
            match self.waiting.pop_front() {
                None => {}
                Some(Message::Close) => return database.close().await,
                Some(Message::Unwatch(channel)) => drop(self.feed.watched.remove(&channel)),
                Some(Message::Job(first)) => self.run_batch(&mut database, first).await,
                Some(Message::Prune { id, cutoff, now }) => match bounded(prune(&mut database, cutoff, now)).await {
                    Ok(answer) => (self.report)(vec![Event::Settled { id, result: Ok(answer) }]),
                    Err(error) => self.fail(&mut database, vec![id], &error),
                },
            }
        }
    }

    fn collect(&mut self) {
        self.waiting.extend(std::iter::from_fn(|| self.inbox.try_recv().ok()));
    }

    async fn poll(&mut self, database: &mut impl Database) {
        let look = async {
            if database.may_have_changed().await { batch::poll(database, &mut self.feed).await } else { Ok(Vec::new()) }
        };
        match bounded(look).await {
            Ok(events) if events.is_empty() => {}
            Ok(events) => (self.report)(events),
            // Viewers stay, and catch up when a later poll succeeds.
            Err(_) => database.abandon(),
        }
    }

    async fn run_batch(&mut self, database: &mut impl Database, first: Job) {
        let jobs = self.take_batch(first);
        let ids = jobs.iter().map(|job| job.id).collect();
        match bounded(batch::run(database, &mut self.feed, jobs, self.report)).await {
            Ok(events) => (self.report)(events),
            Err(error) => self.fail(database, ids, &error),
        }
    }

    /// Takes as many waiting jobs as can share a transaction with `first`.
    fn take_batch(&mut self, first: Job) -> Vec<Job> {
        let (mut bytes, mut scans) = (first.bytes, usize::from(first.scans()));
        let mut jobs = vec![first];
        while let Some(Message::Job(next)) = self.waiting.front() {
            bytes += next.bytes;
            scans += usize::from(next.scans());
            let is_full = jobs.len() == MAX_BATCH_JOBS || bytes > MAX_BATCH_BYTES || scans > MAX_BATCH_SCANS;
            if is_full || (next.scans() && jobs.iter().any(|job| job.channel == next.channel && job.affects_scans())) {
                break;
            }
            if let Some(Message::Job(next)) = self.waiting.pop_front() {
                jobs.push(next);
            }
        }
        jobs
    }

    /// When the database cannot be reached, the jobs that queued meanwhile fail too, and do not each wait to find out.
    fn fail(&mut self, database: &mut impl Database, mut ids: Vec<u32>, error: &Error) {
        database.abandon();
        if matches!(error, Error::Unavailable(_)) {
            self.collect();
            self.waiting.retain(|message| match message {
                Message::Job(job) => {
                    ids.push(job.id);
                    false
                }
                _ => true,
            });
        }
        self.settle(ids, || Err(error.clone()));
    }

    fn settle(&self, ids: impl IntoIterator<Item = u32>, result: impl Fn() -> Result<Answer>) {
        (self.report)(ids.into_iter().map(|id| Event::Settled { id, result: result() }).collect());
    }
}

async fn bounded<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::Unconfirmed(format!("no answer in {} s", TRANSACTION_TIMEOUT.as_secs())));
    timeout(TRANSACTION_TIMEOUT, work).await.unwrap_or_else(late)
}
