//! Files as people save them, and files that nobody should.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{Sandbox, documents};

#[test]
fn every_way_to_save_a_file_gives_the_same_bytes() {
    let clean = deployment("web", 1) + &hpa("web", 4, 9) + &deployment("api", 8);
    let expected = Sandbox::with(&[("a.yaml", &clean)])
        .pdbops("render")
        .ok()
        .out;
    assert!(expected.contains("75%") && expected.contains("minAvailable: 6"));
    let objects = documents(&clean);
    let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}")
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let variants: [(&str, Vec<u8>); 12] = [
        ("crlf.yaml", clean.replace('\n', "\r\n").into()),
        ("bom.yaml", clean.replace("---\n", "---\n\u{feff}").into()),
        ("little.yaml", utf16(u16::to_le_bytes)),
        ("big.yaml", utf16(u16::to_be_bytes)),
        ("latin1.yaml", [b"# caf\xe9\n", clean.as_bytes()].concat()),
        ("été dir/A B.YML", clean.clone().into()),
        (
            "markers.yaml",
            clean.replace("---\n", "...\n---\n\n--- # next\n").into(),
        ),
        (
            "octal.yaml",
            clean.replace("replicas: 8", "replicas: 010").into(),
        ),
        ("list.json", format!("{list:#}").into()),
        ("line.json", list.to_string().into()),
        ("list.yaml", serde_yaml::to_string(&list).unwrap().into()),
        (
            "stream.json",
            objects
                .iter()
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        ),
    ];
    for (name, bytes) in variants {
        let sandbox = Sandbox::new();
        sandbox.write(name, &bytes);
        assert_eq!(sandbox.pdbops("render").ok().out, expected, "{name}");
        assert_eq!(
            sandbox.pipe(&bytes, "pdbops render -").ok().out,
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_broken_manifest_names_its_place_and_cause_and_hides_no_other() {
    let web = deployment("web", 3);
    for (broken, line, cause) in [
        (
            web.replace("replicas: 3", "replicas: \"3\""),
            8,
            "`replicas` must be a number, but Kubernetes reads text",
        ),
        (
            web.replace("labels: {app: web}", "labels: {app: web, v: 1.10}"),
            13,
            "`v` must be text, but Kubernetes reads the number 1.1",
        ),
        (
            web.replace("labels: {app: web}", "labels: {app: site}"),
            9,
            "its selector asks for `app=web`",
        ),
        (
            web.replace("name: web", "name: ../../etc"),
            5,
            "its name is not one that Kubernetes accepts",
        ),
        (
            web.replace("namespace: shop", "namespace: a/b"),
            6,
            "its namespace is not one that Kubernetes accepts",
        ),
        (web.replace("  replicas", "\treplicas"), 8, "does not parse"),
        (web.replace("kind:", " kind:"), 3, "does not parse"),
        (
            web.replace("apps/v1", "app/v1"),
            2,
            "`app/v1` has no kind `Deployment`",
        ),
        (
            web.replace("Deployment", "deployment"),
            3,
            "has no kind `deployment`",
        ),
    ] {
        let run = Sandbox::with(&[("a.yaml", &(broken + &deployment("api", 2)))])
            .pdbops("plan --format json")
            .exits(2)
            .says(cause);
        assert_eq!(
            (
                &run.all("findings")[0]["line"],
                &run.all("workloads")[0]["name"]
            ),
            (&json!(line), &json!("api")),
            "{cause}"
        );
    }
}

#[test]
fn what_is_no_manifest_is_passed_over() {
    let broken = "apiVersion: v1\nkind: [";
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("values.yaml", "a: [unclosed"),
        ("nested.yaml", "example:\n  apiVersion: v1\n  kind: [x"),
        ("package.json", "[1, 2]"),
        ("empty.yaml", ""),
        (".hidden/a.yaml", broken),
        ("vendor/a.yaml", broken),
        ("legacy/deep/a.yaml", broken),
        ("ignored.yaml", broken),
        (".gitignore", "ignored.yaml"),
        ("pdbops.yaml", "exclude: ['legacy/**']"),
    ]);
    sandbox
        .pipe(
            "mkdir again; ln -s ../web.yaml again; ln -s .. again/loop",
            "sh",
        )
        .ok();
    sandbox.commit();
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops minAvailable=2"]
    );
    Sandbox::new()
        .pdbops("check")
        .ok()
        .says("No workload was found");
    sandbox
        .pdbops("plan missing")
        .exits(2)
        .says("missing does not exist");
}

#[test]
fn no_secret_and_no_control_character_is_shown() {
    let secret = object(
        "v1",
        "Secret",
        "shop/s",
        "stringData:\n  password: hunter2: [\n",
    );
    Sandbox::new()
        .pipe(secret, "pdbops check -")
        .exits(2)
        .says("<stdin>:8:")
        .never_says("hunter2");
    let mut items = documents(&(deployment("web", 1) + &budget("b", "minAvailable: 1", "web")));
    items
        .push(json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter2"}}));
    let sandbox = Sandbox::with(&[(
        "all.json",
        &json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string(),
    )]);
    sandbox.pdbops("check").exits(1).never_says("hunter2");
    sandbox.pdbops("plan --fix").ok().never_says("hunter2");
    let loud = deployment("web", 1) + &budget("\"b\\e[2J\"", "minAvailable: 1", "web");
    Sandbox::new()
        .pipe(loud, "pdbops check -")
        .exits(1)
        .never_says("\u{1b}");
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let head = "apiVersion: v1\nkind: ConfigMap\n";
    let bomb: String = (1..40)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    let sandbox = Sandbox::with(&[
        ("bomb.yaml", &format!("{head}a0: &a0 x\n{bomb}")),
        ("deep.yaml", &format!("{head}a: {}", "[".repeat(100_000))),
    ]);
    std::fs::File::create(sandbox.dir.join("huge.yaml"))
        .unwrap()
        .set_len(300 << 20)
        .unwrap();
    let run = sandbox
        .pipe("ulimit -d 200000; RAYON_NUM_THREADS=2 pdbops check", "bash")
        .exits(2);
    run.says("more than 1000000 values")
        .says("deep.yaml:3:")
        .says("larger than 256 MiB");
}

#[test]
fn a_config_is_found_beside_the_source_and_its_mistakes_stop_the_run() {
    let sandbox = Sandbox::with(&[
        ("apps/web.yaml", &deployment("web", 8)),
        (
            "apps/pdbops.yaml",
            "\u{feff}defaults:\r\n  tolerate: 50%\r\n",
        ),
    ]);
    assert_eq!(
        sandbox.pdbops("render apps").ok().budgets(),
        ["shop/web-pdbops minAvailable=4"]
    );
    sandbox.write("pdbops.yaml", "defaults:\n  tolerat: 1\n");
    sandbox
        .pdbops("render apps")
        .exits(2)
        .says("pdbops.yaml:2:3: defaults: unknown key `tolerat`; did you mean `tolerate`?");
    sandbox
        .pdbops(&format!(
            "render apps/web.yaml --config {}/fixtures/every-key.yaml",
            crate::support::PROJECT
        ))
        .ok();
}

#[test]
fn a_token_in_a_url_is_never_shown() {
    for url in [
        "https://bot:hunter2@git.example/a/b.git",
        "https://hunter2@git.example/a/b.git",
        "https://git.example/a/b.git?ref=main&private_token=hunter2",
    ] {
        let chart = format!("repoURL: '{url}', chart: web");
        let sandbox = Sandbox::with(&[("app.yaml", &application_to("shop", "web", &chart))]);
        sandbox
            .pdbops("check --format markdown")
            .says("git.example")
            .never_says("hunter2");

        sandbox.commit();
        sandbox.git(&format!("remote add origin {url}"));
        for integration in ["flux", "argocd", "cronjob --env prod"] {
            sandbox
                .pdbops(&format!("init {integration}"))
                .ok()
                .says("git.example/a/b.git")
                .never_says("hunter2");
        }
    }
}

#[test]
fn what_is_in_a_comment_changes_nothing() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        (
            "pdbops.yaml",
            "# see <<docs>>\nkubeVersion: 1.30\ndefaults: {labels: {v: 1.10}}",
        ),
        (
            "pdbs/kustomization.yaml",
            "resources:\n  # - shop/web-pdbops.yaml\n",
        ),
    ]);
    sandbox
        .pdbops("plan")
        .ok()
        .says(r#"v: "1.10""#)
        .says("update its resources for shop/web-pdbops.yaml");
    sandbox.write(
        "pdbs/kustomization.yaml",
        "resources: [./shop/web-pdbops.yaml]",
    );
    sandbox
        .pdbops("plan")
        .ok()
        .never_says("update its resources");
}
