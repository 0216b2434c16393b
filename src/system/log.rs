//! Messages on standard error, as text or JSON, with secrets taken out.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::report::paint::{Ink, Paint};
use crate::words::printable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Copy, Default)]
pub struct Log {
    pub level: Level,
    pub json: bool,
    pub paint: Paint,
}

static LOG: OnceLock<Log> = OnceLock::new();
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn start(log: Log) {
    let _ = LOG.set(log);
}

pub fn settings() -> Log {
    LOG.get().copied().unwrap_or_default()
}

/// From now on, this text is never shown.
pub fn conceal(secret: &str) {
    // Anything shorter would blank out ordinary words.
    if secret.len() >= 6 {
        SECRETS.lock().unwrap_or_else(PoisonError::into_inner).push(secret.to_owned());
    }
}

/// `text` without known secrets, and without the user and password of any URL.
pub fn redact(text: &str) -> String {
    let secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
    let mut parts = text.split("://");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |shown, rest| {
        let authority = &rest[..rest.find(|c: char| c == '/' || c.is_whitespace()).unwrap_or(rest.len())];
        match authority.rfind('@') {
            Some(at) if !shown.ends_with("ssh") || authority[..at].contains(':') => {
                format!("{shown}://***{}", &rest[at..])
            }
            _ => format!("{shown}://{rest}"),
        }
    })
}

fn write(level: Level, message: &str, help: Option<&str>) {
    let log = settings();
    if level > log.level {
        return;
    }
    let (message, help) = (redact(message), help.map(redact));
    let name = format!("{level:?}").to_lowercase();
    let line = if log.json {
        let mut entry = serde_json::json!({"time": now(), "level": name, "message": message});
        help.into_iter().for_each(|help| entry["help"] = help.into());
        entry.to_string()
    } else {
        let prefix = match level {
            Level::Error => format!("{}: ", log.paint.with(Ink::Error, &name)),
            Level::Warning => format!("{}: ", log.paint.with(Ink::Warning, &name)),
            Level::Info | Level::Debug => String::new(),
        };
        let help = help.map(|help| format!("\n  {}: {}", log.paint.with(Ink::Strong, "help"), printable(&help)));
        format!("{prefix}{}{}", printable(&message), help.unwrap_or_default())
    };
    // There is nowhere left to report a closed standard error.
    let _ = writeln!(std::io::stderr().lock(), "{line}");
}

pub fn error(message: &str, help: Option<&str>) {
    write(Level::Error, message, help);
}

pub fn warn(message: &str) {
    write(Level::Warning, message, None);
}

pub fn info(message: &str) {
    write(Level::Info, message, None);
}

pub fn debug(message: &str) {
    write(Level::Debug, message, None);
}

/// Replaces the terminal's last line; the empty message clears it.
pub fn progress(message: &str) {
    let log = settings();
    if log.level == Level::Info && !log.json && std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r\x1b[K{message}");
    }
}

/// The time in the form that Kubernetes uses.
pub fn now() -> String {
    format!("{:.0}", k8s_openapi::jiff::Timestamp::now())
}
