//! The VerticalPodAutoscaler, which rewrites requests at admission.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::model::{CustomObject, Key, Pod, Quantity, Reference, Text, WorkloadId};

const GROUP: &str = "autoscaling.k8s.io";
const KIND: &str = "VerticalPodAutoscaler";

/// The one that the pod names, or else one that is aimed at its workload and switched on.
pub fn name_for(cluster: &Cluster, pod: &Pod) -> Option<Text> {
    if let Some(name) = pod.spec.marks.vpa.non_empty() {
        return Some(name.clone());
    }
    aimed_at(cluster, &cluster.workload_of(pod)).find(|vpa| is_on(vpa)).map(|vpa| vpa.metadata.name.clone())
}

/// Those that only recommend included.
pub fn aimed_at<'a>(cluster: &'a Cluster, workload: &'a WorkloadId) -> impl Iterator<Item = &'a Arc<CustomObject>> {
    cluster.custom_objects(GROUP, KIND, &workload.key.namespace).filter(|vpa| {
        let target = &vpa.spec()["targetRef"];
        target["name"] == workload.key.name.as_str() && target["kind"] == workload.kind.name()
    })
}

/// Stands for all of them, in any namespace.
pub fn all() -> Reference {
    Reference::new(&format!("{GROUP}/v1"), KIND, &Key::default())
}

pub fn reference(pod: &Pod, name: &Text) -> Reference {
    Reference::new(&format!("{GROUP}/v1"), KIND, &pod.key.sibling(name))
}

pub fn find<'a>(cluster: &'a Cluster, pod: &Pod, name: &Text) -> Option<&'a Arc<CustomObject>> {
    cluster.custom(GROUP, KIND, &pod.key.sibling(name))
}

pub fn is_on(vpa: &CustomObject) -> bool {
    vpa.spec()["updatePolicy"]["updateMode"] != "Off"
}

/// Has it give the container no more than `max`, in the outline `body`.
pub fn cap(body: &mut Value, container: &str, resource: &str, max: Quantity) -> Option<()> {
    let policy = body.get_mut("spec")?.as_object_mut()?.entry("resourcePolicy").or_insert_with(|| json!({}));
    let policies = policy.as_object_mut()?.entry("containerPolicies").or_insert_with(|| json!([])).as_array_mut()?;
    let position = |name: &str| policies.iter().position(|policy| policy["containerName"] == name);
    let index = if let Some(own) = position(container) {
        own
    } else {
        // A container's own policy takes the place of the general one, so it starts as a copy of that.
        let mut own = position("*").map_or_else(|| json!({}), |general| policies[general].clone());
        own["containerName"] = container.into();
        policies.push(own);
        policies.len() - 1
    };
    let own = policies[index].as_object_mut()?;
    own.entry("maxAllowed").or_insert_with(|| json!({})).as_object_mut()?.insert(resource.to_owned(), json!(max));
    let least = own.get_mut("minAllowed").and_then(|least| least.get_mut(resource));
    if let Some(least) = least.filter(|least| Quantity::of_json(least) > Some(max)) {
        *least = json!(max);
    }
    Some(())
}
