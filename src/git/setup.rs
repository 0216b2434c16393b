//! libgit2's process-wide settings: time limits, trusted certificates and trusted host keys.

use std::ffi::{CString, c_int};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use git2::opts;
use libgit2_sys::{GIT_OPT_SET_HOMEDIR, git_libgit2_opts};

use super::address::{Address, Transport};
use crate::system::scratch;

const MAX_CONNECT_TIMEOUT_MS: c_int = 30_000;

/// Starts libgit2. Call this before starting any thread, because git2 sets environment variables
/// as it starts.
pub fn start() {
    opts::strict_hash_verification(true);
}

/// Prepares libgit2 to connect to `address`. Call this before any other thread uses libgit2.
///
/// `known_hosts` replaces the usual files of host keys, and is read only for an SSH address.
#[expect(
    unsafe_code,
    reason = "libgit2 has these settings only as unsynchronised globals"
)]
pub fn configure(
    timeout: Duration,
    ca_file: Option<&Path>,
    address: &Address,
    known_hosts: Option<&Path>,
) -> Result<()> {
    let timeout_ms = c_int::try_from(timeout.as_millis()).unwrap_or(c_int::MAX);
    let home = match address.transport {
        Transport::Ssh => Some(home_with_host_keys(known_hosts)?),
        Transport::Http | Transport::Local => None,
    };

    // SAFETY: no other thread uses libgit2 yet, and libgit2 copies each path before it returns.
    unsafe {
        opts::set_server_connect_timeout_in_milliseconds(timeout_ms.min(MAX_CONNECT_TIMEOUT_MS))?;
        opts::set_server_timeout_in_milliseconds(timeout_ms)?;

        if let Some(path) = ca_file {
            opts::set_ssl_cert_file(path)
                .ok()
                .with_context(|| format!("cannot read certificates from {}", path.display()))?;
        }
        if let Some(home) = home {
            let code = git_libgit2_opts(GIT_OPT_SET_HOMEDIR as c_int, home.as_ptr());
            ensure!(code == 0, "cannot hand the host keys to libgit2");
        }
    }
    Ok(())
}

/// libgit2 reads host keys only from `.ssh/known_hosts` in the home directory. So we make a
/// temporary home directory for it, which holds exactly the keys that we trust.
fn home_with_host_keys(known_hosts: Option<&Path>) -> Result<CString> {
    let keys = match known_hosts {
        Some(path) => fs::read_to_string(path)
            .with_context(|| format!("cannot read the host keys in {}", path.display()))?,
        None => default_host_keys(),
    };

    let home = scratch::directory()?;
    fs::create_dir(home.join(".ssh"))?;
    fs::write(home.join(".ssh/known_hosts"), without_markers(&keys))?;
    Ok(CString::new(home.into_os_string().into_encoded_bytes())?)
}

/// The user's `known_hosts` and the system's, as far as they can be read.
fn default_host_keys() -> String {
    let user_file = env::home_dir().map(|home| home.join(".ssh/known_hosts"));
    let system_file = PathBuf::from("/etc/ssh/ssh_known_hosts");

    let files = user_file.into_iter().chain([system_file]);
    let texts: Vec<String> = files
        .filter_map(|path| fs::read_to_string(path).ok())
        .collect();
    texts.join("\n")
}

/// libssh2 does not understand the markers `@revoked` and `@cert-authority`. So we drop the lines
/// that have one, and also every other line that holds a revoked key.
fn without_markers(known_hosts: &str) -> String {
    // Such a line reads `@revoked HOSTS TYPE KEY`.
    let revoked_keys: Vec<&str> = known_hosts
        .lines()
        .filter(|line| line.starts_with("@revoked"))
        .filter_map(|line| line.split_whitespace().nth(3))
        .collect();

    let mut trusted = String::new();
    for line in known_hosts.lines() {
        let is_revoked = revoked_keys.iter().any(|key| line.contains(key));
        if !line.starts_with('@') && !is_revoked {
            trusted += line;
            trusted += "\n";
        }
    }
    trusted
}
