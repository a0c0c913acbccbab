//! The arguments of a profile's plugins.

use crate::model::{NodeAffinity, Resource, SpreadConstraint, Text};

/// A broken line from utilisation in percent to a score out of 10, rising in utilisation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UtilizationShape(pub Vec<(i64, i64)>);

impl UtilizationShape {
    /// The score out of 100.
    pub fn at(&self, utilization: i64) -> i64 {
        let after = self.0.iter().position(|(corner, _)| utilization <= *corner);
        match after.map(|index| (index.checked_sub(1).map(|before| self.0[before]), self.0[index])) {
            Some((Some((u0, s0)), (u1, s1))) => s0 * 10 + (s1 - s0) * 10 * (utilization - u0) / (u1 - u0),
            Some((None, (_, first))) => first * 10,
            None => self.0.last().map_or(0, |(_, last)| last * 10),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScoringStrategy {
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio(UtilizationShape),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginArgs {
    pub strategy: ScoringStrategy,
    pub scored_resources: Vec<(Resource, i64)>,
    pub ignored_resources: Vec<Text>,
    pub ignored_resource_groups: Vec<Text>,
    pub balanced_resources: Vec<Resource>,
    pub added_affinity: NodeAffinity,
    pub hard_pod_affinity_weight: i64,
    pub ignore_preferences_of_placed_pods: bool,
    /// `None` for the system's defaults.
    pub default_constraints: Option<Vec<SpreadConstraint>>,
    /// `None` for the version's default.
    pub volume_shape: Option<UtilizationShape>,
}

impl Default for PluginArgs {
    fn default() -> Self {
        Self {
            strategy: ScoringStrategy::LeastAllocated,
            scored_resources: vec![(Resource::Cpu, 1), (Resource::Memory, 1)],
            ignored_resources: Vec::new(),
            ignored_resource_groups: Vec::new(),
            balanced_resources: vec![Resource::Cpu, Resource::Memory],
            added_affinity: NodeAffinity::default(),
            hard_pod_affinity_weight: 1,
            ignore_preferences_of_placed_pods: false,
            default_constraints: None,
            volume_shape: None,
        }
    }
}
