//! Lowering a number of replicas, at whoever sets it.

use serde_json::{Value, json};

use super::change::Change;
use super::in_resource::operator_of;
use super::operation::{ByHand, Operation, Operations, expect_unowned};
use super::path;
use crate::addons::owners::{Chain, Child, scaled_object_of};
use crate::cluster::Cluster;
use crate::model::{Hpa, Kind, Pod, TemplateAccess, WorkloadId};

/// `pod` is one of the workload's.
pub fn scale_down(cluster: &Cluster, target: &WorkloadId, pod: &Pod, replicas: usize) -> Operations {
    let object = cluster.reference_to(target);
    let chain = Chain::of(cluster, target);
    if let Some(hpa) = chain.owners.iter().find_map(|owner| cluster.hpa_of(&owner.as_workload())) {
        let at_once = (hpa.target() == *target).then_some(Operation::Scale(object, replicas));
        return Ok([Operation::Change(cap(cluster, hpa, replicas)?)].into_iter().chain(at_once).collect());
    }
    let top = chain.top();
    if chain.owners.len() == 1 && target.kind.template_access() != TemplateAccess::None {
        let now =
            cluster.workload(target).map_or_else(|| cluster.pods_of(target).count(), |own| own.wanted(&target.kind));
        return Ok(vec![Operation::Change(Change::of_field(
            object,
            &["spec", "replicas"],
            [now, replicas].map(Value::from),
        ))]);
    }
    let resource = cluster.find_custom(top).ok_or_else(|| ByHand::unseen(cluster, top))?;
    let child = Child { name: &target.key.name, labels: &pod.labels };
    let of_role = resource.role_of(&pod.labels).filter(|role| role.pods_per_replica == 1);
    let of_operator = operator_of(resource)?.and_then(|operator| (operator.places)(resource, &child)?.replicas);
    let mut after = resource.body.clone();
    let place = of_role.and_then(|role| role.replicas_at.clone()).or(of_operator);
    place
        .and_then(|place| path::write(&mut after, &path::of_pointer(&place), Some(replicas.into())))
        .ok_or_else(|| ByHand::owned(&object, top.title()))?;
    Ok(vec![Operation::Change(Change::of_resource(top, resource, after))])
}

fn cap(cluster: &Cluster, hpa: &Hpa, replicas: usize) -> Result<Change, ByHand> {
    let (object, [min, max], before) = if let Some((scaler, fields)) = scaled_object_of(hpa) {
        let resource = cluster.find_custom(&scaler).ok_or_else(|| ByHand::unseen(cluster, &scaler))?;
        (scaler, fields, resource.body.clone())
    } else {
        let spec = json!({ "minReplicas": hpa.range().start(), "maxReplicas": hpa.range().end() });
        (Kind::Hpa.reference(&hpa.metadata.key()), ["minReplicas", "maxReplicas"], json!({ "spec": spec }))
    };
    expect_unowned(cluster, &object)?;
    let mut after = before.clone();
    let lowered = [max].into_iter().chain((*hpa.range().start() > replicas).then_some(min));
    for field in lowered {
        path::write(&mut after, &path::of_pointer(&format!("/spec/{field}")), Some(replicas.into()));
    }
    Ok(Change { object, before, after })
}
