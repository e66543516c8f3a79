//! Work spread over threads that last for one call.
//!
//! These threads wait on disks, file locks and JavaScript. On a shared pool they would hold up other jobs.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use super::error::Result;

/// Each thread holds a few megabytes, and beyond this many the disk is the limit.
const MAX_THREADS: usize = 16;

pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    CORES.min(MAX_THREADS)
}

/// For `count` quick tasks, of which a few are done sooner than a thread is started.
pub fn threads_for(count: usize) -> usize {
    const TASKS_WORTH_A_THREAD: usize = 8;
    count.div_ceil(TASKS_WORTH_A_THREAD).min(cores())
}

/// A panic is reported by the thread that had it, so the others need not panic too.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on this thread and on up to `threads - 1` more.
pub fn on_threads<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let (starting, started) = mpsc::channel::<()>();
        let start_helper = |_| {
            let (starting, work) = (starting.clone(), &work);
            thread::Builder::new().spawn_scoped(scope, move || {
                drop(starting);
                work()
            })
        };
        let helpers: Vec<_> = (1..threads).flat_map(start_helper).collect();
        // A new thread can sit for milliseconds behind its parent while a core is idle. A woken one gets that core.
        drop(starting);
        let _ = started.recv();
        let mut results = vec![work()];
        results.extend(helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))));
        results
    })
}

/// Maps `items`, each thread with a state of its own. Of several errors, the earliest item's is given.
pub fn try_map<'a, T: Sync, State, U: Send>(
    items: &'a [T],
    threads: usize,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, &'a T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let next = AtomicUsize::new(0);
    let shares = on_threads(threads.min(items.len()), || {
        let mut state = new_state();
        let mut share = Vec::new();
        loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(position) else { return share };
            let result = work(&mut state, item);
            if result.is_err() {
                next.store(items.len(), Relaxed);
            }
            share.push((position, result));
        }
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
