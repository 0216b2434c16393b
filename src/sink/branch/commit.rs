//! Makes a commit, signed or not, with no work tree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{Oid, Repository, Signature};
use secrecy::ExposeSecret;
use ssh_key::{HashAlg, LineEnding, PrivateKey, SshSig};

use crate::engine::change::Change;
use crate::git::credentials::passphrase;
use crate::git::snapshot::Snapshot;
use crate::system::failure::failure;
use crate::text::paths;

/// The author of our commits, who is also their committer.
pub struct Author {
    name: String,
    email: String,
    signing_key: Option<PrivateKey>,
}

impl Author {
    /// Checks the name, the address and the key, so that mistakes show before any work.
    pub fn new(name: &str, email: &str, signing_key: Option<&Path>) -> Result<Self> {
        if let Err(error) = Signature::now(name, email) {
            return Err(failure(
                format!("the author is not valid: {}", error.message()),
                "check `--author-name` and `--author-email`",
            ));
        }
        Ok(Self {
            name: name.to_owned(),
            email: email.to_owned(),
            signing_key: signing_key.map(read_signing_key).transpose()?,
        })
    }
}

fn read_signing_key(path: &Path) -> Result<PrivateKey> {
    let shown = path.display();
    let unusable = |cause, help| failure(format!("cannot sign with {shown}: {cause}"), help);

    let bytes = fs::read(path).with_context(|| format!("cannot read the signing key {shown}"))?;
    let Ok(key) = PrivateKey::from_openssh(bytes) else {
        return Err(unusable(
            "it is not an OpenSSH private key",
            "make one with `ssh-keygen -t ed25519`",
        ));
    };
    let Some(key) = unlock(key) else {
        return Err(unusable(
            "it is locked",
            "put its passphrase in PDBOPS_KEY_PASSPHRASE",
        ));
    };

    // Keys of every type can be read, so only signing something shows whether this one works.
    if sign(&key, b"").is_err() {
        return Err(unusable(
            "its type is not supported",
            "use an ed25519 or ecdsa-p256 key",
        ));
    }
    Ok(key)
}

/// `None` if the key needs a passphrase, and ours is missing or wrong.
fn unlock(key: PrivateKey) -> Option<PrivateKey> {
    if !key.is_encrypted() {
        return Some(key);
    }
    key.decrypt(passphrase()?.expose_secret()).ok()
}

/// Signs as `ssh-keygen -Y sign -n git` does, which is what git verifies.
fn sign(key: &PrivateKey, content: &[u8]) -> ssh_key::Result<SshSig> {
    key.sign("git", HashAlg::Sha512, content)
}

/// Writes the tree of `base` with the changes applied.
pub(super) fn write_tree(repo: &Repository, base: &Snapshot, changes: &[Change]) -> Result<Oid> {
    let mut update = TreeUpdateBuilder::new();
    for change in changes {
        let path = change.path.as_str();
        ensure!(
            !path.contains('\0') && !paths::escapes(path),
            "{path} is not a path in the repository"
        );

        let mode = base.mode_for(path)?;
        match change.after() {
            Some(text) => update.upsert(path, repo.blob(text.as_bytes())?, mode),
            None => update.remove(path),
        };
    }

    let empty_tree = repo.find_tree(repo.treebuilder(None)?.write()?)?;
    let base_tree = base.tree.as_ref().unwrap_or(&empty_tree);
    Ok(update.create_updated(repo, base_tree)?)
}

/// Writes a commit, and moves no ref.
pub(super) fn create(
    repo: &Repository,
    author: &Author,
    message: &str,
    tree: Oid,
    parent: Option<Oid>,
) -> Result<Oid> {
    let identity = Signature::now(&author.name, &author.email)?;
    let tree = repo.find_tree(tree)?;
    let parent = parent.map(|id| repo.find_commit(id)).transpose()?;
    let parents: Vec<_> = parent.iter().collect();

    let Some(key) = &author.signing_key else {
        return Ok(repo.commit(None, &identity, &identity, message, &tree, &parents)?);
    };

    let content = repo.commit_create_buffer(&identity, &identity, message, &tree, &parents)?;
    let signature = sign(key, &content)
        .and_then(|signature| signature.to_pem(LineEnding::LF))
        .context("cannot sign the commit")?;
    Ok(repo.commit_signed(content.as_str()?, signature.trim_end(), None)?)
}
