//! Finds the workloads that a selector matches without trying every one.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::{Member, Share};
use crate::model::{Class, Exemption, Selector, Str, Term, Workload};

/// For each label, the workloads that have it, in ascending order.
type Postings<'a> = HashMap<&'a str, HashMap<&'a str, Vec<u32>>>;

pub struct PodIndex<'a> {
    pub workloads: &'a [Workload],
    by_label: Postings<'a>,
    /// Each workload under the rarest label of its own selector.
    by_selector: OnceLock<HashMap<(Str, Str), Vec<u32>>>,
}

/// The part of a list that lies in `scope`.
fn within<'p>(posting: &'p [u32], scope: &Range<usize>) -> &'p [u32] {
    let before = |bound: usize| posting.partition_point(|&index| (index as usize) < bound);
    &posting[before(scope.start)..before(scope.end)]
}

impl<'a> PodIndex<'a> {
    pub fn new(workloads: &'a [Workload]) -> Self {
        let mut by_label = Postings::new();
        for (workload, index) in workloads.iter().zip(0..) {
            for (key, value) in workload.label_sets().flat_map(|labels| labels.iter()) {
                let posting = by_label.entry(key).or_default().entry(value).or_default();
                if posting.last() != Some(&index) {
                    posting.push(index);
                }
            }
        }
        Self { workloads, by_label, by_selector: OnceLock::new() }
    }

    /// The workloads of one namespace.
    pub fn namespace(&self, namespace: Option<&str>) -> Range<usize> {
        let start = self.workloads.partition_point(|workload| workload.meta.namespace() < namespace);
        start..start + self.workloads[start..].partition_point(|workload| workload.meta.namespace() == namespace)
    }

    /// The workloads that may turn out to be in the same namespace, since one side does not name its own.
    pub fn perhaps(&self, namespace: Option<&str>) -> Range<usize> {
        let unset = self.namespace(None);
        if namespace.is_some() { unset } else { unset.end..self.workloads.len() }
    }

    /// A superset of the workloads that these terms match: those with the rarest label that they require.
    pub fn candidates<'t>(&self, terms: impl Iterator<Item = &'t Term>, scope: Range<usize>) -> Cow<'_, [u32]> {
        let is_indexed = |term: &&Term| !Class::StatefulSet.added_keys().contains(&term.key.as_str());
        let lists = terms.filter(is_indexed).filter_map(|term| {
            let posting = |value: &str| postings_of(&self.by_label, &term.key, value);
            Some(term.wanted()?.iter().map(|value| within(posting(value), &scope)).collect::<Vec<_>>())
        });
        match lists.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()).as_deref() {
            None => (scope.start as u32..scope.end as u32).collect(),
            Some([only]) => Cow::Borrowed(*only),
            Some(lists) => lists.concat().into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect(),
        }
    }

    pub fn select<'s>(&'s self, selector: &'s Selector, scope: Range<usize>) -> impl Iterator<Item = Member> + 's {
        let candidates = self.candidates(selector.terms().iter(), scope);
        (0..candidates.len()).filter_map(move |position| {
            let index = candidates[position] as usize;
            let workload = Some(&self.workloads[index])
                .filter(|workload| !matches!(workload.exemption, Some(Exemption::LendsTo(_))))?;
            Some(Member { workload: index, share: Share::of(selector, workload)? })
        })
    }

    /// The workloads whose own selector is part of this one.
    pub fn extended_by(&self, selector: &Selector, scope: Range<usize>) -> Vec<usize> {
        let by_selector = self.by_selector.get_or_init(|| {
            let mut postings = HashMap::<_, Vec<u32>>::new();
            for (workload, index) in self.workloads.iter().zip(0..) {
                let rarest = required(&workload.selector)
                    .min_by_key(|(key, value)| postings_of(&self.by_label, key, value).len());
                if let Some((key, value)) = rarest {
                    postings.entry((key.into(), value.into())).or_default().push(index);
                }
            }
            postings
        });
        let postings = required(selector).filter_map(|(key, value)| by_selector.get(&(key.into(), value.into())));
        let candidates = postings.flat_map(|posting| within(posting, &scope));
        let is_part =
            |index: &usize| self.workloads[*index].selector.terms().iter().all(|term| selector.terms().contains(term));
        candidates.map(|&index| index as usize).filter(is_part).collect()
    }
}

fn postings_of<'p>(postings: &'p Postings, key: &str, value: &str) -> &'p [u32] {
    postings.get(key).and_then(|values| values.get(value)).map_or(&[], Vec::as_slice)
}

fn required(selector: &Selector) -> impl Iterator<Item = (&str, &str)> {
    selector.terms().iter().filter_map(|term| Some((term.key.as_str(), term.wanted()?.first()?.as_str())))
}
