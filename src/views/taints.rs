//! Workloads against taints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;

use super::overview::{Running, running};
use super::stances::{Bearings, Stance, Stances, TaintIndex};
use crate::addons::{is_transient, pool_of};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{
    Effect, Features, OrderedBy, Pod, PodResources, PodSpec, Resource, Taint, Text, Time, Toleration, WorkloadId,
};

#[derive(Clone, Debug)]
pub struct TaintColumn {
    pub taint: Taint,
    pub nodes: Vec<Arc<NodeInfo>>,
    pub pools: BTreeSet<Text>,
    /// How many of the nodes belong to none.
    pub without_pool: usize,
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
    pub stances: Stances,
    pub tolerates_everything: bool,
    /// The columns of dedicated pools that it may use, though nothing draws it there.
    pub unattracted: Arc<[usize]>,
    /// The soonest first.
    pub evictions: Vec<Eviction>,
}

impl WorkloadTaints {
    /// Lower deserves a look sooner.
    pub fn concern(&self) -> impl Ord + use<> {
        let is_odd_wildcard = self.tolerates_everything && !self.example.is_tied_to_node();
        (
            self.evictions.is_empty(),
            self.stances.positions(Stance::Nearly).next().is_none(),
            !is_odd_wildcard,
            self.unattracted.is_empty(),
            self.stances.positions(Stance::Tolerated).next().is_none(),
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
        let index = TaintIndex::new(columns.iter().map(|column| &column.taint).collect(), features);
        let is_ordinary = |node: &&Arc<NodeInfo>| !node.node.spec.taints.iter().any(Taint::repels);
        let ordinary = cluster.nodes().iter().filter(is_ordinary).collect_vec();
        let mut bearings = Bearings::default();
        let (mut by_tolerations, mut by_demands) = (HashMap::default(), HashMap::default());
        let describe = |Running { id, pods, example }: Running<'_>| {
            let spec = &example.spec;
            let stances: &Stances = by_tolerations
                .entry(spec.tolerations.clone())
                .or_insert_with(|| index.stances(&spec.tolerations, &mut bearings));
            let tolerates_everything = spec.tolerations.iter().any(Toleration::tolerates_everything);
            let is_dedicated = |index: &usize| columns[*index].taint.repels() && !is_transient(&columns[*index].taint);
            let mut pools = stances.positions(Stance::Tolerated).filter(is_dedicated).peekable();
            let unattracted = if tolerates_everything || example.is_tied_to_node() || pools.peek().is_none() {
                Arc::default()
            } else {
                let requests = PodResources::incoming(spec, features).requests;
                let hardware =
                    requests.iter().map(|(resource, _)| resource).filter(Resource::is_extended).collect_vec();
                let key = (
                    spec.tolerations.clone(),
                    spec.node_selector.clone(),
                    spec.affinity.node.clone(),
                    hardware.clone(),
                );
                let strays = || {
                    let elsewhere = pull(spec, &hardware, ordinary.iter().copied());
                    // It may land in the pool, and just as well on an ordinary node.
                    let strays = |index: &usize| {
                        elsewhere.is_some_and(|elsewhere| {
                            pull(spec, &hardware, columns[*index].nodes.iter()).is_some_and(|own| elsewhere >= own)
                        })
                    };
                    pools.filter(strays).collect()
                };
                Arc::clone(by_demands.entry(key).or_insert_with(strays))
            };
            WorkloadTaints {
                unattracted,
                evictions: evictions.remove(&id).unwrap_or_default().into_iter().ordered_by(Eviction::at).collect(),
                pods: pods.len(),
                example: example.clone(),
                id,
                stances: stances.clone(),
                tolerates_everything,
            }
        };
        let workloads = running(cluster, namespace).map(describe).ordered_by(WorkloadTaints::concern).collect();
        let nodes =
            cluster.nodes().iter().cloned().ordered_by(|node| std::cmp::Reverse(node.node.spec.taints.len())).collect();
        Self { columns, workloads, nodes, features }
    }

    pub fn stance(&self, workload: &WorkloadTaints, column: usize) -> Option<Stance> {
        Some(workload.stances.toward(column, &self.columns.get(column)?.taint))
    }

    /// With the toleration that decides it, if one does.
    pub fn stance_in_full<'w>(&self, workload: &'w WorkloadTaints, taint: &Taint) -> (Stance, Option<&'w Toleration>) {
        let is_idle = |own: &Toleration| !self.columns.iter().any(|other| own.tolerates(&other.taint, self.features));
        Stance::of(&workload.example.spec.tolerations, taint, is_idle, self.features)
    }
}

/// The most of the pod's preferences that one of the nodes meets. `None` if it can use none of them.
fn pull<'n>(spec: &PodSpec, hardware: &[Resource], nodes: impl Iterator<Item = &'n Arc<NodeInfo>>) -> Option<usize> {
    let preferences = &spec.affinity.node.preferred;
    let usable = nodes
        .filter(|node| spec.admits(&node.node) && hardware.iter().all(|resource| node.allocatable.get(resource) > 0));
    let met = usable.map(|node| preferences.iter().filter(|term| term.preference.matches(&node.node)).count());
    met.take_while_inclusive(|met| *met < preferences.len()).max()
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
                        match Stance::of(&pod_info.pod.spec.tolerations, taint, |_| false, cluster.features()).0 {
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
