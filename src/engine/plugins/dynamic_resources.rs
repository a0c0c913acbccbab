//! `DynamicResources`: whether the pod's device claims can be met on the node.

use std::sync::Arc;

use super::scoring::relative_to_largest;
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Reliance, Scoring, Topic};
use crate::engine::device_fault::DeviceFault;
use crate::engine::devices::{Allocator, Misses, Solution};
use crate::engine::filter::{Filter, Placement, Prepared, Reject};
use crate::engine::reason::Reason;
use crate::engine::view::NodeView;
use crate::model::{DeviceAsk, DeviceClass, DeviceRequest, Feature, Kind, Pod, Resource, ResourceClaim, Text};

pub const PLUGIN: Descriptor = Descriptor {
    is_available: |features| features.has(Feature::Devices),
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::Cluster,
        topic: Topic::Device,
        reads,
        wakes_on: &[Kind::Node, Kind::ResourceClaim, Kind::ResourceSlice, Kind::DeviceClass, Kind::DeviceTaintRule],
        phrases: &[
            "allocate",
            "esourceclaim",
            "resource claim",
            "device class",
            "resource pools",
            "cannot fit resource",
        ],
    }),
    has_post_filter: true,
    score: Some(Scoring { score, title: "DEVICE" }),
    weight: 2,
};

/// The most alternatives that one request may list.
const MAX_ALTERNATIVES: i64 = 8;

/// The device class that stands behind an extended resource on nodes that don't advertise it.
pub fn class_backing<'a>(cluster: &'a Cluster, resource: &Resource) -> Option<&'a Arc<DeviceClass>> {
    let Resource::Scalar(name) = resource else { return None };
    let implicit = name.strip_prefix("deviceclass.resource.kubernetes.io/");
    let backs = |class: &&Arc<DeviceClass>| {
        class.spec.extended_resource_name == *name || implicit == Some(&class.metadata.name)
    };
    if !cluster.features().has(Feature::DevicesBackExtendedResources) {
        return None;
    }
    cluster.objects().device_classes.iter().filter(backs).max_by_key(|class| class.metadata.creation_timestamp)
}

struct Claims<'a> {
    allocated: Vec<&'a Arc<ResourceClaim>>,
    pending: Vec<Arc<ResourceClaim>>,
    /// Extended resources that devices may provide, each as a claim.
    implied: Vec<(Resource, Arc<ResourceClaim>)>,
    /// The pod's other extended resources, if there are any of those.
    unbacked: Vec<Resource>,
    allocator: Allocator<'a>,
    misses: Option<Arc<Misses>>,
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    match Claims::of(context) {
        Ok(None) => Prepared::Skip,
        Ok(Some(claims)) => Prepared::Check(Box::new(claims)),
        Err(fault) => Prepared::Reject(Reason::Device(fault)),
    }
}

fn own_claims<'a>(context: &Context<'a>) -> Result<Vec<&'a Arc<ResourceClaim>>, DeviceFault> {
    let pod = context.pod;
    let mut claims = Vec::new();
    for entry in &pod.spec.resource_claims {
        let generated = || {
            pod.status()
                .claims
                .iter()
                .find(|status| status.name == entry.name)
                .map(|status| &status.resource_claim_name)
        };
        let not_yet =
            || DeviceFault::NotCreated { pod: pod.key.clone(), template: entry.resource_claim_template_name.clone() };
        let Some(name) = entry.resource_claim_name.non_empty().or_else(generated).ok_or_else(not_yet)?.non_empty()
        else {
            continue;
        };
        let key = pod.key.sibling(name);
        let claim = context
            .cluster
            .objects()
            .resource_claims
            .get(&key)
            .ok_or_else(|| DeviceFault::ClaimMissing(key.clone()))?;
        if claim.metadata.is_terminating() {
            return Err(DeviceFault::ClaimTerminating(key));
        }
        if entry.resource_claim_name.is_empty()
            && !claim.metadata.controller().is_some_and(|owner| owner.uid.may_be(pod.uid))
        {
            return Err(DeviceFault::OwnedByAnother { claim: key, pod: pod.key.clone() });
        }
        claims.push(claim);
    }
    Ok(claims)
}

fn check_classes(context: &Context<'_>, claim: &ResourceClaim) -> Result<(), DeviceFault> {
    for request in &claim.spec.devices.requests {
        if request.alternatives().is_empty() {
            return Err(DeviceFault::UnknownRequest { claim: claim.metadata.key(), request: request.name.clone() });
        }
        let classless =
            |ask: &&DeviceAsk| context.cluster.objects().device_classes.named(&ask.device_class_name).is_none();
        if let Some(ask) = request.alternatives().iter().find(classless) {
            let request = ask
                .name
                .non_empty()
                .map_or_else(|| request.name.clone(), |sub| format!("{}/{sub}", request.name).into());
            return Err(DeviceFault::ClassMissing { request, class: ask.device_class_name.clone() });
        }
    }
    Ok(())
}

fn implied_claim(resource: &Resource, class: &DeviceClass, count: i64) -> Arc<ResourceClaim> {
    let mut claim = ResourceClaim::default();
    claim.metadata.name = resource.name().into();
    let ask = DeviceAsk { device_class_name: class.metadata.name.clone(), count, ..DeviceAsk::default() };
    claim.spec.devices.requests.push(DeviceRequest {
        name: Text::constant("extended"),
        exactly: Some(ask),
        ..DeviceRequest::default()
    });
    Arc::new(claim)
}

impl<'a> Claims<'a> {
    fn of(context: &Context<'a>) -> Result<Option<Self>, DeviceFault> {
        let (allocated, pending): (Vec<_>, Vec<_>) =
            own_claims(context)?.into_iter().partition(|claim| claim.status.allocation.is_some());
        pending.iter().try_for_each(|claim| check_classes(context, claim))?;
        let implied = |(resource, count): (Resource, i64)| {
            Some((resource.clone(), implied_claim(&resource, class_backing(context.cluster, &resource)?, count)))
        };
        let implied: Vec<_> = context.resources.requests.iter().filter_map(implied).collect();
        if allocated.is_empty() && pending.is_empty() && implied.is_empty() {
            return Ok(None);
        }
        let is_unbacked = |resource: &Resource| {
            resource.is_extended() && !implied.is_empty() && implied.iter().all(|(backed, _)| backed != resource)
        };
        let pending: Vec<_> = pending.into_iter().cloned().collect();
        Ok(Some(Self {
            misses: Misses::of(context.cluster, &pending).filter(|_| implied.is_empty()),
            unbacked: context.resources.requests.iter().map(|(resource, _)| resource).filter(is_unbacked).collect(),
            allocated,
            pending,
            implied,
            allocator: Allocator::new(context.cluster),
        }))
    }

    fn allocate(&self, node: &NodeInfo) -> Result<Solution, Reason> {
        if let Some(misses) = &self.misses {
            let search = || {
                self.allocator.allocate(&self.pending, node).inspect_err(|why| misses.note(&self.pending, node, why))
            };
            return misses.recall(&self.pending, node).map_or_else(search, Err);
        }
        let implied =
            self.implied.iter().filter(|(resource, _)| node.allocatable.get(resource) == 0).map(|(_, claim)| claim);
        self.allocator.allocate(&self.pending.iter().chain(implied).cloned().collect::<Vec<_>>(), node)
    }
}

impl Filter for Claims<'_> {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        if let Some(unlisted) = self.unbacked.iter().find(|own| !node.node.status.allocatable.has(own.name())) {
            reject(Reason::Device(DeviceFault::Unlisted(unlisted.name().into())));
        } else if let Err(reason) = self.allocate(node.info) {
            reject(reason);
        }
        for claim in &self.allocated {
            let selector = claim.status.allocation.as_ref().and_then(|allocation| allocation.node_selector.as_ref());
            if selector.is_some_and(|selector| !selector.matches(&node.node)) {
                reject(Reason::Device(DeviceFault::AllocatedElsewhere(Arc::clone(claim))));
            } else if claim
                .results()
                .any(|own| own.binding_failure_conditions.iter().any(|bad| claim.reports(own, bad)))
            {
                reject(Reason::Device(DeviceFault::BindingFailed(claim.metadata.key())));
            }
        }
    }

    fn reserve(&self, node: &NodeInfo, placement: &mut Placement) {
        placement.devices.extend(self.allocate(node).into_iter().flat_map(|solution| solution.devices));
    }
}

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let claims = context.features.has(Feature::DeviceScoring).then(|| Claims::of(context).ok().flatten())??;
    let preference = |node: &&NodeInfo| {
        let solution = claims.allocate(node).unwrap_or_default();
        let settled =
            claims.allocated.iter().filter(|_| !solution.devices.is_empty()).flat_map(|claim| chosen_ranks(claim));
        solution
            .alternatives
            .iter()
            .copied()
            .chain(settled)
            .map(|rank| MAX_ALTERNATIVES - i64::try_from(rank).unwrap_or(MAX_ALTERNATIVES))
            .sum()
    };
    Some(relative_to_largest(nodes.iter().map(preference).collect()))
}

/// For each of an allocated claim's requests that has alternatives, the position of the one that it got.
fn chosen_ranks(claim: &ResourceClaim) -> impl Iterator<Item = usize> {
    claim.spec.devices.requests.iter().filter_map(|request| {
        let is_chosen = |ask: &DeviceAsk| {
            claim.results().any(|result| result.request.split_once('/') == Some((&request.name, &ask.name)))
        };
        request.first_available.iter().position(is_chosen)
    })
}

fn reads(cluster: &Cluster, pod: &Pod) -> Vec<(Kind, Reliance)> {
    let requested = pod.spec.all_containers().flat_map(|container| container.resources.requests.keys());
    let mut backable = requested
        .filter_map(Resource::parse)
        .filter(|resource| {
            matches!(resource, Resource::Scalar(_)) && cluster.features().has(Feature::DevicesBackExtendedResources)
        })
        .peekable();
    let may_be_backed = backable.peek().is_some();
    if !pod.spec.resource_claims.is_empty() || backable.any(|resource| class_backing(cluster, &resource).is_some()) {
        let essential = Reliance::Essential { when_missing: &["claim", "device class"] };
        let rules =
            cluster.features().has(Feature::DeviceTaintRules).then_some((Kind::DeviceTaintRule, Reliance::Optional));
        [Kind::ResourceClaim, Kind::DeviceClass, Kind::ResourceSlice]
            .map(|kind| (kind, essential))
            .into_iter()
            .chain(rules)
            .collect()
    } else if may_be_backed {
        vec![(Kind::DeviceClass, Reliance::Optional)]
    } else {
        Vec::new()
    }
}
