//! Finds the files of the source that a Flux object refers to.

use std::sync::Arc;

use serde_json::Value;

use super::{artifact, look_up, title_of};
use crate::model::{Doubt, GitOpsObject};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::doubts_of;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::repositories::Wanted;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::fetch::Revision;
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml::json::{items, text, text_or_empty};

/// The name that Flux's bootstrap gives the source for the repo that it is run on.
const BOOTSTRAP: &str = "flux-system";

/// The source object that a reference in `object` names.
pub fn find<'a>(
    reference: &Value,
    object: &GitOpsObject,
    context: Context<'a>,
) -> Option<&'a GitOpsObject> {
    look_up(context.in_environment, reference, object)
        .or_else(|| look_up(context.in_repo.referable(), reference, object))
}

/// The fields of a GitRepository, an OCIRepository, a Bucket, a HelmRepository or a HelmChart.
const KNOWN_FIELDS: &str = "url ref.branch ref.tag ref.semver ref.semverFilter ref.name ref.commit ref.digest \
    include ignore sparseCheckout recurseSubmodules suspend interval timeout type provider insecure verify \
    secretRef certSecretRef proxySecretRef passCredentials serviceAccountName accessFrom gitImplementation \
    layerSelector bucketName endpoint region prefix sts \
    chart version sourceRef valuesFile valuesFiles ignoreMissingValuesFiles reconcileStrategy";

/// The doubts that pass from a source to all that is deployed from it.
pub fn doubts(source: &GitOpsObject) -> Vec<Arc<Doubt>> {
    doubts_of(source, KNOWN_FIELDS)
}

/// The files of that source, in which `path` is needed.
pub fn open<'a>(
    reference: &Value,
    object: &GitOpsObject,
    path: &str,
    context: Context<'a>,
) -> OrGap<PathResolver<'a>> {
    if reference["kind"] == artifact::KIND
        && let Some((generator, spec)) = artifact::find(context.in_environment, reference)
    {
        return artifact::assemble(generator, spec, context);
    }

    // Each cluster has its own bootstrap source, so that of another says nothing.
    let source = if reference["name"] == BOOTSTRAP {
        look_up(context.in_environment, reference, object)
    } else {
        find(reference, object, context)
    };
    let mut files = files_of(reference, source, object, path, context)?;
    if let Some(source) = source {
        files.doubts.extend(doubts(source));
        add_filters(&mut files, &source.body, object);
    }
    Ok(files)
}

fn files_of<'a>(
    reference: &Value,
    source: Option<&GitOpsObject>,
    object: &GitOpsObject,
    path: &str,
    context: Context<'a>,
) -> OrGap<PathResolver<'a>> {
    let (repositories, is_git) = (context.repositories, reference["kind"] == "GitRepository");
    let is_bootstrap = reference["name"] == BOOTSTRAP;
    let url = source.map_or("", |source| text_or_empty(&source.body["url"]));
    let revision = source.map_or("", |source| revision(&source.body["ref"]));

    // Another source's paths usually do not exist in this repo, but its top always does.
    let is_top = paths::clean(path.trim_start_matches('/')) == ".";
    let may_be_here = is_bootstrap
        || !is_top
        || (is_git && is_only_git_source(source, context) && repositories.may_be_fork_of(url));
    let is_another_repository = is_git && source.is_some() && !is_bootstrap;
    if is_another_repository || (source.is_some() && repositories.knows(url)) {
        let wanted = Wanted {
            object,
            url,
            revision,
            to_fetch: source.map_or(Revision::Named("HEAD".to_owned()), |source| {
                to_fetch(&source.body["ref"])
            }),
            has_submodules: source.is_some_and(|source| source.body["recurseSubmodules"] == true),
            path,
            may_be_here,
        };
        return repositories.open(&wanted, context);
    }
    if !may_be_here {
        let problem = format!(
            "points at the top of {}, which is not in this repo",
            title_of(reference)
        );
        return Err(cannot_render(object, &problem).into());
    }

    let here = here_for(reference, object, path, context);
    Ok(match url {
        // Terraform and the Flux Operator make this source for the repo, and do not commit it.
        "" if is_bootstrap && is_git => here.at(object, revision),
        "" if reference.is_null() => here.assumed(object, "a source that it does not name"),
        "" => here.assumed(object, &title_of(reference)),
        _ if is_git => here.at(object, revision).assumed(object, url),
        // An image or a bucket is often made from this repo by its CI.
        _ => here.assumed(object, url),
    })
}

/// This repo's files, for a source that is taken to hold them. An image or a bucket is often made from one
/// folder of it, which then also holds the objects that point into it.
pub fn here_for<'a>(
    reference: &Value,
    object: &GitOpsObject,
    path: &str,
    context: Context<'a>,
) -> PathResolver<'a> {
    let here = context.repositories.here.clone();
    let file = object.meta.place.source();
    if reference["kind"] == "GitRepository"
        || here.resolve(path).is_some()
        || here.tree().is_mounted(file)
    {
        return here;
    }
    let from = |folder: &str| PathResolver {
        bases: [&[folder.to_owned()], &here.bases[..]].concat(),
        ..here.clone()
    };
    let folders = Vec::from_iter(paths::ancestors(paths::parent(file)));
    let mut outermost_first = folders.into_iter().rev().map(from);
    outermost_first
        .find(|files| files.resolve(path).is_some())
        .unwrap_or(here.clone())
}

/// A path in a source, without any `..` that would lead above its top.
pub fn confined(path: &str) -> String {
    let clean = paths::clean(path.trim_start_matches('/'));
    let inside = Vec::from_iter(clean.split('/').skip_while(|part| *part == ".."));
    if inside.len() == clean.split('/').count() {
        return path.to_owned();
    }
    paths::clean(&inside.join("/"))
}

/// Flux adds files to a source's own, and leaves some out.
fn add_filters(files: &mut PathResolver, source: &Value, object: &GitOpsObject) {
    let landing = |include: &Value| {
        let path = text(&include["toPath"]).or(text(&include["repository"]["name"]));
        paths::clean(path.unwrap_or(".").trim_start_matches('/'))
    };
    let includes: Vec<String> = items(&source["include"]).iter().map(landing).collect();

    let mut ignore = String::new();
    if let kept @ [_, ..] = items(&source["sparseCheckout"]) {
        ignore += "/*\n";
        ignore.extend(
            kept.iter()
                .map(|path| format!("!/{}\n", paths::clean(text_or_empty(path)))),
        );
    }
    ignore += text_or_empty(&source["ignore"]);

    if files.spec.is_none() {
        *files = files.clone().at(object, "");
    }
    if let Some(spec) = &mut files.spec {
        (spec.includes, spec.ignore) = (includes, ignore);
    }
}

/// A source whose name starts with `pdbops` holds budgets, and does not count.
fn is_only_git_source(source: Option<&GitOpsObject>, context: Context) -> bool {
    let url = source.map(|source| &source.body["url"]);
    let mut all = context
        .in_repo
        .referable()
        .iter()
        .filter(|it| it.meta.kind == "GitRepository");
    all.all(|other| other.meta.name.starts_with("pdbops") || url == Some(&other.body["url"]))
}

/// In Flux's order of precedence. A range of versions is no revision, and is never found. With none of
/// these, or an image's `latest`, it is the default branch.
fn revision(reference: &Value) -> &str {
    let mut given = ["commit", "digest", "name", "semver", "tag", "branch"].into_iter();
    match given.find_map(|key| Some((key, text(&reference[key])?))) {
        None | Some(("tag", "latest")) => "",
        Some((_, revision)) => revision,
    }
}

/// A GitRepository with no `ref` takes `master`, whichever branch is the default.
fn to_fetch(reference: &Value) -> Revision {
    let given = |key: &str| text(&reference[key]).map(str::to_owned);
    if let Some(name) = given("commit").or(given("name")) {
        Revision::Named(name)
    } else if let Some(range) = given("semver") {
        Revision::Range(range)
    } else if let Some(tag) = given("tag") {
        Revision::Named(format!("refs/tags/{tag}"))
    } else {
        Revision::Named(format!(
            "refs/heads/{}",
            text(&reference["branch"]).unwrap_or("master")
        ))
    }
}
