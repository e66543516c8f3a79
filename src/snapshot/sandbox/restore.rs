//! A restore: first the blobs to verify, then the changes to make.

use foldhash::HashMap;

use super::shell::{self, Batch};
use super::{EXECUTE_BITS, Visit, Walk};
use crate::snapshot::{
    BlobKind, DEFAULT_MODE, Digest, Existing, FileEntry, Manifest, NodeKind, SnapshotError, order_by_text, path,
    plan_restore, sort_indexes,
};

/// Verified blobs stay in memory if they all fit in this.
const KEEP_ALL_BYTES: u64 = 64 << 20;
/// Otherwise this much of them does, and the rest are fetched again.
const KEEP_SOME_BYTES: u64 = 8 << 20;
const OWNER_WRITE_BIT: u32 = 0o200;
const READ_BITS: u32 = 0o444;

/// One distinct blob of the manifest.
pub struct Blob {
    pub digest: Digest,
    /// As the first entry to name it says.
    pub size: u64,
    /// Whether to hold it in memory once verified.
    pub is_kept: bool,
    /// Whether [`Restore::verify`] needs its content.
    pub is_link_target: bool,
    verified_size: Option<u64>,
    target: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Remove(String),
    Mkdir(String),
    Write {
        path: String,
        blob: usize,
        /// A file of this size is there, and may already be right.
        may_match: bool,
        /// The file there is read-only or may be running, so it cannot be written in place.
        remove_first: bool,
    },
    Run(String),
}

pub struct Restore {
    manifest: Manifest,
    blobs: Vec<Blob>,
    /// For each entry that has a blob, its index in `blobs`.
    blob_of_entry: Vec<usize>,
    /// One stage follows another. The changes within a stage are independent.
    stages: Vec<Vec<Change>>,
    runs_commands: bool,
    /// The first path that would be broken or exposed without a command.
    needs_shell: Option<String>,
}

impl Restore {
    /// `has_other_rules` says that the capture left paths out by rules that the scan did not apply.
    pub fn plan(manifest: Manifest, scan: Walk, has_other_rules: bool) -> Result<Self, SnapshotError> {
        let (existing, stats): (Vec<_>, Vec<_>) = (scan.nodes.into_iter().skip(1))
            .filter(|node| node.visit != Some(Visit::Missing))
            .map(|node| {
                let protected = node.visit == Some(Visit::Hidden);
                (Existing { path: node.path, kind: node.kind, protected }, (node.mode, node.size))
            })
            .unzip();
        let plan = plan_restore(&manifest, &existing)?;
        if let Some(&index) = plan.removes.first().filter(|_| has_other_rules) {
            return Err(SnapshotError::MayBeIgnored(existing[index].path.clone()));
        }
        let (blobs, blob_of_entry) = distinct_blobs(&manifest);
        let entries = manifest.entries();

        // A provider's `remove` may follow a symlink, or fail on a dangling one.
        let (mut stale_links, mut removes): (Vec<_>, Vec<_>) =
            plan.removes.into_iter().partition(|&index| existing[index].kind == NodeKind::Link);
        sort_by_depth(&mut removes, &|index| &existing[index].path);
        let mut removes: Vec<_> =
            removes.into_iter().map(|index| Change::Remove(existing[index].path.clone())).collect();

        let order = order_by_text(plan.writes.len(), &|index| &entries[plan.writes[index].entry].path);
        let mut writes = Vec::new();
        let mut modes = Vec::new();
        let mut needs_shell = None;
        for write in order.into_iter().map(|index| plan.writes[index]) {
            let entry = &entries[write.entry];
            let Some(file) = entry.file() else { continue };
            let found = write.replaces.map(|index| stats[index]);
            let was_executable = found.is_some_and(|(mode, _)| mode & EXECUTE_BITS != 0);
            let sets_mode = was_executable || file.mode != DEFAULT_MODE;
            // Any other mode can be done without: the file still works, and is no less private.
            if file.link || was_executable || file.mode & (EXECUTE_BITS | READ_BITS) != READ_BITS {
                needs_shell.get_or_insert(&entry.path);
            }
            if file.link {
                stale_links.extend(write.replaces);
                continue;
            }
            modes.extend(sets_mode.then_some((file.mode, entry.path.as_str())));
            writes.push(Change::Write {
                path: entry.path.clone(),
                blob: blob_of_entry[write.entry],
                may_match: found.is_some_and(|(_, size)| size == file.size),
                // Replacing a file resets its mode, which must not open up one that stays private.
                remove_first: was_executable
                    || (sets_mode && found.is_some_and(|(mode, _)| mode & OWNER_WRITE_BIT == 0)),
            });
        }
        removes.extend(run(shell::remove_links(stale_links.iter().map(|&index| existing[index].path.as_str()))));
        let needs_shell = needs_shell.or(stale_links.first().map(|&index| &existing[index].path)).cloned();
        let runs_commands = needs_shell.is_some() || !modes.is_empty();

        let mut stages = vec![removes];
        stages.extend(mkdir_stages(plan.mkdirs));
        stages.extend([writes, set_modes(modes)]);
        Ok(Self { manifest, blobs, blob_of_entry, stages, runs_commands, needs_shell })
    }

    pub fn runs_commands(&self) -> bool {
        self.runs_commands
    }

    /// Refuses, unless the commands may be left out.
    pub fn check_without_shell(&self) -> Result<(), SnapshotError> {
        self.needs_shell.clone().map_or(Ok(()), |path| Err(SnapshotError::NeedsShell(path)))
    }

    pub fn entry_count(&self) -> usize {
        self.manifest.entries().len()
    }

    /// In the manifest's order.
    pub fn blobs(&self) -> &[Blob] {
        &self.blobs
    }

    /// Takes the digest and size of what the store gave for a blob, if it gave anything.
    pub fn verify(&mut self, index: usize, found: Option<(Digest, u64)>, target: &[u8]) -> Result<(), SnapshotError> {
        let blob = &mut self.blobs[index];
        let key = || blob.digest.key(BlobKind::File);
        match found {
            None => Err(SnapshotError::MissingBlob(key())),
            Some((digest, _)) if digest != blob.digest => Err(SnapshotError::InvalidBlobContent(key())),
            Some((_, size)) => {
                blob.verified_size = Some(size);
                blob.target = target.to_vec();
                Ok(())
            }
        }
    }

    /// Checks each entry against its verified blob, and gives the stages of changes.
    pub fn changes(&mut self) -> Result<&[Vec<Change>], SnapshotError> {
        let mut links = Vec::new();
        for (entry, &blob) in self.manifest.entries().iter().zip(&self.blob_of_entry) {
            let Some(file) = entry.file() else { continue };
            let blob = &self.blobs[blob];
            if blob.verified_size != Some(file.size) {
                return Err(SnapshotError::WrongBlobSize(file.blob_key()));
            }
            if file.link {
                entry.check_link_target(&blob.target)?;
                links.push((entry.path.as_str(), blob.target.as_slice()));
            }
        }
        // Links come last, so that nothing is written through one.
        self.stages.push(run(shell::make_links(links.into_iter())).collect());
        Ok(&self.stages)
    }

    pub fn change(&self, stage: usize, index: usize) -> &Change {
        &self.stages[stage][index]
    }
}

fn distinct_blobs(manifest: &Manifest) -> (Vec<Blob>, Vec<usize>) {
    let mut blobs = Vec::new();
    let mut blob_by_digest = HashMap::default();
    let mut blob_of_entry = vec![0; manifest.entries().len()];
    for (entry, index) in manifest.entries().iter().zip(&mut blob_of_entry) {
        let Some(&FileEntry { digest, size, link, .. }) = entry.file() else { continue };
        *index = *blob_by_digest.entry(digest).or_insert_with(|| {
            blobs.push(Blob {
                digest,
                size,
                is_kept: false,
                is_link_target: false,
                verified_size: None,
                target: Vec::new(),
            });
            blobs.len() - 1
        });
        blobs[*index].is_link_target |= link;
    }
    let total = blobs.iter().fold(0, |total: u64, blob| total.saturating_add(blob.size));
    let mut room = if total <= KEEP_ALL_BYTES { total } else { KEEP_SOME_BYTES };
    // Keeping the smallest saves the most calls.
    let mut order: Vec<usize> = (0..blobs.len()).collect();
    if room < total {
        sort_indexes(&mut order, &|left, right| blobs[left].size.cmp(&blobs[right].size));
    }
    for index in order {
        let Some(left) = room.checked_sub(blobs[index].size) else { break };
        (room, blobs[index].is_kept) = (left, true);
    }
    (blobs, blob_of_entry)
}

fn sort_by_depth<'a>(indexes: &mut [usize], path_of: &dyn Fn(usize) -> &'a str) {
    let key = |index| (path::depth(path_of(index)), path_of(index));
    sort_indexes(indexes, &|left, right| key(left).cmp(&key(right)));
}

/// A stage for each depth, since a handle's `mkdir` need not create parents.
fn mkdir_stages(paths: Vec<String>) -> Vec<Vec<Change>> {
    let mut order: Vec<usize> = (0..paths.len()).collect();
    sort_by_depth(&mut order, &|index| &paths[index]);
    let levels = order.chunk_by(|&left, &right| path::depth(&paths[left]) == path::depth(&paths[right]));
    levels.map(|level| level.iter().map(|&index| Change::Mkdir(paths[index].clone())).collect()).collect()
}

fn set_modes(mut modes: Vec<(u32, &str)>) -> Vec<Change> {
    let mut changes = Vec::new();
    while let Some(&(mode, _)) = modes.first() {
        let paths = modes.extract_if(.., |(other, _)| *other == mode).map(|(_, path)| path);
        changes.extend(run(shell::set_mode(mode, paths)));
    }
    changes
}

fn run(batches: Vec<Batch>) -> impl Iterator<Item = Change> {
    batches.into_iter().map(|batch| Change::Run(batch.command))
}
