//! Reads the root of one target into a node, and puts its objects where the target says.

use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Effort, Expander, certainty, chart_trials, secrets, unknown_sizes, variables};
use crate::model::names::is_namespace;
use crate::model::{DoubtCause, Gap, Meta, Object, Origin, Place, Reach, SizeSource};
use crate::source::repo::deployers::{is_deployer, may_deploy_directories};
use crate::source::repo::files::{Mode, Tree, Used};
use crate::source::repo::graph::{
    Applier, Leniency, Node, Progress, Reading, Root, Step, Target, TargetNamespace,
};
use crate::source::repo::scan::Input;
use crate::text::digest::Digest;

impl Expander<'_> {
    /// The node for a target, and one for each file and kustomization in it if it is a directory.
    pub(super) fn read_with_parts(&self, target: Target, effort: Effort) -> (Node, Vec<Node>) {
        let (node, parts) = self.read(target.into(), effort);
        let parts = parts
            .into_par_iter()
            .map(|part| self.read(part.into(), effort).0);
        (node, parts.collect())
    }

    /// The same, but the parts are left as targets.
    pub(super) fn read(&self, mut target: Arc<Target>, effort: Effort) -> (Node, Vec<Target>) {
        let (mut reading, roots) = match &target.root {
            Some(Root::Directory(directory)) => self.reader.list(directory),
            Some(_) => {
                let (reading, told) =
                    self.read_with_apis(&target, |target| self.read_root(target, effort));
                target = told.map_or(target, Arc::new);
                (reading, Vec::new())
            }
            None => (self.read_without_root(&target), Vec::new()),
        };
        forgive(&mut reading, &target);
        reading
            .objects
            .splice(..0, target.gaps.iter().cloned().map(Object::from));
        reading.reached.extend(target.reached.iter().cloned());
        reading.resolved.extend(target.resolved.clone());
        reading.unbuilt.extend(target.unbuilt.iter().cloned());
        if let Some(gap) = &target.unknown_values {
            doubt_values(&mut reading, Gap::clone(gap), &target);
        }
        if let (Some(namespace), Some(deployer)) = (&target.namespace, &target.asked_at) {
            for object in &mut reading.objects {
                set_namespace(object, namespace, deployer);
            }
        }
        certainty::settle(&mut reading, &target, &self.reader.walker);
        secrets::keep(&mut reading, &target);
        trace_copies(&mut reading, self.tree());

        let parts = roots
            .into_iter()
            .map(|root| part_of(&target, &reading, root));
        let parts = parts.collect();
        let digest = self.digest(&target, &reading.files);
        (Node::new(Step::Read(target), digest, reading), parts)
    }

    /// The digest of a node that is given `step`, and reads these files.
    pub(super) fn digest(&self, step: &impl Hash, files: &[Used]) -> Digest {
        Digest::of(&(step, self.tree().edits_of(files)))
    }

    fn read_without_root(&self, target: &Target) -> Reading {
        let mut reached = target.reached.iter();
        let values = &target.unrendered_values;
        let gap = target.gaps.first().filter(|_| !values.is_empty());
        Reading {
            is_excluded: reached.any(|path| self.reader.walker.is_excluded(path)),
            objects: gap.map_or(Vec::new(), |gap| {
                self.reader
                    .budgets_among(values, gap.namespace(), &gap.place)
            }),
            ..Reading::default()
        }
    }

    fn read_root(&self, target: &Target, effort: Effort) -> Reading {
        let Some(root) = &target.root else {
            return Reading::default();
        };
        if effort == Effort::OnlyDeployers
            && let Some(outline) = self.reader.outline(root)
            && !outline
                .files
                .iter()
                .any(|used| self.may_give_deployers(used))
        {
            return Reading {
                progress: Progress::PutOff,
                ..outline
            };
        }

        let (mut reading, other) = match variables::other_root(target) {
            Some(other) => {
                let [usual, other] = self.reader.read_both(root, &other);
                (usual, Some(other))
            }
            None => (self.reader.read(root), None),
        };
        if target.part_of == Some(Applier::Flux) {
            reading
                .objects
                .retain(|object| !object.meta().is_some_and(Meta::is_local_config));
        }
        if let Some(gap) = unknown_sizes::gap(self.reader, target, &reading) {
            doubt_values(&mut reading, gap, target);
        } else if effort != Effort::WithoutTrials && reading.progress == Progress::Read {
            chart_trials::doubt(self.reader, target, &mut reading);
        }
        variables::doubt(target, &mut reading, other);
        reading
    }

    fn may_give_deployers(&self, used: &Used) -> bool {
        let files = match used {
            Used::File(path) => vec![path.clone()],
            Used::Directory(path) => {
                self.reader
                    .walker
                    .list(path, Mode::Whole { max_depth: None })
                    .files
            }
        };
        let mut texts = files
            .iter()
            .filter_map(|file| self.tree().read_if_file(file));
        texts.any(|text| may_deploy_directories(&text))
    }
}

/// `listed` is the reading of the directory itself.
fn part_of(whole: &Target, listed: &Reading, root: Root) -> Target {
    let is_for_flux =
        matches!(&whole.root, Some(Root::Directory(directory)) if directory.is_for_flux);
    Target {
        // The directory's own manifests have been compared, but a kustomization may reach outside it.
        source: whole
            .source
            .clone()
            .filter(|_| !matches!(root, Root::File(_))),
        root: Some(root),
        namespace: whole.namespace.clone(),
        doubts: listed.doubts.clone(),
        ignored: whole.ignored.clone(),
        has_unread_variables: whole.has_unread_variables,
        asked_at: whole.asked_at.clone(),
        deployer: whole.deployer.clone(),
        unknown_values: whole.unknown_values.clone(),
        leniency: whole.leniency,
        destination: whole.destination,
        part_of: Some(if is_for_flux {
            Applier::Flux
        } else {
            Applier::Other
        }),
        ..Target::default()
    }
}

fn forgive(reading: &mut Reading, target: &Target) {
    let is_lenient = match target.leniency {
        Leniency::None => false,
        Leniency::Charts => target.release().is_some(),
        Leniency::All => true,
    };
    if is_lenient {
        reading
            .gaps_mut()
            .filter(|gap| !gap.lacks_program())
            .for_each(Gap::forgive);
    }
}

/// What was rendered without some of its values shows which workloads there probably are, but not
/// their sizes, nor their budgets' numbers. A failure may only be for lack of those values.
fn doubt_values(reading: &mut Reading, gap: Gap, target: &Target) {
    let unknown = SizeSource::Unknown("its chart takes values that cannot be read here");
    if reading.input.is_none() && reading.gaps().any(|gap| !gap.is_unreadable()) {
        return;
    }
    reading.doubt(gap.doubt(DoubtCause::UnknownValue));
    reading.objects.retain(|object| {
        object
            .gap()
            .is_none_or(|gap| !gap.is_unreadable() || gap.lacks_program())
    });
    for object in &mut reading.objects {
        match object {
            Object::Workload(workload) => workload.size_source = unknown,
            Object::Declared(declared) => declared.workload.size_source = unknown,
            Object::Autoscaler(autoscaler) => autoscaler.size_source = unknown,
            Object::Budget(budget) => {
                budget.is_template = true;
                budget.defect = None;
            }
            _ => {}
        }
    }

    // The Applications of such a chart would pass its guesses on as facts.
    let count = reading.objects.len();
    reading
        .objects
        .retain(|object| !object.gitops().is_some_and(is_deployer));
    if reading.objects.len() < count {
        reading.objects.push(gap.reaching(Reach::Everywhere).into());
    } else if target.part_of.is_none() {
        // A directory has the gap once, for all its files.
        reading.objects.push(gap.into());
    }
}

fn set_namespace(object: &mut Object, namespace: &TargetNamespace, deployer: &Place) {
    match (namespace, object) {
        // A gap at the deployer itself hides a whole source. Most of that is likely to go to the
        // namespace that it is given, but any of its objects may name another.
        (TargetNamespace::Default(name), Object::Gap(gap))
            if gap.place.source() == deployer.source()
                && gap.reach != Reach::Everywhere
                && gap.hides_objects() =>
        {
            gap.reach = Reach::MostlyIn(gap.namespace().unwrap_or(name).into());
        }
        (TargetNamespace::Default(name), object) if is_namespace(name) => {
            object.default_namespace_to(name);
        }
        // That is what kustomize's `namespace` does to it.
        (TargetNamespace::Forced(name), Object::Namespace(meta)) if is_namespace(name) => {
            meta.name = name.into()
        }
        (TargetNamespace::Forced(name), object) if is_namespace(name) => {
            object.move_to_namespace(name);
        }
        _ => {}
    }
}

/// Names the repo's own files in place of their copies in an artifact.
fn trace_copies(reading: &mut Reading, tree: &Tree) {
    let mut own_paths = reading
        .reached
        .iter()
        .map(String::as_str)
        .chain(reading.files.iter().map(Used::path));
    if !own_paths.any(|path| tree.original_of(path).is_some()) {
        return;
    }

    let original = |path: &String| tree.original_of(path).unwrap_or_else(|| path.clone());
    reading.reached = reading.reached.iter().map(original).collect();
    reading.unbuilt = reading.unbuilt.iter().map(original).collect();
    if let Some(Input::File(path) | Input::Kustomization(path) | Input::Chart(path)) =
        &mut reading.input
    {
        *path = original(path);
    }
    for used in &mut reading.files {
        let (Used::File(path) | Used::Directory(path)) = used;
        *path = original(path);
    }
    for object in &mut reading.objects {
        object.for_each_place(&mut |place| match &*place.origin {
            Origin::File(path) => place.origin = Arc::new(Origin::File(original(path))),
            Origin::Rendered(path) => place.origin = Arc::new(Origin::Rendered(original(path))),
            Origin::Stdin | Origin::Cluster => {}
        });
    }
}
