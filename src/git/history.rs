//! The recent commits of a remote branch, fetched only as far back as they are needed.

use anyhow::Result;
use git2::{Oid, Repository};

use super::branch_ref;
use super::remote::{Depth, Remote};
use super::snapshot::Snapshot;

/// Each fetch goes this many times as deep as the one before.
const GROWTH: i32 = 4;
const DEEPEST: i32 = 1 << 14;

pub struct History<'r> {
    /// It holds the tip.
    pub remote: &'r Remote<'r>,
    pub branch: &'r str,
    pub tip: Oid,
}

enum Reach {
    /// From the tip to the commit that was the tip at that time.
    Commits(Vec<Oid>),
    BranchIsYounger,
    NeedsMoreHistory,
}

impl History<'_> {
    /// Visits each commit that the branch has been at since `time`, in seconds since 1970. Returns
    /// false, with no visit, if the branch did not exist yet.
    pub fn visit_since(&self, time: i64, mut visit: impl FnMut(&Snapshot)) -> Result<bool> {
        let (mut deeper, mut tip, mut depth) = (None, self.tip, 1);
        loop {
            let repo = &deeper.as_ref().unwrap_or(self.remote).repo;
            match reach(repo, tip, time)? {
                Reach::Commits(ids) => {
                    for id in ids {
                        visit(&Snapshot::of(repo, Some(id))?);
                    }
                    return Ok(true);
                }
                Reach::NeedsMoreHistory if depth < DEEPEST => depth *= GROWTH,
                Reach::NeedsMoreHistory | Reach::BranchIsYounger => return Ok(false),
            }

            let remote = self.remote.open_again()?;
            tip = remote.fetch(&[&branch_ref(self.branch)], Depth::Commits(depth))?[0];
            deeper = Some(remote);
        }
    }
}

/// It follows first parents, so a merged proposal counts from its merge.
fn reach(repo: &Repository, tip: Oid, time: i64) -> Result<Reach> {
    let (mut ids, mut commit) = (Vec::new(), repo.find_commit(tip)?);
    loop {
        ids.push(commit.id());
        if commit.time().seconds() <= time {
            return Ok(Reach::Commits(ids));
        }
        // In a shallow repository, only the raw header still lists the parents.
        let Ok(parent) = commit.header_field_bytes("parent") else {
            return Ok(Reach::BranchIsYounger);
        };
        match repo.find_commit(String::from_utf8_lossy(&parent).parse()?) {
            Ok(earlier) => commit = earlier,
            Err(_) => return Ok(Reach::NeedsMoreHistory),
        }
    }
}
