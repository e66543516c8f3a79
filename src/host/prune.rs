//! Deletes turns that finished long enough ago, a few at a time, so that other jobs run in between.

use super::Result;
use super::database::{Changes, Database, Entry, KeyRange, LogKey, LogKind};
use super::job::Answer;
use crate::js::Text;
use crate::turn::keys::{EVENT_PREFIX, Slot};

const TURNS_AT_ONCE: i64 = 32;

pub async fn prune(database: &mut impl Database, cutoff: i64, now: i64) -> Result<Answer> {
    database.begin(&[], &[]).await?;
    let candidates = database.finished(cutoff, TURNS_AT_ONCE).await?;
    database.commit(&Changes::default()).await?;

    // A turn may have started again before its channel was locked, so look once more.
    // The nameless channel's lock makes this a writing transaction even with no candidates, for the sweep.
    let nameless = Text::default();
    let locked: Vec<&Text> = candidates.iter().map(|(entry, _)| &entry.channel).chain([&nameless]).collect();
    database.begin(&locked, &[]).await?;
    let mut changes = Changes { sweep_at: Some(now), ..Changes::default() };
    let (mut turns, mut segments) = (0, 0);
    for (entry, value) in database.finished(cutoff, TURNS_AT_ONCE).await? {
        if !locked.contains(&&entry.channel) {
            continue;
        }
        if entry.key == Slot::Stream.key() {
            // The head stays, so that no `seq` or position is ever used twice.
            changes.trims.insert(LogKey { channel: entry.channel.clone(), kind: LogKind::Segment }, i64::MAX);
            changes.entries.insert(entry, Some(Entry { value, finished_at: None }));
            segments += 1;
        } else {
            changes.cleared.push(KeyRange::new(entry.channel.clone(), EVENT_PREFIX.as_bytes(), &[]));
            changes.entries.insert(entry, None);
            turns += 1;
        }
    }
    database.commit(&changes).await?;
    Ok(Answer::Pruned { turns, segments, more: candidates.len() as i64 == TURNS_AT_ONCE })
}
