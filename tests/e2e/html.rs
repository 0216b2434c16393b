//! The HTML reports in headless Chromium, driven by the keyboard.
//!
//! With `PDBOPS_SCREENSHOTS` set to a directory, it saves a picture of each page there.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::dump::Dump;
use crate::support::manifests::*;
use crate::support::programs::{Api, Daemon};
use crate::support::servers::free_port;
use crate::support::{PROJECT, Sandbox, list, text};

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";
const RIGHT: &str = "\u{e014}";

struct Browser {
    _driver: Daemon,
    api: Api,
    home: Sandbox,
}

impl Browser {
    fn start() -> Self {
        let (home, port) = (Sandbox::new(), free_port());
        let mut api = Api::new(format!("http://127.0.0.1:{port}"), String::new());
        let driver = Daemon::start(&home, "driver", &format!("chromedriver --port={port}"))
            .until(|| api.is_healthy("/status"));

        // With the pipe, Chromium ends when the driver does.
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1150,1000";
        let mut flags = Vec::from_iter(flags.split_whitespace());
        flags.extend((home.run("id -u").out.trim() == "0").then_some("--no-sandbox"));
        let options =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = api.ok(
            "POST",
            "/session",
            &json!({"capabilities": {"alwaysMatch": options}}),
        );
        api.url += &format!("/session/{}", text(&session["value"]["sessionId"]));
        Self {
            _driver: driver,
            api,
            home,
        }
    }

    fn open(&self, name: &str, page: &str) {
        self.home.write(name, page);
        self.api.ok(
            "POST",
            "/url",
            &json!({"url": format!("file://{}/{name}", self.home.dir.display())}),
        );
        if let Ok(directory) = std::env::var("PDBOPS_SCREENSHOTS") {
            let picture = BASE64_STANDARD
                .decode(text(&self.api.get("/screenshot")["value"]))
                .unwrap();
            std::fs::write(
                format!("{directory}/{}", name.replace("html", "png")),
                picture,
            )
            .unwrap();
        }
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.api.ok(
            "POST",
            "/execute/sync",
            &json!({"script": format!("return {expression}"), "args": []}),
        )["value"]
            .take()
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        let found = self.evaluate(&format!(
            "[...document.querySelectorAll({})].map(it => it.textContent)",
            json!(selector)
        ));
        list(&found).iter().map(text).collect()
    }

    fn press(&self, keys: &str) {
        let actions = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        self.api.ok("POST", "/actions", &json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(actions)}]}));
    }

    /// The page's policy forbids every request, and the console would show one that it refused.
    fn assert_console_is_empty(&self) {
        assert_eq!(
            self.api.ok("POST", "/se/log", &json!({"type": "browser"}))["value"],
            json!([])
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.api.send("DELETE", "", &Value::Null);
    }
}

const FINDINGS: &str = "section:first-of-type li .title";

fn owned(manifest: &str, owner: &str) -> String {
    annotated(manifest, &format!("team: {}", json!(owner)))
}

fn two_clusters() -> Sandbox {
    let api = owned(&deployment("api", 3), "checkout")
        + &hpa("api", 2, 10)
        + &budget("api", "minAvailable: 80%", "api");
    let db = owned(&deployment("ledger", 2), "payments")
        + &budget("ledger", "minAvailable: 2", "ledger");
    let web = owned(&deployment("web", 4), "storefront");
    Sandbox::with(&[
        ("prod/api.yaml", &api),
        ("prod/ledger.yaml", &db),
        (
            "prod/web.yaml",
            &(web.clone() + &budget("web", "maxUnavailable: 1", "web")),
        ),
        ("staging/web.yaml", &web),
        (
            "pdbops.yaml",
            "environments: [{name: prod, paths: [prod]}, {name: staging, paths: [staging]}]\nchecks: {unhealthy-pods-block: 'off'}",
        ),
    ])
}

#[test]
fn findings_are_filtered_by_keyboard_and_text_stays_text() {
    let (browser, sandbox) = (Browser::start(), two_clusters());
    browser.open(
        "check.html",
        &sandbox.pdbops("check --format html").exits(1).out,
    );
    assert_eq!(
        browser.texts("tbody td")[..3],
        ["prod", "3", "1 of 3 (33%)"]
    );
    assert_eq!(browser.texts(FINDINGS).len(), 3);
    let chart = browser.evaluate("document.querySelectorAll('svg')[1].ariaLabel");
    assert!(
        text(&chart)
            .starts_with("Evictions allowed: 0 at 2 pods, 0 at 3 pods, 0 at 4 pods, 1 at 5 pods"),
        "{chart}"
    );

    browser.press(&format!("{TAB}pay"));
    assert!(matches!(&browser.texts(FINDINGS)[..], [only] if only.contains("shop/ledger")));
    browser.press(&format!("{TAB}s"));
    assert_eq!(
        browser.texts("section:first-of-type [role=status]"),
        ["None."]
    );

    let hostile = "</script><img src=//x.invalid onerror=alert(1)>";
    sandbox.write(
        "staging/web.yaml",
        owned(&deployment("web", 4), hostile) + &budget("web", "minAvailable: 4", "web"),
    );
    browser.open("plan.html", &sandbox.pdbops("plan --format html").ok().out);
    assert!(browser.texts("option").contains(&hostile.to_owned()));
    assert_eq!(browser.texts("img"), [""; 0]);
    browser.assert_console_is_empty();
}

#[test]
fn a_large_report_lays_out_one_page_at_a_time() {
    let workloads: String = (0..15_000)
        .map(|it| deployment(&format!("app-{it}"), 3))
        .collect();
    let page = Sandbox::with(&[("all.yaml", &workloads)])
        .pdbops("check --format html")
        .ok()
        .out;
    let browser = Browser::start();
    browser.open("large.html", &page);
    assert!(
        browser
            .evaluate("document.querySelectorAll('*').length")
            .as_u64()
            .unwrap()
            < 1000
    );

    browser.press(&format!("{}{ENTER}", TAB.repeat(5)));
    assert_eq!(browser.texts("[role=status]")[0], "Showing 50 of 15000.");
    browser.open("large.html", &page);
    browser.press(&format!("{}app-14999", TAB.repeat(4)));
    assert_eq!(browser.texts(FINDINGS).len(), 1);
    browser.assert_console_is_empty();
}

#[test]
fn a_forecast_s_map_shows_each_node_s_blockers() {
    let browser = Browser::start();
    let forecast =
        format!("forecast {PROJECT}/fixtures/forecast/cluster.yaml --surge 0 --format html");
    browser.open(
        "forecast.html",
        &Sandbox::new().pdbops(&forecast).exits(1).out,
    );
    assert_eq!(browser.texts(".map button"), ["2 n1", "✕ n2", "✕ n3"]);
    assert_eq!(
        browser.texts("[aria-live] li .title"),
        ["errorDeployment shop/api blocks n2"]
    );
    browser.press(&format!("{TAB}{RIGHT}"));
    assert_eq!(
        browser.texts("[aria-live] li .title"),
        ["errorDeployment shop/gateway blocks n3"]
    );

    let names = Vec::from_iter((100..400).map(|it| format!("node-{it}")));
    let pool = Dump::of_nodes(&names.join(" "))
        .run(
            "Deployment",
            "web",
            "node-120 node-120 node-120 node-300",
            "",
        )
        .budget("web", "maxUnavailable: 1")
        .run("StatefulSet", "ledger", "node-170 node-250", "")
        .budget("ledger", "minAvailable: 2");
    browser.open("pool.html", &pool.forecast("--format html").out);
    assert_eq!(browser.texts(".map button").len(), 300);
    browser.assert_console_is_empty();
}
