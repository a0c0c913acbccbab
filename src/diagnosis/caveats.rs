//! What makes a verdict uncertain.

use crate::cluster::{Cluster, Gap};
use crate::engine::{Context, DeviceFault, Evaluation, Outcome, Preemption, Reason, Reliance, SchedulingCycle, inputs};
use crate::model::{Device, Feature, Kind, Pod, Text, Version};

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
    AdvancedDevices,
    Gang,
}

impl Caveat {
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
    if !spec.resource_claims.is_empty() {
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
    let is_advanced = |device: &Device| {
        device.allow_multiple_allocations
            || !device.consumes_counters.is_empty()
            || !device.binding_conditions.is_empty()
    };
    let mut slices = context.cluster.objects().resource_slices.iter().map(|slice| &slice.spec);
    // The API server drops these fields while their gates are off, so finding one means that the scheduler reads it.
    undecided.or_else(|| {
        slices
            .any(|slice| slice.per_device_node_selection || slice.devices.iter().any(is_advanced))
            .then_some(Caveat::AdvancedDevices)
    })
}
