//! The cluster autoscaler's flags, or their defaults where it runs out of sight.

use crate::addons::controller::Controller;
use crate::cluster::Cluster;
use crate::model::custom::settings::CLUSTER_AUTOSCALER;
use crate::model::{Node, Resource, Resources, Taint, Text, Version};

const DEFAULT_PRIORITY_CUTOFF: i32 = -10;
const GI: i64 = 1 << 30;

/// The taints of a passing state, which it takes off a template.
const PASSING_TAINTS: [&str; 13] = [
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
];

#[derive(Clone, Copy)]
pub struct Flags<'a>(pub Option<Controller<'a>>);

impl<'a> Flags<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        Self(Controller::find(cluster, CLUSTER_AUTOSCALER))
    }

    fn value(self, flag: &str) -> Option<&'a Text> {
        self.0?.value(flag)
    }

    fn marks(self, taint: &Taint, flag: &str) -> bool {
        taint.key.strip_prefix(flag).is_some_and(|rest| rest.starts_with(".cluster-autoscaler.kubernetes.io/"))
            || self.0.is_some_and(|controller| controller.values(flag).any(|key| *key == taint.key))
    }

    /// Whether a node that has it counts as still on its way.
    pub fn is_startup_taint(self, taint: &Taint) -> bool {
        self.marks(taint, "startup-taint") || self.marks(taint, "ignore-taint")
    }

    pub fn is_copied(self, taint: &Taint) -> bool {
        !PASSING_TAINTS.contains(&taint.key.as_str())
            && !self.is_startup_taint(taint)
            && !self.marks(taint, "status-taint")
    }

    pub fn priority_cutoff(self) -> i32 {
        self.value("expendable-pods-priority-cutoff")
            .and_then(|own| own.parse().ok())
            .unwrap_or(DEFAULT_PRIORITY_CUTOFF)
    }

    pub fn picks_least_waste(self) -> bool {
        let is_default = || self.0.and_then(Controller::version).is_some_and(|own| own >= Version::new(1, 33, 0));
        self.value("expander").map_or_else(is_default, |expander| expander == "least-waste")
    }

    pub fn makes_groups(self) -> bool {
        self.value("node-autoprovisioning-enabled").is_some_and(|value| value == "true")
    }

    /// The flag that keeps the cluster from having one more node of this capacity, as it was given.
    pub fn limit_reached(self, nodes: usize, total: &Resources, more: &Node) -> Option<String> {
        let capacity = more.capacity();
        let total = total.plus(&capacity);
        let gpus = capacity.iter().filter(|(resource, _)| resource.name().ends_with("/gpu")).map(|(own, _)| own);
        let gpus = gpus.map(|resource: Resource| total.get(&resource)).max().unwrap_or(0);
        let totals = [
            ("max-nodes-total", i64::try_from(nodes).unwrap_or(i64::MAX).saturating_add(1)),
            ("cores-total", total.cpu / 1000),
            ("memory-total", total.memory / GI),
            ("gpu-total", gpus),
        ];
        totals.into_iter().find_map(|(flag, total)| {
            let is_exceeded = |value: &&Text| {
                let (start, max) = value.rsplit_once(':').unwrap_or(("", value));
                // That on GPUs is for one model, which it names first.
                let model = start.split_once(':').map(|(model, _)| model);
                let applies = model.is_none_or(|model| more.labels().iter().any(|(_, value)| value == model));
                applies && max.parse().is_ok_and(|max: i64| max > 0 && total > max)
            };
            Some(format!("--{flag}={}", self.0?.values(flag).find(is_exceeded)?))
        })
    }
}
