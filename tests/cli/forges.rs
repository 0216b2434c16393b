//! Pull requests and comments against mocks of GitHub and GitLab, written from their API references.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::manifests::*;
use crate::support::servers::{Reply, Request, Server, TOKEN, git_backend};

#[derive(Default)]
struct Forge {
    is_gitlab: bool,
    pulls: Vec<Value>,
    comments: Vec<Value>,
    writes: u32,
    /// How many of the next requests meet the rate limit.
    limited: u32,
    /// The next pull request is created, but its answer is lost.
    loses_answer: bool,
    /// Whether the token is an App's, which may not ask whose it is.
    is_app: bool,
    /// The JWTs that were presented.
    jwts: Vec<String>,
}

impl Forge {
    fn answer(&mut self, request: &Request) -> Reply {
        let (root, repository, probe) = if self.is_gitlab {
            ("/api/v4", "/projects/ops%2Ffleet/", "/version")
        } else {
            ("/api/v3", "/repos/ops/fleet/", "/meta")
        };
        let path = request.path.split_once(root).unwrap_or_default().1;
        let error = |status, message: &str| Reply::json(status, &json!({"message": message}));
        if let Some(jwt) = request.header("Authorization").strip_prefix("Bearer ey") {
            self.jwts.push(format!("ey{jwt}"));
            return match path {
                "/repos/ops/fleet/installation" => Reply::json(200, &json!({"id": 9})),
                "/app/installations/9/access_tokens" => Reply::json(201, &json!({"token": TOKEN})),
                _ => error(404, "Not Found"),
            };
        }
        if request.header("Authorization") != format!("Bearer {TOKEN}") {
            return if path == probe || path.starts_with(repository) {
                error(401, "Bad credentials")
            } else {
                error(404, "Not Found")
            };
        } else if self.limited > 0 {
            self.limited -= 1;
            return error(if self.is_gitlab { 429 } else { 403 }, "rate limit")
                .header("Retry-After", "1");
        }
        match (path, self.is_app) {
            ("/user", false) => return Reply::json(200, &json!({"id": 1})),
            ("/user", true) => return error(403, "Resource not accessible by integration"),
            _ => {}
        }
        self.writes += u32::from(request.method != "GET");
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let parts: Vec<&str> = path
            .strip_prefix(repository)
            .unwrap_or_default()
            .split('/')
            .collect();
        let number = |text: &str| text.parse::<usize>().unwrap() - 1;
        match (self.is_gitlab, request.method.as_str(), &parts[..]) {
            (false, "GET", ["pulls"]) | (true, "GET", ["merge_requests"]) => {
                assert_eq!(
                    request
                        .parameter(if self.is_gitlab {
                            "source_branch"
                        } else {
                            "head"
                        })
                        .unwrap(),
                    if self.is_gitlab {
                        "proposal"
                    } else {
                        "ops:proposal"
                    }
                );
                page(
                    request,
                    self.pulls
                        .iter()
                        .filter(|pull| pull["state"] == request.parameter("state").unwrap())
                        .cloned()
                        .collect(),
                )
            }
            (false, "POST", ["pulls"]) | (true, "POST", ["merge_requests"]) => self.create(body),
            (false, "PATCH", ["pulls", n]) | (true, "PUT", ["merge_requests", n]) => {
                let pull = self.pulls[number(n)].as_object_mut().unwrap();
                pull.extend(body.as_object().unwrap().clone());
                pull.extend(
                    (body["state_event"] == "close").then(|| ("state".to_owned(), json!("closed"))),
                );
                Reply::json(200, &self.pulls[number(n)])
            }
            (false, "POST", ["issues", n, "labels"]) => {
                self.pulls[number(n)]["add_labels"] = body["labels"][0].clone();
                Reply::json(200, &json!([{"name": body["labels"][0]}]))
            }
            (false, "GET", ["issues", "7", "comments"])
            | (true, "GET", ["merge_requests", "7", "notes"]) => {
                page(request, self.comments.clone())
            }
            (false, "POST", ["issues", "7", "comments"])
            | (true, "POST", ["merge_requests", "7", "notes"]) => {
                self.comments
                    .push(json!({"id": self.comments.len() + 1, "body": body["body"], self.author_key(): {"id": 1, "type": "Bot"}}));
                Reply::json(201, self.comments.last().unwrap())
            }
            (false, "PATCH", ["issues", "comments", id])
            | (true, "PUT", ["merge_requests", "7", "notes", id]) => {
                self.comments[number(id)]["body"] = body["body"].clone();
                Reply::json(200, &self.comments[number(id)])
            }
            _ => error(404, "Not Found"),
        }
    }

    fn author_key(&self) -> &'static str {
        if self.is_gitlab { "author" } else { "user" }
    }

    fn create(&mut self, mut pull: Value) -> Reply {
        let open = if self.is_gitlab { "opened" } else { "open" };
        if self.pulls.iter().any(|pull| pull["state"] == open) {
            return Reply::json(
                if self.is_gitlab { 409 } else { 422 },
                &json!({"message": ["already exists"]}),
            );
        }
        pull["state"] = open.into();
        pull[if self.is_gitlab { "iid" } else { "number" }] = (self.pulls.len() + 1).into();
        for side in ["head", "base"].into_iter().filter(|_| !self.is_gitlab) {
            pull[side] = json!({"ref": pull[side], "repo": {"id": 1}});
        }
        self.pulls.push(pull.clone());
        if std::mem::take(&mut self.loses_answer) {
            Reply::json(502, &Value::Null)
        } else {
            Reply::json(201, &pull)
        }
    }
}

fn page(request: &Request, all: Vec<Value>) -> Reply {
    let number = |name, default| {
        request
            .parameter(name)
            .map_or(default, |text| text.parse::<usize>().unwrap())
    };
    let (size, page) = (number("per_page", 20).min(100), number("page", 1));
    let reply = Reply::json(
        200,
        &all.iter()
            .skip(size * (page - 1))
            .take(size)
            .cloned()
            .collect(),
    );
    if all.len() > size * page {
        reply.header("Link", &format!("<?page={}>; rel=\"next\"", page + 1))
    } else {
        reply
    }
}

fn start(is_gitlab: bool) -> (Sandbox, Server, Arc<Mutex<Forge>>) {
    start_under("", is_gitlab)
}

/// `prefix` is the path that the forge is served under.
fn start_under(prefix: &'static str, is_gitlab: bool) -> (Sandbox, Server, Arc<Mutex<Forge>>) {
    let mut sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("other.yaml", &deployment("other", 1)),
        ("../ops/.keep", ""),
    ]);
    let bare = sandbox.with_origin();
    sandbox.run(&format!("ln -s {bare} ../ops/fleet.git")).ok();
    sandbox.run("ln -s . ../gitlab").ok();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let forge = Arc::new(Mutex::new(Forge {
        is_gitlab,
        ..Forge::default()
    }));
    let (state, root) = (forge.clone(), sandbox.top.path().to_owned());
    let server = Server::start(move |request| {
        if request.path.starts_with(&format!("{prefix}/api/")) {
            state.lock().unwrap().answer(request)
        } else if request.path.contains("/api/") {
            Reply::json(404, &Value::Null)
        } else {
            git_backend(&root, request)
        }
    });
    (sandbox, server, forge)
}

#[test]
fn a_pull_request_is_opened_updated_left_alone_and_closed() {
    for is_gitlab in [false, true] {
        let (sandbox, server, forge) = start(is_gitlab);
        let push = format!(
            "push --repo {}/ops/fleet.git --branch proposal --base main --pull-request --label budgets",
            server.url
        );
        let pulls = || forge.lock().unwrap().pulls.clone();
        let rescale = |replicas| {
            sandbox.write("web.yaml", deployment("web", replicas));
            sandbox.publish();
            sandbox.pdbops(&push).ok()
        };
        *forge.lock().unwrap() = Forge {
            is_gitlab,
            limited: 1,
            loses_answer: true,
            ..Forge::default()
        };
        sandbox.pdbops(&push).ok().says("Opened pull request");
        assert_eq!(
            (&pulls()[0]["title"], &pulls()[0]["add_labels"]),
            (
                &json!("Update disruption budgets: 1 budget added"),
                &json!("budgets")
            )
        );

        let writes = forge.lock().unwrap().writes;
        sandbox.pdbops(&push).ok().says("Up to date");
        assert_eq!(forge.lock().unwrap().writes, writes);
        rescale(8).says("Updated pull request");
        assert!(
            pulls()[0][if is_gitlab { "description" } else { "body" }]
                .as_str()
                .unwrap()
                .contains("minAvailable 6, for 8 replicas")
        );
        // Another output directory's run has nothing to propose, but this pull request is not its own.
        sandbox
            .pdbops(&format!("{push} --out other -n none"))
            .ok()
            .never_says("Closed");
        rescale(1).says("Closed pull request");
        rescale(2).says("Opened pull request");

        sandbox.fetched("merge -q --squash origin/proposal");
        forge.lock().unwrap().pulls[1]["state"] = "merged".into();
        rescale(2).never_says("pull request");
        assert_eq!(
            pulls()
                .iter()
                .map(|pull| &pull["state"])
                .collect::<Vec<_>>(),
            ["closed", "merged"]
        );
    }
}

#[test]
fn one_comment_is_kept_among_many() {
    for is_gitlab in [false, true] {
        let (mut sandbox, server, forge) = start(is_gitlab);
        let project = format!("{}/ops/fleet", server.url);
        let on_gitlab = [
            ("CI_SERVER_URL", &*server.url),
            ("CI_PROJECT_URL", &project),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("GITLAB_TOKEN", TOKEN),
        ];
        let on_github = [
            ("GITHUB_SERVER_URL", &*server.url),
            ("GITHUB_REPOSITORY", "ops/fleet"),
            ("GITHUB_REF", "refs/pull/7/merge"),
            ("GITHUB_TOKEN", TOKEN),
        ];
        sandbox.env.clear();
        if is_gitlab { on_gitlab } else { on_github }
            .iter()
            .for_each(|(name, value)| sandbox.set(name, value));
        forge.lock().unwrap().comments = (1..=150)
            .map(|id| json!({"id": id, "body": "looks good"}))
            .collect();

        sandbox
            .pdbops("plan --comment")
            .ok()
            .says("Added a comment");
        sandbox.pdbops("plan --comment").ok().says("up to date");
        sandbox.write("web.yaml", deployment("web", 8));
        sandbox
            .pdbops("plan --comment")
            .ok()
            .says("Updated the comment");
        let comments = forge.lock().unwrap().comments.clone();
        assert!(
            comments.len() == 151
                && comments[150]["body"]
                    .as_str()
                    .unwrap()
                    .contains("minAvailable 6")
        );
        sandbox.set("PDBOPS_GIT_TOKEN", "expired-token");
        sandbox
            .pdbops("plan --comment")
            .exits(2)
            .says("HTTP 401: Bad credentials")
            .never_says("expired-token");
    }
}

fn proposing_to(server: &Server) -> String {
    format!(
        "push --repo {}/ops/fleet.git --branch proposal --base main --pull-request",
        server.url
    )
}

#[test]
fn a_draft_stays_a_draft_and_a_closed_one_stays_closed_until_its_content_changes() {
    for is_gitlab in [false, true] {
        let (sandbox, server, forge) = start(is_gitlab);
        let push = proposing_to(&server);
        sandbox.pdbops(&push).ok();
        forge.lock().unwrap().pulls[0]["title"] = "[Draft] Not before Monday".into();
        sandbox.pdbops(&push).ok().says("Updated pull request");
        assert_eq!(
            forge.lock().unwrap().pulls[0]["title"],
            "[Draft] Update disruption budgets: 1 budget added"
        );
        sandbox.pdbops(&push).ok().says("Up to date");

        forge.lock().unwrap().pulls[0]["state"] = "closed".into();
        sandbox.write("README.md", "The base moves on.");
        sandbox.publish();
        sandbox.pdbops(&push).ok().says("Left closed");

        for (replicas, action) in [(8, "Opened"), (1, "Closed"), (8, "Opened")] {
            sandbox.write("web.yaml", deployment("web", replicas));
            sandbox.publish();
            sandbox
                .pdbops(&push)
                .ok()
                .says(&format!("{action} pull request"));
        }
    }
}

#[test]
fn someone_else_s_comment_with_our_marker_is_left_alone() {
    for (is_gitlab, is_app) in [(false, false), (false, true), (true, false)] {
        let (sandbox, server, forge) = start(is_gitlab);
        forge.lock().unwrap().is_app = is_app;
        let comment = format!("plan --comment --pr 7 --repo {}/ops/fleet.git", server.url);
        sandbox.pdbops(&comment).ok();
        let key = forge.lock().unwrap().author_key();
        forge.lock().unwrap().comments[0][key] = json!({"id": 2, "type": "User"});
        let theirs = forge.lock().unwrap().comments[0].clone();

        sandbox.write("web.yaml", deployment("web", 8));
        sandbox.pdbops(&comment).ok().says("Added a comment");
        sandbox.pdbops(&comment).ok().says("up to date");
        assert_eq!(forge.lock().unwrap().comments[0], theirs);
    }
}

#[test]
fn gitlab_may_be_served_under_a_path() {
    let (sandbox, server, _) = start_under("/gitlab", true);
    let push = proposing_to(&server).replace("/ops/", "/gitlab/ops/");
    sandbox.pdbops(&push).ok().says("Opened pull request");
    for flags in [
        "--forge gitlab".to_owned(),
        format!("--forge-url {}/gitlab/api/v4", server.url),
    ] {
        sandbox
            .pdbops(&format!("{push} {flags}"))
            .ok()
            .says("Up to date");
    }
}

#[test]
fn a_github_app_signs_in_with_its_key() {
    let (mut sandbox, server, forge) = start(false);
    sandbox.env.clear();
    sandbox
        .run("openssl genrsa -traditional -out ../app.pem 2048")
        .ok();
    let push = format!(
        "{} --github-app-id 12345 --github-app-key",
        proposing_to(&server)
    );
    let run = sandbox
        .pdbops(&format!("{push} ../app.pem -v"))
        .ok()
        .says("Opened pull request");

    let jwt = forge.lock().unwrap().jwts.pop().unwrap();
    run.never_says(TOKEN).never_says(&jwt);
    let (message, signature) = jwt.rsplit_once('.').unwrap();
    sandbox.write(
        "../signature",
        BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap(),
    );
    sandbox
        .pipe(
            message,
            "openssl dgst -sha256 -prverify ../app.pem -signature ../signature",
        )
        .ok();
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(message.split('.').nth(1).unwrap())
        .unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(claims["iss"], "12345");
    assert_eq!(
        claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(),
        600
    );

    sandbox
        .pdbops(&format!("{push} web.yaml"))
        .exits(2)
        .says("is not an RSA private key");
    let elsewhere = push.replace("fleet.git", "other.git");
    sandbox
        .pdbops(&format!("{elsewhere} ../app.pem"))
        .exits(2)
        .says("that it is installed on the repository");
}
