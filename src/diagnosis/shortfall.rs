//! What a node lacks of one resource.

use super::rejected::RejectedNode;
use crate::engine::Reason;
use crate::model::{Resource, Text};
use crate::words::{self, Scale};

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
    /// For every amount that is said beside these.
    pub fn scale(&self) -> Scale {
        Scale::of(&self.resource, [self.request, self.free, self.request.saturating_sub(self.free)])
    }

    pub fn needed(&self) -> String {
        self.scale().named(self.request)
    }

    /// For a headline, which has nothing to compare it with.
    pub fn needed_alone(&self) -> String {
        Scale::of(&self.resource, [self.request]).named(self.request)
    }

    pub fn missing(&self) -> String {
        self.scale().spoken(self.request.saturating_sub(self.free))
    }

    /// The node's whole allocatable amount.
    pub fn whole(&self) -> String {
        self.scale().spoken(self.allocatable)
    }

    /// The same as the node states it, if that is a round figure which [`Self::whole`] doesn't show.
    pub fn whole_as_stated(&self) -> Option<String> {
        let stated = words::amount(&self.resource, self.allocatable);
        (self.resource.is_bytes() && self.allocatable % (1 << 20) == 0 && stated != self.whole()).then_some(stated)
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
