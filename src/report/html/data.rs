//! What a page's script lays out. The types at the top of `report.js` say the same.

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct List<'a> {
    pub title: String,
    /// Sentences to show under the title.
    pub remarks: Vec<String>,
    /// Set if the items are the rows of a timeline.
    pub axis: Option<Axis>,
    pub items: Vec<Item<'a>>,
}

/// A finding, a blocker, a risk, a change, a budget, or a row of a timeline.
#[derive(Default, Serialize)]
pub struct Item<'a> {
    /// `error`, `warning`, `note`, or a word of the list's own.
    pub level: &'static str,
    pub title: String,
    /// These four are what the filters choose by.
    pub environment: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<&'a str>,
    /// The heading that it shares with its neighbours.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub help: &'a str,
    /// Each size, with the evictions that are allowed at it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chart: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bar: Vec<Stretch>,
    /// Of a list that is shown in part, the items of the highest rank are shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u64>,
}

#[derive(Serialize)]
pub struct Axis {
    /// The time at its right end.
    pub seconds: u32,
    /// Each time that is marked, with its words.
    pub ticks: Vec<(u32, String)>,
    /// The kinds of stretch that the bars have, each with its meaning.
    pub legend: Vec<(&'static str, String)>,
}

/// A part of a row's bar.
#[derive(Serialize)]
pub struct Stretch {
    pub kind: &'static str,
    pub from: u32,
    /// `None` if it never ends.
    pub until: Option<u32>,
    pub title: String,
}

impl<'a> List<'a> {
    pub fn of(title: impl Into<String>, items: impl IntoIterator<Item = Item<'a>>) -> Self {
        Self {
            title: title.into(),
            items: items.into_iter().collect(),
            ..Self::default()
        }
    }
}
