//! Finds the files of the source that a Flux object refers to.

use serde_json::Value;

use super::{artifact, look_up, title_of};
use crate::model::GitOpsObject;
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::repositories::Wanted;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml::json::{text, text_or_empty};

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

/// The files of that source, in which `path` is needed.
pub fn open<'a>(
    reference: &Value,
    object: &GitOpsObject,
    path: &str,
    context: Context<'a>,
) -> OrGap<PathResolver<'a>> {
    let here = || context.repositories.here.clone();
    if reference["kind"] == artifact::KIND
        && let Some((generator, spec)) = artifact::find(context.in_environment, reference)
    {
        return artifact::assemble(generator, spec, context);
    }
    if reference["name"] == BOOTSTRAP {
        let source = look_up(context.in_environment, reference, object);
        return Ok(here().at(source.map_or("", |source| revision(&source.body["ref"]))));
    }

    // Another source's paths usually do not exist in this repo, but its top always does.
    let is_git = reference["kind"] == "GitRepository";
    let source = find(reference, object, context);
    let is_top = paths::clean(path.trim_start_matches('/')) == ".";
    let may_be_here = !is_top || (is_git && is_only_git_source(source, context));
    match source.filter(|_| is_git) {
        Some(source) => {
            let url = text_or_empty(&source.body["url"]);
            let wanted = Wanted {
                object,
                url,
                revision: revision(&source.body["ref"]),
                path,
                may_be_here,
            };
            context.repositories.open(&wanted, context)
        }
        // An image or a bucket is often made from this repo by its CI.
        None if may_be_here => Ok(here()),
        None => {
            let problem = format!(
                "points at the top of {}, which is not in this repo",
                title_of(reference)
            );
            Err(cannot_render(object, &problem).into())
        }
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

/// In Flux's order of precedence. A range of versions is no revision, and fails to be fetched.
fn revision(reference: &Value) -> &str {
    let mut given = ["commit", "name", "semver", "tag", "branch"].into_iter();
    given
        .find_map(|key| text(&reference[key]))
        .unwrap_or("master")
}
