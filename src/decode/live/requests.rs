//! The room and the host ports that a pod takes on its node.

use std::collections::BTreeMap;

use super::quantity;
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::model::Str;
use crate::model::scheduling::{HostPort, Resources};

type Totals = BTreeMap<Str, i64>;

/// Sidecars run beside the containers. Any other init container runs before them, beside only the
/// sidecars that started earlier.
pub fn of_pod(spec: &Field) -> Result<Resources> {
    let (mut running, mut starting) = (Totals::new(), Totals::new());
    for container in spec.get("initContainers").items()? {
        let mut total = running.clone();
        add(&mut total, of_container(&container)?);
        if is_sidecar(&container) {
            running = total;
        } else {
            raise(&mut starting, total);
        }
    }
    for container in spec.get("containers").items()? {
        add(&mut running, of_container(&container)?);
    }
    raise(&mut running, starting);

    // Requests for the pod as a whole take the place of its containers'.
    running.extend(quantity::resources(&spec.at(&["resources", "requests"]))?);
    add(&mut running, quantity::resources(&spec.get("overhead"))?);
    running.insert("pods".into(), 1);
    Ok(running
        .into_iter()
        .filter(|(_, amount)| *amount > 0)
        .collect())
}

/// A limit is the default for its request. Only a pod has that filled in, and not a template.
fn of_container(container: &Field) -> Result<Totals> {
    let mut all = Totals::new();
    for key in ["limits", "requests"] {
        all.extend(quantity::resources(&container.at(&["resources", key]))?);
    }
    Ok(all)
}

fn is_sidecar(init_container: &Field) -> bool {
    init_container.get("restartPolicy").as_str() == Some("Always")
}

fn add(totals: &mut Totals, more: impl IntoIterator<Item = (Str, i64)>) {
    for (name, amount) in more {
        let total = totals.entry(name).or_default();
        *total = total.saturating_add(amount);
    }
}

fn raise(totals: &mut Totals, at_least: Totals) {
    for (name, amount) in at_least {
        let total = totals.entry(name).or_default();
        *total = amount.max(*total);
    }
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
