//! Candidates that ask for less.

use itertools::Itertools;

use crate::engine::Reason;
use crate::fixes::blockers::{self, Blocker, NearMiss};
use crate::fixes::candidate::{Candidate, both_ways};
use crate::fixes::case::{Case, FilterFailure};
use crate::fixes::impact::Impact;
use crate::model::{Container, PodSpec, Quantity, Resource, peak};
use crate::simulation::{Amount, Edit};

pub const MI: i64 = 1 << 20;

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

pub fn request(container: &Container, resource: &Resource, amount: i64) -> Amount {
    Amount {
        container: Some(container.name.clone()),
        is_limit: false,
        resource: resource.name().into(),
        quantity: resource.quantity_of(amount),
    }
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
