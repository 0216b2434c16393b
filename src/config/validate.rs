//! The checks on a config that its types cannot make while it is parsed.
//!
//! An error has no line of its own. The reader places it at the first word that it quotes in
//! backticks, so that word should be one from the file.

use std::collections::HashSet;

use super::{Config, EnvironmentEntry, Layer, annotations};
use crate::decode::holds::{BUDGET_VARIABLES, HoldDefinition};
use crate::decode::kinds::{KindDefinition, Repetition};
use crate::model::names::{LABEL_RULE, is_label_key, is_label_value};
use crate::text::template::{self, Template};
use crate::text::words;

/// The variables of a template for a budget's name.
const NAME_VARIABLES: [&str; 3] = ["name", "kind", "namespace"];
/// The variables of a template under `kinds`, which are the custom resource's top-level fields, its
/// name and its namespace.
const RESOURCE_VARIABLES: [&str; 7] = [
    "apiVersion",
    "kind",
    "metadata",
    "spec",
    "status",
    "name",
    "ns",
];

impl Config {
    pub(super) fn validate(&self) -> Result<(), String> {
        check_layers(&self.defaults, &self.rules)?;
        for (index, entry) in self.environments.iter().enumerate() {
            check_layers(&entry.defaults, &entry.rules)
                .map_err(|problem| format!("environments[{index}].{problem}"))?;
        }
        if let Some(key) = self.owner_keys.0.iter().find(|it| !is_label_key(it)) {
            return Err(format!(
                "ownerKeys: `{key}` is not a valid key of a label or an annotation"
            ));
        }

        check_environment_names(&self.environments)?;
        for hold in &self.holds {
            check_hold(hold)
                .map_err(|problem| format!("holds: `{}`: {problem}", hold.controller))?;
        }
        check_kinds(&self.kinds).map_err(|problem| format!("kinds: {problem}"))
    }
}

fn check_layers(defaults: &Layer, rules: &[Layer]) -> Result<(), String> {
    if defaults.matcher.is_some() {
        return Err("defaults: `match` belongs in a rule".to_owned());
    }
    defaults
        .validate()
        .map_err(|problem| format!("defaults: {problem}"))?;
    for (index, rule) in rules.iter().enumerate() {
        rule.validate()
            .map_err(|problem| format!("rules[{index}]: {problem}"))?;
    }
    Ok(())
}

impl Layer {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.min_available.is_some() && self.max_unavailable.is_some() {
            return Err("`maxUnavailable` and `minAvailable` are both set; keep one".to_owned());
        }
        if let Some(name) = &self.name {
            check_variables(name, &NAME_VARIABLES)?;
        }
        if let Some(group) = self.group.as_ref().filter(|it| !is_label_value(it)) {
            return Err(format!("`{group}` cannot name a group; use {LABEL_RULE}"));
        }
        for key in self.labels.keys().chain(self.annotations.keys()) {
            check_metadata_key(key)?;
        }
        if let Some(value) = self.labels.values().find(|value| !is_label_value(value)) {
            return Err(format!(
                "`{value}` is not a valid label value; use {LABEL_RULE}"
            ));
        }
        Ok(())
    }
}

/// Checks the key of a label or an annotation for generated budgets.
fn check_metadata_key(key: &str) -> Result<(), String> {
    if !is_label_key(key) {
        return Err(format!(
            "`{key}` is not a valid key; use {LABEL_RULE}, after an optional `prefix/`"
        ));
    }
    if key.starts_with(annotations::PREFIX) || key == "app.kubernetes.io/managed-by" {
        return Err(format!("`{key}` is reserved for pdbops"));
    }
    Ok(())
}

fn check_environment_names(environments: &[EnvironmentEntry]) -> Result<(), String> {
    let mut seen = HashSet::new();
    for (index, environment) in environments.iter().enumerate() {
        let name = &environment.name.0;
        if !seen.insert(name) {
            return Err(format!(
                "environments[{index}]: the name `{name}` is used twice"
            ));
        }
    }
    Ok(())
}

fn check_kinds(definitions: &[KindDefinition]) -> Result<(), String> {
    for KindDefinition {
        kind,
        pods,
        budgets,
        ..
    } in definitions
    {
        for entry in pods {
            check_entry(&entry.repetition(), entry.templates(), &[])?;
            if entry.labels.is_empty() && entry.selector_from.is_none() {
                return Err(format!("`{kind}` needs labels that select its pods"));
            }
            for (key, value) in &entry.settings {
                check_setting(key, value.as_str())?;
            }
        }

        for entry in budgets {
            check_entry(&entry.repetition(), entry.templates(), &["count"])?;
            if let Some(path) = [&entry.copy, &entry.at, &entry.selector_from]
                .into_iter()
                .flatten()
                .find(|it| is_field_in_braces(it))
            {
                return Err(format!(
                    "`{}` gives a field's value, where its path is wanted; remove the braces",
                    path.as_str()
                ));
            }
            let numbers = [
                &entry.copy,
                &entry.min_available,
                &entry.max_unavailable,
                &entry.all_but,
            ];
            if (entry.labels.is_empty() && entry.selector_from.is_none())
                || numbers.iter().all(|it| it.is_none())
            {
                return Err(format!(
                    "`{kind}` has a budget that needs both labels and a number"
                ));
            }
        }
    }
    Ok(())
}

/// An entry that asked for nothing would fit every budget or workload, and so hide all that blocks.
fn check_hold(hold: &HoldDefinition) -> Result<(), String> {
    let mut known = BUDGET_VARIABLES.to_vec();
    for (variable, resource) in &hold.resources {
        if !resource.group().contains('.') {
            return Err(format!("`{}` is not a custom resource", resource.kind));
        }
        if known.contains(&variable.as_str()) {
            return Err(format!(
                "`{variable}` is a variable already; give the resource another name"
            ));
        }
        check_condition(resource.turned_off.as_ref().map(|it| &it.when))?;
        known.push(variable);
    }
    if hold
        .pods
        .iter()
        .any(|it| it.labels.is_empty() && it.workload_labels.is_empty())
    {
        return Err("an entry of `pods` needs `labels` or `workloadLabels`".to_owned());
    }
    for entry in &hold.budgets {
        if entry.name.is_none()
            && entry.labels.is_empty()
            && entry.owner.is_none()
            && !entry.pods_run_once
        {
            return Err(
                "an entry of `budgets` needs `name`, `labels`, `owner` or `podsRunOnce`".to_owned(),
            );
        }
        check_condition(entry.when.as_ref())?;
        entry
            .templates()
            .try_for_each(|it| check_variables(it, &known))?;
    }
    Ok(())
}

/// Whether it is like `{{ spec.budget }}`.
fn is_field_in_braces(template: &Template) -> bool {
    let inside = template
        .as_str()
        .strip_prefix("{{")
        .and_then(|it| it.strip_suffix("}}"));
    inside
        .map(str::trim)
        .is_some_and(|it| it.starts_with("spec.") && !it.contains(' '))
}

fn check_condition(when: Option<&Template>) -> Result<(), String> {
    match when.map(Template::as_str) {
        Some(text) if !text.contains('{') && text.parse::<bool>().is_err() => Err(format!(
            "`when: {text}` is always true; write `{{{{ {text} }}}}`"
        )),
        _ => Ok(()),
    }
}

fn check_entry<'t>(
    repetition: &Repetition<'t>,
    templates: impl Iterator<Item = &'t Template>,
    more: &[&str],
) -> Result<(), String> {
    check_condition(repetition.when)?;

    let mut known = [&RESOURCE_VARIABLES[..], more].concat();
    repetition
        .each
        .into_iter()
        .try_for_each(|it| check_variables(it, &known))?;

    known.extend(repetition.each.into_iter().flat_map(|_| ["item", "index"]));
    repetition
        .variables
        .values()
        .try_for_each(|it| check_variables(it, &known))?;

    known.extend(repetition.variables.keys().map(String::as_str));
    templates
        .chain(repetition.when)
        .try_for_each(|it| check_variables(it, &known))
}

/// The value of a template can be checked only once there is a resource.
fn check_setting(key: &str, value: &str) -> Result<(), String> {
    if !annotations::SETTINGS.contains(&key) {
        return Err(words::unknown("setting", key, annotations::SETTINGS));
    }
    if value.contains('{') {
        return Ok(());
    }
    Layer::default().override_with(key, value)
}

fn check_variables(template: &Template, known: &[&str]) -> Result<(), String> {
    match template::unknown_variable(template.as_str(), known) {
        Some(name) => Err(words::unknown("variable", &name, known.iter().copied())),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogue_passes_the_checks_on_a_user_s_own_kinds() {
        let config = Config::parse("", "pdbops.yaml").map_err(|error| error.to_string());
        assert_eq!(config.and_then(|it| it.validate()), Ok(()));
    }
}
