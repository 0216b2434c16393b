//! What was decided for a workload, and why.
//!
//! The reasons also go into the status file. Changing their wording would move each condition's
//! `lastTransitionTime`, and so make a commit in every repo that keeps one.

use super::Generated;
use super::strategy::Basis;
use crate::config::SetBy;
use crate::engine::coverage::{Block, MatchDoubt};
use crate::engine::inventory::WorkloadId;
use crate::model::{Area, Exemption, Limit, Meta, Place, Str, Workload};

#[derive(Debug)]
pub enum Decision {
    Generate(Box<Generated>),
    /// Other budgets select it already. This lists their names.
    Covered(String),
    /// It shares the budget that is generated for this other member of its group.
    InGroup {
        first: WorkloadId,
        budget: Str,
    },
    Skip(Skip),
}

#[derive(Clone, Debug)]
pub enum Skip {
    /// It is a Job, a DaemonSet or a Pod.
    NotAWorkload,
    OptedOut(SetBy),
    Exempt(Exemption),
    BadSettings,
    /// Its budget was made from this area, of which the run read too little.
    SeenInPart(Area),
    /// Something that it depends on failed, and may work in the next run.
    AwaitsRetry,
    /// It has at most one pod.
    TooSmall,
    /// The cluster has one node.
    OneNode,

    /// Only a whole-number `minAvailable` works over its pods, and it may have fewer than two.
    NoWholeNumber,
    /// This budget may select it in a cluster.
    MayBeCovered(Box<Meta>, MatchDoubt),
    /// Git has this budget for it, and the cluster does not yet.
    NotSynced(Str),
    /// The limit that its settings ask for would block drains.
    WouldBlock(Limit, Block),
    /// No label tells its pods from those of this other workload.
    Ambiguous(Box<Meta>),
    NameTaken {
        name: String,
        used_at: Place,
    },
}

impl Decision {
    /// The decision as reports name it.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Generate(_) => "generate",
            Self::Covered(_) | Self::InGroup { .. } => "covered",
            Self::Skip(_) => "skip",
        }
    }

    pub fn generated(&self) -> Option<&Generated> {
        match self {
            Self::Generate(generated) => Some(generated),
            _ => None,
        }
    }

    pub fn skip(&self) -> Option<&Skip> {
        match self {
            Self::Skip(skip) => Some(skip),
            _ => None,
        }
    }

    /// Whether pdbops is asked to look after the workload.
    pub fn is_enabled(&self) -> bool {
        !matches!(
            self.skip(),
            Some(
                Skip::NotAWorkload
                    | Skip::OptedOut(_)
                    | Skip::Exempt(_)
                    | Skip::BadSettings
                    | Skip::OneNode
            )
        )
    }

    pub fn reason(&self, workload: &Workload) -> String {
        match self {
            Self::Generate(generated) => {
                let Generated { limit, basis, .. } = &**generated;
                let basis = match (basis, workload.why_uncertain()) {
                    (Basis::SafeAtAnySize, Some(why)) => format!("{basis}, and {why}"),
                    (Basis::KeptInDoubt, Some(why)) => format!("{basis}, since {why}"),
                    _ => basis.to_string(),
                };
                match generated.group_name() {
                    Some(group) => format!("{limit} for the group {group}: {basis}"),
                    None => format!("{limit} for {}: {basis}", workload.replicas()),
                }
            }
            Self::Covered(budgets) => format!("covered by {budgets}"),
            Self::InGroup { budget, .. } => {
                format!("it shares {budget} with the rest of its group")
            }
            Self::Skip(skip) => skip.reason(workload),
        }
    }
}

impl Skip {
    /// Whether the run cannot tell which budget the workload needs, and so leaves its file as it is.
    pub fn is_undecided(&self) -> bool {
        matches!(
            self,
            Self::BadSettings | Self::SeenInPart(_) | Self::AwaitsRetry
        )
    }

    fn reason(&self, workload: &Workload) -> String {
        match self {
            Self::NotAWorkload => format!("a {} gets no budget", workload.meta.kind),
            Self::OptedOut(by) => format!("opted out by {by}"),
            Self::Exempt(exemption) => exemption_reason(exemption),
            Self::BadSettings => "its settings have an error".to_owned(),
            Self::SeenInPart(area) => format!(
                "it keeps its budget, which was made from parts of {area} that this run did not read"
            ),
            Self::AwaitsRetry => format!(
                "its budget is left alone for now, since {}",
                workload
                    .meta
                    .doubt
                    .as_ref()
                    .map_or("", |doubt| &doubt.reason)
            ),
            Self::TooSmall if workload.sizes.max == 0 => "it is scaled to 0".to_owned(),
            Self::TooSmall => "no budget can protect a single replica".to_owned(),
            Self::OneNode => {
                "the cluster has one node, and a budget would stall its drain".to_owned()
            }

            Self::NoWholeNumber => {
                "its pods' owner is not known to have a scale subresource, so only a whole-number \
                `minAvailable` works, and that needs a size that is sure to be 2 or more"
                    .to_owned()
            }
            Self::MayBeCovered(budget, MatchDoubt::Namespace) => {
                format!("budget {budget} covers it if both are in one namespace")
            }
            Self::MayBeCovered(budget, MatchDoubt::RuntimeLabels) => {
                format!("budget {budget} may cover it through labels added at run time")
            }
            Self::MayBeCovered(budget, MatchDoubt::Template) => {
                format!("the template at {} has a budget for it", budget.place)
            }
            Self::NotSynced(budget) => {
                format!("git has the budget {budget} for it, which is not yet synced")
            }
            Self::WouldBlock(limit, _) => format!("its setting `{limit}` would block drains"),
            Self::Ambiguous(other) => {
                format!(
                    "no lasting label tells its pods from those of {}",
                    other.title()
                )
            }
            Self::NameTaken { name, .. } => format!("the name {name} is taken"),
        }
    }
}

fn exemption_reason(exemption: &Exemption) -> String {
    const OVERRIDE: &str = "a rule or annotation can enable it";
    match exemption {
        Exemption::System => "kube-system is left to the cluster's provider, \
             unless a rule or annotation enables it"
            .to_owned(),
        Exemption::Controlled(owner) => {
            format!("controlled by {owner}, which may make its own budget; {OVERRIDE}")
        }
        Exemption::UnknownLabels(field) => format!(
            "its resource does not tell its pods' labels; its operator makes a budget if `{field}` is set"
        ),
        Exemption::OperatorBudget(name) => {
            format!("its operator may make the budget {name}; {OVERRIDE}")
        }
        Exemption::Held(controller) => {
            format!("{controller} guards its pods with budgets of its own")
        }
        Exemption::Placeholder => {
            format!("its pods only reserve room, and are meant to be displaced; {OVERRIDE}")
        }
        Exemption::TemplateFor(rollout) => {
            format!("it lends its pod template to {rollout}, which gets the budget")
        }
        Exemption::CanaryOf(primary) => {
            format!("Flagger runs its pods in {primary}, which gets the budget")
        }
        Exemption::NoTemplate(holder) => {
            format!("its pod template is in {holder}, which was not found")
        }
    }
}
