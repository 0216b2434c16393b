//! helmfiles, through the real helmfile.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

fn with_helmfile(name: &str, text: &str) -> Sandbox {
    let sandbox = checkout(&[(name, text)]);
    sandbox.chart("charts/app", 2);
    sandbox
}

const WEB: &str = "name: web, namespace: shop, chart: ./charts/app";

#[test]
fn releases_are_those_that_helmfile_itself_renders() {
    let sandbox = with_helmfile(
        "helmfile.yaml.gotmpl",
        r#"bases: [environments.yaml]
---
helmfiles: [teams/*/releases.yaml]
templates:
  usual:
    namespace: shop
    chart: ./charts/app
    values: ["values/{{`{{ .Release.Name }}`}}.yaml.gotmpl"]
releases:
  - {name: web, inherit: [{template: usual}]}
  - {name: api, namespace: shop, chart: ./charts/app, set: [{name: replicas, value: {{ add .Values.size 1 }} }]}
  - {name: old, namespace: shop, chart: ./charts/app, installed: false}
  - {name: extra, namespace: shop, chart: ./charts/app, condition: extra.enabled}
"#,
    );
    sandbox.write("environments.yaml", "environments:\n  staging: {values: [{size: 2, extra: {enabled: false}}]}\n  prod:\n    values: [prod.yaml]\n");
    sandbox.write("prod.yaml", "{size: 6, extra: {enabled: true}}");
    sandbox.write("values/web.yaml.gotmpl", "replicas: {{ .Values.size }}");
    sandbox.write(
        "teams/mail/releases.yaml",
        "environments: {prod: {}, staging: {}}\n---\nreleases:\n- {name: mail, namespace: shop, chart: ../../charts/app}\n",
    );

    let environments = [
        "prod: shop/api=7 shop/extra=2 shop/mail=2 shop/web=6",
        "staging: shop/api=3 shop/mail=2 shop/web=2",
    ];
    assert_eq!(sandbox.seen(""), environments);
    for name in ["prod", "staging"] {
        let rendered = sandbox.run(&format!("env HELMFILE_UPGRADE_NOTICE_DISABLED=true helmfile -q -e {name} template --skip-deps")).ok().out;
        let theirs = sandbox
            .pipe(rendered, "pdbops render - --default-namespace shop")
            .ok()
            .budgets();
        assert_eq!(
            sandbox
                .pdbops(&format!("render --env {name}"))
                .ok()
                .budgets(),
            theirs
        );
    }

    sandbox.pdbops("init").ok();
    assert_eq!(sandbox.seen(""), environments);
    sandbox.edit("pdbops.yaml", "name: prod\n", "name: live\n");
    sandbox
        .pdbops("check")
        .says("pick one with the environment's `helmfile`");
    sandbox.edit(
        "pdbops.yaml",
        "name: live\n",
        "name: live\n    helmfile: prod\n",
    );
    assert_eq!(sandbox.seen("")[0], environments[0].replace("prod", "live"));
}

#[test]
fn helmfiles_that_install_the_same_release_are_separate_clusters() {
    let release = |size: u32| {
        format!(
            "releases:\n- name: web\n  chart: ../charts/app\n  values: [{{replicas: {size}}}]\n- name: plain\n  namespace: edge\n  chart: ../plain\n"
        )
    };
    let sandbox = with_helmfile("clusters/east.yaml", &release(3));
    sandbox.write("clusters/west.yaml", release(5));
    sandbox.write("plain/proxy.yaml", unplaced("proxy", 4));
    assert_eq!(
        sandbox.seen(""),
        [
            "clusters/east: web=3 edge/proxy=4",
            "clusters/west: web=5 edge/proxy=4"
        ]
    );
}

#[test]
fn nothing_that_the_repo_names_is_run() {
    let hook = "hooks: [{events: [prepare], command: RUN}]";
    let values = |text: &str| {
        (
            format!("releases:\n- {{{WEB}, values: [v.yaml.gotmpl]}}"),
            text.to_owned(),
        )
    };
    for (helmfile, values) in [
        (
            format!("{hook}\nreleases:\n- {{{WEB}, {hook}}}"),
            String::new(),
        ),
        (
            format!(
                "helmBinary: RUN\nkustomizeBinary: RUN\nhelmDefaults: {{postRenderer: RUN}}\nreleases:\n- {{{WEB}, postRenderer: RUN}}"
            ),
            String::new(),
        ),
        (
            format!("bases: [v.yaml.gotmpl]\n---\nreleases:\n- {{{WEB}}}"),
            format!(
                "helmDefaults: {{}}\n{{{{ print \"hoo\" \"ks\" }}}}: {}",
                &hook[7..]
            ),
        ),
        (
            "helmfiles: [v.yaml.gotmpl]".to_owned(),
            format!("releases:\n- {{{WEB}, {hook}}}"),
        ),
        (
            format!("releases:\n- {{{WEB}, labels: {{a: '{{{{ exec \"RUN\" (list) }}}}'}}}}"),
            String::new(),
        ),
        values("a: {{ exec \"RUN\" (list) }}"),
        values("a: {{ envExec (dict) \"RUN\" (list) }}"),
        values("a: ref+exec://RUN"),
        values("a: {{ fetchSecretValue \"ref+exec://RUN\" }}"),
    ] {
        let sandbox = with_helmfile("helmfile.yaml.gotmpl", "");
        sandbox.fake_program("spy", &format!("touch {}", sandbox.outside("tmp/ran")));
        let spy = sandbox.outside("bin/spy");
        sandbox.write("helmfile.yaml.gotmpl", helmfile.replace("RUN", &spy));
        sandbox.write("v.yaml.gotmpl", values.replace("RUN", &spy));

        for flags in ["", "--unconfined-helmfile"] {
            if !flags.is_empty() {
                put_behind_opaque_script(&sandbox);
            }
            let (seen, hidden) = (
                sandbox.seen(flags).concat(),
                sandbox.not_visible(flags).concat(),
            );
            assert!(
                seen.contains("shop/web") || hidden.contains("disabled"),
                "{helmfile}\n{values}\n{seen}\n{hidden}"
            );
            assert_eq!(sandbox.files("../tmp"), [""; 0], "{helmfile}\n{values}");
        }
    }
}

/// One that hides where the program is, so that it cannot be confined.
fn put_behind_opaque_script(sandbox: &Sandbox) {
    let real = sandbox.run("which -a helmfile").ok().out;
    let real = real.lines().last().unwrap();
    sandbox.fake_program("helmfile", &format!("{real} \"$@\" > \"$TMPDIR/out$$\" || exit 1; grep -v ' program: ' \"$TMPDIR/out$$\"; rm \"$TMPDIR/out$$\""));
}

/// As a version manager installs it.
fn put_behind_script(sandbox: &Sandbox) {
    let real = sandbox.run("which helmfile").ok().out;
    sandbox.fake_program("helmfile", &format!("exec {} \"$@\"", real.trim()));
}

#[test]
fn a_command_that_a_template_puts_together_is_not_run() {
    let releases = format!("releases:\n- {{{WEB}, values: [v.yaml.gotmpl]}}");
    let sandbox = with_helmfile("helmfile.yaml", &releases);
    sandbox.fake_program("spy", &format!("touch {}", sandbox.outside("tmp/ran")));
    let spy = sandbox.outside("bin/spy");
    sandbox.write(
        "v.yaml.gotmpl",
        format!("a: {{{{ print \"re\" \"f+exec://{spy}\" }}}}"),
    );

    sandbox.pdbops("check");
    put_behind_script(&sandbox);
    assert!(!sandbox.not_visible("").concat().contains("confine"));
    put_behind_opaque_script(&sandbox);
    assert!(sandbox.not_visible("").concat().contains("confine"));
    assert_eq!(sandbox.files("../tmp"), [""; 0]);
}

#[test]
fn only_the_flag_lets_a_helmfile_run_unconfined() {
    let sandbox = with_helmfile("helmfile.yaml", &format!("releases:\n- {{{WEB}}}"));
    sandbox.pdbops("write").ok().says("1 budget created");
    put_behind_script(&sandbox);
    assert!(sandbox.seen("").concat().contains("shop/web=2"));
    put_behind_opaque_script(&sandbox);
    sandbox
        .pdbops("plan --exit-code")
        .ok()
        .says("--unconfined-helmfile");
    assert!(
        sandbox
            .seen("--unconfined-helmfile")
            .concat()
            .contains("shop/web=2")
    );

    sandbox.write("pdbops.yaml", "unconfinedHelmfile: true");
    sandbox.pdbops("check").exits(2).says("unconfinedHelmfile");
}

#[test]
fn a_syntax_error_is_an_error() {
    for (name, text) in [
        ("helmfile.yaml", format!("releases:\n- {{{WEB}\n")),
        (
            "helmfile.yaml.gotmpl",
            format!("{{{{ if true }}}}\nreleases:\n- {{{WEB}}}\n"),
        ),
    ] {
        let sandbox = with_helmfile(name, &text);
        sandbox.write("api.yaml", deployment("api", 3));
        sandbox.pdbops("check").exits(2).says(name);
    }
}

#[test]
fn what_comes_from_outside_the_repo_makes_a_size_unknown() {
    let secrets = ", secrets: [secrets.yaml]";
    let encrypted = "'ENC[AES256_GCM,data:AA==,type:str]'";
    for (more, values, secret, size) in [
        ("", "replicas: {{ env \"SIZE\" | default 3 }}", "", "?"),
        ("", "replicas: {{ requiredEnv \"SIZE\" | int }}", "", "?"),
        ("", "replicas: 4\ntag: {{ requiredEnv \"SIZE\" }}", "", "4"),
        ("", "replicas: ref+vault://sizes#/web", "", "?"),
        (
            "",
            "replicas: 4\npassword: ref+vault://web#/password",
            "",
            "4",
        ),
        ("", "replicas: {{ readFile \"secrets.yaml\" }}", "5", "5"),
        (secrets, "replicas: 4", "", "?"),
        (
            secrets,
            "replicas: 4",
            &format!("password: {encrypted}"),
            "4",
        ),
        (
            secrets,
            "replicas: 4",
            &format!("replicas: {encrypted}"),
            "?",
        ),
        (", jsonPatches: [{}]", "replicas: 4", "", "?"),
    ] {
        let mut sandbox = with_helmfile(
            "helmfile.yaml",
            &format!("releases:\n- {{{WEB}, values: [v.yaml.gotmpl]{more}}}"),
        );
        sandbox.set("SIZE", "9");
        sandbox.write("v.yaml.gotmpl", values);
        if !secret.is_empty() {
            sandbox.write("secrets.yaml", secret);
        }
        assert_eq!(
            sandbox.seen(""),
            [format!(".: shop/web={size}")],
            "{more} {values} {secret}"
        );
    }
}

#[test]
fn values_that_fail_hide_only_their_release_and_keep_its_budget() {
    let releases = format!(
        "releases:\n- {{{WEB}, values: [v.yaml.gotmpl]}}\n- {{{}}}",
        WEB.replace("web", "api")
    );
    let sandbox = with_helmfile("helmfile.yaml", &releases);
    sandbox.write("v.yaml.gotmpl", "replicas: 5");
    sandbox.write("db.yaml", deployment("db", 3));
    sandbox.pdbops("write").ok();
    let written = sandbox.contents("pdbs");
    assert_eq!(written.len(), 4);

    sandbox.write(
        "v.yaml.gotmpl",
        "password: hunter2hunter2\nreplicas: {{ .Values.size }}",
    );
    assert_eq!(sandbox.seen(""), [".: shop/api=2 shop/db=3"]);
    sandbox
        .pdbops("check")
        .says("map has no entry for key \"size\"")
        .never_says("hunter2")
        .never_says("stringTemplate");
    sandbox.pdbops("write").ok();

    sandbox.write("pdbops.yaml", "exclude: [helmfile.yaml, charts]");
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.contents("pdbs"), written);
}

#[test]
fn a_chart_in_the_config_is_rendered_beside_a_release_of_it() {
    let sandbox = with_helmfile("helmfile.yaml", &format!("releases:\n- {{{WEB}}}\n"));
    sandbox.write(
        "pdbops.yaml",
        "charts: [{path: charts/app, release: billing, namespace: other}]",
    );
    assert_eq!(sandbox.seen(""), [".: other/billing=2 shop/web=2"]);
}

#[test]
fn a_base_reads_files_beside_its_helmfile_and_a_templated_key_is_no_environment() {
    let helmfile = format!(
        "bases: [parts/base.yaml.gotmpl]\n---\nreleases:\n- {{{WEB}, values: [{{replicas: {{{{ .Values.size }}}} }}]}}\n"
    );
    let sandbox = with_helmfile("helmfile.yaml.gotmpl", &helmfile);
    sandbox.write("parts/base.yaml.gotmpl", "environments:\n  {{ .Environment.Name }}:\n    values:\n    - {{ readFile \"size.yaml\" }}\n");
    sandbox.write("parts/size.yaml", "size: 3");
    sandbox.write("size.yaml", "size: 8");
    assert_eq!(sandbox.seen(""), [".: shop/web=8"]);
}

#[test]
fn a_dot_in_a_directory_s_name_merges_no_two_clusters() {
    let helmfile = "releases: [{name: web, namespace: shop, chart: ../chart}]";
    let sandbox = Sandbox::with(&[
        ("prod.yul/helmfile.yaml", helmfile),
        ("prod.yyz/helmfile.yaml", helmfile),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: web, version: 1.0.0}",
        ),
        ("chart/templates/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(
        sandbox.seen(""),
        ["prod.yul: shop/web=3", "prod.yyz: shop/web=3"]
    );
}
