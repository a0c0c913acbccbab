//! The pods that Karpenter doesn't consider at all.

use super::demand::required_terms;
use super::provider::{CAPACITY_TYPE_LABEL, POOL_LABEL, WellKnown, is_under};
use super::settings::Settings;
use crate::cluster::Cluster;
use crate::model::{BindingMode, HOSTNAME_LABEL, Key, Kind, Pod, RequirementSet, ValueSet};

/// As a clause.
pub fn why_ignored(cluster: &Cluster, pod: &Pod, well_known: &WellKnown<'_>, settings: Settings<'_>) -> Option<String> {
    let terms = required_terms(&pod.spec);
    if terms.first().and_then(|term| term.get(POOL_LABEL)).is_some_and(ValueSet::is_empty) {
        return Some(format!("it asks for a node without the label {POOL_LABEL}"));
    }
    if pod.spec.affinity.node.required.iter().flat_map(|own| &own.terms).any(|term| !term.match_fields.is_empty()) {
        return Some("its node affinity uses matchFields".to_owned());
    }
    let is_restricted = |key: &str| {
        key == HOSTNAME_LABEL
            || well_known.restricts(key)
            || (settings.restricts_kubernetes_labels() && is_kubernetes_own(key) && !well_known.has(key))
    };
    let is_sold = |value: &str| ["spot", "on-demand", "reserved"].contains(&value);
    for (key, values) in terms.iter().flat_map(RequirementSet::iter) {
        if is_restricted(key) {
            return Some(format!("it selects nodes by {key}"));
        }
        let is_unsold = values.listed().is_some_and(|own| !own.is_empty() && !own.iter().any(|value| is_sold(value)));
        if key == CAPACITY_TYPE_LABEL && is_unsold {
            return Some(format!("it wants {key} to be {values}, and that can only be spot, on-demand or reserved"));
        }
    }
    pod.claims().find_map(|claim| Some(format!("its PVC {} {}", claim.name, claim_fault(cluster, &claim)?)))
}

fn is_kubernetes_own(key: &str) -> bool {
    const OPEN: [&str; 3] = ["node.kubernetes.io", "node-restriction.kubernetes.io", "kops.k8s.io"];

    (is_under(key, "kubernetes.io") || is_under(key, "k8s.io")) && !OPEN.iter().any(|domain| is_under(key, domain))
}

/// What can't be seen is taken to be in order.
fn claim_fault(cluster: &Cluster, key: &Key) -> Option<&'static str> {
    let objects = cluster.objects();
    let if_seen = |kind, fault| (!cluster.coverage.is_blind_to(kind)).then_some(fault);
    let Some(claim) = objects.pvcs.get(key) else { return if_seen(Kind::Pvc, "doesn't exist") };
    if claim.metadata.is_terminating() {
        return Some("is being deleted");
    }
    if claim.status.phase == "Lost" {
        return Some("has lost its volume");
    }
    if !claim.spec.volume_name.is_empty() {
        return (!claim.is_bound()).then_some("is not bound yet");
    }
    let Some(class) = claim.class() else { return Some("is unbound, and has no StorageClass") };
    match objects.storage_classes.named(class) {
        Some(class) => {
            (class.volume_binding_mode == BindingMode::Immediate).then_some("should be bound by now, and is not")
        }
        None => if_seen(Kind::StorageClass, "names a StorageClass that doesn't exist"),
    }
}
