//! Moves a branch of the remote, but only if nobody else has moved it first.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use git2::{Oid, PushOptions, PushUpdate, RemoteCallbacks, RemoteRedirect};

use super::Remote;
use crate::git::branch_ref;
use crate::system::failure::failure;
use crate::system::process::{self, Fault};
use crate::system::progress;

/// How many bytes of the server's own output, such as a hook's, an error quotes.
const MAX_SERVER_OUTPUT: usize = 600;

pub struct BranchUpdate<'a> {
    pub branch: &'a str,
    /// The commit that the branch must still be at; `None` if it must not exist yet.
    pub from: Option<Oid>,
    pub to: Oid,
    pub mode: PushMode,
}

#[derive(Clone, Copy)]
pub enum PushMode {
    FastForward,
    /// The new commit need not descend from the old one.
    Force,
}

impl BranchUpdate<'_> {
    fn refspec(&self) -> String {
        format!("{}:{}", self.to, branch_ref(self.branch))
    }

    /// Does what `git push --force-with-lease` does, which libgit2 lacks.
    fn check_lease(&self, negotiated: &[PushUpdate]) -> Result<(), git2::Error> {
        // A branch that does not exist has the zero id.
        let expected = self.from.unwrap_or(Oid::ZERO_SHA1);
        if negotiated.iter().any(|update| update.src() != expected) {
            return Err(git2::Error::from_str("the branch has moved"));
        }
        Ok(())
    }
}

impl Remote<'_> {
    /// Pushes the update. An error means only that we did not see it succeed: the branch may have
    /// moved even so, if the server's answer was lost.
    pub fn push(&self, update: &BranchUpdate) -> Result<()> {
        let _step = progress::step(format!("pushing {}", update.branch));
        if self.local.is_some() {
            self.push_with_git(update)
        } else {
            self.push_over_network(update)
        }
    }

    fn push_over_network(&self, update: &BranchUpdate) -> Result<()> {
        let mut refusal = Some("it did not confirm the update".to_owned());
        let mut server_output = Vec::new();

        let mut callbacks = self.credentials.callbacks();
        callbacks.push_negotiation(|negotiated| update.check_lease(negotiated));
        // libgit2 returns `Ok` for a push that the server refuses. Only this callback learns the
        // result: no status means that the server accepted the update.
        callbacks.push_update_reference(|_, status| {
            refusal = status.map(str::to_owned);
            Ok(())
        });
        callbacks.sideband_progress(|bytes| {
            server_output.extend_from_slice(bytes);
            server_output.truncate(MAX_SERVER_OUTPUT);
            true
        });
        self.send(update, callbacks)?;

        let Some(status) = refusal else {
            return Ok(());
        };
        let reason = format!("{status} {}", String::from_utf8_lossy(&server_output));
        Err(self.refused_push(update.branch, &reason))
    }

    fn send(&self, update: &BranchUpdate, callbacks: RemoteCallbacks) -> Result<()> {
        let refspec = match update.mode {
            PushMode::FastForward => update.refspec(),
            PushMode::Force => format!("+{}", update.refspec()),
        };
        let mut options = PushOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(self.proxy_options())
            .custom_headers(&self.credentials.headers())
            .follow_redirects(RemoteRedirect::None);

        let started = Instant::now();
        self.repo
            .remote_anonymous(self.url())?
            .push(&[refspec], Some(&mut options))
            .map_err(|error| self.explain(&error, started))
    }

    /// Pushes to a local path. libgit2's local transport skips the repository's hooks, and
    /// overwrites another push that races with it, so we have git itself do this.
    fn push_with_git(&self, update: &BranchUpdate) -> Result<()> {
        let expected = update.from.map(|id| id.to_string()).unwrap_or_default();
        let lease = format!(
            "--force-with-lease={}:{expected}",
            branch_ref(update.branch)
        );

        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(&self.directory)
            .args(["push", "--quiet", "--no-verify", &lease, "--"])
            .arg(fs::canonicalize(self.url())?)
            .arg(update.refspec());

        match process::run(&mut git, self.timeout) {
            Ok(_) => Ok(()),
            Err(Fault::NotInstalled) => Err(failure(
                "pushing to a local repository needs git",
                "install git, or give `--repo` as a URL",
            )),
            Err(fault) => {
                let stderr = fault.to_string();
                Err(self.refused_push(update.branch, &refusal_reason(&stderr)))
            }
        }
    }

    fn refused_push(&self, branch: &str, reason: &str) -> anyhow::Error {
        let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
        failure(
            format!("{} refused the push to {branch}: {reason}", self.url()),
            "if the branch is protected, let this account push to it, \
             or propose the change with `--base` and `--pull-request`",
        )
    }
}

/// The lines of `git push`'s errors that give the reason: the rejected ref's status and the output
/// of hooks. The others are general hints.
fn refusal_reason(stderr: &str) -> String {
    if stderr.lines().count() == 1 {
        return stderr.to_owned();
    }
    let reasons: Vec<&str> = stderr
        .lines()
        .filter(|line| line.starts_with(" !") || line.starts_with("remote:"))
        .take(3)
        .collect();
    reasons.join(" ")
}
