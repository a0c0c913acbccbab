//! What runs today and will get stuck tomorrow: on a restart, a rollout, a drain, an outage or a scale-up.

mod nodes;
mod screen;
#[cfg(test)]
mod tests;
mod workloads;

use std::sync::Arc;

use rayon::prelude::*;

use crate::cluster::Cluster;
use crate::diagnosis::Diagnosis;
use crate::engine::{Plugin, Profiles};
use crate::model::{Key, Pod, Text, WorkloadId};
use crate::simulation::{
    CancelToken, Cancelled, EvictionDenial, Refusal, Simulation, Step, StepError, Summary, can_simulate,
};

/// Up to this many nodes everything is simulated. Beyond, only what a quick screening finds suspect.
const SMALL_CLUSTER: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Risks {
    /// What can strike at any moment comes first.
    pub risks: Vec<Risk>,
    /// How many suspect workloads and nodes were left out for the cluster's size.
    pub unchecked: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Risk {
    pub threat: Threat,
    /// What brings it about, for What-if.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Threat {
    /// The pod runs, but its replacement wouldn't.
    Restart {
        workload: WorkloadId,
        pod: Key,
        why: Why,
    },
    Rollout {
        workload: WorkloadId,
        done: usize,
        of: usize,
        why: Why,
    },
    /// `most` replicas fit, where the autoscaler may ask for `max`.
    Autoscaler {
        workload: WorkloadId,
        max: usize,
        most: usize,
        limit: Option<Plugin>,
        quota: Option<Text>,
    },
    Zone {
        zone: Text,
        nodes: usize,
        stranded: Vec<Stranded>,
        lost: Vec<Key>,
    },
    Drain {
        node: Text,
        blocked: Vec<(Arc<Pod>, EvictionDenial)>,
        stranded: Vec<Stranded>,
        lost: Vec<Key>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Why {
    Stuck(Box<Diagnosis>),
    Refused(Refusal),
}

/// A workload some of whose pods find no new node. Those that are down come first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stranded {
    pub workload: WorkloadId,
    pub pods: usize,
    /// Whether none of its pods is left running.
    pub down: bool,
}

impl Threat {
    /// Whether it concerns a workload or a pod of the namespace.
    pub fn touches(&self, namespace: &Text) -> bool {
        let among = |stranded: &[Stranded], lost: &[Key]| {
            stranded.iter().map(|entry| &entry.workload.key).chain(lost).any(|key| key.namespace == *namespace)
        };
        match self {
            Self::Restart { workload, .. } | Self::Rollout { workload, .. } | Self::Autoscaler { workload, .. } => {
                workload.key.namespace == *namespace
            }
            Self::Zone { stranded, lost, .. } => among(stranded, lost),
            Self::Drain { blocked, stranded, lost, .. } => {
                among(stranded, lost) || blocked.iter().any(|(pod, _)| pod.namespace() == namespace)
            }
        }
    }
}

/// One thing to simulate.
enum Probe<'a> {
    Restart(&'a WorkloadId, &'a Arc<Pod>),
    Rollout(&'a WorkloadId),
    Autoscaler(WorkloadId, usize),
    Zone(&'a Text),
    Drain(&'a Text),
}

/// Uses all cores. Pods that are already waiting take no part, since they are not a risk but a fact.
pub fn find(cluster: &Cluster, profiles: &Profiles, token: &CancelToken) -> Result<Risks, Cancelled> {
    if !can_simulate(cluster) {
        return Ok(Risks::default());
    }
    let mut base = Simulation::new(cluster, profiles, &token.silent());
    base.hurried = true;
    let workloads = cluster.workloads();
    let zones = nodes::zones(cluster);
    token.expect(workloads.len() + zones.len());
    let run = |probes: Vec<Probe<'_>>| -> Result<Vec<Risk>, Cancelled> {
        let risks = probes.par_iter().with_max_len(1).map(|probe| probe.run(&base).inspect(|_| token.advance(1)));
        Ok(risks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    };

    let of_the_rest = || {
        let suspects = screen::suspects(&base, &workloads, token)?;
        let most = if cluster.nodes().len() <= SMALL_CLUSTER { usize::MAX } else { 200_000 / cluster.nodes().len() };
        let restarts = suspects.restarts.iter().take(most).map(|(id, pod)| Probe::Restart(id, pod));
        let rollouts = suspects.rollouts.iter().take(most).map(|id| Probe::Rollout(id));
        let drains = suspects.nodes.iter().take(most).map(|node| Probe::Drain(node));
        let probes: Vec<_> = restarts.chain(rollouts).chain(workloads::autoscalers(cluster)).chain(drains).collect();
        token.expect(probes.len());
        let mut risks = run(probes)?;
        let pinned = suspects.nodes.iter().skip(most).filter_map(|node| nodes::plainly_undrainable(cluster, node));
        let pinned: Vec<_> = pinned.collect();
        let left_out = [suspects.restarts.len(), suspects.rollouts.len(), suspects.nodes.len()]
            .map(|all| all.saturating_sub(most));
        let unchecked = left_out.iter().sum::<usize>() - pinned.len();
        risks.extend(pinned);
        Ok(Risks { risks, unchecked })
    };
    let (of_zones, found) = rayon::join(|| run(zones.into_iter().map(Probe::Zone).collect()), of_the_rest);
    let Risks { mut risks, unchecked } = found?;
    let drains = risks.partition_point(|risk| !matches!(risk.threat, Threat::Drain { .. }));
    risks.splice(drains..drains, of_zones?);

    // A workload that can't restart can't roll out either, which needn't be said twice.
    let mut seen = foldhash::HashSet::default();
    risks.retain(|risk| match &risk.threat {
        Threat::Restart { workload, .. } | Threat::Rollout { workload, .. } => seen.insert(workload.clone()),
        _ => true,
    });
    Ok(Risks { risks, unchecked })
}

impl Probe<'_> {
    fn run(&self, base: &Simulation) -> Result<Option<Risk>, Cancelled> {
        let found = match self {
            Self::Restart(id, pod) => workloads::restart(base, id, pod),
            Self::Rollout(id) => workloads::rollout(base, id),
            Self::Autoscaler(id, max) => workloads::scale_up(base, id, *max),
            Self::Zone(zone) => nodes::outage(base, zone),
            Self::Drain(node) => nodes::drain(base, node),
        };
        match found {
            Err(StepError::Cancelled(cancelled)) => Err(cancelled),
            // A step that doesn't apply, such as scaling a controller that has no template, can't do harm either.
            other => Ok(other.ok().flatten()),
        }
    }
}

fn simulate(base: &Simulation, step: &Step) -> Result<(Simulation, Summary), StepError> {
    let mut end = base.clone();
    let journal = end.take(step)?;
    let summary = Summary::of_pods(base, &end, &[&journal]);
    Ok((end, summary))
}
