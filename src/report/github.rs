//! GitHub Actions' workflow commands, which annotate the lines of a pull request.

use super::{View, sources};
use crate::model::{Place, Severity};
use crate::text::escape::printable;
use crate::text::words::put;

/// The most severe findings come first, since GitHub shows only ten of each severity.
pub(super) fn render(view: &View) -> String {
    let mut text = String::new();
    for (plan, finding) in view.findings_by_severity() {
        if !view.shows(finding) {
            continue;
        }
        let command = match finding.severity {
            Severity::Note => "notice",
            severity => severity.as_str(),
        };
        put!(
            text,
            "::{command} {}title={}::{}%0Ahelp: {}",
            location(view, &finding.place),
            finding.rule,
            escape_message(&view.sentence(plan, finding)),
            escape_message(&finding.remedy.help)
        );
    }

    // The job's log always says what was read. The pull request is told if that is not everything.
    let read = view.sources();
    if !read.are_all_read() {
        put!(
            text,
            "::notice title=pdbops::{}",
            escape_message(&sources::paragraph(&read))
        );
    }
    text
}

fn location(view: &View, place: &Place) -> String {
    if place.file().is_none() {
        return String::new();
    }
    let file = escape_message(&view.path_of(place))
        .replace(':', "%3A")
        .replace(',', "%2C");
    format!(
        "file={file},line={},col={},",
        place.line.max(1),
        place.column.max(1)
    )
}

fn escape_message(text: &str) -> String {
    // The runner also obeys its older `##[command]` form, anywhere in a line.
    printable(text).replace('%', "%25").replace("##[", "## [")
}
