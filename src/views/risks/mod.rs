//! What runs today and will get stuck tomorrow: on a restart, a rollout, a drain, an outage or a scale-up.

mod nodes;
mod ranking;
mod risk;
mod screen;
#[cfg(test)]
mod tests;
mod trial;
mod workloads;

pub use ranking::{Alike, Harm, alike};
pub use risk::{Risk, Risks, Stranded, Threat, Why};

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use screen::SMALL_CLUSTER;
use trial::Trial;

use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{OrderBy, Pod, Text, WorkloadId};
use crate::simulation::{CancelToken, Cancelled, Simulation, StepError, can_simulate};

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
    let base = Simulation::new(cluster, profiles, &token.silent()).hurried();
    let workloads = cluster.workloads();
    let zones = nodes::zones(cluster);
    token.expect(workloads.len() + zones.len());
    let elastic = AtomicUsize::new(0);
    let run_one = |probe: &Probe<'_>| {
        let mut trial = Trial { base: &base, has_grown: false };
        let risk = probe.run(&mut trial)?;
        elastic.fetch_add(usize::from(risk.is_none() && trial.has_grown), Ordering::Relaxed);
        token.advance(1);
        Ok(risk)
    };
    let run = |probes: Vec<Probe<'_>>| -> Result<Vec<Risk>, Cancelled> {
        let risks = probes.par_iter().with_max_len(1).map(run_one);
        Ok(risks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    };

    let of_the_rest = || {
        let suspects = screen::suspects(&base, &workloads, token)?;
        let limit = if cluster.nodes().len() <= SMALL_CLUSTER { usize::MAX } else { 200_000 / cluster.nodes().len() };
        let restarts = suspects.restarts.iter().take(limit).map(|(id, pod)| Probe::Restart(id, pod));
        let rollouts = suspects.rollouts.iter().take(limit).map(|id| Probe::Rollout(id));
        let drains = suspects.nodes.iter().take(limit).map(|node| Probe::Drain(node));
        let scale_ups = workloads::autoscalers(cluster).map(|(id, max)| Probe::Autoscaler(id, max));
        let probes: Vec<_> = restarts.chain(rollouts).chain(scale_ups).chain(drains).collect();
        token.expect(probes.len());
        let mut risks = run(probes)?;
        let pinned = suspects.nodes.iter().skip(limit).filter_map(|node| nodes::plainly_undrainable(cluster, node));
        let pinned: Vec<_> = pinned.collect();
        let left_out = [suspects.restarts.len(), suspects.rollouts.len(), suspects.nodes.len()]
            .map(|all| all.saturating_sub(limit));
        let unchecked = left_out.iter().sum::<usize>() - pinned.len();
        risks.extend(pinned);
        Ok((risks, unchecked))
    };
    let (of_zones, found) = rayon::join(|| run(zones.into_iter().map(Probe::Zone).collect()), of_the_rest);
    let (mut risks, unchecked) = found?;
    let drains = risks.partition_point(|risk| !matches!(risk.threat, Threat::Drain { .. }));
    risks.splice(drains..drains, of_zones?);

    // A workload that can't restart can't roll out either, which needn't be said twice.
    let mut seen = foldhash::HashSet::default();
    risks.retain(|risk| match &risk.threat {
        Threat::Restart { workload, .. } | Threat::Rollout { workload, .. } => seen.insert(workload.clone()),
        _ => true,
    });
    risks.order_by(|risk| Harm::of(&risk.threat, cluster));
    Ok(Risks { risks, unchecked, elastic: elastic.into_inner() })
}

impl Probe<'_> {
    fn run(&self, trial: &mut Trial<'_>) -> Result<Option<Risk>, Cancelled> {
        let found = match self {
            Self::Restart(id, pod) => workloads::restart(trial, id, pod),
            Self::Rollout(id) => workloads::rollout(trial, id),
            Self::Autoscaler(id, max) => workloads::scale_up(trial, id, *max),
            Self::Zone(zone) => nodes::outage(trial, zone),
            Self::Drain(node) => nodes::drain(trial, node),
        };
        match found {
            Err(StepError::Cancelled(cancelled)) => Err(cancelled),
            // A step that doesn't apply, such as scaling a controller that has no template, can't do harm either.
            other => Ok(other.ok().flatten()),
        }
    }
}
