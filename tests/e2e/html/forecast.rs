//! A forecast's page: its solution and its timeline.

use serde_json::json;

use super::{Browser, assert_fits_a_phone};
use crate::support::dump::Dump;
use crate::support::{list, text};

fn owned(dump: Dump, kind: &str, name: &str, owner: &str) -> Dump {
    dump.patch(
        kind,
        name,
        &format!("metadata: {{labels: {{team: {owner}}}}}"),
    )
}

/// The README's picture is of this pool.
fn stalling_pool() -> Dump {
    let slow = "terminationGracePeriodSeconds: 90, containers: [{name: app, image: app, lifecycle: {preStop: {sleep: {seconds: 75}}}}]";
    let ready_late =
        "containers: [{name: app, image: app, readinessProbe: {initialDelaySeconds: 100}}]";
    let dump = Dump::of_nodes("node-1 node-2 node-3 node-4 node-5")
        .run(
            "Deployment",
            "web",
            "node-1 node-1 node-1 node-1 node-2",
            ready_late,
        )
        .budget("web", "maxUnavailable: 1")
        .run("Deployment", "worker", "node-2 node-5", slow)
        .run("Deployment", "mailer", "node-2", ready_late)
        .run("Deployment", "api", "node-3 node-3 node-3", "")
        .budget("api", "minAvailable: 80%")
        .run("Deployment", "ledger", "node-4 node-4", "")
        .budget("ledger", "maxUnavailable: 0");
    owned(
        owned(dump, "Deployment", "api", "checkout"),
        "Deployment",
        "ledger",
        "payments",
    )
}

/// Each stretch of a row as its kind, and where it begins and ends, in seconds.
fn stretches(browser: &Browser, name: &str) -> Vec<(String, f64, f64)> {
    let found = browser.evaluate(&format!(
        "(() => {{
            const row = [...document.querySelectorAll('li.row')].find(it => it.firstChild.textContent == {});
            const [first, second] = document.querySelectorAll('.ticks span');
            const left = it => it.getBoundingClientRect().left;
            const time = x => (x - left(first)) / (left(second) - left(first)) * parseInt(second.textContent) * 60;
            return [...row.querySelectorAll('.track span')].map(it => [it.className, time(left(it)), time(it.getBoundingClientRect().right)]);
        }})()",
        json!(name)
    ));
    let stretch = |it: &serde_json::Value| {
        (
            text(&it[0]),
            it[1].as_f64().unwrap(),
            it[2].as_f64().unwrap(),
        )
    };
    list(&found).iter().map(stretch).collect()
}

fn kinds(browser: &Browser, name: &str) -> Vec<String> {
    stretches(browser, name)
        .into_iter()
        .map(|it| it.0)
        .collect()
}

#[test]
fn the_solution_comes_first_by_owner_and_the_timeline_is_drawn_to_scale() {
    let (browser, pool, flags) = (Browser::start(), stalling_pool(), "--drain-timeout 15m");
    browser.open(
        "forecast",
        &pool
            .forecast(&format!("{flags} --format html"))
            .exits(1)
            .out,
    );
    assert_eq!(
        browser.texts("h2"),
        ["Solution", "Timeline", "Blockers", "Doubts and risks"]
    );
    assert_eq!(
        browser.under("Solution", "h3, .title"),
        [
            "Owner checkout",
            "change PodDisruptionBudget shop/api",
            "Owner payments",
            "change PodDisruptionBudget shop/ledger"
        ]
    );

    let assert_near =
        |drawn: f64, time: f64| assert!((drawn - time).abs() < 15.0, "{drawn} for {time}");
    let report = pool.report(flags);
    for node in list(&report["nodes"]) {
        let (bar, start) = (
            stretches(&browser, &text(&node["name"])),
            node["start"].as_f64().unwrap(),
        );
        assert_near(bar[0].1, start);
        let last_of_drain = bar
            .iter()
            .rfind(|it| it.0 != "renews" && it.0 != "limit")
            .unwrap();
        assert_near(last_of_drain.2, node["drained"].as_f64().unwrap());
        bar.iter()
            .filter(|it| it.0 == "limit")
            .for_each(|limit| assert_near(limit.1, start + 900.0));
    }
    assert_eq!(kinds(&browser, "node-1"), ["waits", "renews", "limit"]);
    assert_eq!(kinds(&browser, "node-2")[..2], ["drains", "waits"]);
    assert_eq!(kinds(&browser, "node-3"), ["stalls", "renews", "limit"]);
    assert_eq!(kinds(&browser, "Deployment shop/mailer"), ["down"]);
    let captions = browser.texts(".row p");
    assert!(
        captions[0].ends_with("for shop/web (4 rounds)."),
        "{captions:?}"
    );
    assert_eq!(captions[2], "Stalls on shop/api.");
    assert!(browser.texts(".legend")[0].ends_with("kubectl's limit of 15 min for a drain"));

    browser.open("no-limit", &pool.forecast("--format html").out);
    assert_eq!(kinds(&browser, "node-3"), ["stalls endless"]);
    browser.assert_console_is_empty();
}

#[test]
fn a_node_s_name_leads_to_its_blockers_and_their_fix() {
    let browser = Browser::start();
    browser.open("node", &stalling_pool().forecast("--format html").out);
    browser.click("a[href$=node-4]");
    assert_eq!(
        browser.titles("Solution"),
        ["change PodDisruptionBudget shop/ledger"]
    );
    assert_eq!(browser.titles("Timeline"), ["node-4"]);
    assert_eq!(
        browser.titles("Blockers"),
        ["error Deployment shop/ledger blocks node-4"]
    );
}

#[test]
fn in_a_large_pool_the_stalls_are_named_and_any_node_is_found_on_a_phone() {
    let node =
        |number: u32| format!("ip-10-200-113-{number}.ap-southeast-2.compute.internal.example.com");
    let nodes = |numbers: std::ops::Range<u32>| Vec::from_iter(numbers.map(node)).join(" ");
    let pool = Dump::of_nodes(&nodes(100..400))
        .run(
            "Deployment",
            "web",
            &[120, 120, 120, 300].map(node).join(" "),
            "",
        )
        .budget("web", "maxUnavailable: 1")
        .run("StatefulSet", "ledger", &nodes(380..392), "")
        .budget("ledger", "maxUnavailable: 0");
    let browser = Browser::start();
    browser.become_a_phone();
    browser.open("phone-pool", &pool.forecast("--format html").out);
    assert_fits_a_phone(&browser);
    assert_eq!(
        browser.texts(".row.stalls .title"),
        Vec::from_iter((380..392).map(node))
    );
    assert!(browser.titles("Timeline").contains(&node(120)));

    // The blocker's title names only the first eight of its nodes.
    browser.search("113-391.");
    assert_eq!(browser.titles("Timeline"), [node(391)]);
    assert_eq!(browser.titles("Blockers").len(), 1);
    browser.click("form a");
    assert_eq!(browser.print().matches("example.com\n").count(), 300);
    browser.assert_console_is_empty();
}
