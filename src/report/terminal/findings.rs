//! Findings with their excerpts. One that repeats is shown a few times, and then counted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Finding, RuleId, Severity};
use crate::report::view::Merged;
use crate::report::{View, excerpt};
use crate::text::escape::printable;
use crate::text::paint::Ink;
use crate::text::words::{self, put};

const MOST_ERRORS_OF_A_RULE: usize = 8;
const MOST_OTHERS_OF_A_RULE: usize = 5;

pub struct Excerpts<'v, 'a> {
    view: &'v View<'a>,
    /// The findings so far, shown or not.
    seen: BTreeMap<(Reverse<Severity>, RuleId), Vec<&'a Finding>>,
}

impl<'v, 'a> Excerpts<'v, 'a> {
    pub fn new(view: &'v View<'a>) -> Self {
        Self {
            view,
            seen: BTreeMap::new(),
        }
    }

    fn most_shown(&self, severity: Severity) -> usize {
        match severity {
            _ if self.view.style.is_verbose => usize::MAX,
            Severity::Error => MOST_ERRORS_OF_A_RULE,
            _ => MOST_OTHERS_OF_A_RULE,
        }
    }

    /// Each is followed by an empty line.
    pub fn of<'m>(&mut self, findings: impl Iterator<Item = &'m Merged<'a>>) -> String
    where
        'a: 'm,
    {
        let mut text = String::new();
        for merged in findings {
            let (finding, most) = (merged.finding, self.most_shown(merged.finding.severity));
            let seen = self
                .seen
                .entry((Reverse(finding.severity), finding.rule))
                .or_default();
            seen.push(finding);
            if seen.len() <= most {
                put!(
                    text,
                    "{}",
                    excerpt::render_with(finding, &self.notes(merged), self.view.style.paint)
                );
            }
        }
        text
    }

    /// Its owner, its environments unless a heading says that, and each that needs another number.
    fn notes(&self, merged: &Merged) -> Vec<String> {
        let mut notes = Vec::from_iter(
            merged
                .finding
                .owner
                .iter()
                .map(|it| format!("its owner is {it}")),
        );
        let names: Vec<&str> = merged.environments().collect();
        if names.len() > 1 {
            notes.push(format!(
                "this number blocks in {} environments: {}",
                names.len(),
                names.join(", ")
            ));
        } else if self.view.style.group_by.is_some() && self.view.plans.len() > 1 {
            notes.push(format!("this is in environment {}", merged.plan.name));
        }
        let different = merged
            .repeats
            .iter()
            .filter(|(_, other)| other.remedy.help != merged.finding.remedy.help);
        notes.extend(different.map(|(plan, other)| {
            format!("in {}, {}; {}", plan.name, other.label, other.remedy.help)
        }));
        notes
    }

    /// A line for each rule with findings that were not shown.
    pub fn left_out(&self) -> String {
        let mut text = String::new();
        for ((Reverse(severity), rule), seen) in &self.seen {
            let Some(rest) = seen
                .get(self.most_shown(*severity)..)
                .filter(|it| !it.is_empty())
            else {
                continue;
            };
            let about = |it: &&Finding| {
                it.object
                    .as_ref()
                    .map_or_else(|| it.place.to_string(), ToString::to_string)
            };
            let ink = match severity {
                Severity::Error => Ink::Error,
                _ => Ink::Warning,
            };
            let title = self
                .view
                .style
                .paint
                .with(ink, &format!("… and {} more", rest.len()));
            let examples = printable(&words::list(rest.iter().take(3).map(about)));
            put!(
                text,
                "{title} of {rule}, starting with {examples}. `-v` shows all.\n"
            );
        }
        text
    }
}
