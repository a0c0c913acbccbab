//! What a pod's request is made of, and why it may be larger than anyone meant.

use itertools::Itertools;

use super::room::{Shortfall, shortfalls};
use super::root_cause::{Obstacle, Remark};
use super::stage::Stage;
use super::stages::RejectedNode;
use crate::engine::{Context, Reason};
use crate::model::{Container, LimitRule, Quantity, Resource, Text, peak, pod_level};

/// A request that would be reasonable in another unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub container: Text,
    pub written: Quantity,
    pub meant: Quantity,
    /// Its limit, if that is in the same unit.
    pub limit: Option<Quantity>,
}

pub fn too_large(context: &Context<'_>, last: &[RejectedNode<'_>], all: &[RejectedNode<'_>]) -> Option<Obstacle> {
    let exceeds = |nodes: &[RejectedNode<'_>], (resource, request): &(Resource, i64)| {
        nodes.iter().all(|judged| *request > judged.allocatable(resource))
    };
    let resources = context.resources.requests.iter().find(|resources| exceeds(last, resources))?;
    let of_any_node = exceeds(all, &resources);
    let compared = if of_any_node { all } else { last };
    let largest = compared.iter().rev().max_by_key(|judged| judged.allocatable(&resources.0))?;
    let shortfall = shortfalls(*largest).find(|short| short.resource == resources.0)?;
    // A request that some node could hold is no slip.
    let mut containers = context.pod.spec.all_containers().filter(|_| of_any_node);
    Some(Obstacle::TooLarge { of_any_node, slip: containers.find_map(|own| slip(own, &shortfall)), shortfall })
}

/// Cores for millicores, or Gi for Mi: far beyond the largest node, and unremarkable a thousand times smaller.
fn slip(container: &Container, largest: &Shortfall) -> Option<Slip> {
    let resource = &largest.resource;
    let written = *container.resources.requests.get(resource.name())?;
    let amount = resource.amount_of(written);
    let factor = match resource {
        Resource::Cpu => 1000,
        _ if !resource.is_bytes() => return None,
        _ if amount % (1 << 30) == 0 => 1024,
        _ => 1000,
    };
    // Below these, the amount as written is one that people do ask of a large machine.
    let least = if *resource == Resource::Cpu { 50 } else { 100 << 20 };
    let plausible = least..=largest.allocatable;
    let is_slip = amount % factor == 0 && amount / 2 > largest.allocatable && plausible.contains(&(amount / factor));
    let limit = container.resources.limits.get(resource.name()).copied();
    is_slip.then(|| Slip {
        container: container.name.clone(),
        written,
        meant: resource.quantity_of(amount / factor),
        limit,
    })
}

/// Where the request that doesn't fit comes from, unless that is simply the pod's one container.
pub fn makeup(context: &Context<'_>, obstacle: &Obstacle) -> Option<Remark> {
    let (resource, room) = match obstacle {
        Obstacle::NoRoom(room) => room.nearest.first().map(|short| (&short.resource, short.free))?,
        Obstacle::TooLarge { shortfall, slip: None, .. } => (&shortfall.resource, shortfall.allocatable),
        Obstacle::Rejected(Stage::Size, groups) => match &groups.first()?.reason {
            Reason::Short { resource, allocatable, .. } => (resource, *allocatable),
            _ => return None,
        },
        _ => return None,
    };
    let spec = &context.pod.spec;
    let request = |container: &Container| container.resources.requests.get(resource.name()).copied();
    let part = |container: &Container| Some((container.name.clone(), request(container)?));
    let running = spec.containers.iter().chain(spec.sidecars()).filter_map(part).collect_vec();
    let overhead = spec.overhead.get(resource.name()).copied();

    if let Some(amount) = pod_level(&spec.resources.requests, resource, context.features) {
        return Some(Remark::PodLevel { resource: resource.clone(), amount });
    }
    if let Some(init) = peak(spec, |container, _| request(container).unwrap_or_default()).init {
        let before = spec.init_containers.iter().take_while(|container| container.name != init.name);
        let steady = running.iter().fold(overhead.unwrap_or_default(), |sum, (_, amount)| sum.plus(*amount));
        return Some(Remark::InitPeak {
            resource: resource.clone(),
            container: init.name.clone(),
            own: request(init).unwrap_or_default(),
            from_limit: request(init) == init.resources.limits.get(resource.name()).copied(),
            sidecars: before.filter(|container| container.is_sidecar()).filter_map(part).collect(),
            decisive: resource.amount_of(steady) <= room,
        });
    }
    let default_of = range_with_default(context, resource, &running);
    (running.len() > 1 || overhead.is_some() || default_of.is_some()).then(|| Remark::Parts {
        resource: resource.clone(),
        containers: running,
        overhead,
        default_of,
    })
}

/// A `LimitRange` whose default is just what one of the containers requests, and that amount.
fn range_with_default(
    context: &Context<'_>,
    resource: &Resource,
    requests: &[(Text, Quantity)],
) -> Option<(Text, Quantity)> {
    let default = |rule: &LimitRule| {
        let lists = [&rule.default_request, &rule.default, &rule.max];
        lists.into_iter().find_map(|list| list.get(resource.name())).copied().filter(|_| rule.scope == "Container")
    };
    context.cluster.objects().limit_ranges.in_namespace(context.pod.namespace()).find_map(|range| {
        let amount = range.spec.limits.iter().find_map(default)?;
        requests.iter().any(|(_, request)| *request == amount).then(|| (range.metadata.name.clone(), amount))
    })
}
