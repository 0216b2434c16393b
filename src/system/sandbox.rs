//! Confines the programs that a piece of work starts, where the system can do that.

use std::io;
use std::path::PathBuf;

/// All that the programs may touch. They may open no TCP connection.
pub struct Access {
    pub run: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

/// Landlock cannot be lifted from a thread again, so the work gets a thread of its own. A kernel that
/// lacks Landlock, or a part of it, confines as much as it can.
#[cfg(target_os = "linux")]
pub fn confined<T: Send>(access: &Access, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            restrict(access).map_err(io::Error::other)?;
            Ok(work())
        })?;
        thread
            .join()
            .map_err(|_| io::Error::other("a thread failed"))?
    })
}

#[cfg(not(target_os = "linux"))]
pub fn confined<T: Send>(_access: &Access, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(work())
}

#[cfg(target_os = "linux")]
fn restrict(access: &Access) -> Result<(), landlock::RulesetError> {
    use landlock::{
        ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr,
        path_beneath_rules,
    };

    let everything = AccessFs::from_all(ABI::V4);
    let reading = AccessFs::ReadFile | AccessFs::ReadDir;
    Ruleset::default()
        .handle_access(everything)?
        .handle_access(AccessNet::from_all(ABI::V4))?
        .create()?
        .add_rules(path_beneath_rules(&access.run, reading | AccessFs::Execute))?
        .add_rules(path_beneath_rules(&access.read, reading))?
        .add_rules(path_beneath_rules(
            &access.write,
            everything & !AccessFs::Execute,
        ))?
        .restrict_self()?;
    Ok(())
}
