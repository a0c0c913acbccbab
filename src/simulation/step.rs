//! The steps of a scenario. Each prints as the text that reads back to it.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::edit::{Edit, LabelChange};
use super::names::Name;
use crate::engine::ScoringStrategy;
use crate::model::{Object, Quantity, Taint, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Sends a pod, a workload's pods or, without a name, every movable pod back to the queue.
    Reschedule(Option<Name>),
    /// Honours disruption budgets, unlike `Delete`.
    Evict(Name),
    /// A pod or a claim.
    Delete(Name),
    /// Deletes those of a workload's pods that have no node.
    Retry(Name),
    /// Changes one pod, or a workload's template.
    Edit(Name, Edit),

    Scale(Name, usize),
    Restart(Name),
    Strategy(Name, Vec<RolloutSetting>),
    Apply(Manifests),
    /// Counts how many more replicas fit, and changes nothing.
    Fit(Name),

    Cordon(Text),
    Uncordon(Text),
    Drain(Text),
    Taint(Text, Taint),
    /// By the taint's key.
    Untaint(Text, Text),
    LabelNode(Text, LabelChange),
    Allocatable(Text, Text, Quantity),
    /// The node stops answering, but stays listed.
    Lose(Text),
    LoseZone(Text),
    Remove(Text),
    Add {
        nodes: NewNodes,
        like: Text,
        zone: Option<Text>,
    },

    /// With a class, or else the default one.
    CreateClaim(Name, Quantity, Option<Text>),
    ClaimClass(Name, Text),
    DefaultClass(Text),
    CopyClass {
        from: Text,
        to: Text,
    },
    /// Makes a released volume available again.
    Reuse(Text),

    Scoring(ScoringStrategy),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewNodes {
    Count(usize),
    Named(Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RolloutSetting {
    Recreate,
    MaxSurge(Text),
    MaxUnavailable(Text),
}

/// A parsed `apply` holds only its path: whoever may do I/O reads the objects into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifests {
    pub path: String,
    pub objects: Arc<[Object]>,
}

impl Step {
    /// Looks for what the step names in this namespace, unless it names another.
    pub fn default_namespace(&mut self, namespace: &Text) {
        match self {
            // A bare name after `label` may be a node's.
            Self::Edit(name, Edit::Label(_)) if name.as_node().is_some() => {}
            Self::Reschedule(Some(name))
            | Self::Evict(name)
            | Self::Delete(name)
            | Self::Retry(name)
            | Self::Edit(name, _)
            | Self::Scale(name, _)
            | Self::Restart(name)
            | Self::Strategy(name, _)
            | Self::Fit(name)
            | Self::CreateClaim(name, ..)
            | Self::ClaimClass(name, _) => name.default_to(namespace),
            _ => {}
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reschedule(Some(name)) => write!(f, "reschedule {name}"),
            Self::Reschedule(None) => f.write_str("reschedule all"),
            Self::Evict(name) => write!(f, "evict {name}"),
            Self::Delete(name) => write!(f, "delete {name}"),
            Self::Retry(name) => write!(f, "retry {name}"),
            Self::Edit(name, Edit::Ungate) => write!(f, "ungate {name}"),
            Self::Edit(name, edit) => write!(f, "{} {name} {edit}", edit.verb()),
            Self::Scale(name, replicas) => write!(f, "scale {name} {replicas}"),
            Self::Restart(name) => write!(f, "restart {name}"),
            Self::Strategy(name, settings) => write!(f, "strategy {name} {}", settings.iter().format(" ")),
            Self::Apply(manifests) => write!(f, "apply {}", manifests.path),
            Self::Fit(name) => write!(f, "fit {name}"),
            Self::Cordon(node) => write!(f, "cordon {node}"),
            Self::Uncordon(node) => write!(f, "uncordon {node}"),
            Self::Drain(node) => write!(f, "drain {node}"),
            Self::Taint(node, taint) => write!(f, "taint {node} {taint}"),
            Self::Untaint(node, key) => write!(f, "taint {node} {key}-"),
            Self::LabelNode(node, change) => write!(f, "label node/{node} {change}"),
            Self::Allocatable(node, resource, amount) => write!(f, "allocatable {node} {resource}={amount}"),
            Self::Lose(node) => write!(f, "lose node {node}"),
            Self::LoseZone(zone) => write!(f, "lose zone {zone}"),
            Self::Remove(node) => write!(f, "remove {node}"),
            Self::Add { nodes, like, zone } => {
                match nodes {
                    NewNodes::Count(1) => write!(f, "add 1 node like {like}")?,
                    NewNodes::Count(count) => write!(f, "add {count} nodes like {like}")?,
                    NewNodes::Named(name) => write!(f, "add node {name} like {like}")?,
                }
                zone.iter().try_for_each(|zone| write!(f, " in {zone}"))
            }
            Self::CreateClaim(name, size, None) => write!(f, "create {name} {size}"),
            Self::CreateClaim(name, size, Some(class)) => write!(f, "create {name} {size} {class}"),
            Self::ClaimClass(name, class) => write!(f, "class {name} {class}"),
            Self::DefaultClass(class) => write!(f, "default-class {class}"),
            Self::CopyClass { from, to } => write!(f, "copy-class {from} {to}"),
            Self::Reuse(volume) => write!(f, "reuse {volume}"),
            Self::Scoring(ScoringStrategy::MostAllocated) => f.write_str("scoring MostAllocated"),
            Self::Scoring(ScoringStrategy::LeastAllocated) => f.write_str("scoring LeastAllocated"),
            Self::Scoring(ScoringStrategy::RequestedToCapacityRatio(_)) => {
                f.write_str("scoring RequestedToCapacityRatio")
            }
        }
    }
}

impl fmt::Display for RolloutSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recreate => f.write_str("Recreate"),
            Self::MaxSurge(bound) => write!(f, "maxSurge={bound}"),
            Self::MaxUnavailable(bound) => write!(f, "maxUnavailable={bound}"),
        }
    }
}
