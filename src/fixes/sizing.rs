//! The requests that a workload's usage calls for.

use std::sync::Arc;

use itertools::Itertools;

use super::amounts::{MI, request, round_up};
use crate::addons::{injector_of, vpa};
use crate::cluster::Cluster;
use crate::model::{Container, ControllerType, Pod, Resource, Text, WorkloadId};
use crate::simulation::Edit;

/// Above the busiest pod, as one sample misses the peaks.
pub const HEADROOM_PERCENT: i64 = 50;
/// A smaller cut isn't worth a rollout.
const MIN_CUT_PERCENT: i64 = 20;
const FLOORS: [(Resource, i64); 2] = [(Resource::Cpu, 50), (Resource::Memory, 64 * MI)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    /// One sample of each pod's usage.
    Sample,
    /// The recommendation of the VerticalPodAutoscaler of this name.
    Recommended(Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    pub container: Text,
    pub resource: Resource,
    pub requested: i64,
    /// By its busiest pod, where that is known.
    pub used: Option<i64>,
    pub suggested: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizing {
    pub basis: Basis,
    /// Never empty.
    pub cuts: Vec<Cut>,
}

/// Whether a change to its requests rolls out by itself, and takes nothing from the node's own agents.
pub fn can_be_trimmed(pod: &Pod) -> bool {
    pod.is_managed_by(ControllerType::ReplicaSet) && pod.namespace() != "kube-system"
}

impl Sizing {
    /// `None` if no cut is worth making, or nothing tells.
    pub fn of(cluster: &Cluster, id: &WorkloadId) -> Option<Self> {
        // A pod that is still starting uses next to nothing.
        let ready = cluster.pods_of(id).filter(|pod| pod.ready && !pod.is_terminating()).collect_vec();
        let example = ready.iter().max_by_key(|pod| pod.created)?;
        let advisor = vpa::aimed_at(cluster, id).find(|own| !own.recommendations.is_empty());
        if advisor.is_none() && vpa::name_for(cluster, example).is_some() {
            return None;
        }
        let cut = |(container, (resource, floor)): (&Container, &(Resource, i64))| {
            let requested = resource.amount_of(*container.resources.requests.get(resource.name())?);
            let used = peak_usage(cluster, &ready, &container.name, resource);
            let needed = match advisor {
                Some(vpa) => {
                    let own = vpa.recommendations.iter().find(|own| own.container_name == container.name)?;
                    resource.amount_of(*own.requests.get(resource.name())?)
                }
                None => round_up(resource, (used?.saturating_mul(100 + HEADROOM_PERCENT) / 100).max(*floor)),
            };
            (needed <= requested - requested / 100 * MIN_CUT_PERCENT && needed < requested).then(|| Cut {
                container: container.name.clone(),
                resource: resource.clone(),
                requested,
                used,
                suggested: needed,
            })
        };
        let spec = &example.spec;
        // An injected sidecar is not the workload's to size.
        let is_own = |own: &&Container| spec.containers.len() == 1 || injector_of(&own.name).is_none();
        let own =
            spec.containers.iter().chain(spec.sidecars().filter(|own| injector_of(&own.name).is_none())).filter(is_own);
        let cuts = own.cartesian_product(&FLOORS).filter_map(cut).collect_vec();
        let basis = advisor.map_or(Basis::Sample, |vpa| Basis::Recommended(vpa.metadata.name.clone()));
        (!cuts.is_empty() && spec.resources.requests.is_empty()).then_some(Self { basis, cuts })
    }

    /// How much less each pod asks for.
    pub fn saving(&self, resource: &Resource) -> i64 {
        self.cuts
            .iter()
            .filter(|cut| cut.resource == *resource)
            .map(|cut| cut.requested - cut.suggested)
            .fold(0, i64::saturating_add)
    }

    /// The cuts that apply to this pod.
    pub fn edit(&self, pod: &Pod) -> Edit {
        let amount = |cut: &Cut| {
            let container = pod.spec.container(&cut.container)?;
            let own = cut.resource.amount_of(*container.resources.requests.get(cut.resource.name())?);
            (own > cut.suggested).then(|| request(container, &cut.resource, cut.suggested))
        };
        Edit::Resources(self.cuts.iter().filter_map(amount).collect())
    }
}

fn peak_usage(cluster: &Cluster, pods: &[&Arc<Pod>], container: &Text, resource: &Resource) -> Option<i64> {
    let reports = pods.iter().filter_map(|pod| cluster.objects().pod_metrics.get(&pod.key));
    let own = reports.flat_map(|metrics| &metrics.containers).filter(|own| own.name == *container);
    own.filter_map(|own| own.usage.get(resource.name())).max().map(|amount| resource.amount_of(*amount))
}
