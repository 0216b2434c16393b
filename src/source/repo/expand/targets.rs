//! Asks a deployer what its object deploys.

use std::cell::RefCell;

use super::{Expander, variables};
use crate::model::{DeclaredDeployer, GitOpsObject};
use crate::source::repo::deployers::{Context, Deployer};
use crate::source::repo::files::Used;
use crate::source::repo::graph::{Leniency, Target};
use crate::source::repo::scan::files_named_in;
use crate::text::digest::Digest;
use crate::yaml::json::strings;

impl Expander<'_> {
    /// What a deployer's object deploys, and the files that were read to tell.
    pub(super) fn targets_of(
        &self,
        declaration: &GitOpsObject,
        leniency: Leniency,
        referable: &[GitOpsObject],
    ) -> (Vec<Target>, Vec<Used>) {
        let files = RefCell::default();
        let context = self.context(referable, &files);
        let mut targets = Vec::new();
        if let Some(deployer) = Deployer::of(declaration) {
            let inputs = (deployer.inputs)(declaration, referable);
            let mut doubts = deployer.doubts(declaration);
            doubts.extend(inputs.iter().filter_map(|input| input.meta.doubt.clone()));
            let mut secrets = declaration.secrets.clone();
            inputs
                .iter()
                .for_each(|input| secrets.add(&input.secrets_for_reader()));

            let mut usual = (deployer.targets)(declaration, context);
            if inputs
                .iter()
                .chain([&declaration])
                .any(|object| object.other_body.is_some())
            {
                let referable = Vec::from_iter(referable.iter().map(GitOpsObject::with_other_body));
                let other = (deployer.targets)(
                    &declaration.with_other_body(),
                    self.context(&referable, &RefCell::default()),
                );
                variables::add_alternatives(&mut usual, other, declaration);
            }
            for mut target in usual {
                if target.root.is_none() && !target.gaps.is_empty() {
                    self.guard_hidden(&mut target, declaration, &inputs);
                }
                target.deployer.get_or_insert_with(|| {
                    DeclaredDeployer::new((&declaration.meta).into()).into()
                });
                targets.push(Target {
                    asked_at: Some(declaration.meta.place.clone()),
                    ..target
                        .lenient(leniency)
                        .doubted(doubts.clone())
                        .with_secrets(&secrets)
                });
            }
        }
        (targets, files.into_inner())
    }

    /// Nothing can show what such a target deploys. So no edit may change what its deployer is given, nor a
    /// file that the deployer names, such as one of values.
    fn guard_hidden(&self, target: &mut Target, deployer: &GitOpsObject, inputs: &[&GitOpsObject]) {
        let bodies = inputs.iter().map(|input| &input.body);
        target.hidden_inputs = Some(Digest::of(&(&deployer.body, Vec::from_iter(bodies))));
        let directories = [&self.repositories.here.bases[..], &target.unbuilt].concat();
        let named = strings(&deployer.body)
            .into_iter()
            .flat_map(|text| files_named_in(self.tree(), text, &directories));
        target.unbuilt.extend(named.collect::<Vec<_>>());
    }

    pub(super) fn context<'c>(
        &'c self,
        referable: &'c [GitOpsObject],
        files: &'c RefCell<Vec<Used>>,
    ) -> Context<'c> {
        Context {
            repositories: &self.repositories,
            renderer: &self.reader.renderer,
            in_environment: referable,
            in_repo: &self.written,
            configured_clusters: self.options.clusters,
            cluster: self.options.cluster,
            files,
        }
    }
}
