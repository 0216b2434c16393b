//! A list for templates that can be searched by a field, in a time that does not grow with its length.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr, from_args};
use minijinja::{Error, ErrorKind, State, Value};

/// Beside all that a list can do, `list.where("spec.node", name)` gives the items with that value.
#[derive(Debug)]
pub struct IndexedList {
    items: Vec<Value>,
    /// By the path of each field that has been asked about: the items for each of its values, as text.
    indexes: Mutex<HashMap<String, HashMap<String, Vec<Value>>>>,
}

impl IndexedList {
    pub fn of(items: Vec<Value>) -> Value {
        let indexes = Mutex::default();
        Value::from_object(Self { items, indexes })
    }

    fn index_by(&self, path: &str) -> HashMap<String, Vec<Value>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for item in &self.items {
            let field = path
                .split('.')
                .try_fold(item.clone(), |value, key| value.get_attr(key));
            index
                .entry(field.unwrap_or_default().to_string())
                .or_default()
                .push(item.clone());
        }
        index
    }
}

impl Object for IndexedList {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.items.get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.items.len())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        if method != "where" {
            return Err(ErrorKind::UnknownMethod.into());
        }
        let (path, wanted): (&str, Value) = from_args(args)?;
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes
            .entry(path.to_owned())
            .or_insert_with(|| self.index_by(path));
        Ok(index
            .get(&wanted.to_string())
            .cloned()
            .unwrap_or_default()
            .into())
    }
}
