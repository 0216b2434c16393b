//! Each workload's budget, or the reason for none.

mod decision;
mod name;
mod selector;
pub mod strategy;

use std::collections::HashMap;

use crate::config::{Settings, Strategy};
use crate::coverage::{Coverage, PodIndex};
use crate::environment::Environment;
use crate::model::{
    self, Annotation, Baseline, Budget, Class, Exemption, Gap, Key, Limit, Meta, Owner, Place, Selector, Workload,
};
use crate::paths;
pub use decision::{Decision, Generated, Skip};
use strategy::Basis;

/// Whether unready pods may always go. An unready member of a stateful group may still hold data, or be about to rejoin.
pub fn is_stateless(workload: &Workload, settings: &Settings) -> bool {
    workload.class != Class::StatefulSet && settings.strategy.value != Strategy::Quorum
}

pub struct Policy<'a> {
    pub environment: &'a Environment,
    pub index: &'a PodIndex<'a>,
    pub coverage: &'a Coverage,
    /// For each budget, whether it stays as it is: someone else's, or ours and held back from pruning.
    pub stays: &'a [bool],
    pub owner_references: bool,
}

impl<'a> Policy<'a> {
    /// A decision for each workload. Settings that are `None` had an error; one found here joins `gaps`.
    pub fn decide(&self, settings: &[Option<Settings>], gaps: &mut Vec<Gap>) -> Vec<Decision> {
        let earlier = self.earlier();
        let decide = |(index, (workload, settings)): (usize, (&Workload, &Option<Settings>))| {
            let earlier = earlier.get(&workload.meta.key()).and_then(|(_, limit)| *limit);
            self.decide_one(index, settings.as_ref(), earlier, gaps).unwrap_or_else(Decision::Skip)
        };
        let mut decisions: Vec<_> = self.index.workloads.iter().zip(settings).enumerate().map(decide).collect();
        self.settle_names(&mut decisions, &earlier);
        decisions
    }

    /// The name and limit of the budget that this source last gave each workload; a stored one wins.
    fn earlier(&self) -> HashMap<Key<'a>, (&'a str, Option<Limit>)> {
        let environment = self.environment;
        let met = environment.inventory.budgets.iter().filter(|budget| budget.is_from(&environment.writer)).filter_map(
            |budget| {
                let (kind, name) = budget.workload()?;
                Some(((budget.meta.namespace(), name, kind), (budget.meta.name.as_str(), budget.limit)))
            },
        );
        let stored = environment.own_files().flat_map(|(_, file)| &file.generated);
        met.chain(stored.map(|earlier| (earlier.workload_key(), (earlier.name.as_str(), earlier.limit)))).collect()
    }

    fn decide_one(
        &self,
        index: usize,
        settings: Option<&Settings>,
        earlier: Option<Limit>,
        gaps: &mut Vec<Gap>,
    ) -> Result<Decision, Skip> {
        let workload = &self.index.workloads[index];
        if !workload.class.takes_budget() {
            return Err(Skip::NotAWorkload);
        }
        let settings = settings.ok_or(Skip::BadSettings)?;
        self.is_wanted(workload, settings)?;
        let covering: Vec<usize> = self.coverage.budgets[index]
            .iter()
            .map(|(budget, _)| *budget)
            .filter(|&budget| self.stays[budget])
            .collect();
        if !covering.is_empty() {
            return Ok(Decision::Covered(covering));
        }
        let (limit, basis) = self.limit(workload, settings, earlier)?;
        if let Some(&(budget, doubt)) = self.coverage.doubts[index].iter().find(|(budget, _)| self.stays[*budget]) {
            return Err(Skip::MayBeCovered(budget, doubt));
        }
        let selector = selector::narrow(self.index, index, self.environment.version).map_err(Skip::Ambiguous)?;
        let name = name::for_workload(&workload.meta, settings.name.value.as_deref()).map_err(|problem| {
            let message = format!("{}: {problem}", workload.meta.title());
            let gap =
                Gap::unreadable(message, format!("mend `name` in {}", settings.name.by), workload.meta.place.clone());
            gaps.push(gap.within(workload.meta.namespace()));
            Skip::BadSettings
        })?;
        if matches!(&workload.exemption, Some(Exemption::OperatorBudget(theirs)) if *theirs == name) {
            return Err(Skip::NameTaken(name, workload.meta.place.clone()));
        }
        // An owner reference would invite eviction-autoscaler to adopt the budget.
        let owner = workload.meta.uid.clone().filter(|_| self.owner_references && basis != Basis::Surge).map(|uid| {
            let Meta { api_version, kind, name, .. } = workload.meta.clone();
            Owner { api_version, kind, name, uid }
        });
        let budget = self.budget(workload, settings, &name, limit, selector);
        Ok(Decision::Generate(Box::new(Generated { budget, limit, basis, owner })))
    }

    fn is_wanted(&self, workload: &Workload, settings: &Settings) -> Result<(), Skip> {
        match &workload.exemption {
            _ if !settings.enabled.value => Err(Skip::OptedOut(settings.enabled.by)),
            None => Ok(()),
            // A cluster shows whether the operator made its budget.
            Some(Exemption::OperatorBudget(_)) if self.environment.is_cluster => Ok(()),
            Some(Exemption::System | Exemption::Controlled(_) | Exemption::OperatorBudget(_))
                if settings.is_requested() =>
            {
                Ok(())
            }
            Some(exemption) => Err(Skip::Exempt(exemption.clone())),
        }
    }

    fn limit(&self, workload: &Workload, settings: &Settings, earlier: Option<Limit>) -> Result<(Limit, Basis), Skip> {
        if let Baseline::Lost(why) = workload.baseline {
            return earlier.map(|limit| (limit, Basis::KeptUnder(why))).ok_or(Skip::SizeUnknown(why));
        }
        if workload.sizes.max == 0 {
            return earlier
                .filter(|_| self.environment.is_cluster)
                .map(|limit| (limit, Basis::KeptAtZero))
                .ok_or(Skip::TooSmall);
        }
        let Some(limit) = settings.limit.value else {
            return strategy::limit_at(workload.sizes, workload, settings).ok_or(Skip::TooSmall);
        };
        match strategy::unwanted_block(limit, workload, settings) {
            Some(block) => Err(Skip::WouldBlock(limit, block)),
            None => Ok((limit, Basis::Explicit(settings.limit.by))),
        }
    }

    fn budget(&self, workload: &Workload, settings: &Settings, name: &str, limit: Limit, selector: Selector) -> Budget {
        let Environment { out, writer, version, .. } = self.environment;
        let place =
            Place::in_file(&paths::join(out, &format!("{}/{name}.yaml", workload.meta.namespace().unwrap_or("_"))));
        let api = version.policy_api();
        let mut meta = Meta::new(api.as_str(), Budget::KIND, workload.meta.namespace.clone(), name, place.clone());
        meta.labels = settings.labels.iter().collect();
        meta.labels.set("app.kubernetes.io/managed-by", "pdbops");
        let own =
            [(model::SOURCE, writer), (model::WORKLOAD, &format!("{}/{}", workload.meta.kind, workload.meta.name))];
        let annotations = settings.annotations.iter().map(|(key, value)| (key.as_str(), value)).chain(own);
        meta.annotations = annotations
            .map(|(key, value)| Annotation { key: key.into(), value: value.into(), place: place.clone() })
            .collect();
        meta.annotations.sort_by(|a, b| a.key.cmp(&b.key));
        let always_allow = is_stateless(workload, settings) && version.has_eviction_policy();
        Budget { always_allow, writer: Some(writer.into()), ..Budget::new(meta, api, Some(limit), selector) }
    }

    /// Withdraws each budget whose name, or file, is somebody else's. A workload that had its name keeps it.
    fn settle_names(&self, decisions: &mut [Decision], earlier: &HashMap<Key, (&str, Option<Limit>)>) {
        let environment = self.environment;
        let workloads = self.index.workloads;
        let staying = environment
            .inventory
            .budgets
            .iter()
            .zip(self.stays)
            .filter(|(_, stays)| **stays)
            .map(|(budget, _)| &budget.meta);
        let foreign: HashMap<_, _> =
            staying.clone().map(|meta| ((meta.namespace(), meta.name.as_str()), &meta.place)).collect();
        let anywhere: HashMap<_, _> = staying.map(|meta| (meta.name.as_str(), &meta.place)).collect();
        let mut given = HashMap::new();

        let mut order: Vec<_> = decisions
            .iter()
            .enumerate()
            .filter_map(|(index, decision)| Some((index, &decision.generated()?.budget.meta)))
            .collect();
        order.sort_by_cached_key(|(index, meta)| {
            earlier.get(&workloads[*index].meta.key()).is_none_or(|(name, _)| *name != meta.name)
        });
        let mut withdrawn = Vec::new();
        for (index, meta) in order {
            let key = (meta.namespace(), meta.name.as_str());
            let by_budget =
                if key.0.is_none() { anywhere.get(key.1) } else { foreign.get(&key).or(foreign.get(&(None, key.1))) };
            let by_file = environment
                .stored
                .get(meta.place.source())
                .filter(|file| !environment.owns(file) && !file.text.trim().is_empty())
                .map(|_| &meta.place);
            match by_budget.or(given.get(&key)).copied().or(by_file) {
                Some(place) => withdrawn.push((index, Skip::NameTaken(meta.name.to_string(), place.clone()))),
                None => drop(given.insert(key, &workloads[index].meta.place)),
            }
        }
        for (index, skip) in withdrawn {
            decisions[index] = Decision::Skip(skip);
        }
    }
}
