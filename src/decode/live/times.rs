//! How long pods and nodes took to start, and what a pod's spec says of how long it will take.

use jiff::Timestamp;

use super::requests::is_sidecar;
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::model::live::{Delays, Seconds};

const DEFAULT_GRACE_PERIOD: Seconds = 30;

#[derive(Clone, Copy)]
pub struct Condition<'d> {
    pub field: Field<'d>,
    pub is_true: bool,
}

impl Condition<'_> {
    pub fn changed(&self) -> Option<i64> {
        moment(&self.field.get("lastTransitionTime"))
    }

    pub fn became_true_after(&self, start: i64) -> Option<Seconds> {
        let changed = self.changed().filter(|_| self.is_true)?;
        (changed - start).try_into().ok()
    }
}

pub fn condition<'d>(root: &Field<'d>, name: &str) -> Result<Option<Condition<'d>>> {
    let mut all = root.at(&["status", "conditions"]).items()?.into_iter();
    let found = all.find(|it| it.get("type").as_str() == Some(name));
    Ok(found.map(|field| Condition {
        is_true: field.get("status").as_str() == Some("True") || field.get("status").is_true(),
        field,
    }))
}

pub fn created(root: &Field) -> Option<i64> {
    moment(&root.at(&["metadata", "creationTimestamp"]))
}

fn moment(field: &Field) -> Option<i64> {
    Some(field.as_str()?.parse::<Timestamp>().ok()?.as_second())
}

/// A condition has only the time of its last change, so a pod that has restarted no longer shows its start.
pub fn pod_ready_after(
    pod: &Field,
    scheduled: Option<Condition>,
    ready: Condition,
) -> Option<Seconds> {
    for list in ["initContainerStatuses", "containerStatuses"] {
        for status in pod.at(&["status", list]).items().ok()? {
            if status.get("restartCount").count().ok()?.unwrap_or(0) > 0 {
                return None;
            }
        }
    }
    ready.became_true_after(scheduled?.changed()?)
}

/// Sidecars start one after the other, and the containers then start together.
pub fn delays(spec: &Field) -> Result<Delays> {
    let grace_period = spec.get("terminationGracePeriodSeconds").to_json().as_u64();
    let mut delays = Delays {
        probe: 0,
        pre_stop: 0,
        grace_period: grace_period.map_or(DEFAULT_GRACE_PERIOD, |it| {
            it.try_into().unwrap_or(Seconds::MAX)
        }),
    };
    let mut before_containers: Seconds = 0;
    for sidecar in spec
        .get("initContainers")
        .items()?
        .iter()
        .filter(|it| is_sidecar(it))
    {
        before_containers =
            before_containers.saturating_add(initial_delay(sidecar, "startupProbe")?);
    }
    for container in spec.get("containers").items()? {
        for probe in ["startupProbe", "readinessProbe"] {
            delays.probe = delays.probe.max(initial_delay(&container, probe)?);
        }
        delays.pre_stop = delays.pre_stop.max(pre_stop_sleep(&container)?);
    }
    delays.probe = delays.probe.saturating_add(before_containers);
    delays.pre_stop = delays.pre_stop.min(delays.grace_period);
    Ok(delays)
}

fn initial_delay<'d>(container: &Field<'d>, probe: &'d str) -> Result<Seconds> {
    Ok(container
        .at(&[probe, "initialDelaySeconds"])
        .count()?
        .unwrap_or(0))
}

fn pre_stop_sleep(container: &Field) -> Result<Seconds> {
    let hook = container.at(&["lifecycle", "preStop"]);
    Ok(match hook.at(&["sleep", "seconds"]).count()? {
        Some(seconds) => seconds,
        None => sleep_in(&hook.at(&["exec", "command"]).texts()?.join(" ")),
    })
}

/// The sum of the `sleep`s in a command line.
fn sleep_in(line: &str) -> Seconds {
    let words = line.split([' ', '\t', '\n', ';', '&', '"', '\'']);
    let words = Vec::from_iter(words.filter(|it| !it.is_empty()));
    let sleeps = words
        .windows(2)
        .filter(|pair| pair[0].rsplit('/').next() == Some("sleep"));
    sleeps
        .filter_map(|pair| sleep_argument(pair[1]))
        .fold(0, Seconds::saturating_add)
}

fn sleep_argument(word: &str) -> Option<Seconds> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let (number, unit) = units
        .into_iter()
        .find_map(|(suffix, unit)| Some((word.strip_suffix(suffix)?, unit)))?;
    Some((number.parse::<f64>().ok()? * unit).ceil() as Seconds)
}

#[cfg(test)]
mod tests {
    use super::sleep_in;

    #[test]
    fn a_hook_sleeps_as_long_as_its_command_says() {
        for (line, expected) in [
            ("sleep 15", 15),
            ("/bin/sh -c /usr/bin/sleep 30m", 1800),
            (
                "sh -c touch /tmp/down; sleep 5s&&nginx -s quit; sleep 0.5",
                6,
            ),
            ("sh -c sleep $DELAY", 0),
            ("sleep infinity", u32::MAX),
            ("/wait-shutdown", 0),
        ] {
            assert_eq!(sleep_in(line), expected, "{line}");
        }
    }
}
