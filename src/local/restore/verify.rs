//! Reading and checking every blob that a restore needs, before it changes anything.

use foldhash::{HashMap, HashSet};

use super::compare::Update;
use crate::local::Job;
use crate::local::blobs::append_piece;
use crate::local::caller::{Meter, Phase};
use crate::local::error::Result;
use crate::local::parallel::{lock, try_map};
use crate::snapshot::Digest;

/// How much is kept in memory for writing. The rest is read, and checked, a second time.
const HELD_BYTES: u64 = 96 << 20;
/// Larger blobs are read one at a time, and are never held.
pub const LARGE_BLOB: u64 = 8 << 20;

pub type Contents = HashMap<Digest, Vec<u8>>;

/// Gives the contents that fit in memory, which include every link's target.
pub fn verify(job: Job, updates: &[Update]) -> Result<Contents> {
    let mut seen = HashSet::default();
    let mut room = HELD_BYTES;
    let mut needed = Vec::new();
    for update @ Update { file, .. } in updates.iter().filter(|update| !update.only_mode) {
        if seen.insert((file.digest, file.size, file.link)) {
            let is_held = file.link || file.size <= room.min(LARGE_BLOB);
            room = room.saturating_sub(if is_held { file.size } else { 0 });
            needed.push((update, is_held));
        }
    }
    let read_twice = needed.iter().filter(|(_, is_held)| !is_held).map(|(update, _)| update.file.digest);
    job.blobs.retain(&read_twice.collect::<Vec<_>>())?;

    let meter = Meter::start(job.caller, Phase::Verify, needed.iter().map(|(update, _)| update.file.size))?;
    let large_turn = std::sync::Mutex::new(());
    let verify_one = |(): &mut (), &(Update { entry, file, .. }, is_held): &(&Update, bool)| {
        let _turn = (file.size > LARGE_BLOB).then(|| lock(&large_turn));
        let (mut progress, mut content) = (meter.file(file.size), Vec::new());
        job.blobs.read(&file.digest, file.size, &mut |piece| {
            progress.advance(piece.len())?;
            if is_held {
                append_piece(&mut content, piece);
            }
            Ok(())
        })?;
        if file.link {
            entry.check_link_target(&content)?;
        }
        progress.finish()?;
        Ok(is_held.then_some((file.digest, content)))
    };
    let contents = try_map(&needed, job.blobs.threads(), || (), verify_one)?.into_iter().flatten().collect();
    meter.finish()?;
    Ok(contents)
}
