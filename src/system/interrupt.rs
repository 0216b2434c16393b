//! SIGTERM and SIGINT end a run with nothing half done. As process 1 of a container, it would otherwise ignore them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::{log, process, scratch};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static BUSY: Mutex<()> = Mutex::new(());

pub fn watch() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGTERM, SIGINT]) else { return };
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            REQUESTED.store(true, Ordering::SeqCst);
            let _held = defer();
            // Long enough for each running child to be noticed and killed.
            std::thread::sleep(process::POLL * 3);
            log::error("stopped by a signal; nothing is half written", None);
            scratch::remove_all();
            std::process::exit(2);
        }
    });
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Holds off an interruption until the guard is dropped.
pub fn defer() -> MutexGuard<'static, ()> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}
