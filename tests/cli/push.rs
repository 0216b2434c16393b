//! `push`, to a local repository and to the real `git http-backend` on loopback.

use std::time::{Duration, Instant};

use crate::support::manifests::*;
use crate::support::servers::{Listener, Reply, Server, TOKEN, free_port};
use crate::support::{Run, Sandbox};

/// A repository with one Deployment, and a `push` command that reaches it over HTTP.
fn served() -> (Sandbox, Server, String) {
    let mut sandbox = Sandbox::with(&[("apps/web.yaml", &deployment("web", 3))]);
    sandbox.with_origin();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let server = Server::git(sandbox.top.path().to_owned());
    let push = format!("push apps --repo {}/origin.git", server.url);
    (sandbox, server, push)
}

fn rescale(sandbox: &Sandbox, replicas: u32) {
    sandbox.write("apps/web.yaml", deployment("web", replicas));
    sandbox.publish();
}

#[test]
fn a_branch_follows_the_manifests_with_one_commit_for_each_change() {
    for is_local in [true, false] {
        let (sandbox, _server, over_http) = served();
        let push = format!(
            "{} --branch budgets",
            if is_local { "push apps" } else { &over_http }
        );
        sandbox
            .pdbops(&format!("{push} --dry-run"))
            .ok()
            .says("+  minAvailable: 2");
        assert_eq!(sandbox.tip("budgets"), "");
        sandbox.pdbops(&push).ok().says("Pushed");
        sandbox.pdbops(&push).ok().says("Nothing was pushed");
        assert_eq!(sandbox.fetched("rev-list --count origin/budgets"), "1");
        assert_eq!(
            sandbox.git("ls-tree -r --name-only origin/budgets"),
            "pdbs/kustomization.yaml\npdbs/shop/web-pdbops.yaml"
        );

        rescale(&sandbox, 4);
        sandbox.pdbops(&push).ok();
        assert!(
            sandbox
                .fetched("log -1 origin/budgets")
                .contains("shop/web: minAvailable 2 → 3, replicas 3 → 4")
        );
        sandbox.edit("apps/web.yaml", "name: web", "name: site");
        sandbox.publish();
        sandbox.pdbops(&push).ok();
        assert_eq!(
            sandbox.fetched("ls-tree -r --name-only origin/budgets"),
            "pdbs/kustomization.yaml\npdbs/shop/site-pdbops.yaml"
        );

        let (tip, good) = (sandbox.tip("budgets"), sandbox.tip("main"));
        sandbox.edit("apps/web.yaml", "spec:", "spec: [");
        sandbox.publish();
        sandbox.pdbops(&push).exits(2).says("apps/web.yaml:");
        sandbox.git(&format!("push -q origin {good}:refs/tags/v1"));
        sandbox.pdbops(&format!("{push} --ref v1")).ok();
        assert_eq!(
            (
                sandbox.tip("budgets"),
                sandbox.git("status --porcelain"),
                sandbox.files("../tmp").len()
            ),
            (tip, String::new(), 0)
        );
    }
}

#[test]
fn a_proposal_is_its_base_plus_one_commit() {
    let (sandbox, _server, push) = served();
    let push = format!("{push} --branch proposal --base main --fix");
    sandbox.write(
        "apps/api.yaml",
        deployment("api", 2) + &budget("api", "minAvailable: 2", "api"),
    );
    sandbox.publish();
    sandbox.pdbops(&push).ok();
    let first = sandbox.tip("proposal");
    sandbox.pdbops(&push).ok().says("already proposes");
    assert_eq!(sandbox.tip("proposal"), first);

    rescale(&sandbox, 8);
    sandbox.pdbops(&push).ok();
    assert_eq!(
        sandbox.fetched("rev-parse origin/proposal^"),
        sandbox.tip("main")
    );
    assert!(
        sandbox
            .git("diff main origin/proposal -- apps")
            .contains("-  minAvailable: 2\n+  minAvailable: 1\n")
    );
    for (merge, replicas) in [("--squash", 10), ("--no-ff --no-commit", 2)] {
        sandbox.fetched(&format!("merge -q {merge} origin/proposal"));
        sandbox.publish();
        sandbox.pdbops(&push).ok().says("Nothing was pushed");
        rescale(&sandbox, replicas);
        sandbox.pdbops(&push).ok().says("Pushed");
    }
}

#[test]
fn a_person_s_work_on_a_proposal_stops_the_run() {
    let (sandbox, _server, push) = served();
    let push = format!("{push} --branch proposal --base main");
    let on_top = ["commit -q -m mine"].as_slice();
    let amended = ["commit -q --amend --no-edit"].as_slice();
    let beneath = [
        "reset -q --hard main",
        "commit -q --allow-empty -m mine",
        "cherry-pick origin/proposal",
    ]
    .as_slice();
    for (steps, replicas) in [on_top, amended, beneath].into_iter().zip(4..) {
        sandbox.pdbops(&push).ok();
        sandbox.fetched("checkout -q -B work origin/proposal");
        sandbox.write("notes.txt", "mine");
        sandbox.git("add -A");
        steps.iter().for_each(|step| drop(sandbox.git(step)));
        sandbox.git("push -q --force origin work:proposal");
        sandbox.git("checkout -q main");
        rescale(&sandbox, replicas);
        sandbox
            .pdbops(&push)
            .exits(2)
            .says("a commit that pdbops did not make")
            .says("delete proposal");
        assert_eq!(sandbox.tip("proposal"), sandbox.git("rev-parse work"));
        sandbox.git("push -q origin :proposal");
    }
    // A branch that only holds what its base has is nobody's work.
    sandbox.git("push -q origin main~2:refs/heads/proposal");
    sandbox.pdbops(&push).ok().says("Pushed");
}

#[test]
fn a_refused_push_is_never_reported_as_done() {
    let (sandbox, _server, push) = served();
    sandbox.write(
        "../origin.git/hooks/pre-receive",
        "#!/bin/sh\necho 'this branch is protected'\nexit 1\n",
    );
    sandbox.run("chmod +x ../origin.git/hooks/pre-receive").ok();
    for push in [push.as_str(), "push apps"] {
        sandbox
            .pdbops(&format!("{push} --branch budgets"))
            .exits(2)
            .says("this branch is protected")
            .says("--pull-request")
            .never_says("Done");
    }
}

#[test]
fn credentials_come_from_each_place_and_are_never_shown() {
    let (mut sandbox, server, push) = served();
    let push = format!("{push} --branch budgets -v");
    sandbox.set("PDBOPS_GIT_TOKEN", "wrong-token");
    sandbox
        .pdbops(&push)
        .exits(2)
        .says("refused the token")
        .never_says("wrong-token");
    sandbox.set("PDBOPS_GIT_TOKEN", "");
    // GitHub's token is not for this host.
    sandbox.set("GITHUB_TOKEN", TOKEN);
    sandbox.pdbops(&push).exits(2).says("asks for credentials");

    sandbox.write("../token", format!("{TOKEN}\n"));
    sandbox
        .pdbops(&format!("{push} --token-file ../token"))
        .ok()
        .never_says(TOKEN);
    sandbox
        .pdbops(&push.replace("://", &format!("://bot:{TOKEN}@")))
        .ok()
        .never_says(TOKEN);
    sandbox.write("../home/.gitconfig", "[credential]\n\thelper = store\n");
    sandbox.write(
        "../home/.git-credentials",
        server.url.replace("://", &format!("://bot:{TOKEN}@")) + "\n",
    );
    sandbox.pdbops(&push).ok().never_says(TOKEN);
    assert!(!sandbox.fetched("log origin/budgets").contains(TOKEN));
}

#[test]
fn a_token_does_not_follow_a_redirect() {
    let (sandbox, _server, _) = served();
    let heard = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
    let log = heard.clone();
    let other = Server::start(move |request| {
        log.lock()
            .unwrap()
            .push_str(request.header("Authorization"));
        Reply::json(401, &serde_json::Value::Null).header("WWW-Authenticate", "Basic realm=\"x\"")
    });
    for target in [
        other.url.clone(),
        other.url.replace("127.0.0.1", "localhost"),
    ] {
        for asks_first in [false, true] {
            let target = target.clone();
            let first = Server::start(move |request| {
                match asks_first && request.header("Authorization").is_empty() {
                    true => Reply::json(401, &serde_json::Value::Null)
                        .header("WWW-Authenticate", "Basic realm=\"x\""),
                    false => Reply::json(302, &serde_json::Value::Null).header(
                        "Location",
                        &format!("{target}{}?{}", request.path, request.query),
                    ),
                }
            });
            sandbox
                .pdbops(&format!(
                    "push apps --branch budgets --repo {}/origin.git",
                    first.url
                ))
                .exits(2);
            assert_eq!(*heard.lock().unwrap(), "");
        }
    }
}

#[test]
fn a_remote_that_does_not_answer_is_an_error_in_bounded_time() {
    let (sandbox, silent) = (Sandbox::new(), Listener::silent());
    sandbox
        .pdbops(&format!(
            "push --branch b --timeout 1 --repo http://127.0.0.1:{}/r.git",
            silent.port
        ))
        .exits(2)
        .says("did not answer in time");
    sandbox
        .pdbops(&format!(
            "push --branch b --repo http://127.0.0.1:{}/r.git",
            free_port()
        ))
        .exits(2)
        .says("check the address");
}

#[test]
fn sigterm_ends_a_run_and_leaves_nothing_behind() {
    let (sandbox, (sender, connections)) = (Sandbox::new(), std::sync::mpsc::channel());
    let silent = Listener::start(move |connection| drop(sender.send(connection)));
    let mut push = sandbox.line(&format!(
        "pdbops push --branch b --repo http://127.0.0.1:{}/r.git",
        silent.port
    ));
    let mut child = push.stderr(std::process::Stdio::null()).spawn().unwrap();
    let _held_open = connections.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(!sandbox.files("../tmp").is_empty());
    sandbox
        .pipe(format!("kill -TERM {}", child.id()), "sh")
        .ok();
    assert_eq!(
        (child.wait().unwrap().code(), sandbox.files("../tmp").len()),
        (Some(2), 0)
    );
}

#[test]
fn paths_from_the_repository_stay_in_it() {
    let (sandbox, _server, push) = served();
    sandbox.write("../private.yaml", deployment("private", 3));
    sandbox
        .run(&format!(
            "ln -s {} apps/link.yaml",
            sandbox.outside("private.yaml")
        ))
        .ok();
    sandbox.run("ln -s apps pdbs").ok();
    sandbox.publish();
    sandbox
        .pdbops(&format!("{push} --branch budgets"))
        .ok()
        .never_says("private");
    sandbox
        .pdbops(&format!("{push} --branch main"))
        .exits(2)
        .says("pdbs is a link");
    for out in ["../x", "/tmp/x", ".git/hooks"] {
        sandbox.write("pdbops.yaml", format!("out: {out}"));
        sandbox.publish();
        sandbox
            .pdbops(&format!("{push} --branch other"))
            .exits(2)
            .says("not a path in the repository");
    }
}

#[test]
fn an_unset_namespace_is_refused_and_commits_can_be_shaped() {
    let (sandbox, _server, push) = served();
    sandbox.edit("apps/web.yaml", "  namespace: shop\n", "");
    sandbox.publish();
    sandbox
        .pdbops(&format!("{push} --branch budgets"))
        .exits(2)
        .says("--default-namespace");
    sandbox.write("../message", "chore: {{ summary }}");
    sandbox.pdbops(&format!("{push} --branch budgets --default-namespace x --commit-template ../message --author-name Bot --author-email bot@example.invalid")).ok();
    assert_eq!(
        sandbox.fetched("log --format=%s/%an/%ae origin/budgets"),
        "chore: 1 budget added/Bot/bot@example.invalid"
    );
}

#[test]
fn eight_writers_race_and_no_commit_is_lost() {
    let (sandbox, _server, push) = served();
    let mut pushed = 0;
    for round in 0..10 {
        rescale(&sandbox, 4 * (round + 1));
        let runs: Vec<Run> = std::thread::scope(|scope| {
            let (sandbox, push) = (&sandbox, &push);
            let racers: Vec<_> = (0..8)
                .map(|writer| {
                    scope.spawn(move || {
                        sandbox.pdbops(&format!("{push} --branch budgets --out out-{writer}"))
                    })
                })
                .collect();
            racers
                .into_iter()
                .map(|racer| racer.join().unwrap())
                .collect()
        });
        sandbox.git("fetch -q origin");
        for (writer, run) in runs.into_iter().enumerate() {
            let stored = sandbox
                .run(&format!(
                    "git show origin/budgets:out-{writer}/shop/web-pdbops.yaml"
                ))
                .out;
            assert_eq!(
                stored.contains(&format!("minAvailable: {}\n", 3 * (round + 1))),
                run.code == 0,
                "{run:?}"
            );
            if run.code == 0 {
                pushed += 1
            } else {
                drop(run.exits(2).says("nothing was pushed"))
            }
        }
    }
    assert_eq!(
        sandbox.git("rev-list --count origin/budgets"),
        pushed.to_string()
    );
    assert!(pushed >= 10);
}

#[test]
fn a_killed_run_leaves_the_old_tip_or_the_whole_new_one() {
    let (sandbox, _server, push) = served();
    let push = format!("{push} --branch budgets -q");
    let started = Instant::now();
    sandbox.pdbops(&push).ok();
    let (whole_run, mut random) = (started.elapsed(), fastrand::Rng::with_seed(7));
    for round in 0..20 {
        let old = sandbox.tip("budgets");
        rescale(&sandbox, 4 * (round + 1));
        let mut child = sandbox
            .line(&format!("pdbops {push}"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole_run.mul_f64(random.f64() * 1.2));
        child.kill().unwrap();
        child.wait().unwrap();
        let is_new = || {
            sandbox.git("rev-parse origin/budgets^") == old
                && sandbox
                    .git("show origin/budgets:pdbs/shop/web-pdbops.yaml")
                    .contains(&format!("minAvailable: {}\n", 3 * (round + 1)))
        };
        assert!(sandbox.fetched("rev-parse origin/budgets") == old || is_new());
        sandbox.pdbops(&push).ok();
        sandbox.git("fetch -q origin");
        assert!(is_new());
    }
    sandbox.git("-C ../origin.git fsck --no-dangling");
}

#[test]
fn a_proposal_never_replaces_what_it_was_not_made_for() {
    let (sandbox, _server, push) = served();
    sandbox.git("push -q origin main:release");
    rescale(&sandbox, 4);
    sandbox
        .pdbops(&format!("{push} --branch proposal --base main"))
        .ok();
    let tip = sandbox.tip("proposal");
    sandbox
        .pdbops(&format!("{push} --branch proposal --base release"))
        .exits(2)
        .says("holds another proposal (proposal onto main, for pdbs, from the repo)");
    sandbox
        .pdbops(&format!("{push} --branch proposal --base main --out other"))
        .exits(2)
        .says("holds another proposal");
    sandbox.fetched("push -q origin origin/proposal:refs/heads/next");
    sandbox
        .pdbops(&format!("{push} --branch next --base release"))
        .exits(2);
    sandbox
        .pdbops(&format!("{push} --branch main --base release"))
        .exits(2)
        .says("swap them");
    assert_eq!(
        [sandbox.tip("proposal"), sandbox.tip("next")],
        [tip.clone(), tip]
    );
}

#[test]
fn a_proposal_s_status_file_makes_no_churn() {
    let (sandbox, _server, push) = served();
    let push = format!("{push} --branch proposal --base main --status status.json");
    sandbox.pdbops(&push).ok();
    // Times are in whole seconds.
    std::thread::sleep(Duration::from_millis(1100));
    sandbox.pdbops(&push).ok().says("already proposes");
}

#[test]
fn a_linked_config_counts_and_a_copied_branch_is_not_edited() {
    let (sandbox, _server, push) = served();
    sandbox.write("config/real.yaml", "defaults: {tolerate: 50%}");
    sandbox.write(
        "apps/api.yaml",
        deployment("api", 2) + &budget("api", "minAvailable: 2", "api"),
    );
    sandbox.run("ln -s config/real.yaml pdbops.yaml").ok();
    sandbox.publish();
    sandbox
        .pipe(deployment("web", 8), "pdbops push - --branch stream")
        .ok()
        .says("minAvailable 4");
    sandbox.git("push -q origin main:refs/heads/copy");
    sandbox
        .pdbops(&format!("{push} --branch copy --fix"))
        .ok()
        .says("this run cannot change its file");
}

#[test]
fn a_proposal_says_what_it_does_not_use_and_what_nothing_deploys() {
    let sandbox = Sandbox::with(&[
        ("prod/web.yaml", &deployment("web", 4)),
        ("dev/web.yaml", &deployment("web", 2)),
    ]);
    sandbox.with_origin();
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: prod, paths: [prod]}, {name: dev, paths: [dev]}]",
    );
    let push = "push --branch update --base main";
    sandbox
        .pdbops(push)
        .exits(2)
        .says("the pdbops.yaml here is not used");

    sandbox.publish();
    sandbox
        .pdbops(push)
        .ok()
        .never_says("not used")
        .says("that was read syncs pdbs/prod");
    let message = sandbox.fetched("log -1 origin/update");
    assert!(
        message.contains("[prod] create shop/web: minAvailable 3"),
        "{message}"
    );
}

#[test]
fn a_path_in_a_commit_message_is_no_command_to_the_forge() {
    let directory = "[skip ci] fixes #12 @team";
    let config = format!("out: '{directory}'");
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("pdbops.yaml", &config),
    ]);
    sandbox.with_origin();
    sandbox.pdbops("push --branch budgets --base main").ok();

    let message = sandbox.fetched("log -1 --format=%B origin/budgets");
    assert!(
        message.replace('\u{200b}', "").contains(directory),
        "{message}"
    );
    for command in ["[skip ci]", "#12", "@team"] {
        assert!(!message.contains(command), "{message}");
    }
}
