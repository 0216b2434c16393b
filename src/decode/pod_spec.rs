//! What a pod template shows of the harm that an eviction, or a second pod, could do.

use super::containers;
use super::field::Field;
use crate::model::live::HOSTNAME;
use crate::model::scheduling::REQUIRED;

/// The types of volume that hold nothing which a pod on another node would lack.
const PASSING_VOLUMES: [&str; 8] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "gitRepo",
    "image",
    "projected",
    "secret",
];

/// Images that keep data in the pod even without a volume. Two such pods are two databases with one address.
const DATA_STORES: [&str; 24] = [
    "cassandra",
    "clickhouse-server",
    "consul",
    "couchdb",
    "elasticsearch",
    "etcd",
    "influxdb",
    "kafka",
    "keydb",
    "mariadb",
    "memcached",
    "minio",
    "mongo",
    "mongodb",
    "mysql",
    "nats",
    "opensearch",
    "postgres",
    "postgresql",
    "rabbitmq",
    "redis",
    "redis-stack-server",
    "valkey",
    "zookeeper",
];

/// `spec` is that of the pods of `workload`.
pub fn stores_data(workload: &Field, spec: &Field) -> bool {
    has_lasting_volume(spec)
        || containers::of(workload).any(|container| DATA_STORES.contains(&container.image_name))
}

/// A volume with nothing but a name is an `emptyDir`.
fn has_lasting_volume(spec: &Field) -> bool {
    let is_lasting_type = |entry: &Field| {
        entry.key != "name" && entry.is_set() && !PASSING_VOLUMES.contains(&entry.key)
    };
    spec.get("volumes").items().iter().flatten().any(|volume| {
        volume
            .entries()
            .is_ok_and(|entries| entries.iter().any(is_lasting_type))
    })
}

pub fn is_tied_to_node(spec: &Field) -> bool {
    let terms = spec.at(&["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]);
    spec.get("nodeName")
        .as_str()
        .is_some_and(|it| !it.is_empty())
        || spec.at(&["nodeSelector", HOSTNAME]).is_set()
        || matches!(terms.items().as_deref(), Ok([only]) if names_one_node(only))
}

fn names_one_node(term: &Field) -> bool {
    let lists = ["matchExpressions", "matchFields"].map(|key| term.get(key).items());
    lists.iter().flatten().flatten().any(|expression| {
        matches!(
            expression.get("key").as_str(),
            Some(HOSTNAME | "metadata.name")
        ) && expression.get("operator").as_str() == Some("In")
            && expression
                .get("values")
                .items()
                .is_ok_and(|it| it.len() == 1)
    })
}
