//! Finding what a user names: `web-7d4-abcde`, `deploy/web`, `shop/web-0` or `shop/deploy/web`.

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
    /// Whether a queue or a gang scheduler knows it.
    is_queued: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    /// With the nearest name, if one is near.
    Unknown(Option<WorkloadId>),
    Ambiguous(Vec<WorkloadId>),
}

impl Target {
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
    match named.pop() {
        Some(id) if named.is_empty() => {
            // A pod is explained together with those that it owns.
            let as_owner = WorkloadId::of_owner(&id.key.namespace, &id.as_owner());
            let own = cluster.pods_of(id).chain(cluster.owned_by(&as_owner)).cloned();
            let group = groups.iter().find(|own| own.job == *id || own.object.as_workload() == *id);
            let of_group = group.into_iter().flat_map(|group| members(cluster, &group.object));
            let pods = own.chain(of_group).unique_by(|pod| pod.key.clone()).collect();
            Ok(Target { id: group.map_or(id, |group| &group.job).clone(), pods, is_queued: group.is_some() })
        }
        Some(last) => Err(Miss::Ambiguous(named.into_iter().chain([last]).cloned().collect())),
        None => {
            let distances = candidates
                .iter()
                .filter(|id| id.key.name.len().abs_diff(name.len()) <= 2)
                .map(|id| (strsim::osa_distance(name, &id.key.name), id));
            Err(Miss::Unknown(distances.filter(|(distance, _)| *distance <= 2).min().map(|(_, id)| id.clone())))
        }
    }
}
