//! The single values that settings take, each checked as it is parsed.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher, GlobSet};

use jiff::SignedDuration;

use crate::model::names::{LABEL_RULE, is_api, is_label_value};
use crate::model::{Amount, KubeVersion};
use crate::text::keyword::{deserialize_from_str, keyword_enum};
use crate::text::paths;

const MAX_GLOB_LENGTH: usize = 500;

keyword_enum!(
    /// How a budget's number follows from its workload's size.
    Strategy, "strategy", {
        Balanced = "balanced",
        Quorum = "quorum",
        Surge = "surge",
    }
);

keyword_enum!(
    /// The field of `spec` in which a balanced budget gives its number.
    Field, "field", {
        Auto = "auto",
        MinAvailable = "minAvailable",
        MaxUnavailable = "maxUnavailable",
    }
);

keyword_enum!(
    /// What `checks` sets for a rule: a severity, or that it is not reported.
    Level, "level", {
        Off = "off",
        Note = "note",
        Warning = "warning",
        Error = "error",
    }
);

/// How many pods a drain may take at once. It is neither none of them nor 100%.
#[derive(Clone, Copy, Debug)]
pub struct Tolerate(pub Amount);

impl FromStr for Tolerate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(amount @ (Amount::Count(1..) | Amount::Percent(1..=99))) => Ok(Self(amount)),
            _ => Err(format!(
                "`{text}` is not a count from 1, or a percentage from 1% to 99%"
            )),
        }
    }
}

deserialize_from_str!(Tolerate, {
    "type": ["integer", "string"],
    "minimum": 1,
    "pattern": "^([1-9][0-9]*|[1-9][0-9]?%)$",
});

/// A glob, in which `*` stays within one directory and `**` does not.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    pub fn as_str(&self) -> &str {
        self.0.glob().glob()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_GLOB_LENGTH {
            return Err(format!(
                "a glob may have {MAX_GLOB_LENGTH} characters at most"
            ));
        }
        let glob = GlobBuilder::new(&paths::clean(text))
            .literal_separator(true)
            .build()
            .map_err(|error| format!("`{text}` is not a glob: {}", error.kind()))?;

        // `compile_matcher` panics on a glob that is too complex. A set returns an error for the
        // same glob, so one is built first as a check.
        if GlobSet::new([&glob]).is_err() {
            return Err(format!("`{text}` is too complex a glob"));
        }
        Ok(Self(glob.compile_matcher()))
    }
}

deserialize_from_str!(Pattern, { "type": "string" });

/// An environment's name. It is limited to what a label value allows, because it becomes a
/// directory's name and an annotation's value.
#[derive(Clone, Debug)]
pub struct EnvironmentName(pub String);

impl FromStr for EnvironmentName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() || !is_label_value(text) {
            return Err(format!(
                "`{text}` cannot name an environment; use {LABEL_RULE}"
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

deserialize_from_str!(EnvironmentName, {
    "type": "string",
    "pattern": "^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$",
});

deserialize_from_str!(Amount, {
    "type": ["integer", "string"],
    "minimum": 0,
    "pattern": "^([0-9]+|([0-9]{1,2}|100)%)$",
});

deserialize_from_str!(KubeVersion, {
    "type": ["string", "number"],
    "pattern": "^v?1\\.[0-9]+",
});

#[derive(Clone, Debug, serde::Deserialize)]
pub struct OwnerKeys(pub Vec<String>);

impl Default for OwnerKeys {
    fn default() -> Self {
        Self(vec!["team".to_owned(), "owner".to_owned()])
    }
}

/// A host that may be fetched from, with a port if only that one may. `*.` stands for any subdomain.
#[derive(Clone, Debug)]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    pub fn covers(&self, other: &Self) -> bool {
        let has_name = match self.name.strip_prefix('*') {
            Some(domain) => other.name.ends_with(domain),
            None => self.name == other.name,
        };
        has_name && (self.port.is_none() || self.port == other.port)
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let with_port = text
            .rsplit_once(':')
            .and_then(|(name, port)| Some((name, Some(port.parse().ok()?))));
        let (name, port) = with_port.unwrap_or((text, None));
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let address = name
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        if !is_name(name.strip_prefix("*.").unwrap_or(name))
            && address
                .is_none_or(|address| !address.chars().all(|c| c.is_ascii_hexdigit() || c == ':'))
        {
            // The text is left out, since a URL may hold a password.
            return Err(
                "give only a host, such as `ghcr.io`, with no scheme and no path".to_owned(),
            );
        }
        Ok(Self {
            name: name.to_lowercase(),
            port,
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

deserialize_from_str!(Host, { "type": "string", "pattern": "^[^/@ ]+$" });

/// An API that a cluster serves, as a chart asks for it: `GROUP/VERSION` or `GROUP/VERSION/KIND`.
#[derive(Clone, Debug)]
pub struct ApiVersion(pub String);

impl FromStr for ApiVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !is_api(text) {
            return Err(format!(
                "`{text}` is not an API such as monitoring.coreos.com/v1, or monitoring.coreos.com/v1/ServiceMonitor"
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

deserialize_from_str!(ApiVersion, { "type": "string", "pattern": "^[a-z0-9.-]+/v[0-9]" });

/// A length of time, such as `90m` or `2h`.
#[derive(Clone, Copy, Debug)]
pub struct Period(pub SignedDuration);

impl Period {
    pub fn seconds(self) -> u32 {
        self.0.as_secs().try_into().unwrap_or(u32::MAX)
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<SignedDuration>() {
            Ok(length) if !length.is_negative() => Ok(Self(length)),
            _ => Err(format!(
                "`{text}` is not a length of time, such as 30m or 24h"
            )),
        }
    }
}

deserialize_from_str!(Period, { "type": "string" });
