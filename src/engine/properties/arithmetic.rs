//! The eviction arithmetic gives what trying every size and every count gives.

use proptest::prelude::*;
use serde_json::json;

use super::kubernetes::is_kept;
use super::runner;
use crate::engine::coverage::{Block, SelectedPods};
use crate::model::{Amount, Class, Labels, Limit, Meta, Origin, Place, Sizes, Workload};

fn limits() -> impl Strategy<Value = Limit> {
    let amounts = || {
        prop_oneof![
            (0..30_u32).prop_map(Amount::Count),
            (0..=100_u32).prop_map(Amount::Percent)
        ]
    };
    prop_oneof![
        amounts().prop_map(Limit::MinAvailable),
        amounts().prop_map(Limit::MaxUnavailable)
    ]
}

fn sizes() -> impl Strategy<Value = Sizes> {
    (0..12_u32, 0..25_u32).prop_map(|(min, more)| Sizes {
        min,
        max: min + more,
    })
}

#[test]
fn the_closed_form_equals_trying_every_size() {
    let result = runner(5000).run(&(limits(), sizes()), |(limit, sizes)| {
        let meta = Meta::new("apps/v1", "Deployment", None, "w", Place::of(Origin::Stdin));
        let workload = Workload::new(meta, Class::Deployment, Labels::default(), sizes);
        let pods = SelectedPods::of_workload(limit, &workload);
        let spec = json!({limit.field(): limit.amount().to_json()});

        for size in pods.sizes() {
            let allowed = (1..=size).filter(|&evicted| is_kept(&spec, size, evicted));
            prop_assert_eq!(
                pods.evictions_at(size),
                allowed.count() as u64,
                "at {}",
                size
            );
        }

        let blocked: Vec<u64> = match pods.block() {
            None => Vec::new(),
            Some(Block::At(sizes)) => sizes.0.into_iter().flatten().collect(),
            Some(_) => pods.sizes().collect(),
        };
        let expected: Vec<u64> = pods
            .sizes()
            .filter(|&size| !is_kept(&spec, size, 1))
            .collect();
        prop_assert_eq!(blocked, expected);
        Ok(())
    });
    result.unwrap();
}
