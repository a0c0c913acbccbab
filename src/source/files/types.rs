//! An object's `apiVersion` and `kind`.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::error::Error;
use super::input::File;
use super::text::Span;
use crate::model::{Api, Kind, Text, group_of, is_built_in_group};

#[derive(Clone, Default)]
pub struct Type {
    pub api_version: Option<Text>,
    pub kind: Option<Text>,
}

impl Type {
    /// Reads no further than it must, which is seldom past the first two fields.
    pub fn of(span: Span<'_>, file: &File) -> Result<Self, Error> {
        let mut found = Self::default();
        match serde_json::Deserializer::from_slice(span.bytes).deserialize_map(&mut found) {
            Err(error) if !found.is_complete() => Err(span.syntax_error(&file.name, &error)),
            _ => Ok(found),
        }
    }

    fn is_complete(&self) -> bool {
        self.api_version.is_some() && self.kind.is_some()
    }

    pub fn recognize(&self) -> Option<Kind> {
        Kind::recognize(self.api_version.as_deref(), self.kind.as_ref()?)
    }

    /// The API group and the kind, if it is a custom resource.
    pub fn as_custom(&self) -> Option<(&str, &str)> {
        let group = group_of(self.api_version.as_ref()?);
        (!is_built_in_group(group)).then_some((group, self.kind.as_ref()?))
    }

    /// The kind that an unrecognized type must have meant. Passing over a misspelled pod would make its node look
    /// empty.
    pub fn misspelling_of(&self) -> Option<Api> {
        let version = self.api_version.as_ref()?;
        let name = self.kind.as_ref()?.trim().to_lowercase();
        // The groups of custom resources have a dot, and may name their kinds as they like.
        let is_close = |api: &Api| {
            (!version.contains('.') || *version == api.version())
                && name.len().abs_diff(api.kind.len()) <= 1
                && strsim::osa_distance(&name, &api.kind.to_lowercase()) <= 1
        };
        Kind::typed().filter(|kind| !kind.is_config_map()).map(Kind::api).find(is_close)
    }

    pub fn is_well_formed(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
    }

    /// For a list of one kind, such as a `PodList`.
    pub fn of_items(&self) -> Option<Self> {
        let kind = self.kind.as_ref()?.strip_suffix("List").filter(|kind| !kind.is_empty())?;
        Some(Self { api_version: self.api_version.clone(), kind: Some(kind.into()) })
    }
}

impl<'de> Visitor<'de> for &mut Type {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while !self.is_complete()
            && let Some(key) = map.next_key::<Text>()?
        {
            match key.as_str() {
                "apiVersion" => self.api_version = map.next_value::<Text>()?.non_empty().cloned(),
                "kind" => self.kind = map.next_value::<Text>()?.non_empty().cloned(),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
