//! Candidates for a node that is short of something: asking for less, or having other pods leave.

use std::sync::Arc;

use itertools::Itertools;

use super::blockers::{self, Blocker, NearMiss};
use super::candidates::{Candidate, Case, both_ways};
use super::remedy::{Impact, Remedy};
use crate::cluster::{NodeInfo, PodInfo};
use crate::engine::Reason;
use crate::model::{Container, ControllerType, Pod, PodSpec, Quantity, Resource, Text, peak};
use crate::simulation::{Amount, Edit, eviction_denial};

const MI: i64 = 1 << 20;
const NODES_TO_CLEAR: usize = 3;
const MAX_MOVED: usize = 4;

struct Lack<'a> {
    resource: &'a Resource,
    request: i64,
    free: i64,
}

fn lacks<'a>(case: &'a Case<'_>, index: usize, blocker: &Blocker<'_>) -> Vec<Lack<'a>> {
    let lack = |reason: &'a Reason| match reason {
        Reason::Short { resource, request, free, .. } if blockers::blocker(reason) == *blocker => {
            Some(Lack { resource, request: *request, free: *free })
        }
        _ => None,
    };
    case.reasons(index).filter_map(lack).collect()
}

pub fn make_room(case: &Case<'_>, group: &NearMiss<'_>, blocker: &Blocker<'_>) -> Vec<Candidate> {
    let (node, lacking) = (case.node(group.nodes[0]), lacks(case, group.nodes[0], blocker));
    let mut all = Vec::new();
    if *blocker == Blocker::Room {
        // With other blockers, the remedies for those are aimed at the first node.
        for index in group.nodes.iter().take(if group.blockers.len() == 1 { NODES_TO_CLEAR } else { 1 }) {
            all.extend(moves(case, case.node(*index), &lacks(case, *index, blocker)));
        }
        all.extend(outrank(case, node));
    } else if let Some(Lack { resource, request, .. }) = lacking.first() {
        all.extend(slip(case, resource).or_else(|| advertise(case, group, resource, *request)));
    }
    if all.iter().all(|candidate| candidate.impact > Impact::Correction) {
        all.extend(lacking.iter().map(|lack| lowered(case, group, lack)).reduce(both_ways).unwrap_or_default());
    }
    all
}

/// Has the pods leave the node, if their controllers would bring them back elsewhere.
pub fn clear_away(case: &Case<'_>, node: &NodeInfo, pods: &[&Arc<Pod>]) -> Option<Candidate> {
    vacate(case, node, pods, None)
}

fn vacate(case: &Case<'_>, node: &NodeInfo, pods: &[&Arc<Pod>], frees: Option<(Resource, i64)>) -> Option<Candidate> {
    let owned = pods.iter().map(|pod| Arc::clone(pod)).collect_vec();
    if pods.iter().all(|pod| pod.is_terminating()) {
        return Some(Candidate::new(Impact::Concession, Remedy::ForceDelete(owned)));
    }
    if !pods.iter().all(|pod| is_movable(case, pod)) {
        return None;
    }
    let is_stateful = |pod: &&Arc<Pod>| pod.is_managed_by(ControllerType::StatefulSet) || pod.claims().next().is_some();
    let impact = if pods.iter().any(is_stateful) { Impact::Concession } else { Impact::Brief };
    let candidate = Candidate::new(impact, Remedy::Move { node: node.node.clone(), pods: owned, frees });
    Some(if pods.iter().any(|pod| eviction_denial(case.cluster, pod).is_some()) {
        candidate.tempting()
    } else {
        candidate
    })
}

fn is_movable(case: &Case<'_>, pod: &Pod) -> bool {
    let is_replaced = pod.is_managed_by(ControllerType::ReplicaSet) || pod.is_managed_by(ControllerType::StatefulSet);
    is_replaced && !pod.is_terminating() && !case.is_own(pod)
}

fn moves(case: &Case<'_>, node: &NodeInfo, lacking: &[Lack<'_>]) -> Vec<Candidate> {
    let frees = |pods: &[&PodInfo], lack: &Lack<'_>| {
        pods.iter().fold(0_i64, |sum, pod| sum.saturating_add(pod.resources.requests.get(lack.resource)))
    };
    let is_enough =
        |pods: &[&PodInfo]| lacking.iter().all(|lack| frees(pods, lack).saturating_add(lack.free) >= lack.request);
    let size = |pod_info: &&PodInfo| {
        lacking
            .iter()
            .map(|lack| frees(&[pod_info], lack).saturating_mul(1000) / lack.request)
            .fold(0, i64::saturating_add)
    };
    let clear = |pods: &[&PodInfo]| {
        let amount = lacking
            .iter()
            .find(|lack| *lack.resource != Resource::Pods)
            .map(|lack| (lack.resource.clone(), frees(pods, lack)));
        vacate(case, node, &pods.iter().map(|pod_info| &pod_info.pod).collect_vec(), amount)
    };

    let leaving = node.pod_infos().iter().filter(|pod_info| pod_info.pod.is_terminating()).collect_vec();
    let forced = (!leaving.is_empty() && is_enough(&leaving)).then(|| clear(&leaving)).flatten();
    let movable =
        node.pod_infos().iter().filter(|pod_info| is_movable(case, &pod_info.pod)).sorted_by_key(size).collect_vec();
    let singles = movable.iter().filter(|pod_info| is_enough(&[pod_info])).unique_by(|pod_info| &pod_info.pod.owner);
    let mut all = singles
        .take(4)
        .filter_map(|pod_info| clear(&[pod_info]))
        .sorted_by_key(|candidate| candidate.impact)
        .take(3)
        .collect_vec();

    // Several small pods may find room elsewhere where one large one doesn't.
    let small = movable
        .iter()
        .rev()
        .filter(|pod_info| !is_enough(&[pod_info]) && eviction_denial(case.cluster, &pod_info.pod).is_none());
    let small = small.take(MAX_MOVED).copied().collect_vec();
    all.extend((2..=small.len()).find(|count| is_enough(&small[..*count])).and_then(|count| clear(&small[..count])));
    forced.into_iter().chain(all).collect()
}

/// The lowest class that lets the pod preempt on the node.
fn outrank(case: &Case<'_>, node: &NodeInfo) -> Option<Candidate> {
    let floor = node.totals.lowest_priority.max(case.pod.priority());
    let classes = case.cluster.objects().priority_classes.iter();
    let own = classes
        .filter(|class| class.value > floor && !class.metadata.name.starts_with("system-"))
        .min_by_key(|class| class.value);
    let for_agents =
        (case.workload.controller_type() == ControllerType::DaemonSet).then(|| Text::constant("system-node-critical"));
    let class = own.map(|class| class.metadata.name.clone()).or(for_agents)?;
    Some(case.edit(Impact::Disruptive, Edit::Priority(class)))
}

/// Cores that were meant as millicores, or gibibytes as mebibytes.
fn slip(case: &Case<'_>, resource: &Resource) -> Option<Candidate> {
    let (unit, meant, least) = match resource {
        Resource::Cpu => (1000, 1, 50),
        Resource::Memory => (1024 * MI, MI, 128),
        _ => return None,
    };
    let largest = case.cluster.nodes().iter().map(|node| node.allocatable.get(resource)).max()?;
    let corrected = |container: &Container, is_limit| {
        let list = if is_limit { &container.resources.limits } else { &container.resources.requests };
        let amount = resource.amount_of(*list.get(resource.name())?);
        let is_slip = amount % unit == 0 && amount / unit >= least && amount / 2 > largest;
        is_slip.then(|| Amount { is_limit, ..request(container, resource, amount / unit * meant) })
    };
    let amounts = case
        .pod
        .spec
        .all_containers()
        .flat_map(|container| [false, true].map(|is_limit| corrected(container, is_limit)));
    let amounts = amounts.flatten().collect_vec();
    (!amounts.is_empty()).then(|| case.edit(Impact::Correction, Edit::Resources(amounts)))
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
            Remedy::Advertise { node: node.name().clone(), resource: resource.clone(), amount: request, plugin },
        )
    };
    let nodes = group.nodes.iter().map(|index| case.node(*index)).filter(has_it).take(case.waiting.len());
    nodes.map(offer).reduce(|all, next| all.and(&next))
}

fn request(container: &Container, resource: &Resource, amount: i64) -> Amount {
    Amount {
        container: Some(container.name.clone()),
        is_limit: false,
        resource: resource.name().into(),
        quantity: resource.quantity_of(amount),
    }
}

/// The largest requests at which the waiting pods fit the group's nodes: packed, and one to a node.
fn lowered(case: &Case<'_>, group: &NearMiss<'_>, lack: &Lack<'_>) -> Vec<Candidate> {
    let Lack { resource, request: asked, .. } = *lack;
    let pods = case.waiting.len();
    let free = group.nodes.iter().map(|index| case.node(*index).free(resource)).k_largest(pods).collect_vec();
    let shares = free.iter().flat_map(|free| (1..).take(pods.min(100)).map(move |parts| free / parts));
    let packed = shares.k_largest(pods).last();
    let rounded = |amount: i64| if resource.is_bytes() { amount / MI * MI } else { amount };
    let totals = packed.into_iter().chain(free.get(pods - 1).copied()).map(rounded).dedup();
    let spec = &case.pod.spec;
    let is_for_init = |amount: &Amount| {
        spec.init_containers.iter().any(|init| !init.is_sidecar() && amount.container.as_ref() == Some(&init.name))
    };
    let candidate = |total: i64| {
        let amounts = trimmed(spec, resource, asked - total)?;
        let impact = match resource {
            Resource::Scalar(_) => Impact::LastResort,
            // An init container that gets less cpu merely takes longer.
            Resource::Cpu if amounts.iter().all(is_for_init) => Impact::Brief,
            _ if total >= asked / 2 => Impact::Tighter,
            _ => Impact::Disruptive,
        };
        Some(case.edit(impact, Edit::Resources(amounts)))
    };
    let totals =
        totals.filter(|total| *total > 0 && *total < asked && *total >= asked / 20 && *resource != Resource::Pods);
    totals.filter_map(candidate).chain(shrink_the_app(case, resource).filter(|_| group.blockers.len() == 1)).collect()
}

fn asked(container: &Container, resource: &Resource) -> Quantity {
    container.resources.requests.get(resource.name()).copied().unwrap_or_default()
}

/// Takes `cut` off the pod's peak, from the container that asks for most at that moment.
fn trimmed(spec: &PodSpec, resource: &Resource, cut: i64) -> Option<Vec<Amount>> {
    let mut amounts: Vec<Amount> = Vec::new();
    let goal = resource.amount_of(peak(spec, |container, _| asked(container, resource)).amount) - cut;
    // Overhead or pod-level resources can make up more of the request than the containers do.
    if goal <= 0 {
        return None;
    }
    for _ in 0..=spec.all_containers().count() {
        let now = |container: &Container| {
            let changed = amounts.iter().rfind(|amount| amount.container.as_ref() == Some(&container.name));
            changed.map_or_else(|| asked(container, resource), |amount| amount.quantity)
        };
        let top = peak(spec, |container, _| now(container));
        let excess = resource.amount_of(top.amount) - goal;
        if excess <= 0 {
            return Some(amounts);
        }
        let steady = || spec.containers.iter().chain(spec.sidecars());
        let largest = top.init.or_else(|| steady().max_by_key(|container| now(container)))?;
        let left = resource.amount_of(now(largest)) - excess;
        if left >= excess || top.init.is_some() || steady().count() == 1 {
            amounts.push(request(largest, resource, Some(left).filter(|left| *left > 0)?));
        } else {
            // Too deep a cut for one container is shared among all.
            let unit = if resource.is_bytes() { MI } else { 1 };
            let share = |container| {
                (i128::from(resource.amount_of(now(container))) * i128::from(goal) / i128::from(goal + excess)) as i64
                    / unit
                    * unit
            };
            let shares = steady()
                .filter(|container| share(container) > 0)
                .map(|container| request(container, resource, share(container)))
                .collect_vec();
            amounts.extend(shares);
        }
    }
    None
}

/// What one would try first, though an init container sets the request.
fn shrink_the_app(case: &Case<'_>, resource: &Resource) -> Option<Candidate> {
    let spec = &case.pod.spec;
    peak(spec, |container, _| asked(container, resource)).init?;
    let app = spec.containers.iter().max_by_key(|container| asked(container, resource))?;
    let half = resource.amount_of(asked(app, resource)) / 2;
    (half > 0).then(|| case.edit(Impact::Tighter, Edit::Resources(vec![request(app, resource, half)])).tempting())
}
