//! Colour for a terminal.

use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy)]
pub enum Ink {
    Error,
    Warning,
    Note,
    Added,
    Removed,
    Changed,
    Margin,
    Strong,
    Faint,
}

/// Whether colour is on.
#[derive(Clone, Copy, Default)]
pub struct Paint(pub bool);

impl Paint {
    pub fn with(self, ink: Ink, text: &str) -> String {
        let style = match ink {
            Ink::Error => AnsiColor::Red.on_default().bold(),
            Ink::Warning => AnsiColor::Yellow.on_default().bold(),
            Ink::Note => AnsiColor::Cyan.on_default().bold(),
            Ink::Added => AnsiColor::Green.on_default(),
            Ink::Removed => AnsiColor::Red.on_default(),
            Ink::Changed => AnsiColor::Yellow.on_default(),
            Ink::Margin => AnsiColor::Blue.on_default().bold(),
            Ink::Strong => Style::new().bold(),
            Ink::Faint => Style::new().dimmed(),
        };
        if self.0 { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}
