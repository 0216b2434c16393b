//! One HTML file that holds its own style, script and data, and may load nothing else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::data::List;
use crate::report::overview::Table;
use crate::report::{NextStep, Scope};
use crate::text::escape::html;
use crate::text::words::put;

const STYLE: &str = include_str!("../../../templates/html/report.css");
const SCRIPT: &str = include_str!("../../../templates/html/report.js");

pub struct Page<'a> {
    pub title: &'static str,
    pub scope: &'a Scope,
    /// One sentence.
    pub verdict: String,
    pub tone: Tone,
    /// What could not be read, and so is missing from the verdict.
    pub gaps: Vec<String>,
    /// Sentences to show under the verdict.
    pub remarks: Vec<String>,
    pub overview: Option<Table>,
    pub next: Option<&'a NextStep>,
    pub lists: Vec<List<'a>>,
}

/// The colour of the verdict.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Unsure,
    Bad,
}

/// The first of some sentences, and the rest as one paragraph.
pub fn headline(sentences: &[String]) -> (String, Option<String>) {
    let rest = (sentences.len() > 1).then(|| sentences[1..].join(" "));
    (sentences[0].clone(), rest)
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let title = html(&format!("{}: {}", self.title, self.verdict));
        let policy = format!(
            "default-src 'none'; style-src '{}'; script-src '{}'",
            hash_of(STYLE),
            hash_of(SCRIPT)
        );
        // With no `<` in it, no text can end the element that holds the data.
        let data = serde_json::to_string(&self.lists)
            .unwrap_or_default()
            .replace('<', "\\u003c");
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style>
</head>
<body>
<main>
<header>
{}</header>
<noscript><p>The rest of this report needs JavaScript.</p></noscript>
</main>
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#,
            self.header()
        )
    }

    /// The part that no filter changes, and that needs no script.
    fn header(&self) -> String {
        let mut text = format!("<h1>{}</h1>\n{}", self.title, scope(self.scope));
        let tone = match self.tone {
            Tone::Good => "good",
            Tone::Unsure => "unsure",
            Tone::Bad => "bad",
        };
        put!(
            text,
            r#"<p class="verdict {tone}">{}</p>"#,
            with_code(&self.verdict)
        );
        for remark in &self.remarks {
            put!(text, "<p>{}</p>", with_code(remark));
        }
        for gap in &self.gaps {
            put!(
                text,
                r#"<p class="gap"><strong>Not read:</strong> {}</p>"#,
                with_code(gap)
            );
        }
        text.extend(self.overview.as_ref().map(table));
        if let Some(NextStep { purpose, command }) = self.next {
            put!(
                text,
                r#"<p class="next">Next, {purpose}: <code>{}</code></p>"#,
                html(command)
            );
        }
        text
    }
}

fn hash_of(source: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(source)))
}

/// What is between backticks becomes code.
fn with_code(text: &str) -> String {
    let parts = text
        .split('`')
        .enumerate()
        .map(|(index, part)| match index % 2 {
            0 => html(part),
            _ => format!("<code>{}</code>", html(part)),
        });
    parts.collect()
}

fn scope(scope: &Scope) -> String {
    let mut text = "<dl>\n".to_owned();
    for (name, value) in &scope.read {
        put!(text, "<div><dt>{name}</dt> <dd>{}</dd></div>", html(value));
    }
    if !scope.limits.is_empty() {
        let limits = html(&scope.limits.join("; "));
        put!(
            text,
            r#"<div class="limits"><dt>Only</dt> <dd>{limits}</dd></div>"#
        );
    }
    text + "</dl>\n"
}

/// On a phone each row is a block, in which a cell's `data-name` stands in for the table's head.
fn table(overview: &Table) -> String {
    let mut text = "<table>\n".to_owned();
    text.extend(
        overview
            .caption
            .map(|it| format!("<caption>{it}</caption>\n")),
    );
    let head = overview
        .head
        .iter()
        .map(|it| format!(r#"<th scope="col">{it}</th>"#));
    put!(
        text,
        "<thead><tr>{}</tr></thead>\n<tbody>",
        String::from_iter(head)
    );
    for row in &overview.rows {
        let named = overview.head.iter().zip(row);
        let cells =
            named.map(|(name, cell)| format!(r#"<td data-name="{name}">{}</td>"#, html(cell)));
        put!(text, "<tr>{}</tr>", String::from_iter(cells));
    }
    text + "</tbody>\n</table>\n"
}
