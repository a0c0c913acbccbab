//! What a fix does to the real cluster, and how each part is taken back. A renderer makes commands of these.

use std::fmt::Display;

use serde_json::Value;

use super::change::Change;
use super::patch::Patch;
use super::recreation::Recreation;
use crate::cluster::Cluster;
use crate::model::{Key, Meta, Reference, Taint, Text};
use crate::simulation::LabelChange;

pub type Operations = Result<Vec<Operation>, ByHand>;

/// Why there is no command, as a clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByHand(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// To what a manifest says.
    Change(Change),
    /// To what the API server lets nobody change back.
    OneWay(Patch),
    /// A pause or its end, which only steers a controller for a while.
    Steer(Patch),
    /// From one revision to another. The change is the part of that which unpend reads.
    RollBack {
        change: Change,
        revisions: [u64; 2],
    },
    Recreate(Recreation),
    /// Creates the object from the file in which it was saved.
    Restore(Recreation),
    /// Creates another object from this one and a merge patch.
    Copy {
        patch: Patch,
        name: Text,
    },
    Create {
        object: Reference,
        body: Value,
    },
    /// Saves it first. Its controller makes it anew.
    Discard(Reference),
    Delete(Reference),
    DeletePods(Vec<Key>, Deletion),
    /// Of one namespace, with their pods.
    DeleteJobs(Vec<Key>),
    Relocate(Relocation),
    /// Ahead of an autoscaler that is about to do the same.
    Scale(Reference, usize),
    Await(Reference, Awaited),
    Cordon {
        nodes: Vec<Text>,
        cordoned: bool,
    },
    Taint {
        node: Text,
        taints: Vec<Taint>,
        tainted: bool,
    },
    LabelNode {
        node: Text,
        change: LabelChange,
        old: Option<Text>,
    },
}

/// Evicts pods from a node, one after another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub node: Text,
    /// Whether the node is cordoned meanwhile.
    pub cordons: bool,
    pub evictions: Vec<Eviction>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Eviction {
    pub pod: Key,
    /// It is waited for first, as it counts an earlier pod's replacement a moment later than the workload does.
    pub budget: Option<Reference>,
    /// If it can be waited for.
    pub workload: Option<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// Its controller may have replaced it meanwhile.
    IfPresent,
    /// Its replacement has the same name, and may be running already.
    IfUnplaced,
    /// Without waiting for the kubelet.
    Forced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Generation(i64),
    ReadyReplicas(usize),
}

pub enum Undo {
    By(Box<Operation>),
    /// The reasons are clauses.
    Needless(&'static str),
    Impossible(String),
}

impl ByHand {
    pub fn owned(object: &Reference, owner: impl Display) -> Self {
        Self(format!("{owner} owns {} and would undo a patch, so make the change there", object.title()))
    }

    pub fn no_dry_run(object: &Reference) -> Self {
        Self(format!("{} has to be made anew, and a quota has no room to try that out while it exists", object.title()))
    }

    pub fn unseen(cluster: &Cluster, object: &Reference) -> Self {
        Self(format!("the change belongs in {}, which {}", object.title(), cluster.why_unseen(object)))
    }
}

pub fn expect_unowned(cluster: &Cluster, object: &Reference) -> Result<(), ByHand> {
    let owner = cluster.owners_above(&object.as_workload()).next();
    match owner.or_else(|| cluster.metadata_at(object).and_then(Meta::controller).cloned()) {
        Some(owner) => Err(ByHand::owned(object, owner.reference(&object.namespace).title())),
        None => Ok(()),
    }
}

impl Operation {
    /// `None` if the node has no taint with this key.
    pub fn untaint(cluster: &Cluster, node: &Text, key: &str) -> Option<Self> {
        let taints: Vec<_> =
            cluster.node(node)?.node.spec.taints.iter().filter(|own| own.key == key).cloned().collect();
        (!taints.is_empty()).then(|| Self::Taint { node: node.clone(), taints, tainted: false })
    }

    pub fn recreation(&self) -> Option<&Recreation> {
        if let Self::Recreate(recreation) = self { Some(recreation) } else { None }
    }

    /// What it changes in an object that a repository may hold.
    pub fn manifest_change(&self) -> Option<&Change> {
        match self {
            Self::Change(change) | Self::RollBack { change, .. } => Some(change),
            Self::Recreate(recreation) => Some(&recreation.change).filter(|_| recreation.can_be_restored),
            _ => None,
        }
    }

    pub fn undo(&self) -> Undo {
        let inverse = match self.clone() {
            Self::Change(change) => Self::Change(change.reversed()),
            // The revision that is left keeps its number.
            Self::RollBack { change, revisions: [from, to] } => {
                Self::RollBack { change: change.reversed(), revisions: [to, from] }
            }
            Self::Recreate(recreation) if recreation.can_be_restored => Self::Restore(recreation),
            Self::Copy { patch, name } => Self::Delete(Reference { name, ..patch.object }),
            Self::Create { object, .. } => Self::Delete(object),
            Self::Cordon { nodes, cordoned } => Self::Cordon { nodes, cordoned: !cordoned },
            Self::Taint { node, taints, tainted } => Self::Taint { node, taints, tainted: !tainted },
            Self::LabelNode { node, change, old } => {
                Self::LabelNode { node, change: LabelChange { key: change.key, value: old }, old: change.value }
            }
            Self::OneWay(Patch { object, .. }) => {
                return Undo::Impossible(format!("{} stays as it is", object.title()));
            }
            Self::Recreate(Recreation { change: Change { object, .. }, .. })
            | Self::Restore(Recreation { change: Change { object, .. }, .. })
            | Self::Discard(object)
            | Self::Delete(object) => return Undo::Impossible(format!("the old {} doesn't come back", object.title())),
            Self::DeleteJobs(_) => return Undo::Impossible("the deleted runs don't come back".to_owned()),
            Self::DeletePods(_, Deletion::Forced) => return Undo::Needless("the pods were on their way out"),
            Self::DeletePods(..) => return Undo::Needless("the deleted pods never ran"),
            Self::Relocate(_) => return Undo::Needless("moved pods stay where they land"),
            Self::Steer(_) | Self::Scale(..) | Self::Await(..) => return Undo::Needless("nothing lasting changes"),
        };
        Undo::By(Box::new(inverse))
    }
}
