//! Which files of vanished workloads to hold back. Doubt deletes nothing.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::Options;
use crate::environment::{Earlier, Environment};
use crate::model::{Exemption, GapKind};

/// Deleting more files than this, and more than a fifth of them, looks like a mistake in the source.
const FEW: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The environment could not be read in full.
    Incomplete,
    /// Its namespace has a source that is not visible.
    NotVisible,
    NoWorkloads,
    TooMany {
        gone: usize,
        of: usize,
    },
}

/// The generated files that stay although their workload was not seen, by path.
pub fn held<'a>(environment: &'a Environment, options: &Options, is_complete: bool) -> BTreeMap<&'a str, Hold> {
    let inventory = &environment.inventory;
    let hidden: HashSet<_> = inventory
        .gaps
        .iter()
        .filter(|gap| gap.kind != GapKind::Unreadable)
        .map(|gap| gap.namespace.as_deref())
        .collect();
    let is_hidden = |earlier: &Earlier| match earlier.namespace.as_deref() {
        None => !hidden.is_empty(),
        namespace => hidden.contains(&None) || hidden.contains(&namespace),
    };
    let namespace_is_gone = |earlier: &Earlier| {
        let namespace = earlier.namespace.as_ref().and_then(|name| inventory.namespaces.get(name));
        environment.is_cluster && namespace.is_none_or(|namespace| namespace.terminating)
    };

    let is_seen = |earlier: &Earlier| {
        let workload = inventory.find(earlier.workload_key()).map(|index| &inventory.workloads[index]);
        workload.is_some_and(|workload| !matches!(workload.exemption, Some(Exemption::NoTemplate(_))))
    };

    let (mut held, mut gone, mut total) = (BTreeMap::new(), Vec::new(), 0);
    for (path, file) in environment.own_files().filter(|(_, file)| options.covers_file(file)) {
        total += 1;
        let unseen = file.generated.iter().filter(|earlier| !is_seen(earlier));
        match unseen.clone().next() {
            None => {}
            Some(_) if !is_complete => drop(held.insert(path.as_str(), Hold::Incomplete)),
            Some(_) if options.allow_prune || unseen.clone().all(namespace_is_gone) => {}
            Some(_) if unseen.clone().any(is_hidden) => drop(held.insert(path.as_str(), Hold::NotVisible)),
            Some(_) => gone.push(path.as_str()),
        }
    }
    if !inventory.workloads.iter().any(|workload| workload.class.takes_budget()) {
        held.extend(gone.into_iter().map(|path| (path, Hold::NoWorkloads)));
    } else if gone.len() > FEW && gone.len() * 5 > total {
        let hold = Hold::TooMany { gone: gone.len(), of: total };
        held.extend(gone.into_iter().map(|path| (path, hold)));
    }
    held
}

impl Hold {
    /// Whether it is the prune guard, which makes the run exit 2.
    pub fn is_guard(self) -> bool {
        matches!(self, Self::NoWorkloads | Self::TooMany { .. })
    }

    pub fn reason(self) -> String {
        match self {
            Self::Incomplete => "the input could not be read in full".to_owned(),
            Self::NotVisible => "its namespace has a source that is not visible".to_owned(),
            Self::NoWorkloads => "the run saw no workload at all".to_owned(),
            Self::TooMany { gone, of } => format!("the workloads of {gone} of {of} generated budgets are gone at once"),
        }
    }
}
