//! Pull requests and comments against mocks of GitHub and GitLab, written from their API references.

use std::sync::{Arc, Mutex};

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
}

impl Forge {
    fn answer(&mut self, request: &Request) -> Reply {
        let (root, repository, probe) = if self.is_gitlab {
            ("/api/v4", "/projects/ops%2Ffleet/", "/version")
        } else {
            ("/api/v3", "/repos/ops/fleet/", "/meta")
        };
        let path = request.path.strip_prefix(root).unwrap_or_default();
        let error = |status, message: &str| Reply::json(status, &json!({"message": message}));
        if request.header("Authorization") != format!("Bearer {TOKEN}") {
            return if path == probe || path.starts_with(repository) {
                error(401, "Bad credentials")
            } else {
                error(404, "Not Found")
            };
        } else if self.limited > 0 {
            self.limited -= 1;
            return error(if self.is_gitlab { 429 } else { 403 }, "rate limit").header("Retry-After", "1");
        }
        self.writes += u32::from(request.method != "GET");
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let parts: Vec<&str> = path.strip_prefix(repository).unwrap_or_default().split('/').collect();
        let number = |text: &str| text.parse::<usize>().unwrap() - 1;
        match (self.is_gitlab, request.method.as_str(), &parts[..]) {
            (false, "GET", ["pulls"]) | (true, "GET", ["merge_requests"]) => {
                assert_eq!(
                    request.parameter(if self.is_gitlab { "source_branch" } else { "head" }).unwrap(),
                    if self.is_gitlab { "proposal" } else { "ops:proposal" }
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
                pull.extend((body["state_event"] == "close").then(|| ("state".to_owned(), json!("closed"))));
                Reply::json(200, &self.pulls[number(n)])
            }
            (false, "POST", ["issues", n, "labels"]) => {
                self.pulls[number(n)]["add_labels"] = body["labels"][0].clone();
                Reply::json(200, &json!([{"name": body["labels"][0]}]))
            }
            (false, "GET", ["issues", "7", "comments"]) | (true, "GET", ["merge_requests", "7", "notes"]) => {
                page(request, self.comments.clone())
            }
            (false, "POST", ["issues", "7", "comments"]) | (true, "POST", ["merge_requests", "7", "notes"]) => {
                self.comments.push(json!({"id": self.comments.len() + 1, "body": body["body"]}));
                Reply::json(201, self.comments.last().unwrap())
            }
            (false, "PATCH", ["issues", "comments", id]) | (true, "PUT", ["merge_requests", "7", "notes", id]) => {
                self.comments[number(id)]["body"] = body["body"].clone();
                Reply::json(200, &self.comments[number(id)])
            }
            _ => error(404, "Not Found"),
        }
    }

    fn create(&mut self, mut pull: Value) -> Reply {
        let open = if self.is_gitlab { "opened" } else { "open" };
        if self.pulls.iter().any(|pull| pull["state"] == open) {
            return Reply::json(if self.is_gitlab { 409 } else { 422 }, &json!({"message": ["already exists"]}));
        }
        pull["state"] = open.into();
        pull[if self.is_gitlab { "iid" } else { "number" }] = (self.pulls.len() + 1).into();
        for side in ["head", "base"].into_iter().filter(|_| !self.is_gitlab) {
            pull[side] = json!({"ref": pull[side], "repo": {"id": 1}});
        }
        self.pulls.push(pull.clone());
        if std::mem::take(&mut self.loses_answer) { Reply::json(502, &Value::Null) } else { Reply::json(201, &pull) }
    }
}

fn page(request: &Request, all: Vec<Value>) -> Reply {
    let number = |name, default| request.parameter(name).map_or(default, |text| text.parse::<usize>().unwrap());
    let (size, page) = (number("per_page", 20).min(100), number("page", 1));
    let reply = Reply::json(200, &all.iter().skip(size * (page - 1)).take(size).cloned().collect());
    if all.len() > size * page { reply.header("Link", &format!("<?page={}>; rel=\"next\"", page + 1)) } else { reply }
}

fn start(is_gitlab: bool) -> (Sandbox, Server, Arc<Mutex<Forge>>) {
    let mut sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("other.yaml", &deployment("other", 1)),
        ("../ops/.keep", ""),
    ]);
    let bare = sandbox.with_origin();
    sandbox.run(&format!("ln -s {bare} ../ops/fleet.git")).ok();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let forge = Arc::new(Mutex::new(Forge { is_gitlab, ..Forge::default() }));
    let (state, root) = (forge.clone(), sandbox.top.path().to_owned());
    let server = Server::start(move |request| {
        if request.path.starts_with("/api/") {
            state.lock().unwrap().answer(request)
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
        *forge.lock().unwrap() = Forge { is_gitlab, limited: 1, loses_answer: true, ..Forge::default() };
        sandbox.pdbops(&push).ok().says("Opened pull request");
        assert_eq!(
            (&pulls()[0]["title"], &pulls()[0]["add_labels"]),
            (&json!("Update disruption budgets: 1 budget added"), &json!("budgets"))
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
        sandbox.pdbops(&format!("{push} --out other -n none")).ok().never_says("Closed");
        rescale(1).says("Closed pull request");
        rescale(2).says("Opened pull request");

        sandbox.fetched("merge -q --squash origin/proposal");
        forge.lock().unwrap().pulls[1]["state"] = "merged".into();
        rescale(2).never_says("pull request");
        assert_eq!(pulls().iter().map(|pull| &pull["state"]).collect::<Vec<_>>(), ["closed", "merged"]);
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
        if is_gitlab { on_gitlab } else { on_github }.iter().for_each(|(name, value)| sandbox.set(name, value));
        forge.lock().unwrap().comments = (1..=150).map(|id| json!({"id": id, "body": "looks good"})).collect();

        sandbox.pdbops("plan --comment").ok().says("Added a comment");
        sandbox.pdbops("plan --comment").ok().says("up to date");
        sandbox.write("web.yaml", deployment("web", 8));
        sandbox.pdbops("plan --comment").ok().says("Updated the comment");
        let comments = forge.lock().unwrap().comments.clone();
        assert!(comments.len() == 151 && comments[150]["body"].as_str().unwrap().contains("minAvailable 6"));
        sandbox.set("PDBOPS_GIT_TOKEN", "expired-token");
        sandbox.pdbops("plan --comment").exits(2).says("HTTP 401: Bad credentials").never_says("expired-token");
    }
}
