//! Reads the roots of one target, and puts the objects where the target says.

use std::sync::Arc;

use super::probes;
use super::target::{Leniency, Target, TargetNamespace};
use crate::model::names::is_namespace;
use crate::model::{Gap, GapKind, Object, Origin, Place, Reach, SizeSource};
use crate::source::repo::Tree;
use crate::source::repo::render::Release;
use crate::source::repo::root::{Root, RootReader};
use crate::source::{Found, Input};

/// `place` is that of the object or the file that the target comes from.
pub fn read_target(reader: RootReader, target: Target, place: &Place) -> Found {
    let mut found = Found::of_gaps(target.gaps);
    found.notices = target.notices;
    found.reached.extend(target.reached);
    found.unbuilt.extend(target.unbuilt);

    for root in &target.roots {
        let mut of_root = reader.read(root);
        if let (Root::Release(release), None) = (root, &target.unknown_values)
            && !of_root.read.is_empty()
        {
            let probes = [
                probes::of(release, reader.walker.tree),
                target.alternatives.clone(),
            ]
            .concat();
            if probes::differ(reader, &probes, &of_root) {
                doubt_values(&mut of_root, depends_on_unknown_value(release));
            }
        }
        let leniency = match target.leniency {
            Leniency::Charts if !matches!(root, Root::Release(_)) => Leniency::None,
            leniency => leniency,
        };
        forgive(&mut of_root, leniency);
        for rendering in &mut of_root.renderings {
            rendering.deployer = Some(place.clone());
        }
        found.absorb(of_root);
    }
    if let Some(gap) = target.unknown_values {
        doubt_values(&mut found, gap);
    }

    if let Some(namespace) = &target.namespace {
        for object in &mut found.objects {
            set_namespace(object, namespace, place);
        }
    }
    trace_copies(&mut found, reader.walker.tree);
    found
}

fn depends_on_unknown_value(release: &Release) -> Gap {
    let message = format!(
        "the sizes in {} depend on a variable or an encrypted value that is not known here",
        release.chart.title()
    );
    let help =
        "render it yourself and pipe the manifests to `pdbops COMMAND -`, or use `--cluster`";
    Gap::not_visible(message, help, release.place.clone()).within(release.namespace.as_deref())
}

pub fn forgive(found: &mut Found, leniency: Leniency) {
    for object in &mut found.objects {
        if let Object::Gap(gap) = object
            && gap.kind == GapKind::Unreadable
            && leniency != Leniency::None
        {
            gap.kind = GapKind::NotVisible;
        }
    }
}

/// What was rendered without some of its values shows which workloads there probably are, but not
/// their sizes, nor their budgets' numbers. A failure may only be for lack of those values.
fn doubt_values(found: &mut Found, gap: Gap) {
    let unknown = SizeSource::Unknown("its chart takes values that cannot be read here");
    if found.read.is_empty() && found.gaps().any(|it| !it.is_unreadable()) {
        return;
    }

    found.objects.retain(|object| {
        object
            .gap()
            .is_none_or(|gap| gap.kind != GapKind::Unreadable)
    });
    for object in &mut found.objects {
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
    let count = found.objects.len();
    found
        .objects
        .retain(|object| !matches!(object, Object::GitOps(it) if super::is_deployer(it)));
    let hides_deployers = found.objects.len() < count;
    found.objects.push(
        if hides_deployers {
            gap.reaching(Reach::Everywhere)
        } else {
            gap
        }
        .into(),
    );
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
fn trace_copies(found: &mut Found, tree: &Tree) {
    if !found
        .reached
        .iter()
        .any(|path| tree.original_of(path).is_some())
    {
        return;
    }

    let original = |path: String| tree.original_of(&path).unwrap_or(path);
    let original_input = |input| match input {
        Input::File(path) => Input::File(original(path)),
        Input::Kustomization(path) => Input::Kustomization(original(path)),
        Input::Chart(path) => Input::Chart(original(path)),
    };
    found.reached = found.reached.drain().map(original).collect();
    found.unbuilt = found.unbuilt.drain().map(original).collect();
    for inputs in [&mut found.read, &mut found.unread] {
        *inputs = std::mem::take(inputs)
            .into_iter()
            .map(original_input)
            .collect();
    }

    for object in &mut found.objects {
        object.for_each_place(&mut |place| match &*place.origin {
            Origin::File(path) => place.origin = Arc::new(Origin::File(original(path.clone()))),
            Origin::Rendered(path) => {
                place.origin = Arc::new(Origin::Rendered(original(path.clone())))
            }
            Origin::Stdin | Origin::Cluster => {}
        });
    }
}
