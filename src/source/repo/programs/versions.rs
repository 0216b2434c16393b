//! Asks the renderers what they are, so that a cached render is used only with the same ones.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use super::cache::{Key, Renders};
use super::{OnFailure, Programs};
use crate::model::Place;
use crate::text::digest::Digest;

/// The start of a Go program has its build id, and that of a wrapper is the whole script.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub programs: &'a Programs,
    pub renders: &'a Renders,
}

impl Versions<'_> {
    pub fn kustomize(self) -> Option<String> {
        if which::which("kustomize").is_ok() {
            self.answer("kustomize", &["version"])
        } else {
            self.answer("kubectl", &["version", "--client"])
        }
    }

    pub fn helm(self) -> Option<String> {
        self.answer("helm", &["version"])
    }

    /// `helmfile version` would ask the network for a newer one.
    pub fn helmfile(self) -> Option<String> {
        Some(self.answer("helmfile", &["--version"])? + &self.helm()?)
    }

    /// A release that names no namespace gets the kubeconfig's.
    pub fn helm_and_its_namespace(self) -> Option<String> {
        Some(self.helm()? + &self.answer("helm", &["env", "HELM_NAMESPACE"])?)
    }

    /// A digest of the program and of what it prints. A version manager's shim needs the latter, and
    /// a build with no version number the former.
    fn answer(self, name: &'static str, arguments: &[&str]) -> Option<String> {
        let program = which::which(name).ok()?;
        let ask = || {
            let mut command = Command::new(name);
            command.args(arguments);
            let place = Place::in_file(name);
            let mut key = Key::new();
            key.add(
                &self
                    .programs
                    .run(name, [command], &OnFailure::new(String::new(), &place))?,
            );

            let mut head = Vec::new();
            let _ = File::open(&program).and_then(|it| it.take(HEAD_BYTES).read_to_end(&mut head));
            key.add(&head);
            Ok(key.digest().to_hex())
        };
        self.renders
            .versions
            .insert_cloned(Digest::of(&(name, arguments)), |_| ask())
            .ok()
    }
}
