//! Adds budgets to a stream of manifests, as an Argo CD plugin, a Helm post-renderer or a KRM function.

mod argo_plugin;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::environments::Chosen;
use super::home::Home;
use super::load::{self, SourceFiles};
use super::project::Project;
use super::{Request, Run, charts};
use crate::config::Config;
use crate::engine::Goal;
use crate::engine::environment::INJECT_WRITER;
use crate::model::{GapKind, Object, Origin};
use crate::report::stream::{self, Stream};
use crate::source::repo::files::Tree;
use crate::source::repo::scan::{Input, Selection};
use crate::source::repo::{Purpose, Repo, RepoOptions};
use crate::source::{self, Found};
use crate::system::failure::failure;
use crate::text::paths;
use crate::yaml;
use argo_plugin::ArgoPlugin;

pub struct Injected {
    pub run: Run,
    /// The manifests with their budgets. `None` if the input is incomplete: whatever applies the
    /// output may prune what is missing from it, so it is all or nothing.
    pub output: Option<Vec<u8>>,
}

/// The manifests to pass on.
struct Manifests {
    bytes: Vec<u8>,
    /// The files and renders that `bytes` was joined from, if it was.
    parts: Vec<(Input, String)>,
}

pub fn inject(request: &Request) -> Result<Injected> {
    if request.source.is_cluster() {
        return Err(failure(
            "`inject` passes manifests on, and a cluster has none to pass",
            "use `pdbops render --cluster`",
        ));
    }
    let plugin = ArgoPlugin::from_environment()?;
    let request = plugin.apply_to_request(request.clone())?;
    // Under Argo CD, the config is that of the app's own directory, like the app's other settings.
    let mut project = if plugin.is_under_argo_cd {
        Project::open(&request, Tree::current()?, Home::default())?
    } else {
        Project::in_current_directory(&request)?
    };

    let Manifests { bytes, parts } = read(&project, &plugin)?;
    let text = yaml::text_of(&bytes);
    let stream = Stream::new(&text);
    if let Some(spec) = stream.function_config() {
        let config = Config::parse(&format!("{spec:#}"), "functionConfig.spec");
        project.config = Arc::new(config.map_err(|error| anyhow!(error))?);
    }
    plugin.apply_to_config(Arc::make_mut(&mut project.config))?;

    let mut chosen = Chosen::single(&project, decode(&project, &text, parts), "-", INJECT_WRITER)?;
    prepare_for_output(&mut chosen, &stream);
    let loaded = load::join(&project, chosen, Vec::new(), SourceFiles::ReadOnly);
    let run = Run::new(&project, &[loaded], request.engine_options(Goal::Generate));

    let Some(plan) = run.plans.first().filter(|plan| plan.is_complete()) else {
        return Ok(Injected { run, output: None });
    };
    if !stream.has_manifests() {
        return Err(failure(
            "the source holds no manifest",
            "nothing is printed, since an empty result would prune the application",
        ));
    }
    let output = with_original_bytes(stream.with_budgets(plan), &text, &bytes);
    Ok(Injected {
        run,
        output: Some(output),
    })
}

fn read(project: &Project, plugin: &ArgoPlugin) -> Result<Manifests> {
    let as_is = |bytes| Manifests {
        bytes,
        parts: Vec::new(),
    };
    match &project.paths[..] {
        [] => Ok(as_is(source::stream::bytes()?.to_vec())),
        [file] if project.tree.is_file(file) && !paths::is_kustomization(file) => Ok(as_is(
            project
                .tree
                .bytes(file)
                .with_context(|| format!("cannot read {file}"))?,
        )),
        paths => {
            let usual = project.repo_options();
            let options = RepoOptions {
                // Whoever applies the output may prune what it lacks. A config further up was written for checks of
                // the whole repo, so what it excludes is passed on all the same.
                exclude: if project.home.has_config_in_parent() {
                    &[]
                } else {
                    usual.exclude
                },
                outs: Vec::new(),
                purpose: Purpose::Inject,
                api_versions: [&usual.api_versions[..], &plugin.api_versions].concat(),
                ..usual
            };
            let repo = Repo::new(&project.tree, options);
            let parts = repo.manifests(Selection::of(paths, &charts::requested(project)?))?;
            let joined = stream::join(parts.iter().map(|(_, text)| text.as_str()));
            Ok(Manifests {
                bytes: joined.into_bytes(),
                parts,
            })
        }
    }
}

/// Decodes each part by itself where there are parts, so that a message can name its file.
fn decode(project: &Project, whole: &str, parts: Vec<(Input, String)>) -> Found {
    let decoder = project.decoder();
    let mut found = Found::default();
    if parts.is_empty() {
        let file = project.paths.first();
        let origin = file.map_or(Origin::Stdin, |file| Origin::Rendered(file.clone()));
        found.objects = decoder.stream(whole, origin);
        found
            .inputs
            .extend(project.paths.iter().cloned().map(Input::File));
    }
    for (input, text) in parts {
        found
            .objects
            .extend(decoder.stream(&text, Origin::Rendered(input.path().to_owned())));
        found.inputs.push(input);
    }
    found
}

fn prepare_for_output(chosen: &mut Chosen, stream: &Stream) {
    let replaceable = stream.replaceable_budgets();
    for object in &mut chosen.found.objects {
        match object {
            // The output is applied as it is, so a template or an encrypted file in it is an error.
            Object::Gap(gap) => gap.kind = GapKind::Unreadable,
            // A budget of ours that cannot be taken out of the stream counts as someone else's.
            Object::Budget(budget)
                if budget.is_generated_by(&chosen.writer)
                    && !replaceable.contains(budget.meta.name.as_str()) =>
            {
                budget.writer = None;
            }
            _ => {}
        }
    }
}

/// Where budgets were only appended, the input is passed on byte for byte, even bytes that are not
/// UTF-8. Input with a byte order mark may be UTF-16, to which UTF-8 cannot be appended.
fn with_original_bytes(output: String, input_text: &str, input_bytes: &[u8]) -> Vec<u8> {
    let has_byte_order_mark = encoding_rs::Encoding::for_bom(input_bytes).is_some();
    match output.strip_prefix(input_text) {
        Some(appended) if !has_byte_order_mark => [input_bytes, appended.as_bytes()].concat(),
        _ => output.into_bytes(),
    }
}
