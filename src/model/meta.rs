//! What every object has: its name, owner and times.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::annotations::Annotations;
use super::api::group_of;
use super::labels::Labels;
use super::macros::api_structs;
use super::managed_fields::FieldManager;
use super::text::Text;

pub type Time = DateTime<Utc>;

/// An object's identity within its kind. The namespace is empty for a cluster-wide kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(namespace: &Text, name: &Text) -> Self {
        Self { namespace: namespace.clone(), name: name.clone() }
    }

    pub fn global(name: &Text) -> Self {
        Self { namespace: Text::default(), name: name.clone() }
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: &Text) -> Self {
        Self::new(&self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { self.name.fmt(f) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}

/// A uid in 16 bytes, only ever compared. Zero where the object has none, as in a manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid([u8; 16]);

impl Uid {
    /// A UUID keeps its value; any other text is hashed.
    pub fn new(text: &str) -> Self {
        let digits = || text.chars().filter(|c| *c != '-').map(|c| c.to_digit(16));
        let value = digits().try_fold(0_u128, |value, digit| value.checked_mul(16)?.checked_add(digit?.into()));
        let hash = || text.bytes().fold(1_u128, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
        Self(value.unwrap_or_else(hash).to_be_bytes())
    }

    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    /// Equal, or unknown on either side.
    pub fn may_be(self, other: Self) -> bool {
        self == other || !self.is_set() || !other.is_set()
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:032x}", u128::from_be_bytes(self.0));
        for index in [20, 16, 12, 8] {
            text.insert(index, '-');
        }
        f.write_str(&text)
    }
}

impl Serialize for Uid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.is_set() {
            return serializer.serialize_none();
        }
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Uid {
    #[inline(never)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer).map(|text| Self::new(&text))
    }
}

api_structs! {
    pub struct Meta {
        pub name: Text,
        pub namespace: Text,
        pub uid: Uid,
        pub labels: Labels,
        pub annotations: Annotations,
        pub owner_references: Vec<Owner>,
        pub creation_timestamp: Option<Time>,
        pub deletion_timestamp: Option<Time>,
        /// Kept only for a terminating pod.
        pub finalizers: Vec<Text>,
        /// Kept only for a workload.
        pub generation: i64,
        /// Those that tell who deploys it, or of an edit that may bear on scheduling.
        pub managed_fields: Vec<FieldManager>,
    }

    pub struct Owner {
        pub api_version: Text,
        pub kind: Text,
        pub name: Text,
        pub uid: Uid,
        pub controller: bool,
    }

    /// A reference from one object to another, such as an event's subject or a volume's claim.
    pub struct Reference {
        pub api_version: Text,
        pub kind: Text,
        pub namespace: Text,
        pub name: Text,
        pub uid: Uid,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        pub kind: Text,
        pub status: Text,
        pub reason: Text,
        pub message: Text,
        pub last_transition_time: Option<Time>,
    }

    /// A list entry of which only the name matters.
    pub struct Named {
        pub name: Text,
    }
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Its controller, or else the first owner: some operators don't claim to be the controller of what they make.
    pub fn owner(&self) -> Option<&Owner> {
        self.controller().or(self.owner_references.first())
    }

    pub fn annotation(&self, key: &str) -> Option<&Text> {
        self.annotations.get(key)
    }
}

impl Owner {
    pub fn reference(&self, namespace: &Text) -> Reference {
        Reference::new(&self.api_version, &self.kind, &Key::new(namespace, &self.name))
    }
}

impl Reference {
    pub fn new(api_version: &str, kind: &str, key: &Key) -> Self {
        let Key { namespace, name } = key.clone();
        Self { api_version: api_version.into(), kind: kind.into(), namespace, name, uid: Uid::default() }
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// `Prometheus main`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }

    /// `Cluster.postgresql.cnpg.io`.
    pub fn qualified_kind(&self) -> Text {
        format!("{}.{}", self.kind, self.group()).into()
    }

    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}
