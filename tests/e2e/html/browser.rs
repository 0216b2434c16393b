//! Headless Chromium, through WebDriver.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::programs::{Api, Daemon};
use crate::support::servers::free_port;
use crate::support::{Sandbox, list, text};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    _driver: Daemon,
    api: Api,
    home: Sandbox,
}

impl Browser {
    pub fn start() -> Self {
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

    pub fn open(&self, name: &str, page: &str) {
        self.home.write(&format!("{name}.html"), page);
        self.go(&format!("file://{}/{name}.html", self.home.dir.display()));
        self.keep_picture(name);
    }

    /// As someone who was sent the address does, with nothing left of the page before.
    pub fn go(&self, address: &str) {
        for url in ["about:blank", address] {
            self.api.ok("POST", "/url", &json!({"url": url}));
        }
    }

    /// `refresh`, `back` or `forward`.
    pub fn navigate(&self, how: &str) {
        self.api.ok("POST", &format!("/{how}"), &json!({}));
    }

    pub fn keep_picture(&self, name: &str) {
        let Ok(directory) = std::env::var("PDBOPS_SCREENSHOTS") else {
            return;
        };
        let size = self
            .evaluate("({width: innerWidth, height: Math.min(document.body.scrollHeight, 2400)})");
        let clip =
            json!({"x": 0, "y": 0, "width": size["width"], "height": size["height"], "scale": 1});
        let picture = self.devtools(
            "Page.captureScreenshot",
            &json!({"clip": clip, "captureBeyondViewport": true}),
        );
        let bytes = BASE64_STANDARD.decode(text(&picture["data"])).unwrap();
        std::fs::write(format!("{directory}/{name}.png"), bytes).unwrap();
    }

    fn devtools(&self, command: &str, parameters: &Value) -> Value {
        let body = json!({"cmd": command, "params": parameters});
        self.api.ok("POST", "/goog/cdp/execute", &body)["value"].take()
    }

    pub fn become_a_phone(&self) {
        let screen = json!({"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": true});
        self.devtools("Emulation.setDeviceMetricsOverride", &screen);
    }

    /// Prints the page, and gives the text that is on the paper.
    pub fn print(&self) -> String {
        self.evaluate("addEventListener('beforeprint', () => window.paper = document.querySelector('main').cloneNode(true))");
        self.api.ok("POST", "/print", &json!({}));
        self.devtools("Emulation.setEmulatedMedia", &json!({"media": "print"}));
        let shown =
            self.evaluate("(document.body.append(paper), [paper.innerText, paper.remove()][0])");
        self.devtools("Emulation.setEmulatedMedia", &json!({"media": ""}));
        text(&shown)
    }

    pub fn click(&self, selector: &str) {
        self.api.ok(
            "POST",
            &format!("{}/click", self.element(selector)),
            &json!({}),
        );
    }

    pub fn choose(&self, filter: &str, value: &str) {
        self.click(&format!("[name={filter}] [value={}]", json!(value)));
    }

    /// Pastes over what is in the search box. Typing at a driver's speed would pass Chromium's limit of 200 new
    /// addresses in ten seconds.
    pub fn search(&self, words: &str) {
        self.evaluate("document.querySelector('[name=search]').select()");
        self.devtools("Input.insertText", &json!({"text": words}));
    }

    fn element(&self, selector: &str) -> String {
        let found = self.api.ok(
            "POST",
            "/element",
            &json!({"using": "css selector", "value": selector}),
        );
        let id = found["value"].as_object().unwrap().values().next().unwrap();
        format!("/element/{}", text(id))
    }

    /// It waits for the next frame, by when the page has acted on a new address.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = format!(
            "const done = arguments[0]; requestAnimationFrame(() => setTimeout(() => done({expression})))"
        );
        self.api.ok(
            "POST",
            "/execute/async",
            &json!({"script": script, "args": []}),
        )["value"]
            .take()
    }

    /// The titles of the items that are shown under a heading.
    pub fn titles(&self, heading: &str) -> Vec<String> {
        self.under(heading, "li .title")
    }

    pub fn under(&self, heading: &str, selector: &str) -> Vec<String> {
        let position = self
            .texts("h2")
            .iter()
            .position(|it| it == heading)
            .unwrap();
        self.texts(&format!(
            "section:nth-of-type({}) :is({selector})",
            position + 1
        ))
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        let found = self.evaluate(&format!(
            "[...document.querySelectorAll({})].map(it => it.textContent)",
            json!(selector)
        ));
        list(&found).iter().map(text).collect()
    }

    pub fn press(&self, keys: &str) {
        let actions = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        self.api.ok("POST", "/actions", &json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(actions)}]}));
    }

    /// The page's policy forbids every request, and the console would show one that it refused.
    pub fn assert_console_is_empty(&self) {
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
