//! Who last wrote to an object, when, and roughly what: a digest of `managedFields`.

use chrono::{DateTime, Utc};

use super::labels::TextMap;
use super::macros::api_structs;
use super::text::Text;

/// More labels than this were set as the object was made, and not by a later edit.
const MAX_EDITED_LABELS: usize = 8;

api_structs! {
    /// An entry of `managedFields`. Its time is that of the last write to any of its fields.
    pub struct FieldManager {
        pub manager: Text,
        /// A write to `scale` has none.
        pub time: Option<DateTime<Utc>>,
        pub subresource: Text,
        fields_v1: FieldSet,
    }

    /// Only the first level of the spec is kept.
    struct FieldSet {
        #[serde(rename = "f:metadata")]
        metadata: MetaFields,
        #[serde(rename = "f:spec")]
        spec: TextMap<Field>,
    }

    struct Field {}

    struct MetaFields {
        #[serde(rename = "f:labels")]
        labels: TextMap<Field>,
    }
}

fn names(fields: &TextMap<Field>) -> impl Iterator<Item = &str> {
    fields.keys().filter_map(|key| key.strip_prefix("f:"))
}

impl FieldManager {
    /// `None` for a client that gave no name.
    pub fn author(&self) -> Option<&Text> {
        self.manager.non_empty().filter(|name| *name != "unknown")
    }

    /// The fields of the spec that it owns some or all of.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        names(&self.fields_v1.spec)
    }

    pub fn owns(&self, field: &str) -> bool {
        self.fields().any(|own| own == field)
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        names(&self.fields_v1.metadata.labels)
    }

    /// Leaves what may tell of an edit. Returns whether there is any such.
    pub fn trim(&mut self, created: Option<DateTime<Utc>>, keeps_labels: bool) -> bool {
        let is_edit = self.subresource == "scale" || (self.subresource.is_empty() && self.time > created);
        if !is_edit {
            *self = Self { manager: self.manager.clone(), ..Self::default() };
        } else if !keeps_labels || self.labels().count() > MAX_EDITED_LABELS {
            self.fields_v1.metadata = MetaFields::default();
        }
        self.fields().chain(self.labels()).next().is_some()
    }
}
