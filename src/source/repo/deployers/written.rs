//! What the repo's files show as they are written, whichever environment they are in. Each scan is
//! made only when it is first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::may_deploy_directories;
use crate::decode::Decoder;
use crate::git::address;
use crate::model::{ARGO_SECRET_TYPE, GitOpsObject, Object, Origin};
use crate::source::repo::files::{Mode, Walker};
use crate::source::repo::render::Reader;
use crate::yaml::lines;

pub struct Written<'a> {
    walker: &'a Walker<'a>,
    decoder: Decoder<'a>,
    top: String,
    scans: Arc<Scans>,
}

#[derive(Default)]
struct Scans {
    referable: OnceLock<Vec<GitOpsObject>>,
    repositories: OnceLock<Vec<String>>,
}

/// The scans of each checkout. No edit changes a source or a repository's address, so they also hold
/// while edits are tried.
#[derive(Clone, Default)]
pub struct WrittenCache(Arc<Mutex<HashMap<String, Arc<Scans>>>>);

impl<'a> Written<'a> {
    /// It covers the whole checkout that holds `directory`, so that a narrower PATH reads the same.
    pub fn new(reader: &'a Reader<'a>, directory: &str, cache: &WrittenCache) -> Self {
        let top = reader.tree().ancestors(directory).pop().unwrap_or_default();
        let mut by_top = cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        Self {
            walker: &reader.walker,
            decoder: reader.decoder,
            scans: by_top.entry(top.clone()).or_default().clone(),
            top,
        }
    }

    /// The Flux sources, and the Secrets that register clusters with Argo CD.
    pub fn referable(&self) -> &[GitOpsObject] {
        self.scans.referable.get_or_init(|| {
            let mut objects = Vec::new();
            for (file, text) in self.texts() {
                if !text.contains("source.toolkit.fluxcd.io") && !text.contains(ARGO_SECRET_TYPE) {
                    continue;
                }
                for object in self.decoder.stream(&text, Origin::File(file.clone())) {
                    if let Object::GitOps(object) = object {
                        objects.push(*object);
                    }
                }
            }
            objects
        })
    }

    /// The identity of each repository that an Application or a Flux source seems to name. Lines are
    /// enough to tell, and templates and values files have those too.
    pub fn repositories(&self) -> &[String] {
        self.scans.repositories.get_or_init(|| {
            let mut identities = Vec::new();
            for (_, text) in self.texts() {
                let key = if text.contains("GitRepository") {
                    "url"
                } else {
                    "repourl"
                };
                identities.extend(
                    lines::values_of(key, &text.to_ascii_lowercase()).map(address::identity),
                );
                // Another kind of deployer may have its repository under any key.
                if may_deploy_directories(&text) {
                    let words = text.split(|c: char| c.is_whitespace() || "\"',}]".contains(c));
                    identities.extend(
                        words
                            .filter(|word| word.contains("://") || word.starts_with("git@"))
                            .map(address::identity),
                    );
                }
            }
            identities
        })
    }

    /// Not in parallel: a thread that waited here for others could be given a task that waits for it.
    fn texts(&self) -> impl Iterator<Item = (String, String)> {
        let files = self.walker.list(&self.top, Mode::Search).files.into_iter();
        files.filter_map(|file| self.walker.tree.read(&file).ok().map(|text| (file, text)))
    }
}
