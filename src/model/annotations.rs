//! The few annotations that are read. All others are skipped, since they can be large and can hold secrets.

use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::custom_kinds::marks;
use super::labels::TextMap;
use super::text::Text;

pub const BETA_CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
pub const BIND_COMPLETED_ANNOTATION: &str = "pv.kubernetes.io/bind-completed";
pub const SELECTED_NODE_ANNOTATION: &str = "volume.kubernetes.io/selected-node";
pub const DEFAULT_CLASS_ANNOTATION: &str = "storageclass.kubernetes.io/is-default-class";
pub const MIGRATED_PLUGINS_ANNOTATION: &str = "storage.alpha.kubernetes.io/migrated-plugins";
pub const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";
pub const ROLLOUT_REVISION_ANNOTATION: &str = "rollout.argoproj.io/revision";
pub const TEMPLATE_GENERATION_ANNOTATION: &str = "deprecated.daemonset.template.generation";
pub const RESTARTED_ANNOTATION: &str = "kubectl.kubernetes.io/restartedAt";
pub const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";
pub const LIMIT_RANGER_ANNOTATION: &str = "kubernetes.io/limit-ranger";
/// On a namespace: the node selector that admission adds to its pods.
pub const NAMESPACE_SELECTOR_ANNOTATIONS: [&str; 2] =
    ["scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector"];

const BUILT_IN: &[&str] = &[
    BETA_CLASS_ANNOTATION,
    BIND_COMPLETED_ANNOTATION,
    SELECTED_NODE_ANNOTATION,
    DEFAULT_CLASS_ANNOTATION,
    MIGRATED_PLUGINS_ANNOTATION,
    REVISION_ANNOTATION,
    ROLLOUT_REVISION_ANNOTATION,
    TEMPLATE_GENERATION_ANNOTATION,
    RESTARTED_ANNOTATION,
    MIRROR_ANNOTATION,
    LIMIT_RANGER_ANNOTATION,
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Annotations(TextMap<Text>);

impl Annotations {
    /// The key as a constant, if it is one of those that are read.
    pub fn kept(key: &str) -> Option<&'static str> {
        let all = BUILT_IN.iter().chain(&NAMESPACE_SELECTOR_ANNOTATIONS).chain(marks::ANNOTATIONS);
        let all = all.chain(&marks::GANG_ANNOTATIONS);
        all.chain(marks::SIDECAR_AMOUNTS.as_flattened()).copied().find(|known| *known == key)
    }

    pub fn get(&self, key: &str) -> Option<&Text> {
        debug_assert!(Self::kept(key).is_some(), "{key} is never read");
        self.0.get(key)
    }

    pub fn of_gang(&self) -> Self {
        let entries = self.0.iter().filter(|(key, _)| marks::GANG_ANNOTATIONS.contains(&key.as_str()));
        Self(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub fn remove(&mut self, key: &str) {
        self.0 = self.0.without(key);
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Text>) {
        self.0 = self.0.with(Text::constant(key), value.into());
    }
}

struct KeptKey(Option<&'static str>);

impl<'de> Deserialize<'de> for KeptKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lookup;

        impl Visitor<'_> for Lookup {
            type Value = KeptKey;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the key of an annotation")
            }

            fn visit_str<E: de::Error>(self, key: &str) -> Result<KeptKey, E> {
                Ok(KeptKey(Annotations::kept(key)))
            }
        }

        deserializer.deserialize_identifier(Lookup)
    }
}

impl<'de> Deserialize<'de> for Annotations {
    #[inline(never)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Annotations;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Annotations, A::Error> {
                let mut entries = Vec::new();
                while let Some(KeptKey(key)) = map.next_key()? {
                    match key {
                        Some(key) => entries.push((Text::constant(key), map.next_value()?)),
                        None => drop(map.next_value::<IgnoredAny>()?),
                    }
                }
                Ok(Annotations(entries.into_iter().collect()))
            }
        }

        deserializer.deserialize_map(Entries)
    }
}
