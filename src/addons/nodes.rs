//! What add-ons mean by the labels and taints that they put on nodes.

use super::agents::is_startup_taint;
use super::table::ADDONS;
use crate::model::custom_kinds::marks::EKS_COMPUTE_TYPE;
use crate::model::{Node, Taint, Text};

pub fn pool_of(node: &Node) -> Option<Text> {
    let labelled = ADDONS.iter().find_map(|addon| node.labels().get(addon.pool_label?));
    labelled.cloned().or_else(|| node.providers_pool())
}

/// Whether an add-on sets the label to a fact about the machine.
pub fn sets_label(key: &str) -> bool {
    ADDONS.iter().any(|addon| (addon.sets_label)(key))
}

/// Whether the taint reports a passing state, as opposed to reserving the node.
pub fn is_transient(taint: &Taint) -> bool {
    taint.reports_node_state()
        || is_startup_taint(taint)
        || is_going_away(taint)
        || ADDONS.iter().any(|addon| (addon.sets_taint)(&taint.key))
}

/// What a taint says about a node that is going away, to follow `is` or `are`.
pub fn taint_state(taint: &Taint) -> Option<&'static str> {
    const TERMINATING: &str = "about to be terminated";

    let of_provider = match taint.key.as_str() {
        "aws-node-termination-handler/rebalance-recommendation" => Some("likely to be reclaimed"),
        "eks.amazonaws.com/nodegroup" if taint.value == "unschedulable" => Some("being replaced in an upgrade"),
        key if key.starts_with("aws-node-termination-handler/") || key.ends_with("impending-node-termination") => {
            Some(TERMINATING)
        }
        key if key.starts_with("remediator.") && key.ends_with("/unschedulable") => Some("being repaired by AKS"),
        "weave.works/kured-node-reboot" => Some("about to reboot"),
        "node.cluster.x-k8s.io/outdated-revision" => Some("about to be replaced"),
        _ => None,
    };
    let mut states = ADDONS.iter().flat_map(|addon| addon.taint_states);
    of_provider.or_else(|| states.find(|(key, _)| taint.key == *key).map(|(_, state)| *state))
}

/// No pod should be sent to such a node, whatever it would take.
pub fn is_going_away(taint: &Taint) -> bool {
    taint_state(taint).is_some()
}

/// A node that is no machine of the cluster's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Virtual {
    /// It is made for one pod, and takes no other.
    Fargate,
    /// It hands its pods to another service.
    Kubelet,
}

impl Virtual {
    pub fn of_taint(taint: &Taint) -> Option<Self> {
        match (taint.key.as_str(), taint.value.as_str()) {
            (EKS_COMPUTE_TYPE, "fargate") => Some(Self::Fargate),
            (key, _) => key.starts_with("virtual-kubelet.io/").then_some(Self::Kubelet),
        }
    }

    pub fn of(node: &Node) -> Option<Self> {
        let by_label = |own: &Self| node.labels().get(own.label().0).is_some_and(|value| *value == own.label().1);
        node.spec
            .taints
            .iter()
            .find_map(Self::of_taint)
            .or_else(|| [Self::Fargate, Self::Kubelet].into_iter().find(by_label))
    }

    /// The label that such nodes have, and its value.
    pub fn label(self) -> (&'static str, &'static str) {
        match self {
            Self::Fargate => (EKS_COMPUTE_TYPE, "fargate"),
            Self::Kubelet => ("type", "virtual-kubelet"),
        }
    }
}
