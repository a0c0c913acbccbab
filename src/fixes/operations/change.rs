//! A change to an object, from which its patch, its undo and the diff of its manifest are all made.

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::path::Segment;
use crate::model::{CustomObject, Kind, Reference};

/// Their parts mean nothing alone, so they are written whole.
const ATOMIC: [&str; 6] = [
    "controlledResources",
    "preferredDuringSchedulingIgnoredDuringExecution",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "schedulingGates",
    TOLERATIONS,
    SPREAD_CONSTRAINTS,
];
pub const TOLERATIONS: &str = "tolerations";
pub const SPREAD_CONSTRAINTS: &str = "topologySpreadConstraints";

/// The two documents need hold only what differs, and the parents of that which the real object has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub object: Reference,
    pub before: Value,
    pub after: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub path: Vec<Segment>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Change {
    /// Of the one field at this path. Null is for a field that isn't there.
    pub fn of_field(object: Reference, path: &[&str], [before, after]: [Value; 2]) -> Self {
        Self { object, before: nested(path, before), after: nested(path, after) }
    }

    /// Of a custom resource that was found under this reference. A manifest may leave its namespace out.
    pub fn of_resource(found_as: &Reference, resource: &CustomObject, after: Value) -> Self {
        let object = Reference { namespace: found_as.namespace.clone(), ..resource.reference() };
        Self { object, before: resource.body.clone(), after }
    }

    pub fn reversed(&self) -> Self {
        Self { object: self.object.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub fn differences(&self) -> Vec<Difference> {
        // The API server takes even a default that is spelled out for a change, and a pod's tolerations may only grow.
        let is_pod = Kind::Pod.is_named_by(&self.object);
        let is_atomic = |name: &str| ATOMIC.contains(&name) && !(is_pod && name == TOLERATIONS);
        let mut all = Vec::new();
        compare(&mut Vec::new(), [Some(&self.before), Some(&self.after)], &is_atomic, &mut all);
        all
    }
}

pub fn nested(path: &[&str], value: Value) -> Value {
    path.iter().rfold(value, |inner, name| Value::Object([((*name).to_owned(), inner)].into_iter().collect()))
}

fn compare(
    path: &mut Vec<Segment>,
    pair: [Option<&Value>; 2],
    is_atomic: &dyn Fn(&str) -> bool,
    all: &mut Vec<Difference>,
) {
    let [before, after] = pair.map(|value| value.filter(|value| !value.is_null()));
    let is_whole = path.last().and_then(Segment::field).is_some_and(is_atomic);
    let children = match (before, after) {
        _ if before == after => Vec::new(),
        (Some(Value::Object(old)), Some(Value::Object(new))) if !is_whole => {
            let names = old.keys().chain(new.keys()).unique();
            names.map(|name| (Segment::Field(name.clone()), [old.get(name), new.get(name)])).collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if !is_whole => {
            let entry = |(index, pair): (usize, EitherOrBoth<_>)| match pair.left_and_right() {
                (Some(old), new) => (Segment::entry(index, old), [Some(old), new]),
                (None, new) => (Segment::Entry { index, key: None }, [None, new]),
            };
            let mut entries = old.iter().zip_longest(new).enumerate().map(entry).collect_vec();
            // Removing an entry would change the indexes of those after it.
            if new.len() < old.len() {
                entries.reverse();
            }
            entries
        }
        _ => return all.push(Difference { path: path.clone(), before: before.cloned(), after: after.cloned() }),
    };
    for (segment, pair) in children {
        path.push(segment);
        compare(path, pair, is_atomic, all);
        path.pop();
    }
}

impl Difference {
    /// An object that comes or goes whole, field by field.
    pub fn leaves(self) -> Vec<Self> {
        let is_whole = self.path.last().and_then(Segment::field).is_some_and(|name| ATOMIC.contains(&name));
        let fields = self.before.as_ref().xor(self.after.as_ref()).and_then(Value::as_object).filter(|_| !is_whole);
        let Some(fields) = fields else { return vec![self] };
        let leaf = |name: &String| Self {
            path: self.path.iter().cloned().chain([Segment::Field(name.clone())]).collect(),
            before: self.before.as_ref().map(|before| before[name].clone()),
            after: self.after.as_ref().map(|after| after[name].clone()),
        };
        fields.keys().map(leaf).flat_map(Self::leaves).collect()
    }
}
