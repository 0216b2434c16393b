//! Picks a run's environments from its flags and config, and reads them.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow};

use super::project::Project;
use crate::config::{EnvironmentEntry, EnvironmentName};
use crate::model::{Gap, KubeVersion, Object, Origin, Place};
use crate::source::{self, Found, Reader, cluster};
use crate::system::failure::failure;
use crate::{environment, paths, words};

/// How many environments a command can take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Any,
    /// One, or those that the config names, so that an output path never moves by itself.
    Fixed,
    One,
}

/// An environment that has been read, but not yet its output directory.
pub struct Picked {
    pub found: Found,
    pub writer: String,
    pub out: String,
    pub version: KubeVersion,
    /// Other environments' output directories that lie inside this one's.
    pub nested: Vec<String>,
}

impl Project<'_> {
    pub fn pick(&self, need: Need) -> Result<Vec<Picked>> {
        let args = self.args;
        let reader = self.reader();
        let charts = self.charts()?;
        let is_listed = !self.paths.is_empty() && self.paths.iter().all(|path| !self.tree.is_dir(path));
        if args.cluster {
            let access = cluster::Access {
                kubeconfig: args.kubeconfig.clone(),
                context: args.context.clone(),
                namespaces: args.namespaces.clone(),
                timeout: args.timeout(),
            };
            let (found, version) = cluster::read(&access, self.decoder())?;
            return Ok(vec![Picked {
                version: args.kube_version.unwrap_or(version),
                ..self.single(found, "cluster", "cluster")?
            }]);
        } else if args.is_stdin() {
            return Ok(vec![self.single(source::stdin::read(self.decoder())?, "-", "repo")?]);
        } else if is_listed {
            return Ok(vec![self.single(reader.discover(&self.paths, &charts)?.into_iter().collect(), ".", "repo")?]);
        }

        let named: Vec<_> = self
            .config
            .environments
            .iter()
            .map(|entry| (entry, self.inputs_of(entry, &reader)))
            .filter(|(entry, inputs)| self.is_asked_for(entry, inputs))
            .collect();
        let mut picked =
            if named.is_empty() { self.discovered(reader.discover(&self.paths, &charts)?) } else { Vec::new() };
        let names: Vec<String> = named
            .iter()
            .map(|(entry, _)| entry.name.0.clone())
            .chain(picked.iter().map(|one| one.found.name.clone()))
            .collect();
        let is_chosen = |name: &str| args.env.as_ref().is_none_or(|env| paths::clean(env) == name);
        let chosen = names.iter().filter(|name| is_chosen(name)).count();
        if let (0, Some(env)) = (chosen, &args.env) {
            let cause =
                words::unknown("environment", env, names.iter().map(String::as_str).filter(|_| names.len() > 1));
            return Err(failure(
                cause,
                format!(
                    "found {}; `environments` in pdbops.yaml names others",
                    words::list(names.iter().map(|name| format!("`{name}`")))
                ),
            ));
        } else if chosen > 1 && (need == Need::One || (need == Need::Fixed && named.is_empty())) {
            let naming = if need == Need::Fixed { ", or run `pdbops init` to name them all" } else { "" };
            return Err(failure(
                format!("there are {chosen} environments: {}", words::list(&names)),
                format!("pick one with a PATH or `--env`{naming}"),
            ));
        }
        for (entry, inputs) in named.iter().filter(|(entry, _)| is_chosen(&entry.name.0)) {
            picked.push(self.named(self.read_named(entry, inputs, &reader)?, &entry.name.0));
        }
        protect_shared_files(&mut picked);
        picked.retain(|one| is_chosen(&one.found.name));
        let unused = paths::join(&self.out(), paths::KUSTOMIZATIONS[0]);
        if picked.iter().all(|one| one.out != self.out())
            && self.tree.read(&unused).is_ok_and(|text| environment::has_header(&text))
        {
            let notice = format!(
                "{unused} and the budgets that it lists are no longer kept up to date; sync each environment's directory, then delete them"
            );
            picked.iter_mut().for_each(|one| one.found.notices.push(notice.clone()));
        }
        Ok(picked)
    }

    fn named(&self, found: Found, name: &str) -> Picked {
        let out = self.out_of(name);
        let others = self.config.environments.iter().map(|entry| self.out_of(&entry.name.0));
        let nested = others.filter(|other| *other != out && paths::contains(&out, other)).collect();
        Picked {
            found: Found { name: name.to_owned(), ..found },
            writer: name.to_owned(),
            out,
            version: self.version(),
            nested,
        }
    }

    /// A source that is one environment, which `--env` may name.
    pub fn single(&self, found: Found, name: &str, writer: &str) -> Result<Picked> {
        match &self.args.env {
            Some(env) => Ok(self.named(found, &env.parse::<EnvironmentName>().map_err(|error| anyhow!(error))?.0)),
            None => {
                Ok(Picked { writer: writer.to_owned(), out: self.out(), nested: Vec::new(), ..self.named(found, name) })
            }
        }
    }

    fn discovered(&self, all: Vec<Found>) -> Vec<Picked> {
        let is_single = all.len() == 1 && self.args.env.is_none();
        let outs: Vec<String> =
            all.iter().map(|found| if is_single { self.out() } else { self.out_of(&found.name) }).collect();
        let pick = |(found, out): (Found, &String)| {
            let nested = outs.iter().filter(|other| *other != out && paths::contains(out, other)).cloned().collect();
            Picked { found, writer: "repo".to_owned(), out: out.clone(), version: self.version(), nested }
        };
        all.into_iter().zip(&outs).map(pick).collect()
    }

    /// What each of an entry's globs matches.
    fn inputs_of(&self, entry: &EnvironmentEntry, reader: &Reader) -> Vec<Vec<String>> {
        entry.paths.iter().map(|pattern| reader.expand(&self.config_dir, pattern)).collect()
    }

    /// A PATH asks for each named environment that it touches, and that is then read whole.
    fn is_asked_for(&self, entry: &EnvironmentEntry, inputs: &[Vec<String>]) -> bool {
        let charts = self.configured_charts(&entry.charts);
        let touches =
            |input: &String| self.paths.iter().any(|path| paths::contains(path, input) || paths::contains(input, path));
        let is_everything = self.paths.iter().any(|path| paths::contains(path, &self.config_dir));
        !(entry.paths.is_empty() && charts.is_empty())
            && (is_everything || inputs.iter().flatten().chain(charts.iter().map(|chart| &chart.path)).any(touches))
    }

    fn read_named(&self, entry: &EnvironmentEntry, inputs: &[Vec<String>], reader: &Reader) -> Result<Found> {
        let paths: Vec<String> = inputs.concat();
        let mut charts = self.configured_charts(&self.config.charts);
        charts.retain(|chart| paths.iter().any(|path| paths::contains(path, &chart.path)));
        charts.extend(self.configured_charts(&entry.charts));
        let is_ours = |found: &Found| {
            entry.destination.is_none() || found.destination.is_none() || found.destination == entry.destination
        };
        let mut found: Found = reader.discover(&paths, &charts)?.into_iter().filter(is_ours).collect();
        for (pattern, _) in entry.paths.iter().zip(inputs).filter(|(_, matches)| matches.is_empty()) {
            let message = format!("environment {}: `{}` matches nothing", entry.name.0, pattern.as_str());
            found.objects.push(
                Gap::unreadable(
                    message,
                    "mend or remove it",
                    Place::in_file(&self.in_config(crate::config::FILE_NAME)),
                )
                .into(),
            );
        }
        Ok(found)
    }
}

/// An edit that suits one environment could break another that reads the same file.
fn protect_shared_files(picked: &mut [Picked]) {
    let mut readers = HashMap::<String, HashSet<usize>>::new();
    for (index, one) in picked.iter().enumerate().filter(|_| picked.len() > 1) {
        for object in one.found.objects.iter().filter(|object| matches!(object, Object::Budget(_))) {
            readers.entry(object.meta().map_or("", |meta| meta.place.source()).to_owned()).or_default().insert(index);
        }
    }
    for object in picked.iter_mut().flat_map(|one| &mut one.found.objects) {
        if let Object::Budget(budget) = object
            && readers.get(budget.limit_at.source()).is_some_and(|readers| readers.len() > 1)
        {
            budget.limit_at.origin = Origin::Rendered(budget.limit_at.source().to_owned()).into();
        }
    }
}
