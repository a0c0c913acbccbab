//! Why a pod's requests don't fit.

use itertools::Itertools;

use super::funnel::{Judged, distance, names};
use super::{Note, Obstacle, Stage};
use crate::analysis::NodeSet;
use crate::cluster::NodeInfo;
use crate::engine::{Context, Reason};
use crate::model::{Container, Pod, Quantity, Resource, Resources, Text, peak, pod_level};

/// One resource on one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub node: Text,
    pub resource: Resource,
    pub request: i64,
    /// Negative on an overcommitted node.
    pub free: i64,
    pub allocatable: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Room {
    pub nodes: NodeSet,
    /// What the nearest of them lacks. Never empty.
    pub nearest: Vec<Shortfall>,
    /// The resources that all of them lack. Empty if some lack one and some another.
    pub lacking_everywhere: Vec<Resource>,
    pub lacking_somewhere: Vec<Resource>,
    /// What is unrequested on all of them together, if that would be enough.
    pub scattered: Option<i64>,
    /// How much of the nearest node's first lacking resource is really in use, in percent.
    pub used_percent: Option<i64>,
}

/// A request that would be reasonable in another unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub container: Text,
    pub written: Quantity,
    pub meant: Quantity,
    /// Its limit, if that is in the same unit.
    pub limit: Option<Quantity>,
}

fn shortfalls<'a>(judged: Judged<'a>) -> impl Iterator<Item = Shortfall> + 'a {
    judged.reasons().filter_map(move |reason| match reason {
        Reason::Short { resource, request, free, allocatable } => Some(Shortfall {
            node: judged.node.name().clone(),
            resource: resource.clone(),
            request: *request,
            free: *free,
            allocatable: *allocatable,
        }),
        _ => None,
    })
}

fn lacks(judged: &Judged<'_>, wanted: &Resource) -> bool {
    judged.reasons().any(|reason| matches!(reason, Reason::Short { resource, .. } if resource == wanted))
}

pub(super) fn no_room(context: &Context<'_>, last: &[Judged<'_>]) -> Option<Room> {
    let requested = || context.demand.requests.iter().map(|(resource, _)| resource);
    let lacking_everywhere =
        requested().filter(|resource| last.iter().all(|judged| lacks(judged, resource))).collect_vec();
    let closest = last.iter().min_by_key(|judged| distance(judged.rejections))?;
    let nearest =
        shortfalls(*closest).sorted_by_key(|short| !lacking_everywhere.contains(&short.resource)).collect_vec();
    let Shortfall { resource, request, allocatable, .. } = nearest.first()?;
    let total = last.iter().fold(0_i64, |sum, judged| sum.saturating_add(judged.node.free(resource)));
    let used = context
        .cluster
        .objects()
        .node_metrics
        .named(closest.node.name())
        .map(|metrics| Resources::from(&metrics.usage).get(resource));
    Some(Room {
        nodes: names(last),
        scattered: (total >= *request && lacking_everywhere.contains(resource)).then_some(total),
        used_percent: used.filter(|used| *used > 0).and_then(|used| used.checked_mul(100)?.checked_div(*allocatable)),
        lacking_somewhere: requested().filter(|resource| last.iter().any(|judged| lacks(judged, resource))).collect(),
        lacking_everywhere,
        nearest,
    })
}

pub(super) fn too_large(context: &Context<'_>, last: &[Judged<'_>], all: &[Judged<'_>]) -> Option<Obstacle> {
    let exceeds = |nodes: &[Judged<'_>], (resource, request): &(Resource, i64)| {
        nodes.iter().all(|judged| *request > judged.node.allocatable.get(resource))
    };
    let demand = context.demand.requests.iter().find(|demand| exceeds(last, demand))?;
    let largest = last.iter().rev().max_by_key(|judged| judged.node.allocatable.get(&demand.0))?;
    let shortfall = shortfalls(*largest).find(|short| short.resource == demand.0)?;
    let slip = context.pod.spec.all_containers().find_map(|container| slip(container, &shortfall));
    Some(Obstacle::TooLarge { of_any_node: exceeds(all, &demand), slip, shortfall })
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
    let plausible = if *resource == Resource::Cpu { 10 } else { 16 << 20 }..=largest.allocatable;
    let is_slip = amount % factor == 0 && amount / 2 > largest.allocatable && plausible.contains(&(amount / factor));
    let limit = container.resources.limits.get(resource.name()).copied();
    is_slip.then(|| Slip {
        container: container.name.clone(),
        written,
        meant: resource.quantity_of(amount / factor),
        limit,
    })
}

pub(super) fn not_advertised(context: &Context<'_>, resource: &Resource) -> Obstacle {
    let cluster = context.cluster;
    // Vendors label and taint their machines under the resource's own domain or name.
    let (domain, name) = resource.name().split_once('/').unwrap_or((resource.name(), resource.name()));
    let hints_at_it = |key: &Text| {
        key.contains(domain) || key.to_lowercase().contains(name) || (name == "gpu" && key.ends_with("accelerator"))
    };
    let looks_equipped = |node: &&NodeInfo| {
        node.node.status.allocatable.has(resource.name())
            || node.labels().keys().chain(node.node.spec.taints.iter().map(|taint| &taint.key)).any(hints_at_it)
    };
    let equipped = cluster.nodes().iter().map(|node| &**node).filter(looks_equipped).collect_vec();
    let vendor = domain.split('.').next().unwrap_or(domain);
    let failing = |pod: &Pod| {
        let related = ["plugin", "driver", vendor, name].iter().any(|word| pod.name().contains(word));
        let trouble = pod
            .notes()
            .unfinished
            .iter()
            .find(|container| !container.reason.is_empty())
            .filter(|_| related && pod.is_owned_by("DaemonSet"))?;
        Some((cluster.workload_of(pod), trouble.reason.clone()))
    };
    let plugin = equipped.iter().flat_map(|node| node.residents()).find_map(|resident| failing(&resident.pod));
    Obstacle::NotAdvertised {
        resource: resource.clone(),
        labelled: equipped.iter().map(|node| node.name()).collect(),
        plugin,
    }
}

/// Says so if the request that doesn't fit is more than the app's containers show.
pub(super) fn request_note(context: &Context<'_>, obstacle: &Obstacle) -> Option<Note> {
    let resource = match obstacle {
        Obstacle::NoRoom(room) => &room.nearest.first()?.resource,
        Obstacle::TooLarge { shortfall, slip: None, .. } => &shortfall.resource,
        Obstacle::Rejected(Stage::Size, groups) => match &groups.first()?.reason {
            Reason::Short { resource, .. } => resource,
            _ => return None,
        },
        _ => return None,
    };
    let spec = &context.pod.spec;
    let request = |container: &Container| container.resources.requests.get(resource.name()).copied();
    let init = peak(spec, |container, _| request(container).unwrap_or_default()).init;
    let Some(init) = init.filter(|_| pod_level(&spec.resources.requests, resource, context.features).is_none()) else {
        return spec
            .overhead
            .get(resource.name())
            .map(|amount| Note::Overhead { resource: resource.clone(), amount: *amount });
    };
    let before = spec
        .init_containers
        .iter()
        .take_while(|container| container.name != init.name)
        .filter(|container| container.is_sidecar());
    Some(Note::InitPeak {
        resource: resource.clone(),
        container: init.name.clone(),
        own: request(init).unwrap_or_default(),
        from_limit: request(init) == init.resources.limits.get(resource.name()).copied(),
        sidecars: before.filter_map(|sidecar| Some((sidecar.name.clone(), request(sidecar)?))).collect(),
    })
}
