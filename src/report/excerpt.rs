//! One finding for a terminal, with the value that it is about underlined.

use annotate_snippets::{
    Annotation, AnnotationKind, Group, Level, Origin as Location, Renderer, Snippet,
};

use crate::model::{Finding, Origin, Severity};
use crate::text::escape::printable;
use crate::text::paint::Paint;

/// An excerpt is indented to its column. In minified JSON that can be far off the screen, so a
/// value beyond this column is named by its place alone.
const LAST_COLUMN: u32 = 100;

pub fn render(finding: &Finding, paint: Paint) -> String {
    render_with(finding, &[], paint)
}

pub fn render_with(finding: &Finding, more_notes: &[String], paint: Paint) -> String {
    let place = &finding.place;
    let snippet = snippet(finding);
    // The label goes under the excerpt if there is one, and otherwise into the title.
    let title = if snippet.is_some() {
        finding.message.clone()
    } else {
        finding.sentence()
    };
    let title = level(finding.severity)
        .primary_title(printable(&title))
        .id(finding.rule.as_str());

    let mut group = Group::with_title(title);
    if let Some(snippet) = snippet {
        group = group.element(snippet);
    } else if !place.is_live() {
        group = group.element(Location::path(printable(&place.to_string())));
    }
    for (place, note) in &finding.related {
        let note = if place.is_live() {
            note
        } else {
            &format!("{note} ({place})")
        };
        group = group.element(Level::NOTE.message(printable(note)));
    }
    for note in more_notes {
        group = group.element(Level::NOTE.message(printable(note)));
    }
    group = group.element(Level::HELP.message(printable(&finding.remedy.help)));

    let renderer = if paint.0 {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    renderer.term_width(usize::MAX / 2).render(&[group]) + "\n"
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

fn snippet(finding: &Finding) -> Option<Snippet<'static, Annotation<'static>>> {
    let place = &finding.place;
    let (key, value) = place.excerpt.split_at_checked(place.value_offset.into())?;
    if value.is_empty() || place.line == 0 || place.column > LAST_COLUMN {
        return None;
    }

    let (key, value) = (printable(key), printable(value));
    let indent = (place.column as usize).saturating_sub(key.chars().count() + 1);
    let line = format!("{}{key}{value}", " ".repeat(indent));
    let underline = AnnotationKind::Primary
        .span(line.len() - value.len()..line.len())
        .label(label(finding));
    let snippet = Snippet::source(line)
        .path(printable(place.source()))
        .line_start(place.line as usize);
    Some(snippet.annotation(underline))
}

fn label(finding: &Finding) -> Option<String> {
    let mut label = printable(&finding.label);
    if matches!(*finding.place.origin, Origin::Rendered(_)) {
        label += " (shown as rendered)";
    }
    let label = label.trim_start();
    (!label.is_empty()).then(|| label.to_owned())
}
