//! Placing several like pods on one preparation of the plugins, without changing the cluster.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Either;

use super::context::Context;
use super::cycle::SchedulingCycle;
use super::descriptor::FilterScope;
use super::plugins::Plugin;
use crate::cluster::{NodeInfo, PodInfo};

/// A prime above any number of nodes. Stepping by it visits each once, and mixes zones that names would keep apart.
const STRIDE: usize = 1_000_003;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FitKind {
    Fits,
    Preempts,
    Stuck,
}

/// An attempt that goes on after each placement. It follows room, ports, spread and affinity, but not claims.
pub struct BatchPlacer<'a> {
    cycle: SchedulingCycle<'a>,
    /// The nodes that have taken pods, by position.
    filled: HashMap<usize, NodeInfo>,
    pod_info: Option<PodInfo>,
}

impl<'a> BatchPlacer<'a> {
    pub fn new(cycle: SchedulingCycle<'a>) -> Self {
        Self { cycle, filled: HashMap::default(), pod_info: None }
    }

    pub fn cycle(&self) -> &SchedulingCycle<'a> {
        &self.cycle
    }

    /// The position of each node that is worth a look, going on from where `looked_at` earlier ones left off.
    pub fn scan(&self, looked_at: usize) -> impl Iterator<Item = usize> + use<> {
        let count = self.cycle.context.cluster.nodes().len();
        if let Some(named) = self.cycle.narrowed_to() {
            return Either::Left(named.into_iter());
        }
        let step = STRIDE % count.max(1);
        let first = looked_at % count.max(1);
        let next = move |index: &usize| Some(if index + step >= count { index + step - count } else { index + step });
        Either::Right(std::iter::successors(Some(first * step % count.max(1)), next).take(count))
    }

    fn node(&self, index: usize) -> &NodeInfo {
        self.filled.get(&index).unwrap_or_else(|| &self.cycle.context.cluster.nodes()[index])
    }

    pub fn fits(&self, index: usize) -> bool {
        self.cycle.admits_at(index, self.filled.get(&index))
    }

    /// The best that any of these nodes holds for the pod.
    pub fn best_fit(&self, nodes: &[usize]) -> FitKind {
        if nodes.iter().any(|index| self.fits(*index)) {
            return FitKind::Fits;
        }
        self.cycle.preempt_among(nodes.iter().copied(), 1, 1).map_or(FitKind::Stuck, |_| FitKind::Preempts)
    }

    /// The last filter to reject the node, provided that no rule about the node itself keeps the pod off it anyway.
    pub fn last_obstacle(&self, index: usize) -> Option<Plugin> {
        let all = self.cycle.rejections(self.node(index));
        if all.iter().any(|found| found.plugin.has_scope(FilterScope::Node)) {
            return None;
        }
        all.last().map(|last| last.plugin)
    }

    /// Counts one more of the pods as placed on the node.
    pub fn take(&mut self, index: usize) {
        let Context { cluster, pod, .. } = self.cycle.context;
        let pod_info = self.pod_info.get_or_insert_with(|| cluster.pod_info(&Arc::new(pod.clone())));
        let node = &cluster.nodes()[index];
        self.cycle.assume(&pod_info.pod, node);
        self.filled.entry(index).or_insert_with(|| NodeInfo::clone(node)).add(pod_info.clone());
    }
}
