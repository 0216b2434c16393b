//! Makes each value once in a run, however many threads ask for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::source::repo::render::OrGap;

type Slot<T> = Arc<OnceLock<OrGap<T>>>;

pub struct OnceMap<T> {
    slots: Mutex<HashMap<String, Slot<T>>>,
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
    pub fn get_or_make(&self, key: String, make: impl FnOnce() -> OrGap<T>) -> OrGap<T> {
        self.slot(key).get_or_init(make).clone()
    }

    /// What has been made already.
    pub fn get(&self, key: &str) -> Option<OrGap<T>> {
        self.slot(key.to_owned()).get().cloned()
    }

    fn slot(&self, key: String) -> Slot<T> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.entry(key).or_default().clone()
    }
}
