//! Evaluates the Go templates of ApplicationSets and ResourceSets.
//!
//! Helm has the same engine and the same sprig functions, so a batch of templates is rendered as a
//! throwaway chart. A template that only inserts parameters needs no engine.

mod lookup;
mod rewrite;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::model::{Cause, Gap, GitOpsObject, Place};
use crate::source::repo::programs::{
    Document, Job, Key, OnFailure, OrGap, Output, Programs, Renders, Versions, scratch_failed,
    write_chart,
};
use crate::text::secrets::InputValues;
use crate::yaml::json::{first_document, items};

const DRIVER: &str = include_str!("../../../../../templates/go/out.yaml");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// That of an ApplicationSet, in which a missing key gives `<no value>`.
    Argo,
    /// The same under `missingkey=error`.
    StrictArgo,
    /// It has `<< >>` around its actions, `missingkey=error`, and `inputs` as a function.
    ResourceSet,
}

impl Dialect {
    fn delimiters(self) -> (&'static str, &'static str) {
        match self {
            Self::ResourceSet => ("<<", ">>"),
            _ => ("{{", "}}"),
        }
    }
}

pub struct GoTemplates<'a> {
    programs: Arc<Programs>,
    renders: &'a Renders,
}

/// The templates that need the engine, each as Helm must be given it.
#[derive(Default, Hash)]
struct Batch<'a> {
    templates: Vec<String>,
    parameters: &'a [Value],
    /// Positions in those two lists.
    jobs: Vec<(usize, usize)>,
}

struct BatchJob<'a> {
    templates: &'a GoTemplates<'a>,
    batch: Batch<'a>,
    owner: &'a GitOpsObject,
}

impl<'a> GoTemplates<'a> {
    pub fn new(programs: Arc<Programs>, renders: &'a Renders) -> Self {
        Self { programs, renders }
    }

    /// For each set of parameters, the result of each text. One failure fails them all. `owner` has the templates.
    pub fn render(
        &self,
        dialect: Dialect,
        texts: &[&str],
        parameters: &[Value],
        owner: &GitOpsObject,
    ) -> OrGap<Vec<Vec<String>>> {
        let mut batch = Batch {
            parameters,
            ..Batch::default()
        };
        let mut template_of_text = HashMap::new();
        let mut looked_up = Vec::new();
        for (set, values) in parameters.iter().enumerate() {
            let results: Vec<_> = texts
                .iter()
                .map(|text| lookup::fill(text, dialect, values))
                .collect();
            for (text, _) in texts
                .iter()
                .zip(&results)
                .filter(|(_, result)| result.is_none())
            {
                let template = *template_of_text.entry(text).or_insert_with(|| {
                    batch.templates.push(rewrite::for_helm(text, dialect));
                    batch.templates.len() - 1
                });
                batch.jobs.push((template, set));
            }
            looked_up.push(results);
        }

        let rendered = match batch.jobs.is_empty() {
            true => Output::default(),
            false => self.renders.render(&BatchJob {
                templates: self,
                batch,
                owner,
            })?,
        };
        let mut rendered = rendered.iter().map(|result| result.text.clone());
        let mut complete =
            |result: Option<String>| result.or_else(|| rendered.next()).unwrap_or_default();
        Ok(looked_up
            .into_iter()
            .map(|results| results.into_iter().map(&mut complete).collect())
            .collect())
    }
}

impl Job for BatchJob<'_> {
    fn key(&self) -> Key {
        let mut key = Key::new();
        key.add(&(DRIVER, &self.batch));
        key
    }

    fn takes_secrets(&self) -> bool {
        !self.owner.secrets.is_empty()
    }

    fn programs(&self) -> Option<String> {
        let GoTemplates { programs, renders } = self.templates;
        Versions { programs, renders }.helm()
    }

    fn place(&self) -> &Place {
        &self.owner.meta.place
    }

    fn run(&self) -> OrGap<Output> {
        let (batch, place) = (&self.batch, self.place());
        let mut helm = Command::new("helm");
        helm.args(["template", "t"])
            .arg(batch.write_chart().map_err(scratch_failed(place))?);

        let summary = "has a template that fails";
        let input = || {
            let mut input = InputValues::default();
            batch
                .parameters
                .iter()
                .for_each(|set| input.add_by_path(set));
            input
        };
        let on_failure = OnFailure::new(summary.to_owned(), place)
            .hiding(&input)
            .reworded(&rewrite::cause_of);
        let output = first_document(&self.templates.programs.helm(helm, &on_failure)?);

        let results = items(&output["results"]).iter().filter_map(from_base64);
        let results = Output::from_iter(results.map(Document::of_text));
        if results.len() != batch.jobs.len() {
            return Err(Gap::unreadable(Cause::ProgramFailed, summary, "", place.clone()).into());
        }
        Ok(results)
    }
}

impl Batch<'_> {
    fn write_chart(&self) -> io::Result<PathBuf> {
        let chart = write_chart("t", "0.0.0", &[("templates/out.yaml", DRIVER)])?;
        for (index, template) in self.templates.iter().enumerate() {
            fs::write(chart.join(format!("templates/_{index}")), template)?;
        }

        let job = |(template, set): &(usize, usize)| json!({"file": format!("t/templates/_{template}"), "parameters": set});
        let jobs: Vec<Value> = self.jobs.iter().map(job).collect();
        let input = json!({"jobs": jobs, "parameters": self.parameters});
        fs::write(chart.join("jobs.json"), input.to_string())?;
        Ok(chart)
    }
}

fn from_base64(value: &Value) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
