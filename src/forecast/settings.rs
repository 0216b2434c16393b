//! How a pool is upgraded: what the flags say, or else the cluster, or else its provider's documentation.

use serde_json::Value;

use crate::model::Subject;
use crate::model::live::Seconds;
use crate::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Cordon {
    /// Each node when its drain starts.
    Batch,
    /// Every old node, once the first surge nodes have joined.
    All,
}

/// The value of one flag. `cli::flags` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Surge(u32),
    Parallel(u32),
    Cordon(Cordon),
    Autoscale(u32),
    InPlace(bool),
    /// 0 is no limit.
    DrainTimeout(Seconds),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Flag,
    Cluster,
    Default,
}

/// What a cluster holds of one pool's settings.
#[derive(Clone, Debug)]
pub struct Configured {
    pub object: Subject,
    pub settings: Vec<Setting>,
    /// The setting by which it upgrades no node at all, as "`paused: true`".
    pub halt: Option<String>,
    /// What of it is not simulated, as the end of a sentence about it.
    pub left_out: Option<&'static str>,
    /// Whether it adds to its provider's ways that old nodes get a `PreferNoSchedule` taint.
    pub shuns_old_nodes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub surge: u32,
    pub parallel: u32,
    pub cordon: Cordon,
    pub autoscale: u32,
    pub in_place: bool,
    pub drain_timeout: Option<Seconds>,
}

impl Settings {
    /// Of two values for one flag, the later counts.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Setting>) -> Self {
        let mut settings = Self {
            surge: 1,
            parallel: 1,
            cordon: Cordon::Batch,
            autoscale: 0,
            in_place: false,
            drain_timeout: None,
        };
        for value in values {
            match *value {
                Setting::Surge(count) => settings.surge = count,
                Setting::Parallel(count) => settings.parallel = count.max(1),
                Setting::Cordon(which) => settings.cordon = which,
                Setting::Autoscale(count) => settings.autoscale = count,
                Setting::InPlace(is_set) => settings.in_place = is_set,
                Setting::DrainTimeout(limit) => {
                    settings.drain_timeout = Some(limit).filter(|it| *it > 0)
                }
            }
        }
        settings
    }

    pub fn values(self) -> [Setting; 6] {
        [
            Setting::Surge(self.surge),
            Setting::Parallel(self.parallel),
            Setting::Cordon(self.cordon),
            Setting::Autoscale(self.autoscale),
            Setting::InPlace(self.in_place),
            Setting::DrainTimeout(self.drain_timeout.unwrap_or(0)),
        ]
    }
}

impl Setting {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Surge(_) => "surge",
            Self::Parallel(_) => "parallel",
            Self::Cordon(_) => "cordon",
            Self::Autoscale(_) => "autoscale",
            Self::InPlace(_) => "in-place",
            Self::DrainTimeout(_) => "drain-timeout",
        }
    }

    pub fn is_among(self, values: &[Self]) -> bool {
        values.iter().any(|other| other.flag() == self.flag())
    }

    /// As its flag takes it.
    pub fn to_json(self) -> Value {
        match self {
            Self::Surge(count) | Self::Parallel(count) | Self::Autoscale(count) => count.into(),
            Self::Cordon(Cordon::Batch) => "batch".into(),
            Self::Cordon(Cordon::All) => "all".into(),
            Self::InPlace(is_set) => is_set.into(),
            Self::DrainTimeout(limit) if limit > 0 && limit % 60 == 0 => {
                format!("{}m", limit / 60).into()
            }
            Self::DrainTimeout(limit) => format!("{limit}s").into(),
        }
    }

    /// For a value that could end a stall under the `old` settings: a clause that says what to do.
    pub fn help(self, old: Settings) -> String {
        match self {
            Self::Surge(0) => "add no surge node".to_owned(),
            Self::Surge(count) if count < old.surge => format!(
                "use {}, not {}",
                words::count(count as usize, "surge node"),
                old.surge
            ),
            Self::Surge(count) => format!("use {}", more(count, old.surge, "surge node")),
            Self::Parallel(count) => format!(
                "drain {} at once, not {}",
                words::count(count as usize, "node"),
                old.parallel
            ),
            Self::Cordon(_) => "cordon each node only when its drain starts".to_owned(),
            Self::Autoscale(count) => {
                format!("let the pool have {}", more(count, old.autoscale, "node"))
            }
            Self::InPlace(_) => {
                "upgrade each node in place, so that it keeps its name and its disks".to_owned()
            }
            Self::DrainTimeout(limit) => format!("give each drain {}", words::duration(limit)),
        }
    }

    /// What that gives up, as a clause.
    pub fn cost(self, old: Settings) -> Option<&'static str> {
        match self {
            Self::Surge(count) if count == 0 || count > old.surge => None,
            Self::DrainTimeout(_) => None,
            Self::Surge(_) | Self::Parallel(_) => Some("the upgrade takes longer"),
            Self::Cordon(_) => Some("a pod may move twice"),
            Self::Autoscale(_) => Some("the pool is larger until it is scaled down"),
            Self::InPlace(_) => Some("a pod that is tied to a node is down until that is back"),
        }
    }

    /// "--surge 2".
    pub fn as_argument(self) -> String {
        match self.to_json() {
            Value::Bool(_) => format!("--{}", self.flag()),
            value => format!("--{} {}", self.flag(), crate::yaml::json::scalar(&value)),
        }
    }
}

fn more(new: u32, old: u32, noun: &str) -> String {
    match new.saturating_sub(old) {
        1 => format!("one more {noun}"),
        count => format!("{count} more {noun}s"),
    }
}

impl Basis {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::Cluster => "cluster",
            Self::Default => "default",
        }
    }
}
