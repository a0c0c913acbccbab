//! Placing several like pods on one preparation of the plugins, without changing the cluster.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Either;

use super::{Attempt, Context, Plugin};
use crate::cluster::{NodeInfo, Resident};

/// A prime above any number of nodes. Stepping by it visits each once, and mixes zones that names would keep apart.
const STRIDE: usize = 1_000_003;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Fits,
    Preempts,
    Stuck,
}

/// An attempt that goes on after each placement. It follows room, ports, spread and affinity, but not claims.
pub struct Series<'a> {
    attempt: Attempt<'a>,
    /// The nodes that have taken pods, by position.
    filled: HashMap<usize, NodeInfo>,
    resident: Option<Resident>,
}

impl<'a> Series<'a> {
    pub fn new(attempt: Attempt<'a>) -> Self {
        Self { attempt, filled: HashMap::default(), resident: None }
    }

    pub fn attempt(&self) -> &Attempt<'a> {
        &self.attempt
    }

    /// The position of each node that is worth a look, going on from where `looked_at` earlier ones left off.
    pub fn scan(&self, looked_at: usize) -> impl Iterator<Item = usize> + use<> {
        let count = self.attempt.context.cluster.nodes().len();
        if let Some(named) = self.attempt.narrowed_to() {
            return Either::Left(named.into_iter());
        }
        let (step, first) = (STRIDE % count.max(1), looked_at % count.max(1));
        let next = move |at: &usize| Some(if at + step >= count { at + step - count } else { at + step });
        Either::Right(std::iter::successors(Some(first * step % count.max(1)), next).take(count))
    }

    fn node(&self, at: usize) -> &NodeInfo {
        self.filled.get(&at).unwrap_or_else(|| &self.attempt.context.cluster.nodes()[at])
    }

    pub fn fits(&self, at: usize) -> bool {
        self.attempt.admits_at(at, self.filled.get(&at))
    }

    /// The best that any of these nodes holds for the pod.
    pub fn outlook(&self, nodes: &[usize]) -> Outlook {
        if nodes.iter().any(|at| self.fits(*at)) {
            return Outlook::Fits;
        }
        self.attempt.preempt_among(nodes.iter().copied(), 1).map_or(Outlook::Stuck, |_| Outlook::Preempts)
    }

    /// The last filter to reject the node, provided that no rule about the node itself keeps the pod off it anyway.
    pub fn last_obstacle(&self, at: usize) -> Option<Plugin> {
        let all = self.attempt.rejections(self.node(at));
        all.last().map(|last| last.plugin).filter(|_| all[0].plugin > Plugin::NodeAffinity)
    }

    /// Counts one more of the pods as placed on the node.
    pub fn take(&mut self, at: usize) {
        let Context { cluster, pod, .. } = self.attempt.context;
        let resident = self.resident.get_or_insert_with(|| cluster.resident(&Arc::new(pod.clone())));
        let node = &cluster.nodes()[at];
        self.attempt.assume(&resident.pod, node);
        self.filled.entry(at).or_insert_with(|| NodeInfo::clone(node)).add(resident.clone());
    }
}
