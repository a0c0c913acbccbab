//! Kueue's scheduling cycles, run until nothing more is admitted.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use super::applicant::{Applicant, Barrier, Reception, route};
use super::flavors::{Assigner, Assignment, Mode};
use super::ledger::{Holding, Ledger};
use super::preemption::Victim;
use super::tree::{NodeIndex, Usage};
use crate::addons::queueing::Cause;
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{Preemptible, QueuedWorkload, QueueingStrategy};
use crate::model::custom::queue_config::QueueSettings;
use crate::model::{OrderBy, Time};

/// Each has all that were set aside tried again, and two Workloads can evict each other without end.
const MAX_PREEMPTIONS: usize = 50;

/// A position in [`Run::entries`].
pub type EntryIndex = usize;

pub struct Entry {
    pub applicant: Applicant,
    pub fate: Fate,
    /// Those that it has evicted.
    pub victims: Vec<Arc<QueuedWorkload>>,
    /// The entry that has evicted it, if it held quota at the start.
    pub evicted_by: Option<EntryIndex>,
}

pub enum Fate {
    Admitted(Box<Assignment>),
    Refused(Vec<Cause>),
    Behind(EntryIndex),
    /// With the head for which the quota is kept.
    SetAside(Option<EntryIndex>),
}

#[derive(Default)]
struct Line {
    active: VecDeque<EntryIndex>,
    parked: Vec<EntryIndex>,
    /// For the first of `active`, as long as no quota has moved.
    nomination: Option<Assignment>,
}

pub struct Run<'a> {
    /// Those that waited at the start are in the order of their lines. Victims follow.
    pub entries: Vec<Entry>,
    pub barred: Vec<(Arc<QueuedWorkload>, Barrier)>,
    assigner: Assigner<'a>,
    reception: Reception<'a>,
    lines: Vec<Line>,
    preemptions: usize,
    now: Time,
}

impl<'a> Run<'a> {
    pub fn to_the_end(cluster: &'a Cluster, settings: Option<&'a QueueSettings>, ledger: Ledger, now: Time) -> Self {
        let mut reception = Reception::new(cluster, settings);
        let (mut applicants, mut barred) = (Vec::new(), Vec::new());
        for workload in cluster.objects().queued_workloads.iter().filter(|own| own.status.admission.is_none()) {
            match route(cluster, &ledger, workload, now) {
                Ok(queue) => applicants.push(reception.applicant(&ledger, workload, queue)),
                Err(barrier) => barred.push((workload.clone(), barrier)),
            }
        }
        applicants.order_by(|applicant| (applicant.queue, applicant.rank()));
        let lines = ledger.queues.iter().map(|_| Line::default()).collect();
        let assigner = Assigner::new(cluster, ledger);
        let mut run = Self { entries: Vec::new(), barred, assigner, reception, lines, preemptions: 0, now };
        for applicant in applicants {
            run.enter(applicant, None);
        }
        while run.cycle() {}
        run.judge_the_untried();
        run
    }

    fn enter(&mut self, applicant: Applicant, evicted_by: Option<EntryIndex>) {
        self.lines[applicant.queue].active.push_back(self.entries.len());
        self.entries.push(Entry { applicant, fate: Fate::Refused(Vec::new()), victims: Vec::new(), evicted_by });
    }

    fn is_strict(&self, queue: NodeIndex) -> bool {
        self.assigner.ledger().spec(queue).queueing_strategy == QueueingStrategy::Strict
    }

    /// Tries the first of each line. Returns whether anything has moved.
    fn cycle(&mut self) -> bool {
        let mut heads = Vec::new();
        for line in &mut self.lines {
            let Some(head) = line.active.front() else { continue };
            let applicant = &self.entries[*head].applicant;
            heads.push((*head, line.nomination.take().unwrap_or_else(|| self.assigner.assign(applicant))));
        }
        let is_contested = heads.iter().any(|(_, assignment)| assignment.is_feasible());
        if is_contested {
            heads.order_by(|(head, assignment)| {
                let applicant = &self.entries[*head].applicant;
                (assignment.level, Reverse(applicant.workload.spec.priority), applicant.time)
            });
        }
        let has_changed = is_contested && self.contest(&heads);
        let mut has_moved = has_changed;
        for (head, assignment) in heads.into_iter().filter(|(_, assignment)| !assignment.is_feasible()) {
            let queue = self.entries[head].applicant.queue;
            let is_strict = self.is_strict(queue);
            let line = &mut self.lines[queue];
            self.entries[head].fate = Fate::Refused(assignment.causes.clone());
            // An eviction has put all back in line, this one too.
            if is_strict || line.active.front() != Some(&head) {
                line.nomination = (!has_changed).then_some(assignment);
            } else if !has_changed {
                line.parked.extend(line.active.pop_front());
                has_moved = true;
            }
        }
        has_moved
    }

    /// Admits each head that still fits after those before it. Returns whether any quota has moved.
    fn contest(&mut self, heads: &[(EntryIndex, Assignment)]) -> bool {
        let mut kept = Vec::new();
        let mut evictions: Vec<(EntryIndex, &Victim)> = Vec::new();
        let mut has_admitted = false;
        for (head, assignment) in heads.iter().filter(|(_, assignment)| assignment.mode != Mode::NoFit) {
            let queue = self.entries[*head].applicant.queue;
            let ledger = self.assigner.ledger_mut();
            if assignment.mode == Mode::NoCandidates {
                if ledger.spec(queue).preemption.reclaim_within_cohort != Preemptible::Any {
                    let usage = ledger.tree.set_aside(queue, &assignment.usage, assignment.level > 0);
                    ledger.tree.add(queue, &usage);
                    kept.push((*head, queue, usage));
                }
                continue;
            }
            let is_taken =
                |own: &Victim| evictions.iter().any(|(_, other)| Arc::ptr_eq(&other.workload, &own.workload));
            let leaving = assignment.victims.iter().chain(evictions.iter().map(|(_, victim)| *victim));
            let leaving = leaving.map(|victim| (victim.queue, &victim.usage));
            let fits = !assignment.victims.iter().any(is_taken)
                && ledger.tree.without(leaving, |tree| tree.fits(queue, &assignment.usage));
            if !fits {
                let is_rival = |usage: &Usage| assignment.usage.keys().any(|pair| usage.contains_key(pair));
                let root = ledger.tree.root(queue);
                let rival = kept.iter().find(|(_, other, usage)| ledger.tree.root(*other) == root && is_rival(usage));
                self.entries[*head].fate = Fate::SetAside(rival.map(|(rival, ..)| *rival));
            } else if assignment.mode == Mode::Fit && evictions.is_empty() {
                self.admit(*head, assignment);
                has_admitted = true;
            } else if self.preemptions < MAX_PREEMPTIONS {
                ledger.tree.add(queue, &assignment.usage);
                kept.push((*head, queue, assignment.usage.clone()));
                evictions.extend(assignment.victims.iter().map(|victim| (*head, victim)));
            } else {
                self.entries[*head].fate = Fate::Refused(assignment.causes.clone());
            }
        }
        for (_, queue, usage) in &kept {
            self.assigner.ledger_mut().tree.remove(*queue, usage);
        }
        if !evictions.is_empty() {
            self.evict(&evictions);
        }
        has_admitted || !evictions.is_empty()
    }

    fn admit(&mut self, head: EntryIndex, assignment: &Assignment) {
        let Entry { applicant, fate, .. } = &mut self.entries[head];
        let holding =
            Holding { workload: applicant.workload.clone(), usage: assignment.usage.clone(), since: Some(self.now) };
        self.assigner.ledger_mut().hold(applicant.queue, holding);
        self.lines[applicant.queue].active.pop_front();
        *fate = Fate::Admitted(Box::new(assignment.clone()));
    }

    /// The quota that is freed goes to whoever is first, which need not be the one that has freed it.
    fn evict(&mut self, evictions: &[(EntryIndex, &Victim)]) {
        self.preemptions += 1;
        for (by, Victim { queue, workload, .. }) in evictions {
            self.assigner.ledger_mut().release(*queue, workload);
            if let Some(known) = self.entries.iter().position(|own| Arc::ptr_eq(&own.applicant.workload, workload)) {
                self.entries[known].fate = Fate::Refused(Vec::new());
                self.lines[*queue].parked.push(known);
            } else {
                self.entries[*by].victims.push(workload.clone());
                let applicant = self.reception.applicant(self.assigner.ledger(), workload, *queue);
                self.enter(applicant, Some(*by));
            }
        }
        for line in &mut self.lines {
            line.active.extend(line.parked.drain(..));
            line.active.make_contiguous().order_by(|entry| self.entries[*entry].applicant.rank());
        }
    }

    /// Those that stand behind a head that stays.
    fn judge_the_untried(&mut self) {
        for queue in 0..self.lines.len() {
            let mut line = std::mem::take(&mut self.lines[queue].active).into_iter();
            let Some(head) = line.next() else { continue };
            for entry in line {
                let own = (!self.is_strict(queue)).then(|| self.assigner.assign(&self.entries[entry].applicant));
                let refusal = own.filter(|assignment| !assignment.is_feasible());
                self.entries[entry].fate = refusal.map_or(Fate::Behind(head), |own| Fate::Refused(own.causes));
            }
        }
    }
}
