//! Signals, timeouts and limits leave nothing behind.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::support::Sandbox;
use crate::support::manifests::*;

/// A repo whose build starts a second process, notes its id, and waits until `../go` exists.
fn with_slow_build() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("app/kustomization.yaml", "resources: [web.yaml]"),
        ("app/web.yaml", &deployment("web", 3)),
    ]);
    let (id, go) = (sandbox.outside("child"), sandbox.outside("go"));
    let wait = format!("for i in $(seq 200); do [ -e {go} ] || sleep 0.1; done");
    sandbox.fake_program(
        "kustomize",
        &format!("({wait}) & echo $! > {id}.new; mv {id}.new {id}; wait"),
    );
    sandbox
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..1500 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(10));
    }
    panic!("it did not happen");
}

/// If the tests themselves run under `nohup`, a command would inherit their ignored SIGHUP.
#[expect(unsafe_code, reason = "no safe call sets how a child handles a signal")]
fn restore_hangup(command: &mut Command) {
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        });
    }
}

/// Starts a command, and returns once a file beside the working directory exists.
fn start_until(sandbox: &Sandbox, line: &str, file: &str) -> Child {
    let mut command = sandbox.line(line);
    restore_hangup(&mut command);
    let child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| sandbox.dir.with_file_name(file).exists());
    child
}

/// Sends a signal, and gives the exit code and the last words.
fn stop(sandbox: &Sandbox, child: Child, signal: &str) -> (Option<i32>, String) {
    sandbox
        .pipe(format!("kill -s {signal} {}", child.id()), "sh")
        .ok();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

fn temporary_directories(sandbox: &Sandbox) -> usize {
    std::fs::read_dir(sandbox.outside("tmp")).unwrap().count()
}

/// A process that has ended may stay a zombie, in a container where nothing reaps it.
fn has_ended(sandbox: &Sandbox) -> bool {
    let id = sandbox.read("../child");
    let status = std::fs::read_to_string(format!("/proc/{}/status", id.trim()));
    status.is_ok_and(|text| text.contains("zombie"))
        || sandbox.pipe(format!("kill -0 {id}"), "sh").code != 0
}

#[test]
fn each_signal_ends_the_renderers_and_removes_the_copy_of_the_repo() {
    for signal in ["HUP", "INT", "TERM"] {
        let sandbox = with_slow_build();
        sandbox.with_origin();
        let child = start_until(&sandbox, "pdbops push --branch budgets", "child");
        let (code, said) = stop(&sandbox, child, signal);

        assert_eq!(
            (code, said.as_str()),
            (Some(2), "error: stopped by a signal; nothing was changed\n")
        );
        assert_eq!(temporary_directories(&sandbox), 0);
        wait_until(|| has_ended(&sandbox));
    }
}

#[test]
fn under_nohup_a_closed_terminal_changes_nothing() {
    let sandbox = with_slow_build();
    let mut child = start_until(&sandbox, "nohup pdbops check", "child");
    sandbox
        .pipe(format!("kill -s HUP {}", child.id()), "sh")
        .ok();
    sandbox.write("../go", "");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_timeout_ends_the_renderer_s_children() {
    let sandbox = with_slow_build();
    sandbox
        .pdbops("check --timeout 1")
        .exits(2)
        .says("did not finish in 1 s");
    wait_until(|| has_ended(&sandbox));
}

#[test]
fn the_next_run_clears_the_directory_of_a_killed_one_and_not_of_a_running_one() {
    let sandbox = with_slow_build();
    sandbox.write("../tmp/pdbops-someone-else-s/file", "");
    let child = start_until(&sandbox, "pdbops check", "child");
    sandbox.pdbops("check -").ok();
    assert_eq!(temporary_directories(&sandbox), 2);

    sandbox
        .pipe(format!("kill -s KILL {}", child.id()), "sh")
        .ok();
    sandbox.write("../go", "");
    child.wait_with_output().unwrap();
    sandbox.pdbops("check -").ok();
    assert_eq!(sandbox.files("../tmp"), ["pdbops-someone-else-s/file"]);
}

#[test]
fn the_next_write_clears_the_files_of_a_killed_one() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.pdbops("write").ok();
    let before = sandbox.files("pdbs");
    sandbox.write("pdbs/shop/.pdbops-a1b2c3.tmp", "");
    sandbox.write("pdbs/other/.pdbops-d4e5f6.tmp", "");

    sandbox.pdbops("write").ok().says("no changes");
    assert_eq!(sandbox.files("pdbs"), before);
    assert!(!sandbox.dir.join("pdbs/other").exists());
}

#[test]
fn a_signal_during_a_push_says_that_it_may_have_landed() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.with_origin();
    sandbox.write(
        "../origin.git/hooks/post-receive",
        "#!/bin/sh\ntouch ../landed; sleep 20",
    );
    sandbox
        .run("chmod +x ../origin.git/hooks/post-receive")
        .ok();

    let child = start_until(&sandbox, "pdbops push --branch budgets", "landed");
    let (code, said) = stop(&sandbox, child, "TERM");
    assert_eq!(code, Some(2));
    assert!(
        said.contains(&format!(
            "the push of {} to budgets may have landed",
            &sandbox.tip("budgets")[..8]
        )),
        "{said}"
    );
}

#[test]
fn it_runs_with_fewer_threads_when_more_cannot_start() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    for limit in [
        "ulimit -v 1000000; RAYON_NUM_THREADS=64",
        "RUST_MIN_STACK=999999999999999999",
    ] {
        sandbox
            .pipe(format!("{limit} pdbops render"), "bash")
            .ok()
            .says("minAvailable: 2");
    }
}
