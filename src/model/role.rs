//! How sure it is that an environment is really deployed.

/// A command that needs one environment counts only those of the first role that the repo has. The
/// others are checked, but get no files unless `--env` or the config names them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Deployed,
    /// Tests and examples.
    Example,
    /// An overlay that another one extends.
    Extended,
    /// What belongs to none of the others: files that no cluster deploys, and sources that are not visible.
    Remainder,
    /// A chart with its defaults, which never gets files.
    Preview,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deployed => "deployed",
            Self::Remainder => "remainder",
            Self::Example => "example",
            Self::Extended => "extended",
            Self::Preview => "preview",
        }
    }

    /// What follows the environment's name in a heading.
    pub fn remark(self) -> &'static str {
        match self {
            Self::Deployed => "",
            Self::Remainder => " (what is in no cluster)",
            Self::Example => " (tests and examples)",
            Self::Extended => " (extended by another overlay)",
            Self::Preview => " (preview with the chart's defaults)",
        }
    }
}
