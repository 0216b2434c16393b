//! A property: whatever hides the true state of a repo, no generated budget blocks at the true size, and
//! none is deleted or weakened.
//!
//! Each workload has a deployer of its own. The budgets are written while all is certain. Then git changes,
//! and some deployers gain something under which the cluster does not follow git.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::dump::merged;
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{documents, text};

const NAMES: [&str; 3] = ["web", "api", "cart"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Deployer {
    ArgoCd,
    Flux,
}

/// Why the cluster may run something else than git has.
#[derive(Clone, Debug)]
enum Twist {
    /// The tag of the first commit is deployed.
    FirstRevision,
    RevisionNotInClone(String),
    Suspended,
    /// A field of this name is in one of the deployer's mappings, which the number picks.
    UnknownField(usize, String, Value),
    /// Argo CD ignores `replicas`, or Flux takes it from a Secret.
    UnknownSize,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Scale(u32),
    Remove,
    AddOwnBudget,
}

#[derive(Clone, Debug)]
struct App {
    deployer: Deployer,
    first_size: u32,
    change: Change,
    twist: Option<Twist>,
    /// What the cluster runs if nothing in the repo says.
    hidden_size: u32,
}

fn app() -> impl Strategy<Value = App> {
    let value = select(vec![json!(true), json!(7), json!("x"), json!({"a": ["b"]})]);
    let twist = prop_oneof![
        2 => Just(Twist::FirstRevision),
        1 => "v[2-9]\\.[0-9]|[0-9a-f]{40}|release-[a-z]{3}".prop_map(Twist::RevisionNotInClone),
        1 => Just(Twist::Suspended),
        3 => (0..4_usize, "[a-z]{5}[A-Z][a-z]{5}", value)
            .prop_map(|(place, name, value)| Twist::UnknownField(place, name, value)),
        2 => Just(Twist::UnknownSize),
    ];
    let change = prop_oneof![
        3 => (0..20_u32).prop_map(Change::Scale),
        1 => Just(Change::Scale(1)),
        1 => Just(Change::Remove),
        1 => Just(Change::AddOwnBudget),
    ];
    let deployer = select(&[Deployer::ArgoCd, Deployer::Flux][..]);
    let twist = proptest::option::weighted(0.6, twist);
    (deployer, 2..20_u32, change, twist, 2..20_u32).prop_map(
        |(deployer, first_size, change, twist, hidden_size)| App {
            deployer,
            first_size,
            change,
            twist,
            hidden_size,
        },
    )
}

impl App {
    fn deployer_with(&self, name: &str, twist: Option<&Twist>) -> String {
        let objects = match self.deployer {
            Deployer::ArgoCd => vec![argo_application(name, twist)],
            Deployer::Flux => flux_objects(name, twist),
        };
        objects
            .iter()
            .map(|object| format!("---\n{object}\n"))
            .collect()
    }

    fn manifests_after_change(&self, name: &str) -> String {
        let workload = deployment(name, self.first_size);
        match (self.change, &self.twist) {
            (_, Some(Twist::UnknownSize)) if self.deployer == Deployer::Flux => workload.replace(
                &format!("replicas: {}", self.first_size),
                "replicas: ${SIZE}",
            ),
            // Such a doubt is about the size alone: the rest of git does reach the cluster.
            (Change::Remove | Change::AddOwnBudget, Some(Twist::UnknownSize)) => workload,
            (Change::Scale(size), _) => deployment(name, size),
            (Change::Remove, _) => object("v1", "ConfigMap", &format!("shop/{name}"), ""),
            (Change::AddOwnBudget, _) => workload + &budget(name, "maxUnavailable: 1", name),
        }
    }

    /// `None` if the workload has no need of a generated budget.
    fn true_size(&self) -> Option<u32> {
        match (&self.twist, self.change) {
            (Some(Twist::FirstRevision | Twist::Suspended), _) => Some(self.first_size),
            (Some(_), _) => Some(self.hidden_size),
            (None, Change::Scale(size)) => (size > 1).then_some(size),
            (None, Change::Remove | Change::AddOwnBudget) => None,
        }
    }
}

fn with_field(object: &mut Value, mapping: &str, name: &str, value: &Value) {
    object.pointer_mut(mapping).unwrap()[name] = value.clone();
}

fn argo_application(name: &str, twist: Option<&Twist>) -> Value {
    let source = format!("path: apps/{name}, directory: {{recurse: true}}");
    let application = documents(&application(name, ORIGIN, &source)).remove(0);
    let mut application = merged(
        application,
        &json!({"spec": {"syncPolicy": {"automated": {"prune": true}}}}),
    );
    let spec = match twist {
        None => json!({}),
        Some(Twist::FirstRevision) => json!({"source": {"targetRevision": "first"}}),
        Some(Twist::RevisionNotInClone(revision)) => {
            json!({"source": {"targetRevision": revision}})
        }
        Some(Twist::Suspended) => json!({"syncPolicy": {"automated": {"enabled": false}}}),
        Some(Twist::UnknownSize) => {
            json!({"ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]})
        }
        Some(Twist::UnknownField(place, name, value)) => {
            let mappings = [
                "/spec",
                "/spec/source",
                "/spec/source/directory",
                "/spec/destination",
            ];
            with_field(&mut application, mappings[*place], name, value);
            json!({})
        }
    };
    merged(application, &json!({"spec": spec}))
}

fn flux_objects(name: &str, twist: Option<&Twist>) -> Vec<Value> {
    let spec = format!("spec: {{url: '{ORIGIN}', ref: {{branch: main}}}}");
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        &format!("flux-system/{name}"),
        &spec,
    );
    let spec = format!(
        "path: apps/{name}, prune: true, sourceRef: {{kind: GitRepository, name: {name}}}, postBuild: {{substitute: {{A: b}}}}"
    );
    let mut objects = Value::from(documents(&(source + &flux_kustomization(name, &spec))));
    match twist {
        None => {}
        Some(Twist::FirstRevision) => objects[0]["spec"]["ref"] = json!({"tag": "first"}),
        Some(Twist::RevisionNotInClone(revision)) => {
            objects[0]["spec"]["ref"] = json!({"name": revision})
        }
        Some(Twist::Suspended) => objects[1]["spec"]["suspend"] = true.into(),
        Some(Twist::UnknownSize) => {
            objects[1]["spec"]["postBuild"]["substituteFrom"] =
                json!([{"kind": "Secret", "name": "sizes"}]);
        }
        Some(Twist::UnknownField(place, name, value)) => {
            let mappings = ["/0/spec", "/0/spec/ref", "/1/spec", "/1/spec/postBuild"];
            with_field(&mut objects, mappings[*place], name, value);
        }
    }
    serde_json::from_value(objects).unwrap()
}

/// As the disruption controller counts them, with all pods Ready.
fn evictions_allowed(spec: &Value, size: u32) -> u32 {
    let pods = |limit: &Value| match text(limit).strip_suffix('%') {
        Some(percent) => (percent.parse::<u32>().unwrap() * size).div_ceil(100),
        None => text(limit).parse().unwrap(),
    };
    match spec.get("minAvailable") {
        Some(limit) => size.saturating_sub(pods(limit)),
        None => pods(&spec["maxUnavailable"]),
    }
}

fn assert_safe(apps: &[App]) {
    let sandbox = checkout(&[(
        "pdbops.yaml",
        "environments: [{name: prod, paths: [cluster], out: pdbs}]",
    )]);
    for (name, app) in NAMES.iter().zip(apps) {
        sandbox.write(
            &format!("cluster/{name}.yaml"),
            app.deployer_with(name, None),
        );
        sandbox.write(
            &format!("apps/{name}/all.yaml"),
            deployment(name, app.first_size),
        );
    }
    sandbox.pdbops("write").ok().says("3 budgets created");
    sandbox.commit();
    sandbox.git("tag first");

    for (name, app) in NAMES.iter().zip(apps) {
        sandbox.write(
            &format!("cluster/{name}.yaml"),
            app.deployer_with(name, app.twist.as_ref()),
        );
        sandbox.write(
            &format!("apps/{name}/all.yaml"),
            app.manifests_after_change(name),
        );
    }
    sandbox.commit();
    let sources = sandbox.contents("apps");
    let run = sandbox.pdbops("write --fix").ok();
    assert_eq!(sandbox.contents("apps"), sources);

    for (name, app) in NAMES.iter().zip(apps) {
        let Some(size) = app.true_size() else {
            continue;
        };
        let spec = &documents(&sandbox.read(&format!("pdbs/shop/{name}-pdbops.yaml")))[0]["spec"];
        let allowed = evictions_allowed(spec, size);
        assert!(
            (1..=size.div_ceil(4)).contains(&allowed),
            "{name}: {spec} at {size}\n{}",
            run.out
        );
        assert_eq!(spec["selector"]["matchLabels"], json!({"app": name}));
        // Another's doubt costs it nothing.
        assert!(
            app.twist.is_some() || spec["minAvailable"].is_u64(),
            "{name}: {spec}"
        );
    }
    sandbox.pdbops("plan --fix --exit-code").ok();
}

#[test]
fn no_generated_budget_blocks_at_the_true_size_and_none_is_deleted_or_weakened() {
    let mut runner = TestRunner::new(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    });
    let result = runner.run(&proptest::collection::vec(app(), NAMES.len()), |apps| {
        assert_safe(&apps);
        Ok(())
    });
    result.unwrap();
}
