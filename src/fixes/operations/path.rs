//! Places in an object.

use std::borrow::Cow;

use serde_json::{Value, json};

/// The fields by which the entries of a list are told apart, as pointers.
const KEYS: [&str; 7] = [NAME, "/groupName", "/containerName", "/containerPort", "/metadata/name", "/type", "/key"];
const NAME: &str = "/name";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Field(String),
    /// `key` is one of the entry's fields, as a pointer, with its value.
    Entry {
        index: usize,
        key: Option<(&'static str, Value)>,
    },
}

impl Segment {
    pub fn entry(index: usize, entry: &Value) -> Self {
        Self::Entry { index, key: KEYS.into_iter().find_map(|key| Some((key, entry.pointer(key)?.clone()))) }
    }

    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            Self::Entry { .. } => None,
        }
    }

    /// That of an entry.
    pub fn name(&self) -> Option<&Value> {
        match self {
            Self::Entry { key: Some((NAME, name)), .. } => Some(name),
            _ => None,
        }
    }

    /// An entry with a name is found by it, since another object may have it at another index.
    fn position(&self, list: &[Value]) -> Option<usize> {
        match (self, self.name()) {
            (_, Some(name)) => list.iter().position(|entry| entry["name"] == *name),
            (Self::Entry { index, .. }, None) => Some(*index),
            (Self::Field(index), None) => index.parse().ok(),
        }
    }
}

pub fn of_pointer(pointer: &str) -> Vec<Segment> {
    pointer.split('/').skip(1).map(|name| Segment::Field(name.to_owned())).collect()
}

pub fn pointer(path: &[Segment]) -> String {
    let token = |segment: &Segment| -> Cow<'_, str> {
        match segment {
            Segment::Field(name) => name.replace('~', "~0").replace('/', "~1").into(),
            Segment::Entry { index, .. } => index.to_string().into(),
        }
    };
    path.iter().fold(String::new(), |pointer, segment| pointer + "/" + &token(segment))
}

pub fn read<'a>(document: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(document, |value, segment| match value {
        Value::Array(list) => list.get(segment.position(list)?),
        _ => value.get(segment.field()?),
    })
}

/// Makes the parents that are missing, and removes the field if there is no `value`. `None` if something else is in the
/// way.
pub fn write(document: &mut Value, path: &[Segment], value: Option<Value>) -> Option<()> {
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(document, child)?;
    match value {
        Some(value) => *child(parent, last)? = value,
        None => drop(parent.as_object_mut()?.remove(last.field()?)),
    }
    Some(())
}

fn child<'a>(parent: &'a mut Value, segment: &Segment) -> Option<&'a mut Value> {
    if parent.is_null() {
        *parent = if segment.field().is_some() { json!({}) } else { json!([]) };
    }
    match parent {
        Value::Object(fields) => Some(fields.entry(segment.field()?).or_insert(Value::Null)),
        Value::Array(list) => {
            if segment.position(list).is_none() {
                list.push(json!({ "name": segment.name()? }));
            }
            let position = segment.position(list)?;
            list.get_mut(position)
        }
        _ => None,
    }
}

/// The path of each field with this name.
pub fn all_named(document: &Value, name: &str) -> Vec<Vec<Segment>> {
    let children: Vec<(Segment, &Value)> = match document {
        Value::Object(fields) => fields.iter().map(|(name, field)| (Segment::Field(name.clone()), field)).collect(),
        Value::Array(list) => {
            list.iter().enumerate().map(|(index, entry)| (Segment::entry(index, entry), entry)).collect()
        }
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for (segment, child) in children {
        let rests = if segment.field() == Some(name) { vec![Vec::new()] } else { all_named(child, name) };
        all.extend(rests.into_iter().map(|rest| [segment.clone()].into_iter().chain(rest).collect()));
    }
    all
}
