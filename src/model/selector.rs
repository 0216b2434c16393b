//! Label selectors that have been validated, so that matching them cannot fail.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::{Value, json};

use super::names::{is_label_key, is_label_value};
use super::{Labels, Str};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    /// An entry of `matchLabels`.
    Equals(Str),
    In(Vec<Str>),
    NotIn(Vec<Str>),
    Exists,
    DoesNotExist,
}

/// An entry of `matchLabels` or `matchExpressions`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Str,
    pub operator: Operator,
}

/// A pod must meet every requirement, so a selector with none matches every pod. The requirements
/// are kept sorted, so that equal selectors compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Arc<[Requirement]>);

impl Requirement {
    pub fn new(key: &str, operator: Operator) -> Self {
        Self {
            key: key.into(),
            operator,
        }
    }

    /// Whether a pod meets the requirement, given its value for the key.
    pub fn matches(&self, value: Option<&str>) -> bool {
        let is_listed =
            |values: &[Str]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
        match &self.operator {
            Operator::Equals(wanted) => value == Some(wanted),
            Operator::In(values) => is_listed(values),
            Operator::NotIn(values) => !is_listed(values),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    /// The requirement that exactly the other pods meet.
    pub fn negated(&self) -> Self {
        let operator = match &self.operator {
            Operator::Equals(value) => Operator::NotIn(vec![value.clone()]),
            Operator::In(values) => Operator::NotIn(values.clone()),
            Operator::NotIn(values) => Operator::In(values.clone()),
            Operator::Exists => Operator::DoesNotExist,
            Operator::DoesNotExist => Operator::Exists,
        };
        Self::new(&self.key, operator)
    }

    /// As an entry of `matchExpressions`.
    pub fn to_json(&self) -> Value {
        let (operator, values) = match &self.operator {
            Operator::Equals(value) => ("In", std::slice::from_ref(value)),
            Operator::In(values) => ("In", &values[..]),
            Operator::NotIn(values) => ("NotIn", &values[..]),
            Operator::Exists => ("Exists", &[][..]),
            Operator::DoesNotExist => ("DoesNotExist", &[][..]),
        };
        let mut entry = json!({"key": self.key, "operator": operator});
        if !values.is_empty() {
            entry["values"] = json!(values);
        }
        entry
    }

    /// The values of which a pod must have one, if the requirement lists them.
    pub fn required_values(&self) -> Option<&[Str]> {
        match &self.operator {
            Operator::Equals(value) => Some(std::slice::from_ref(value)),
            Operator::In(values) => Some(values),
            _ => None,
        }
    }
}

impl Selector {
    /// The selector that has these labels as its `matchLabels`.
    pub fn of(labels: &Labels) -> Self {
        labels
            .iter()
            .map(|(key, value)| Requirement::new(key, Operator::Equals(value.into())))
            .collect()
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|it| it.matches(labels.get(&it.key)))
    }

    /// Its `matchLabels`.
    pub fn match_labels(&self) -> Labels {
        let pairs = self
            .0
            .iter()
            .filter_map(|requirement| match &requirement.operator {
                Operator::Equals(value) => Some((requirement.key.clone(), value.clone())),
                _ => None,
            });
        pairs.collect()
    }

    /// As a manifest has it.
    pub fn to_json(&self) -> Value {
        let mut selector = json!({});
        for (key, value) in self.match_labels().iter() {
            selector["matchLabels"][key] = value.into();
        }
        let expressions = Vec::from_iter(self.match_expressions().map(Requirement::to_json));
        if !expressions.is_empty() {
            selector["matchExpressions"] = expressions.into();
        }
        selector
    }

    /// The requirements that an earlier selector lacks.
    pub fn added_to<'s>(
        &'s self,
        earlier: Option<&'s Self>,
    ) -> impl Iterator<Item = &'s Requirement> {
        self.0
            .iter()
            .filter(move |it| earlier.is_none_or(|earlier| !earlier.0.contains(it)))
    }

    pub fn match_expressions(&self) -> impl Iterator<Item = &Requirement> {
        let all = self.0.iter();
        all.filter(|requirement| !matches!(requirement.operator, Operator::Equals(_)))
    }

    /// Adds a requirement. A `NotIn` is merged with any `NotIn` that its key already has.
    pub fn add(&mut self, mut new: Requirement) {
        let mut all = Vec::with_capacity(self.0.len() + 1);
        all.extend_from_slice(&self.0);
        if let Operator::NotIn(values) = &mut new.operator {
            all.retain(|old| match &old.operator {
                Operator::NotIn(old_values) if old.key == new.key => {
                    values.extend_from_slice(old_values);
                    false
                }
                _ => true,
            });
            values.sort();
            values.dedup();
        }
        if let Err(position) = all.binary_search(&new) {
            all.insert(position, new);
        }
        self.0 = all.into();
    }
}

impl FromIterator<Requirement> for Selector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        let mut requirements: Vec<Requirement> = requirements.into_iter().collect();
        requirements.sort();
        requirements.dedup();
        Self(requirements.into())
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let key = &self.key;
        match &self.operator {
            Operator::Equals(value) => write!(f, "{key}={value}"),
            Operator::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Operator::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Operator::Exists => write!(f, "{key}"),
            Operator::DoesNotExist => write!(f, "!{key}"),
        }
    }
}

/// In the form that `kubectl get pods -l` takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let requirements: Vec<String> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&requirements.join(","))
    }
}

/// From the form that `kubectl get -l` takes.
impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut is_in_list = false;
        let parts = text.split(|c| {
            is_in_list = (is_in_list || c == '(') && c != ')';
            c == ',' && !is_in_list
        });
        let parse = |part: &str| {
            parse_requirement(part.trim()).ok_or_else(|| {
                format!("`{}` is not of the form key=value, key!=value, key, !key, key in (a,b) or key notin (a,b)", part.trim())
            })
        };
        parts.map(parse).collect()
    }
}

fn parse_requirement(text: &str) -> Option<Requirement> {
    let value = |it: &str| is_label_value(it.trim()).then(|| Str::from(it.trim()));
    let (key, operator) =
        if let Some((start, list)) = text.strip_suffix(')').and_then(|it| it.split_once('(')) {
            let values = list.split(',').map(value).collect::<Option<_>>()?;
            match start.trim_end().rsplit_once(' ')? {
                (key, "in") => (key, Operator::In(values)),
                (key, "notin") => (key, Operator::NotIn(values)),
                _ => return None,
            }
        } else if let Some((key, other)) = text.split_once("!=") {
            (key, Operator::NotIn(vec![value(other)?]))
        } else if let Some((key, wanted)) = text.split_once("==").or(text.split_once('=')) {
            (key, Operator::Equals(value(wanted)?))
        } else if let Some(key) = text.strip_prefix('!') {
            (key, Operator::DoesNotExist)
        } else {
            (text, Operator::Exists)
        };
    is_label_key(key.trim()).then(|| Requirement::new(key.trim(), operator))
}

#[cfg(test)]
mod tests {
    use super::Selector;

    #[test]
    fn kubectl_s_selectors_are_read() {
        let read = |text: &str| text.parse::<Selector>().map(|it| it.to_string());
        assert_eq!(
            read("a = 1,b==2, c!=3,d in (4, 5),e notin(6),f,!g.io/h").as_deref(),
            Ok("a=1,b=2,c notin (3),d in (4,5),e notin (6),f,!g.io/h")
        );
        assert_eq!(read(" ").as_deref(), Ok(""));
        for bad in ["a,", "a in (1", "a is (1)", "a=b c", "=1"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
