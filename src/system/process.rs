//! Runs another program, within limits on its time and output.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{interrupt, log};

pub const POLL: Duration = Duration::from_millis(20);
const MAX_OUTPUT: u64 = 256 << 20;
const MAX_ERRORS: u64 = 1 << 20;

/// The variables that hold our secrets. No child needs them.
const PRIVATE: [&str; 4] = ["PDBOPS_GIT_TOKEN", "PDBOPS_KEY_PASSPHRASE", "GITHUB_TOKEN", "GITLAB_TOKEN"];

pub enum Fault {
    NotInstalled,
    /// With what it said, or what limit it passed.
    Failed(String),
}

/// The program's standard output.
pub fn run(command: &mut Command, timeout: Duration) -> Result<String, Fault> {
    for name in PRIVATE {
        command.env_remove(name);
    }
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(1));
    log::debug(&format!("running {}", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(
        |error| match error.kind() {
            io::ErrorKind::NotFound => Fault::NotInstalled,
            _ => Fault::Failed(error.to_string()),
        },
    )?;
    let (output, errors) = (drain(child.stdout.take(), MAX_OUTPUT), drain(child.stderr.take(), MAX_ERRORS));
    let deadline = Instant::now() + timeout;
    let mut bytes = None;
    let outcome = loop {
        match &bytes {
            None => bytes = output.recv_timeout(POLL).ok(),
            Some(bytes) if bytes.len() as u64 > MAX_OUTPUT => {
                break Err(format!("it printed more than {} MiB", MAX_OUTPUT >> 20));
            }
            Some(_) => match child.try_wait() {
                Ok(Some(status)) => break Ok(status),
                Ok(None) => std::thread::sleep(Duration::from_millis(1)),
                Err(error) => break Err(error.to_string()),
            },
        }
        if Instant::now() > deadline || interrupt::is_requested() {
            break Err(format!("it did not finish in {} s; `--timeout` allows more", timeout.as_secs()));
        }
    };
    match outcome {
        Ok(status) if status.success() => Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()),
        Ok(status) => {
            let said = errors.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
            Err(Fault::Failed(if said.is_empty() {
                status.to_string()
            } else {
                String::from_utf8_lossy(&said).into_owned()
            }))
        }
        Err(reason) => {
            let _ = child.kill();
            let _ = child.wait();
            Err(Fault::Failed(reason))
        }
    }
}

/// Reads a pipe on its own thread, to one byte past the limit at most.
fn drain(pipe: Option<impl Read + Send + 'static>, limit: u64) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            let _ = pipe.take(limit + 1).read_to_end(&mut bytes);
        }
        let _ = sender.send(bytes);
    });
    receiver
}
