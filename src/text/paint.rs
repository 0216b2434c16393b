//! Colour for a terminal.

use anstyle::{AnsiColor, Style};

/// The role of a piece of text, which decides its style.
#[derive(Clone, Copy)]
pub enum Ink {
    Error,
    Warning,
    Note,
    Added,
    Removed,
    Changed,
    Strong,
    Faint,
}

impl Ink {
    fn style(self) -> Style {
        match self {
            Self::Error => AnsiColor::Red.on_default().bold(),
            Self::Warning => AnsiColor::Yellow.on_default().bold(),
            Self::Note => AnsiColor::Cyan.on_default().bold(),
            Self::Added => AnsiColor::Green.on_default(),
            Self::Removed => AnsiColor::Red.on_default(),
            Self::Changed => AnsiColor::Yellow.on_default(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
        }
    }
}

/// Whether colour is on.
#[derive(Clone, Copy, Default)]
pub struct Paint(pub bool);

impl Paint {
    /// `text` in the style of `ink`, or unchanged if colour is off.
    pub fn with(self, ink: Ink, text: &str) -> String {
        let Self(is_on) = self;
        if !is_on {
            return text.to_owned();
        }
        let style = ink.style();
        format!("{style}{text}{style:#}")
    }
}
