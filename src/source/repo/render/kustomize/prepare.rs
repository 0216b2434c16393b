//! Works out how a tree of kustomizations must differ so that it can be built here.
//!
//! What cannot be fetched or needs a plugin is left out, so that its local siblings are still read. The
//! kustomizations that differ go into a mirror, along with the charts and bases that were fetched.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::generator_files::Incomplete;
use super::{Kustomize, edit};
use crate::model::header::has_header;
use crate::model::{Cause, Doubt, DoubtCause, Gap, Place, Resolved};
use crate::source::repo::files::{Mirror, Replacement, Replacements, Tree, Walker};
use crate::source::repo::graph::{Build, Release};
use crate::source::repo::options::Purpose;
use crate::source::repo::scan::{Kustomization, is_remote};
use crate::system::secrets::redact;
use crate::text::paths;
use crate::text::position::position_of;
use crate::text::secrets::Secrets;
use crate::yaml::json::{text, text_or_empty};

const PLANNED_OUTPUT: &str = ".pdbops-planned.yaml";
const PLUGIN_HELP: &str = "pdbops never runs plugins; pipe your own build to `pdbops COMMAND -`";

pub struct Prepared {
    /// The directory to build.
    pub directory: String,
    /// Its kustomization file.
    pub place: Place,
    /// Every local path that the kustomizations name, and the kustomization files themselves.
    pub named: BTreeSet<String>,
    /// Those of them that may change an object of another file: kustomizations and patches.
    pub patch_files: BTreeSet<String>,
    /// Those that are listed as resources or components.
    pub resources: BTreeSet<String>,
    /// Those that Secrets are generated from.
    pub secret_files: BTreeSet<String>,
    /// The namespace that the outermost kustomization gives every object.
    pub namespace: Option<String>,
    /// The real directory that holds them all.
    pub top: PathBuf,
    pub replacements: Replacements,
    /// What is in those of its files that git does not have.
    pub secrets: Secrets,
    /// What was left out.
    pub gaps: Vec<Gap>,
    /// The doubts of those that could have changed the other objects: components and transformers.
    pub doubts: Vec<Arc<Doubt>>,
    /// The charts' dependencies that stubs stand in for. Only the output shows if they are in use.
    pub stubbed: Vec<Gap>,
    /// Whether some kustomization names a file outside its own directory.
    pub names_outside_file: bool,
    /// Whether some of the kustomizations include each other.
    pub has_cycle: bool,
    /// The output directories that it includes.
    pub generated: Vec<String>,
    pub needs_helm: bool,
    /// The entries of `helmCharts`.
    pub charts: Vec<Release>,
    /// Each kustomization of the build, as kustomize gets it.
    pub kustomizations: Vec<Kustomization>,
    /// The directories of other repositories that it includes.
    pub bases: Vec<RemoteBase>,
    pub resolved: Vec<Resolved>,
    pub incomplete: Vec<Incomplete>,
}

pub struct RemoteBase {
    /// The real path at which its kustomization finds it.
    pub link: PathBuf,
    pub prepared: Prepared,
}

impl Prepared {
    pub fn is_mirrored(&self) -> bool {
        !self.replacements.is_empty() || !self.bases.is_empty()
    }

    /// The directory for kustomize to build: the user's own if that will do. Each mirror that this takes
    /// is added to `mirrors`.
    pub fn lay_out(&self, tree: &Tree, mirrors: &mut Vec<Mirror>) -> io::Result<PathBuf> {
        let real = tree.real(&self.directory)?;
        if !self.is_mirrored() {
            return Ok(real);
        }
        let mut replacements = self.replacements.clone();
        for RemoteBase { link, prepared } in &self.bases {
            replacements.insert(
                link.clone(),
                Replacement::Link(prepared.lay_out(tree, mirrors)?),
            );
        }
        let mirror = Mirror::new(&self.top, &replacements)?;
        let directory = mirror.path_of(&real);
        mirrors.push(mirror);
        Ok(directory)
    }
}

/// `top` is the kustomization of `build`, with its edits made. If it is a remote base, `outer` has the
/// directory of each build that it is inside.
pub fn prepare(
    kustomize: &Kustomize,
    top: Kustomization,
    build: &Build,
    outer: &[&str],
) -> Prepared {
    let walker = &kustomize.walker;
    let mut preparer = Preparer {
        kustomize,
        walker,
        build,
        outer,
        visited: HashMap::new(),
        namespace: None,
        prepared: Prepared {
            directory: top.directory.clone(),
            place: Place::in_file(&top.file),
            named: BTreeSet::from([top.directory.clone()]),
            patch_files: BTreeSet::new(),
            resources: BTreeSet::new(),
            secret_files: BTreeSet::new(),
            namespace: text(&top.body["namespace"]).map(str::to_owned),
            top: walker.tree.real(&top.directory).unwrap_or_default(),
            replacements: Replacements::new(),
            secrets: Secrets::default(),
            gaps: Vec::new(),
            doubts: Vec::new(),
            stubbed: Vec::new(),
            names_outside_file: false,
            has_cycle: false,
            generated: Vec::new(),
            needs_helm: false,
            charts: Vec::new(),
            kustomizations: Vec::new(),
            bases: Vec::new(),
            resolved: Vec::new(),
            incomplete: Vec::new(),
        },
    };
    preparer.visit(top, !build.edits.is_empty());
    let mut prepared = preparer.prepared;
    prepared.secrets = walker.secrets_in(prepared.named.iter().map(String::as_str));
    prepared
}

pub(super) struct Preparer<'a> {
    pub kustomize: &'a Kustomize<'a>,
    pub walker: &'a Walker<'a>,
    pub build: &'a Build,
    pub outer: &'a [&'a str],
    /// For each real directory, whether its kustomization or one that it includes differs. That
    /// is `None` while it is being visited.
    visited: HashMap<PathBuf, Option<bool>>,
    /// The namespace that the outermost kustomization so far sets, which wins over those inside it.
    pub namespace: Option<String>,
    pub prepared: Prepared,
}

impl<'a> Preparer<'a> {
    /// Returns whether this kustomization had to be replaced.
    fn visit(&mut self, mut kustomization: Kustomization, is_edited: bool) -> bool {
        let Ok(real) = self.walker.tree.real(&kustomization.directory) else {
            return false;
        };
        if let Some(&differs) = self.visited.get(&real) {
            self.prepared.has_cycle |= differs.is_none();
            return differs == Some(true);
        }
        // It is marked at once, so that a cycle ends here.
        self.visited.insert(real.clone(), None);
        self.record_paths(&kustomization);

        let outer_namespace = self.namespace.clone();
        if outer_namespace.is_none() {
            self.namespace = kustomization.body["namespace"].as_str().map(str::to_owned);
        }

        let original = kustomization.body.clone();
        let gaps_before = self.prepared.gaps.len();
        if kustomization.body.is_object() {
            self.resolve_absent_entries(&mut kustomization, &real);
            self.remove_plugins(&mut kustomization);
            edit::inline_chart_generators(self.walker.tree, &mut kustomization);
            self.supply_remote_entries(&mut kustomization, &real);
            self.supply_charts(&mut kustomization, &real);
        }
        let child_differs = self.visit_children(&kustomization, &real);
        // A component also patches what its parent lists before it.
        let own_gaps_start = if kustomization.is_component() {
            0
        } else {
            gaps_before
        };
        if self.prepared.gaps.len() > own_gaps_start {
            edit::add_patch_targets(self.walker.tree, &mut kustomization);
        }

        // A kustomization whose child differs must be in the mirror too. Through a mere link, its
        // relative paths would lead back to the user's copy of that child.
        let is_edited = is_edited || self.walker.tree.edited(&kustomization.file).is_some();
        let differs = is_edited || child_differs || kustomization.body != original;
        if differs {
            let file = real.join(paths::file_name(&kustomization.file));
            let body = Replacement::Text(kustomization.body.to_string());
            self.prepared.replacements.insert(file, body);
        }
        self.namespace = outer_namespace;
        self.visited.insert(real, Some(differs));
        self.prepared.kustomizations.push(kustomization);
        differs
    }

    fn record_paths(&mut self, kustomization: &Kustomization) {
        let prepared = &mut self.prepared;
        prepared.named.insert(kustomization.file.clone());
        prepared.named.extend(kustomization.local_paths());
        prepared.patch_files.insert(kustomization.file.clone());
        prepared.patch_files.extend(kustomization.patch_files());
        prepared.resources.extend(kustomization.resource_paths());
        prepared.secret_files.extend(kustomization.secret_files());
    }

    /// Returns whether any kustomization or file that this one includes had to be replaced.
    fn visit_children(&mut self, kustomization: &Kustomization, real: &Path) -> bool {
        let tree = self.walker.tree;
        let mut differs = false;
        for path in kustomization.local_paths() {
            let Ok(target) = tree.real(&path) else {
                continue;
            };
            // `top` moves up until it holds this path too.
            while !target.starts_with(&self.prepared.top) && self.prepared.top.pop() {}
            self.prepared.names_outside_file |= !target.starts_with(real) && target.is_file();

            if let Some(child) = Kustomization::load(tree, &path) {
                differs |= self.visit(child, false);
            } else if Kustomization::file_in(tree, &path).is_some() {
                self.prepared.generated.push(path);
            } else if let Some(text) = tree.edited(&path) {
                // The path may be a link, which is what kustomize opens.
                let directory = tree.real(paths::parent(&path)).unwrap_or_default();
                let file = directory.join(paths::file_name(&path));
                self.prepared
                    .replacements
                    .insert(file, Replacement::Text(text.to_owned()));
                differs = true;
            }
        }
        differs
    }

    /// Deals with the local entries that are not on disk: an output directory that the first run has yet
    /// to make, and a generator's file that is put there at deploy time.
    fn resolve_absent_entries(&mut self, kustomization: &mut Kustomization, real: &Path) {
        let entries = kustomization
            .entries()
            .into_iter()
            .filter(|entry| !is_remote(entry));
        for entry in Vec::from_iter(entries.map(str::to_owned)) {
            let path = kustomization.path_of(&entry);
            if let Some(text) = self.planned_output_at(&path) {
                // The first entry stands for all of the output.
                let replacement = Replacement::Text(text.to_owned());
                match self
                    .prepared
                    .replacements
                    .insert(real.join(PLANNED_OUTPUT), replacement)
                {
                    None => edit::replace_entry(&mut kustomization.body, &entry, PLANNED_OUTPUT),
                    Some(_) => edit::remove_entry(&mut kustomization.body, &entry),
                }
            } else if self.walker.tree.real(&path).is_ok() {
                continue;
            } else if self.walker.is_output(&path) {
                edit::remove_entry(&mut kustomization.body, &entry);
            } else {
                self.do_without_generator_file(kustomization, &entry, real);
            }
        }
    }

    /// The planned output, if this is its directory or a generated file in it. A kustomization that a
    /// person has written there is built like any other.
    fn planned_output_at(&self, path: &str) -> Option<&'a str> {
        let (out, text) = self.build.planned_output.as_ref()?;
        let is_hand_written = Kustomization::load(self.walker.tree, path).is_some()
            || self
                .walker
                .tree
                .read_if_file(path)
                .is_some_and(|text| !has_header(&text));
        (paths::contains(out, path) && !is_hand_written).then_some(text)
    }

    /// Plugins run the repo's own programs, so they are never enabled.
    fn remove_plugins(&mut self, kustomization: &mut Kustomization) {
        for entry in kustomization.plugin_entries() {
            let Some(plugin) = external_plugin(self.walker.tree, kustomization, &entry) else {
                continue;
            };

            // ksops makes only Secrets, and pdbops only its own budgets, so an analysis misses
            // nothing without them.
            let is_harmless = plugin["kind"] == "ksops" || plugin["apiVersion"] == "pdbops.dev/v1";
            if !is_harmless || self.kustomize.purpose == Purpose::Inject {
                let kind = text_or_empty(&plugin["kind"]);
                let message = format!("the kustomize plugin {kind} was not run");
                let place = place_of(self.walker.tree, kustomization, &entry);
                let gap =
                    Gap::not_visible(Cause::NotSupported, redact(&message), PLUGIN_HELP, place);
                self.add_gap(gap, kustomization, &entry);
            }
            edit::remove_entry(&mut kustomization.body, &entry);
        }
    }

    /// For an entry that is left out.
    pub fn add_gap(&mut self, gap: Gap, kustomization: &Kustomization, entry: &str) {
        if !kustomization.only_adds_objects(entry) {
            self.prepared
                .doubts
                .push(gap.doubt(DoubtCause::PatchNotRead));
        }
        let namespace = self.namespace.as_deref();
        self.prepared.gaps.push(gap.within(namespace));
    }
}

/// Where in its file a kustomization names `entry`.
pub fn place_of(tree: &Tree, kustomization: &Kustomization, entry: &str) -> Place {
    let text = tree.read(&kustomization.file).unwrap_or_default();
    let (line, column) = position_of(entry, &text).unwrap_or_default();
    Place {
        line,
        column,
        ..Place::in_file(&kustomization.file)
    }
}

/// The config that an entry holds or names, if it is for a plugin that is not built into kustomize.
fn external_plugin(tree: &Tree, kustomization: &Kustomization, entry: &str) -> Option<Value> {
    let configs = kustomization.configs_in(tree, entry);
    configs.into_iter().find(|config| {
        let api_version = config["apiVersion"].as_str();
        api_version.is_some_and(|version| version != "builtin")
    })
}
