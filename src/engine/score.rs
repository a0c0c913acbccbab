//! Ranking the nodes that pass the filters.

use super::cycle::SchedulingCycle;
use super::plugins::Plugin;
use crate::cluster::NodeInfo;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeScore {
    /// The node's position in the cluster.
    pub node: usize,
    /// Weighted. A plugin that has nothing to say about the pod is left out.
    pub by_plugin: Vec<(Plugin, i64)>,
    pub total: i64,
}

impl SchedulingCycle<'_> {
    /// Scores are relative to the set of nodes that is scored. The best comes first; the scheduler breaks ties at
    /// random.
    pub fn rank(&self, feasible: &[usize]) -> Vec<NodeScore> {
        let context = &self.context;
        let nodes: Vec<&NodeInfo> = feasible.iter().map(|index| &*context.cluster.nodes()[*index]).collect();
        let mut ranking: Vec<_> =
            feasible.iter().map(|index| NodeScore { node: *index, by_plugin: Vec::new(), total: 0 }).collect();
        for &(plugin, weight) in self.profile.scores.iter().filter(|(plugin, _)| plugin.is_available(context.features))
        {
            for (entry, score) in ranking.iter_mut().zip(plugin.score(context, &nodes).unwrap_or_default()) {
                entry.by_plugin.push((plugin, score * weight));
                entry.total += score * weight;
            }
        }
        ranking.sort_by_key(|entry| std::cmp::Reverse(entry.total));
        ranking
    }
}
