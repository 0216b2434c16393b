//! Properties of the engine, each checked against a slow, plain reading of what Kubernetes does.

mod arithmetic;
mod generation;
mod kubernetes;

use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The seed is fixed, so that a failure shows on every machine and not now and then.
fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}
