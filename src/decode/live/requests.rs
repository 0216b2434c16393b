//! The room and the host ports that a pod takes on its node.

use super::quantity;
use crate::decode::containers;
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::model::Str;
use crate::model::demand::{Container, Demand, set_amount};
use crate::model::scheduling::HostPort;

pub fn of_pod(spec: &Field, defaults_note: &str) -> Result<Demand> {
    let mut containers = Vec::new();
    for list in ["initContainers", "containers"] {
        for item in spec.get(list).items()? {
            let is_init = list == "initContainers" && !is_sidecar(&item);
            containers.push(container(&item, is_init, defaults_note)?);
        }
    }
    Ok(Demand {
        containers,
        whole: quantity::resources(&spec.at(&["resources", "requests"]))?,
        overhead: quantity::resources(&spec.get("overhead"))?,
    })
}

/// A limit is the default for its request. Only a pod has that filled in, and not a template.
fn container(item: &Field, is_init: bool, defaults_note: &str) -> Result<Container> {
    let name = item.get("name").text_or_empty()?;
    let limits = quantity::resources(&item.at(&["resources", "limits"]))?;
    let mut requests = limits.clone();
    for (resource, amount) in quantity::resources(&item.at(&["resources", "requests"]))? {
        set_amount(&mut requests, &resource, amount);
    }
    Ok(Container {
        name: name.into(),
        image: containers::image(item).unwrap_or_default().into(),
        is_init,
        requests,
        limits,
        default_requests: filled_in(defaults_note, " request for ", name),
        default_limits: filled_in(defaults_note, " limit for ", name),
    })
}

/// The note reads "LimitRanger plugin set: cpu, memory request for container app; cpu limit for container app".
fn filled_in(note: &str, what: &str, container: &str) -> Vec<Str> {
    let parts = note.split([':', ';']).filter_map(|it| it.split_once(what));
    parts
        .filter(|(_, whose)| whose.rsplit(' ').next() == Some(container))
        .flat_map(|(resources, _)| resources.split(','))
        .map(|resource| resource.trim().into())
        .collect()
}

pub fn is_sidecar(init_container: &Field) -> bool {
    init_container.get("restartPolicy").as_str() == Some("Always")
}

pub fn host_ports(spec: &Field) -> Result<Vec<HostPort>> {
    let mut containers = spec.get("initContainers").items()?;
    containers.retain(is_sidecar);
    containers.extend(spec.get("containers").items()?);
    let key = if spec.get("hostNetwork").is_true() {
        "containerPort"
    } else {
        "hostPort"
    };

    let mut ports = Vec::new();
    for container in containers {
        for port in container.get("ports").items()? {
            let Some(number) = port.get(key).count()?.filter(|it| *it > 0) else {
                continue;
            };
            let address = port
                .get("hostIP")
                .text()?
                .filter(|it| !matches!(*it, "" | "0.0.0.0"));
            ports.push(HostPort {
                number,
                protocol: port.get("protocol").text()?.unwrap_or("TCP").into(),
                address: address.map(Str::from),
            });
        }
    }
    Ok(ports)
}
