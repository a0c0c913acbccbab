//! The risks of losing a node, by plan, or a zone, by accident.

use std::cmp::Reverse;

use itertools::Itertools;

use super::risk::{Risk, Stranded, Threat};
use super::trial::Trial;
use crate::cluster::Cluster;
use crate::model::{Key, OrderedBy, Text};
use crate::simulation::{Simulation, Step, StepError, Summary, eviction_denial, steps};

/// With a single zone there is nothing to compare, and its loss is the cluster's.
pub fn zones(cluster: &Cluster) -> Vec<&Text> {
    let zones = cluster.nodes().iter().filter_map(|info| info.node.zone()).unique().sorted().collect_vec();
    if zones.len() > 1 { zones } else { Vec::new() }
}

fn stranded(base: &Simulation, end: &Simulation, outcome: &Summary) -> Vec<Stranded> {
    let cluster = end.cluster();
    let mut counts = outcome.newly_stuck.iter().counts_by(|pod| cluster.workload_of(pod));
    let held = outcome.held.iter().map(|held| (&held.workload, held.missing));
    let refused = outcome.refused.iter().map(|(id, missing, _)| (id, *missing));
    let failed = outcome.failed_jobs.iter().map(|(id, _)| (id, usize::MAX));
    for (id, missing) in held.chain(refused).chain(failed) {
        // What it lacked before is not the step's doing.
        let live = |cluster: &Cluster| cluster.pods_of(id).filter(|pod| !pod.is_terminating()).count();
        let lost = live(base.cluster()).saturating_sub(live(cluster)).min(missing);
        if lost > 0 {
            *counts.entry(id.clone()).or_default() += lost;
        }
    }
    let all = counts.into_iter().map(|(workload, pods)| {
        let down = !cluster.pods_of(&workload).any(|pod| pod.node.is_some() && !pod.is_terminating());
        Stranded { workload, pods, down }
    });
    all.ordered_by(|entry| (entry.workload.kind.is_batch(), !entry.down, Reverse(entry.pods), entry.workload.clone()))
        .collect()
}

fn lost(outcome: &Summary) -> Vec<Key> {
    outcome.lost.iter().map(|pod| pod.key.clone()).collect()
}

pub fn outage(trial: &mut Trial<'_>, zone: &Text) -> Result<Option<Risk>, StepError> {
    let step = Step::from(steps::Lose::Zone(zone.clone()));
    let (end, outcome) = trial.simulate(&step)?;
    let nodes = trial.base.cluster().nodes().iter().filter(|info| info.node.zone() == Some(zone)).count();
    let stranded = stranded(trial.base, &end, &outcome);
    let lost = lost(&outcome);
    let is_harmless = stranded.is_empty() && lost.is_empty();
    Ok((!is_harmless)
        .then(|| Risk { threat: Threat::Zone { zone: zone.clone(), nodes, stranded, lost }, steps: vec![step] }))
}

pub fn drain(trial: &mut Trial<'_>, node: &Text) -> Result<Option<Risk>, StepError> {
    let (end, outcome) = trial.simulate(&Step::from(steps::Drain(node.into())))?;
    let stranded = stranded(trial.base, &end, &outcome);
    let lost = lost(&outcome);
    Ok(undrainable(Threat::Drain { node: node.clone(), blocked: outcome.blocked, stranded, lost }))
}

/// What shows without a simulation: bare pods, and budgets with nothing to spare.
pub fn plainly_undrainable(cluster: &Cluster, node: &Text) -> Option<Risk> {
    let pods =
        cluster.node(node)?.pod_infos().iter().map(|pod_info| &pod_info.pod).filter(|pod| !pod.is_tied_to_node());
    let blocked = pods.clone().filter_map(|pod| Some((pod.clone(), eviction_denial(cluster, pod)?))).collect();
    let lost = pods.filter(|pod| pod.owner.is_none()).map(|pod| pod.key.clone()).collect();
    undrainable(Threat::Drain { node: node.clone(), blocked, stranded: Vec::new(), lost })
}

fn undrainable(threat: Threat) -> Option<Risk> {
    match &threat {
        Threat::Drain { node, blocked, stranded, lost }
            if !(blocked.is_empty() && stranded.is_empty() && lost.is_empty()) =>
        {
            Some(Risk { steps: vec![Step::from(steps::Drain(node.into()))], threat })
        }
        _ => None,
    }
}
