//! ResourceQuotas: which of them an object counts for, and how much.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::{
    Kind, Object, Operator, Pod, PodResources, Pvc, Quantity, Quota, Requirement, Requirements, Resource, ResourceList,
    ScopeRequirement, Text,
};
use crate::simulation::decision::Note;
use crate::simulation::refusal::Refusal;
use crate::simulation::world::World;

const ONE: Quantity = Quantity::from_units(1);

#[derive(Clone, Copy)]
enum Charged<'a> {
    Pod(&'a Pod),
    Claim(&'a Pvc),
    Object(Kind, &'a Text),
}

/// The resource behind one of a quota's entries for pods, and whether the entry is about limits.
fn pod_resource(entry: &str) -> Option<(Resource, bool)> {
    let (name, is_limit) = match (entry.strip_prefix("requests."), entry.strip_prefix("limits.")) {
        (Some(name), _) => (name, false),
        (_, Some(name)) => (name, true),
        _ if entry == "count/pods" => ("pods", false),
        _ if entry.contains('/') => return None,
        _ => (entry, false),
    };
    // Of hugepages and extended resources only the requests are counted.
    let resource = Resource::parse(&name.into())?;
    (!(is_limit && matches!(resource, Resource::Scalar(_)))).then_some((resource, is_limit))
}

fn counts_objects_of(kind: Kind, entry: &str) -> bool {
    let api = kind.api();
    match (entry.strip_prefix("count/"), api.group()) {
        (None, group) => group.is_empty() && entry == api.plural,
        (Some(name), "") => name == api.plural,
        (Some(name), group) => name.split_once('.') == Some((api.plural, group)),
    }
}

impl<'a> Charged<'a> {
    fn namespace(self) -> &'a Text {
        match self {
            Self::Pod(pod) => pod.namespace(),
            Self::Claim(claim) => &claim.metadata.namespace,
            Self::Object(_, namespace) => namespace,
        }
    }

    /// `None` for an entry that is about other objects.
    fn usage(self, cluster: &Cluster, entry: &str) -> Option<Quantity> {
        match self {
            Self::Pod(pod) => {
                let (resource, is_limit) = pod_resource(entry)?;
                let resources = PodResources::incoming(&pod.spec, cluster.features());
                Some(resource.quantity_of(if is_limit { resources.limits } else { resources.requests }.get(&resource)))
            }
            Self::Claim(claim) => {
                let (entry, is_its_class) = match entry.split_once(".storageclass.storage.k8s.io/") {
                    Some((class, entry)) => (entry, claim.class().is_some_and(|own| own == class)),
                    None => (entry, true),
                };
                let amount = match entry {
                    "requests.storage" => claim.size().unwrap_or_default(),
                    _ if counts_objects_of(Kind::Pvc, entry) => ONE,
                    _ => return None,
                };
                Some(if is_its_class { amount } else { Quantity::ZERO })
            }
            Self::Object(kind, _) => counts_objects_of(kind, entry).then_some(ONE),
        }
    }

    /// `None` for a scope that unpend doesn't know.
    fn meets(self, rule: &ScopeRequirement) -> Option<bool> {
        let has_class = |class: &Text| {
            let rule =
                Requirement { key: Text::default(), operator: rule.operator, values: rule.values.clone().into() };
            rule.accepts(class.non_empty())
        };
        Some(match (rule.scope_name.as_str(), self) {
            ("Terminating", Self::Pod(pod)) => pod.spec.active_deadline_seconds.is_some(),
            ("NotTerminating", Self::Pod(pod)) => pod.spec.active_deadline_seconds.is_none(),
            ("BestEffort", Self::Pod(pod)) => is_best_effort(pod),
            ("NotBestEffort", Self::Pod(pod)) => !is_best_effort(pod),
            ("PriorityClass", Self::Pod(pod)) => has_class(&pod.spec.priority_class_name),
            ("CrossNamespacePodAffinity", Self::Pod(pod)) => looks_across_namespaces(pod),
            ("VolumeAttributesClass", Self::Claim(claim)) => has_class(&claim.spec.volume_attributes_class_name),
            ("VolumeAttributesClass", _) | (_, Self::Claim(_) | Self::Object(..)) => false,
            (_, Self::Pod(_)) => return None,
        })
    }

    fn is_in_scope_of(self, quota: &Quota) -> Option<bool> {
        let plain = |scope: &Text| ScopeRequirement {
            scope_name: scope.clone(),
            operator: Operator::Exists,
            values: Vec::new(),
        };
        let selected = match &quota.spec.scope_selector {
            // The first format of snapshots says only that there is a selector.
            Some(selector) if selector.match_expressions.is_empty() => return None,
            Some(selector) => &selector.match_expressions[..],
            None => &[],
        };
        let mut rules = quota.spec.scopes.iter().map(plain).chain(selected.iter().cloned());
        rules.try_fold(true, |all, rule| Some(all && self.meets(&rule)?))
    }

    fn quotas(self, cluster: &'a Cluster) -> impl Iterator<Item = &'a Arc<Quota>> {
        let all = cluster.objects().quotas.in_namespace(self.namespace());
        all.filter(move |quota| self.is_in_scope_of(quota) == Some(true))
    }

    /// By the quota's status, which a quota from a manifest has yet to get.
    fn used(self, cluster: &Cluster, quota: &Quota, entry: &str) -> Quantity {
        if let Some(used) = quota.status.used.get(entry) {
            return *used;
        }
        let (objects, namespace) = (cluster.objects(), self.namespace());
        let peers = match self {
            Self::Pod(_) => {
                let pods = objects.pods.in_namespace(namespace).filter(|pod| !pod.is_finished());
                pods.map(|pod| Charged::Pod(pod)).collect_vec()
            }
            Self::Claim(_) => objects.pvcs.in_namespace(namespace).map(|claim| Charged::Claim(claim)).collect(),
            Self::Object(kind, _) => {
                objects.of_kind(kind).filter(|object| object.key().namespace == *namespace).map(|_| self).collect()
            }
        };
        let counted = peers.into_iter().filter(|peer| peer.is_in_scope_of(quota) == Some(true));
        counted.filter_map(|peer| peer.usage(cluster, entry)).fold(Quantity::ZERO, Quantity::plus)
    }

    /// How many more like it the quotas allow, and the entry that runs out first.
    fn allowance(self, cluster: &'a Cluster) -> Option<(usize, Refusal)> {
        let of_entry = |quota: &Quota, entry: &Text, hard: Quantity| {
            let name = quota.metadata.name.clone();
            if matches!(self, Self::Pod(pod) if leaves_unset(pod, entry)) {
                return Some((0, Refusal::Unspecified { quota: name, resource: entry.clone() }));
            }
            let request = self.usage(cluster, entry)?;
            let left = hard.minus(self.used(cluster, quota, entry)).max(Quantity::ZERO);
            Some((left.holds(request)?, Refusal::Quota { quota: name, resource: entry.clone(), request, left }))
        };
        let entries = self.quotas(cluster).flat_map(|quota| quota.spec.hard.iter().map(move |entry| (quota, entry)));
        entries.filter_map(|(quota, (entry, hard))| of_entry(quota, entry, *hard)).min_by_key(|(count, _)| *count)
    }

    fn charge(self, world: &mut World) -> Result<(), Refusal> {
        if let Some((0, refusal)) = self.allowance(world.cluster()) {
            return Err(refusal);
        }
        let all = world.cluster().objects().quotas.in_namespace(self.namespace());
        let unknown = all.filter(|quota| self.is_in_scope_of(quota).is_none()).map(|quota| quota.metadata.key());
        for key in unknown.collect_vec() {
            world.note(Note::ScopedQuotaIgnored(key));
        }
        self.count(world, Quantity::plus);
        Ok(())
    }

    fn count(self, world: &mut World, add: fn(Quantity, Quantity) -> Quantity) {
        let cluster = world.cluster();
        let updated = |quota: &Arc<Quota>| {
            let sum = |entry: &Text| {
                let usage = self.usage(cluster, entry)?;
                Some((entry.clone(), add(self.used(cluster, quota, entry), usage)))
            };
            let mut updated = Quota::clone(quota);
            updated.status.used =
                quota.spec.hard.keys().filter_map(sum).collect::<ResourceList>().or(&quota.status.used);
            Object::Quota(Arc::new(updated))
        };
        for quota in self.quotas(cluster).map(updated).collect_vec() {
            world.put(quota);
        }
    }
}

fn is_best_effort(pod: &Pod) -> bool {
    let has_any = |lists: &Requirements| {
        let amounts = ["cpu", "memory"].into_iter().flat_map(|name| [lists.requests.get(name), lists.limits.get(name)]);
        amounts.flatten().any(|amount| *amount > Quantity::ZERO)
    };
    !has_any(&pod.spec.resources) && !pod.spec.all_containers().any(|container| has_any(&container.resources))
}

fn looks_across_namespaces(pod: &Pod) -> bool {
    let affinity = &pod.spec.affinity;
    let mut terms = [&affinity.pod_affinity, &affinity.pod_anti_affinity].into_iter().flat_map(|rules| rules.terms());
    terms.any(|term| !term.is_local())
}

/// A quota on cpu or memory takes only pods whose containers all state it, or that have amounts of their own.
fn leaves_unset(pod: &Pod, entry: &str) -> bool {
    let Some((resource @ (Resource::Cpu | Resource::Memory), is_limit)) = pod_resource(entry) else { return false };
    let states_it = |lists: &Requirements| if is_limit { &lists.limits } else { &lists.requests }.has(resource.name());
    pod.spec.resources == Requirements::default()
        && !pod.spec.all_containers().all(|container| states_it(&container.resources))
}

/// How many more pods like this the quotas allow, and the entry that runs out first.
pub fn allowance(cluster: &Cluster, pod: &Pod) -> Option<(usize, Refusal)> {
    Charged::Pod(pod).allowance(cluster)
}

pub fn has_room_for_claim(cluster: &Cluster, claim: &Pvc) -> bool {
    Charged::Claim(claim).allowance(cluster).is_none_or(|(count, _)| count > 0)
}

pub fn charge_pod(world: &mut World, pod: &Pod) -> Result<(), Refusal> {
    Charged::Pod(pod).charge(world)
}

pub fn charge_claim(world: &mut World, claim: &Pvc) -> Result<(), Refusal> {
    Charged::Claim(claim).charge(world)
}

pub fn charge_object(world: &mut World, kind: Kind, namespace: &Text) -> Result<(), Refusal> {
    Charged::Object(kind, namespace).charge(world)
}

/// Called while the pod is still in the cluster.
pub fn refund_pod(world: &mut World, pod: &Pod) {
    // A pod that is stuck terminating stops counting when its grace period ends, and was refunded then.
    if !pod.is_finished() && !world.cluster().is_stuck_terminating(pod) {
        Charged::Pod(pod).count(world, Quantity::minus);
    }
}

/// Called while the claim is still in the cluster.
pub fn refund_claim(world: &mut World, claim: &Pvc) {
    Charged::Claim(claim).count(world, Quantity::minus);
}
