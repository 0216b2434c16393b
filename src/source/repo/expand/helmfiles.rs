//! Finds a repo's helmfiles, and follows each in each of its environments.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Effort;
use super::loose::Loose;
use crate::model::{Cause, Gap, Lineage, Object, Place, Pruned, RecordedPath, RootName};
use crate::source::repo::deployers::helmfile::{self, Install};
use crate::source::repo::files::Used;
use crate::source::repo::graph::{
    Leniency, Node, Progress, Reading, Start, StartKind, Step, Target,
};
use crate::source::repo::scan::helmfiles::DEFAULT_ENVIRONMENT;
use crate::source::repo::scan::{self, Input, files_named_in};
use crate::text::paths;

pub fn take(loose: &mut Loose) -> Vec<Start> {
    let mut starts: Vec<Start> = Vec::new();
    for file in find(loose) {
        if !starts
            .iter()
            .flat_map(Start::reached)
            .any(|path| path == file)
        {
            let names = helmfile::environments(loose.expander.reader, &file);
            starts.par_extend(
                names
                    .par_iter()
                    .map(|name| follow(loose, &file, name, names.len() > 1)),
            );
        }
    }

    // Beside other environments, `default` is often declared only to hold what they share.
    starts.retain(|start| {
        !matches!(&start.kind, StartKind::Helmfile { environment, has_others: true, releases } if environment == DEFAULT_ENVIRONMENT && releases.is_empty())
    });
    loose.remove_what_is_installed_by(&starts);
    starts
}

fn find(loose: &Loose) -> Vec<String> {
    let without_objects = loose.starts.iter().filter(|start| {
        start.kind == StartKind::File && start.readings().all(|reading| reading.objects.is_empty())
    });
    let templates = loose
        .candidates
        .programs
        .iter()
        .filter(|file| file.ends_with(".gotmpl"));
    let files = without_objects.map(|start| &start.path).chain(templates);
    scan::helmfiles::among(loose.expander.tree(), files.map(String::as_str))
}

fn follow(loose: &Loose, file: &str, environment: &str, has_others: bool) -> Start {
    let (expander, tree) = (loose.expander, loose.expander.tree());
    // Its templates may read any file of the checkout.
    let top = tree.ancestors(paths::parent(file)).pop();
    let mut reading = Reading {
        input: Some(Input::File(file.to_owned())),
        files: top.into_iter().map(Used::Directory).collect(),
        reached: BTreeSet::from([file.to_owned()]),
        ..Reading::default()
    };
    let Install {
        releases,
        targets,
        files,
    } = helmfile::install(expander.reader, file, environment).unwrap_or_else(|gap| {
        reading.objects.push(Object::Gap(gap));
        reading.progress = Progress::Failed;
        reading.unbuilt.push(file.to_owned());
        if let Some(text) = tree.read_if_file(file) {
            reading.unbuilt.extend(files_named_in(
                tree,
                &text,
                &[paths::parent(file).to_owned()],
            ));
        }
        Install::default()
    });
    reading.reached.extend(files);

    let kind = StartKind::Helmfile {
        environment: environment.to_owned(),
        has_others,
        releases,
    };
    let mut start = Start::new(kind, file);
    start.examples = loose
        .examples_around(paths::parent(file))
        .map(str::to_owned);
    let step = Step::Helmfile {
        file: file.to_owned(),
        environment: environment.to_owned(),
    };
    let digest = expander.digest(&(file, environment), &reading.files);
    let own = start.add(None, Node::new(step, digest, reading), Vec::new());

    let effort = loose.extent.effort_for(file);
    let installed: Vec<_> = targets
        .into_par_iter()
        .map(|target| Target {
            destination: Some(start.destination(None)),
            ..target
        })
        .map(|target| expander.read_with_parts(target, effort))
        .collect();
    for (node, parts) in installed {
        start.add(Some(own), node, parts);
    }
    let recorded = expander
        .options
        .anchor
        .record(tree, file)
        .unwrap_or_else(|| RecordedPath::new(file));
    let lineage = Lineage {
        deployer: None,
        pruned: Pruned::Always,
        root: RootName::Helmfile(recorded),
        start: file.to_owned(),
    };
    for node in &mut start.nodes {
        node.set_lineage(&lineage);
    }

    let mut start = expander.follow(start, paths::parent(file), Leniency::Charts, Effort::All);
    let others: BTreeSet<String> = start
        .deployed()
        .filter_map(|(_, node)| node.cluster.clone())
        .collect();
    for cluster in others {
        let message = format!("{file} installs Applications for another cluster, {cluster}");
        let help = "list their chart under `charts` in pdbops.yaml";
        let gap = Gap::not_visible(Cause::NotFollowed, message, help, Place::in_file(file));
        start.nodes[own].reading.objects.push(gap.into());
    }
    start
}
