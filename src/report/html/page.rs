//! One HTML file that holds its own style, script and data, and may load nothing else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::report::overview::Table;
use crate::text::escape::html;

const STYLE: &str = include_str!("../../../templates/html/report.css");
const SCRIPT: &str = include_str!("../../../templates/html/report.js");

pub struct Page<'a> {
    pub title: &'static str,
    pub verdict: String,
    /// Sentences to show under the verdict.
    pub remarks: Vec<String>,
    pub overview: Table,
    pub data: Data<'a>,
}

/// What the script lays out. Its own `Data` type says the same.
#[derive(Default, Serialize)]
pub struct Data<'a> {
    pub maps: Vec<NodeMap<'a>>,
    pub lists: Vec<List<'a>>,
}

#[derive(Serialize)]
pub struct List<'a> {
    pub title: &'static str,
    pub items: Vec<Item<'a>>,
}

/// A finding, a blocker, a risk, a change or a budget.
#[derive(Default, Serialize)]
pub struct Item<'a> {
    /// `error`, `warning`, `note`, or a word of the list's own.
    pub level: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub rule: &'a str,
    pub environment: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<&'a str>,
    pub title: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub help: &'a str,
    /// Each size, with the evictions that are allowed at it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chart: Vec<(u64, u64)>,
}

#[derive(Serialize)]
pub struct NodeMap<'a> {
    pub environment: &'a str,
    pub setting: String,
    pub nodes: Vec<Node<'a>>,
}

#[derive(Serialize)]
pub struct Node<'a> {
    pub name: &'a str,
    pub stalls: bool,
    pub rounds: u32,
    pub outcome: String,
    pub blockers: Vec<Item<'a>>,
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let (title, verdict) = (self.title, html(&self.verdict));
        let remarks: String = self
            .remarks
            .iter()
            .map(|it| format!("<p>{}</p>\n", html(it)))
            .collect();
        let policy = format!(
            "default-src 'none'; style-src '{}'; script-src '{}'",
            hash_of(STYLE),
            hash_of(SCRIPT)
        );
        // With no `<` in it, no text can end the element that holds the data.
        let data = serde_json::to_string(&self.data)
            .unwrap_or_default()
            .replace('<', "\\u003c");
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>pdbops: {title}</title>
<style>{STYLE}</style>
</head>
<body>
<main>
<h1>{title}</h1>
<p class="verdict">{verdict}</p>
{remarks}{}<noscript><p>The rest of this report needs JavaScript.</p></noscript>
</main>
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#,
            table(&self.overview)
        )
    }
}

fn hash_of(source: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(source)))
}

fn table(overview: &Table) -> String {
    let head: String = overview
        .head
        .iter()
        .map(|it| format!(r#"<th scope="col">{it}</th>"#))
        .collect();
    let row = |cells: &Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            String::from_iter(cells.iter().map(|it| format!("<td>{}</td>", html(it))))
        )
    };
    let rows: String = overview.rows.iter().map(row).collect();
    format!(
        "<table aria-label=\"Environments\">\n<thead><tr>{head}</tr></thead>\n<tbody>\n{rows}</tbody>\n</table>\n"
    )
}
