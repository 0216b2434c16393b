//! Releases that depend on environment variables, or that go to another cluster.

use super::{Installed, State, release_gap};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::Target;
use crate::text::digest::Digest;

/// The releases of these states. If they name several clusters, those for the first count.
pub fn installed(states: &[State], tree: &Tree) -> Vec<Installed> {
    let mut all: Vec<Installed> = states.iter().flat_map(|it| it.installed(tree)).collect();
    let first = all.iter().find_map(|it| it.context.clone());
    for release in &mut all {
        if let Some(context) = release
            .context
            .clone()
            .filter(|it| Some(it) != first.as_ref())
        {
            release.hide(&format!("goes to another cluster, {context}"));
        }
    }
    all
}

/// Adds what `probed`, the releases under other environment variables, tell about `usual`.
pub fn compare(usual: &mut Vec<Installed>, mut probed: Vec<Installed>) {
    const PROBLEM: &str = "depends on an environment variable";
    for release in usual.iter_mut() {
        match probed
            .iter()
            .position(|it| it.is_same_as(release) && it.target.root.is_some())
        {
            Some(position) => release
                .target
                .alternatives
                .extend(probed.swap_remove(position).target.root),
            None => {
                let gap = release_gap(
                    &release.name,
                    release.namespace.as_deref(),
                    &release.place,
                    PROBLEM,
                );
                release.target.unknown_values.get_or_insert(gap.into());
            }
        }
    }
    // If the variable is in a release's name or namespace, it has been doubted under its usual one.
    for mut release in probed {
        if usual
            .iter()
            .all(|it| it.name != release.name && !it.name.contains('$'))
        {
            release.hide(PROBLEM);
            usual.push(release);
        }
    }
}

impl Installed {
    fn is_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.namespace) == (&other.name, &other.namespace)
    }

    fn hide(&mut self, problem: &str) {
        let hidden_inputs = Some(Digest::of(&self.target));
        let chart = self
            .target
            .release()
            .and_then(|release| release.chart.local_path())
            .map(str::to_owned);
        self.target = Target::of_gap(release_gap(
            &self.name,
            self.namespace.as_deref(),
            &self.place,
            problem,
        ));
        self.target.hidden_inputs = hidden_inputs;
        self.target.unbuilt.extend(chart);
    }
}
