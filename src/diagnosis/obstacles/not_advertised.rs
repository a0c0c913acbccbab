//! No node offers a resource that the pod asks for.

use itertools::Itertools;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::addons::{Agent, device_hint, is_accelerator, node_setting};
use crate::cluster::{Cluster, NodeInfo, NodeSet};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::{Check, Impact, NextStep, Standing};
use crate::model::{Resource, Text};
use crate::words::{self, Wording, agree, nodes};

entries! {
    NOT_ADVERTISED = "resource-not-advertised",
        "No node offers a resource that a device plugin should advertise",
        "Install the device plugin for {resource|the resource}, with its driver, on {nodes|nodes that have the \
         device}";
    RENAMED = "resource-renamed",
        "Nodes offer the resource under another name, as they do slices or shares of a GPU",
        "Request {offered|the name that the nodes offer} in place of {resource|the one that they don't}, or set the \
         nodes up to offer it again";
    NOT_SET_UP = "resource-not-set-up",
        "No node offers a resource that comes from a node's or a provider's setting, such as huge pages",
        "{setting|Change the setting that has nodes offer it}";
    ONLY_CLAIMED = "resource-only-by-claim",
        "The devices are published as ResourceSlices, and not as that resource",
        "Ask for the device through a ResourceClaimTemplate in place of {resource|the resource}, or give its \
         DeviceClass that extendedResourceName";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NotAdvertised {
    pub resource: Resource,
    /// The nodes that look as if they should offer it.
    equipped: NodeSet,
    /// What nodes offer from the same vendor, or under a like name.
    related: Vec<Resource>,
    /// A driver of the same vendor that publishes devices.
    publisher: Option<Text>,
}

impl NotAdvertised {
    fn other_names(&self) -> Vec<&Resource> {
        self.related.iter().filter(|other| is_same_thing(self.resource.name(), other.name())).collect()
    }
}

impl Rule for NotAdvertised {
    fn entry(&self) -> &'static Entry {
        if node_setting(self.resource.name()).is_some() {
            &NOT_SET_UP
        } else if !self.other_names().is_empty() {
            &RENAMED
        } else if self.publisher.is_some() {
            &ONLY_CLAIMED
        } else {
            &NOT_ADVERTISED
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let Self { resource, equipped, .. } = self;
        let check = equipped.names.first().map_or_else(|| Check::get_all("nodes", &["-o", "yaml"]), Check::node);
        if let Some((plugin, logs)) = inquiry.found.and_then(|link| link.workload.as_ref()).zip(inquiry.lead_logs()) {
            let summary = format!("Find out why {plugin} finds no {resource}: {}", device_hint(resource.name()));
            return vec![NextStep::new(&summary, check.clone()).checking([logs, check]).standing(Standing::Alone)];
        }
        let offered = self.other_names().iter().take(4).join(" or ");
        let setting = node_setting(resource.name()).unwrap_or_default();
        let hosts = if equipped.count > 0 { nodes(equipped) } else { "a new node that has the device".to_owned() };
        let step = self
            .entry()
            .step(check, &[("resource", resource), ("offered", &offered), ("setting", &setting), ("nodes", &hosts)]);
        let needs_node = *self.entry() == NOT_ADVERTISED && equipped.count == 0;
        let standing = if needs_node { Standing::Among(Impact::Concession) } else { Standing::Alone };
        vec![NextStep { adds_node: needs_node, ..step.standing(standing) }]
    }

    fn lead(&self) -> Option<Lead> {
        let plugin = Agent::device_plugin(self.resource.name()).filter(|_| *self.entry() == NOT_ADVERTISED)?;
        Some(Lead::Agent(plugin, self.equipped.names.first().cloned()))
    }

    fn shared_cause(&self) -> Option<String> {
        Some(format!("no node offers {}", self.resource))
    }
}

impl ObstacleRule for NotAdvertised {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Short { resource, .. } = scene.unmet_need()? else { return None };
        let cluster = scene.context.cluster;
        let (domain, _) = domain_and_name(resource.name());
        let mut drivers = cluster.objects().resource_slices.iter().map(|slice| &slice.spec.driver);
        Some(Self {
            resource: resource.clone(),
            equipped: cluster
                .nodes_where(|_| true, |node| looks_equipped(node, resource))
                .map(NodeInfo::name)
                .collect(),
            related: related(cluster, resource),
            publisher: drivers.find(|driver| driver.ends_with(domain)).cloned(),
        })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { resource, equipped, related, publisher } = self;
        let meant = self.other_names().first().map(|near| format!("; meant {near}?")).unwrap_or_default();
        let look = format!("{} {} equipped for it.", nodes(equipped), agree(equipped.count, "looks", "look"));
        Wording::new(
            format!("no node has {resource}{meant}"),
            format!("No node advertises {resource} at all, so evicting pods frees nothing."),
        )
        .then_some((!related.is_empty()).then(|| format!("Nodes do offer {}.", words::some(related, 4))))
        .then_some(publisher.as_ref().map(|driver| format!("Driver {driver} publishes devices for claims.")))
        .then_some((*self.entry() == NOT_ADVERTISED && equipped.count > 0).then_some(look))
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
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
    resource.split_once('/').or_else(|| resource.split_once('-')).unwrap_or((resource, resource))
}

fn related(cluster: &Cluster, wanted: &Resource) -> Vec<Resource> {
    let offered = cluster.node_classes().iter().flat_map(|node_class| node_class.example().allocatable.iter());
    let scalars = offered.filter(|(other, amount)| matches!(other, Resource::Scalar(_)) && *amount > 0);
    let is_related = |other: &Resource| {
        domain_and_name(other.name()).0 == domain_and_name(wanted.name()).0
            || is_same_thing(wanted.name(), other.name())
    };
    scalars.map(|(other, _)| other).sorted().dedup().filter(is_related).collect()
}

/// A slip of the keyboard, another vendor's name for it, or another cut of one vendor's accelerator.
fn is_same_thing(wanted: &str, offered: &str) -> bool {
    let [(wanted_domain, wanted_name), (domain, name)] = [wanted, offered].map(domain_and_name);
    strsim::osa_distance(wanted, offered) <= 2
        || wanted_name == name
        || (wanted_domain == domain && is_accelerator(wanted_name) && is_accelerator(name))
}
