//! Words for requests that no node could meet, and for what a request is made of.

use itertools::Itertools;

use super::Wording;
use crate::cluster::NodeSet;
use crate::diagnosis::{Shortfall, Slip};
use crate::model::{Quantity, Resource, Text, WorkloadId};
use crate::words::{self, agree, amount, available, nodes, spoken};

/// `500m cpu`, `2 cores`, `6Gi memory`, `4 nvidia.com/gpu`.
pub fn needed(short: &Shortfall) -> String {
    let text = spoken(&short.resource, amount(&short.resource, short.request));
    if text.contains("core") { text } else { format!("{text} {}", short.resource) }
}

fn written(resource: &Resource, value: Quantity) -> String {
    spoken(resource, words::quantity(resource, value))
}

fn whole(node: &Shortfall) -> String {
    spoken(&node.resource, available(&node.resource, node.allocatable))
}

pub fn too_large(largest: &Shortfall, of_any_node: bool) -> Wording {
    /// Kubelets keep back up to about this much of a machine.
    const RESERVED_SHARE: i64 = 8;

    let (needed, which) = (needed(largest), if of_any_node { "node" } else { "usable node" });
    let is_machine_sized = matches!(largest.resource, Resource::Cpu | Resource::Memory)
        && largest.request - largest.allocatable <= largest.request / RESERVED_SHARE;
    Wording::new(
        format!("needs {needed}, more than any {which} has"),
        format!(
            "It needs {needed}, more than any {which} has even when empty: the largest, {}, has {} allocatable.",
            largest.node,
            whole(largest)
        ),
    )
    .then_some(is_machine_sized.then_some("That is less than the machine's size, as the system keeps a share."))
}

pub fn slip(largest: &Shortfall, slip: &Slip) -> Wording {
    let resource = &largest.resource;
    let [asked, meant] = [slip.written, slip.meant].map(|value| words::quantity(resource, value));
    let (brief, reading, fault) = match resource {
        Resource::Cpu => (
            format!("{asked} cores"),
            format!("cpu \"{asked}\", which is {asked} whole cores"),
            "The m suffix is probably missing",
        ),
        _ => (format!("{asked} {resource}"), format!("{asked} of {resource}"), "The unit is probably wrong"),
    };
    let limit = slip.limit.filter(|limit| *limit >= slip.written);
    let limit = limit.map(|limit| format!(", and likewise in its limit of \"{}\"", words::quantity(resource, limit)));
    Wording::new(
        format!("requests {brief}; meant {meant}?"),
        format!(
            "Container {} requests {reading}; the largest node has {}. {fault} ({meant}){}.",
            slip.container,
            whole(largest),
            limit.unwrap_or_default()
        ),
    )
}

pub fn not_advertised(
    resource: &Resource,
    labelled: &NodeSet,
    plugin: Option<&(WorkloadId, Text)>,
    similar: &[Resource],
) -> Wording {
    let wording = Wording::new(
        format!("no node has {resource}"),
        format!("No node advertises {resource} at all, so evicting pods frees nothing."),
    );
    let look = format!("{} {} equipped for it", nodes(labelled), agree(labelled.count, "looks", "look"));
    match (plugin, similar) {
        (Some((plugin, state)), _) => {
            Wording::new(format!("no {resource}: its device plugin is failing"), wording.story)
                .then(format!("{look}, but the pods of {plugin} there are in {state}."))
        }
        (_, [near, ..]) => Wording::new(format!("{}; meant {near}?", wording.headline), wording.story)
            .then(format!("Nodes do offer {}.", words::some(similar, 3))),
        _ => wording.then_some(
            (labelled.count > 0 && resource.is_extended()).then(|| format!("{look}: check the device plugin there.")),
        ),
    }
}

pub fn init_peak(
    resource: &Resource,
    container: &Text,
    own: Quantity,
    from_limit: bool,
    sidecars: &[(Text, Quantity)],
) -> Wording {
    let total = written(resource, sidecars.iter().fold(own, |sum, (_, amount)| sum.plus(*amount)));
    let source = from_limit.then(|| format!("its limit of {}, which is also its request", written(resource, own)));
    let beside = sidecars.iter().map(|(name, amount)| {
        format!(", plus sidecar {name} ({}), which starts before it", written(resource, *amount))
    });
    let beside = beside.collect::<String>();
    let sum =
        source.or_else(|| (!beside.is_empty()).then(|| written(resource, own))).map(|own| format!(": {own}{beside}"));
    Wording::new(
        format!("init container {container} raises {resource} to {total}"),
        format!(
            "The pod's {resource} request of {total} comes from init container {container}, not from the app{}.",
            sum.unwrap_or_default()
        ),
    )
}

pub fn pod_level(resource: &Resource, amount: Quantity) -> String {
    format!(
        "The pod's own spec.resources sets the request of {}, whatever its containers ask.",
        written(resource, amount)
    )
}

pub fn parts(
    resource: &Resource,
    containers: &[(Text, Quantity)],
    overhead: Option<Quantity>,
    default_of: Option<&(Text, Quantity)>,
) -> String {
    const MAX_PARTS: usize = 4;

    let own = containers.iter().map(|(name, amount)| format!("{} for {name}", written(resource, *amount)));
    let overhead = overhead.map(|amount| format!("{} of runtime class overhead", written(resource, amount)));
    let parts = overhead.into_iter().chain(own).collect_vec();
    let sum = (parts.len() > 1).then(|| format!("Its request adds up from {}.", words::some(parts, MAX_PARTS)));
    let default = default_of.map(|(range, amount)| {
        format!("LimitRange {range} gives {} to a container that sets no request.", written(resource, *amount))
    });
    sum.into_iter().chain(default).join(" ")
}
