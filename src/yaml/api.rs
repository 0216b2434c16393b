//! Reads the API server's JSON into the same tree that a file gives, but without spans.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Entry, Node, Span, Value};

/// These keys hold much of a live object's size and say nothing about evictions, so no tree is
/// built for their values.
const SKIPPED_KEYS: [&str; 2] = [
    "managedFields",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// A node that serde can deserialize. Its text borrows from the response wherever it can.
/// With `WHOLE`, no key is skipped.
pub struct ApiNode<'a, const WHOLE: bool>(pub Node<'a>);

impl<'a, const WHOLE: bool> Deserialize<'a> for ApiNode<'a, WHOLE> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let value = deserializer.deserialize_any(ValueVisitor::<WHOLE>)?;
        Ok(Self(Node {
            value,
            span: Span::default(),
        }))
    }
}

struct ValueVisitor<const WHOLE: bool>;

impl<'a, const WHOLE: bool> Visitor<'a> for ValueVisitor<WHOLE> {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value<'a>, E> {
        Ok(Value::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value<'a>, E> {
        Ok(i64::try_from(value).map_or(Value::Float(value as f64), Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value<'a>, E> {
        Ok(Value::Float(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(Value::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value<'a>, E> {
        Ok(Value::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Value<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(ApiNode::<WHOLE>(item)) = list.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items.into()))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Value<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some(ApiNode::<WHOLE>(key)) = map.next_key()?
            && let Value::Text(key) = key.value
        {
            if !WHOLE && SKIPPED_KEYS.contains(&key.as_ref()) {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let ApiNode::<WHOLE>(node) = map.next_value()?;
            entries.push(Entry {
                key,
                key_span: Span::default(),
                node,
            });
        }
        Ok(Value::Map(entries.into()))
    }
}
