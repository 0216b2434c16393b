//! Where a workload was found. A generated file records that, because a missing workload shows that
//! it is gone only if the run looked in the same place.

use std::fmt;
use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{DeclaredDeployer, Subject};
use crate::text::paths;

const ROOT_LINE: &str = "# Root: ";
const NAMESPACE_LINE: &str = "# Some settings come from its Namespace.";
const AUTOSCALED_LINE: &str = "# Its workload has an autoscaler.";
const IN_DOUBT_LINE: &str = "# Its workload's size is not certain.";
const DRIFTS_LINE: &str = "# Its workload has been seen at another size than git gives it.";
const NEVER_PRUNED_LINE: &str = "# Its workload keeps running if it is removed from git.";
const ORPHANED_LINE: &str = "# Its workload keeps running if its root is removed from git.";
const AREA_LINE: &str = "# Found in: ";

/// What could end a comment, or be trimmed from it.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

/// A path from the top of the repository. Unlike a path of the run, it is the same wherever the repo
/// is checked out, and whichever directory pdbops runs in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordedPath(String);

impl RecordedPath {
    pub fn new(path: &str) -> Self {
        Self(paths::clean(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_top(&self) -> bool {
        self.0 == "."
    }
}

/// What a run is told to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// A PATH of the command line.
    Path(RecordedPath),
    /// A PATH that has no name which would be the same on another machine.
    OutsideRepository,
    /// An environment that the config names. It is always read whole.
    Environment(String),
    Stdin,
    Cluster,
}

/// Names something in an area that is read as a unit, and can fail or be hidden as a unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RootName {
    Kustomization(RecordedPath),
    Chart(RecordedPath),
    Helmfile(RecordedPath),
    /// A Flux or Argo CD object.
    Deployer(Subject),
}

/// How a run came to an object that is not in a plain file.
#[derive(Clone, Debug)]
pub struct Lineage {
    /// The innermost root: for a HelmRelease that a Flux Kustomization deploys, the HelmRelease.
    pub root: RootName,
    /// The file or directory that the search came upon, as a path of the run.
    pub start: String,
    pub pruned: Pruned,
    /// What the objects will name as their deployer once they are in a cluster.
    pub deployer: Option<Arc<DeclaredDeployer>>,
}

/// Whether a deployer deletes from the cluster what is removed from git. Each keeps more than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pruned {
    #[default]
    Always,
    /// It stays if its root is removed too: the root then lives on in the cluster, or leaves it behind.
    UnlessRootGoes,
    Never,
}

/// What a generated file says about where its workload was found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub area: Area,
    /// `None` for a plain manifest, whose root is the area itself.
    pub root: Option<RootName>,
    /// Whether some of its settings are annotations of its Namespace.
    pub uses_namespace: bool,
    pub sizing: Sizing,
    /// What says so goes from git with the workload, and so must be recorded before that.
    pub pruned: Pruned,
}

/// A later run must know whether the workload had an autoscaler, in case that goes out of sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sizing {
    /// A whole-number `minAvailable` is for a fixed size, and any other limit for a range.
    AsItsLimitShows,
    /// It has a whole number, because its autoscaler's minimum is also its maximum.
    Autoscaled,
    /// It has no autoscaler, and has `maxUnavailable` only because of a doubt.
    InDoubt,
    /// It has `maxUnavailable` because its size in the cluster was not that in git. A run that reads only one of the two
    /// cannot tell that this has ended.
    Drifts,
}

impl Area {
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path(outer), Self::Path(inner)) => paths::contains(&outer.0, &inner.0),
            _ => self == other,
        }
    }

    /// `None` for standard input, which may be a cluster's objects or a repo's.
    pub fn is_cluster(&self) -> Option<bool> {
        (*self != Self::Stdin).then_some(*self == Self::Cluster)
    }

    /// The narrowest area that holds both, if they are paths.
    pub fn widened_to(self, other: &Self) -> Self {
        match (&self, other) {
            (Self::Path(a), Self::Path(b)) => {
                Self::Path(RecordedPath(paths::common([a.as_str(), b.as_str()])))
            }
            _ => self,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some(name) = text.strip_prefix("environment ") {
            return Some(Self::Environment(name.to_owned()));
        }
        let mut fixed = [Self::OutsideRepository, Self::Stdin, Self::Cluster].into_iter();
        fixed
            .find(|area| area.to_string() == text)
            .or_else(|| parse_path(text).map(Self::Path))
    }
}

impl RootName {
    /// Whether it is a Flux or Argo CD object, or a helmfile.
    pub fn is_deployer(&self) -> bool {
        matches!(self, Self::Deployer(_) | Self::Helmfile(_))
    }

    fn parse(text: &str) -> Option<Self> {
        let (kind, name) = text.split_once(' ')?;
        Some(match kind {
            "kustomization" => Self::Kustomization(parse_path(name)?),
            "chart" => Self::Chart(parse_path(name)?),
            "helmfile" => Self::Helmfile(parse_path(name)?),
            _ => Self::Deployer(Subject {
                kind: kind.into(),
                namespace: name.split_once('/').map(|(namespace, _)| namespace.into()),
                name: paths::file_name(name).into(),
            }),
        })
    }
}

impl Record {
    /// The comment lines that hold it.
    pub fn to_comments(&self) -> String {
        let mut text = match &self.root {
            Some(root) => format!("{ROOT_LINE}{root}\n{AREA_LINE}{}\n", self.area),
            None => format!("{ROOT_LINE}{}\n", self.area),
        };
        if self.uses_namespace {
            text.extend([NAMESPACE_LINE, "\n"]);
        }
        match self.sizing {
            Sizing::AsItsLimitShows => {}
            Sizing::Autoscaled => text.extend([AUTOSCALED_LINE, "\n"]),
            Sizing::InDoubt => text.extend([IN_DOUBT_LINE, "\n"]),
            Sizing::Drifts => text.extend([DRIFTS_LINE, "\n"]),
        }
        match self.pruned {
            Pruned::Always => {}
            Pruned::UnlessRootGoes => text.extend([ORPHANED_LINE, "\n"]),
            Pruned::Never => text.extend([NEVER_PRUNED_LINE, "\n"]),
        }
        text
    }

    /// `None` for a file of a release that kept no record, or whose record is damaged.
    pub fn in_file(text: &str) -> Option<Self> {
        let value_of = |prefix| text.lines().find_map(|line| line.strip_prefix(prefix));
        let root = value_of(ROOT_LINE)?.trim_end();
        let (area, root) = match value_of(AREA_LINE) {
            Some(area) => (area.trim_end(), Some(RootName::parse(root)?)),
            None => (root, None),
        };
        Some(Self {
            area: Area::parse(area)?,
            root,
            uses_namespace: value_of(NAMESPACE_LINE).is_some(),
            sizing: match (value_of(AUTOSCALED_LINE), value_of(IN_DOUBT_LINE)) {
                _ if value_of(DRIFTS_LINE).is_some() => Sizing::Drifts,
                (Some(_), _) => Sizing::Autoscaled,
                (None, Some(_)) => Sizing::InDoubt,
                (None, None) => Sizing::AsItsLimitShows,
            },
            pruned: match (value_of(NEVER_PRUNED_LINE), value_of(ORPHANED_LINE)) {
                (Some(_), _) => Pruned::Never,
                (None, Some(_)) => Pruned::UnlessRootGoes,
                (None, None) => Pruned::Always,
            },
        })
    }
}

fn show_path(path: &RecordedPath) -> String {
    let inside = if path.is_top() { "" } else { path.as_str() };
    format!("./{}", utf8_percent_encode(inside, ESCAPED))
}

fn parse_path(text: &str) -> Option<RecordedPath> {
    let path = percent_decode_str(text.strip_prefix("./")?).decode_utf8();
    Some(RecordedPath::new(&path.ok()?)).filter(|path| !paths::escapes(&path.0))
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(&show_path(path)),
            Self::OutsideRepository => f.write_str("a path outside the repository"),
            Self::Environment(name) => write!(f, "environment {name}"),
            Self::Stdin => f.write_str("standard input"),
            Self::Cluster => f.write_str("the cluster"),
        }
    }
}

impl fmt::Display for RootName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kustomization(path) => write!(f, "kustomization {}", show_path(path)),
            Self::Chart(path) => write!(f, "chart {}", show_path(path)),
            Self::Helmfile(path) => write!(f, "helmfile {}", show_path(path)),
            Self::Deployer(deployer) => f.write_str(&deployer.title()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_reads_back_and_stays_inside_its_comments() {
        let odd = "my apps/caf\u{e9}\n%41\u{2028}kind: Secret ";
        let deployer = |namespace: Option<&str>| Subject {
            kind: "Application".into(),
            namespace: namespace.map(Into::into),
            name: "web".into(),
        };
        let areas = [
            Area::Path(RecordedPath::new(".")),
            Area::Path(RecordedPath::new(odd)),
            Area::Path(RecordedPath::new("the cluster")),
            Area::OutsideRepository,
            Area::Environment("prod".into()),
            Area::Stdin,
            Area::Cluster,
        ];
        let roots = [
            None,
            Some(RootName::Kustomization(RecordedPath::new(odd))),
            Some(RootName::Chart(RecordedPath::new("."))),
            Some(RootName::Deployer(deployer(Some("argocd")))),
            Some(RootName::Deployer(deployer(None))),
        ];

        for area in areas {
            let notes = [
                (Sizing::AsItsLimitShows, Pruned::Always),
                (Sizing::Autoscaled, Pruned::Never),
                (Sizing::InDoubt, Pruned::UnlessRootGoes),
            ];
            for (root, (sizing, pruned)) in roots.clone().into_iter().zip(notes.into_iter().cycle())
            {
                let area = area.clone();
                let record = Record {
                    area,
                    uses_namespace: root.is_some(),
                    root,
                    sizing,
                    pruned,
                };
                let text = record.to_comments();
                assert!(text.is_ascii() && text.lines().all(|line| line.starts_with('#')));
                assert_eq!(Record::in_file(&text.replace('\n', "\r\n")), Some(record));
            }
        }
    }

    #[test]
    fn a_damaged_record_counts_as_none() {
        for text in ["", "# Root: apps", "# Root: ./../x", "# Root: chart ./x"] {
            assert_eq!(Record::in_file(text), None, "{text}");
        }
    }
}
