//! Runs another program, within limits on its time and output.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;

/// How often the time limit and signals are checked while a program runs.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

const MIB: usize = 1024 * 1024;
const MAX_STDOUT: usize = 256 * MIB;
const MAX_STDERR: usize = MIB;

/// The environment variables that hold our secrets. No child process needs them.
const SECRET_VARIABLES: [&str; 5] = [
    "PDBOPS_METRICS_PUSH",
    "PDBOPS_GIT_TOKEN",
    "PDBOPS_KEY_PASSPHRASE",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
];

/// Why a program gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it is not installed")]
    NotInstalled,
    /// It refused its input. Holds its standard error.
    #[error("{0}")]
    Failed(String),
    /// It could not start, was killed, or did not exit with 1 and a reason. Holds what is known of why.
    #[error("{0}")]
    Stopped(String),
    #[error("it did not finish in {} s; `--timeout` allows more", .0.as_secs())]
    TimedOut(Duration),
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// The most memory that it may take, and the largest file that it may write. Only Linux enforces it.
    pub most_bytes: Option<u64>,
}

impl From<Duration> for Limits {
    fn from(time: Duration) -> Self {
        Self {
            time,
            most_bytes: None,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Stopped(error.to_string())
    }
}

/// Held for reading while a program runs.
static RUNNING: RwLock<()> = RwLock::new(());

/// Runs the program to its end, and returns its standard output.
pub fn run(command: &mut Command, timeout: Duration) -> Result<String, Fault> {
    run_within(command, Stdio::null(), timeout.into())
}

pub fn run_within(command: &mut Command, input: Stdio, limits: Limits) -> Result<String, Fault> {
    let timeout = limits.time;
    let _running = RUNNING.read().unwrap_or_else(PoisonError::into_inner);
    let started = Instant::now();
    check_time_limit(started, timeout)?;

    let mut child = spawn(command.stdin(input))?;
    #[cfg(target_os = "linux")]
    if let Some(most_bytes) = limits.most_bytes {
        limit_size(&child, most_bytes);
    }
    let mut stdout = Pipe::of(child.stdout.take(), MAX_STDOUT);
    let mut stderr = Pipe::of(child.stderr.take(), MAX_STDERR);
    let status = loop {
        let progress = check_time_limit(started, timeout)
            .and_then(|()| step(&mut child, &mut stdout, &mut stderr));
        match progress {
            Ok(None) => {}
            Ok(Some(status)) => break status,
            Err(fault) => {
                end_group(&mut child);
                return Err(fault);
            }
        }
    };

    if status.success() {
        Ok(stdout.text())
    } else if stderr.bytes.is_empty() {
        Err(Fault::Stopped(status.to_string()))
    } else if status.code() == Some(1) {
        Err(Fault::Failed(stderr.text()))
    } else {
        Err(Fault::Stopped(stderr.text()))
    }
}

/// After a signal, waits until each thread has ended the program that it was running.
pub(super) fn wait_for_children() {
    drop(RUNNING.write());
}

fn spawn(command: &mut Command) -> Result<Child, Fault> {
    for name in SECRET_VARIABLES {
        command.env_remove(name);
    }

    let program = command.get_program().display();
    match command.get_args().next() {
        Some(subcommand) => tracing::debug!("running {program} {}", subcommand.display()),
        None => tracing::debug!("running {program}"),
    }

    // In a process group of its own, it can be ended together with the programs that it starts.
    command
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Fault::NotInstalled,
            _ => error.into(),
        })
}

/// This fails only if the child has already ended.
#[cfg(target_os = "linux")]
fn limit_size(child: &Child, most_bytes: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
    for resource in [Resource::Data, Resource::Fsize] {
        let Rlimit { current, maximum } = getrlimit(resource);
        let current = Some(current.map_or(most_bytes, |ours| ours.min(most_bytes)));
        let _ = prlimit(
            Some(Pid::from_child(child)),
            resource,
            Rlimit { current, maximum },
        );
    }
}

/// One of a child's outputs, and what has been read of it.
struct Pipe {
    /// `None` once it is closed.
    file: Option<File>,
    bytes: Vec<u8>,
    /// Whatever comes after this many bytes is dropped.
    limit: usize,
}

impl Pipe {
    fn of(pipe: Option<impl Into<OwnedFd>>, limit: usize) -> Self {
        Self {
            file: pipe.map(|pipe| File::from(pipe.into())),
            bytes: Vec::new(),
            limit,
        }
    }

    /// Reads once, which does not block if `poll` has found the pipe ready.
    fn read(&mut self) -> io::Result<()> {
        let mut buffer = [0; 64 * 1024];
        match self
            .file
            .as_mut()
            .map(|file| file.read(&mut buffer))
            .transpose()?
        {
            None | Some(0) => self.file = None,
            Some(count) if self.bytes.len() <= self.limit => self.bytes.extend(&buffer[..count]),
            Some(_) => {}
        }
        Ok(())
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// Waits a moment for more output, and gives the child's status once it has finished.
fn step(
    child: &mut Child,
    stdout: &mut Pipe,
    stderr: &mut Pipe,
) -> Result<Option<ExitStatus>, Fault> {
    if stdout.file.is_some() {
        read_ready([stdout, stderr], POLL_INTERVAL)?;
        if stdout.bytes.len() > MAX_STDOUT {
            return Err(Fault::Stopped(format!(
                "it printed more than {} MiB",
                MAX_STDOUT / MIB
            )));
        }
        return Ok(None);
    }

    // A program that has closed its output is about to exit. Its errors are read only as far as they
    // have come, because a process that it started may keep that pipe open.
    let status = child.try_wait()?;
    let wait = if status.is_some() {
        Duration::ZERO
    } else {
        Duration::from_millis(1)
    };
    let has_read = read_ready([stdout, stderr], wait)?;
    Ok(status.filter(|_| !has_read))
}

/// Reads from the pipes that have something to give within `wait`, and says whether any had.
fn read_ready(pipes: [&mut Pipe; 2], wait: Duration) -> io::Result<bool> {
    let open = pipes.iter().filter_map(|pipe| pipe.file.as_ref());
    let mut polled: Vec<PollFd> = open.map(|file| PollFd::new(file, PollFlags::IN)).collect();
    match poll(&mut polled, Timespec::try_from(wait).ok().as_ref()) {
        Err(Errno::INTR) => return Ok(true),
        result => result?,
    };

    let ready: Vec<bool> = polled.iter().map(|it| !it.revents().is_empty()).collect();
    for (pipe, is_ready) in pipes
        .into_iter()
        .filter(|pipe| pipe.file.is_some())
        .zip(&ready)
    {
        if *is_ready {
            pipe.read()?;
        }
    }
    Ok(ready.contains(&true))
}

/// Ends the child and whatever it has started. They get a moment to clean up first, since git
/// would otherwise leave its lock files behind.
fn end_group(child: &mut Child) {
    let group = Pid::from_child(child);
    let _ = kill_process_group(group, Signal::TERM);
    thread::sleep(POLL_INTERVAL * 3);

    // The child is reaped last. Until then its id cannot be given to another process.
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait();
}

/// A signal that ends the run also ends the child's time.
fn check_time_limit(started: Instant, timeout: Duration) -> Result<(), Fault> {
    if started.elapsed() > timeout || interrupt::is_requested() {
        return Err(Fault::TimedOut(timeout));
    }
    Ok(())
}
