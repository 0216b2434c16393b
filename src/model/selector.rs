//! Label selectors, in a form that cannot fail to match.

use std::fmt;

use super::{Labels, Str};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    /// An entry of `matchLabels`.
    Equals(Str),
    In(Vec<Str>),
    NotIn(Vec<Str>),
    Exists,
    DoesNotExist,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub key: Str,
    pub test: Test,
}

/// Every term must hold; with no terms it matches everything. Kept sorted, so that equal selectors compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Term>);

impl Term {
    pub fn new(key: &str, test: Test) -> Self {
        Self { key: key.into(), test }
    }

    /// Whether the term holds for a pod with this value under its key.
    pub fn admits(&self, value: Option<&str>) -> bool {
        let listed = |values: &[Str]| value.is_some_and(|value| values.iter().any(|other| other == value));
        match &self.test {
            Test::Equals(wanted) => value == Some(wanted),
            Test::In(values) => listed(values),
            Test::NotIn(values) => !listed(values),
            Test::Exists => value.is_some(),
            Test::DoesNotExist => value.is_none(),
        }
    }

    /// The values of which a pod must have one, if the term lists them.
    pub fn wanted(&self) -> Option<&[Str]> {
        match &self.test {
            Test::Equals(value) => Some(std::slice::from_ref(value)),
            Test::In(values) => Some(values),
            _ => None,
        }
    }
}

impl Selector {
    pub fn of(labels: &Labels) -> Self {
        labels.iter().map(|(key, value)| Term::new(key, Test::Equals(value.into()))).collect()
    }

    pub fn terms(&self) -> &[Term] {
        &self.0
    }

    /// Adds a term. A `NotIn` joins the one that its key already has.
    pub fn and(&mut self, mut term: Term) {
        if let Test::NotIn(values) = &mut term.test {
            self.0.retain(|other| match &other.test {
                Test::NotIn(more) if other.key == term.key => {
                    values.extend_from_slice(more);
                    false
                }
                _ => true,
            });
            values.sort();
            values.dedup();
        }
        if let Err(index) = self.0.binary_search(&term) {
            self.0.insert(index, term);
        }
    }
}

impl FromIterator<Term> for Selector {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut terms: Vec<Term> = terms.into_iter().collect();
        terms.sort();
        terms.dedup();
        terms.shrink_to_fit();
        Self(terms)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let key = &self.key;
        match &self.test {
            Test::Equals(value) => write!(f, "{key}={value}"),
            Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Test::Exists => write!(f, "{key}"),
            Test::DoesNotExist => write!(f, "!{key}"),
        }
    }
}

/// In the form that `kubectl get pods -l` takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(Term::to_string).collect::<Vec<_>>().join(","))
    }
}
