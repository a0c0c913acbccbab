//! The particulars of a rejection, in a few words.

use itertools::Itertools;

use crate::addons;
use crate::engine::{DeviceFault, Origin, PvcFault, Reason, SpreadCounts, Unprovidable};
use crate::model::{
    HOSTNAME_LABEL, NAME_FIELD, Operator, PersistentVolume, PodTerm, Quantity, Resource, Taint, visible,
};
use crate::words::{self, Scale, rounded};

pub fn origin(origin: Origin) -> &'static str {
    match origin {
        Origin::NodeSelector => "nodeSelector",
        Origin::Affinity => "node affinity",
        Origin::Profile => "scheduler profile's affinity",
    }
}

/// Where a volume can be used: `in eu-west-1b`, `on worker-3`, or what else it needs.
pub fn place(volume: &PersistentVolume) -> String {
    let Some(selector) = &volume.spec.node_affinity.required else { return "anywhere".to_owned() };
    let values = |fits: fn(&str) -> bool| {
        let rules = selector.expressions().filter(|rule| rule.operator == Operator::In && fits(&rule.key));
        Some(rules.flat_map(|rule| rule.values.iter()).unique().join(" or ")).filter(|values| !values.is_empty())
    };
    let on_host = values(|key| key == HOSTNAME_LABEL || key.ends_with("/node") || key.ends_with("/nodename"))
        .map(|host| format!("on {host}"));
    on_host
        .or_else(|| values(|key| key.ends_with("/zone")).map(|zone| format!("in {zone}")))
        .unwrap_or_else(|| format!("only where {selector}"))
}

/// The pods that a term is about.
pub fn selection(term: &PodTerm) -> String {
    term.label_selector.as_ref().map_or_else(|| "no pod (it has no labelSelector)".to_owned(), ToString::to_string)
}

/// `a=2, b=1, c=0`, or for many domains their range.
pub fn domain_counts(counts: &SpreadCounts) -> String {
    const MAX_LISTED: usize = 6;

    match counts.iter().map(|(_, count)| count).minmax().into_option() {
        Some((least, most)) if counts.domain_count() > MAX_LISTED => {
            format!(
                "{least} to {most} in each of {}",
                words::count(counts.domain_count(), words::domain(&counts.constraint.topology_key))
            )
        }
        Some(_) => counts.sorted().into_iter().map(|(domain, count)| format!("{domain}={count}")).join(", "),
        None => "no domain".to_owned(),
    }
}

/// What a taint says about its node, to follow `is` or `are`.
pub fn taint_state(taint: &Taint) -> String {
    match taint.key.strip_prefix("node.kubernetes.io/") {
        Some("unschedulable") => "cordoned".to_owned(),
        Some("not-ready") => "not ready".to_owned(),
        Some("unreachable") => "unreachable".to_owned(),
        Some(state) if state.ends_with("-pressure") => format!("under {}", state.replace('-', " ")),
        Some("network-unavailable") => "without a network".to_owned(),
        Some("out-of-service") => "out of service".to_owned(),
        _ if taint.key == "node.cloudprovider.kubernetes.io/uninitialized" => {
            "waiting for the cloud controller".to_owned()
        }
        _ => addons::taint_state(taint).map_or_else(|| format!("tainted {taint}"), str::to_owned),
    }
}

/// Everything that the reason knows.
pub fn detail(reason: &Reason) -> String {
    match reason {
        Reason::Taint(taint) => taint.to_string(),
        Reason::Label { origin: from, rule, found } if rule.key != NAME_FIELD => {
            let has = found.as_ref().map_or_else(|| "no such label".to_owned(), |value| visible(value).to_owned());
            format!("{} wants {rule}, node has {has}", origin(*from))
        }
        Reason::Short { resource, request, free, allocatable } if *resource != Resource::Pods && *allocatable > 0 => {
            let short = request.saturating_sub(*free);
            let scale = Scale::of(resource, [*request, *free, short]);
            let whole =
                if request > allocatable { format!(" of {}", scale.number(*allocatable)) } else { String::new() };
            format!(
                "{} short: needs {}, {} unrequested{whole}",
                scale.number(short),
                scale.spoken(*request),
                scale.number(*free)
            )
        }
        Reason::Skew { counts, .. } => format!("{} ({})", brief(reason), domain_counts(counts)),
        Reason::VolumeElsewhere { claim, volume } => {
            format!("{}: PVC {claim}, PV {}", brief(reason), volume.metadata.name)
        }
        Reason::VolumeInOtherZone { claim, .. } => format!("{}: PVC {claim}", brief(reason)),
        Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. } => {
            format!("{} (anti-affinity to {})", brief(reason), selection(term))
        }
        _ => brief(reason),
    }
}

/// Short enough to stand beside others on one line.
pub fn brief(reason: &Reason) -> String {
    let within = |term: &PodTerm, domain: &str| {
        if term.topology_key == HOSTNAME_LABEL { "here".to_owned() } else { format!("in {domain}") }
    };
    match reason {
        Reason::Cordoned => "cordoned".to_owned(),
        Reason::OtherNodeNamed(node) => format!("pod names node {node}"),
        Reason::Taint(taint) => taint_state(taint).trim_start_matches("tainted ").to_owned(),
        Reason::Label { rule, .. } if rule.key == NAME_FIELD && rule.operator == Operator::In => {
            format!("pod is meant for {}", rule.values.iter().join(", "))
        }
        Reason::Label { rule, found: Some(value), .. } => format!("wants {rule}, has {}", visible(value)),
        Reason::Label { rule, found: None, .. } => format!("lacks {rule}"),
        Reason::NoTerms(from) => format!("its {} has no usable term", origin(*from)),
        Reason::NamesConflict => "its node affinity requires two different node names at once".to_owned(),
        Reason::NarrowedOut => "not the node that its local volume names".to_owned(),
        Reason::PortTaken { port, holder } => format!("port {port} held by {}", holder.key),
        Reason::Short { resource: Resource::Pods, free, allocatable, .. } => {
            format!("runs {} of {allocatable} allowed pods", allocatable.saturating_sub(*free))
        }
        Reason::Short { resource, allocatable: 0, .. } => format!("has no {resource}"),
        Reason::Short { resource, request, free, .. } => {
            format!("{} short of {resource}", rounded(resource, request.saturating_sub(*free)))
        }
        Reason::Pvc { claim, fault } => format!("PVC {claim} {}", claim_fault(fault)),
        Reason::PvcInUse { claim, holder } => format!("PVC {claim} is for one pod only, and {} has it", holder.key),
        Reason::DiskInUse { disk, holder } => format!("disk {disk} is in use by {}", holder.key),
        Reason::VolumeLimit { driver, attached, adding, limit } => {
            format!("{attached} of {limit} {driver} volumes attached, needs {adding} more")
        }
        Reason::DriverMissing(driver) => format!("CSI driver {driver} is not installed"),
        Reason::VolumeElsewhere { volume, .. } => format!("disk is {}", place(volume)),
        Reason::VolumeGone { claim, volume } => format!("PV {volume} of PVC {claim} doesn't exist"),
        Reason::VolumeInOtherZone { zones, .. } => format!("disk is in {}", zones.replace("__", " or ")),
        Reason::NoVolume { claim, why } => match why {
            Unprovidable::BeingProvisionedOn(node) => format!("PVC {claim} is being provisioned for {node}"),
            Unprovidable::NoFreeVolume { class } => format!("no free volume of StorageClass {class} suits PVC {claim}"),
            Unprovidable::OutsideTopology { class } => {
                format!("outside the allowedTopologies of StorageClass {class} (PVC {claim})")
            }
        },
        Reason::NoStorage { claim, size, largest } => {
            let free = largest.map_or(0, Quantity::units);
            let scale = Scale::of(&Resource::EphemeralStorage, [size.units(), free, size.units().saturating_sub(free)]);
            let room = largest
                .map_or_else(|| "no storage is reported".to_owned(), |_| format!("{} is free", scale.number(free)));
            format!("PVC {claim} needs {}, {room}", scale.number(size.units()))
        }
        Reason::SpreadLabelMissing(key) => format!("no {key} label to spread over"),
        Reason::Skew { counts, domain, count, min } => {
            let place = if counts.constraint.topology_key == HOSTNAME_LABEL {
                "here".to_owned()
            } else {
                format!("in {domain}")
            };
            format!("skew would be {} {place}, maxSkew is {}", count + counts.own - min, counts.constraint.max_skew)
        }
        Reason::NoNeighbour { term, domain: Some(domain) } => {
            format!("no pod with {} {}", selection(term), within(term, domain))
        }
        Reason::NoNeighbour { term, domain: None } => {
            format!("no {} label, which its pod affinity needs", term.topology_key)
        }
        Reason::Avoids { term, domain, other } => format!("must avoid {} {}", other.name(), within(term, domain)),
        Reason::RepelledBy { term, domain, other } => format!("repelled by {} {}", other.key, within(term, domain)),
        Reason::InvalidSelector(rule) => format!("its pod affinity has an invalid selector: {rule}"),
        Reason::Device(fault) => device_fault(fault),
        Reason::Lacks(capability, missing) => format!("{} lacks {}", capability.holder, words::list(missing)),
        Reason::Error(text) => text.to_string(),
    }
}

fn claim_fault(fault: &PvcFault) -> String {
    match fault {
        PvcFault::Missing => "doesn't exist".to_owned(),
        PvcFault::EphemeralMissing => "is yet to be made by the ephemeral volume controller".to_owned(),
        PvcFault::Lost { volume } => format!("has lost its PV {volume}"),
        PvcFault::Terminating => "is being deleted".to_owned(),
        PvcFault::OwnedByAnother { .. } => {
            "has the name of this pod's ephemeral volume, but was made for something else".to_owned()
        }
        PvcFault::Unbound => "is not bound".to_owned(),
        PvcFault::VolumeMissing { volume } => format!("names PV {volume}, which doesn't exist"),
    }
}

fn device_fault(fault: &DeviceFault) -> String {
    match fault {
        DeviceFault::NotCreated { template, .. } => {
            format!("its device claim is yet to be made from template {template}")
        }
        DeviceFault::ClaimMissing(claim) => format!("device claim {} doesn't exist", claim.name),
        DeviceFault::ClaimTerminating(claim) => format!("device claim {} is being deleted", claim.name),
        DeviceFault::OwnedByAnother { claim, .. } => format!("device claim {} was made for another pod", claim.name),
        DeviceFault::ClassMissing { class, .. } => format!("device class {class} doesn't exist"),
        DeviceFault::UnknownRequest { claim, request } => {
            format!("request {request} of device claim {} is of an unknown type", claim.name)
        }
        DeviceFault::TooFew { claim, class, matching: 0, .. } => format!("no {class} device matches claim {claim}"),
        DeviceFault::TooFew { claim, class, wanted, matching, free } if free < wanted => {
            format!("claim {claim} needs {wanted} of {class}; {free} of {matching} matching devices free")
        }
        DeviceFault::TooFew { claim, .. } => {
            format!("the free devices can't meet all requests and constraints of claim {claim} together")
        }
        DeviceFault::AllocatedElsewhere(claim) => {
            let selector = claim.status.allocation.as_ref().and_then(|allocation| allocation.node_selector.as_ref());
            format!("claim {} already has its devices where {}", claim.metadata.name, selector.iter().join(""))
        }
        DeviceFault::InvalidPool(pool) => format!("the ResourceSlices of pool {pool} contradict each other"),
        DeviceFault::BindingFailed(claim) => format!("a device of claim {} could not be attached", claim.name),
        DeviceFault::Unlisted(resource) => format!("has no {resource}"),
        DeviceFault::Undecided(why) => why.to_string(),
    }
}
