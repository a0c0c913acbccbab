//! Where each Workload stands.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;

use super::applicant::{Barrier, destination, last_word};
use super::cycles::{Entry, EntryIndex, Fate, Run};
use super::flavors::Assigner;
use super::ledger::{Ledger, usage_of};
use super::system::{self, SYSTEM};
use super::tree::{NodeIndex, Pair};
use super::{events, load, members};
use crate::addons::queueing::{Bound, Cause, Doubt, Group, Holders, Outlook, Place, QueueLoad, Survey};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{ADMITTED, AdmissionMode, QUOTA_RESERVED, QueuedWorkload, QueueingStrategy};
use crate::model::{Key, Kind, OrderedBy, Pod, Resource, Text, Time, WorkloadId};

/// Kueue tries a Workload within moments, but it isn't known since when this one fits.
const ADMISSION_TIMEOUT: TimeDelta = TimeDelta::minutes(1);

type Lacking = Vec<(Option<Text>, Resource)>;

struct Surveyor<'a> {
    cluster: &'a Cluster,
    now: Time,
    ledger: Ledger,
    /// On the same queues with nothing in use.
    idle: Assigner<'a>,
    loads: Vec<QueueLoad>,
    /// By queue.
    doubts: Vec<Vec<Doubt>>,
    unplaced: HashMap<Key, Vec<Arc<Pod>>>,
    known_holders: HashMap<(NodeIndex, Lacking), Arc<Holders>>,
}

pub fn survey(cluster: &Cluster, now: Time) -> Survey {
    let empty = Ledger::empty(cluster);
    let ledger = empty.clone().with_holders(cluster);
    let run = Run::to_the_end(cluster, system::settings(cluster), ledger.clone(), now);
    let unplaced = members::unplaced(cluster);
    let mut surveyor = Surveyor {
        loads: (0..ledger.queues.len()).map(|queue| load::of(cluster, &ledger, queue, &unplaced)).collect(),
        doubts: (0..ledger.queues.len()).map(|queue| doubts(cluster, &ledger, queue)).collect(),
        idle: Assigner::new(cluster, empty),
        known_holders: HashMap::default(),
        cluster,
        now,
        ledger,
        unplaced,
    };
    let mut groups = surveyor.lines(&run.entries);
    groups.extend(run.barred.iter().map(|(workload, barrier)| surveyor.barred(workload, barrier)));
    groups.extend(cluster.objects().queued_workloads.iter().filter_map(|workload| surveyor.reserved(workload)));
    if let Some(controller) = system::controller(cluster).filter(|own| own.is_down()) {
        for group in groups.iter_mut().filter(|group| !group.is_admitted && !group.is_stuck()) {
            group.outlook = Outlook::Never(vec![Cause::ControllerDown(controller.id())]);
        }
    }
    Survey { groups, queues: surveyor.loads }
}

fn doubts(cluster: &Cluster, ledger: &Ledger, queue: NodeIndex) -> Vec<Doubt> {
    let spec = ledger.spec(queue);
    let settings = system::settings(cluster);
    let has_cohort = !spec.cohort_name.is_empty();
    let mode = spec.admission_scope.as_ref().map(|scope| scope.admission_mode);
    let hides_holders = |other: NodeIndex| {
        let other = &ledger.queues[other];
        other.object.status.reserving_workloads > other.holdings.len()
    };
    let not_modelled = |feature| Doubt::NotModelled(Text::constant(feature));
    let all = [
        settings.is_none().then_some(Doubt::Settings),
        (has_cohort && settings.is_some_and(|own| own.fair_sharing)).then(|| not_modelled("fair sharing")),
        (mode == Some(AdmissionMode::UsageBasedAdmissionFairSharing)).then(|| not_modelled("admission fair sharing")),
        Doubt::gap(cluster, Kind::Cohort).filter(|_| has_cohort && cluster.coverage.is_blind_to(Kind::Cohort)),
        ledger.neighbours(queue).chain([queue]).any(hides_holders).then_some(Doubt::UnseenHolders),
    ];
    all.into_iter().flatten().collect()
}

impl Surveyor<'_> {
    fn group(&self, workload: &QueuedWorkload) -> Group {
        let size = workload.spec.pod_sets.iter().fold(0_usize, |sum, own| sum.saturating_add(workload.pods_left(own)));
        Group {
            queue: destination(self.cluster, workload).or(workload.spec.queue_name.non_empty()).cloned(),
            since: workload.metadata.creation_timestamp,
            priority: workload.spec.priority,
            size,
            unplaced: self.unplaced.get(&workload.metadata.key()).cloned().unwrap_or_default(),
            said: last_word(workload).cloned(),
            ..Group::new(SYSTEM, members::reference(workload), members::job(self.cluster, workload))
        }
    }

    fn barred(&self, workload: &QueuedWorkload, barrier: &Barrier) -> Group {
        let group = self.group(workload);
        match barrier {
            Barrier::Known(cause @ Cause::Backoff(_)) => Group { causes: vec![cause.clone()], ..group },
            Barrier::Known(cause) => {
                Group { causes: vec![cause.clone()], outlook: Outlook::Never(vec![cause.clone()]), ..group }
            }
            Barrier::Unknown(doubt) => {
                let is_stuck = group.said.as_ref().is_some_and(|said| !events::tells_of_a_turn(said));
                Group { outlook: Outlook::Unknown { is_stuck }, doubts: vec![doubt.clone()], ..group }
            }
        }
    }

    /// One that has its quota, if it still waits for a check or for nodes.
    fn reserved(&self, workload: &QueuedWorkload) -> Option<Group> {
        let admission = workload.status.admission.as_ref()?;
        let is_admitted = workload.is(ADMITTED);
        if is_admitted && !self.unplaced.contains_key(&workload.metadata.key()) {
            return None;
        }
        let group = self.group(workload);
        let checks = workload.status.admission_checks.iter().filter(|check| check.state != "Ready");
        let checks = checks.map(|check| Cause::Check { name: check.name.clone(), message: check.message.clone() });
        let (causes, outlook) = match checks.collect_vec() {
            _ if is_admitted => (vec![Cause::Nodes(None)], Outlook::Released),
            checks if checks.is_empty() => (checks, Outlook::Next(Vec::new())),
            checks => (checks, Outlook::Turn),
        };
        let pods = if is_admitted { members::all(self.cluster, workload) } else { Vec::new() };
        Some(Group {
            queue: Some(admission.cluster_queue.clone()),
            since: workload.condition(QUOTA_RESERVED).and_then(|own| own.last_transition_time).or(group.since),
            placed: pods.iter().filter(|pod| pod.node.is_some()).count(),
            held: load::held(&usage_of(workload)),
            is_admitted,
            causes,
            outlook,
            ..group
        })
    }

    fn lines(&mut self, entries: &[Entry]) -> Vec<Group> {
        let waiting = entries.iter().take_while(|entry| entry.evicted_by.is_none()).count();
        let mut groups = Vec::with_capacity(waiting);
        for line in entries[..waiting].chunk_by(|a, b| a.applicant.queue == b.applicant.queue) {
            for (position, entry) in (1..).zip(line) {
                let is_strict = self.ledger.spec(entry.applicant.queue).queueing_strategy == QueueingStrategy::Strict;
                let group = self.in_line(entry, entries, &groups);
                groups.push(Group { place: Some(Place { position, of: line.len(), is_strict }), ..group });
            }
        }
        groups
    }

    /// `ahead` are the groups of the entries before it.
    fn in_line(&mut self, entry: &Entry, entries: &[Entry], ahead: &[Group]) -> Group {
        let Entry { applicant, fate, victims, .. } = entry;
        let workload = &applicant.workload;
        let mut group = Group { doubts: self.doubts[applicant.queue].clone(), ..self.group(workload) };
        let cluster = self.cluster;
        let job = |index: EntryIndex| -> WorkloadId { members::job(cluster, &entries[index].applicant.workload) };
        match fate {
            Fate::Admitted(_) => {
                group.outlook = Outlook::Next(victims.iter().map(|victim| members::job(cluster, victim)).collect());
                let is_late =
                    victims.is_empty() && group.since.is_some_and(|since| self.now - since > ADMISSION_TIMEOUT);
                group.doubts.extend(is_late.then_some(Doubt::Overdue));
                return group;
            }
            Fate::Refused(causes) => {
                group.holders = self.holders(applicant.queue, causes);
                group.causes.clone_from(causes);
            }
            Fate::SetAside(rival) => group.causes = vec![Cause::SetAside(rival.map(job))],
            Fate::Behind(head) => {
                group.causes = vec![Cause::Behind(job(*head), entries[*head].applicant.workload.metadata.key())];
                if let Some(first) = ahead.get(*head) {
                    group.holders = first.holders.clone();
                    if first.is_stuck() {
                        group.outlook = Outlook::Blocked(vec![first.job.clone()]);
                    }
                }
            }
        }
        let at_best = self.idle.assign(applicant);
        if at_best.causes.iter().any(|cause| matches!(cause, Cause::Topology { .. })) {
            group.doubts.push(Doubt::NotModelled(Text::constant("placement by topology")));
            // With no other job on those nodes, no wait makes more room.
            let holders = self.ledger.queues.iter().flat_map(|queue| &queue.holdings);
            let mut pairs = holders.flat_map(|holding| holding.usage.keys());
            if !pairs.any(|pair| at_best.flavors().contains(&pair.flavor)) {
                group.outlook = Outlook::Never(at_best.causes);
            }
        } else if !at_best.is_feasible() {
            group.outlook = Outlook::Never(at_best.causes);
        }
        let is_transformed = system::settings(cluster).is_some_and(|settings| settings.transforms_resources);
        if is_transformed && workload.status.resource_requests.is_empty() {
            group.doubts.push(Doubt::NotModelled(Text::constant("the transformation of resources")));
        }
        group
    }

    fn holders(&mut self, queue: NodeIndex, causes: &[Cause]) -> Arc<Holders> {
        let short = causes.iter().filter_map(Cause::shortfall).filter(|own| own.bound == Bound::Quota);
        let short = short.ordered_by(|own| !own.resource.is_extended());
        let lacking: Lacking = short.map(|own| (own.flavor.clone(), own.resource.clone())).collect();
        let Self { ledger, loads, known_holders, .. } = self;
        let find = |(_, lacking): &(NodeIndex, Lacking)| {
            let is_shared = lacking.iter().any(|(flavor, resource)| {
                let pair = Pair { flavor: flavor.clone().unwrap_or_default(), resource: resource.clone() };
                ledger.tree.depends_on_others(queue, &pair)
            });
            let queues = [queue].into_iter().chain(ledger.neighbours(queue).filter(|_| is_shared));
            Arc::new(Holders::among(queues.flat_map(|own| &loads[own].holders), lacking))
        };
        known_holders.entry((queue, lacking)).or_insert_with_key(find).clone()
    }
}
