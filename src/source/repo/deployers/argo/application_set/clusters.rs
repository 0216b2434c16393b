//! The clusters generator.

use serde_json::{Value, json};

use super::parameters::{self, normalize};
use super::{Generated, Set, selector};
use crate::source::IN_CLUSTER;
use crate::source::repo::deployers::argo::clusters::{Cluster, IN_CLUSTER_SERVER, is_in_cluster};
use crate::source::repo::deployers::gaps::not_visible;
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{fields, is_zero};

pub fn generate(set: Set, spec: &Value) -> OrGap<Generated> {
    let mut clusters = set.context.clusters().0;
    clusters.retain(|cluster| selector::matches(&spec["selector"], &cluster.labels));

    // A list in the config is taken to be whole. Without one, no match more likely means that the
    // clusters are registered by hand than that there are none.
    let gap = (clusters.is_empty() && set.context.configured_clusters.is_empty()).then(|| {
        let problem = "deploys to clusters that no Secret in this repo registers";
        not_visible(
            set.object,
            problem,
            "list them under `clusters` in pdbops.yaml",
        )
    });

    if is_zero(&spec["selector"]) && !clusters.iter().any(|it| is_in_cluster(&it.server)) {
        clusters.push(Cluster {
            name: IN_CLUSTER.to_owned(),
            server: IN_CLUSTER_SERVER.to_owned(),
            ..Cluster::default()
        });
    }

    let sets = clusters
        .iter()
        .map(|it| parameters::for_templates(set, parameters_of(it)))
        .collect();
    let mut sets = parameters::add_values(set, spec, sets)?;
    if spec["flatList"] == true {
        if gap.is_some() {
            return Ok(Generated {
                gap,
                ..Generated::default()
            });
        }
        sets = vec![json!({"clusters": sets})];
    }
    Ok(Generated {
        parameters: sets,
        gap,
        doubts: Vec::new(),
    })
}

fn parameters_of(cluster: &Cluster) -> Value {
    let mut parameters = json!({
        "name": cluster.name,
        "nameNormalized": normalize(&cluster.name),
        "server": cluster.server,
        "project": cluster.project,
    });
    for (key, map) in [
        ("labels", &cluster.labels),
        ("annotations", &cluster.annotations),
    ] {
        if fields(map).next().is_some() {
            parameters["metadata"][key] = parameters::flatten(map);
        }
    }
    parameters
}
