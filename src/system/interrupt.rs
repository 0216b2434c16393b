//! Ends the run on SIGTERM, SIGINT or SIGHUP, with nothing left half done.
//!
//! A handler is needed even to exit, because process 1 of a container ignores the signals that it
//! does not handle.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::{mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{process, scratch};

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

/// Locked during any work that must not be cut short.
static CRITICAL_SECTION: Mutex<()> = Mutex::new(());

/// What the run has changed so far, or may have.
static EFFECT: Mutex<Option<String>> = Mutex::new(None);

/// Starts a thread that waits for a signal, and then ends the process. If no thread can be started,
/// signals keep their default effect.
pub fn watch() {
    let (ready, wait_until_ready) = mpsc::channel::<()>();
    let watcher = move || {
        // Under `nohup`, a closed terminal is meant to leave the run alone.
        let hangup = Some(SIGHUP).filter(|signal| !is_ignored(*signal));
        let signals = Signals::new([SIGTERM, SIGINT].into_iter().chain(hangup));
        drop(ready);
        if signals.is_ok_and(|mut signals| signals.forever().next().is_some()) {
            IS_REQUESTED.store(true, Ordering::SeqCst);
            stop_if_requested();
        }
    };
    if thread::Builder::new().spawn(watcher).is_ok() {
        let _ = wait_until_ready.recv();
    }
}

#[expect(unsafe_code, reason = "no safe call tells how a signal is handled")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Cleans up and exits, if a signal has arrived.
pub fn stop_if_requested() {
    if !is_requested() {
        return;
    }
    let _critical_section = defer();
    process::wait_for_children();
    scratch::remove_all();

    let effect = EFFECT.lock().unwrap_or_else(PoisonError::into_inner);
    tracing::error!(
        "stopped by a signal; {}",
        effect.as_deref().unwrap_or("nothing was changed")
    );
    std::process::exit(2);
}

/// Sets what the last message says if a signal ends the run from now on.
pub fn note_effect(effect: String) {
    *EFFECT.lock().unwrap_or_else(PoisonError::into_inner) = Some(effect);
}

/// Whether a signal has arrived, so that the process is about to end.
pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::SeqCst)
}

/// Keeps a signal from ending the process until the guard is dropped.
pub fn defer() -> MutexGuard<'static, ()> {
    CRITICAL_SECTION
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}
