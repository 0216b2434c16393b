//! The threads that read and render in parallel.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustix::process::{Resource, getrlimit};

/// The address space that a thread may reserve: its stack, and what two allocators set aside for it.
const ADDRESS_SPACE_PER_THREAD: u64 = 256 << 20;

/// How many threads may wait for a server, beside those that work.
const WAITING_THREADS: usize = 8;

/// How many renderers may run at once.
static JOBS: AtomicUsize = AtomicUsize::new(1);

/// Runs `work` with `jobs` threads or one for each core, or with fewer if that many cannot be started.
pub fn in_pool<T: Send>(jobs: Option<u16>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let mut count = wanted_count(jobs);
    JOBS.store(count, Ordering::Relaxed);
    loop {
        match ThreadPoolBuilder::new().num_threads(count).build() {
            Ok(pool) => return pool.install(work),
            Err(_) if count > 1 => count /= 2,
            Err(_) => break,
        }
    }

    let alone = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    alone
        .build()
        .context("cannot start a thread")?
        .install(work)
}

/// Runs work that fetches as it goes. It gets more threads, so that a slow server leaves no core idle.
pub fn with_threads_to_wait<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let count = affordable(JOBS.load(Ordering::Relaxed) + WAITING_THREADS);
    match POOL.get_or_init(|| ThreadPoolBuilder::new().num_threads(count).build().ok()) {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Runs a renderer, once fewer than `--jobs` others are running.
pub fn as_job<T>(run: impl FnOnce() -> T) -> T {
    static RUNNING: Mutex<usize> = Mutex::new(0);
    static HAS_ENDED: Condvar = Condvar::new();
    let lock = || RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let is_full = |running: &mut usize| *running >= JOBS.load(Ordering::Relaxed);
    *HAS_ENDED
        .wait_while(lock(), is_full)
        .unwrap_or_else(PoisonError::into_inner) += 1;
    let result = run();
    *lock() -= 1;
    HAS_ENDED.notify_one();
    result
}

/// Maps over items whose work is mostly waiting, with a thread for each of up to `most` at a time.
pub fn map_waiting<I: Sync, T: Send>(
    items: &[I],
    most: usize,
    work: impl Fn(&I) -> T + Sync,
) -> Result<Vec<T>> {
    let pool = ThreadPoolBuilder::new()
        .num_threads(items.len().clamp(1, most))
        .build();
    let each = || items.par_iter().with_max_len(1).map(&work).collect();
    Ok(pool.context("cannot start a thread")?.install(each))
}

fn wanted_count(jobs: Option<u16>) -> usize {
    let asked = jobs
        .map(usize::from)
        .or_else(|| super::env::variable("RAYON_NUM_THREADS")?.parse().ok());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    affordable(asked.filter(|count| *count > 0).unwrap_or(cores))
}

/// Under `ulimit -v`, threads that do start could leave no room for the data.
fn affordable(count: usize) -> usize {
    let limit = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    let affordable = usize::try_from(limit / ADDRESS_SPACE_PER_THREAD).unwrap_or(usize::MAX);
    count.min(affordable).max(1)
}
