//! Settings that are written as one word or number.
//!
//! Each is parsed by its `FromStr`, so that the config file and annotations accept the same values.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{self, Deserializer, Visitor};

/// Deserializes a value with its `FromStr`. The parsing happens inside the visitor, because only
/// then does serde_yaml give an error the line and column of the value itself.
pub fn parse<'de, T: FromStr<Err = String>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct FromStrVisitor<T>(PhantomData<T>);

    impl<T: FromStr<Err = String>> Visitor<'_> for FromStrVisitor<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a single value")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(FromStrVisitor(PhantomData))
}

/// Lets the config file hold a type that has `FromStr`, and gives the type this JSON Schema.
///
/// In the schema the type goes by its own name, or by another with `Type as "Name"`.
macro_rules! deserialize_from_str {
    ($name:ident, $($schema:tt)+) => {
        $crate::text::keyword::deserialize_from_str!($name as stringify!($name), $($schema)+);
    };
    ($name:ident as $schema_name:expr, $($schema:tt)+) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::text::keyword::parse(deserializer)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                $schema_name.into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($($schema)+)
            }
        }
    };
}

/// Defines an enum whose values are written as words. The error for an unknown word says that it
/// is not a known `$what`, and suggests the nearest that is.
macro_rules! keyword_enum {
    (
        $(#[$doc:meta])*
        $name:ident,
        $what:literal,
        { $($variant:ident = $word:literal),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().copied().find(|value| value.as_str() == text);
                found.ok_or_else(|| $crate::text::words::unknown($what, text, [$($word),+]))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        $crate::text::keyword::deserialize_from_str!($name, {
            "type": "string",
            "enum": [$($word),+],
        });
    };
}

pub(crate) use {deserialize_from_str, keyword_enum};
