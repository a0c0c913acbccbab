//! No node offers a resource that the pod asks for.

use itertools::Itertools;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::cluster::{Cluster, NodeInfo, NodeSet};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::remedies::offer;
use crate::fixes::{Blocker, Candidate, Case, FilterFailure, Impact, NearMiss, Remedy, Setting};
use crate::model::{ControllerType, Pod, Resource, Text, WorkloadId};
use crate::simulation::Step;
use crate::words::{self, Wording, agree, nodes};

#[derive(Clone, Debug, PartialEq)]
pub struct NotAdvertised {
    pub resource: Resource,
    /// The nodes that look as if they should offer it.
    labelled: NodeSet,
    /// A failing DaemonSet on them, with its state.
    plugin: Option<(WorkloadId, Text)>,
    /// What nodes offer under a like name.
    similar: Vec<Resource>,
}

impl ObstacleRule for NotAdvertised {
    fn code(&self) -> &'static str {
        "resource-not-advertised"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Short { resource, .. } = scene.unmet_need()? else { return None };
        let cluster = scene.context.cluster;
        let (domain, name) = domain_and_name(resource.name());
        let equipped = cluster.nodes_where(|_| true, |node| looks_equipped(node, resource)).collect_vec();
        let vendor = domain.split('.').next().unwrap_or(domain);
        let failing = |pod: &Pod| {
            let trouble = pod.status().unfinished.iter().find(|container| !container.reason.is_empty())?;
            let related = ["plugin", "driver", vendor, name].iter().any(|word| pod.name().contains(word));
            (related && pod.is_managed_by(ControllerType::DaemonSet))
                .then(|| (cluster.workload_of(pod), trouble.reason.clone()))
        };
        let offered = cluster.node_classes().iter().flat_map(|node_class| node_class.example().allocatable.iter());
        let is_similar = |other: &Resource| {
            let (other_domain, other_name) = domain_and_name(other.name());
            other_domain == domain || other_name == name || strsim::osa_distance(other.name(), resource.name()) <= 3
        };
        let scalars = offered.filter(|(other, amount)| matches!(other, Resource::Scalar(_)) && *amount > 0);
        Some(Self {
            resource: resource.clone(),
            labelled: equipped.iter().map(|node| node.name()).collect(),
            plugin: equipped.iter().flat_map(|node| node.pod_infos()).find_map(|pod_info| failing(&pod_info.pod)),
            similar: scalars.map(|(other, _)| other).sorted().dedup().filter(is_similar).collect(),
        })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { resource, labelled, plugin, similar } = self;
        let wording = Wording::new(
            format!("no node has {resource}"),
            format!("No node advertises {resource} at all, so evicting pods frees nothing."),
        );
        let look = format!("{} {} equipped for it", nodes(labelled), agree(labelled.count, "looks", "look"));
        match (plugin, &similar[..]) {
            (Some((plugin, state)), _) => {
                Wording::new(format!("no {resource}: its device plugin is failing"), wording.story)
                    .then(format!("{look}, but the pods of {plugin} there are in {state}."))
            }
            (_, [near, ..]) => Wording::new(format!("{}; meant {near}?", wording.headline), wording.story)
                .then(format!("Nodes do offer {}.", words::some(similar, 3))),
            _ => wording.then_some(
                (labelled.count > 0 && resource.is_extended())
                    .then(|| format!("{look}: check the device plugin there.")),
            ),
        }
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let (Blocker::Size(_), Reason::Short { resource, request, .. }) = (failure.blocker, failure.reason()) else {
            return Vec::new();
        };
        advertise(failure.case, failure.group, resource, *request).into_iter().collect()
    }
}

/// Vendors label and taint their machines under the resource's own domain or name.
pub fn looks_equipped(node: &NodeInfo, resource: &Resource) -> bool {
    let (domain, name) = domain_and_name(resource.name());
    let hints_at_it =
        |key: &Text| key.contains(domain) || key.contains(name) || (name == "gpu" && key.ends_with("accelerator"));
    node.node.status.allocatable.has(resource.name())
        || node.labels().keys().chain(node.node.spec.taints.iter().map(|taint| &taint.key)).any(hints_at_it)
}

fn domain_and_name(resource: &str) -> (&str, &str) {
    resource.split_once('/').unwrap_or((resource, resource))
}

/// For a node that looks as if it has the device, and doesn't offer it.
fn advertise(case: &Case<'_>, group: &NearMiss<'_>, resource: &Resource, request: i64) -> Option<Candidate> {
    let (vendor, device) = resource.name().split_once('/').filter(|_| resource.is_extended())?;
    let has_it = |node: &&NodeInfo| {
        let mut keys = node.labels().keys().chain(node.node.spec.taints.iter().map(|taint| &taint.key));
        node.allocatable.get(resource) == 0
            && keys.any(|key| key.starts_with(vendor) || key.contains(device) || key.contains("accelerator"))
    };
    let offer = |node: &NodeInfo| {
        let failing = node
            .pod_infos()
            .iter()
            .find(|pod_info| pod_info.pod.is_managed_by(ControllerType::DaemonSet) && !pod_info.pod.ready);
        let plugin = failing.map(|pod_info| case.cluster.workload_of(&pod_info.pod));
        Candidate::new(
            Impact::Provision,
            Advertise { node: node.name().clone(), resource: resource.clone(), amount: request, plugin },
        )
    };
    let nodes = group.nodes.iter().map(|index| case.node(*index)).filter(has_it).take(case.waiting.len());
    nodes.map(offer).reduce(|all, next| all.and(&next))
}

#[derive(Clone, Debug, PartialEq)]
struct Advertise {
    node: Text,
    resource: Resource,
    amount: i64,
    /// A DaemonSet whose pod on the node is failing.
    plugin: Option<WorkloadId>,
}

impl Remedy for Advertise {
    fn steps(&self) -> Vec<Step> {
        vec![offer(&self.node, &self.resource, self.amount)]
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let Self { node, resource, .. } = self;
        match &self.plugin {
            Some(plugin) => format!("repair {plugin} on {node}, so that the node offers {resource}"),
            None => format!("run the device plugin for {resource} on {node}"),
        }
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        Vec::new()
    }

    fn is_outside_api(&self) -> bool {
        true
    }
}
