//! Which budget selects which pods.

mod index;
mod share;

use crate::model::{Budget, Selector, Term, Workload};
pub use index::PodIndex;
pub use share::Share;

#[derive(Clone, Debug)]
pub struct Member {
    pub workload: usize,
    pub share: Share,
}

/// Why a budget that does not select a workload here may select it in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// One of the two has no namespace.
    Namespace,
    /// It asks for labels that an operator may add to the pods.
    RuntimeLabels,
    /// It is a template, which may or may not be applied.
    Template,
}

/// Budgets and workloads by their positions in the lists that this was made from.
#[derive(Debug)]
pub struct Coverage {
    /// For each budget, the workloads that it selects.
    pub members: Vec<Vec<Member>>,
    /// For each budget, the workloads that it may select.
    pub doubtful: Vec<Vec<(usize, Doubt)>>,
    /// For each workload, the budgets that select it.
    pub budgets: Vec<Vec<(usize, Share)>>,
    /// For each workload, the budgets that may select it.
    pub doubts: Vec<Vec<(usize, Doubt)>>,
}

impl Coverage {
    pub fn new(index: &PodIndex, budgets: &[&Budget]) -> Self {
        let count = index.workloads.len();
        let mut this = Self {
            members: Vec::new(),
            doubtful: Vec::new(),
            budgets: vec![Vec::new(); count],
            doubts: vec![Vec::new(); count],
        };
        for (position, budget) in budgets.iter().enumerate() {
            let (members, doubtful) =
                budget.selector.as_ref().map(|selector| select(index, budget, selector)).unwrap_or_default();
            for member in &members {
                this.budgets[member.workload].push((position, member.share.clone()));
            }
            for &(workload, doubt) in &doubtful {
                this.doubts[workload].push((position, doubt));
            }
            this.members.push(members);
            this.doubtful.push(doubtful);
        }
        this
    }
}

fn select(index: &PodIndex, budget: &Budget, selector: &Selector) -> (Vec<Member>, Vec<(usize, Doubt)>) {
    let (here, perhaps) = (index.namespace(budget.meta.namespace()), index.perhaps(budget.meta.namespace()));
    if budget.is_template {
        let selected = [here, perhaps].into_iter().flat_map(|scope| index.select(selector, scope));
        return (Vec::new(), selected.map(|member| (member.workload, Doubt::Template)).collect());
    }
    let members: Vec<_> = index.select(selector, here.clone()).collect();
    let mut doubtful: Vec<_> =
        index.select(selector, perhaps.clone()).map(|member| (member.workload, Doubt::Namespace)).collect();
    if members.is_empty() && doubtful.is_empty() {
        let extended = [here, perhaps].into_iter().flat_map(|scope| index.extended_by(selector, scope));
        let waiting = extended.filter(|&workload| may_gain_labels(&index.workloads[workload], selector));
        doubtful.extend(waiting.map(|workload| (workload, Doubt::RuntimeLabels)));
    }
    (members, doubtful)
}

/// Whether the selector misses only for labels that the pod template lacks. Live pods settle it.
fn may_gain_labels(workload: &Workload, selector: &Selector) -> bool {
    let could_hold =
        |term: &Term| workload.value_in(&workload.labels, &term.key).is_none_or(|value| term.admits(Some(value)));
    workload.live.is_empty() && selector.terms().iter().all(could_hold)
}
