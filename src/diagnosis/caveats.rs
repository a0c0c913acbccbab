//! What makes a verdict uncertain.

use crate::cluster::{Cluster, Gap};
use crate::engine::{Context, DeviceFault, Evaluation, Outcome, Plugin, Preemption, Reason};
use crate::model::{Device, Feature, Kind, Pod, Pvc, Text, Version};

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

/// The parts of the engine that would only report objects as missing because unpend can't see them.
#[derive(Clone, Copy)]
pub struct Blindness {
    volumes: bool,
    devices: bool,
}

impl Blindness {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Self {
        // Files without any claims may be complete. They aren't if the scheduler itself got past the pod's claims.
        let said = pod.status().scheduled.as_ref().map(|condition| condition.message.to_lowercase());
        let got_past = |words: &[&str]| said.as_ref().is_some_and(|said| !words.iter().any(|word| said.contains(word)));
        let hidden = |kinds: &[Kind], words: &[&str]| {
            let absent = |kind: &Kind| cluster.coverage.gap(*kind) == Some(&Gap::NotInFiles) && got_past(words);
            kinds.iter().any(|kind| cluster.coverage.is_blind_to(*kind) || absent(kind))
        };
        Self {
            volumes: hidden(&storage_kinds(cluster, pod), &["persistentvolumeclaim", "persistentvolume \""]),
            devices: hidden(&[Kind::ResourceClaim, Kind::DeviceClass, Kind::ResourceSlice], &["claim", "device class"]),
        }
    }

    pub fn hides(self, plugin: Plugin) -> bool {
        (self.volumes && plugin.is_about_volumes()) || (self.devices && plugin == Plugin::DynamicResources)
    }
}

/// The kinds without which the pod's claims can't be followed.
fn storage_kinds(cluster: &Cluster, pod: &Pod) -> Vec<Kind> {
    let claims: Vec<Option<&Pvc>> =
        pod.claims().map(|key| cluster.objects().pvcs.get(&key).map(|claim| &**claim)).collect();
    let needs = [
        (Kind::Pvc, !claims.is_empty()),
        (Kind::Pv, claims.iter().flatten().any(|claim| !claim.spec.volume_name.is_empty())),
        (
            Kind::StorageClass,
            claims.iter().flatten().any(|claim| claim.spec.volume_name.is_empty() && claim.class().is_some()),
        ),
    ];
    needs.into_iter().filter(|(_, needed)| *needed).map(|(kind, _)| kind).collect()
}

fn gaps(cluster: &Cluster, kinds: impl IntoIterator<Item = Kind>) -> impl Iterator<Item = Caveat> {
    let caveat = |kind| {
        cluster.coverage.gap(kind).filter(|gap| **gap != Gap::NotServed).map(|gap| Caveat::Gap(kind, gap.clone()))
    };
    kinds.into_iter().filter_map(caveat)
}

pub fn about_unjudged(cluster: &Cluster) -> Vec<Caveat> {
    let loading =
        cluster.coverage.gaps().find(|(_, gap)| **gap == Gap::Loading).filter(|_| cluster.coverage.is_loading());
    loading.map_or_else(
        || gaps(cluster, [Kind::Node, Kind::Pod]).collect(),
        |(kind, gap)| vec![Caveat::Gap(kind, gap.clone())],
    )
}

pub fn about_fit_result(context: &Context<'_>, evaluation: &Evaluation, preemption: &Preemption) -> Vec<Caveat> {
    let Context { cluster, pod, profile, features, .. } = *context;
    let (coverage, spec) = (&cluster.coverage, &pod.spec);
    let (has_claims, has_devices) = (pod.claims().next().is_some(), !spec.resource_claims.is_empty());
    let mut terms = spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);

    let mut needed = storage_kinds(cluster, pod);
    needed.push(Kind::Pod);
    needed.extend(terms.any(|term| term.namespace_selector.is_some()).then_some(Kind::Namespace));
    needed.extend([Kind::ResourceClaim, Kind::DeviceClass, Kind::ResourceSlice].into_iter().filter(|_| has_devices));
    // Many clusters have none of these, so only being unable to look is a reason for doubt.
    let storage = [Kind::Pv, Kind::CsiNode, Kind::CsiDriver, Kind::StorageCapacity, Kind::Attachment]
        .into_iter()
        .filter(|_| has_claims);
    let optional = storage.chain((!preemption.candidates().is_empty()).then_some(Kind::Pdb));
    needed.extend(optional.filter(|kind| coverage.is_blind_to(*kind)));
    needed.sort();
    needed.dedup();

    let mut caveats: Vec<_> = gaps(cluster, needed.iter().copied()).collect();
    let skipped = coverage.skipped().filter(|(kind, ..)| *kind == Kind::Node || needed.contains(kind));
    caveats.extend(skipped.map(|(kind, count, _)| Caveat::Skipped(kind, count)));
    caveats.extend(coverage.caveats.iter().cloned().map(Caveat::Data));
    let version = features.version();
    caveats.extend((version.nearest_known() != version).then_some(Caveat::UnknownVersion(version)));
    caveats.extend(profile.unseen.iter().cloned().map(Caveat::Unseen));
    caveats.extend((spec.workload_ref.is_some() || spec.scheduling_group.is_some()).then_some(Caveat::Gang));
    if has_devices {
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
