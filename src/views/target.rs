//! Finding what a user names: `web-7d4-abcde`, `deploy/web`, `shop/web-0` or `shop/deploy/web`, or the start of one.

use std::sync::Arc;

use itertools::Itertools;

use crate::addons::{members, registrations};
use crate::cluster::Cluster;
use crate::model::{ControllerType, Pod, Text, WorkloadId};
use crate::simulation::from_template;

/// A pod or a workload, with its pods.
pub struct Target {
    pub id: WorkloadId,
    pub pods: Vec<Arc<Pod>>,
    /// Whether only the start of its name was given.
    pub is_by_prefix: bool,
    /// Whether a queue or a gang scheduler knows it.
    is_queued: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    /// With the nearest names.
    Unknown(Vec<WorkloadId>),
    Ambiguous(Vec<WorkloadId>),
}

impl Target {
    pub fn of(cluster: &Cluster, id: &WorkloadId) -> Self {
        // A pod is explained together with those that it owns.
        let as_owner = WorkloadId::of_owner(&id.key.namespace, &id.as_owner());
        let own = cluster.pods_of(id).chain(cluster.owned_by(&as_owner)).cloned();
        let group = registrations(cluster).into_iter().find(|own| own.job == *id || own.object.as_workload() == *id);
        let of_group = group.iter().flat_map(|group| members(cluster, &group.object));
        let pods = own.chain(of_group).unique_by(|pod| pod.key.clone()).collect();
        let is_queued = group.is_some();
        Self { id: group.map_or_else(|| id.clone(), |group| group.job), pods, is_by_prefix: false, is_queued }
    }

    /// Without the pods that have started.
    pub fn waiting_part(mut self) -> Self {
        self.pods.retain(|pod| pod.is_waiting() && !pod.was_refused());
        self
    }

    /// The workload that it is, or is a part of.
    pub fn workload(&self, cluster: &Cluster) -> WorkloadId {
        whole_of(cluster, &self.id)
    }

    /// Gives a workload that has no pods, as in a manifest, one made from its template. Returns the cluster with it.
    pub fn stand_in_for_pods(&mut self, cluster: &Cluster) -> Option<Cluster> {
        let id = &self.id;
        let is_podless = self.pods.is_empty()
            && !self.is_queued
            && cluster.missing_pods().iter().all(|own| own.workload != *id && own.controller != *id);
        let workload = cluster.workload(id).filter(|own| is_podless && own.has_template())?;
        if id.controller_type() == ControllerType::DaemonSet || workload.wanted(&id.kind) == 0 {
            return None;
        }
        let pod = from_template(cluster, id, &workload.spec.template);
        let pod = Pod { key: id.key.sibling(&format!("{}-template", id.key.name).into()), ..pod };
        let mut cluster = cluster.clone();
        cluster
            .coverage
            .notes
            .push(format!("{id} has no pods, so one that is made from its template is judged").into());
        cluster.put_pod(pod.clone());
        self.pods.extend(cluster.pod(&pod.key).cloned());
        Some(cluster)
    }
}

fn is_named(id: &WorkloadId, qualifiers: &[&str]) -> bool {
    match qualifiers {
        [] => true,
        [word] => id.kind.is_called(word) || id.key.namespace == *word,
        [namespace, kind] => id.key.namespace == *namespace && id.kind.is_called(kind),
        _ => false,
    }
}

pub fn find(cluster: &Cluster, namespace: Option<&Text>, text: &str) -> Result<Target, Miss> {
    let mut qualifiers = text.split('/').collect_vec();
    let name = qualifiers.pop().unwrap_or_default();
    let objects = cluster.objects();
    let declared = objects.workloads().map(|(id, _)| id);
    let pods = objects.pods.iter().map(|pod| WorkloadId::pod(&pod.key));
    let groups = registrations(cluster);
    let queued = groups.iter().flat_map(|own| [own.job.clone(), own.object.as_workload()]);
    let all = pods.chain(declared).chain(cluster.workloads().into_keys()).chain(queued);
    let candidates = all
        .filter(|id| namespace.is_none_or(|namespace| id.key.namespace == *namespace) && is_named(id, &qualifiers))
        .collect_vec();

    // As for kubectl, a bare name is a pod's before it is anything else's.
    let is_group = |id: &WorkloadId| groups.iter().any(|own| own.job != *id && own.object.as_workload() == *id);
    let mut named = candidates
        .iter()
        .filter(|id| id.key.name == name)
        .unique()
        .min_set_by_key(|id| (!id.is_pod(), is_group(id), id.unlikeliness()));
    if named.is_empty() && !name.is_empty() {
        named = by_prefix(cluster, &candidates, name, is_group);
    }
    match named[..] {
        [] => Err(Miss::Unknown(near(cluster, &candidates, name))),
        [id] => Ok(Target { is_by_prefix: id.key.name != name, ..Target::of(cluster, id) }),
        _ => Err(Miss::Ambiguous(named.into_iter().cloned().collect())),
    }
}

fn whole_of(cluster: &Cluster, id: &WorkloadId) -> WorkloadId {
    let of_pod = cluster.pod(&id.key).filter(|_| id.is_pod()).map(|pod| cluster.workload_of(pod));
    of_pod.unwrap_or_else(|| cluster.parent_of(id.clone()))
}

/// Whether it is a pod or a ReplicaSet of a workload, and so bears that one's name too.
fn is_part(cluster: &Cluster, id: &WorkloadId) -> bool {
    whole_of(cluster, id) != *id
}

/// Whole workloads come before their parts. Of several, one that alone has pods waiting is taken to be meant.
fn by_prefix<'a>(
    cluster: &Cluster,
    candidates: &'a [WorkloadId],
    prefix: &str,
    is_group: impl Fn(&WorkloadId) -> bool,
) -> Vec<&'a WorkloadId> {
    let all = candidates.iter().filter(|id| id.key.name.starts_with(prefix)).unique();
    let all = all.min_set_by_key(|id| (is_part(cluster, id) || is_group(id), id.is_pod() && is_part(cluster, id)));
    let waiting = all.iter().filter(|id| cluster.pods_of(id).any(|pod| pod.is_waiting())).exactly_one().ok().copied();
    waiting.map_or(all, |only| vec![only])
}

/// Those that it may be a slip for, or a piece of.
fn near(cluster: &Cluster, candidates: &[WorkloadId], name: &str) -> Vec<WorkloadId> {
    const MAX_NEAR: usize = 3;
    const MAX_SLIPS: usize = 2;
    /// Shorter pieces are near to too much.
    const MIN_PIECE: usize = 6;

    let distance = |id: &WorkloadId| {
        let own = id.key.name.as_str();
        let slips = |other: &str| {
            let is_as_long = other.len().abs_diff(name.len()) <= MAX_SLIPS;
            is_as_long.then(|| strsim::osa_distance(name, other)).filter(|slips| *slips <= MAX_SLIPS)
        };
        let is_piece =
            || own.contains(name) || (name.len() >= MIN_PIECE && own.get(..name.len()).and_then(slips).is_some());
        slips(own).or_else(|| (is_piece() && !is_part(cluster, id)).then_some(MAX_SLIPS + 1))
    };
    let nearest =
        candidates.iter().filter_map(|id| Some((distance(id)?, id))).min_set_by_key(|(distance, _)| *distance);
    nearest.into_iter().map(|(_, id)| id).sorted().dedup().take(MAX_NEAR).cloned().collect()
}
