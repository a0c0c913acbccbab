//! Karpenter, also as EKS Auto Mode runs it.

use super::addon::{Addon, Autoscaler, Growth};
use crate::model::{Event, Node, Resources};

pub const ADDON: Addon = Addon {
    keeps_event: |event| event.reason == NOMINATED,
    pool_label: Some("karpenter.sh/nodepool"),
    grow_pool: Some(grow_pool),
    sets_label: |key| key.starts_with("karpenter.") && key.contains('/'),
    sets_taint: |key| key.starts_with("karpenter.sh/"),
    taint_states: &[
        ("karpenter.sh/disrupted", "being removed by Karpenter"),
        ("karpenter.sh/disruption", "being removed by Karpenter"),
    ],
    autoscaler: Some(Autoscaler {
        id: "karpenter",
        subject: "Karpenter",
        short_name: "Karpenter",
        wrote,
        node_coming: NOMINATED,
        detail,
        refusals: &[
            ("exceed limits", "node pool at its limits"),
            ("limits have been exhausted", "node pool at its limits"),
            ("no instance type", "no instance type fits"),
            ("did not tolerate", "node pools are tainted"),
        ],
    }),
    ..Addon::named("Karpenter")
};

const NOMINATED: &str = "Nominated";

/// Nobody else can add a node to its pool, and it does so itself while the pool's limits allow.
fn grow_pool(pool: &str, like: &Node, count: usize) -> Growth {
    let cores = (Resources::from(&like.status.allocatable).cpu as f64 / 1000.0).ceil() * count as f64;
    let patch = r#"{"spec":{"limits":{"<RESOURCE>":"<LIMIT>"}}}"#;
    let command = ["kubectl", "patch", &format!("nodepools.karpenter.sh/{pool}"), "--type=merge", "-p", patch];
    let note = format!("Karpenter adds them itself if the NodePool's limits leave room, here for {cores} more cores.");
    Growth { command: command.map(str::to_owned).into(), note }
}

/// It reports under the scheduler's own reason, `FailedScheduling`, too.
fn wrote(event: &Event) -> bool {
    event.reporter().contains("karpenter") || event.reporter().starts_with("eks-auto-mode")
}

fn detail(message: &str, _is_node_coming: bool) -> String {
    let message = message.trim_start_matches("Failed to schedule pod, ");
    let has_preamble = message.starts_with("pod ") || message.starts_with("Pod should");
    message.split_once(": ").filter(|_| has_preamble).map_or(message, |(_, detail)| detail).to_owned()
}
