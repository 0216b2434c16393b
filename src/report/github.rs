//! GitHub Actions' workflow commands, which annotate the lines of a pull request.

use super::View;
use crate::finding::Severity;
use crate::words::{printable, put};

fn data(text: &str) -> String {
    // The runner also honours its older `##[command]` form, anywhere in a line.
    printable(text).replace('%', "%25").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Errors come first, since GitHub shows only ten of each kind.
pub(super) fn render(view: &View) -> String {
    let findings = view.worst_first().filter(|(_, finding)| finding.severity > Severity::Note || view.is_verbose);
    let mut text = String::new();
    for (report, finding) in findings {
        let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.as_str() };
        let place = &finding.place;
        let file = place.file().map(|file| {
            format!(
                "file={},line={},col={},",
                property(&view.in_repository(file)),
                place.line.max(1),
                place.column.max(1)
            )
        });
        put!(
            text,
            "::{level} {}title={}::{}%0Ahelp: {}",
            file.unwrap_or_default(),
            finding.rule,
            data(&view.sentence(report, finding)),
            data(&finding.help)
        );
    }
    text
}
