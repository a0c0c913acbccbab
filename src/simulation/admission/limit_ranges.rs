//! The bounds that LimitRanges set for containers, pods and claims.

use crate::cluster::Cluster;
use crate::model::{Container, LimitRule, Pod, PodSpec, Pvc, Quantity, Requirements, ResourceList, Text, peak};
use crate::simulation::refusal::{Bounded, Breach, Refusal};

pub fn check_pod(cluster: &Cluster, pod: &Pod) -> Result<(), Refusal> {
    check(cluster, pod.namespace(), |rule| match rule.scope.as_str() {
        "Container" => pod.spec.all_containers().find_map(|container| {
            breach(rule, &container.resources).map(|found| (Bounded::Container(container.name.clone()), found))
        }),
        "Pod" => breach(rule, &totals(&pod.spec)).map(|found| (Bounded::Pod, found)),
        _ => None,
    })
}

pub fn check_claim(cluster: &Cluster, claim: &Pvc) -> Result<(), Refusal> {
    // A claim has no limit, so both bounds are on its request.
    let size = &claim.spec.resources.requests;
    let amounts = Requirements { requests: size.clone(), limits: size.clone() };
    check(cluster, &claim.metadata.namespace, |rule| {
        let found = breach(rule, &amounts).filter(|_| rule.scope == "PersistentVolumeClaim")?;
        Some((Bounded::Claim(claim.metadata.name.clone()), found))
    })
}

fn check(
    cluster: &Cluster,
    namespace: &Text,
    fault: impl Fn(&LimitRule) -> Option<(Bounded, (Text, Breach))>,
) -> Result<(), Refusal> {
    for range in cluster.objects().limit_ranges.in_namespace(namespace) {
        if let Some((subject, (resource, breach))) = range.spec.limits.iter().find_map(&fault) {
            return Err(Refusal::OutOfRange {
                range: range.metadata.name.clone(),
                subject,
                resource,
                breach: breach.into(),
            });
        }
    }
    Ok(())
}

/// With the resource that it is about.
fn breach(rule: &LimitRule, amounts: &Requirements) -> Option<(Text, Breach)> {
    let first = |bounds: &ResourceList, test: fn(Option<Quantity>, Option<Quantity>, Quantity) -> Option<Breach>| {
        bounds.iter().find_map(|(resource, bound)| {
            let found = test(amounts.requests.get(resource).copied(), amounts.limits.get(resource).copied(), *bound)?;
            Some((resource.clone(), found))
        })
    };
    first(&rule.min, below_min)
        .or_else(|| first(&rule.max, above_max))
        .or_else(|| first(&rule.max_limit_request_ratio, above_ratio))
}

fn below_min(request: Option<Quantity>, limit: Option<Quantity>, bound: Quantity) -> Option<Breach> {
    let Some(request) = request else { return Some(Breach::Unset("request")) };
    let amount = request.min(limit.unwrap_or(request));
    (amount < bound).then_some(Breach::Beyond { amount, bound })
}

fn above_max(request: Option<Quantity>, limit: Option<Quantity>, bound: Quantity) -> Option<Breach> {
    let Some(limit) = limit else { return Some(Breach::Unset("limit")) };
    let amount = limit.max(request.unwrap_or(limit));
    (amount > bound).then_some(Breach::Beyond { amount, bound })
}

fn above_ratio(request: Option<Quantity>, limit: Option<Quantity>, max: Quantity) -> Option<Breach> {
    let above_zero = |amount: Option<Quantity>| amount.filter(|amount| *amount > Quantity::ZERO);
    let Some(request) = above_zero(request) else { return Some(Breach::Unset("request")) };
    let Some(limit) = above_zero(limit) else { return Some(Breach::Unset("limit")) };
    (limit > request.times(max)).then_some(Breach::Ratio { request, limit, max })
}

/// A pod has an amount if any of its containers has one.
fn totals(spec: &PodSpec) -> Requirements {
    let total = |list: fn(&Requirements) -> &ResourceList| {
        let sum = |resource: &Text| {
            let amount =
                |container: &Container, _| list(&container.resources).get(resource).copied().unwrap_or_default();
            (resource.clone(), peak(spec, amount).amount)
        };
        let named = spec.all_containers().flat_map(|container| list(&container.resources).keys());
        list(&spec.resources).or(&named.map(sum).collect())
    };
    Requirements { requests: total(|amounts| &amounts.requests), limits: total(|amounts| &amounts.limits) }
}
