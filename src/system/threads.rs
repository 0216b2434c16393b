//! The threads that read and render in parallel.

use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rustix::process::{Resource, getrlimit};

/// The address space that a thread may reserve: its stack, and what two allocators set aside for it.
const ADDRESS_SPACE_PER_THREAD: u64 = 256 << 20;

/// Runs `work` with `jobs` threads or one for each core, or with fewer if that many cannot be started.
pub fn in_pool<T: Send>(jobs: Option<u16>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let mut count = wanted_count(jobs);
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
    let count = asked.filter(|count| *count > 0).unwrap_or(cores);

    // Under `ulimit -v`, threads that do start could leave no room for the data.
    let limit = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    let affordable = usize::try_from(limit / ADDRESS_SPACE_PER_THREAD).unwrap_or(usize::MAX);
    count.min(affordable).max(1)
}
