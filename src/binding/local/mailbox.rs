//! How a job's threads reach JavaScript. A thread posts a request and waits; the facade fetches it and replies.
//!
//! No thread calls into JavaScript itself, so the end of a worker or of the process only closes the mailbox.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};

use foldhash::HashMap;
use napi::bindgen_prelude::Uint8Array;
use napi_derive::napi;

use crate::binding::background::Settler;
use crate::local::{Caller, Error, Phase, Progress, Result, lock};
use crate::snapshot::{Answers, Kind};

#[napi(object_from_js = false)]
pub enum DirectoryRequest {
    Progress {
        phase: String,
        files: f64,
        total_files: f64,
        bytes: f64,
        total_bytes: f64,
    },
    /// Wants two flags for each path: whether `exclude` hides it, and whether `include` rejects it.
    Select {
        paths: Vec<String>,
        are_dirs: Vec<bool>,
    },
    Redact {
        path: String,
        bytes: Uint8Array,
    },
    /// Wants a flag for each key: whether the store has it.
    Head {
        keys: Vec<String>,
    },
    Put {
        key: String,
        bytes: Uint8Array,
    },
    /// The content is to be pulled.
    Upload {
        key: String,
        size: f64,
    },
    /// Wants the content's pieces pushed, and the last as the reply. A reply with no bytes means that it is missing.
    Download {
        key: String,
        is_large: bool,
    },
}

#[napi(object, object_from_js = false)]
pub struct PostedRequest {
    pub id: u32,
    pub request: DirectoryRequest,
}

pub enum Reply {
    Flags(Vec<bool>),
    Bytes(Vec<u8>),
    /// Asks for an upload's next chunk. The request stays open.
    Pull(Settler<Option<Uint8Array>>),
    /// Gives a download's next piece, and asks whether to go on. The request stays open.
    Push(Vec<u8>, Settler<bool>),
}

/// `None` once the job has ended.
pub type Delivery = Option<Vec<PostedRequest>>;

pub struct Mailbox {
    state: Mutex<State>,
    is_closed: AtomicBool,
    wants_progress: bool,
}

#[derive(Default)]
struct State {
    unfetched: Vec<PostedRequest>,
    open: HashMap<u32, Sender<Reply>>,
    last_id: u32,
    fetcher: Option<Settler<Delivery>>,
    has_ended: bool,
}

/// A request that has been posted.
pub struct Conversation<'a> {
    mailbox: &'a Mailbox,
    id: u32,
    replies: Receiver<Reply>,
}

impl Conversation<'_> {
    pub fn next(&self) -> Result<Reply> {
        self.replies.recv().map_err(|_| Error::Stopped)
    }
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        lock(&self.mailbox.state).open.remove(&self.id);
    }
}

impl Mailbox {
    pub fn new(wants_progress: bool) -> Self {
        Self { state: Mutex::default(), is_closed: AtomicBool::new(false), wants_progress }
    }

    pub fn post(&self, request: DirectoryRequest) -> Result<Conversation<'_>> {
        let (sender, replies) = channel();
        let mut state = lock(&self.state);
        if self.has_stopped() {
            return Err(Error::Stopped);
        }
        let id = state.last_id.wrapping_add(1);
        state.last_id = id;
        state.open.insert(id, sender);
        state.unfetched.push(PostedRequest { id, request });
        state.deliver();
        Ok(Conversation { mailbox: self, id, replies })
    }

    /// Posts a request whose reply is `count` flags.
    pub fn ask(&self, request: DirectoryRequest, count: usize) -> Result<Vec<bool>> {
        match self.post(request)?.next()? {
            Reply::Flags(flags) if flags.len() == count => Ok(flags),
            _ => unreachable!("the facade gives the flags that were asked for"),
        }
    }

    pub fn fetch(&self, fetcher: Settler<Delivery>) {
        let mut state = lock(&self.state);
        state.fetcher = Some(fetcher);
        state.deliver();
    }

    /// A reply that nobody waits for is dropped, which rejects its promise.
    pub fn reply(&self, id: u32, reply: Reply) {
        if let Some(sender) = lock(&self.state).open.get(&id) {
            let _ = sender.send(reply);
        }
    }

    /// Stops the job: its threads wake, and every later request fails.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        self.is_closed.store(true, Relaxed);
        state.open.clear();
        state.unfetched.clear();
    }

    /// Tells the facade that the job's threads are done.
    pub fn end(&self) {
        let mut state = lock(&self.state);
        state.has_ended = true;
        state.deliver();
    }
}

impl State {
    fn deliver(&mut self) {
        if let Some(fetcher) = self.fetcher.take_if(|_| self.has_ended || !self.unfetched.is_empty()) {
            fetcher.settle(Ok((!self.has_ended).then(|| std::mem::take(&mut self.unfetched))));
        }
    }
}

impl Caller for Mailbox {
    fn has_stopped(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn wants_progress(&self) -> bool {
        self.wants_progress
    }

    fn report(&self, progress: Progress) -> Result<()> {
        let phase = match progress.phase {
            Phase::Scan => "scan",
            Phase::Store => "store",
            Phase::Compare => "compare",
            Phase::Verify => "verify",
            Phase::Write => "write",
        };
        let request = DirectoryRequest::Progress {
            phase: phase.into(),
            files: progress.files as f64,
            total_files: progress.total_files as f64,
            bytes: progress.bytes as f64,
            total_bytes: progress.total_bytes as f64,
        };
        self.ask(request, 0).map(drop)
    }

    fn select(&self, paths: Vec<(String, Kind)>) -> Result<Vec<Answers>> {
        let count = paths.len();
        let (paths, are_dirs) = paths.into_iter().map(|(path, kind)| (path, kind == Kind::Dir)).unzip();
        let flags = self.ask(DirectoryRequest::Select { paths, are_dirs }, 2 * count)?;
        Ok(flags.as_chunks().0.iter().map(|&[excluded, rejected]| Answers { excluded, rejected }).collect())
    }

    fn redact(&self, path: &str, content: Vec<u8>) -> Result<Vec<u8>> {
        match self.post(DirectoryRequest::Redact { path: path.into(), bytes: content.into() })?.next()? {
            Reply::Bytes(bytes) => Ok(bytes),
            _ => unreachable!("the facade gives the bytes that were asked for"),
        }
    }
}
