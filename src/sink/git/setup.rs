//! libgit2's process-wide settings: time limits, trusted certificates and trusted host keys.

use std::ffi::{CString, c_int};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::system::scratch;

/// git2 sets environment variables as it starts, so this comes before any other thread.
pub fn start() {
    git2::opts::strict_hash_verification(true);
}

/// libgit2 reads host keys only from `.ssh/known_hosts` in what it takes for the home directory, so it is given one.
fn home_with_host_keys(given: Option<&Path>) -> Result<PathBuf> {
    let usual = std::env::home_dir()
        .map(|home| home.join(".ssh/known_hosts"))
        .into_iter()
        .chain(["/etc/ssh/ssh_known_hosts".into()]);
    let text = match given {
        Some(path) => {
            fs::read_to_string(path).with_context(|| format!("cannot read the host keys in {}", path.display()))?
        }
        None => usual.filter_map(|path: PathBuf| fs::read_to_string(path).ok()).collect::<Vec<_>>().join("\n"),
    };
    // libssh2 knows no markers, so a revoked key is taken out by hand.
    let revoked: Vec<&str> = text
        .lines()
        .filter(|line| line.starts_with("@revoked"))
        .filter_map(|line| line.split_whitespace().nth(3))
        .collect();
    let keys = text.lines().filter(|line| !line.starts_with('@') && !revoked.iter().any(|key| line.contains(key)));
    let home = scratch::directory()?;
    fs::create_dir(home.join(".ssh"))?;
    fs::write(home.join(".ssh/known_hosts"), keys.map(|line| format!("{line}\n")).collect::<String>())?;
    Ok(home)
}

/// `ssh` is `Some` for an SSH remote, with the file of host keys if one was given.
#[expect(unsafe_code, reason = "libgit2 has these settings only as unsynchronised globals")]
pub fn configure(timeout: Duration, ca_file: Option<&Path>, ssh: Option<Option<&Path>>) -> Result<()> {
    let milliseconds = c_int::try_from(timeout.as_millis()).unwrap_or(c_int::MAX);
    let home = ssh
        .map(home_with_host_keys)
        .transpose()?
        .map(|home| CString::new(home.into_os_string().into_encoded_bytes()))
        .transpose()?;
    // SAFETY: no other thread uses libgit2 yet, and libgit2 copies the path before the call returns.
    unsafe {
        git2::opts::set_server_connect_timeout_in_milliseconds(milliseconds.min(30_000))?;
        git2::opts::set_server_timeout_in_milliseconds(milliseconds)?;
        if let Some(path) = ca_file {
            git2::opts::set_ssl_cert_file(path)
                .ok()
                .with_context(|| format!("cannot read certificates from {}", path.display()))?;
        }
        if let Some(home) = home {
            let code = libgit2_sys::git_libgit2_opts(libgit2_sys::GIT_OPT_SET_HOMEDIR as c_int, home.as_ptr());
            anyhow::ensure!(code == 0, "cannot hand the host keys to libgit2");
        }
    }
    Ok(())
}
