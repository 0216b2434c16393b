//! Makes each value once in a run, however many threads ask for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::source::repo::programs::OrGap;
use crate::text::digest::Digest;

type Slot<T> = Arc<OnceLock<OrGap<T>>>;

pub struct OnceMap<T> {
    slots: Mutex<HashMap<Digest, Slot<T>>>,
}

impl<T> Default for OnceMap<T> {
    fn default() -> Self {
        Self {
            slots: Mutex::default(),
        }
    }
}

impl<T: Clone> OnceMap<T> {
    /// A failure is remembered too. Threads that ask for one key wait for the first of them, and
    /// those that ask for other keys do not.
    pub fn get_or_make(&self, key: &impl Hash, make: impl FnOnce() -> OrGap<T>) -> OrGap<T> {
        self.slot(key).get_or_init(make).clone()
    }

    /// What has been made already.
    pub fn get(&self, key: &impl Hash) -> Option<OrGap<T>> {
        self.slot(key).get().cloned()
    }

    fn slot(&self, key: &impl Hash) -> Slot<T> {
        let key = Digest::of(key);
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.entry(key).or_default().clone()
    }
}
