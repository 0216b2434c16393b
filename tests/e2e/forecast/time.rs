//! A forecast's duration beside that of the real upgrade.

use std::time::Instant;

use super::{HOST, Scenario, with_scenarios};
use crate::support::dump::*;
use crate::support::kubelet::SLOW_IMAGE;

#[test]
fn a_real_upgrade_takes_as_long_as_forecast() {
    // Three pods leave each node one by one, and nothing but their timestamps shows how slow they are.
    let even = spread("web", HOST, "nodeTaintsPolicy: Honor");
    let slow = format!("{even}, containers: [{{name: app, image: {SLOW_IMAGE}}}]");
    let scenarios = [Scenario {
        name: "slow",
        surge: 1,
        objects: vec![
            app("Deployment", "web", 6, &slow),
            pdb("web", "maxUnavailable: 1"),
        ],
        expected: "completes",
    }];
    with_scenarios(&scenarios, (6, 0), |plane| {
        let report = scenarios[0].forecast(plane);
        let [low, likely, high] =
            ["low", "likely", "high"].map(|key| report["duration"][key].as_f64().unwrap());
        assert_eq!(report["timing"]["measuredStarts"], 1);

        let started = Instant::now();
        assert_eq!(scenarios[0].upgrade(plane), "completes");
        let real = started.elapsed().as_secs_f64();
        println!("the upgrade took {real:.0} s; the forecast was {likely} s, from {low} to {high}");
        assert!(
            (low..=high).contains(&real) && (real - likely).abs() <= likely / 4.0,
            "{real} s, and {}",
            report["duration"]
        );
    });
}
