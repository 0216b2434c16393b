//! Where a remedy goes in a chart's values or a kustomization, found with the real helm and kustomize.

use serde_json::Value;

use crate::support::gitops::{ORIGIN, application, checkout, helm_release};
use crate::support::manifests::*;
use crate::support::{Sandbox, text};

const FROM_VALUES: &str = "minAvailable: {{ .Values.pdb.minAvailable }}";

/// The Application `web` installs the chart with `values/web.yaml`.
fn installed(defaults: &str, limit: &str, values: &str) -> Sandbox {
    let web = application(
        "web",
        ORIGIN,
        "path: charts/app, helm: {valueFiles: [/values/web.yaml]}",
    );
    let sandbox = checkout(&[("argocd/web.yaml", &web), ("values/web.yaml", values)]);
    sandbox.chart_with_budget("charts/app", defaults, limit);
    sandbox
}

fn behind_switch(sandbox: &Sandbox, condition: &str) {
    let template = sandbox.read("charts/app/templates/budget.yaml");
    sandbox.write(
        "charts/app/templates/budget.yaml",
        format!("{{{{ if {condition} }}}}\n{template}{{{{ end }}}}\n"),
    );
}

fn first_finding(sandbox: &Sandbox) -> Value {
    sandbox
        .pdbops("check --format json")
        .all("findings")
        .remove(0)
}

fn place(finding: &Value) -> String {
    format!("{}:{}", text(&finding["file"]), finding["line"])
}

#[test]
fn a_finding_points_where_its_remedy_goes_and_at_the_template_only_if_there_is_none() {
    let defaults = "replicas: 3\npdb:\n  minAvailable: 3\n";
    for (limit, values, at, fix, help) in [
        (
            FROM_VALUES,
            "a: 1\npdb:\n  minAvailable: 4\n",
            "values/web.yaml:3",
            "safe",
            "set `pdb.minAvailable: 2` in values/web.yaml",
        ),
        (
            FROM_VALUES,
            "a: 1\n",
            "values/web.yaml:1",
            "safe",
            "set `pdb.minAvailable: 2` in values/web.yaml",
        ),
        (
            "minAvailable: 3",
            "a: 1\nreplicas: 3\n",
            "values/web.yaml:2",
            "all",
            "set `replicas: 4` in values/web.yaml",
        ),
        (
            "maxUnavailable: 0",
            "a: 1\n",
            "charts/app/templates/budget.yaml:7",
            "manual",
            "its template must change",
        ),
    ] {
        let sandbox = installed(defaults, limit, values);
        let finding = first_finding(&sandbox);
        assert_eq!(
            (place(&finding), text(&finding["remedy"]["fix"])),
            (at.to_owned(), fix.to_owned())
        );
        assert!(text(&finding["help"]).contains(help), "{finding}");

        for (flag, is_made) in [("--fix", fix == "safe"), ("--fix=all", fix != "manual")] {
            sandbox.pdbops(&format!("write {flag}")).ok();
            assert_eq!(
                sandbox.read("values/web.yaml") != values,
                is_made,
                "{limit} {flag}"
            );
            sandbox.pdbops("check").exits((!is_made).into());
        }
    }
}

#[test]
fn a_chart_that_fixes_the_number_gets_a_replica_or_else_is_turned_off() {
    for (condition, defaults, setting) in [
        (
            ".Values.guard.pdb.enabled",
            "guard: {pdb: {enabled: true}}",
            "guard.pdb.enabled: false",
        ),
        ("not .Values.disablePDB", "{}", "disablePDB: true"),
    ] {
        let sandbox = installed(defaults, "minAvailable: 1", "replicas: 1\n");
        behind_switch(&sandbox, condition);
        sandbox
            .pdbops("write --fix")
            .ok()
            .says("set `replicas: 2` in values/web.yaml")
            .says(setting);
        sandbox
            .pdbops("write --fix=all")
            .ok()
            .says("runs one more pod");
        assert_eq!(sandbox.read("values/web.yaml"), "replicas: 2\n");

        sandbox.write("values/web.yaml", "replicas: 1\n");
        sandbox.edit(
            "charts/app/templates/app.yaml",
            "kind: Deployment",
            "kind: StatefulSet",
        );
        sandbox
            .pdbops("write --fix=all")
            .ok()
            .says("it is turned off")
            .says("holds data");
        assert!(sandbox.read("values/web.yaml").starts_with("replicas: 1\n"));
        assert!(
            sandbox
                .pdbops("check --format json")
                .ok()
                .all("budgets")
                .is_empty()
        );
    }
}

#[test]
fn a_budget_that_is_turned_off_is_replaced_in_the_same_commit() {
    let sandbox = installed("pdb: {enabled: true}", "maxUnavailable: 0", "replicas: 3\n");
    behind_switch(&sandbox, ".Values.pdb.enabled");
    sandbox
        .pdbops("write --fix=all")
        .ok()
        .says("1 budget created, 1 updated");
    sandbox.pdbops("check --fail-on warning").ok();
    sandbox.pdbops("plan --fix=all --exit-code").ok();
}

#[test]
fn a_switch_that_does_more_than_that_is_not_used() {
    let sandbox = installed("pdb: {enabled: true}", "maxUnavailable: 0", "replicas: 3\n");
    behind_switch(&sandbox, ".Values.pdb.enabled");
    sandbox.write(
        "charts/app/templates/settings.yaml",
        object(
            "v1",
            "ConfigMap",
            "settings",
            "data: {ha: '{{ .Values.pdb.enabled }}'}",
        ),
    );
    sandbox
        .pdbops("write --fix=all")
        .ok()
        .says("was not edited");
    assert_eq!(sandbox.read("values/web.yaml"), "replicas: 3\n");
}

#[test]
fn explain_names_a_chart_s_switch_only_if_its_budget_would_allow_a_drain() {
    for (minimum, is_named) in [(2, true), (3, false), (0, false)] {
        let sandbox = installed(
            &format!("pdb: {{create: false, minAvailable: {minimum}}}"),
            FROM_VALUES,
            "replicas: 3\n",
        );
        behind_switch(&sandbox, ".Values.pdb.create");
        let page = sandbox.pdbops("explain shop/web").ok().out;
        assert_eq!(
            page.contains("`pdb.create: true` gives `minAvailable: 2`"),
            is_named,
            "{page}"
        );
        assert_eq!(page.contains("pdb.create"), is_named, "{page}");
    }
}

#[test]
fn a_chart_whose_selector_is_fixed_gets_a_count_and_takes_always_allow_through_a_value() {
    let limit = "{{ toYaml .Values.pdb | nindent 2 }}";
    let sandbox = installed("replicas: 3", limit, "pdb:\n  maxUnavailable: 1\n");
    sandbox.write("charts/app/templates/job.yaml", job("migrate", "web"));
    sandbox.pdbops("write --fix").ok();
    assert_eq!(sandbox.read("values/web.yaml"), "pdb:\n  minAvailable: 2\n");
    sandbox.pdbops("check --fail-on note").ok();

    sandbox.write("charts/app/templates/job.yaml", "");
    sandbox
        .pdbops("write --fix --deny unhealthy-pods-block")
        .ok();
    assert_eq!(
        sandbox.read("values/web.yaml"),
        "pdb:\n  minAvailable: 2\n  unhealthyPodEvictionPolicy: AlwaysAllow\n"
    );
    sandbox.pdbops("check --fail-on note").ok();
}

#[test]
fn a_number_is_found_among_the_many_values_of_a_chart_s_helpers() {
    let names = Vec::from_iter((0..80).map(|it| format!("a{it}")));
    let defaults = String::from_iter(names.iter().map(|it| format!("{it}: {{}}\n")));
    let sandbox = installed(
        &format!("{defaults}server: {{ha: {{disruptionBudget: {{maxUnavailable: null}}}}}}"),
        "maxUnavailable: {{ .Values.server.ha.disruptionBudget.maxUnavailable | default 0 }}",
        "replicas: 3\n",
    );
    let uses = String::from_iter(
        names
            .iter()
            .map(|it| format!("{{{{ if .Values.{it} }}}}{{{{ fail \"no\" }}}}{{{{ end }}}}")),
    );
    sandbox.write(
        "charts/app/templates/checks.yaml",
        format!("{{{{/* PodDisruptionBudget */}}}}{uses}"),
    );
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("`server.ha.disruptionBudget.maxUnavailable`");
    sandbox.pdbops("check").ok();
}

#[test]
fn a_looser_number_is_the_last_choice_and_says_so() {
    let sandbox = installed("replicas: 2", FROM_VALUES, "pdb:\n  minAvailable: 80%\n");
    sandbox.write("charts/app/templates/hpa.yaml", hpa("web", 2, 40));
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("at 40 pods, a drain may take 20 at once");
    assert_eq!(
        sandbox.read("values/web.yaml"),
        "pdb:\n  minAvailable: 50%\n"
    );
}

#[test]
fn under_a_helmfile_a_finding_points_at_no_other_release_s_value() {
    let release = |name: &str| {
        format!(
            "- {{name: {name}, namespace: shop, chart: ./charts/app, values: [{name}.yaml.gotmpl]}}\n"
        )
    };
    let values = |replicas: u32| {
        format!(
            "stage: {{{{ .Environment.Name }}}}\nreplicas: {replicas}\npdb:\n  minAvailable: 3\n"
        )
    };
    let sandbox = checkout(&[
        (
            "helmfile.yaml",
            &format!("releases:\n{}{}", release("api"), release("web")),
        ),
        ("api.yaml.gotmpl", &values(4)),
        ("web.yaml.gotmpl", &values(3)),
    ]);
    sandbox.chart_with_budget("charts/app", "pdb: {minAvailable: 1}", FROM_VALUES);
    assert_eq!(place(&first_finding(&sandbox)), "web.yaml.gotmpl:4");
}

#[test]
fn no_null_goes_into_an_application() {
    let either = "{{ with .Values.pdb.minAvailable }}minAvailable: {{ . }}{{ end }}\n  \
                  {{ with .Values.pdb.maxUnavailable }}maxUnavailable: {{ . }}{{ end }}";
    let release = |name: &str, replicas: u32| {
        application(
            name,
            ORIGIN,
            &format!("path: charts/app, helm: {{valuesObject: {{replicas: {replicas}}}}}"),
        )
    };
    let sandbox = checkout(&[(
        "argocd/apps.yaml",
        &(release("web", 1) + &release("big", 3)),
    )]);
    sandbox.chart_with_budget(
        "charts/app",
        "pdb: {minAvailable: 1, maxUnavailable: null}",
        either,
    );
    sandbox.pdbops("write --fix").ok().says("1 budget updated");
    assert!(!sandbox.read("argocd/apps.yaml").contains("null"));
    sandbox.pdbops("check").ok();
}

#[test]
fn a_chart_s_files_are_edited_only_if_flux_would_take_that_up() {
    let defaults = "replicas: 3\npdb:\n  minAvailable: 3\n";
    for (strategy, is_chart_edited) in [("", false), ("reconcileStrategy: Revision", true)] {
        let release = helm_release("web", strategy, "");
        let sandbox = checkout(&[("cluster/web.yaml", &release)]);
        sandbox.chart_with_budget("charts/app", defaults, FROM_VALUES);
        sandbox.pdbops("write --fix").ok();
        assert_eq!(
            sandbox.read("charts/app/values.yaml") != defaults,
            is_chart_edited
        );
        assert_eq!(sandbox.read("cluster/web.yaml") == release, is_chart_edited);
        sandbox.pdbops("check").ok();
    }
}

#[test]
fn a_generated_base_is_patched_for_each_kind_of_edit_and_in_few_builds() {
    let mut base = format!(
        "# This manifest was generated by a tool. DO NOT EDIT.\n{}{}{}{}{}",
        deployment("hooked", 2),
        job("hook", "hooked"),
        budget("hooked", "maxUnavailable: 1", "hooked"),
        deployment("lone", 1),
        budget("lone", "minAvailable: 1", "lone")
    );
    for name in (0..24).map(|number| format!("a{number}")) {
        base += &(deployment(&name, 2) + &budget(&name, "minAvailable: 2", &name));
    }
    let sandbox = checkout(&[
        ("app/all.yaml", &base),
        ("app/kustomization.yaml", "resources: [all.yaml]\n"),
    ]);
    let real = sandbox.run("which kustomize").ok().out;
    let log = sandbox.outside("builds");
    sandbox.fake_program(
        "kustomize",
        &format!("echo \"$1\" >> {log}; exec {} \"$@\"", real.trim()),
    );

    sandbox
        .pdbops("write --fix=all --no-cache")
        .ok()
        .says("26 budgets updated");
    let builds = std::fs::read_to_string(&log)
        .unwrap()
        .matches("build")
        .count();
    assert!(builds < 16, "{builds}");
    assert_eq!(sandbox.read("app/all.yaml"), base);
    sandbox.pdbops("check --fail-on warning").ok();
    assert!(
        sandbox
            .run("kustomize build app")
            .ok()
            .out
            .contains("job-name")
    );
}
