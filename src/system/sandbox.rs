//! Confines the programs that a piece of work starts, where the system can do that.

use std::path::PathBuf;

/// All that the programs may touch. They may open no TCP connection.
pub struct Access {
    pub run: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// A directory in which they may see the names of all files.
    pub list: PathBuf,
    pub write: Vec<PathBuf>,
}

/// `None` if the system cannot confine it, and the work is then not done. Before Linux 6.7, only files
/// are guarded, and not the network.
///
/// Landlock cannot be lifted from a thread again, so the work gets a thread of its own.
#[cfg(target_os = "linux")]
pub fn confined<T: Send>(access: &Access, work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            let status = restrict(access).ok()?;
            (status != landlock::RulesetStatus::NotEnforced).then(work)
        });
        thread.ok()?.join().ok()?
    })
}

#[cfg(not(target_os = "linux"))]
pub fn confined<T: Send>(_access: &Access, _work: impl FnOnce() -> T + Send) -> Option<T> {
    None
}

#[cfg(target_os = "linux")]
fn restrict(access: &Access) -> Result<landlock::RulesetStatus, landlock::RulesetError> {
    use landlock::{
        ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr,
        path_beneath_rules,
    };

    let everything = AccessFs::from_all(ABI::V4);
    let reading = AccessFs::ReadFile | AccessFs::ReadDir;
    let status = Ruleset::default()
        .handle_access(everything)?
        .handle_access(AccessNet::from_all(ABI::V4))?
        .create()?
        .add_rules(path_beneath_rules(&access.run, reading | AccessFs::Execute))?
        .add_rules(path_beneath_rules(&access.read, reading))?
        .add_rules(path_beneath_rules([&access.list], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(
            &access.write,
            everything & !AccessFs::Execute,
        ))?
        .restrict_self()?;
    Ok(status.ruleset)
}
