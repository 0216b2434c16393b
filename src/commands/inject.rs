//! `pdbops inject`: the Argo CD plugin, the Helm post-renderer and the KRM function.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::project::Project;
use super::{Exit, output};
use crate::analysis::Analysis;
use crate::cli::{ChangeArgs, SourceArgs};
use crate::config::{Config, SETTINGS};
use crate::model::{GapKind, Object, Origin};
use crate::plan::stream::Stream;
use crate::sink::git::credentials::variable;
use crate::source::{self, Found, Input, Reader};
use crate::system::failure::failure;
use crate::yaml;

pub fn run(given: &SourceArgs) -> Result<Exit> {
    if given.cluster {
        return Err(failure(
            "`inject` passes manifests on, and a cluster has none to pass",
            "use `pdbops render --cluster`",
        ));
    }
    let (args, settings) = under_argo(given)?;
    let mut project = Project::here(&args)?;
    let (bytes, parts) = read(&project)?;
    let text = yaml::text_of(&bytes);
    let stream = Stream::new(&text);
    if let Some(spec) = stream.function_config() {
        project.config = Config::parse(&format!("{spec:#}"), "functionConfig.spec").map_err(|error| anyhow!(error))?;
    }
    for (key, value) in &settings {
        project
            .config
            .defaults
            .override_with(key, value)
            .map_err(|error| anyhow!("the plugin parameter `{key}`: {error}"))?;
    }

    let decoder = project.decoder();
    let mut found = Found::default();
    if parts.is_empty() {
        found.objects =
            decoder.stream(&text, project.paths.first().map_or(Origin::Stdin, |path| Origin::Rendered(path.clone())));
        found.read.extend(project.paths.iter().cloned().map(Input::File));
    }
    for (input, text) in parts {
        found.objects.extend(decoder.stream(&text, Origin::Rendered(input.path().to_owned())));
        found.read.insert(input);
    }
    let mut picked = project.single(found, "-", "inject")?;
    for object in &mut picked.found.objects {
        match object {
            // What cannot be read here cannot be vouched for to whatever applies it.
            Object::Gap(gap) => gap.kind = GapKind::Unreadable,
            Object::Budget(budget) if budget.is_from(&picked.writer) && !stream.can_replace(budget) => {
                budget.writer = None
            }
            _ => {}
        }
    }
    let loaded = [project.assemble(picked, Vec::new(), None)];
    let options = project.options(&ChangeArgs::default());
    let analysis = Analysis::new(&loaded[0].environment, &project.config, &options);
    let is_complete = output::log_problems(&analysis);
    if is_complete && stream.is_empty() {
        return Err(failure(
            "the source holds no manifest",
            "nothing is printed, since an empty result would prune the application",
        ));
    } else if is_complete {
        let result = stream.with_budgets(&analysis);
        // Bytes that are not UTF-8 pass through too, unless the text had to be decoded or changed.
        let added = result.strip_prefix(text.as_ref()).filter(|_| encoding_rs::Encoding::for_bom(&bytes).is_none());
        output::print(added.map_or_else(|| result.clone().into_bytes(), |added| [&bytes, added.as_bytes()].concat()))?;
    }
    output::log_coverage(&loaded);
    Ok(Exit::of(is_complete, false))
}

type Parts = Vec<(Input, String)>;

/// The stream to pass on, and the parts that it was put together from, if it was.
fn read(project: &Project) -> Result<(Vec<u8>, Parts)> {
    match &project.paths[..] {
        [] => Ok((source::stdin::bytes()?.to_vec(), Vec::new())),
        [file] if project.tree.is_file(file) && !crate::paths::is_kustomization(file) => {
            Ok((project.tree.bytes(file).with_context(|| format!("cannot read {file}"))?, Vec::new()))
        }
        paths => {
            let api_versions = variable("KUBE_API_VERSIONS").map(|list| list.split(',').map(str::to_owned).collect());
            let reader = Reader {
                outs: Vec::new(),
                is_verbatim: true,
                api_versions: api_versions.unwrap_or_default(),
                ..project.reader()
            };
            let parts = reader.stream(paths, &project.charts()?)?;
            Ok((Stream::join(parts.iter().map(|(_, text)| text.as_str())).into_bytes(), parts))
        }
    }
}

/// The flags with what Argo CD tells a plugin, and the settings among its parameters.
fn under_argo(given: &SourceArgs) -> Result<(SourceArgs, Vec<(String, String)>)> {
    let mut args = given.clone();
    args.default_namespace = args
        .default_namespace
        .or(variable("ARGOCD_APP_NAMESPACE").filter(|name| crate::model::names::is_namespace(name)));
    args.kube_version = args.kube_version.or_else(|| variable("KUBE_VERSION")?.parse().ok());
    let parameters: Option<Vec<Value>> =
        serde_json::from_str(&variable("ARGOCD_APP_PARAMETERS").unwrap_or("null".to_owned()))
            .context("ARGOCD_APP_PARAMETERS is not a JSON list")?;
    let mut settings = Vec::new();
    for parameter in parameters.unwrap_or_default() {
        let text = parameter["string"].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        match parameter["name"].as_str().unwrap_or_default() {
            "release" => args.release = text.or(args.release),
            "values" => args.values.extend(
                parameter["array"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|file| Some(file.as_str()?.to_owned()))
                    .chain(text),
            ),
            name if SETTINGS.contains(&name) => settings.extend(text.map(|text| (name.to_owned(), text))),
            name => anyhow::bail!(crate::words::unknown(
                "plugin parameter",
                name,
                SETTINGS.into_iter().chain(["release", "values"])
            )),
        }
    }
    let tree = source::tree::Tree::current()?;
    if let Some(file) = args.values.iter().skip(given.values.len()).find(|file| !tree.is_enclosed(file, ".")) {
        anyhow::bail!("the values file {file} is outside the repository");
    }
    if tree.is_chart(args.paths.first().map_or(".", String::as_str)) {
        // An Application outside Argo CD's own namespace is named `namespace_name`.
        args.release = args.release.or_else(|| Some(variable("ARGOCD_APP_NAME")?.rsplit('_').next()?.to_owned()));
    }
    Ok((args, settings))
}
