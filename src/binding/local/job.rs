//! One capture or restore of a directory, running on threads of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf, absolute};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use napi::Env;
use napi::bindgen_prelude::{PromiseRaw, Uint8Array, panic_to_error};
use napi_derive::napi;

use super::foreign::ForeignBlobs;
use super::mailbox::{Delivery, Mailbox, Reply};
use super::output::{ListPage, Output};
use super::store::EmbeddedStore;
use crate::binding::background::Settler;
use crate::binding::failure::{Failure, Result};
use crate::binding::snapshot::work::spent;
use crate::binding::snapshot::{PolicyInput, SnapshotEntries, SnapshotManifest, SnapshotRedactor};
use crate::js::Text;
use crate::local::store::{Hold, Session, Store};
use crate::local::{self, Blobs, CaptureOptions, Job, RedactedRange, Settings, lock};
use crate::snapshot::{Manifest, ManifestBuilder, Policy, Redactor, SnapshotError};

#[napi(object, object_to_js = false)]
pub struct DirectoryJobInput {
    #[napi(ts_type = "string")]
    pub dir: Text,
    #[napi(ts_type = "string")]
    pub cache_dir: Option<Text>,
    /// Where the embedded store is, even if the job reaches it through a wrapper.
    pub store_dir: Option<String>,
    pub policy: PolicyInput,
    pub has_redact: bool,
    pub can_stream: bool,
    pub wants_progress: bool,
}

/// Resolved at once, so that a later change of working directory changes nothing.
pub fn to_path(text: &Text, name: &str) -> Result<PathBuf> {
    let path = text.as_str().filter(|path| !path.contains('\0')).and_then(|path| absolute(path).ok());
    path.ok_or_else(|| Failure::wrong_type(format!("{name} must be a path: not empty, well-formed, and with no NUL")))
}

struct Inputs {
    dir: PathBuf,
    cache_dir: Option<PathBuf>,
    store_dir: Option<PathBuf>,
    policy: Policy,
    has_redact: bool,
    redactor: Arc<Redactor>,
    store: Option<Arc<Store>>,
    can_stream: bool,
}

#[derive(Default)]
struct Ending {
    outcome: Option<Result<Output>>,
    /// Lasts until the caller has the result.
    hold: Option<Hold>,
}

enum Part {
    Redacted(String),
    Manifest(ManifestBuilder),
}

fn gather(parts: Receiver<Part>) -> local::Result<(Manifest, Vec<RedactedRange>)> {
    let mut redacted = Vec::new();
    for part in parts {
        match part {
            Part::Redacted(json) => redacted.extend(RedactedRange::list_from_json(&json)?),
            Part::Manifest(builder) => return Ok((builder.finish()?, redacted)),
        }
    }
    Err(local::Error::Stopped)
}

#[napi]
pub struct DirectoryJob {
    inputs: Option<Inputs>,
    parts: Option<Sender<Part>>,
    mailbox: Arc<Mailbox>,
    ending: Arc<Mutex<Ending>>,
    output: Option<Output>,
}

#[napi]
impl DirectoryJob {
    #[napi(constructor, catch_unwind)]
    pub fn new(input: DirectoryJobInput, redactor: &SnapshotRedactor, store: Option<&EmbeddedStore>) -> Result<Self> {
        let inputs = Inputs {
            dir: to_path(&input.dir, "dir")?,
            cache_dir: input.cache_dir.map(|path| to_path(&path, "cacheDir")).transpose()?,
            store_dir: input.store_dir.map(PathBuf::from),
            policy: input.policy.into(),
            has_redact: input.has_redact,
            redactor: redactor.shared()?,
            store: store.map(EmbeddedStore::shared).transpose()?,
            can_stream: input.can_stream,
        };
        let mailbox = Arc::new(Mailbox::new(input.wants_progress));
        Ok(Self { inputs: Some(inputs), parts: None, mailbox, ending: Arc::default(), output: None })
    }

    #[napi(catch_unwind)]
    pub fn capture(&mut self, ignore: Vec<String>, gitignore: bool) -> Result<()> {
        let options = CaptureOptions { ignore, gitignore };
        self.start(|job| local::capture(job, options).map(Output::from))
    }

    /// `settings` is the snapshot as JSON, without its lists. The job walks the directory while they are handed over.
    #[napi(catch_unwind)]
    pub fn restore(&mut self, settings: String, dry_run: bool) -> Result<()> {
        let settings = Settings::from_json(&settings)?;
        let Inputs { policy, has_redact, .. } = self.inputs.as_ref().ok_or_else(spent)?;
        settings.check_policy(policy, *has_redact)?;
        let (sender, parts) = channel();
        self.parts = Some(sender);
        self.start(move |job| local::restore(job, &settings, || gather(parts), dry_run).map(Output::from))
    }

    /// A page of the snapshot's `redacted`, as JSON.
    #[napi(catch_unwind)]
    pub fn add_redacted(&self, json: String) {
        self.hand_over(Part::Redacted(json));
    }

    /// The last of a snapshot's parts.
    #[napi(catch_unwind)]
    pub fn add_manifest(&self, manifest: &mut SnapshotManifest) -> Result<()> {
        self.hand_over(Part::Manifest(manifest.take_unfinished()?));
        Ok(())
    }

    /// The requests that have been posted since the last call, or `null` once the job has ended.
    #[napi(catch_unwind, ts_return_type = "Promise<PostedRequest[] | null>")]
    pub fn requests<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, Delivery>> {
        let (settler, promise) = Settler::new(env)?;
        self.mailbox.fetch(settler);
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn reply(&self, id: u32, flags: Vec<bool>) {
        self.mailbox.reply(id, Reply::Flags(flags));
    }

    #[napi(catch_unwind)]
    pub fn reply_with_bytes(&self, id: u32, bytes: &[u8]) {
        self.mailbox.reply(id, Reply::Bytes(bytes.to_vec()));
    }

    /// An upload's next chunk, or `null` after the last.
    #[napi(catch_unwind)]
    pub fn pull<'env>(&self, env: &'env Env, id: u32) -> Result<PromiseRaw<'env, Option<Uint8Array>>> {
        let (settler, promise) = Settler::new(env)?;
        self.mailbox.reply(id, Reply::Pull(settler));
        Ok(promise)
    }

    /// Gives a download's next piece. Resolves to whether more is wanted.
    #[napi(catch_unwind)]
    pub fn push<'env>(&self, env: &'env Env, id: u32, bytes: &[u8]) -> Result<PromiseRaw<'env, bool>> {
        let (settler, promise) = Settler::new(env)?;
        self.mailbox.reply(id, Reply::Push(bytes.to_vec(), settler));
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn stop(&mut self) {
        self.parts = None;
        self.mailbox.close();
    }

    /// Once the job has ended: its result as JSON, with the long lists empty. Throws if it failed.
    #[napi(catch_unwind)]
    pub fn outline(&mut self) -> Result<String> {
        let output = lock(&self.ending).outcome.take().ok_or_else(spent)??;
        Ok(std::mem::take(&mut self.output.insert(output).outline))
    }

    #[napi(catch_unwind)]
    pub fn next_page(&mut self) -> Option<ListPage> {
        self.output.as_mut()?.pages.pop_front()
    }

    /// A capture's manifest.
    #[napi(catch_unwind)]
    pub fn entries(&mut self) -> Result<SnapshotEntries> {
        self.output.as_mut().and_then(|output| output.manifest.take()).map(SnapshotEntries::new).ok_or_else(spent)
    }

    #[napi(catch_unwind)]
    pub fn free(&mut self) {
        self.stop();
        (self.inputs, self.output) = (None, None);
        *lock(&self.ending) = Ending::default();
    }
}

impl DirectoryJob {
    /// A job that has ended has no use for it.
    fn hand_over(&self, part: Part) {
        if let Some(sender) = &self.parts {
            let _ = sender.send(part);
        }
    }

    fn start(&mut self, work: impl FnOnce(Job) -> local::Result<Output> + Send + 'static) -> Result<()> {
        let inputs = self.inputs.take().ok_or_else(spent)?;
        let (mailbox, ending) = (Arc::clone(&self.mailbox), Arc::clone(&self.ending));
        let run = move || {
            let attempt = || {
                lock(&ending).hold = inputs.store.as_ref().map(Store::hold).transpose()?;
                inputs.run(&mailbox, work).map_err(|error| inputs.without_secrets(error))
            };
            let outcome =
                catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| Err(panic_to_error(panic).into()));
            lock(&ending).outcome = Some(outcome);
            mailbox.end();
        };
        std::thread::Builder::new().name("turnkeep".into()).spawn(run).map_err(napi::Error::from)?;
        Ok(())
    }
}

/// The worker that owned the job is gone, or the job waits on a store that will never answer.
impl Drop for DirectoryJob {
    fn drop(&mut self) {
        self.mailbox.close();
    }
}

impl Inputs {
    fn run(&self, mailbox: &Mailbox, work: impl FnOnce(Job) -> local::Result<Output>) -> local::Result<Output> {
        let blobs: &dyn Blobs = match &self.store {
            Some(store) => &Session::new(store),
            None => &ForeignBlobs { mailbox, can_stream: self.can_stream },
        };
        let cache_folder = self.cache_dir.clone().or_else(|| self.store.as_deref().map(Store::cache_folder));
        let own_folders: Vec<&Path> =
            [&self.store_dir, &self.cache_dir].into_iter().flatten().map(AsRef::as_ref).collect();
        work(Job {
            dir: &self.dir,
            blobs,
            caller: mailbox,
            policy: &self.policy,
            has_redact: self.has_redact,
            redactor: &self.redactor,
            cache_folder: cache_folder.as_deref(),
            own_folders: &own_folders,
        })
    }

    /// A message may quote a path that has not been checked for secrets yet.
    fn without_secrets(&self, error: local::Error) -> Failure {
        match self.redactor.check_name("message", error.to_string().as_bytes()) {
            Err(SnapshotError::SecretInName { masked, .. }) => Failure::new(error.code(), masked),
            _ => error.into(),
        }
    }
}
