//! A rule's id, and its page in the manual.
//!
//! The manual is compiled in, and its headings are the ids that settings may name. That lets the
//! config be validated without importing the rules, which sit in a higher layer. A test in
//! `engine::rules` keeps the headings and the list of rules equal.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use crate::text::keyword::deserialize_from_str;
use crate::text::words;

const MANUAL: &str = include_str!("../../docs/reference/rules.md");

/// Each rule's id and the text under its heading, in the manual's order.
static PAGES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let sections = MANUAL.split("\n## ").skip(1);
    sections
        .filter_map(|section| section.split_once("\n\n"))
        .collect()
});

/// Such as `blocks-drain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(&'static str);

impl RuleId {
    pub const fn new(id: &'static str) -> Self {
        Self(id)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        PAGES.iter().map(|(id, _)| Self(id))
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Its section of the manual, without the heading.
    pub fn page(self) -> &'static str {
        let page = PAGES.iter().find(|(id, _)| *id == self.0);
        page.map_or("", |(_, text)| text.trim_end())
    }

    /// The first line of its page, without the severity in bold that opens it.
    pub fn summary(self) -> &'static str {
        let line = self.page().lines().next().unwrap_or_default();
        line.split_once("** ").map_or(line, |(_, summary)| summary)
    }
}

impl FromStr for RuleId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::all()
            .find(|id| id.0 == text)
            .ok_or_else(|| words::unknown("rule", text, Self::all().map(Self::as_str)))
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }
}

deserialize_from_str!(RuleId as "Rule", {
    "type": "string",
    "enum": RuleId::all().map(RuleId::as_str).collect::<Vec<_>>(),
});
