//! Properties over random sequences of edits to a repo, with failed builds and hidden sources.
//!
//! Two environments each deploy up to three Applications, and both deploy the directory `shared`.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::gitops::origin_is_here;
use crate::support::manifests::*;
use crate::support::{Sandbox, documents, list, text};

const ENVIRONMENTS: [&str; 2] = ["staging", "prod"];
const APPS: [&str; 3] = ["a", "b", "c"];
const NAMES: [&str; 4] = ["web", "api", "db", "cart"];

/// What pdbops can see of an Application. It deploys its workloads all the same.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Sight {
    #[default]
    Plain,
    Remote,
    FailedBuild,
    SyntaxError,
    Typo,
}

#[derive(Clone, Debug)]
struct Workload {
    app: &'static str,
    replicas: u32,
    annotation: &'static str,
    /// The `minAvailable` of a hand-written budget beside it.
    own_budget: Option<u32>,
}

#[derive(Clone, Debug)]
enum Edit {
    Put(&'static str, Workload),
    Remove(&'static str),
    SetSight(&'static str, Sight),
    /// The `minAvailable` of a hand-written budget for web, in the shared directory.
    Share(Option<u32>),
    /// A budget that the API server would refuse, over this workload.
    Invalid(&'static str),
}

#[derive(Clone, Debug)]
struct Step {
    environment: &'static str,
    edits: Vec<Edit>,
}

const OPT_OUT: &str = "pdbops.dev/enabled: 'false'";

fn edit() -> impl Strategy<Value = Edit> {
    let annotation = select(&["", "", "", "", OPT_OUT, "pdbops.dev/stratgy: x"][..]);
    let limit = |chance| proptest::option::weighted(chance, 1..5_u32);
    let workload = (select(&APPS[..]), 1..6_u32, annotation, limit(0.2)).prop_map(
        |(app, replicas, annotation, own_budget)| Workload {
            app,
            replicas,
            annotation,
            own_budget,
        },
    );
    let sights = [
        Sight::Plain,
        Sight::Plain,
        Sight::Plain,
        Sight::Remote,
        Sight::Remote,
        Sight::FailedBuild,
        Sight::SyntaxError,
        Sight::Typo,
    ];

    prop_oneof![
        5 => (select(&NAMES[..]), workload).prop_map(|(name, it)| Edit::Put(name, it)),
        2 => select(&NAMES[..]).prop_map(Edit::Remove),
        4 => (select(&APPS[..]), select(sights.to_vec())).prop_map(|(app, it)| Edit::SetSight(app, it)),
        1 => limit(0.8).prop_map(Edit::Share),
        1 => select(&NAMES[..]).prop_map(Edit::Invalid),
    ]
}

#[derive(Default)]
struct Environment {
    workloads: BTreeMap<&'static str, Workload>,
    sights: BTreeMap<&'static str, Sight>,
    invalid: Option<&'static str>,
}

/// web and api are in shop, the others in data, whatever their Application's destination is.
fn namespace_of(name: &str) -> &'static str {
    if name == "web" || name == "api" {
        "shop"
    } else {
        "data"
    }
}

fn budget_for(name: &str, budget_name: &str, limit: &str) -> String {
    budget(budget_name, limit, name).replace("shop", namespace_of(name))
}

impl Environment {
    fn with_every_workload() -> Self {
        let workload = |app| Workload {
            app,
            replicas: 3,
            annotation: "",
            own_budget: None,
        };
        Self {
            workloads: NAMES
                .into_iter()
                .zip(APPS.into_iter().cycle().map(workload))
                .collect(),
            ..Self::default()
        }
    }

    fn manifests_of(&self, app: &str) -> String {
        let mut text = String::new();
        for (name, it) in self.workloads.iter().filter(|(_, it)| it.app == app) {
            let manifest = deployment(name, it.replicas).replace("shop", namespace_of(name));
            text += &annotated(&manifest, it.annotation);
            text.extend(
                it.own_budget
                    .map(|count| budget_for(name, name, &format!("minAvailable: {count}"))),
            );
        }
        text
    }

    fn write(&self, sandbox: &Sandbox, name: &str) {
        sandbox.run(&format!("rm -rf {name}")).ok();
        let mut argocd = application_to("shop", "shared", "path: shared");
        argocd.extend(
            self.invalid
                .map(|it| budget_for(it, "invalid", "minAvailable: 1\n  maxUnavailable: 1")),
        );

        for app in APPS {
            let sight = self.sights.get(app).copied().unwrap_or_default();
            let (path, manifests) = (format!("{name}/{app}"), self.manifests_of(app));
            let source = if sight == Sight::Remote {
                REMOTE_CHART
            } else {
                &format!("path: {path}")
            };
            argocd += &application_to(app, app, source);

            let manifests = match sight {
                Sight::Remote => continue,
                Sight::SyntaxError => manifests.replace("  selector:", "   selector:"),
                Sight::Typo => manifests.replace("Deployment", "Deploymnet"),
                Sight::Plain | Sight::FailedBuild => manifests,
            };
            sandbox.write(&format!("{path}/all.yaml"), manifests);
            if sight == Sight::FailedBuild {
                sandbox.write(
                    &format!("{path}/kustomization.yaml"),
                    "resources: [all.yaml]",
                );
            }
        }
        sandbox.write(&format!("{name}/argocd/apps.yaml"), argocd);
    }

    /// Whether a workload that exists has no more need of a generated budget.
    fn may_lose_budget(&self, name: &str, shared: Option<u32>) -> bool {
        let Some(it) = self.workloads.get(name) else {
            return true;
        };
        let is_visible = self
            .sights
            .get(it.app)
            .is_none_or(|sight| *sight == Sight::Plain);
        let is_covered = it.own_budget.is_some() || (name == "web" && shared.is_some());
        is_visible && (it.replicas == 1 || it.annotation == OPT_OUT || is_covered)
    }
}

fn other_than(environment: &str) -> &'static str {
    ENVIRONMENTS
        .into_iter()
        .find(|it| *it != environment)
        .unwrap()
}

/// How often the interesting things happened, so that the test is known to reach them.
#[derive(Debug, Default)]
struct Tally {
    deletions: usize,
    holds: usize,
    edits: usize,
    refusals: usize,
}

fn run_sequence(steps: &[Step], tally: &mut Tally) {
    let config = "environments: [{name: staging, paths: [staging/argocd]}, {name: prod, paths: [prod/argocd]}]";
    let config = origin_is_here() + config;
    let sandbox = Sandbox::with(&[("pdbops.yaml", &config), ("shared/budget.yaml", "")]);
    sandbox.fake_program("kustomize", "echo 'Error: it broke' >&2; exit 1");
    let mut environments =
        BTreeMap::from(ENVIRONMENTS.map(|name| (name, Environment::with_every_workload())));
    for (name, environment) in &environments {
        environment.write(&sandbox, name);
    }
    sandbox.pdbops("write").ok();

    let mut shared = None;
    for Step {
        environment: name,
        edits,
    } in steps
    {
        let environment = environments.get_mut(name).unwrap();
        for edit in edits.iter().cloned() {
            match edit {
                Edit::Put(name, workload) => drop(environment.workloads.insert(name, workload)),
                Edit::Remove(name) => drop(environment.workloads.remove(name)),
                Edit::SetSight(app, sight) => drop(environment.sights.insert(app, sight)),
                Edit::Share(count) => shared = count,
                Edit::Invalid(name) => environment.invalid = Some(name),
            }
        }
        environment.write(&sandbox, name);
        let shared_budget =
            shared.map(|count| budget("shared", &format!("minAvailable: {count}"), "web"));
        sandbox.write("shared/budget.yaml", shared_budget.unwrap_or_default());

        check_run(
            &sandbox,
            name,
            &|workload| environment.may_lose_budget(workload, shared),
            tally,
        );
    }
}

fn check_run(
    sandbox: &Sandbox,
    name: &str,
    may_lose_budget: &dyn Fn(&str) -> bool,
    tally: &mut Tally,
) {
    let out = format!("pdbs/{name}");
    let other = other_than(name);
    let of_the_other =
        || [other, "shared", &format!("pdbs/{other}")].map(|it| sandbox.contents(it));
    let (before, other_before) = (sandbox.contents(&out), of_the_other());

    let write = format!("write --fix --env {name} --format json");
    let run = sandbox.pdbops(&write);
    let changes = run.all("changes");
    let after = sandbox.contents(&out);

    for (file, content) in before.iter().filter(|(file, _)| !after.contains_key(*file)) {
        let workload =
            text(&documents(content)[0]["metadata"]["annotations"]["pdbops.dev/workload"]);
        assert!(
            may_lose_budget(workload.trim_start_matches("Deployment/")),
            "{file} was deleted\n{}",
            run.out
        );

        let has_reason = |change: &Value| {
            change["path"] == format!("{out}/{file}") && !list(&change["reasons"]).is_empty()
        };
        assert!(changes.iter().any(has_reason), "{file} has no reason");
        tally.deletions += 1;
    }
    assert_eq!(of_the_other(), other_before);

    let everything = sandbox.contents(".");
    sandbox.pdbops(&write).exits(run.code);
    assert_eq!(
        sandbox.contents("."),
        everything,
        "a second run changed something"
    );

    tally.holds += usize::from(run.out.contains("it is kept") || run.err.contains("left alone"));
    tally.edits += changes
        .iter()
        .filter(|it| text(&it["path"]).ends_with("all.yaml"))
        .count();
    tally.refusals += usize::from(run.err.contains("was not edited"));
}

#[test]
fn no_run_deletes_on_a_guess_or_changes_another_environment_and_a_second_changes_nothing() {
    let step = (
        select(&ENVIRONMENTS[..]),
        proptest::collection::vec(edit(), 1..4),
    )
        .prop_map(|(environment, edits)| Step { environment, edits });
    let mut runner = TestRunner::new(Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    });

    let tally = std::cell::RefCell::new(Tally::default());
    let result = runner.run(&proptest::collection::vec(step, 4..12), |steps| {
        run_sequence(&steps, &mut tally.borrow_mut());
        Ok(())
    });
    result.unwrap();

    let Tally {
        deletions,
        holds,
        edits,
        refusals,
    } = tally.into_inner();
    assert!(
        [deletions, holds, edits, refusals]
            .iter()
            .all(|count| *count >= 5),
        "{deletions} {holds} {edits} {refusals}"
    );
}
