//! Puts findings or blockers under headings, for `--group-by`.

use std::collections::BTreeMap;

use crate::model::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    Owner,
    Namespace,
    /// For a forecast, the cause.
    Rule,
}

/// What an item can be grouped by.
pub struct Keys<'a> {
    pub owner: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub rule: &'a str,
}

impl<'a> Keys<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        Self {
            owner: finding.owner.as_deref(),
            namespace: finding
                .object
                .as_ref()
                .and_then(|it| it.namespace.as_deref()),
            rule: finding.rule.as_str(),
        }
    }
}

/// Each group with its heading, in name order, and last the one with no name. Without a grouping
/// there is one group, whose heading is empty.
pub fn group<'a, T>(
    items: Vec<T>,
    by: Option<Grouping>,
    keys_of: impl Fn(&T) -> Keys<'a>,
) -> Vec<(String, Vec<T>)> {
    let Some(by) = by else {
        return vec![(String::new(), items)];
    };
    let mut groups = BTreeMap::<_, Vec<T>>::new();
    for item in items {
        let keys = keys_of(&item);
        let name = match by {
            Grouping::Owner => keys.owner,
            Grouping::Namespace => keys.namespace,
            Grouping::Rule => Some(keys.rule),
        };
        groups.entry((name.is_none(), name)).or_default().push(item);
    }

    let heading = |name: Option<&str>| match (by, name) {
        (Grouping::Owner, Some(name)) => format!("Owner {name}"),
        (Grouping::Owner, None) => "No owner".to_owned(),
        (Grouping::Namespace, Some(name)) => format!("Namespace {name}"),
        (Grouping::Namespace, None) => "No namespace".to_owned(),
        (Grouping::Rule, name) => name.unwrap_or_default().to_owned(),
    };
    groups
        .into_iter()
        .map(|((_, name), items)| (heading(name), items))
        .collect()
}
