//! Reads one cluster, or several at once, each as an environment.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{CLUSTER_WRITER, Chosen};
use crate::decode::Decoder;
use crate::model::{Cause, Gap, Origin, Place};
use crate::run::project::Project;
use crate::run::{Contexts, Source, owner_references};
use crate::source::cluster::resources::Reading;
use crate::source::cluster::{self, Access};
use crate::source::{Found, dump};
use crate::system::failure::{Failure, failure};
use crate::system::threads;

/// Reading waits on the network, so this need not follow the number of cores.
const MOST_AT_ONCE: usize = 8;

pub fn read<T: Send>(
    project: &Project,
    decoder: Decoder,
    reading: Reading,
    then: impl Fn(Chosen) -> T + Sync,
) -> Result<Vec<T>> {
    let (kubeconfig, contexts) = match &project.request.source {
        Source::Cluster {
            kubeconfig,
            contexts,
        } => (kubeconfig, contexts),
        Source::Dump(paths) => {
            let found = dump::read(paths, decoder)?;
            return Ok(vec![then(Chosen::single(
                project,
                found,
                CLUSTER_WRITER,
                CLUSTER_WRITER,
            )?)]);
        }
        Source::Paths(_) | Source::Stdin => bail!("the source is not a cluster"),
    };
    let reader = Reader {
        project,
        decoder,
        reading,
        kubeconfig,
    };
    let contexts = match contexts {
        Contexts::One(context) => return Ok(vec![then(reader.only(context.as_deref())?)]),
        Contexts::Several(names) => names.clone(),
        Contexts::All => reader.all_contexts()?,
    };
    reader.check_names_differ(&contexts)?;
    ensure!(
        project.request.env.is_none(),
        "`--env` names one cluster; name several under `environments`, each with its `context`"
    );
    threads::map_waiting(&contexts, MOST_AT_ONCE, |context| {
        then(reader.one_of_several(context))
    })
}

struct Reader<'a> {
    project: &'a Project<'a>,
    decoder: Decoder<'a>,
    reading: Reading,
    kubeconfig: &'a Option<PathBuf>,
}

impl Reader<'_> {
    fn only(&self, given: Option<&str>) -> Result<Chosen> {
        let project = self.project;
        let (context, name) = match &project.request.env {
            Some(env) => (self.context_of(env, given)?, None),
            None => (given, self.name_of_only(given)),
        };
        self.read(context, |found| match name {
            Some(name) => Ok(Chosen::named(project, found, name)),
            None => Chosen::single(project, found, CLUSTER_WRITER, CLUSTER_WRITER),
        })
    }

    /// The context to read for `--env`. In a pod there is none, whatever the config says.
    fn context_of<'c>(&'c self, env: &str, given: Option<&'c str>) -> Result<Option<&'c str>> {
        let Some(configured) = self
            .project
            .environment_entry(env)
            .and_then(|it| it.context.as_deref())
        else {
            return Ok(given);
        };
        let known = cluster::contexts(self.kubeconfig.as_deref())
            .unwrap_or_default()
            .names;
        match (given, known.contains(configured)) {
            (Some(other), true) if other != configured => Err(failure(
                format!("environment {env} is the context {configured}, not {other}"),
                "leave out `--context`",
            )),
            (_, true) => Ok(Some(configured)),
            (None, false) if !known.is_empty() => Err(failure(
                format!(
                    "environment {env} is the context {configured}, which the kubeconfig lacks"
                ),
                "give its name here with `--context`",
            )),
            (_, false) => Ok(given),
        }
    }

    /// An entry that only shares the context's name does not count, since that would move the output.
    fn name_of_only(&self, given: Option<&str>) -> Option<&str> {
        let context = self.given_or_current(given)?;
        let name = self.configured_name(&context);
        if name.is_none()
            && self
                .project
                .environment_entry(&context)
                .is_some_and(|it| it.context.is_none())
        {
            tracing::warn!(
                "the settings of environment {context} are not used; add `--env {context}`"
            );
        }
        name
    }

    fn given_or_current(&self, given: Option<&str>) -> Option<String> {
        let current = || cluster::contexts(self.kubeconfig.as_deref()).ok()?.current;
        given.map(str::to_owned).or_else(current)
    }

    fn all_contexts(&self) -> Result<Vec<String>> {
        let names = cluster::contexts(self.kubeconfig.as_deref())?.names;
        for entry in &self.project.config.environments {
            if let Some(context) = entry.context.as_ref().filter(|it| !names.contains(*it)) {
                tracing::warn!(
                    "environment {} is not read: the kubeconfig has no context {context}",
                    entry.name.0
                );
            }
        }
        Ok(names.into_iter().collect())
    }

    fn check_names_differ(&self, contexts: &[String]) -> Result<()> {
        let mut by_name = HashMap::new();
        for context in contexts {
            let name = self.configured_name(context).unwrap_or(context);
            if let Some(other) = by_name.insert(name, context) {
                return Err(failure(
                    format!(
                        "the contexts {other} and {context} would both be the environment {name}"
                    ),
                    "give that entry of `environments` another name",
                ));
            }
        }
        Ok(())
    }

    /// One that cannot be reached is a gap, and hides none of the others.
    fn one_of_several(&self, context: &str) -> Chosen {
        let named = |found| {
            Chosen::named(
                self.project,
                found,
                self.configured_name(context).unwrap_or(context),
            )
        };
        self.read(Some(context), |found| Ok(named(found)))
            .unwrap_or_else(|error| {
                let help = error.downcast_ref::<Failure>().map(|it| it.help.clone());
                let gap = Gap::unreadable(
                    Cause::ClusterRequest,
                    format!("{error:#}"),
                    help.unwrap_or_default(),
                    Place::of(Origin::Cluster),
                );
                named(Found {
                    context: Some(context.to_owned()),
                    ..Found::of(vec![gap.into()])
                })
            })
    }

    fn configured_name(&self, context: &str) -> Option<&str> {
        let mut entries = self.project.config.environments.iter();
        Some(
            &entries
                .find(|it| it.context.as_deref() == Some(context))?
                .name
                .0,
        )
    }

    fn read(
        &self,
        context: Option<&str>,
        name: impl FnOnce(Found) -> Result<Chosen>,
    ) -> Result<Chosen> {
        let request = self.project.request;
        let access = Access {
            kubeconfig: self.kubeconfig.clone(),
            context: context.map(str::to_owned),
            namespaces: request.namespaces.clone(),
            timeout: request.timeout,
            reading: self.reading,
            lists_deployers: request.trace.is_some(),
        };
        let (mut found, version) = cluster::read(&access, self.decoder)?;
        found.context = self.given_or_current(context);
        if request.owner_references {
            owner_references::check_are_pruned(&found)?;
        }
        Ok(Chosen {
            version: request.kube_version.unwrap_or(version),
            ..name(found)?
        })
    }
}
