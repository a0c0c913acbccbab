//! One pod against every node: the nearest miss first, and like nodes folded.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::cluster::{Cluster, NodeInfo};
use crate::diagnosis::{Likeness, distance, telling};
use crate::engine::{NodeScore, Preemption, Profiles, Reason, Rejection, SchedulingCycle, Topic};
use crate::model::{CORDON_TAINT, Kind, OrderBy, Pod, Resource, Text};

/// The nearest misses stand alone, since their amounts and neighbours are what a reader acts on.
const UNFOLDED_NEAREST: usize = 3;

/// A predicate, as a column: a filter's topic, and for a request that doesn't fit, its resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Column {
    pub topic: Option<Topic>,
    pub resource: Option<Resource>,
}

impl Column {
    pub fn all_of<'a>(rejections: impl Iterator<Item = &'a Rejection>) -> Vec<Self> {
        rejections.map(Self::of).unique().sorted().collect()
    }

    pub fn of(rejection: &Rejection) -> Self {
        let topic = rejection.plugin.topic();
        match &rejection.reason {
            Reason::Short { resource, .. } => Self { topic, resource: Some(resource.clone()) },
            Reason::Taint(taint) if taint.key == CORDON_TAINT => Self { topic: Some(Topic::Cordon), resource: None },
            _ => Self { topic, resource: None },
        }
    }
}

#[derive(Clone, Debug)]
pub struct NodeRow {
    pub node: Arc<NodeInfo>,
    /// A copy, so that drawing a folded row needn't visit thousands of nodes.
    pub zone: Option<Text>,
    pub rejections: Vec<Rejection>,
    /// For a node that fits.
    pub score: Option<NodeScore>,
}

impl NodeRow {
    /// The rejections that are worth a word.
    pub fn telling(&self) -> impl Iterator<Item = &Rejection> + Clone {
        telling(&self.rejections)
    }
}

#[derive(Clone, Debug)]
pub struct Matrix {
    /// The pod as it was judged: without its node, if it has one.
    pub pod: Arc<Pod>,
    /// The snapshot that it was judged on, which lacks a pod that is already placed.
    pub cluster: Arc<Cluster>,
    /// Those with a telling rejection of at least one node.
    pub columns: Vec<Column>,
    /// The nodes that fit, the best first.
    pub ranking: Vec<NodeRow>,
    /// The others in groups of like nodes, the nearest first.
    pub rejected: Vec<Vec<NodeRow>>,
}

impl Matrix {
    /// A pod that is already placed is judged as if it were scheduled again.
    pub fn of(cluster: &Arc<Cluster>, profiles: &Profiles, pod: &Arc<Pod>) -> Self {
        let mut cluster = cluster.clone();
        let mut pod = pod.clone();
        if pod.node.is_some() {
            Arc::make_mut(&mut cluster).delete(Kind::Pod, &pod.key);
            pod = Arc::new(pod.unplaced());
        }
        let cycle = SchedulingCycle::new(&cluster, profiles, &pod);
        let evaluation = cycle.evaluate();
        let scores = cycle.rank(&evaluation.feasible().collect_vec());
        drop(cycle);
        let row = |index: usize, score| NodeRow {
            node: cluster.nodes()[index].clone(),
            zone: cluster.nodes()[index].node.zone().cloned(),
            rejections: evaluation.rejections(index).to_vec(),
            score,
        };
        let ranking = scores.into_iter().map(|score| row(score.node, Some(score))).collect();
        let rejected = evaluation.by_node().positions(|rejections| !rejections.is_empty());
        let mut rows = rejected.map(|index| row(index, None)).collect_vec();
        rows.order_by(|row| distance(&row.rejections));
        let columns = Column::all_of(rows.iter().flat_map(NodeRow::telling));
        Self { pod, columns, ranking, rejected: fold(rows), cluster }
    }

    /// With every node on which it would make room, and not only a sample.
    pub fn preemption(&self, profiles: &Profiles) -> Preemption {
        let cycle = SchedulingCycle::new(&self.cluster, profiles, &self.pod);
        cycle.preempt(&cycle.evaluate(), usize::MAX)
    }

    pub fn rows(&self) -> impl Iterator<Item = &NodeRow> {
        self.ranking.iter().chain(self.rejected.iter().flatten())
    }
}

fn fold(rows: Vec<NodeRow>) -> Vec<Vec<NodeRow>> {
    let is_particular = |rejection: &Rejection| {
        matches!(rejection.reason, Reason::Short { allocatable: 1.., .. }) || rejection.reason.blocking_pod().is_some()
    };
    let alone = rows.iter().take(UNFOLDED_NEAREST).take_while(|row| row.rejections.iter().all(is_particular)).count();
    let mut positions = HashMap::default();
    let mut targets = Vec::with_capacity(rows.len());
    for (index, row) in rows.iter().enumerate() {
        let likeness = row.telling().map(|rejection| Likeness::of(&rejection.reason)).dedup().collect_vec();
        let next = positions.len();
        targets.push(*positions.entry(((index < alone).then_some(index), likeness)).or_insert(next));
    }
    let mut groups = vec![Vec::new(); positions.len()];
    for (row, target) in rows.into_iter().zip(targets) {
        groups[target].push(row);
    }
    groups
}
