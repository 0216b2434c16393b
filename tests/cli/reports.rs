//! The formats for CI, and `--since`.

use crate::support::dump::Dump;
use crate::support::manifests::*;
use crate::support::{Sandbox, list};

/// The demo, run from a subdirectory of its repository.
fn demo() -> Sandbox {
    let mut sandbox = Sandbox::from_fixture("demo");
    sandbox.commit();
    sandbox.dir.push("shop");
    sandbox
}

#[test]
fn formats_give_paths_from_the_top_of_the_repository() {
    let sandbox = demo();
    insta::assert_snapshot!(
        ["markdown", "github", "junit", "gitlab"]
            .map(|format| sandbox.pdbops(&format!("plan --format {format}")).ok().out)
            .join("\n")
    );
}

#[test]
fn sarif_has_every_field_that_github_requires() {
    let sarif = demo().pdbops("check --format sarif").exits(1).json();
    let is_filled = |value: &serde_json::Value, pointer: &str| {
        value.pointer(pointer).is_some_and(|field| {
            field.as_str().is_some_and(|text| !text.is_empty()) || field.as_u64() > Some(0)
        })
    };
    assert!(
        is_filled(&sarif, "/$schema")
            && is_filled(&sarif, "/runs/0/tool/driver/name")
            && sarif["version"] == "2.1.0"
    );
    let (rules, results) = (
        list(&sarif["runs"][0]["tool"]["driver"]["rules"]),
        list(&sarif["runs"][0]["results"]),
    );
    for rule in rules {
        assert!(
            [
                "/id",
                "/shortDescription/text",
                "/fullDescription/text",
                "/help/text"
            ]
            .iter()
            .all(|pointer| is_filled(rule, pointer)),
            "{rule}"
        );
        assert!(
            rule["fullDescription"]["text"]
                .as_str()
                .unwrap()
                .chars()
                .count()
                <= 1024
        );
    }
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "shop/api.yaml"
    );
    for result in results {
        assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_null());
        let region = ["startLine", "startColumn", "endLine", "endColumn"]
            .map(|key| format!("/locations/0/physicalLocation/region/{key}"));
        assert!(
            region
                .iter()
                .map(String::as_str)
                .chain([
                    "/level",
                    "/message/text",
                    "/partialFingerprints/pdbopsFinding~1v1"
                ])
                .all(|pointer| is_filled(result, pointer))
        );
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
    }
}

#[test]
fn names_cannot_break_out_of_a_format() {
    let name = r#""x|<img src=a>[a](b) @all\n::error::`\"&""#;
    let sandbox = Sandbox::with(&[(
        "a,b:c|`<i>.yaml",
        &(deployment("web", 2) + &budget(name, "minAvailable: 2", "web")),
    )]);
    let markdown = sandbox
        .pdbops("check --format markdown")
        .never_says("<img")
        .never_says("<i>")
        .never_says("[a](b)")
        .never_says("@all")
        .out;
    assert!(
        markdown
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|row| row.replace("\\|", "").matches('|').count() == 5),
        "{markdown}"
    );
    let commands = sandbox.pdbops("check --format github").out;
    assert!(
        commands.lines().count() == 1 && commands.starts_with("::error file=a%2Cb%3Ac"),
        "{commands}"
    );
    sandbox
        .pdbops("check --format junit")
        .never_says("<img")
        .says("&quot;&amp;");
}

#[test]
fn markdown_is_cut_to_fit_a_comment() {
    let many: String = (0..900)
        .map(|index| deployment(&format!("app-{index}"), 3))
        .collect();
    let run = Sandbox::new()
        .pipe(many, "pdbops plan - --format markdown")
        .ok()
        .says("900 budgets to create")
        .says("more; run pdbops to see all");
    assert!(
        run.out.len() <= 60_000
            && run.out.matches("```").count() == 2
            && run.out.trim_end().ends_with("</sub>")
    );
}

#[test]
fn since_reports_only_what_a_change_introduces() {
    let mut sandbox = demo();
    sandbox.write("web-budget.yaml", budget("web", "minAvailable: 2", "web"));
    sandbox.dir.pop();
    sandbox.commit();
    sandbox.git("checkout -q -b change");
    sandbox.edit(
        "shop/api.yaml",
        "apiVersion: policy",
        "# moved down a line\napiVersion: policy",
    );
    sandbox
        .pdbops("check --since main --fail-on note")
        .ok()
        .says("No errors or warnings new since main");
    sandbox.pdbops("plan --since main --exit-code").ok();

    sandbox.edit("shop/web.yaml", "replicas: 3", "replicas: 2");
    sandbox.dir.push("shop");
    let findings = sandbox
        .pdbops("check --since main --format json")
        .exits(1)
        .all("findings");
    assert!(
        matches!(&findings[..], [only] if only["rule"] == "blocks-drain" && only["file"] == "web-budget.yaml"),
        "{findings:?}"
    );
    sandbox
        .pdbops("check --since nowhere")
        .exits(2)
        .says("not a commit in this checkout");
}

/// The verdict at the top of a page.
fn headline(page: &str) -> &str {
    let (_, after) = page.split_once("<p class=\"verdict").unwrap();
    after.split(['>', '<']).nth(1).unwrap()
}

#[test]
fn a_page_counts_budgets_that_overlap_on_a_bare_pod() {
    let pod = object("v1", "Pod", "shop/lone", "  labels: {app: lone}");
    let budgets = ["a", "b"].map(|name| budget(name, "minAvailable: 0", "lone"));
    let all = deployment("web", 1) + &pod + &budgets.concat();
    let run = Sandbox::with(&[("all.yaml", &all)]).pdbops("check --format html");
    assert_eq!(headline(&run.exits(1).out), "2 budgets block drains.");
}

#[test]
fn a_page_s_headline_has_the_budgets_that_block_only_for_now() {
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1 n2", "")
        .budget("web", "maxUnavailable: 1")
        .status("web", 1, 1, 2);
    let run = Sandbox::new().pipe(dump.text(), "pdbops check - --format html");
    assert_eq!(
        headline(&run.ok().out),
        "No budget blocks drains for good, but 1 allows no eviction right now."
    );
}

#[test]
fn a_full_stop_in_an_owner_s_name_does_not_end_a_page_s_headline() {
    let web = annotated(&deployment("web", 3), "team: J. Doe");
    let sandbox = Sandbox::with(&[(
        "web.yaml",
        &(web + &budget("web", "minAvailable: 3", "web")),
    )]);
    let page = |verb| {
        sandbox
            .pipe(
                format!("pdbops {verb} --owner 'J. Doe' --format html"),
                "sh",
            )
            .out
    };
    assert_eq!(
        headline(&page("check")),
        "1 budget of J. Doe blocks drains."
    );
    assert!(headline(&page("plan")).ends_with("J. Doe."));
}
