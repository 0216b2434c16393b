//! A set of labels.

use std::fmt;
use std::sync::Arc;

use super::Str;

/// Sorted by key. A slice that copies share, since a fleet holds tens of thousands of small sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(Arc<[(Str, Str)]>);

impl Labels {
    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0
            .binary_search_by(|(other, _)| other.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key)
            .ok()
            .map(|index| self.0[index].1.as_str())
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let (before, after) = match self.position(key) {
            Ok(index) => (&self.0[..index], &self.0[index + 1..]),
            Err(index) => self.0.split_at(index),
        };
        let all = before.iter().cloned().chain([(key.into(), value.into())]);
        self.0 = all.chain(after.iter().cloned()).collect();
    }

    /// Sets each of these labels.
    pub fn extend(&mut self, more: &Self) {
        for (key, value) in more.iter() {
            self.set(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) {
        if self.get(key).is_some() {
            self.0 = self
                .0
                .iter()
                .filter(|(other, _)| other != key)
                .cloned()
                .collect();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Of two pairs with one key, the last wins.
impl<K: Into<Str>, V: Into<Str>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut pairs: Vec<(Str, Str)> = pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        if pairs.is_empty() {
            // This one takes no allocation.
            return Self::default();
        }
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs.into())
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &self
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
                .join(","),
        )
    }
}
