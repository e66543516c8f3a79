//! Tasks that threads share, and that give rise to more. The newest is taken first.

use std::sync::{Condvar, Mutex, PoisonError};

use super::parallel::lock;

pub struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    waiting: Vec<T>,
    in_progress: usize,
    sleeping: usize,
    has_failed: bool,
}

/// A task in progress. Dropped unfinished, by an error or a panic, it ends the queue for every thread.
pub struct Turn<'a, T> {
    queue: &'a Queue<T>,
    further: Option<Vec<T>>,
}

impl<T> Queue<T> {
    pub fn new(first: T) -> Self {
        let state = State { waiting: vec![first], in_progress: 0, sleeping: 0, has_failed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Waits for a task. `None` when there will be no more.
    pub fn take(&self) -> Option<(T, Turn<'_, T>)> {
        let mut state = lock(&self.state);
        while state.waiting.is_empty() && state.in_progress > 0 && !state.has_failed {
            state.sleeping += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleeping -= 1;
        }
        let task = state.waiting.pop().filter(|_| !state.has_failed)?;
        state.in_progress += 1;
        Some((task, Turn { queue: self, further: None }))
    }
}

impl<T> Turn<'_, T> {
    pub fn finish(mut self, further: Vec<T>) {
        self.further = Some(further);
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut state = lock(&self.queue.state);
        state.in_progress -= 1;
        match self.further.take() {
            Some(further) => state.waiting.extend(further),
            None => state.has_failed = true,
        }
        if state.sleeping > 0 {
            self.queue.changed.notify_all();
        }
    }
}
