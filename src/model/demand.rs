//! The room that a pod takes on its node, container by container.

use std::collections::BTreeMap;

use super::Str;

/// Amounts by the name of the resource: CPU in thousandths, and the rest in whole units.
pub type Resources = Vec<(Str, i64)>;

/// What the scheduler's ranking counts for a container that requests none of these.
const LEAST_RANKED: [(&str, i64); 2] = [("cpu", 100), ("memory", 200 << 20)];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    /// The init containers come first, in their order.
    pub containers: Vec<Container>,
    /// Requests for the pod as a whole, which take the place of its containers'.
    pub whole: Resources,
    pub overhead: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    pub name: Str,
    /// Without its registry and its path, which a webhook may change in a pod.
    pub image: Str,
    /// Whether it ends before the others start. A sidecar does not.
    pub is_init: bool,
    /// A limit stands in for a request that is not given.
    pub requests: Resources,
    pub limits: Resources,
    /// The requests and the limits that a LimitRange has filled in.
    pub default_requests: Vec<Str>,
    pub default_limits: Vec<Str>,
}

impl Container {
    /// A webhook may add a digest to a tag, or put one in its place. So only what both have is compared.
    pub fn has_image_of(&self, other: &Self) -> bool {
        fn parts(image: &str) -> (&str, Option<&str>, Option<&str>) {
            let (rest, digest) = image.split_once('@').unzip();
            let (name, tag) = rest.unwrap_or(image).split_once(':').unzip();
            (name.or(rest).unwrap_or(image), tag, digest)
        }
        let (own, other) = (parts(&self.image), parts(&other.image));
        let versions = own.2.zip(other.2).or(own.1.zip(other.1));
        own.0 == other.0 && versions.is_none_or(|(own, other)| own == other)
    }
}

pub fn amount_of(resources: &Resources, name: &str) -> Option<i64> {
    let found = resources.iter().find(|(other, _)| other == name);
    found.map(|(_, amount)| *amount)
}

pub fn set_amount(resources: &mut Resources, name: &str, amount: i64) {
    match resources.iter_mut().find(|(other, _)| other == name) {
        Some(entry) => entry.1 = amount,
        None => resources.push((name.into(), amount)),
    }
}

/// As a manifest would have it: `1.5` or `250m` of CPU, and `512Mi` of memory.
pub fn quantity(resource: &str, amount: i64) -> String {
    if resource == "cpu" {
        return match amount {
            ..1000 => format!("{amount}m"),
            _ => (amount as f64 / 1000.0).to_string(),
        };
    }
    let units = [(30, "Gi"), (20, "Mi"), (10, "Ki")];
    let is_whole = |(shift, _): &(i32, &str)| amount > 0 && amount % (1 << shift) == 0;
    match units.into_iter().find(is_whole) {
        Some((shift, unit)) => format!("{}{unit}", amount >> shift),
        None => amount.to_string(),
    }
}

/// "1.5 CPU" or "512Mi of memory".
pub fn amount_in_words(resource: &str, amount: i64) -> String {
    match (resource, quantity(resource, amount)) {
        ("cpu", amount) => format!("{amount} CPU"),
        (_, amount) => format!("{amount} of {resource}"),
    }
}

impl Demand {
    /// Without those of zero. The pod itself counts as one of `pods`.
    pub fn requests(&self) -> Resources {
        let of_containers = self.containers.iter().flat_map(|it| &it.requests);
        let all = of_containers.chain(&self.whole).chain(&self.overhead);
        let mut totals = BTreeMap::from_iter(all.map(|(name, _)| (name.clone(), 0)));
        for (name, total) in &mut totals {
            *total = self.request(name, 0);
        }
        totals.insert("pods".into(), 1);
        Vec::from_iter(totals.into_iter().filter(|(_, total)| *total > 0))
    }

    /// The CPU and the memory by which the scheduler tells which node is emptiest.
    pub fn ranked(&self) -> [i64; 2] {
        LEAST_RANKED.map(|(name, least)| self.request(name, least))
    }

    pub fn limit(&self, resource: &str) -> i64 {
        self.total(|container| amount_of(&container.limits, resource).unwrap_or(0))
    }

    /// `unset` counts for each container that requests none.
    pub fn request(&self, resource: &str, unset: i64) -> i64 {
        let own = amount_of(&self.whole, resource).unwrap_or_else(|| {
            self.total(|container| amount_of(&container.requests, resource).unwrap_or(unset))
        });
        own.saturating_add(amount_of(&self.overhead, resource).unwrap_or(0))
    }

    /// Sidecars run beside the containers. Any other init container runs before them, beside only the
    /// sidecars that started earlier.
    fn total(&self, amount: impl Fn(&Container) -> i64) -> i64 {
        let (mut running, mut starting) = (0_i64, 0);
        for container in &self.containers {
            let sum = running.saturating_add(amount(container));
            if container.is_init {
                starting = starting.max(sum);
            } else {
                running = sum;
            }
        }
        running.max(starting)
    }
}

#[cfg(test)]
mod tests {
    use super::quantity;

    #[test]
    fn amounts_are_written_as_in_a_manifest() {
        for (resource, amount, expected) in [
            ("cpu", 250, "250m"),
            ("cpu", 1500, "1.5"),
            ("cpu", 2000, "2"),
            ("memory", 3 << 29, "1536Mi"),
            ("memory", 2 << 30, "2Gi"),
            ("memory", 129_000_001, "129000001"),
        ] {
            assert_eq!(quantity(resource, amount), expected);
        }
    }
}
