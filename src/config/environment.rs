//! The config as it holds for one environment, with that entry's own settings on top.

use super::{Config, EnvironmentEntry, Level};
use crate::model::{RuleId, Severity};

#[derive(Clone, Copy)]
pub struct EnvironmentConfig<'a> {
    pub shared: &'a Config,
    pub entry: Option<&'a EnvironmentEntry>,
}

impl Config {
    pub fn for_environment(&self, name: &str) -> EnvironmentConfig<'_> {
        EnvironmentConfig {
            shared: self,
            entry: self.environments.iter().find(|it| it.name.0 == name),
        }
    }

    /// Makes the rule an error in every environment.
    pub fn deny(&mut self, rule: RuleId) {
        self.checks.insert(rule, Level::Error);
        for entry in &mut self.environments {
            entry.checks.remove(&rule);
        }
    }
}

impl EnvironmentConfig<'_> {
    fn level(self, rule: RuleId) -> Option<Level> {
        let own = self.entry.and_then(|it| it.checks.get(&rule));
        own.or(self.shared.checks.get(&rule)).copied()
    }

    /// The severity of a rule's findings, given its default; `None` if it is off.
    pub fn severity(self, rule: RuleId, default: Severity) -> Option<Severity> {
        match self.level(rule) {
            None => Some(default),
            Some(Level::Off) => None,
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
        }
    }

    pub fn is_off(self, rule: RuleId) -> bool {
        self.level(rule) == Some(Level::Off)
    }
}
