//! The pieces of one blob, waiting for a pool thread that takes them in order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::Env;
use napi::bindgen_prelude::PromiseRaw;

use super::seal::SealedPiece;
use crate::binding::background::Settler;
use crate::binding::failure::Result;
use crate::snapshot::{BlobKind, Sealer};

#[derive(Clone)]
pub struct Line(Arc<Mutex<State>>);

struct State {
    /// `None` while a thread has it.
    sealer: Option<Sealer>,
    waiting: VecDeque<Piece>,
    /// Buffers to use again, since a new one costs more in page faults than in copying.
    spare: Vec<Vec<u8>>,
}

struct Piece {
    bytes: Vec<u8>,
    is_last: bool,
    settler: Settler<SealedPiece>,
}

impl From<Sealer> for Line {
    fn from(sealer: Sealer) -> Self {
        Self(Arc::new(Mutex::new(State { sealer: Some(sealer), waiting: VecDeque::new(), spare: Vec::new() })))
    }
}

impl Line {
    pub fn push<'env>(
        &self,
        env: &'env Env,
        piece: &[u8],
        is_last: bool,
        kind: BlobKind,
    ) -> Result<PromiseRaw<'env, SealedPiece>> {
        let (settler, promise) = Settler::new(env)?;
        let mut bytes = self.lock().spare.pop().unwrap_or_default();
        piece.clone_into(&mut bytes);
        let mut state = self.lock();
        state.waiting.push_back(Piece { bytes, is_last, settler });
        if let Some(sealer) = state.sealer.take() {
            let line = self.clone();
            rayon::spawn(move || line.drain(sealer, kind));
        }
        Ok(promise)
    }

    fn drain(&self, mut sealer: Sealer, kind: BlobKind) {
        let mut state = self.lock();
        while let Some(Piece { bytes, is_last, settler }) = state.waiting.pop_front() {
            drop(state);
            settler.run(|| Ok(SealedPiece::new(sealer.push(&bytes, is_last), kind)));
            state = self.lock();
            state.spare.push(bytes);
        }
        state.sealer = Some(sealer);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
