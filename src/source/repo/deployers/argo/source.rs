//! One source of an Application, as Argo CD's repo server sees it.

use serde_json::Value;

use crate::decode::tracking::argo_sources;
use crate::model::GitOpsObject;
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::repositories::Wanted;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::fetch::Revision;
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml::json::{first_document, is_zero, merge, scalar, text, text_or_empty};

const TOOLS: [&str; 3] = ["helm", "kustomize", "directory"];

pub struct Source<'a> {
    pub application: &'a GitOpsObject,
    pub spec: Value,
    pub context: Context<'a>,
}

impl<'a> Source<'a> {
    pub fn all_of(application: &'a GitOpsObject, context: Context<'a>) -> Vec<Self> {
        let specs = argo_sources(&application.body);
        let mut sources = Vec::new();
        for mut fields in specs.iter().filter_map(Value::as_object).cloned() {
            fields.retain(|key, block| !(TOOLS.contains(&key.as_str()) && is_zero(block)));
            sources.push(Self {
                application,
                spec: fields.into(),
                context,
            });
        }
        sources
    }

    /// Its repository, in which `path` is needed.
    pub fn repository(&self, path: &str) -> OrGap<PathResolver<'a>> {
        let revision = scalar(&self.spec["targetRevision"]);
        let wanted = Wanted {
            object: self.application,
            url: text_or_empty(&self.spec["repoURL"]),
            revision: &revision,
            to_fetch: Revision::of_argo_cd(&revision),
            has_submodules: true,
            path,
            may_be_here: true,
        };
        self.context.repositories.open(&wanted, self.context)
    }

    /// Merges in the override files of its directory, which cannot change where the source is. Returns
    /// their paths, whether they exist or not.
    pub fn apply_overrides(&mut self, directory: &str) -> [String; 2] {
        let for_application = format!(".argocd-source-{}.yaml", self.application.meta.name);
        let files =
            [".argocd-source.yaml", &for_application].map(|name| paths::join(directory, name));
        for file in &files {
            let overrides = first_document(&self.context.read(file).unwrap_or_default());
            for key in TOOLS.into_iter().chain(["plugin"]) {
                if let Some(block) = overrides.get(key) {
                    merge(&mut self.spec[key], block);
                }
            }
        }
        files
    }

    /// The one block of options that it has, which decides the tool.
    pub fn tool(&self) -> OrGap<Option<&'static str>> {
        let mut tools = TOOLS
            .into_iter()
            .chain(["plugin"])
            .filter(|key| self.spec[key].is_object());
        match (tools.next(), tools.next()) {
            (Some(one), Some(other)) => {
                let problem =
                    format!("has both `{one}` and `{other}` in one source, which Argo CD refuses");
                Err(cannot_render(self.application, &problem).into())
            }
            (tool, _) => Ok(tool),
        }
    }

    /// Expands `$NAME` and `${NAME}` as Argo CD does for Helm and Kustomize. A variable that it does
    /// not define is empty. Those for the commit stay as they are, since they change with each.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            let name_length = after
                .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(after.len());
            let (name, tail) = match after.strip_prefix('{').and_then(|it| it.split_once('}')) {
                Some(in_braces) => in_braces,
                None if after.starts_with('$') => after.split_at(1),
                None => after.split_at(name_length),
            };
            expanded.extend([before, &self.variable(name)]);
            rest = tail;
        }
        expanded + rest
    }

    fn variable(&self, name: &str) -> String {
        let body = &self.application.body;
        match name.strip_prefix("ARGOCD_APP_") {
            Some("NAME") => self.application.meta.name.to_string(),
            Some("NAMESPACE") => scalar(&body["destination"]["namespace"]),
            Some("PROJECT_NAME") => text(&body["project"]).unwrap_or("default").to_owned(),
            Some("SOURCE_PATH") => scalar(&self.spec["path"]),
            Some("SOURCE_REPO_URL") => scalar(&self.spec["repoURL"]),
            Some("SOURCE_TARGET_REVISION") => scalar(&self.spec["targetRevision"]),
            Some("REVISION" | "REVISION_SHORT" | "REVISION_SHORT_8") => format!("${{{name}}}"),
            _ if matches!(name, "$" | "") => "$".to_owned(),
            _ => String::new(),
        }
    }
}
