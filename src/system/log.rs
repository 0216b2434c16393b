//! Writes the program's `tracing` events to standard error, as text or JSON.
//!
//! An event may carry a `help` field, which is shown as the next step:
//! `tracing::error!(help = "run again", "the branch moved")`.

use std::fmt;
use std::io::Write;

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::{clock, progress, secrets};
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};

#[derive(Clone, Copy)]
pub enum LogStyle {
    Text(Paint),
    /// One object a line, with `time`, `level`, `message` and `help`.
    Json,
}

/// Starts showing events of this level and above.
pub fn start(level: Level, style: LogStyle) {
    // Only our own events are shown. Those of kube can hold whole API responses.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let subscriber = tracing_subscriber::registry().with(ours).with(style);
    // This fails only if a program that embeds pdbops has its own subscriber, which then stays.
    let _ = tracing::subscriber::set_global_default(subscriber);

    if level == Level::INFO && matches!(style, LogStyle::Text(_)) {
        progress::enable();
    }
}

impl<S: Subscriber> Layer<S> for LogStyle {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut entry = Entry::default();
        event.record(&mut entry);

        let level = *event.metadata().level();
        let line = match *self {
            Self::Text(paint) => entry.as_text(level, paint),
            Self::Json => entry.as_json(level),
        };
        // If standard error is closed, there is nowhere left to say so.
        progress::hidden_for(|| drop(writeln!(std::io::stderr().lock(), "{line}")));
    }
}

/// An event's fields, with secrets taken out.
#[derive(Default)]
struct Entry {
    message: String,
    help: Option<String>,
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "help" => self.help = Some(secrets::redact(value)),
            _ => self.message += &secrets::redact(value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl Entry {
    fn as_text(&self, level: Level, paint: Paint) -> String {
        let mut line = match level {
            Level::ERROR => paint.with(Ink::Error, "error") + ": ",
            Level::WARN => paint.with(Ink::Warning, "warning") + ": ",
            _ => String::new(),
        };
        line += &printable(&self.message);
        if let Some(help) = &self.help {
            line += &format!(
                "\n  {}: {}",
                paint.with(Ink::Strong, "help"),
                printable(help)
            );
        }
        line
    }

    fn as_json(&self, level: Level) -> String {
        let level = match level {
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        let mut object =
            serde_json::json!({"time": clock::now(), "level": level, "message": self.message});
        if let Some(help) = &self.help {
            object["help"] = help.as_str().into();
        }
        object.to_string()
    }
}
