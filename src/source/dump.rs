//! What `kubectl get -o json` or `-o yaml` printed, read as if it were the cluster.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Found, stream};
use crate::decode::Decoder;
use crate::model::live::SharedTemplates;
use crate::model::{Object, Origin, Place};
use crate::system::failure::failure;
use crate::yaml;

/// `-` among the paths is standard input.
pub fn read(paths: &[String], decoder: Decoder) -> Result<Found> {
    let mut objects = Vec::new();
    for path in paths {
        if path == "-" {
            objects.extend(decode(stream::bytes()?, Origin::Stdin, decoder)?);
        } else if Path::new(path).is_dir() {
            return Err(failure(
                format!("{path} is a directory, and this needs a cluster's objects"),
                format!(
                    "pass `--cluster`, or a file with what kubectl printed; for the repo, add `--trace {path}`"
                ),
            ));
        } else {
            let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
            objects.extend(decode(&bytes, Origin::File(path.clone()), decoder)?);
        }
    }
    SharedTemplates::default().share(&mut objects);

    let has_budget = objects.iter().any(|it| matches!(it, Object::Budget(_)));
    let notice =
        "the input has no PodDisruptionBudget; if the cluster has any, add `pdb` to kubectl's list";
    Ok(Found {
        notices: Vec::from_iter((!has_budget).then(|| notice.to_owned())),
        ..Found::of(objects)
    })
}

/// Only the gaps keep their real origin, so that an error names its place.
fn decode(bytes: &[u8], origin: Origin, decoder: Decoder) -> Result<Vec<Object>> {
    let text = yaml::text_of(bytes);
    // For a cluster with nothing in it, kubectl prints an empty list.
    if text.trim().is_empty() {
        return Err(failure(
            format!("{} is empty", Place::of(origin).source()),
            "kubectl prints nothing if it fails, so look for its error",
        ));
    }

    let origin = Arc::new(origin);
    let mut objects = decoder.stream(&text, Origin::Cluster);
    for object in &mut objects {
        if let Object::Gap(gap) = object {
            gap.place.origin = origin.clone();
            gap.help =
                "give it the output of `kubectl get -o json` or `-o yaml`, whole and unchanged"
                    .to_owned();
        } else {
            object.for_each_place(&mut |place| (place.line, place.column) = (0, 0));
        }
    }
    Ok(objects)
}
