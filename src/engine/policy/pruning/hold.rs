//! The reasons for which a generated file stays, although no decision asks for it.

use std::fmt;

use crate::model::{Area, RootName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// Unreadable input may concern its namespace.
    Incomplete,
    BadSettings,
    /// Its workload should have another budget, which cannot be written.
    NoReplacement,
    /// Its workload was found in this area, which this run did not read.
    OutsideRun(Area),
    /// The same, although the run did see the workload.
    SeenInPart(Area),
    /// Its workload came from this root, which this run could not see or passed over.
    RootNotRead(RootName),
    /// Its workload may be deployed, or be larger, for this reason.
    NotCertain(String),
    /// Its workload's deployer leaves it running when it is gone from git.
    NotPruned,
    /// Its workload is now at this path, which no environment has.
    InNoEnvironment(String),
    Excluded,
    /// A source that is not visible could hold its workload.
    NotVisible,
    NotInDump,
    /// It does not say where its workload was found, and this run did not see everything.
    NoRecord,
    NoWorkloads,
    TooMany {
        count: usize,
        of: usize,
    },
}

impl Hold {
    /// Whether it is the prune guard, which makes the run exit 2.
    pub fn is_guard(&self) -> bool {
        matches!(self, Self::NoWorkloads | Self::TooMany { .. })
    }

    /// Whether the run cannot judge the file, and so does not touch it at all.
    pub fn is_firm(&self) -> bool {
        matches!(
            self,
            Self::Incomplete | Self::BadSettings | Self::SeenInPart(_)
        )
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Incomplete => f.write_str("the input could not be read in full"),
            Self::BadSettings => f.write_str("its workload's settings have an error"),
            Self::NoReplacement => f.write_str("no budget can be written in its place"),
            Self::OutsideRun(area) | Self::SeenInPart(area) => write!(
                f,
                "its workload was found in {area}, and this run did not read all of that"
            ),
            Self::RootNotRead(root) => write!(
                f,
                "its workload came from {root}, which was not read in full"
            ),
            Self::NotCertain(reason) => write!(f, "its workload may still need it, since {reason}"),
            Self::NotPruned => f.write_str("its workload is not pruned, and so may still run"),
            Self::InNoEnvironment(path) => {
                write!(f, "its workload is in {path}, which no environment has")
            }
            Self::Excluded => f.write_str(
                "its workload is under `exclude` or `.sourceignore`, or among tests and examples",
            ),
            Self::NotVisible => f.write_str("its workload may be in a source that is not visible"),
            Self::NotInDump => f.write_str("kubectl's output may be only a part of the cluster"),
            Self::NoRecord => f.write_str(
                "its file does not say where its workload was found, \
                 and this run did not see the whole repository",
            ),
            Self::NoWorkloads => f.write_str("the run saw no workload at all"),
            Self::TooMany { count, of } => {
                write!(
                    f,
                    "{count} of {of} generated budgets would be deleted at once"
                )
            }
        }
    }
}
