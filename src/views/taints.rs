//! Workloads against taints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;

use super::overview::{Running, running};
use crate::addons::{is_transient, pool_of};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{
    Effect, Features, Node, OrderedBy, Pod, PodResources, PodSpec, Resource, Taint, Text, Time, Toleration, WorkloadId,
};

#[derive(Clone, Debug)]
pub struct TaintColumn {
    pub taint: Taint,
    pub nodes: Vec<Arc<NodeInfo>>,
    pub pools: BTreeSet<Text>,
    /// How many of the nodes belong to none.
    pub without_pool: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    Tolerated,
    /// For this many seconds after the taint is added.
    ToleratedFor(i64),
    /// A toleration has the right key, but the wrong value or effect.
    Nearly,
    /// The taint only lowers the node's score.
    Avoided,
    Repelled,
}

impl Stance {
    /// With the toleration that decides it, if one does. A toleration that suits one of the `others` is no slip.
    pub fn of<'t>(
        tolerations: &'t [Toleration],
        taint: &Taint,
        others: &[TaintColumn],
        features: Features,
    ) -> (Self, Option<&'t Toleration>) {
        if let Some(own) = tolerations.iter().find(|own| own.tolerates(taint, features)) {
            let seconds = own.seconds.filter(|_| taint.effect == Effect::NoExecute);
            return (seconds.map_or(Self::Tolerated, |seconds| Self::ToleratedFor(seconds.max(0))), Some(own));
        }
        // The tolerations that every pod gets for a node going down aren't meant for the NoSchedule twins of those
        // taints.
        let is_idle = |own: &Toleration| !others.iter().any(|other| own.tolerates(&other.taint, features));
        match tolerations.iter().find(|own| own.nearly_tolerates(taint) && !taint.marks_node_down() && is_idle(own)) {
            Some(near) => (Self::Nearly, Some(near)),
            None if taint.repels() => (Self::Repelled, None),
            None => (Self::Avoided, None),
        }
    }
}

/// A running pod that a `NoExecute` taint will remove.
#[derive(Clone, Debug)]
pub struct Eviction {
    pub pod: Arc<Pod>,
    pub taint: Taint,
    pub grace_seconds: i64,
}

impl Eviction {
    /// `None` if the taint doesn't say when it was added.
    pub fn at(&self) -> Option<Time> {
        self.taint.time_added?.checked_add_signed(TimeDelta::try_seconds(self.grace_seconds)?)
    }
}

#[derive(Clone, Debug)]
pub struct WorkloadTaints {
    pub id: WorkloadId,
    pub pods: usize,
    pub example: Arc<Pod>,
    /// One for each column.
    pub stances: Vec<Stance>,
    pub tolerates_everything: bool,
    /// The columns of dedicated pools that it may use, though nothing draws it there.
    pub unattracted: Vec<usize>,
    /// The soonest first.
    pub evictions: Vec<Eviction>,
}

impl WorkloadTaints {
    /// Lower deserves a look sooner.
    pub fn concern(&self) -> impl Ord + use<> {
        let is_odd_wildcard = self.tolerates_everything && !self.example.is_tied_to_node();
        (
            self.evictions.is_empty(),
            !self.stances.contains(&Stance::Nearly),
            !is_odd_wildcard,
            self.unattracted.is_empty(),
            !self.stances.contains(&Stance::Tolerated),
        )
    }
}

#[derive(Clone, Debug)]
pub struct TaintMatrix {
    /// The most widespread first.
    pub columns: Vec<TaintColumn>,
    pub workloads: Vec<WorkloadTaints>,
    /// The tainted ones first.
    pub nodes: Vec<Arc<NodeInfo>>,
    pub features: Features,
}

pub fn carries(node: &NodeInfo, taint: &Taint) -> bool {
    node.node
        .spec
        .taints
        .iter()
        .any(|own| (&own.key, &own.value, own.effect) == (&taint.key, &taint.value, taint.effect))
}

impl TaintMatrix {
    pub fn of(cluster: &Cluster, namespace: Option<&Text>) -> Self {
        let mut by_taint = BTreeMap::<Taint, Vec<_>>::new();
        for node in cluster.nodes() {
            node.node
                .spec
                .taints
                .iter()
                .for_each(|taint| by_taint.entry(taint.timeless()).or_default().push(node.clone()));
        }
        let column = |(taint, nodes): (Taint, Vec<Arc<NodeInfo>>)| TaintColumn {
            taint,
            pools: nodes.iter().filter_map(|node| pool_of(&node.node)).collect(),
            without_pool: nodes.iter().filter(|node| pool_of(&node.node).is_none()).count(),
            nodes,
        };
        let columns = by_taint
            .into_iter()
            .map(column)
            .ordered_by(|column| (is_transient(&column.taint), std::cmp::Reverse(column.nodes.len())))
            .collect_vec();

        let features = cluster.features();
        let mut evictions = evictions(cluster).into_group_map_by(|eviction| cluster.workload_of(&eviction.pod));
        let mut attraction = HashMap::default();
        let describe = |Running { id, pods, example }: Running<'_>| {
            let spec = &example.spec;
            let stances = columns
                .iter()
                .map(|column| Stance::of(&spec.tolerations, &column.taint, &columns, features).0)
                .collect_vec();
            let tolerates_everything = spec.tolerations.iter().any(Toleration::tolerates_everything);
            let is_dedicated = |index: &usize| {
                stances[*index] == Stance::Tolerated
                    && columns[*index].taint.repels()
                    && !is_transient(&columns[*index].taint)
            };
            let candidates =
                (0..columns.len()).filter(is_dedicated).filter(|_| !tolerates_everything && !example.is_tied_to_node());
            let unattracted = candidates.filter(|index| {
                let hardware = PodResources::incoming(spec, features)
                    .requests
                    .iter()
                    .map(|(resource, _)| resource)
                    .filter(Resource::is_extended)
                    .collect_vec();
                let key = (*index, spec.node_selector.clone(), spec.affinity.node.clone(), hardware.clone());
                *attraction.entry(key).or_insert_with(|| strays(cluster, spec, &hardware, &columns[*index]))
            });
            WorkloadTaints {
                unattracted: unattracted.collect(),
                evictions: evictions.remove(&id).unwrap_or_default().into_iter().ordered_by(Eviction::at).collect(),
                pods: pods.len(),
                example: example.clone(),
                id,
                stances,
                tolerates_everything,
            }
        };
        let workloads = running(cluster, namespace).map(describe).ordered_by(WorkloadTaints::concern).collect();
        let nodes =
            cluster.nodes().iter().cloned().ordered_by(|node| std::cmp::Reverse(node.node.spec.taints.len())).collect();
        Self { columns, workloads, nodes, features }
    }
}

/// Whether the pod may land in the pool, and just as well on an ordinary node.
fn strays(cluster: &Cluster, spec: &PodSpec, hardware: &[Resource], pool: &TaintColumn) -> bool {
    let usable = |node: &NodeInfo| {
        admits(spec, &node.node) && hardware.iter().all(|resource| node.allocatable.get(resource) > 0)
    };
    let preferred = |node: &NodeInfo| {
        spec.affinity.node.preferred.iter().filter(|term| term.preference.matches(&node.node)).count()
    };
    let Some(pull) = pool.nodes.iter().filter(|node| usable(node)).map(|node| preferred(node)).max() else {
        return false;
    };
    let mut ordinary = cluster.nodes().iter().filter(|node| !node.node.spec.taints.iter().any(Taint::repels));
    ordinary.any(|node| usable(node) && preferred(node) >= pull)
}

fn evictions(cluster: &Cluster) -> impl Iterator<Item = Eviction> {
    let executing = |node: &'_ NodeInfo| {
        node.node.spec.taints.iter().filter(|taint| taint.effect == Effect::NoExecute).cloned().collect_vec()
    };
    cluster.nodes().iter().map(move |node| (node, executing(node))).filter(|(_, taints)| !taints.is_empty()).flat_map(
        move |(node, taints)| {
            node.pod_infos().iter().filter(|pod_info| !pod_info.pod.is_terminating()).filter_map(move |pod_info| {
                let eviction = |taint: &Taint| {
                    let grace_seconds =
                        match Stance::of(&pod_info.pod.spec.tolerations, taint, &[], cluster.features()).0 {
                            Stance::Tolerated => return None,
                            Stance::ToleratedFor(seconds) => seconds,
                            _ => 0,
                        };
                    Some(Eviction { pod: pod_info.pod.clone(), taint: taint.clone(), grace_seconds })
                };
                taints.iter().filter_map(eviction).min_by_key(|eviction| eviction.grace_seconds)
            })
        },
    )
}

pub fn admits(spec: &PodSpec, node: &Node) -> bool {
    node.labels().contains_all(&spec.node_selector)
        && spec.affinity.node.required.as_ref().is_none_or(|terms| terms.matches(node))
}
