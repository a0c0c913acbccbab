//! Candidates that ask for less.

use std::sync::Arc;

use itertools::Itertools;

use crate::engine::Reason;
use crate::fixes::amounts::{request, round};
use crate::fixes::blockers::{self, Blocker, NearMiss};
use crate::fixes::candidate::{Candidate, both_ways};
use crate::fixes::case::{Case, FilterFailure};
use crate::fixes::impact::Impact;
use crate::fixes::remedies::used;
use crate::model::{Container, Pod, PodSpec, Quantity, Resource, peak};
use crate::simulation::{Amount, Edit};

pub struct Lack<'a> {
    pub resource: &'a Resource,
    pub request: i64,
    pub free: i64,
}

pub fn lacks<'a>(case: &'a Case<'_>, index: usize, blocker: &Blocker<'_>) -> Vec<Lack<'a>> {
    let lack = |reason: &'a Reason| match reason {
        Reason::Short { resource, request, free, .. } if blockers::blocker(reason) == *blocker => {
            Some(Lack { resource, request: *request, free: *free })
        }
        _ => None,
    };
    case.reasons(index).filter_map(lack).collect()
}

/// Those that get by with less of all that the nearest node lacks.
pub fn lowering(failure: &FilterFailure<'_>) -> Vec<Candidate> {
    let FilterFailure { case, group, blocker, .. } = *failure;
    let lacking = lacks(case, group.nodes[0], blocker);
    lacking.iter().map(|lack| lowered(case, group, lack)).reduce(both_ways).unwrap_or_default()
}

/// The largest requests at which the waiting pods fit the group's nodes: packed, and one to a node.
fn lowered(case: &Case<'_>, group: &NearMiss<'_>, lack: &Lack<'_>) -> Vec<Candidate> {
    let Lack { resource, request: asked, .. } = *lack;
    // A program that asks for eight devices doesn't run on fewer.
    if matches!(resource, Resource::Scalar(_) | Resource::Pods) {
        return Vec::new();
    }
    let pods = case.waiting.len();
    let free = group.nodes.iter().map(|index| case.node(*index).free(resource)).k_largest(pods).collect_vec();
    let shares = free.iter().flat_map(|free| (1..).take(pods.min(100)).map(move |parts| free / parts));
    let packed = shares.k_largest(pods).last();
    // A little is left over, so that the next agent or sidecar doesn't strand the pod again.
    let totals = packed.into_iter().chain(free.get(pods - 1).copied()).map(|total| total - total / 50).dedup();
    let spec = &case.pod.spec;
    let is_for_init = |amount: &Amount| {
        spec.init_containers.iter().any(|init| !init.is_sidecar() && amount.container.as_ref() == Some(&init.name))
    };
    // Without a figure for its usage, a request that a node could hold is taken to be roughly what it needs.
    let least_by_guess = if group.blockers.contains(&Blocker::Size(resource)) { 0 } else { asked / 4 };
    let candidate = |total: i64| {
        let amounts = trimmed(spec, resource, asked - total)?;
        let impact = match resource {
            _ if !amounts.iter().all(|amount| covers_usage(case, amount).unwrap_or(total >= least_by_guess)) => {
                return None;
            }
            // An init container that gets less cpu merely takes longer.
            Resource::Cpu if amounts.iter().all(is_for_init) => Impact::Brief,
            _ if total >= asked / 2 => Impact::Tighter,
            _ => Impact::Disruptive,
        };
        Some(case.edit(impact, within_ratio(case, amounts)))
    };
    let totals = totals.filter(|total| *total > 0 && *total < asked && *total >= asked / 20);
    let tempting = shrink_the_app(case, resource).filter(|_| group.blockers.len() == 1);
    as_running(case, resource).into_iter().chain(totals.filter_map(candidate)).chain(tempting).collect()
}

/// What the workload's running pods get by with, where a later change has raised it.
fn as_running(case: &Case<'_>, resource: &Resource) -> Option<Candidate> {
    let is_alike = |other: &&Arc<Pod>| {
        let role = |pod: &Pod| case.cluster.custom_workload(case.workload)?.role_of(&pod.labels).map(|role| &role.name);
        other.ready && !other.is_terminating() && role(other) == role(case.pod)
    };
    let running = case.cluster.pods_of(case.workload).filter(is_alike).max_by_key(|other| other.created)?;
    let lower = case.pod.spec.all_containers().filter_map(|container| {
        let earlier = *running.spec.container(&container.name)?.resources.requests.get(resource.name())?;
        (earlier < asked(container, resource)).then(|| request(container, resource, resource.amount_of(earlier)))
    });
    let amounts = lower.collect_vec();
    (!amounts.is_empty()).then(|| case.edit(Impact::Routine, within_ratio(case, amounts)).tempting())
}

/// With a tenth to spare.
fn covers_usage(case: &Case<'_>, amount: &Amount) -> Option<bool> {
    used(case.cluster, case.workload, amount).map(|used| amount.quantity.as_f64() >= used.as_f64() * 1.1)
}

/// The requests, with each limit that a LimitRange would find too far above its request.
fn within_ratio(case: &Case<'_>, requests: Vec<Amount>) -> Edit {
    let limit = |request: &Amount| {
        let rules = case
            .cluster
            .objects()
            .limit_ranges
            .in_namespace(case.pod.namespace())
            .flat_map(|range| range.container_rules());
        let ratio = rules.filter_map(|rule| rule.max_limit_request_ratio.get(&request.resource)).min()?;
        let resource = Resource::parse(&request.resource)?;
        let most = round(&resource, resource.amount_of(request.quantity.times(*ratio)));
        let limit =
            Amount { is_limit: true, quantity: resource.quantity_of(most).max(request.quantity), ..request.clone() };
        (limit.in_spec(&case.pod.spec)? > request.quantity.times(*ratio)).then_some(limit)
    };
    let limits = requests.iter().filter_map(limit).collect_vec();
    Edit::Resources([requests, limits].concat())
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
        let amount = |container: &Container| resource.amount_of(now(container));
        // Cutting a small sidecar gains little, and may starve it.
        let steady = spec.containers.iter().chain(spec.sidecars());
        let large = steady.filter(|container| amount(container) >= (goal + excess) / 10).collect_vec();
        let largest = top.init.or_else(|| large.iter().copied().max_by_key(|container| now(container)))?;
        let left = amount(largest) - excess;
        // Too deep a cut for one container is shared.
        let cut = if left >= excess || top.init.is_some() { vec![largest] } else { large };
        let whole = cut.iter().map(|container| i128::from(amount(container))).sum::<i128>().max(1);
        let share = |container| {
            let exact = i128::from(amount(container)) * (whole - i128::from(excess)) / whole;
            (exact > 0).then(|| request(container, resource, round(resource, exact as i64)))
        };
        let shares: Vec<Amount> = cut.into_iter().map(share).collect::<Option<_>>()?;
        amounts.extend(shares);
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
