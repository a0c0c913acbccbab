//! The devices that reach a node, pool by pool, and what allocated claims hold of them.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::cluster::{Cluster, NodeInfo};
use crate::model::{
    AllocatedDevice, CounterSet, Device, Feature, Features, NodeSelector, OrderBy, Quantity, ResourceSlice, SliceSpec,
    Taint, TaintSelector, Text,
};

/// A driver and one of its pools.
type PoolId<'a> = (&'a Text, &'a Text);

/// What is left of each counter, by its set and its name.
pub type Counters<'a> = HashMap<(&'a Text, &'a Text), Quantity>;

/// What allocated claims hold of each device of a pool, without those that have admin access.
type Holds<'a> = HashMap<&'a Text, Vec<&'a AllocatedDevice>>;

pub struct Inventory<'a> {
    cluster: &'a Cluster,
}

/// A device that reaches the node.
pub struct Offer<'a> {
    pub slice: &'a SliceSpec,
    pub device: &'a Device,
    /// What allocated claims hold of it.
    pub holds: Vec<&'a AllocatedDevice>,
    /// Its own, and those that rules add.
    pub taints: Vec<&'a Taint>,
    pub counters: Rc<Counters<'a>>,
    pub is_in_invalid_pool: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    Incomplete,
    Invalid,
}

#[derive(Default)]
pub struct Stock<'a> {
    /// In the order in which they are tried.
    pub offers: Vec<Offer<'a>>,
    /// One slice of each pool that has a flaw.
    pub flawed: Vec<(&'a SliceSpec, Flaw)>,
}

fn pool_id(slice: &SliceSpec) -> PoolId<'_> {
    (&slice.driver, &slice.pool.name)
}

fn specs(slices: &[Arc<ResourceSlice>]) -> impl Iterator<Item = &SliceSpec> {
    slices.iter().map(|slice| &slice.spec)
}

fn reaches(node: &NodeInfo, name: &Text, selector: Option<&NodeSelector>, all_nodes: bool) -> bool {
    all_nodes || name == node.name() || selector.is_some_and(|selector| selector.matches(&node.node))
}

fn devices_on<'a>(slice: &'a SliceSpec, node: &NodeInfo) -> impl Iterator<Item = &'a Device> {
    slice.devices.iter().filter(move |own| {
        !slice.per_device_node_selection || reaches(node, &own.node_name, own.node_selector.as_ref(), own.all_nodes)
    })
}

impl<'a> Inventory<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster }
    }

    fn features(&self) -> Features {
        self.cluster.features()
    }

    pub fn stock(&self, node: &NodeInfo) -> Stock<'a> {
        let is_in_reach = |slice: &&'a SliceSpec| {
            reaches(node, &slice.node_name, slice.node_selector.as_ref(), slice.all_nodes)
                || (slice.per_device_node_selection && devices_on(slice, node).next().is_some())
        };
        let devices = self.cluster.devices();
        let slices = specs(devices.slices_on(node.name())).chain(specs(devices.shared_slices()).filter(is_in_reach));
        let slices =
            slices.filter(|slice| !slice.per_device_node_selection || self.features().has(Feature::DevicePartitions));
        let slices = slices.sorted_by_key(|slice| pool_id(slice)).collect_vec();
        let mut pools = slices.chunk_by(|a, b| pool_id(a) == pool_id(b)).collect_vec();
        // A device that has to be bound first keeps its pod waiting, so it is the last choice.
        pools.order_by(|pool| pool.iter().flat_map(|own| &own.devices).any(|own| !own.binding_conditions.is_empty()));
        let mut stock = Stock::default();
        for generations in pools {
            self.add_pool(&generations.iter().copied().max_set_by_key(|slice| slice.pool.generation), node, &mut stock);
        }
        stock
    }

    fn add_pool(&self, here: &[&'a SliceSpec], node: &NodeInfo, stock: &mut Stock<'a>) {
        let Some(first) = here.first().copied() else { return };
        let features = self.features();
        let passes_over = features.has(Feature::BrokenPoolsArePassedOver);
        let mut whole = here.to_vec();
        if passes_over && here.len() != first.pool.resource_slice_count {
            whole = specs(self.cluster.devices().pool_of(first)).max_set_by_key(|slice| slice.pool.generation);
            if whole.iter().any(|slice| slice.pool.generation > first.pool.generation) {
                return;
            }
        }
        let holds = self.holds(first);
        let counters =
            if features.has(Feature::DevicePartitions) { counters(&whole, &holds) } else { Some(Counters::default()) };
        let is_incomplete = whole.iter().any(|slice| slice.pool.resource_slice_count != whole.len());
        let is_invalid =
            counters.is_none() || !here.iter().flat_map(|own| &own.devices).map(|own| &own.name).all_unique();
        if is_incomplete || is_invalid {
            stock.flawed.push((first, if is_incomplete { Flaw::Incomplete } else { Flaw::Invalid }));
            if passes_over {
                return;
            }
        }
        let counters = Rc::new(counters.unwrap_or_default());
        let is_usable = |device: &&Device| {
            (device.consumes_counters.is_empty() || features.has(Feature::DevicePartitions))
                && (device.binding_conditions.is_empty() || features.has(Feature::DeviceBindingConditions))
        };
        for slice in here {
            stock.offers.extend(devices_on(slice, node).filter(is_usable).map(|device| Offer {
                slice,
                device,
                holds: holds.get(&device.name).cloned().unwrap_or_default(),
                taints: self.taints(slice, device),
                counters: counters.clone(),
                is_in_invalid_pool: is_invalid,
            }));
        }
    }

    fn holds(&self, slice: &SliceSpec) -> Holds<'a> {
        let mut holds = Holds::default();
        let results = self.cluster.devices().holders(slice).iter().flat_map(|claim| claim.results());
        for result in results.filter(|own| !own.admin_access && (&own.driver, &own.pool) == pool_id(slice)) {
            holds.entry(&result.device).or_default().push(result);
        }
        holds
    }

    fn taints(&self, slice: &SliceSpec, device: &'a Device) -> Vec<&'a Taint> {
        let features = self.features();
        if !features.has(Feature::DeviceTaints) {
            return Vec::new();
        }
        let selects = |TaintSelector { driver, pool, device: name }: &TaintSelector| {
            let pairs = [(driver, &slice.driver), (pool, &slice.pool.name), (name, &device.name)];
            pairs.into_iter().all(|(wanted, own)| wanted.is_empty() || wanted == own)
        };
        let rules = self.cluster.objects().device_taint_rules.iter().map(|rule| &rule.spec).filter(|rule| {
            features.has(Feature::DeviceTaintRules)
                && rule.device_selector.as_ref().map_or(features.has(Feature::BareTaintRuleMatchesAll), selects)
        });
        device.taints.iter().chain(rules.map(|rule| &rule.taint)).collect()
    }
}

/// Less what the pool's allocated devices take on any node. `None` if a set repeats, or a counter is unknown.
fn counters<'a>(pool: &[&'a SliceSpec], holds: &Holds<'a>) -> Option<Counters<'a>> {
    let sets = || pool.iter().flat_map(|slice| &slice.shared_counters);
    let mut left: Counters<'a> = sets().flat_map(amounts).collect();
    for device in pool.iter().flat_map(|slice| &slice.devices) {
        for (counter, amount) in device.consumes_counters.iter().flat_map(amounts) {
            let left = left.get_mut(&counter)?;
            if holds.contains_key(&device.name) {
                *left = left.minus(amount);
            }
        }
    }
    sets().map(|set| &set.name).all_unique().then_some(left)
}

pub fn amounts(set: &CounterSet) -> impl Iterator<Item = ((&Text, &Text), Quantity)> {
    set.counters.iter().map(|(name, counter)| ((&set.name, name), counter.value))
}

impl Flaw {
    /// As the scheduler says it.
    pub fn state(self) -> &'static str {
        match self {
            Self::Incomplete => "being updated",
            Self::Invalid => "invalid",
        }
    }
}
