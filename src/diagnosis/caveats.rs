//! What makes a verdict uncertain.

use std::sync::{Arc, OnceLock};

use crate::addons::queueing::{Doubt, Group};
use crate::cluster::{Cluster, Gap};
use crate::engine::{Context, DeviceFault, Evaluation, Outcome, Preemption, Reason, Reliance, SchedulingCycle, inputs};
use crate::model::{Attribute, Device, Feature, Kind, Pod, ResourceClaim, Text, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// Objects that the verdict depends on may be missing.
    Gap(Kind, Gap),
    Skipped(Kind, usize),
    /// The source's own words.
    Data(Text),
    UnknownVersion(Version),
    /// The pod is for this scheduler, which unpend has no profile of.
    Advisory(Text),
    /// An extender or out-of-tree plugin in the profile.
    Unseen(Text),
    Undecided(Text),
    /// The pod claims devices, though this version doesn't allocate them by default.
    DevicesOff,
    /// Devices or claims use this, which unpend doesn't model, or which this version has off by default.
    DeviceField(&'static str),
    Gang,
    /// About the queue or the gang scheduler of that name.
    Queue(&'static str, Doubt),
}

impl Caveat {
    pub fn of_group(group: &Group) -> impl Iterator<Item = Self> {
        group.doubts.iter().map(|doubt| match doubt {
            Doubt::Gap(kind, gap) => Self::Gap(*kind, gap.clone()),
            _ => Self::Queue(group.system.name, doubt.clone()),
        })
    }

    pub fn is_about_data(&self) -> bool {
        matches!(self, Self::Gap(..) | Self::Skipped(..) | Self::Data(_))
    }
}

fn gaps(cluster: &Cluster, kinds: impl IntoIterator<Item = Kind>) -> impl Iterator<Item = Caveat> {
    let caveat = |kind| {
        cluster.coverage.gap(kind).filter(|gap| **gap != Gap::NotServed).map(|gap| Caveat::Gap(kind, gap.clone()))
    };
    kinds.into_iter().filter_map(caveat)
}

pub fn about_unjudged(cluster: &Cluster, pod: &Pod) -> Vec<Caveat> {
    let mut needed = [Kind::Pod, Kind::Node].into_iter().chain(inputs(cluster, pod).into_iter().map(|(kind, _)| kind));
    match needed.find(|kind| cluster.coverage.awaits(*kind)) {
        Some(kind) => vec![Caveat::Gap(kind, Gap::Loading)],
        None => gaps(cluster, [Kind::Node, Kind::Pod]).collect(),
    }
}

pub fn about_fit_result(cycle: &SchedulingCycle<'_>, evaluation: &Evaluation, preemption: &Preemption) -> Vec<Caveat> {
    let context = cycle.context();
    let Context { cluster, pod, features, .. } = *context;
    let coverage = &cluster.coverage;
    let spec = &pod.spec;

    let mut read = inputs(cluster, pod);
    read.push((Kind::Pod, Reliance::Expected));
    if !preemption.candidates().is_empty() {
        read.push((Kind::Pdb, Reliance::Optional));
    }
    read.retain(|(kind, reliance)| *reliance != Reliance::Optional || coverage.is_blind_to(*kind));
    let mut needed: Vec<Kind> = read.into_iter().map(|(kind, _)| kind).collect();
    needed.sort();
    needed.dedup();

    let mut caveats: Vec<_> = gaps(cluster, needed.iter().copied()).collect();
    let skipped = coverage.skipped().filter(|(kind, ..)| *kind == Kind::Node || needed.contains(kind));
    caveats.extend(skipped.map(|(kind, count, _)| Caveat::Skipped(kind, count)));
    caveats.extend(coverage.caveats.iter().cloned().map(Caveat::Data));
    let version = features.version();
    if version.nearest_known() != version {
        caveats.push(Caveat::UnknownVersion(version));
    }
    caveats.extend(cycle.profile().unseen.iter().cloned().map(Caveat::Unseen));
    if spec.workload_ref.is_some() || spec.scheduling_group.is_some() {
        caveats.push(Caveat::Gang);
    }
    if needed.contains(&Kind::ResourceSlice) {
        caveats.extend(about_devices(context, evaluation));
    }
    caveats
}

fn about_devices(context: &Context<'_>, evaluation: &Evaluation) -> Option<Caveat> {
    if !context.features.has(Feature::Devices) {
        return Some(Caveat::DevicesOff);
    }
    if let Outcome::Aborted(error) = &evaluation.outcome
        && let Some((_, selector)) = error.split_once(": ").filter(|_| error.contains("CEL"))
    {
        return Some(Caveat::Undecided(selector.into()));
    }
    let undecided =
        evaluation.classes().iter().flat_map(|class| &class.rejections).find_map(|rejection| match &rejection.reason {
            Reason::Device(DeviceFault::Undecided(why)) => Some(Caveat::Undecided(why.clone())),
            _ => None,
        });
    undecided.or_else(|| unmodelled_field(context).map(Caveat::DeviceField))
}

/// The API server drops a field while its gate is off, so finding one means that the scheduler reads it.
fn unmodelled_field(&Context { cluster, pod, .. }: &Context<'_>) -> Option<&'static str> {
    let generated = pod.status().claims.iter().map(|claim| &claim.resource_claim_name);
    let names = pod.spec.resource_claims.iter().map(|claim| &claim.resource_claim_name).chain(generated);
    let claims = names.filter_map(|name| cluster.objects().resource_claims.get(&pod.key.sibling(name)));
    let claims = claims.collect::<Vec<_>>();
    let mut constraints = claims.iter().flat_map(|claim| &claim.spec.devices.constraints);
    let is_binding = |claim: &&Arc<ResourceClaim>| {
        claim.results().any(|own| own.binding_conditions.iter().any(|wanted| !claim.reports(own, wanted)))
    };
    let of_devices = *cluster.devices().of_slices.of::<OnceLock<_>>().get_or_init(|| unmodelled_device_field(cluster));
    if of_devices.is_some() {
        of_devices
    } else if constraints.any(|own| own.match_attribute.is_empty() && own.distinct_attribute.is_empty()) {
        Some("a constraint of a newer type")
    } else {
        claims.iter().any(is_binding).then_some("a time limit for binding")
    }
}

fn unmodelled_device_field(cluster: &Cluster) -> Option<&'static str> {
    let slices = || cluster.objects().resource_slices.iter().map(|slice| &slice.spec);
    let any_device = |test: fn(&Device) -> bool| slices().flat_map(|slice| &slice.devices).any(test);
    let is_off = |feature| !cluster.features().has(feature);
    let has_partitions = || slices().any(|own| own.per_device_node_selection || !own.shared_counters.is_empty());
    if is_off(Feature::DevicePartitions) && (has_partitions() || any_device(|own| !own.consumes_counters.is_empty())) {
        Some("partitions")
    } else if is_off(Feature::DeviceSharing) && any_device(|own| own.allow_multiple_allocations) {
        Some("shared capacity")
    } else if is_off(Feature::DeviceBindingConditions) && any_device(|own| !own.binding_conditions.is_empty()) {
        Some("binding conditions")
    } else if is_off(Feature::DeviceTaints) && any_device(|own| !own.taints.is_empty()) {
        Some("taints")
    } else if any_device(|own| own.attributes.iter().any(|(_, value)| *value == Attribute::default())) {
        Some("attributes of a newer type")
    } else {
        any_device(|own| own.node_allocatable_resource_mappings.is_some())
            .then_some("a share of their node's cpu or memory")
    }
}
