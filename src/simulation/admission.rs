//! The checks by which the API server refuses a pod: quotas, limit ranges and classes that don't exist.

use std::sync::Arc;

use itertools::Itertools;

use super::decision::{Note, Refusal};
use super::world::World;
use crate::cluster::Cluster;
use crate::model::{Object, Pod, PodResources, Quantity, Quota, Requirements, Resource, ResourceList, Text};

/// The resource behind one of a quota's entries, and whether the entry is about limits.
fn counted(entry: &str) -> Option<(Resource, bool)> {
    let name = entry.trim_start_matches("requests.").trim_start_matches("limits.");
    match entry {
        "count/pods" => Some((Resource::Pods, false)),
        _ if entry.contains('/') && name == entry => None,
        _ => Resource::parse(&name.into()).map(|resource| (resource, entry.starts_with("limits."))),
    }
}

fn usage(cluster: &Cluster, pod: &Pod, entry: &str) -> Quantity {
    let Some((resource, is_limit)) = counted(entry) else { return Quantity::ZERO };
    let resources = PodResources::incoming(&pod.spec, cluster.features());
    resource.quantity_of(if is_limit { resources.limits } else { resources.requests }.get(&resource))
}

fn in_scope(quota: &Quota, pod: &Pod) -> bool {
    let names_amounts =
        |lists: &Requirements| ["cpu", "memory"].iter().any(|name| lists.requests.has(name) || lists.limits.has(name));
    let best_effort = !pod.spec.all_containers().any(|container| names_amounts(&container.resources));
    quota.spec.scopes.iter().all(|scope| (*scope == "BestEffort") == best_effort)
}

/// Other scopes turn on fields that unpend doesn't keep.
fn is_understood(quota: &Quota) -> bool {
    quota.spec.scope_selector.is_none() && quota.spec.scopes.iter().all(|scope| scope.ends_with("BestEffort"))
}

/// A quota from a manifest has no status yet.
fn used(cluster: &Cluster, quota: &Quota, entry: &str) -> Quantity {
    quota.status.used.get(entry).copied().unwrap_or_else(|| {
        let pods = cluster.objects().pods.in_namespace(&quota.metadata.namespace);
        let pods = pods.filter(|pod| !pod.is_finished() && in_scope(quota, pod));
        pods.map(|pod| usage(cluster, pod, entry)).fold(Quantity::ZERO, Quantity::plus)
    })
}

fn quotas<'a>(cluster: &'a Cluster, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Quota>> {
    cluster.objects().quotas.in_namespace(pod.namespace()).filter(|quota| is_understood(quota) && in_scope(quota, pod))
}

/// How many more pods like this the quotas allow, and the entry that runs out first.
pub fn allowance(cluster: &Cluster, pod: &Pod) -> Option<(usize, Refusal)> {
    let of_entry = |quota: &Quota, entry: &Text, hard: Quantity| {
        let (resource, is_limit) = counted(entry)?;
        let names_it =
            |lists: &Requirements| if is_limit { &lists.limits } else { &lists.requests }.has(resource.name());
        let is_named =
            names_it(&pod.spec.resources) || pod.spec.all_containers().all(|container| names_it(&container.resources));
        let name = quota.metadata.name.clone();
        if matches!(resource, Resource::Cpu | Resource::Memory) && !is_named {
            return Some((0, Refusal::Unspecified { quota: name, resource: entry.clone() }));
        }
        let request = usage(cluster, pod, entry);
        let left = hard.minus(used(cluster, quota, entry)).max(Quantity::ZERO);
        let count = resource.amount_of(left).checked_div(resource.amount_of(request))?;
        Some((count.try_into().unwrap_or(0), Refusal::Quota { quota: name, resource: entry.clone(), request, left }))
    };
    let entries =
        quotas(cluster, pod).flat_map(|quota| quota.spec.hard.iter().map(move |(entry, hard)| (quota, entry, hard)));
    entries.filter_map(|(quota, entry, hard)| of_entry(quota, entry, *hard)).min_by_key(|(count, _)| *count)
}

fn out_of_range(cluster: &Cluster, pod: &Pod) -> Option<Refusal> {
    for range in cluster.objects().limit_ranges.in_namespace(pod.namespace()) {
        let rules = range.spec.limits.iter().filter(|rule| rule.scope == "Container");
        for (rule, container) in rules.cartesian_product(pod.spec.all_containers().collect_vec()) {
            let beyond = |bounds: &ResourceList, amounts: &ResourceList, side| {
                let (resource, bound, amount) = bounds
                    .iter()
                    .filter_map(|(resource, bound)| Some((resource, *bound, *amounts.get(resource)?)))
                    .find(|(_, bound, amount)| amount.cmp(bound) == side)?;
                let range = range.metadata.name.clone();
                let container = container.name.clone();
                Some(Refusal::OutOfRange { range, container, resource: resource.clone(), amount, bound })
            };
            let refusal = beyond(&rule.min, &container.resources.requests, std::cmp::Ordering::Less)
                .or_else(|| beyond(&rule.max, &container.resources.limits, std::cmp::Ordering::Greater));
            if refusal.is_some() {
                return refusal;
            }
        }
    }
    None
}

fn missing_class(pod: &Pod) -> Option<Refusal> {
    let name = pod.spec.priority_class_name.non_empty().filter(|_| pod.spec.priority.is_none())?;
    Some(Refusal::NoSuchClass { kind: "PriorityClass", name: name.clone() })
}

/// Charges the pod to its quotas, unless it is refused.
pub fn admit(world: &mut World, pod: &Pod) -> Result<(), Refusal> {
    let over_quota = || allowance(world.cluster(), pod).filter(|(count, _)| *count == 0).map(|(_, refusal)| refusal);
    if let Some(refusal) = missing_class(pod).or_else(|| out_of_range(world.cluster(), pod)).or_else(over_quota) {
        return Err(refusal);
    }
    let all = world.cluster().objects().quotas.in_namespace(pod.namespace());
    for key in all.filter(|quota| !is_understood(quota)).map(|quota| quota.metadata.key()).collect_vec() {
        world.note(Note::ScopedQuotaIgnored(key));
    }
    count_towards_quotas(world, pod, Quantity::plus);
    Ok(())
}

/// Called while the pod is still in the cluster.
pub fn refund_quota(world: &mut World, pod: &Pod) {
    if !pod.is_finished() {
        count_towards_quotas(world, pod, Quantity::minus);
    }
}

fn count_towards_quotas(world: &mut World, pod: &Pod, add: fn(Quantity, Quantity) -> Quantity) {
    let cluster = world.cluster();
    let updated = |quota: &Arc<Quota>| {
        let entries = quota.spec.hard.keys().filter(|entry| counted(entry).is_some());
        let sums = entries.map(|entry| (entry.clone(), add(used(cluster, quota, entry), usage(cluster, pod, entry))));
        let mut updated = Quota::clone(quota);
        updated.status.used = sums.collect::<ResourceList>().or(&quota.status.used);
        Object::Quota(Arc::new(updated))
    };
    for quota in quotas(cluster, pod).map(updated).collect_vec() {
        world.put(quota);
    }
}

/// Admits a pod again after a change. What label keys wrote into its selectors the last time must go first.
pub fn readmitted(cluster: &Cluster, mut pod: Pod) -> Pod {
    let spec = Arc::make_mut(&mut pod.spec);
    for rule in &mut spec.topology_spread_constraints {
        if let Some(selector) = &mut rule.label_selector {
            selector.match_expressions.retain(|merged| !rule.match_label_keys.contains(&merged.key));
        }
    }
    let affinity = Arc::make_mut(&mut spec.affinity);
    for rules in [&mut affinity.pod_affinity, &mut affinity.pod_anti_affinity].map(Arc::make_mut) {
        for term in rules.required.iter_mut().chain(rules.preferred.iter_mut().map(|weighted| &mut weighted.term)) {
            let term = Arc::make_mut(term);
            let is_merged = |key: &Text| term.match_label_keys.contains(key) || term.mismatch_label_keys.contains(key);
            if let Some(selector) = &mut term.label_selector {
                selector.match_expressions.retain(|rule| !is_merged(&rule.key));
            }
        }
    }
    cluster.admitted(&pod)
}
