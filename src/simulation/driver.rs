//! A fork of the cluster in which the controllers and the scheduler take turns until neither has anything left to do.
//!
//! Nothing takes time here: a deleted pod is gone at once, and a placed one is ready at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::budgets;
use super::cancel::{CancelToken, Cancelled};
use super::controller::Controller;
use super::decision::{Action, Decision, Note, RemovalCause};
use super::edit::Edit;
use super::error::StepError;
use super::journal::Journal;
use super::queue::Queue;
use super::step::Step;
use crate::cluster::{Change, Cluster, Gap};
use crate::engine::{Profiles, can_judge};
use crate::model::{Key, Kind, Object, Pod, WorkloadId};

/// Which of several equal choices is taken, where the real cluster takes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ties {
    FirstByName,
    LastByName,
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub(super) cluster: Cluster,
    pub(super) profiles: Arc<Profiles>,
    pub(super) token: CancelToken,
    pub(super) queue: Queue,
    /// A controller comes to life when one of its pods is first touched.
    pub(super) controllers: BTreeMap<WorkloadId, Controller>,
    pub(super) unsynced: BTreeSet<WorkloadId>,
    /// The pods that the scheduler has placed in this scenario.
    pub(super) placed: imbl::Vector<Key>,
    pub(super) journal: Journal,
    /// Makes new names unique.
    pub(super) serial: usize,
    /// Where the next scan of the nodes starts.
    pub(super) cursor: usize,
    pub ties: Ties,
    /// Trades the fineness of scoring for speed on large clusters, however short the queue.
    pub hurried: bool,
}

impl Simulation {
    /// Starts with an empty queue.
    pub fn new(cluster: &Cluster, profiles: &Profiles, token: &CancelToken) -> Self {
        let mut cluster = cluster.clone();
        // The replacement of a running pod must not get stuck on volumes that a dump merely left out.
        for kind in [Kind::Pvc, Kind::Pv] {
            if cluster.has_claims_in_use() && cluster.coverage.gap(kind) == Some(&Gap::NotInFiles) {
                cluster.coverage.set_gap(kind, Some(Gap::Failed("not in the files, though pods use them".into())));
            }
        }
        Self {
            cluster,
            profiles: Arc::new(profiles.clone()),
            token: token.clone(),
            queue: Queue::default(),
            controllers: BTreeMap::new(),
            unsynced: BTreeSet::new(),
            placed: imbl::Vector::new(),
            journal: Journal::default(),
            serial: 0,
            cursor: 0,
            ties: Ties::FirstByName,
            hurried: false,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn profiles(&self) -> &Profiles {
        &self.profiles
    }

    pub fn report_to(&mut self, token: &CancelToken) {
        self.token = token.clone();
    }

    /// After an error the simulation is half changed, so take a step on a clone to keep the original.
    pub fn take(&mut self, step: &Step) -> Result<Journal, StepError> {
        self.take_together(std::slice::from_ref(step))
    }

    /// Gives the cluster no time to react between the steps, as when they are one patch.
    pub fn take_together(&mut self, steps: &[Step]) -> Result<Journal, StepError> {
        steps.iter().try_for_each(|step| self.start(step))?;
        self.settle()?;
        Ok(std::mem::take(&mut self.journal))
    }

    pub(super) fn start(&mut self, step: &Step) -> Result<(), StepError> {
        match step {
            Step::Reschedule(name) => self.reschedule(name.as_ref()),
            Step::Evict(name) => Ok(self.evict_all(vec![name.find_pod(&self.cluster)?])?),
            Step::Delete(name) if name.is_claim() => self.delete_claim(name),
            Step::Delete(name) => name.find_pod(&self.cluster).map(|pod| self.disrupt(&pod, RemovalCause::Deleted)),
            Step::Retry(name) => self.retry(name),
            Step::Edit(name, edit) => match (edit, name.as_node()) {
                (Edit::Label(change), Some(node)) if self.cluster.node(node).is_some() => self.label_node(node, change),
                _ => self.edit(name, edit),
            },
            Step::Scale(name, replicas) => self.scale(name, *replicas),
            Step::Restart(name) => self.restart(name),
            Step::Strategy(name, settings) => self.set_strategy(name, settings),
            Step::Apply(manifests) => self.apply(manifests),
            Step::Fit(name) => self.fit(name),
            Step::Cordon(node) => self.set_cordon(node, true),
            Step::Uncordon(node) => self.set_cordon(node, false),
            Step::Drain(node) => self.drain(node),
            Step::Taint(node, taint) => self.taint(node, taint),
            Step::Untaint(node, key) => self.untaint(node, key),
            Step::LabelNode(node, change) => self.label_node(node, change),
            Step::Allocatable(node, resource, amount) => self.set_allocatable(node, resource, *amount),
            Step::Lose(node) => self.lose(std::slice::from_ref(node)),
            Step::LoseZone(zone) => self.lose_zone(zone),
            Step::Remove(node) => self.remove_node(node),
            Step::Add { nodes, like, zone } => self.add_nodes(nodes, like, zone.as_ref()),
            Step::CreateClaim(name, size, class) => self.create_claim(name, *size, class.as_ref()),
            Step::ClaimClass(name, class) => self.set_claim_class(name, class),
            Step::DefaultClass(class) => self.set_default_class(class),
            Step::CopyClass { from, to } => self.copy_class(from, to),
            Step::Reuse(volume) => self.reuse_volume(volume),
            Step::Scoring(strategy) => {
                self.set_scoring(strategy);
                Ok(())
            }
        }
    }

    /// Lets happen what is about to, and keeps no record of it.
    pub fn skip_ahead(&mut self) -> Result<(), Cancelled> {
        self.settle()?;
        self.journal = Journal::default();
        Ok(())
    }

    pub(super) fn settle(&mut self) -> Result<(), Cancelled> {
        loop {
            while let Some(id) = self.unsynced.pop_first() {
                self.token.check()?;
                self.sync(&id);
            }
            self.wake_unschedulable()?;
            if self.queue.is_empty() {
                return Ok(());
            }
            self.run_queue()?;
        }
    }

    pub(super) fn change(&mut self, change: Change) {
        self.journal.log(&self.cluster, &change);
        self.cluster.apply(change);
    }

    pub(super) fn put(&mut self, object: Object) {
        self.change(Change::Put(object));
    }

    pub(super) fn decide(&mut self, pod: &Arc<Pod>, action: Action) {
        let changes_before = self.journal.change_count();
        self.journal.decisions.push(Decision { pod: pod.clone(), action, changes_before });
    }

    pub(super) fn note(&mut self, note: Note) {
        if !self.journal.notes.contains(&note) {
            self.journal.notes.push(note);
        }
    }

    /// Whether this very pod is still in the cluster.
    pub(super) fn holds(&self, pod: &Arc<Pod>) -> bool {
        self.cluster.pod(&pod.key).is_some_and(|known| Arc::ptr_eq(known, pod))
    }

    /// Removes a pod behind its controller's back, so that the controller replaces it.
    pub(super) fn disrupt(&mut self, pod: &Arc<Pod>, cause: RemovalCause) {
        let id = self.cluster.workload_of(pod);
        if !id.is_pod() && !pod.is_terminating() {
            if let Some(controller) = self.controller(&id) {
                controller.vacancies.push(pod.clone());
            }
            self.unsynced.insert(id);
        }
        self.discard(pod, cause);
    }

    pub(super) fn discard(&mut self, pod: &Arc<Pod>, cause: RemovalCause) {
        if matches!(cause, RemovalCause::Deleted | RemovalCause::Rollout | RemovalCause::PreemptedBy(_)) {
            self.journal.broken_budgets.extend(budgets::broken_by_losing(&self.cluster, pod));
        }
        let lost = pod.owner.is_none() && !pod.is_terminating() && cause != RemovalCause::Rescheduled;
        self.decide(pod, Action::Removed { cause, lost });
        self.release_claims(pod);
        self.refund_quota(pod);
        self.change(Change::Delete(Kind::Pod, pod.key.clone()));
        self.queue.note_departure(pod);
    }

    /// Sends a pod through admission and into the queue. Its spec already has its defaults.
    pub(super) fn create(&mut self, mut pod: Pod) -> Result<(), super::Refusal> {
        if let Err(refusal) = self.charge_quota(&pod) {
            self.decide(&Arc::new(pod), Action::Refused(refusal.clone()));
            return Err(refusal);
        }
        self.make_own_claims(&mut pod);
        let pod = Arc::new(pod);
        self.put(Object::Pod(pod.clone()));
        match pod.spec.node_name.non_empty().or(pod.node.as_ref()) {
            Some(node) => self.bind(&pod, node),
            None => self.enqueue(pod),
        }
        Ok(())
    }

    pub(super) fn enqueue(&mut self, pod: Arc<Pod>) {
        if pod.spec.scheduling_gates.is_empty() {
            self.token.expect(1);
            self.queue.push(pod);
        }
    }

    pub(super) fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}

/// A simulation may touch any pod, its controller and its budget, so it waits for every kind.
pub fn can_simulate(cluster: &Cluster) -> bool {
    can_judge(cluster) && !cluster.coverage.is_loading()
}
