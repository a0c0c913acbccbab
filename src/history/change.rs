//! One change to one object.

use std::mem::discriminant;
use std::sync::Arc;

use super::differences::bears_on_scheduling;
use crate::cluster::Revision;
use crate::model::{FieldManager, Key, Kind, Node, Object, Reference, ResourceList, Taint, Text, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub object: Reference,
    pub time: Option<Time>,
    /// A field manager, or a controller.
    pub by: Option<Text>,
    pub what: What,
    /// Why what it was before is only a guess, as a clause.
    pub doubt: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// A workload, as are the next three.
    Created,
    Deleted,
    Revised(Box<[Revision; 2]>),
    Scaled {
        from: usize,
        to: usize,
    },
    Node(NodeChange),
    /// A quota, a class or the like.
    Policy {
        before: Earlier<Object>,
        after: Option<Object>,
    },
    /// A tool has deployed this revision of its source.
    Released(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeChange {
    Added,
    /// With the node, if it was seen before it went.
    Removed(Option<Arc<Node>>),
    Cordoned,
    Uncordoned,
    Tainted(Taint),
    Untainted(Taint),
    Unready,
    Ready,
    Labelled {
        key: Text,
        from: Earlier<Text>,
        to: Option<Text>,
    },
    Resized {
        from: ResourceList,
        to: ResourceList,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Earlier<T> {
    Unknown,
    Absent,
    Was(T),
}

impl<T> From<Option<T>> for Earlier<T> {
    fn from(known: Option<T>) -> Self {
        known.map_or(Self::Absent, Self::Was)
    }
}

impl Change {
    pub fn new(object: Reference, time: Option<Time>, what: What) -> Self {
        Self { object, time, by: None, what, doubt: None }
    }

    pub fn of_node(name: &Text, time: Option<Time>, change: NodeChange) -> Self {
        Self::new(Kind::Node.reference(&Key::global(name)), time, What::Node(change))
    }

    pub fn by(self, writer: Option<&FieldManager>) -> Self {
        Self { by: writer.and_then(FieldManager::author).cloned(), ..self }
    }

    pub fn doubting(self, doubt: Option<&'static str>) -> Self {
        Self { doubt, ..self }
    }

    /// Whether `other` is this change, or of several that this one joins, one that matters.
    pub fn covers(&self, other: &Self) -> bool {
        match (&self.what, &other.what) {
            _ if self.object != other.object => false,
            (What::Revised(whole), What::Revised(step)) => {
                let bears = |[before, after]: &[Revision; 2]| bears_on_scheduling(&before.template, &after.template);
                let is_within = whole[0].number < step[1].number && step[1].number <= whole[1].number;
                is_within && if bears(whole) { bears(step) } else { step[1] == whole[1] }
            }
            (What::Scaled { from: own, .. }, What::Scaled { from, .. }) => own == from && self.time == other.time,
            _ => self.time == other.time && self.is_like(other),
        }
    }

    /// Whether the two may be one change, of which each source knows a different part.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same_object = (&self.object.kind, self.object.key()) == (&other.object.kind, other.object.key());
        is_same_object
            && match (&self.what, &other.what) {
                (What::Scaled { to: own, .. }, What::Scaled { to, .. }) => own == to,
                (What::Node(NodeChange::Tainted(own)), What::Node(NodeChange::Tainted(other))) => own.key == other.key,
                (What::Node(NodeChange::Labelled { key: own, .. }), What::Node(NodeChange::Labelled { key, .. })) => {
                    own == key
                }
                (What::Node(own), What::Node(other)) => discriminant(own) == discriminant(other),
                (own, other) => discriminant(own) == discriminant(other),
            }
    }
}
