//! The checks by which the API server refuses an object, in its own order.

mod limit_ranges;
mod quotas;

pub use quotas::{allowance, has_room_for_claim, refund_claim, refund_pod};

use super::refusal::Refusal;
use super::world::World;
use crate::cluster::Cluster;
use crate::model::{Kind, Pod, Pvc, Text};

/// Charges the pod to its quotas, unless it is refused. Its spec already has its defaults.
pub fn admit_pod(world: &mut World, pod: &Pod) -> Result<(), Refusal> {
    check_pod(world.cluster(), pod)?;
    quotas::charge_pod(world, pod)
}

/// All but quotas.
pub fn check_pod(cluster: &Cluster, pod: &Pod) -> Result<(), Refusal> {
    check_namespace(cluster, pod.namespace())?;
    check_classes(cluster, pod)?;
    check_requests(pod)?;
    limit_ranges::check_pod(cluster, pod)
}

pub fn admit_claim(world: &mut World, claim: &Pvc) -> Result<(), Refusal> {
    check_namespace(world.cluster(), &claim.metadata.namespace)?;
    limit_ranges::check_claim(world.cluster(), claim)?;
    quotas::charge_claim(world, claim)
}

/// For a kind that quotas only count.
pub fn admit_object(world: &mut World, kind: Kind, namespace: &Text) -> Result<(), Refusal> {
    check_namespace(world.cluster(), namespace)?;
    quotas::charge_object(world, kind, namespace)
}

fn check_namespace(cluster: &Cluster, name: &Text) -> Result<(), Refusal> {
    match cluster.objects().namespaces.named(name) {
        Some(namespace) if namespace.metadata.is_terminating() => Err(Refusal::NamespaceTerminating(name.clone())),
        _ => Ok(()),
    }
}

fn check_classes(cluster: &Cluster, pod: &Pod) -> Result<(), Refusal> {
    let spec = &pod.spec;
    let no_such = |kind: Kind, name: &Text| Err(Refusal::NoSuchClass { kind: kind.api().kind, name: name.clone() });
    // A pod that is modelled on a running one still has the priority of a class that has been deleted since.
    let is_deleted = |name: &Text| {
        let is_in_sight = cluster.coverage.gap(Kind::PriorityClass).is_none() && !name.starts_with("system-");
        is_in_sight && cluster.objects().priority_classes.named(name).is_none()
    };
    if let Some(name) = spec.priority_class_name.non_empty().filter(|name| spec.priority.is_none() || is_deleted(name))
    {
        return no_such(Kind::PriorityClass, name);
    }
    let Some(name) = spec.runtime_class_name.non_empty() else { return Ok(()) };
    let Some(class) = cluster.objects().runtime_classes.named(name) else {
        let is_in_sight = cluster.coverage.gap(Kind::RuntimeClass).is_none();
        return if is_in_sight { no_such(Kind::RuntimeClass, name) } else { Ok(()) };
    };
    match class.scheduling.node_selector.iter().find(|(key, value)| spec.node_selector.get(key) != Some(value)) {
        Some((key, _)) => Err(Refusal::SelectorConflict { class: name.clone(), key: key.clone() }),
        None => Ok(()),
    }
}

/// A template can't ask for more than its limit, but a pod can once a LimitRange has filled the limit in.
fn check_requests(pod: &Pod) -> Result<(), Refusal> {
    for container in pod.spec.all_containers() {
        for (resource, &request) in container.resources.requests.iter() {
            if let Some(&limit) = container.resources.limits.get(resource).filter(|limit| **limit < request) {
                let (container, resource) = (container.name.clone(), resource.clone());
                return Err(Refusal::AboveLimit { container, resource, request, limit });
            }
        }
    }
    Ok(())
}
