//! One capture's use of the stat cache.

use super::file::{Basis, Stored};
use crate::local::Job;
use crate::local::cache::{Cache, CacheEncoder, CacheFile, Cached, Clocks};
use crate::local::error::Result;
use crate::local::fingerprint::Fingerprint;
use crate::local::listing::Names;
use crate::local::platform::Kind;
use crate::local::walk::Found;

pub struct Recall<'a> {
    file: &'a CacheFile,
    /// Empty if it was made with other secrets.
    cache: Cache<'a>,
    fingerprint: Fingerprint,
    is_current: bool,
    clocks: Clocks,
}

impl<'a> Recall<'a> {
    pub fn new(job: Job, file: &'a CacheFile, cache: Cache<'a>, found: &[Found]) -> Self {
        let clocks = file.clocks(found.iter().map(|found| &found.stat.stamp));
        let fingerprint = Fingerprint::of(job.redactor, cache.fingerprint.map(|known| known.salt));
        let is_current = cache.fingerprint == Some(fingerprint);
        let cache = if is_current { cache } else { Cache::default() };
        Self { file, cache, fingerprint, is_current, clocks }
    }

    /// What each entry holds, if the cache vouches for it and the store still has its blob.
    pub fn unchanged(&self, job: Job, found: &[Found]) -> Result<Vec<Option<Stored>>> {
        let mut find = self.cache.finder();
        let recall = |Found { path, stat, .. }: &Found| {
            if stat.kind == Kind::Dir {
                return None;
            }
            let cached = find(path).filter(|cached| cached.vouches_for(&stat.stamp))?;
            let ranges =
                if cached.ranges.is_empty() { Vec::new() } else { serde_json::from_str(cached.ranges).ok()? };
            Some(Stored { stat: *stat, digest: cached.digest, size: stat.stamp.size, ranges, basis: Basis::Cache })
        };
        let mut stored: Vec<_> = found.iter().map(recall).collect();
        let digests: Vec<_> = stored.iter().flatten().map(|stored| stored.digest).collect();
        for (slot, is_there) in stored.iter_mut().filter(|slot| slot.is_some()).zip(job.blobs.reuse(&digests)?) {
            slot.take_if(|_| !is_there);
        }
        Ok(stored)
    }

    /// A listing names excluded entries too, and one of those may hold a secret.
    fn can_keep(&self, job: Job, names: &Names) -> bool {
        let is_clean = |text: &str| job.redactor.redact_recording(&mut text.as_bytes().to_vec()).is_empty();
        self.file.can_trust_directory(&names.stamp) && is_clean(&names.text) && is_clean(&names.path)
    }

    /// Writes the cache, unless it is right as it is.
    pub fn save(&self, job: Job, names: &[Names], found: &[Found], stored: &[Option<Stored>]) {
        let files = || stored.iter().flatten();
        if self.is_current
            && files().all(|stored| stored.basis == Basis::Cache)
            && files().count() == self.cache.len()
            && !names.iter().any(|names| !names.is_from_cache() && self.can_keep(job, names))
        {
            return;
        }
        let listings: Vec<_> = names.iter().filter(|names| self.can_keep(job, names)).collect();
        let mut encoder = CacheEncoder::new(&self.fingerprint, &listings, self.file.bytes.len() + 4096);
        let mut find = self.cache.finder();
        for (Found { path, .. }, stored) in found.iter().zip(stored) {
            let Some(Stored { stat, digest, ranges, basis, .. }) = stored else { continue };
            let unsure_since = match basis {
                Basis::Cache => None,
                Basis::Steady => self.clocks.unsure_since(&stat.stamp, find(path)),
                Basis::Uncacheable => continue,
            };
            let ranges = if ranges.is_empty() { String::new() } else { serde_json::json!(ranges).to_string() };
            encoder.push(&Cached { path, stamp: stat.stamp, digest: *digest, ranges: &ranges, unsure_since });
        }
        self.file.save(encoder);
    }
}
