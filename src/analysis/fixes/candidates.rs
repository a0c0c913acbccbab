//! What is worth simulating: for each kind of near miss, one way over each of its hurdles.

use std::sync::Arc;

use itertools::Itertools;

use super::hurdles::{self, Group, Hurdle};
use super::{Hazard, Remedy, labels, neighbours, nodes, room, storage};
use crate::analysis::diagnosis;
use crate::analysis::whatif::{Edit, NodeRule, RolloutSetting, Simulation, follows};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::{Evaluation, Reason};
use crate::model::{DEFAULT_SCHEDULER, Pod, Workload, WorkloadId};

const MOST_GROUPS: usize = 24;
const MOST_PER_GROUP: usize = 12;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub remedies: Vec<Remedy>,
    pub hazard: Hazard,
    /// Whether its failure is worth telling.
    pub is_tempting: bool,
}

impl Candidate {
    pub fn new(hazard: Hazard, remedy: Remedy) -> Self {
        Self { remedies: vec![remedy], hazard, is_tempting: false }
    }

    pub fn tempting(self) -> Self {
        Self { is_tempting: true, ..self }
    }

    /// Both together, with the edits of one target as one remedy, and moves while a node is still cordoned.
    pub fn and(mut self, other: &Self) -> Self {
        for remedy in &other.remedies {
            let is_known = self.remedies.contains(remedy);
            let same_target = self.remedies.iter_mut().find_map(|own| match (own, remedy) {
                (Remedy::Edit { target, edits }, Remedy::Edit { target: other, edits: more }) if target == other => {
                    Some((edits, more))
                }
                _ => None,
            });
            match same_target {
                Some((edits, more)) => {
                    edits.extend(more.iter().filter(|edit| !edits.contains(edit)).cloned().collect_vec());
                }
                None if is_known => {}
                None => self.remedies.push(remedy.clone()),
            }
        }
        self.remedies.sort_by_key(|remedy| !matches!(remedy, Remedy::Move { .. }));
        Self { hazard: self.hazard.max(other.hazard), is_tempting: false, ..self }
    }

    /// The order in which candidates are tried and fixes are shown.
    pub fn rank(&self) -> (Hazard, usize) {
        let size = |remedy: &Remedy| if let Remedy::Edit { edits, .. } = remedy { edits.len() } else { 1 };
        (self.hazard, self.remedies.iter().map(size).sum())
    }
}

/// A stuck pod and all that is known about it.
pub struct Case<'a> {
    pub cluster: &'a Cluster,
    pub workload: &'a WorkloadId,
    pub pod: &'a Arc<Pod>,
    /// All of the workload's pods that have no node.
    pub waiting: &'a [Arc<Pod>],
    pub evaluation: &'a Evaluation,
}

impl Case<'_> {
    pub fn edit(&self, hazard: Hazard, edit: Edit) -> Candidate {
        Candidate::new(hazard, Remedy::edit(self.workload, edit))
    }

    pub fn node(&self, at: usize) -> &NodeInfo {
        &self.cluster.nodes()[at]
    }

    pub fn reasons(&self, at: usize) -> impl Iterator<Item = &Reason> + Clone {
        self.evaluation.rejections(at).iter().map(|rejection| &rejection.reason)
    }

    pub fn controller(&self) -> Option<&Arc<Workload>> {
        self.cluster.workload(self.workload)
    }

    pub fn is_own(&self, other: &Pod) -> bool {
        self.cluster.workload_of(other) == *self.workload
    }

    /// Whether pods of an earlier revision are still running.
    pub fn is_rolling(&self) -> bool {
        self.workload.kind == "Deployment"
            && self.cluster.pods_of(self.workload).any(|other| other.node.is_some() && other.owner != self.pod.owner)
    }
}

/// For the first of `waiting`, the least hazardous first.
pub fn propose(simulation: &Simulation, workload: &WorkloadId, waiting: &[Arc<Pod>]) -> Vec<Candidate> {
    let (cluster, Some(pod)) = (simulation.cluster(), waiting.first()) else { return Vec::new() };
    let evaluation = diagnosis::attempt(cluster, simulation.profiles(), pod).evaluate();
    let case = Case { cluster, workload, pod, waiting, evaluation: &evaluation };
    if !pod.spec.scheduling_gates.is_empty() {
        return vec![ungate(&case)];
    }
    if simulation.profiles().serving(pod).is_none() {
        // A scheduler that has said something about the pod exists, and knows its own reasons.
        let unheard = pod.notes().scheduled.is_none();
        return unheard
            .then(|| case.edit(Hazard::Concession, Edit::Scheduler(DEFAULT_SCHEDULER.into())))
            .into_iter()
            .collect();
    }

    let groups = hurdles::groups(&evaluation);
    let mut all = of_controller(&case);
    // Nobody mends a broken node in order to then move a workload onto it.
    let is_far_fetched = |group: &&Group<'_>| {
        let has = |is_it: fn(&Hurdle<'_>) -> bool| group.hurdles.iter().any(is_it);
        has(|hurdle| matches!(hurdle, Hurdle::Trouble(_)))
            && has(|hurdle| !matches!(hurdle, Hurdle::Trouble(_) | Hurdle::Cordon))
    };
    for group in groups.iter().filter(|group| !is_far_fetched(group)).take(MOST_GROUPS) {
        let ways = group.hurdles.iter().map(|hurdle| ways_over(&case, group, hurdle));
        let combined =
            ways.multi_cartesian_product().filter_map(|ways| ways.into_iter().reduce(|all, next| all.and(&next)));
        all.extend(combined.sorted_by_key(Candidate::rank).take(MOST_PER_GROUP));
    }
    all.extend(nodes::additions(&case, &groups));
    all.sort_by_key(Candidate::rank);
    let mut distinct: Vec<Candidate> = Vec::new();
    for candidate in all {
        if !distinct.iter().any(|known| known.remedies == candidate.remedies) {
            distinct.push(candidate);
        }
    }
    distinct
}

fn ways_over(case: &Case<'_>, group: &Group<'_>, hurdle: &Hurdle<'_>) -> Vec<Candidate> {
    let node = case.node(group.nodes[0]);
    let reasons = case.reasons(group.nodes[0]).filter(|reason| hurdles::hurdle(reason) == *hurdle).collect_vec();
    match reasons[0] {
        _ if *hurdle == Hurdle::Cordon => nodes::uncordon(case, group),
        Reason::Taint(taint) => nodes::past_taint(case, node, taint),
        Reason::Label { origin, rule, found } => labels::mend(case, node, *origin, rule, found.as_ref()),
        Reason::NoTerms(_) | Reason::NamesConflict => {
            vec![case.edit(Hazard::Concession, Edit::Affinity(NodeRule::DropAll))]
        }
        Reason::Short { .. } => room::make_room(case, group, hurdle),
        Reason::PortTaken { port, holder } => {
            let give_up = (!case.pod.spec.host_network)
                .then(|| case.edit(Hazard::Disruptive, Edit::DropHostPort(port.host_port)));
            room::clear_away(case, node, &[holder]).into_iter().chain(give_up).collect()
        }
        Reason::ClaimInUse { holder, .. } | Reason::DiskInUse { holder, .. } if holder.is_terminating() => {
            room::clear_away(case, node, &[holder]).into_iter().collect()
        }
        Reason::VolumeLimit { .. } => {
            let holders =
                node.residents().iter().map(|resident| &resident.pod).filter(|pod| pod.claims().next().is_some());
            holders.filter_map(|holder| room::clear_away(case, node, &[holder])).take(2).collect()
        }
        Reason::SpreadLabelMissing(key) => neighbours::respread(case, node, key),
        Reason::Skew { counts, count, min, .. } => neighbours::relax_spread(case, counts, count - min),
        Reason::NoNeighbour { term, .. } => neighbours::find_company(case, term),
        Reason::Avoids { .. } | Reason::RepelledBy { .. } => neighbours::make_peace(case, node, &reasons),
        _ => reasons.iter().map(|reason| storage::mend(case, reason)).reduce(both_ways).unwrap_or_default(),
    }
}

/// Each of the first together with each of the second.
pub fn both_ways(first: Vec<Candidate>, second: Vec<Candidate>) -> Vec<Candidate> {
    first.into_iter().cartesian_product(second).map(|(first, second)| first.and(&second)).collect()
}

/// What the controller's own settings can do, whatever is wrong with the nodes.
fn of_controller(case: &Case<'_>) -> Vec<Candidate> {
    let (target, mut all) = (case.workload, Vec::new());
    if case.is_rolling() {
        let strategy = |hazard, settings| Candidate::new(hazard, Remedy::Strategy { target: target.clone(), settings });
        let (_, allowed) = case.controller().map_or((1, 0), |deployment| deployment.rollout_bounds());
        let wanted = case.controller().map(|deployment| deployment.wanted(&target.kind));
        // Replicas that are already missing use up the allowance before an old pod may go.
        let ready = case.cluster.pods_of(target).filter(|pod| pod.ready && !pod.is_terminating()).count();
        let unavailable = allowed.max(wanted.unwrap_or(0).saturating_sub(ready));
        let one_more = RolloutSetting::MaxUnavailable((unavailable + 1).to_string().into());
        let is_single = wanted.is_some_and(|wanted| wanted <= unavailable + 1);
        let hazard = if is_single { Hazard::Concession } else { Hazard::Routine };
        all.push(strategy(hazard, vec![one_more.clone()]));
        all.push(strategy(hazard.max(Hazard::Brief), vec![one_more, RolloutSetting::MaxSurge("0".into())]));
        all.push(strategy(Hazard::Disruptive, vec![RolloutSetting::Recreate]));
    }
    let was_corrected = case.controller().is_some_and(|controller| !follows(case.pod, &controller.spec.template));
    if was_corrected && matches!(target.kind.as_str(), "StatefulSet" | "ReplicaSet" | "DaemonSet") {
        all.push(Candidate::new(Hazard::Correction, retry(target, case.waiting)));
    }
    let running = case.cluster.pods_of(target).filter(|pod| pod.node.is_some() && !pod.is_terminating()).count();
    if running > 0 && !case.is_rolling() && matches!(target.kind.as_str(), "Deployment" | "ReplicaSet") {
        all.push(Candidate::new(Hazard::Disruptive, Remedy::Scale { target: target.clone(), replicas: running }));
    }
    all
}

pub fn retry(target: &WorkloadId, waiting: &[Arc<Pod>]) -> Remedy {
    Remedy::Retry { target: target.clone(), pods: waiting.iter().map(|pod| pod.key.clone()).collect() }
}

/// A gate that a webhook adds is not in the template, so it has to come off each pod.
fn ungate(case: &Case<'_>) -> Candidate {
    if case.controller().is_some_and(|controller| {
        !controller.spec.template.spec.scheduling_gates.is_empty() && case.workload.kind != "Job"
    }) {
        return case.edit(Hazard::Disruptive, Edit::Ungate);
    }
    let remedies = case.waiting.iter().map(|pod| Remedy::edit(&WorkloadId::new("Pod", pod.key.clone()), Edit::Ungate));
    Candidate { remedies: remedies.collect(), hazard: Hazard::Disruptive, is_tempting: false }
}
