//! A change as a patch, of the simplest type that touches nothing else.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::change::{Change, Difference, SPREAD_CONSTRAINTS};
use super::path::{self, Segment};
use crate::model::{Reference, is_built_in_group};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub object: Reference,
    pub patch_type: PatchType,
    pub body: Value,
    pub field_manager: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchType {
    Strategic,
    Merge,
    Json,
}

impl Patch {
    pub fn merge(object: Reference, body: Value) -> Self {
        Self { object, patch_type: PatchType::Merge, body, field_manager: None }
    }

    pub fn of(change: &Change) -> Self {
        let differences = change.differences();
        let mut entries = differences.iter().flat_map(|own| &own.path).filter(|segment| segment.field().is_none());
        // A merge patch replaces a list whole, and a strategic one tells only entries with a name apart.
        let is_built_in = is_built_in_group(change.object.group());
        let patch_type = if is_built_in {
            if entries.all(|entry| entry.name().is_some()) { PatchType::Strategic } else { PatchType::Json }
        } else if entries.next().is_none() {
            PatchType::Merge
        } else {
            PatchType::Json
        };
        let body = match patch_type {
            PatchType::Json => differences.iter().flat_map(|own| guarded(own, is_built_in)).unique().collect(),
            PatchType::Strategic | PatchType::Merge => merged(&differences, patch_type),
        };
        Self { object: change.object.clone(), patch_type, body, field_manager: None }
    }
}

pub fn merged(differences: &[Difference], patch_type: PatchType) -> Value {
    let mut body = json!({});
    for Difference { path, after, .. } in differences {
        let mut value = after.clone().unwrap_or_default();
        // The list is merged by topology key unless told otherwise, which would keep a renamed constraint.
        let is_merged =
            patch_type == PatchType::Strategic && path.last().and_then(Segment::field) == Some(SPREAD_CONSTRAINTS);
        if let Some(constraints) = value.as_array_mut().filter(|_| is_merged) {
            constraints.push(json!({ "$patch": "replace" }));
        }
        path::write(&mut body, path, Some(value));
    }
    body
}

/// Each index is tested first, so that the patch fails if the list has changed since it was read.
fn guarded(Difference { path, before, after }: &Difference, is_built_in: bool) -> Vec<Value> {
    let whole = path::pointer(path);
    let test = |(depth, segment): (usize, &Segment)| match segment {
        Segment::Field(_) => None,
        Segment::Entry { key: Some((key, value)), .. } => Some((path::pointer(&path[..=depth]) + key, value.clone())),
        // A name further down identifies the place, and an amount may be stored as a number or as a string.
        Segment::Entry { key: None, .. } if path[depth..].iter().any(|own| own.name().is_some()) && !is_built_in => {
            None
        }
        Segment::Entry { key: None, .. } => Some((whole.clone(), before.clone()?)),
    };
    let tests = path.iter().enumerate().filter_map(test);
    let tests = tests.map(|(path, value)| json!({ "op": "test", "path": path, "value": value }));
    let edit = match (after, path.split_last()) {
        (None, _) => json!({ "op": "remove", "path": whole }),
        (Some(value), Some((Segment::Entry { .. }, list))) => {
            json!({ "op": "add", "path": path::pointer(list) + "/-", "value": value })
        }
        (Some(value), _) => json!({ "op": "add", "path": whole, "value": value }),
    };
    tests.chain([edit]).collect()
}
