//! What was decided for a workload, and why.

use super::strategy::Basis;
use crate::config::SetBy;
use crate::coverage::Doubt;
use crate::evictions::Block;
use crate::inventory::Inventory;
use crate::model::{Budget, Exemption, Limit, Owner, Place, Workload};
use crate::words;

#[derive(Debug)]
pub struct Generated {
    pub budget: Budget,
    pub limit: Limit,
    pub basis: Basis,
    pub owner: Option<Owner>,
}

/// Budgets and workloads are positions in the inventory.
#[derive(Debug)]
pub enum Decision {
    Generate(Box<Generated>),
    Covered(Vec<usize>),
    Skip(Skip),
}

#[derive(Debug)]
pub enum Skip {
    /// A Job, DaemonSet or Pod.
    NotAWorkload,
    OptedOut(SetBy),
    Exempt(Exemption),
    BadSettings,
    /// At most one pod.
    TooSmall,
    SizeUnknown(&'static str),
    MayBeCovered(usize, Doubt),
    /// Its explicit limit would block.
    WouldBlock(Limit, Block),
    /// This other workload's pods cannot be told from its own.
    Ambiguous(usize),
    /// The budget's name, and where it is already in use.
    NameTaken(String, Place),
}

impl Decision {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Generate(_) => "generate",
            Self::Covered(_) => "covered",
            Self::Skip(_) => "skip",
        }
    }

    pub fn generated(&self) -> Option<&Generated> {
        match self {
            Self::Generate(generated) => Some(generated),
            _ => None,
        }
    }

    /// Whether the workload is one that pdbops is asked to look after.
    pub fn is_enabled(&self) -> bool {
        !matches!(self, Self::Skip(Skip::NotAWorkload | Skip::OptedOut(_) | Skip::Exempt(_) | Skip::BadSettings))
    }

    pub fn reason(&self, workload: &Workload, inventory: &Inventory) -> String {
        let budget = |index: &usize| &inventory.budgets[*index].meta;
        let skip = match self {
            Self::Generate(generated) => {
                return format!("{} for {}: {}", generated.limit, workload.replicas(), generated.basis);
            }
            Self::Covered(budgets) => {
                return format!("covered by {}", words::list(budgets.iter().map(|index| &budget(index).name)));
            }
            Self::Skip(skip) => skip,
        };
        match skip {
            Skip::NotAWorkload => format!("a {} gets no budget", workload.meta.kind),
            Skip::OptedOut(by) => format!("opted out by {by}"),
            Skip::Exempt(Exemption::System) => {
                "kube-system is left to the cluster's provider, unless a rule or annotation enables it".to_owned()
            }
            Skip::Exempt(Exemption::Controlled(by)) => {
                format!("controlled by {by}, which may make its own budget; a rule or annotation can enable it")
            }
            Skip::Exempt(Exemption::OperatorBudget(name)) => {
                format!("its operator may make the budget {name}; a rule or annotation can enable it")
            }
            Skip::Exempt(Exemption::LendsTo(other)) => {
                format!("it lends its pod template to {other}, which gets the budget")
            }
            Skip::Exempt(Exemption::IdlesFor(other)) => {
                format!("Flagger runs its pods in {other}, which gets the budget")
            }
            Skip::Exempt(Exemption::NoTemplate(lender)) => {
                format!("its pod template is in {lender}, which was not found")
            }
            Skip::BadSettings => "its settings have an error".to_owned(),
            Skip::TooSmall if workload.sizes.max == 0 => "it is scaled to 0".to_owned(),
            Skip::TooSmall => "no budget can protect a single replica".to_owned(),
            Skip::SizeUnknown(why) => (*why).to_owned(),
            Skip::MayBeCovered(index, Doubt::Namespace) => {
                format!("budget {} covers it if both are in one namespace", budget(index))
            }
            Skip::MayBeCovered(index, Doubt::RuntimeLabels) => {
                format!("budget {} may cover it through labels added at run time", budget(index))
            }
            Skip::MayBeCovered(index, Doubt::Template) => {
                format!("the template at {} has a budget for it", budget(index).place)
            }
            Skip::WouldBlock(limit, _) => format!("its setting `{limit}` would block drains"),
            Skip::Ambiguous(other) => {
                format!("no lasting label tells its pods from those of {}", inventory.workloads[*other].meta.title())
            }
            Skip::NameTaken(name, _) => format!("the name {name} is taken"),
        }
    }
}
