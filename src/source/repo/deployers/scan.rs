//! What the repo's files show as they are written, whichever environment they are in. Each scan is
//! made only when it is first needed.

use std::sync::OnceLock;

use super::argo::clusters::SECRET_TYPE;
use crate::decode::Decoder;
use crate::git::address;
use crate::model::{GitOpsObject, Object, Origin};
use crate::source::repo::walk::{Mode, Walker};

pub struct RepoScan<'a> {
    walker: &'a Walker<'a>,
    decoder: Decoder<'a>,
    top: String,
    referable: OnceLock<Vec<GitOpsObject>>,
    repositories: OnceLock<Vec<String>>,
}

impl<'a> RepoScan<'a> {
    /// It covers the whole checkout that holds `directory`, so that a narrower PATH reads the same.
    pub fn new(walker: &'a Walker<'a>, decoder: Decoder<'a>, directory: &str) -> Self {
        Self {
            walker,
            decoder,
            top: walker.tree.ancestors(directory).pop().unwrap_or_default(),
            referable: OnceLock::new(),
            repositories: OnceLock::new(),
        }
    }

    /// The Flux sources, and the Secrets that register clusters with Argo CD.
    pub fn referable(&self) -> &[GitOpsObject] {
        self.referable.get_or_init(|| {
            let mut objects = Vec::new();
            for (file, text) in self.texts() {
                if !text.contains("source.toolkit.fluxcd.io") && !text.contains(SECRET_TYPE) {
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
        self.repositories.get_or_init(|| {
            let mut identities = Vec::new();
            for (_, text) in self.texts() {
                let key = if text.contains("GitRepository") {
                    "url"
                } else {
                    "repourl"
                };
                let text = text.to_ascii_lowercase();
                for (_, after_key) in text
                    .match_indices(key)
                    .map(|(at, _)| text.split_at(at + key.len()))
                {
                    let value = after_key.trim_start_matches(['"', '\'', ':', ' ']);
                    let url = value.split(['"', '\'', ',', '}', ' ', '\r', '\n']).next();
                    identities.extend(url.map(address::identity));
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
