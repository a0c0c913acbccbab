//! Declaring the types that mirror the API.

/// Declares structs that mirror a part of the API: camel-case names, every field optional on the wire, compared by
/// value.
macro_rules! api_structs {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$meta])*
        $visibility struct $name { $($fields)* }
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
