//! The HTML reports in headless Chromium, as their readers use them.
//!
//! With `PDBOPS_SCREENSHOTS` set to a directory, it saves a picture of each page there.

mod browser;
mod forecast;

use serde_json::json;

use crate::support::manifests::*;
use crate::support::servers::free_port;
use crate::support::{Sandbox, text};
use browser::{Browser, ENTER, TAB};

fn owned(manifest: &str, owner: &str) -> String {
    annotated(manifest, &format!("team: {}", json!(owner)))
}

/// In `dev` one budget blocks three workloads, and in `prod` two budgets block one each.
fn three_clusters() -> Sandbox {
    let api = owned(&deployment("api", 3), "checkout")
        + &hpa("api", 2, 10)
        + &budget("api", "minAvailable: 80%", "api");
    let db = owned(&deployment("ledger", 2), "payments")
        + &budget("ledger", "minAvailable: 2", "ledger");
    let web = owned(&deployment("web", 4), "storefront");
    let shards = ["a", "b", "c"].map(|it| {
        workload(
            "Deployment",
            &format!("shop/{it}"),
            2,
            &format!("app: store, shard: {it}"),
            "",
        )
    });
    Sandbox::with(&[
        (
            "dev/store.yaml",
            &(shards.concat() + &budget("store", "maxUnavailable: 0", "store")),
        ),
        ("prod/api.yaml", &api),
        ("prod/ledger.yaml", &db),
        (
            "prod/web.yaml",
            &(web.clone() + &budget("web", "maxUnavailable: 1", "web")),
        ),
        ("canary/web.yaml", &web),
        (
            "pdbops.yaml",
            "environments: [{name: canary, paths: [canary]}, {name: dev, paths: [dev]}, {name: prod, paths: [prod]}]\n\
             checks: {unhealthy-pods-block: 'off'}",
        ),
    ])
}

fn check_of_three_clusters() -> Browser {
    let browser = Browser::start();
    browser.open(
        "check",
        &three_clusters().pdbops("check --format html").exits(1).out,
    );
    browser
}

/// The namespace and name that each finding is about.
fn found(browser: &Browser) -> Vec<String> {
    let name = |title: &String| {
        title
            .split(' ')
            .find(|word| word.contains('/'))
            .unwrap()
            .to_owned()
    };
    browser.titles("Findings").iter().map(name).collect()
}

#[test]
fn a_check_counts_the_budgets_that_block_and_puts_the_worst_environment_first() {
    let browser = check_of_three_clusters();
    assert_eq!(
        browser.texts(".verdict"),
        ["3 budgets block drains, in 2 of 3 environments."]
    );
    assert_eq!(
        browser.texts("td:is(:first-child, :last-child)"),
        [
            "prod",
            "2: shop/api and shop/ledger",
            "dev",
            "1: shop/store",
            "canary",
            "-"
        ]
    );
    assert_eq!(
        found(&browser),
        ["shop/ledger", "shop/store", "shop/api", "shop/web"]
    );
    assert_eq!(browser.texts(".next code"), ["pdbops plan --fix"]);

    let chart = text(&browser.evaluate("document.querySelectorAll('[role=img]')[2].ariaLabel"));
    let start = "Evictions allowed: 0 at 2 pods, 0 at 3 pods, 0 at 4 pods, 1 at 5 pods";
    assert!(chart.starts_with(start), "{chart}");
    browser.assert_console_is_empty();
}

#[test]
fn a_plan_has_every_file_with_its_diff_and_says_that_it_is_the_future() {
    let (browser, sandbox) = (Browser::start(), three_clusters());
    let secret = object(
        "v1",
        "Secret",
        "shop/login",
        "stringData: {password: hunter2}",
    );
    sandbox.write(
        "prod/ledger.yaml",
        sandbox.read("prod/ledger.yaml") + &secret,
    );
    let page = sandbox
        .pdbops("plan --fix --format html")
        .ok()
        .never_says("hunter2");
    browser.open("plan", &page.out);

    let changes = sandbox.pdbops("plan --fix --format json").all("changes");
    let mut files = Vec::from_iter(
        changes
            .iter()
            .map(|it| format!("{} {}", text(&it["action"]), text(&it["path"]))),
    );
    let mut shown = browser.titles("Files that would change");
    files.sort();
    shown.sort();
    assert_eq!((shown.len(), &shown), (5, &files));
    assert_eq!(browser.texts("pre").len(), 5);
    assert!(
        browser
            .texts(".removed")
            .contains(&"-  minAvailable: 2\n".to_owned())
    );

    assert_eq!(
        browser.texts("caption"),
        ["Once these changes are deployed"]
    );
    assert_eq!(
        browser.texts(".verdict + p"),
        ["Nothing has been changed yet. No budget would block drains."]
    );
    assert_eq!(browser.texts(".next code"), ["pdbops write --fix"]);
}

#[test]
fn a_search_finds_a_file_a_rule_and_every_line_on_the_screen() {
    let browser = check_of_three_clusters();
    for (words, expected) in [
        ("prod/ledger.yaml", "shop/ledger"),
        ("missing-budget", "shop/web"),
        ("CHECKOUT api", "shop/api"),
    ] {
        browser.search(words);
        assert_eq!(found(&browser), [expected], "{words}");
    }
    let lines = browser.under("Findings", "li p");
    assert!(lines.len() > 3);
    for line in lines {
        browser.search(&line);
        assert!(found(&browser).contains(&"shop/api".to_owned()), "{line}");
    }
    browser.search("no-such-thing");
    assert_eq!(
        browser.under("Findings", "[role=status]"),
        ["None of 4 match."]
    );
}

#[test]
fn filters_outlast_a_reload_follow_the_back_button_and_travel_with_the_address() {
    let browser = check_of_three_clusters();
    let controls =
        || browser.evaluate("[...document.forms[0]].map(it => it.value).filter(Boolean)");
    browser.choose("severity", "error");
    browser.search("l");
    browser.press("edger");
    let assert_is_filtered = || {
        assert_eq!(found(&browser), ["shop/ledger"]);
        assert_eq!(controls(), json!(["ledger", "error"]));
    };
    assert_is_filtered();
    browser.navigate("refresh");
    assert_is_filtered();

    browser.navigate("back");
    assert_eq!(found(&browser), ["shop/ledger", "shop/store"]);
    assert_eq!(controls(), json!(["error"]));
    browser.navigate("forward");
    let address = text(&browser.evaluate("location.href"));
    browser.go(&address);
    assert_is_filtered();

    browser.click("form a");
    assert_eq!((found(&browser).len(), controls()), (4, json!([])));
    browser.go(&address.replace("severity=error", "owner=gone"));
    assert_eq!(
        (found(&browser).len(), controls()),
        (0, json!(["ledger", "gone"]))
    );
    browser.assert_console_is_empty();
}

#[test]
fn the_filters_work_by_keyboard_and_text_stays_text() {
    let (browser, sandbox) = (Browser::start(), three_clusters());
    let hostile = "</script><img src=//x.invalid onerror=alert(1)> & #=";
    sandbox.write("canary/web.yaml", owned(&deployment("web", 4), hostile));
    browser.open("hostile", &sandbox.pdbops("check --format html").out);
    browser.press(&format!("{}pay", TAB.repeat(3)));
    assert_eq!(found(&browser), ["shop/ledger"]);
    browser.choose("owner", hostile);
    assert_eq!(found(&browser), ["shop/web"]);

    let line = format!("pdbops plan --format html --owner '{hostile}'");
    browser.open("hostile", &sandbox.pipe(line, "sh").ok().out);
    assert_eq!(browser.texts(".limits dd"), [format!("owner {hostile}")]);
    assert_eq!(browser.texts("img"), [""; 0]);
    browser.assert_console_is_empty();
}

fn check_of_unprotected(count: usize) -> String {
    let workloads = String::from_iter((0..count).map(|it| deployment(&format!("app-{it}"), 3)));
    Sandbox::with(&[("all.yaml", &workloads)])
        .pdbops("check --format html")
        .ok()
        .out
}

#[test]
fn a_large_report_lays_out_one_page_at_a_time() {
    let browser = Browser::start();
    browser.open("large", &check_of_unprotected(15_000));
    let elements = browser.evaluate("document.querySelectorAll('*').length");
    assert!(elements.as_u64().unwrap() < 1000);

    browser.press(&format!("{}{ENTER}", TAB.repeat(2)));
    assert_eq!(browser.texts("[role=status]")[0], "Showing 100 of 15000.");
    browser.search("app-14999");
    assert_eq!(found(&browser), ["shop/app-14999"]);
    browser.assert_console_is_empty();
}

#[test]
fn print_has_all_that_matches_and_names_the_filters() {
    let browser = Browser::start();
    browser.open("print", &check_of_unprotected(200));
    browser.search("shop/app-1");
    assert_eq!(found(&browser).len(), 25);

    let paper = browser.print();
    assert_eq!(paper.matches("has no budget").count(), 111);
    assert!(
        paper.contains("Filtered by search “shop/app-1”."),
        "{paper}"
    );
    assert!(
        !paper.contains("Show") && !paper.contains("Clear filters"),
        "{paper}"
    );
    assert_eq!(found(&browser).len(), 25);
}

/// Nothing is wider than the screen or than its own box, and no text is squeezed into a narrow column.
fn assert_fits_a_phone(browser: &Browser) {
    let faults = browser.evaluate(
        "[...document.querySelectorAll('main *:not(option, select, .ticks *)')].filter(it => {
            const box = it.getBoundingClientRect();
            const isSqueezed = it.matches('p') && box.width > 0 && box.width < 300;
            return box.right > 390 || it.scrollWidth > Math.ceil(box.width) + 1 || isSqueezed;
        }).map(it => it.outerHTML.slice(0, 100))",
    );
    assert_eq!(faults, json!([]));
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth"),
        390
    );
}

#[test]
fn a_report_is_readable_on_a_phone() {
    let (browser, sandbox) = (Browser::start(), three_clusters());
    let name = "a-workload-with-a-very-long-name-that-has-nowhere-to-break";
    let large = deployment(name, 1200)
        + &hpa(name, 1200, 25_000)
        + &budget(name, "minAvailable: 1205", name);
    sandbox.write(&format!("prod/{}.yaml", "x".repeat(90)), large);
    browser.become_a_phone();
    for command in ["plan --fix", "check"] {
        let page = sandbox.pdbops(&format!("{command} --format html")).out;
        browser.open(&format!("phone-{}", &command[..4]), &page);
        assert_fits_a_phone(&browser);
    }
    let sizes = browser.texts("figure small");
    assert!(
        sizes.contains(&"1201".to_owned()) && sizes.contains(&"…25000".to_owned()),
        "{sizes:?}"
    );
}

#[test]
fn the_top_names_the_repo_the_commit_and_the_part_that_is_shown() {
    let (browser, sandbox) = (Browser::start(), three_clusters());
    sandbox.git("init -q -b main");
    sandbox.git("remote add origin https://bot:hunter2@git.example/ops/fleet.git");
    sandbox.commit();
    let commit = format!("Commit {:.10} on main", sandbox.git("rev-parse HEAD"));

    let page = sandbox.pdbops("check --owner storefront --env prod --format html");
    browser.open("owner", &page.ok().never_says("hunter2").out);
    assert_eq!(
        browser.texts("dl div"),
        [
            "Repo git.example/ops/fleet",
            &commit,
            "Only environment prod; owner storefront"
        ]
    );
    assert_eq!(
        browser.texts(".verdict"),
        ["No budget of storefront blocks drains."]
    );

    browser.open(
        "since",
        &sandbox.pdbops("check --since HEAD --format html").ok().out,
    );
    assert_eq!(
        browser.texts(".verdict.good"),
        ["No errors or warnings new since HEAD."]
    );

    sandbox.write("prod/new.yaml", deployment("new", 1));
    browser.open("edited", &sandbox.pdbops("check prod --format html").out);
    assert_eq!(
        browser.texts("dl div")[1..],
        [
            commit + ", with changes that are not committed",
            "Paths prod".to_owned()
        ]
    );
}

#[test]
fn a_report_on_clusters_that_cannot_be_read_does_not_look_clean() {
    let server = format!("http://127.0.0.1:{}", free_port());
    let context =
        |name: &str| json!({"name": name, "context": {"cluster": "down", "user": "test"}});
    let config = json!({
        "clusters": [{"name": "down", "cluster": {"server": server}}],
        "users": [{"name": "test", "user": {}}],
        "contexts": [context("east"), context("west")],
    });
    let (browser, sandbox) = (
        Browser::start(),
        Sandbox::with(&[("../home/.kube/config", &config.to_string())]),
    );
    for (command, verdict) in [
        (
            "check",
            "Nothing was checked, since the input could not be read.",
        ),
        (
            "forecast",
            "Nothing was forecast, since no cluster could be read.",
        ),
    ] {
        let page = sandbox.pdbops(&format!(
            "{command} --all-contexts --timeout 1 --format html"
        ));
        browser.open(&format!("unread-{command}"), &page.exits(2).out);
        assert_eq!(browser.texts("dl div"), ["Clusters east and west"]);
        assert_eq!(browser.texts(".verdict.bad"), [verdict]);
        assert!(
            browser.texts(".gap")[1]
                .starts_with("Not read: west: cannot read from http://127.0.0.1")
        );
    }
}
