//! A group's next node, which the cluster autoscaler takes to be a copy of one that it has.

use std::sync::Arc;

use itertools::Itertools;

use super::flags::Flags;
use super::groups::Group;
use crate::addons::autoscaling::{STARTUP_TIMEOUT, Stall};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{HOSTNAME_LABEL, Key, Meta, Node, Object, Pod, Resource, Taint, Text, Time};

/// The labels by which it knows that a node should have GPUs.
const GPU_LABELS: [&str; 3] = ["k8s.amazonaws.com/accelerator", "cloud.google.com/gke-accelerator", "accelerator"];
const GPU: Resource = Resource::Scalar(Text::constant("nvidia.com/gpu"));

pub struct Template<'a> {
    pub model: &'a NodeInfo,
    taints: Vec<Taint>,
    /// Whether the group has other nodes that would make another template.
    pub is_one_of_several: bool,
}

fn lacks_gpu(info: &NodeInfo) -> bool {
    GPU_LABELS.iter().any(|key| info.labels().has(key)) && info.allocatable.get(&GPU) == 0
}

pub fn is_starting(info: &NodeInfo, flags: Flags<'_>) -> bool {
    info.node.unready().is_some()
        || lacks_gpu(info)
        || info.node.spec.taints.iter().any(|taint| flags.is_startup_taint(taint))
}

/// A group's next node is likely to fare as its newest did.
pub fn stall(group: &Group<'_>, flags: Flags<'_>, now: Time) -> Option<Stall> {
    if group.status.health.node_counts.long_unregistered > 0 {
        return Some(Stall::NotRegistered { claim: None, pool: group.status.name.clone(), since: None });
    }
    let newest = group.nodes.iter().max_by_key(|info| info.node.metadata.creation_timestamp)?;
    let (node, since) = (newest.name().clone(), newest.node.metadata.creation_timestamp);
    let has_never_run = newest.pod_infos().iter().all(|own| own.pod.is_tied_to_node());
    if !has_never_run || since.is_none_or(|since| now - since <= STARTUP_TIMEOUT) {
        return None;
    }
    match newest.node.spec.taints.iter().find(|taint| flags.is_startup_taint(taint)) {
        // One that has stopped answering was up once.
        _ if newest.node.unready().is_some() && !newest.node.is_silent() => Some(Stall::NotReady { node, since }),
        Some(taint) => Some(Stall::StartupTaint { node, taint: taint.clone(), since }),
        None => lacks_gpu(newest).then_some(Stall::ResourceMissing { node, resource: GPU, since }),
    }
}

impl<'a> Template<'a> {
    /// Without a healthy node it goes by an earlier copy or by the cloud's description, for which any other stands in.
    pub fn of(group: &Group<'a>, flags: Flags<'_>) -> Option<Self> {
        let copied = |info: &NodeInfo| {
            info.node.spec.taints.iter().filter(|taint| flags.is_copied(taint)).map(Taint::timeless).collect_vec()
        };
        let models = group.nodes.iter().min_set_by_key(|info| is_starting(info, flags) || info.node.spec.unschedulable);
        let model = **models.iter().min_by_key(|info| copied(info).len())?;
        let is_alike = models.iter().map(|info| (copied(info), info.allocatable.cpu, info.node.zone())).all_equal();
        Some(Self { model, taints: copied(model), is_one_of_several: !is_alike })
    }

    /// Drivers repeat a node's name under keys of their own.
    pub fn copy(&self, name: &Text) -> Arc<Node> {
        let model = &self.model.node;
        let own =
            |(key, value): (&Text, &Text)| (key.clone(), if value == model.name() { name } else { value }.clone());
        let labels = model.labels().iter().map(own).chain([(HOSTNAME_LABEL.into(), name.clone())]).collect();
        let mut node = Node { metadata: Meta { name: name.clone(), labels, ..Meta::default() }, ..Node::clone(model) };
        node.spec.unschedulable = false;
        node.spec.taints.clone_from(&self.taints);
        node.status.conditions.clear();
        node.status.images.clear();
        if lacks_gpu(self.model) {
            node.status.allocatable = node.status.allocatable.with(GPU.name().into(), GPU.quantity_of(1));
        }
        Arc::new(node)
    }

    /// With the pods that belong to its model.
    pub fn add_to(&self, cluster: &mut Cluster, node: &Arc<Node>) {
        let name = node.name();
        cluster.put(Object::Node(node.clone()));
        for own in self
            .model
            .pod_infos()
            .iter()
            .map(|own| &own.pod)
            .filter(|pod| pod.is_tied_to_node() && !pod.is_terminating())
        {
            let key = Key::new(own.namespace(), &format!("{}-{name}", own.name()).into());
            cluster.put_pod(Pod { key, node: Some(name.clone()), ..Pod::clone(own) });
        }
    }
}
