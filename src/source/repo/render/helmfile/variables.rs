//! Finds the environment variables that a helmfile's templates read.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::repo::render::template_syntax::literal;

/// A variable that starts with one of these would change how helmfile itself runs.
const RESERVED: [&str; 5] = ["HELM", "LD_", "DYLD_", "GODEBUG", "XDG_"];

/// Each probe is one more run of helmfile, for each environment.
const MOST_COMPARED: usize = 4;

#[derive(Default)]
pub struct Variables {
    /// Each one's name, and whether it is required.
    pub names: BTreeMap<String, bool>,
    /// The texts that they seem to be compared with.
    compared: BTreeSet<String>,
}

impl Variables {
    /// Adds those of a template. Returns it with other names for the reserved ones.
    pub fn add(&mut self, template: &str) -> String {
        let mut template = template.to_owned();
        for prefix in RESERVED {
            template = template.replace(&format!("nv \"{prefix}"), &format!("nv \"_{prefix}"));
        }

        let actions = template
            .split("{{")
            .skip(1)
            .filter_map(|it| Some(it.split_once("}}")?.0));
        let mut holders = Vec::new();
        for action in actions {
            let words: Vec<&str> = action
                .split([' ', '\n', '(', ')'])
                .filter(|it| !["", "-"].contains(it))
                .collect();
            let names = names_in(&words);
            let uses_one = !names.is_empty() || words.iter().any(|it| holders.contains(it));
            if let (true, [holder, ":=" | "=", ..]) = (uses_one, &words[..]) {
                holders.push(*holder);
            }
            if uses_one && words.iter().any(|it| ["eq", "ne", "has"].contains(it)) {
                let texts = words.iter().filter_map(|it| literal(it));
                self.compared.extend(
                    texts
                        .filter(|it| !it.is_empty() && names.iter().all(|(name, _)| name != it))
                        .map(str::to_owned),
                );
            }
            for (name, is_required) in names.into_iter().filter(|(name, _)| may_be_set(name)) {
                *self.names.entry(name.to_owned()).or_default() |= is_required;
            }
        }
        template
    }

    /// Values to try for them all. What differs then depends on them.
    pub fn probes(&self) -> Vec<String> {
        let compared = self.compared.iter().take(MOST_COMPARED).cloned();
        let unlikely = (!self.names.is_empty()).then(|| "70001".to_owned());
        unlikely.into_iter().chain(compared).collect()
    }
}

/// The variables that one action reads, and whether each is required.
fn names_in<'t>(words: &[&'t str]) -> Vec<(&'t str, bool)> {
    let mut names = Vec::new();
    for (at, function) in words.iter().enumerate() {
        let piped = at.checked_sub(2).filter(|before| words[before + 1] == "|");
        let argument = [Some(at + 1), piped]
            .into_iter()
            .flatten()
            .find_map(|it| literal(words.get(it)?));
        match (*function, argument) {
            ("env" | "requiredEnv", Some(name)) => names.push((name, *function != "env")),
            ("expandenv", Some(text)) => {
                let starts = text.split('$').skip(1).map(|it| it.trim_start_matches('{'));
                names.extend(
                    starts.filter_map(|it| Some((it.split(|c| !is_in_name(c)).next()?, false))),
                );
            }
            _ => {}
        }
    }
    names
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn may_be_set(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(is_in_name)
        && !RESERVED.iter().any(|it| name.starts_with(it))
}
