//! What is worth simulating: for each kind of near miss, one way over each of its blockers.

use std::sync::Arc;

use itertools::Itertools;

use super::blockers::{self, Blocker, NearMiss};
use super::remedy::{Impact, Remedy};
use super::{labels, neighbours, nodes, room, storage};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::{Evaluation, Reason, SchedulingCycle};
use crate::model::{DEFAULT_SCHEDULER, Pod, Workload, WorkloadId, WorkloadKind};
use crate::simulation::{Edit, NodeRule, RolloutSetting, Simulation, follows};

const MAX_GROUPS: usize = 24;
const MAX_PER_GROUP: usize = 12;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub remedies: Vec<Remedy>,
    pub impact: Impact,
    /// Whether its failure is worth telling.
    pub is_tempting: bool,
}

impl Candidate {
    pub fn new(impact: Impact, remedy: Remedy) -> Self {
        Self { remedies: vec![remedy], impact, is_tempting: false }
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
        Self { impact: self.impact.max(other.impact), is_tempting: false, ..self }
    }

    /// The order in which candidates are tried and fixes are shown.
    pub fn rank(&self) -> (Impact, usize) {
        let size = |remedy: &Remedy| if let Remedy::Edit { edits, .. } = remedy { edits.len() } else { 1 };
        (self.impact, self.remedies.iter().map(size).sum())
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
    pub fn edit(&self, impact: Impact, edit: Edit) -> Candidate {
        Candidate::new(impact, Remedy::edit(self.workload, edit))
    }

    pub fn node(&self, index: usize) -> &NodeInfo {
        &self.cluster.nodes()[index]
    }

    pub fn reasons(&self, index: usize) -> impl Iterator<Item = &Reason> + Clone {
        self.evaluation.rejections(index).iter().map(|rejection| &rejection.reason)
    }

    pub fn controller(&self) -> Option<&Arc<Workload>> {
        self.cluster.workload(self.workload)
    }

    pub fn is_own(&self, other: &Pod) -> bool {
        self.cluster.workload_of(other) == *self.workload
    }

    /// Whether pods of an earlier revision are still running.
    pub fn is_rolling(&self) -> bool {
        self.workload.kind == WorkloadKind::Deployment
            && self.cluster.pods_of(self.workload).any(|other| other.node.is_some() && other.owner != self.pod.owner)
    }
}

/// For the first of `waiting`, the lowest impact first.
pub fn propose(simulation: &Simulation, workload: &WorkloadId, waiting: &[Arc<Pod>]) -> Vec<Candidate> {
    let (cluster, Some(pod)) = (simulation.cluster(), waiting.first()) else { return Vec::new() };
    let evaluation = SchedulingCycle::new(cluster, simulation.profiles(), pod).evaluate();
    let case = Case { cluster, workload, pod, waiting, evaluation: &evaluation };
    if !pod.spec.scheduling_gates.is_empty() {
        return vec![ungate(&case)];
    }
    if simulation.profiles().serving(pod).is_none() {
        // A scheduler that has said something about the pod exists, and knows its own reasons.
        let unheard = pod.status().scheduled.is_none();
        return unheard
            .then(|| case.edit(Impact::Concession, Edit::Scheduler(DEFAULT_SCHEDULER.into())))
            .into_iter()
            .collect();
    }

    let groups = blockers::groups(&evaluation);
    let mut all = of_controller(&case);
    // Nobody mends a broken node in order to then move a workload onto it.
    let is_far_fetched = |group: &&NearMiss<'_>| {
        let has = |is_it: fn(&Blocker<'_>) -> bool| group.blockers.iter().any(is_it);
        has(|blocker| matches!(blocker, Blocker::Trouble(_)))
            && has(|blocker| !matches!(blocker, Blocker::Trouble(_) | Blocker::Cordon))
    };
    for group in groups.iter().filter(|group| !is_far_fetched(group)).take(MAX_GROUPS) {
        let ways = group.blockers.iter().map(|blocker| ways_over(&case, group, blocker));
        let combined =
            ways.multi_cartesian_product().filter_map(|ways| ways.into_iter().reduce(|all, next| all.and(&next)));
        all.extend(combined.sorted_by_key(Candidate::rank).take(MAX_PER_GROUP));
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

fn ways_over(case: &Case<'_>, group: &NearMiss<'_>, blocker: &Blocker<'_>) -> Vec<Candidate> {
    let node = case.node(group.nodes[0]);
    let reasons = case.reasons(group.nodes[0]).filter(|reason| blockers::blocker(reason) == *blocker).collect_vec();
    match reasons[0] {
        _ if *blocker == Blocker::Cordon => nodes::uncordon(case, group),
        Reason::Taint(taint) => nodes::past_taint(case, node, taint),
        Reason::Label { origin, rule, found } => labels::mend(case, node, *origin, rule, found.as_ref()),
        Reason::NoTerms(_) | Reason::NamesConflict => {
            vec![case.edit(Impact::Concession, Edit::Affinity(NodeRule::DropAll))]
        }
        Reason::Short { .. } => room::make_room(case, group, blocker),
        Reason::PortTaken { port, holder } => {
            let give_up = (!case.pod.spec.host_network)
                .then(|| case.edit(Impact::Disruptive, Edit::DropHostPort(port.host_port)));
            room::clear_away(case, node, &[holder]).into_iter().chain(give_up).collect()
        }
        Reason::PvcInUse { holder, .. } | Reason::DiskInUse { holder, .. } if holder.is_terminating() => {
            room::clear_away(case, node, &[holder]).into_iter().collect()
        }
        Reason::VolumeLimit { .. } => {
            let holders =
                node.pod_infos().iter().map(|pod_info| &pod_info.pod).filter(|pod| pod.claims().next().is_some());
            holders.filter_map(|holder| room::clear_away(case, node, &[holder])).take(2).collect()
        }
        Reason::SpreadLabelMissing(key) => neighbours::respread(case, node, key),
        Reason::Skew { counts, count, min, .. } => neighbours::relax_spread(case, counts, count - min),
        Reason::NoNeighbour { term, .. } => neighbours::satisfy_affinity(case, term),
        Reason::Avoids { .. } | Reason::RepelledBy { .. } => neighbours::relax_anti_affinity(case, node, &reasons),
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
        let strategy = |impact, settings| Candidate::new(impact, Remedy::Strategy { target: target.clone(), settings });
        let (_, allowed) = case.controller().map_or((1, 0), |deployment| deployment.rollout_bounds());
        let wanted = case.controller().map(|deployment| deployment.wanted(&target.kind));
        // Replicas that are already missing use up the allowance before an old pod may go.
        let ready = case.cluster.pods_of(target).filter(|pod| pod.ready && !pod.is_terminating()).count();
        let unavailable = allowed.max(wanted.unwrap_or(0).saturating_sub(ready));
        let one_more = RolloutSetting::MaxUnavailable((unavailable + 1).to_string().into());
        let is_single = wanted.is_some_and(|wanted| wanted <= unavailable + 1);
        let impact = if is_single { Impact::Concession } else { Impact::Routine };
        all.push(strategy(impact, vec![one_more.clone()]));
        all.push(strategy(impact.max(Impact::Brief), vec![one_more, RolloutSetting::MaxSurge("0".into())]));
        all.push(strategy(Impact::Disruptive, vec![RolloutSetting::Recreate]));
    }
    let was_corrected = case.controller().is_some_and(|controller| !follows(case.pod, &controller.spec.template));
    if was_corrected
        && matches!(target.kind, WorkloadKind::StatefulSet | WorkloadKind::ReplicaSet | WorkloadKind::DaemonSet)
    {
        all.push(Candidate::new(Impact::Correction, retry(target, case.waiting)));
    }
    let running = case.cluster.pods_of(target).filter(|pod| pod.node.is_some() && !pod.is_terminating()).count();
    if running > 0 && !case.is_rolling() && matches!(target.kind, WorkloadKind::Deployment | WorkloadKind::ReplicaSet) {
        all.push(Candidate::new(Impact::Disruptive, Remedy::Scale { target: target.clone(), replicas: running }));
    }
    all
}

pub fn retry(target: &WorkloadId, waiting: &[Arc<Pod>]) -> Remedy {
    Remedy::Retry { target: target.clone(), pods: waiting.iter().map(|pod| pod.key.clone()).collect() }
}

/// A gate that a webhook adds is not in the template, so it has to come off each pod.
fn ungate(case: &Case<'_>) -> Candidate {
    if case.controller().is_some_and(|controller| {
        !controller.spec.template.spec.scheduling_gates.is_empty() && case.workload.kind != WorkloadKind::Job
    }) {
        return case.edit(Impact::Disruptive, Edit::Ungate);
    }
    let remedies = case.waiting.iter().map(|pod| Remedy::edit(&WorkloadId::pod(&pod.key), Edit::Ungate));
    Candidate { remedies: remedies.collect(), impact: Impact::Disruptive, is_tempting: false }
}
