//! What a node lacks of one resource.

use super::rejected::RejectedNode;
use crate::engine::Reason;
use crate::model::{Resource, Text};
use crate::words::{amount, available, spoken};

/// One resource on one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub node: Text,
    pub resource: Resource,
    pub request: i64,
    /// Negative on an overcommitted node.
    pub free: i64,
    pub allocatable: i64,
}

impl Shortfall {
    /// `500m cpu`, `2 cores`, `6Gi memory`, `4 nvidia.com/gpu`.
    pub fn needed(&self) -> String {
        let text = spoken(&self.resource, amount(&self.resource, self.request));
        if text.contains("core") { text } else { format!("{text} {}", self.resource) }
    }

    /// The node's whole allocatable amount.
    pub fn whole(&self) -> String {
        spoken(&self.resource, available(&self.resource, self.allocatable))
    }
}

pub fn shortfalls(judged: RejectedNode<'_>) -> impl Iterator<Item = Shortfall> {
    judged.reasons().filter_map(move |reason| match reason {
        Reason::Short { resource, request, free, allocatable } => Some(Shortfall {
            node: judged.node.name().clone(),
            resource: resource.clone(),
            request: *request,
            free: *free,
            allocatable: *allocatable,
        }),
        _ => None,
    })
}
