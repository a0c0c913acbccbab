//! A pool's limits, its use of them, and the changes that can be made to it.

use crate::model::{Quantity, Resource, Resources, Taint, Text, Time};
use crate::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limited {
    Nodes,
    Resource(Resource),
}

/// On the sum of the capacities of a pool's nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    pub of: Limited,
    pub used: i64,
    pub max: i64,
}

/// What it takes for a pool to have more nodes of one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headroom {
    pub limits: Vec<Limit>,
    pub capacity: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PoolEdit {
    /// `None` removes the limit.
    Limit(Limited, Option<Quantity>),
    /// Lets a label have these values too.
    Allow(Text, Vec<Text>),
    /// Lets it have only these.
    Require(Text, Vec<Text>),
    MinValues(Text, usize),
    Taint(Taint),
    /// By key.
    Untaint(Text),
    StartupTaint(Taint),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolLoad {
    pub name: Text,
    pub nodes: usize,
    pub limits: Vec<Limit>,
    pub in_flight: Vec<InFlight>,
    /// What keeps it from growing, beside its limits.
    pub trouble: Option<String>,
}

/// A node that was asked for, and takes no pods yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InFlight {
    /// Empty while it has none.
    pub name: Text,
    pub since: Option<Time>,
    /// To follow `is`.
    pub stage: &'static str,
}

impl Limited {
    const NODES: &str = "nodes";

    pub fn parse(name: &Text) -> Option<Self> {
        if name == Self::NODES { Some(Self::Nodes) } else { Resource::parse(name).map(Self::Resource) }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Nodes => Self::NODES,
            Self::Resource(resource) => resource.name(),
        }
    }

    /// What one node of this capacity counts for.
    pub fn share(&self, capacity: &Resources) -> i64 {
        match self {
            Self::Nodes => 1,
            Self::Resource(resource) => capacity.get(resource),
        }
    }

    pub fn amount_of(&self, quantity: Quantity) -> i64 {
        match self {
            Self::Nodes => quantity.units(),
            Self::Resource(resource) => resource.amount_of(quantity),
        }
    }

    pub fn amount(&self, amount: i64) -> String {
        match self {
            Self::Nodes => amount.to_string(),
            Self::Resource(resource) => words::amount(resource, amount),
        }
    }

    /// For a column.
    pub fn compact(&self, amount: i64) -> String {
        match self {
            Self::Nodes => amount.to_string(),
            Self::Resource(resource) => words::compact(resource, amount),
        }
    }

    /// Exactly, and for what isn't bytes without a binary suffix.
    pub fn written(&self, quantity: Quantity) -> String {
        let is_bytes = matches!(self, Self::Resource(resource) if resource.is_bytes());
        if quantity.is_whole() && !is_bytes { quantity.units().to_string() } else { quantity.to_string() }
    }

    /// Up to an amount that a person would write.
    fn rounded(&self, amount: i64) -> Quantity {
        let up_to = |step: i64| amount.saturating_add(step - 1) / step * step;
        match self {
            Self::Resource(Resource::Cpu) => Quantity::from_millis(up_to(1000)),
            Self::Resource(resource) if resource.is_bytes() => Quantity::from_units(up_to(1 << 30)),
            _ => Quantity::from_units(amount),
        }
    }
}

impl Limit {
    pub fn on_nodes(used: usize, max: usize) -> Self {
        let [used, max] = [used, max].map(|count| count.try_into().unwrap_or(i64::MAX));
        Self { of: Limited::Nodes, used, max }
    }

    /// Negative where it is overshot.
    pub fn left(&self) -> i64 {
        self.max.saturating_sub(self.used)
    }

    /// Whether it leaves room for no machine at all, as each has some cpu and memory.
    pub fn is_spent(&self) -> bool {
        matches!(self.of, Limited::Resource(Resource::Cpu | Resource::Memory)) && self.left() <= 0
    }

    pub fn has_room_for(&self, capacity: &Resources) -> bool {
        self.of.share(capacity) <= self.left()
    }
}

impl Headroom {
    /// Those that leave no room for one more node.
    pub fn reached(&self) -> impl Iterator<Item = &Limit> {
        self.limits.iter().filter(|limit| !limit.has_room_for(&self.capacity))
    }

    /// The least that leaves room for so many more.
    pub fn raise(&self, nodes: usize) -> impl Iterator<Item = (&Limit, Quantity)> {
        let nodes = i64::try_from(nodes).unwrap_or(i64::MAX);
        self.limits.iter().filter_map(move |limit| {
            let needed = limit.used.saturating_add(limit.of.share(&self.capacity).saturating_mul(nodes));
            (needed > limit.max).then(|| (limit, limit.of.rounded(needed)))
        })
    }
}
