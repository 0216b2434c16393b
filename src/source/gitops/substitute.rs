//! Flux's `postBuild` variables.

use std::borrow::Cow;
use std::collections::HashMap;

pub struct Variables {
    pub values: HashMap<String, String>,
    /// Whether some come from a Secret or ConfigMap that is not in the repo.
    pub is_partial: bool,
}

impl Variables {
    /// A variable whose value cannot be known is left as it is, and makes its object not visible if it matters.
    pub fn apply<'t>(&self, document: &'t str) -> Cow<'t, str> {
        if !document.contains("${") || document.contains("kustomize.toolkit.fluxcd.io/substitute: disabled") {
            return document.into();
        }
        let (mut done, mut rest) = (String::new(), document);
        while let Some((before, after)) = rest.split_once("${") {
            done.push_str(before);
            let expression = after.split_once('}').filter(|(expression, _)| !expression.contains(['\n', '{']));
            match expression.and_then(|(expression, tail)| Some((self.value(expression)?, tail))) {
                // `$${x}` stands for `${x}`.
                _ if before.ends_with('$') => (done, rest) = (done + "{", after),
                Some((value, tail)) => (done, rest) = (done + value, tail),
                None => (done, rest) = (done + "${", after),
            }
        }
        (done + rest).into()
    }

    fn value<'e>(&'e self, expression: &'e str) -> Option<&'e str> {
        let (name, rest) = expression
            .split_at(expression.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(expression.len()));
        let default = if rest.is_empty() { "" } else { rest.trim_start_matches(':').strip_prefix(['=', '-'])? };
        match self.values.get(name) {
            Some(value) if !value.is_empty() => Some(value),
            None if self.is_partial => None,
            _ => Some(default),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_flux_and_unknown_ones_stay() {
        let values = HashMap::from([("A".to_owned(), "1".to_owned())]);
        let text = "${A} ${A:=2} ${B:=3} ${B:-4} [${B}] $A $${A} ${A/1/2}";
        assert_eq!(Variables { values: values.clone(), is_partial: false }.apply(text), "1 1 3 4 [] $A ${A} ${A/1/2}");
        assert_eq!(Variables { values, is_partial: true }.apply("${A} ${B:=3}"), "1 ${B:=3}");
    }
}
