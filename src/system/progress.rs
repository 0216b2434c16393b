//! One line on a terminal that shows what a long step is doing.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::secrets::redact;
use crate::text::escape::printable;

/// Work that is done sooner than this shows nothing.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static LINE: Mutex<Option<Line>> = Mutex::new(None);

/// It exists for as long as any step does.
struct Line {
    started: Instant,
    /// The id and message of each step under way. The newest is shown.
    steps: Vec<(usize, String)>,
    begun: usize,
    bar: Option<ProgressBar>,
}

/// A step is shown until it is dropped.
#[must_use]
pub struct Step(Option<usize>);

/// Shows progress from now on, unless standard error is a pipe or a file.
pub(super) fn enable() {
    let draw = || loop {
        thread::sleep(TICK);
        if let Some(line) = line()
            .as_mut()
            .filter(|_| !super::interrupt::is_requested())
        {
            line.draw();
        }
    };
    if std::io::stderr().is_terminal() {
        IS_ENABLED.store(
            thread::Builder::new().spawn(draw).is_ok(),
            Ordering::Relaxed,
        );
    }
}

pub fn step(message: impl Into<String>) -> Step {
    if !IS_ENABLED.load(Ordering::Relaxed) {
        return Step(None);
    }
    let mut line = line();
    let line = line.get_or_insert_with(|| Line {
        started: Instant::now(),
        steps: Vec::new(),
        begun: 0,
        bar: None,
    });
    line.begun += 1;
    line.steps.push((line.begun, message.into()));
    Step(Some(line.begun))
}

/// Takes the line off the terminal while `print` runs.
pub(super) fn hidden_for(print: impl FnOnce()) {
    let mut line = line();
    if let Some(line) = line.as_mut() {
        line.bar = None;
    }
    print();
}

fn line() -> MutexGuard<'static, Option<Line>> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(id) = self.0 {
            line().take_if(|line| {
                line.steps.retain(|(other, _)| *other != id);
                line.steps.is_empty()
            });
        }
    }
}

impl Line {
    fn draw(&mut self) {
        let elapsed = self.started.elapsed();
        let Some((_, message)) = self.steps.last().filter(|_| elapsed > DELAY) else {
            return;
        };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {prefix} {wide_msg}");
            ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_prefix(format!("{} s", elapsed.as_secs()));
        bar.set_message(printable(&redact(message)).replace('\n', " "));
        bar.tick();
    }
}
