//! Declaring the types that mirror the API.

use serde::de::{Deserializer, Visitor};

/// Reads a struct from a map alone. Serde would also compile a way to read it from a list, for each format.
pub(crate) struct MapOnly<D>(pub D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for MapOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Declares structs that mirror a part of the API: camel-case names, every field optional on the wire, compared by
/// value.
macro_rules! api_structs {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase", remote = "Self")]
        $(#[$meta])*
        $visibility struct $name { $($fields)* }

        impl<'de> serde::Deserialize<'de> for $name {
            #[inline(never)]
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::deserialize($crate::model::macros::MapOnly(deserializer))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }
    )*};
}

/// Declares enums that mirror one of the API's string constants.
macro_rules! api_enums {
    ($($(#[$meta:meta])* $visibility:vis enum $name:ident { $($variants:tt)* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
        $(#[$meta])*
        $visibility enum $name { $($variants)* }
    )*};
}

pub(crate) use {api_enums, api_structs};
