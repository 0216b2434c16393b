//! Why some nodes are one environment, and no others are in it.

use std::fmt;

use crate::text::words;

/// How many directories or files a reason names.
const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// `cluster` is set if the directory deploys to several.
    Entry {
        directory: String,
        cluster: Option<String>,
    },
    ChartOfApplications {
        installs: Vec<String>,
        cluster: Option<String>,
    },
    Helmfiles {
        files: Vec<String>,
        environment: String,
    },
    /// The one installed environment, joined with the manifests beside it.
    Joined(Box<Self>),
    /// No two of its directories clash.
    NoClash,
    /// A directory above it was split.
    Split(Clash),
    Stage {
        directories: Vec<String>,
    },
    /// What is left once the stages have their directories.
    NoStage,
    Examples,
    Extended,
    Remainder,
    /// No cluster of the repo deploys it.
    Leftover,
    Preview,
    /// The repo has no workload and no budget.
    Empty,
    /// The config lists its paths.
    Configured,
    /// The command line lists its files.
    Files,
}

/// Two directories that cannot go to one cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Clash {
    pub directories: [String; 2],
    /// Completes "both …".
    pub over: String,
}

/// Completes the sentence "It is one environment because …".
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Entry { directory, cluster } => write!(
                f,
                "the Flux or Argo CD objects in {directory} deploy it{}, and nothing deploys those",
                to(cluster)
            ),
            Self::ChartOfApplications { installs, cluster } => write!(
                f,
                "the Applications of the chart {} deploy it{}",
                some_of(installs),
                to(cluster)
            ),
            Self::Helmfiles { files, environment } => write!(
                f,
                "it is the helmfile environment `{environment}` of {}",
                some_of(files)
            ),
            Self::Joined(installed) => write!(
                f,
                "{installed}, and the manifests beside that have none of its workloads"
            ),
            Self::NoClash => f.write_str(
                "no two of its directories define the same workload, or build on the same base",
            ),
            Self::Split(Clash {
                directories: [a, b],
                over,
            }) => write!(
                f,
                "{a} and {b} both {over}, so the directory above was split, and nothing clashes within this part"
            ),
            Self::Stage { directories } => {
                write!(f, "{} are named for the same stage", some_of(directories))
            }
            Self::NoStage => f.write_str("it is what is in no directory that is named for a stage"),
            Self::Examples => f.write_str("its directory is named like one of tests or examples"),
            Self::Extended => {
                f.write_str("another overlay includes it, and it also builds by itself")
            }
            Self::Remainder => f.write_str(
                "it has only sources that are not visible, which no other environment deploys",
            ),
            Self::Leftover => f.write_str("it is what none of the repo's clusters deploys"),
            Self::Preview => f.write_str("it is a chart that nothing installs"),
            Self::Empty => f.write_str("nothing in it has a workload or a budget"),
            Self::Configured => f.write_str("`environments` in pdbops.yaml lists its sources"),
            Self::Files => f.write_str("the command line lists its files"),
        }
    }
}

fn to(cluster: &Option<String>) -> String {
    cluster
        .as_ref()
        .map_or(String::new(), |name| format!(" to {name}"))
}

fn some_of(paths: &[String]) -> String {
    let more = paths
        .len()
        .checked_sub(MOST_NAMED)
        .filter(|count| *count > 0);
    words::list(
        paths
            .iter()
            .take(MOST_NAMED)
            .cloned()
            .chain(more.map(|count| format!("{count} more"))),
    )
}
