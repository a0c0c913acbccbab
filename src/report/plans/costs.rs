//! What a fix costs, besides getting the pods running.

use itertools::Itertools;

use super::trace;
use crate::cluster::Cluster;
use crate::fixes::Fix;
use crate::fixes::remedies::{AddNodes, ChangePool, MovePods};
use crate::model::{Key, Reference};
use crate::words::{self, agree, count};

const MAX_JOBS: usize = 6;

pub fn of_new_nodes(fix: &Fix) -> Option<String> {
    let nodes = &fix.outcome.new_nodes;
    (!nodes.is_empty()).then(|| format!("To pay for: {}.", words::list(trace::arrivals(nodes))))
}

/// Each is a sentence.
pub fn side_effects(fix: &Fix, cluster: &Cluster) -> Vec<String> {
    let outcome = &fix.outcome;
    let mut all = fix.remedies.iter().flat_map(|remedy| remedy.costs(cluster, fix.impact)).collect_vec();
    all.splice(0..0, of_new_nodes(fix));
    if fix.leaves > 0 {
        let waits = agree(fix.leaves, "waits", "wait");
        all.insert(
            0,
            format!("{} of that revision still {waits}, as its room has been taken since.", count(fix.leaves, "pod")),
        );
    }
    if let Some(group) = outcome.queued.iter().find(|group| group.job == fix.workload) {
        let place = group.place.map(|place| format!(", {} in line", words::ordinal(place.position)));
        all.insert(0, format!("It still waits for now{}.", place.unwrap_or_default()));
    }
    let victims = outcome.evicted_jobs().map(|(job, _)| job).collect_vec();
    if !victims.is_empty() {
        let lose = agree(
            victims.len(),
            "loses its pods and any work that it has",
            "lose their pods and any work that they have",
        );
        all.insert(0, format!("{} {lose} not saved.", words::some(victims, MAX_JOBS)));
    }
    let others = outcome.admitted_jobs().map(|(job, _)| job).filter(|job| **job != fix.workload).collect_vec();
    if !others.is_empty() {
        all.push(format!("{} {} too.", words::some(&others, MAX_JOBS), agree(others.len(), "starts", "start")));
    }
    all.extend(outcome.broken_budgets.iter().map(|budget| format!("Breaks PDB {budget} on the way.")));
    let is_moved = |key: &Key| {
        let moves = fix.remedies.iter().filter_map(|remedy| remedy.as_a::<MovePods>());
        moves.flat_map(|remedy| &remedy.pods).any(|pod| pod.key == *key)
    };
    let restarts = outcome.restarted + outcome.moved.iter().filter(|pair| !is_moved(&pair.before.key)).count();
    if restarts > 0 {
        all.push(format!("{} {}.", count(restarts, "running pod"), agree(restarts, "is replaced", "are replaced")));
    }
    let rivals = outcome.freed.iter().filter(|pair| cluster.workload_of(&pair.before) != fix.workload).count();
    let adds_nodes = fix.remedies.iter().any(|remedy| remedy.is_a::<AddNodes>() || remedy.is_a::<ChangePool>());
    if rivals > 0 && others.is_empty() && adds_nodes {
        all.push(format!("That includes room for {} of other workloads.", count(rivals, "waiting pod")));
    }
    if fix.rivals_left_out > 0 && adds_nodes {
        let left_out = count(fix.rivals_left_out, "other waiting pod");
        all.push(format!("The simulation left out {left_out}, which may take the room first."));
    }
    let paused =
        fix.plan.pauses.iter().map(|pause| &pause.object).filter(|object| cluster.find_custom(object).is_some());
    let paused = words::list(paused.map(Reference::title));
    all.extend((!paused.is_empty()).then(|| format!("While paused, nothing is deployed by {paused}.")));
    all.extend(outcome.outages.iter().map(|id| format!("{} has no ready pod for a while.", id.local_name())));
    all.into_iter().unique().collect()
}
