//! Requested against used against allocatable, for nodes and groups of nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::addons::autoscaling::PoolLoad;
use crate::addons::{pool_of, pools};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{HOSTNAME_LABEL, LabelSelector, Node, OrderedBy, Resource, Resources, Taint, Text};

/// A node is full from this share requested, and idle if it uses less than half of that.
const FULL_PERCENT: i64 = 80;
/// The system's own daemons make every node use a little more than its pods request.
const OVERUSE_MARGIN_PERCENT: i64 = 10;

/// The resources for which there is usage.
pub const MEASURED: [Resource; 2] = [Resource::Cpu, Resource::Memory];

/// One resource of one node or group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gauge {
    pub allocatable: i64,
    pub requested: i64,
    pub limits: i64,
    /// The amount in use, and the allocatable amount of the nodes that reported it.
    pub used: Option<(i64, i64)>,
}

fn percent(part: i64, whole: i64) -> i64 {
    if whole > 0 { (i128::from(part) * 100 / i128::from(whole)) as i64 } else { 0 }
}

impl Gauge {
    pub fn requested_percent(self) -> i64 {
        percent(self.requested, self.allocatable)
    }

    pub fn limits_percent(self) -> i64 {
        percent(self.limits, self.allocatable)
    }

    pub fn used_percent(self) -> Option<i64> {
        self.used.map(|(used, of)| percent(used, of))
    }

    fn plus(self, other: Self) -> Self {
        Self {
            allocatable: self.allocatable.saturating_add(other.allocatable),
            requested: self.requested.saturating_add(other.requested),
            limits: self.limits.saturating_add(other.limits),
            used: self
                .used
                .into_iter()
                .chain(other.used)
                .reduce(|a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flag {
    NotReady,
    Cordoned,
    Pressure(Text),
    FullButIdle(Resource),
    UsesMoreThanRequested(Resource),
}

#[derive(Clone, Debug)]
pub struct NodeLoad {
    pub info: Arc<NodeInfo>,
    pub used: Option<Resources>,
    pub pool: Option<Text>,
}

impl NodeLoad {
    pub fn of(cluster: &Cluster, info: &Arc<NodeInfo>) -> Self {
        let used = cluster.objects().node_metrics.named(info.name()).map(|metrics| Resources::from(&metrics.usage));
        Self { info: info.clone(), used, pool: pool_of(&info.node) }
    }

    pub fn gauge(&self, resource: &Resource) -> Gauge {
        let allocatable = self.info.allocatable.get(resource);
        let totals = &self.info.totals;
        let used =
            self.used.as_ref().filter(|_| MEASURED.contains(resource)).map(|used| (used.get(resource), allocatable));
        Gauge { allocatable, requested: totals.requests.get(resource), limits: totals.limits.get(resource), used }
    }

    /// The share requested of whichever of cpu, memory and pod slots runs out first.
    pub fn fullness(&self) -> i64 {
        [Resource::Cpu, Resource::Memory, Resource::Pods]
            .iter()
            .map(|resource| self.gauge(resource).requested_percent())
            .max()
            .unwrap_or(0)
    }

    pub fn is_open(&self) -> bool {
        !self.info.node.spec.unschedulable && self.info.node.unready().is_none()
    }

    /// The most serious first.
    pub fn flags(&self) -> Vec<Flag> {
        let node = &self.info.node;
        let mut flags = Vec::from_iter(node.unready().map(|_| Flag::NotReady));
        flags.extend(node.spec.unschedulable.then_some(Flag::Cordoned));
        flags.extend(node.pressures().cloned().map(Flag::Pressure));
        for resource in MEASURED {
            let gauge = self.gauge(&resource);
            match (gauge.requested_percent(), gauge.used_percent()) {
                (requested @ FULL_PERCENT.., Some(used)) if used < requested / 2 => {
                    flags.push(Flag::FullButIdle(resource));
                }
                (requested, Some(used)) if used > requested.saturating_add(OVERUSE_MARGIN_PERCENT) => {
                    flags.push(Flag::UsesMoreThanRequested(resource));
                }
                _ => {}
            }
        }
        flags
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    None,
    Pool,
    Zone,
    InstanceType,
    Label(Text),
}

impl Grouping {
    /// Any word but the few short names is a label key.
    pub fn named(word: &str) -> Self {
        match word {
            "none" => Self::None,
            "pool" => Self::Pool,
            "zone" => Self::Zone,
            "instance-type" => Self::InstanceType,
            "hostname" | "node" => Self::Label(Text::constant(HOSTNAME_LABEL)),
            key => Self::Label(key.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::None => "none",
            Self::Pool => "pool",
            Self::Zone => "zone",
            Self::InstanceType => "instance-type",
            Self::Label(key) => key,
        }
    }

    pub fn value(&self, node: &Node) -> Option<Text> {
        match self {
            Self::None => None,
            Self::Pool => pool_of(node),
            Self::Zone => node.zone().cloned(),
            Self::InstanceType => node.instance_type().cloned(),
            Self::Label(key) => node.labels().get(key).cloned(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct LoadGroup {
    /// `None` for the nodes that lack the label, and for the whole cluster.
    pub name: Option<Text>,
    pub nodes: Vec<NodeLoad>,
    gauges: BTreeMap<Resource, Gauge>,
    /// Unrequested, on the nodes that take ordinary pods; in a dedicated pool, on those that take any.
    pub free: Resources,
    /// The node with the most room for one pod, in cpu and memory together.
    pub roomiest: Option<Arc<NodeInfo>>,
}

impl LoadGroup {
    pub fn new(name: Option<Text>, nodes: Vec<NodeLoad>) -> Self {
        let (mut gauges, mut free) = (BTreeMap::<_, Gauge>::new(), Resources::default());
        let is_reserved = |load: &NodeLoad| load.info.node.spec.taints.iter().any(Taint::repels);
        let is_dedicated = nodes.iter().all(is_reserved);
        let takes_pods = |load: &NodeLoad| load.is_open() && (is_dedicated || !is_reserved(load));
        for load in &nodes {
            let offered = load.info.allocatable.iter().map(|(resource, _)| resource);
            let only_requested = load
                .info
                .totals
                .requests
                .iter()
                .map(|(resource, _)| resource)
                .filter(|resource| load.info.allocatable.get(resource) == 0);
            for resource in offered.chain(only_requested) {
                if takes_pods(load) {
                    free.set(&resource, free.get(&resource).saturating_add(load.info.free(&resource)));
                }
                let gauge = load.gauge(&resource);
                gauges.entry(resource).and_modify(|sum| *sum = sum.plus(gauge)).or_insert(gauge);
            }
        }
        let takers =
            nodes.iter().filter(|load| takes_pods(load) && load.info.free(&Resource::Pods) > 0).map(|load| &load.info);
        let roomiest = takers
            .rev()
            .max_by_key(|info| i128::from(info.free(&Resource::Cpu)) * i128::from(info.free(&Resource::Memory)))
            .cloned();
        Self { name, nodes, gauges, free, roomiest }
    }

    pub fn gauge(&self, resource: &Resource) -> Gauge {
        self.gauges.get(resource).copied().unwrap_or_default()
    }

    /// Those that its nodes have, the ones that most often run out first.
    pub fn resources(&self) -> Vec<Resource> {
        let counted = self.gauges.keys().filter(|resource| !resource.name().starts_with("attachable-volumes-"));
        counted.cloned().ordered_by(|resource| (!MEASURED.contains(resource), !resource.is_extended())).collect()
    }

    /// The resource of which the largest share is requested.
    pub fn tightest(&self) -> Option<(Resource, Gauge)> {
        self.resources()
            .into_iter()
            .map(|resource| (resource.clone(), self.gauge(&resource)))
            .rev()
            .max_by_key(|(_, gauge)| gauge.requested_percent())
    }
}

#[derive(Clone, Debug)]
pub struct Capacity {
    pub grouping: Grouping,
    pub whole: LoadGroup,
    /// Empty without a grouping.
    pub groups: Vec<LoadGroup>,
    /// Every label key that a node has, to group by.
    pub label_keys: Vec<Text>,
    /// Those of the autoscalers.
    pub pools: Vec<PoolLoad>,
}

impl Capacity {
    pub fn of(cluster: &Cluster, grouping: &Grouping) -> Self {
        Self::of_some(cluster, grouping, &LabelSelector::default())
    }

    pub fn of_some(cluster: &Cluster, grouping: &Grouping, selector: &LabelSelector) -> Self {
        let loads = cluster
            .nodes()
            .iter()
            .filter(|info| selector.matches(info.labels()))
            .map(|info| NodeLoad::of(cluster, info))
            .collect_vec();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for load in loads.iter().filter(|_| *grouping != Grouping::None) {
            let name = grouping.value(&load.info.node);
            by_name.entry((name.is_none(), name)).or_default().push(load.clone());
        }
        let keys: foldhash::HashSet<_> = cluster.nodes().iter().flat_map(|info| info.labels().keys()).collect();
        Self {
            grouping: grouping.clone(),
            groups: by_name.into_iter().map(|((_, name), nodes)| LoadGroup::new(name, nodes)).collect(),
            whole: LoadGroup::new(None, loads),
            label_keys: keys.into_iter().cloned().sorted().collect(),
            pools: pools(cluster),
        }
    }
}
