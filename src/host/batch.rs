//! Runs jobs in order in one transaction, so that they share its flush.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures_util::future::{try_join, try_join_all};

use super::Result;
use super::database::{
    Changes, Database, Entry, EntryKey, FrameRange, FrameRow, KeyRange, LogKey, LogKind, stored_string, stored_text,
};
use super::job::{Answer, Event, Job, RECOVERY_KEY, Task};
use super::pages::Pages;
use crate::js::{Json, Text};
use crate::turn::endpoint::{Broadcast, Context, Frame, Reply, Request, State, Write, broadcast_count};
use crate::turn::keys::Slot;

/// How long other processes have to pick up a broadcast.
const FEED_RETENTION_MS: i64 = 60_000;
const SWEEP_INTERVAL_MS: u64 = 1000;

/// What a host remembers between batches.
#[derive(Default)]
pub struct Feed {
    /// For each channel with viewers here, how many of its broadcasts have been reported.
    pub watched: HashMap<Text, u64>,
    swept_at: i64,
}

/// Reports other processes' broadcasts on every watched channel.
pub async fn poll(database: &mut impl Database, feed: &mut Feed) -> Result<Vec<Event>> {
    let heads = feed.watched.keys().map(head_key).collect();
    transact(database, feed, Vec::new(), heads, &drop).await
}

/// Either every job takes effect, or none does. `report_early` gets the pages of lists, which need not wait for that.
pub async fn run(
    database: &mut impl Database,
    feed: &mut Feed,
    jobs: Vec<Job>,
    report_early: &dyn Fn(Vec<Event>),
) -> Result<Vec<Event>> {
    let keys = jobs.iter().flat_map(|job| job.reads().into_iter().map(|key| entry_key(&job.channel, key))).collect();
    transact(database, feed, jobs, keys, report_early).await
}

async fn transact(
    database: &mut impl Database,
    feed: &mut Feed,
    jobs: Vec<Job>,
    keys: BTreeSet<EntryKey>,
    report_early: &dyn Fn(Vec<Event>),
) -> Result<Vec<Event>> {
    let locked: Vec<&Text> = jobs.iter().filter(|job| !job.is_read_only()).map(|job| &job.channel).collect();
    let values = if keys.is_empty() && locked.len() == jobs.len() {
        database.begin_writing(&locked).await.map(|()| Vec::new())?
    } else {
        database.begin(&locked, &keys.iter().collect::<Vec<_>>()).await?
    };
    let mut batch = Batch { read: keys.into_iter().zip(values).collect(), ..Batch::default() };

    batch.catch_up(database, feed).await?;
    for mut job in jobs {
        job.refresh_time();
        let result = batch.apply(job.id, job.channel, job.task);
        batch.events.push(Event::Settled { id: job.id, result });
    }
    try_join(list_all(database, &batch.lists, report_early), replay_all(database, &batch.replays, &mut batch.events))
        .await?;

    batch.changes.sweep_at = batch.last_broadcast_at.filter(|now| now.abs_diff(feed.swept_at) >= SWEEP_INTERVAL_MS);
    database.commit(&batch.changes).await?;
    feed.swept_at = batch.changes.sweep_at.unwrap_or(feed.swept_at);
    feed.watched.extend(batch.reported);
    Ok(batch.events)
}

fn entry_key(channel: &Text, key: impl Into<Text>) -> EntryKey {
    EntryKey { channel: channel.clone(), key: key.into() }
}

fn head_key(channel: &Text) -> EntryKey {
    entry_key(channel, Slot::Stream.key())
}

// Ranges are read all at once, which PostgreSQL answers in one round trip.

async fn list_all(database: &impl Database, lists: &[(u32, KeyRange)], report: &dyn Fn(Vec<Event>)) -> Result<()> {
    let list = async |&(id, ref range): &(u32, KeyRange)| {
        let on_page = |page| report(vec![Event::Page { id, page }]);
        let mut pages = Pages::new(&on_page);
        database.list(range, &mut pages).await.map(|()| pages.flush())
    };
    try_join_all(lists.iter().map(list)).await.map(drop)
}

async fn replay_all(database: &impl Database, replays: &[(usize, FrameRange)], events: &mut [Event]) -> Result<()> {
    let found = try_join_all(replays.iter().map(|(_, range)| database.frames(range))).await?;
    for (&(index, _), found) in replays.iter().zip(found) {
        if let Event::Settled { result: Ok(Answer::Reply(_, frames)), .. } = &mut events[index] {
            *frames = found;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Batch {
    read: BTreeMap<EntryKey, Option<Vec<u8>>>,
    changes: Changes,
    events: Vec<Event>,
    /// Entries still to list, each for a job's id.
    lists: Vec<(u32, KeyRange)>,
    /// Frames still to read, each for the reply at an index of `events`.
    replays: Vec<(usize, FrameRange)>,
    /// [`Feed::watched`] for the channels that this batch has touched, as it will be once committed.
    reported: HashMap<Text, u64>,
    last_broadcast_at: Option<i64>,
}

impl Batch {
    fn value(&self, key: &EntryKey) -> Option<&Vec<u8>> {
        match self.changes.entries.get(key) {
            Some(written) => written.as_ref().map(|entry| &entry.value),
            None => self.read.get(key)?.as_ref(),
        }
    }

    fn put(&mut self, key: EntryKey, value: Vec<u8>, finished_at: Option<i64>) {
        self.changes.entries.insert(key, Some(Entry { value, finished_at }));
    }

    fn state(&self, channel: &Text, slots: &[Slot]) -> Result<State> {
        let mut state = State::default();
        for &slot in slots {
            state.set(slot, self.value(&entry_key(channel, slot.key())).cloned().map(stored_string).transpose()?);
        }
        Ok(state)
    }

    /// Reports what other processes broadcast on the watched channels whose head was read, ahead of this batch's own.
    async fn catch_up(&mut self, database: &impl Database, feed: &Feed) -> Result<()> {
        let mut gaps = Vec::new();
        for EntryKey { channel, .. } in self.read.keys().filter(|entry| entry.key == Slot::Stream.key()) {
            let Some(&seen) = feed.watched.get(channel) else { continue };
            let total = broadcast_count(&self.state(channel, &[Slot::Stream]).unwrap_or_default());
            self.reported.insert(channel.clone(), total);
            if total != seen {
                let log = LogKey { channel: channel.clone(), kind: LogKind::Feed };
                gaps.push(FrameRange { log, after: seen as i64, through: total as i64 });
            }
        }
        let found = try_join_all(gaps.iter().map(|gap| database.frames(gap))).await?;
        for (FrameRange { log: LogKey { channel, .. }, after, through }, frames) in gaps.into_iter().zip(found) {
            if frames.len() as i64 == through - after {
                self.events.extend(frames.into_iter().map(|frame| Event::Frame { channel: channel.clone(), frame }));
            } else {
                self.events.push(Event::Lost { channel });
            }
        }
        Ok(())
    }

    fn apply(&mut self, id: u32, channel: Text, task: Task) -> Result<Answer> {
        let text = |value: Option<&Vec<u8>>| value.cloned().map(stored_text).transpose();
        Ok(match task {
            Task::Request(call) => self.serve(channel, call.0, &call.1)?,
            Task::Get { key } => Answer::Value(text(self.value(&EntryKey { channel, key }))?),
            Task::Put { key, value } => {
                self.put(EntryKey { channel, key }, value.into_bytes(), None);
                Answer::Done
            }
            Task::Delete { key } => {
                let key = EntryKey { channel, key };
                let existed = self.value(&key).is_some();
                self.changes.entries.insert(key, None);
                Answer::Changed(existed)
            }
            Task::List { prefix, start } => {
                let range = KeyRange::new(channel, prefix.as_bytes(), start.as_bytes());
                self.lists.push((id, range));
                Answer::Done
            }
            Task::ReadRecovery => Answer::Value(text(self.value(&entry_key(&channel, RECOVERY_KEY)))?),
            Task::WriteRecovery { json, version } => Answer::Changed(self.write_recovery(&channel, &json, version)),
        })
    }

    fn write_recovery(&mut self, workspace: &Text, json: &str, expected: Option<u64>) -> bool {
        let key = entry_key(workspace, RECOVERY_KEY);
        let stored =
            self.value(&key).and_then(|value| Json::parse(str::from_utf8(value).ok()?)?.fields()?.number("version"));
        let version = stored.map_or(0, |version| version as u64);
        let is_current = expected.is_none_or(|expected| expected == version);
        if is_current {
            self.put(key, format!(r#"{{"version":{},"recovery":{json}}}"#, version + 1).into_bytes(), None);
        }
        is_current
    }

    fn serve(&mut self, channel: Text, request: Request, context: &Context) -> Result<Answer> {
        let state = self.state(&channel, request.reads())?;
        let outcome = match request.apply(&state, context) {
            Ok(outcome) => outcome,
            Err(ask) => return Ok(Answer::Ask(ask)),
        };
        let now = context.now as i64;
        for write in outcome.writes {
            match write {
                Write::Put { slot, json, finished } => {
                    self.put(entry_key(&channel, slot.key()), json.into_bytes(), finished.then_some(now));
                }
                Write::Delete(slot) => drop(self.changes.entries.insert(entry_key(&channel, slot.key()), None)),
                Write::Event { key, text } => self.put(entry_key(&channel, key), text.into_bytes(), None),
            }
        }
        if let Some(broadcast) = outcome.broadcast {
            self.publish(channel, broadcast, now);
        } else if let Reply::Replay { tail, .. } = outcome.reply {
            self.reported.insert(channel.clone(), broadcast_count(&state));
            if let Some((log, after)) = tail {
                let range =
                    FrameRange { log: LogKey { channel, kind: log.into() }, after: after as i64, through: i64::MAX };
                self.replays.push((self.events.len(), range));
            }
        }
        Ok(Answer::Reply(outcome.reply, Vec::new()))
    }

    fn publish(&mut self, channel: Text, Broadcast { frame, number, retention }: Broadcast, now: i64) {
        if let Some(kept) = retention {
            let log = LogKey { channel: channel.clone(), kind: kept.log.into() };
            let keep_from = self.changes.trims.entry(log.clone()).or_default();
            *keep_from = (kept.keep_from as i64).max(*keep_from);
            self.add_frame(log, kept.position, frame.clone(), None);
        }
        if let Some(reported) = self.reported.get_mut(&channel) {
            *reported = number;
            self.events.push(Event::Frame { channel: channel.clone(), frame: frame.clone() });
        }
        self.add_frame(
            LogKey { channel, kind: LogKind::Feed },
            number,
            frame,
            Some(now.saturating_add(FEED_RETENTION_MS)),
        );
        self.last_broadcast_at = Some(now);
    }

    fn add_frame(&mut self, log: LogKey, position: u64, frame: Frame, expires_at: Option<i64>) {
        self.changes.frames.push(FrameRow { log, position: position as i64, frame, expires_at });
    }
}
