//! A fork of the cluster, with the record of what happens to it and the work that this leaves for the actors.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cancel::{CancelToken, Work};
use super::decision::{Action, Decision, Note};
use super::journal::Journal;
use super::queue::{Queue, RetryScope};
use crate::cluster::{Autoscaling, Change, Cluster, Delta};
use crate::engine::{Profiles, WatchedLabels, wakes_a_filter};
use crate::model::{Key, Kind, Object, Pod, Quantity, Quota, Reference, Text, WorkloadId, WorkloadKind};

/// Which of several equal choices is taken, where the real cluster takes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ties {
    FirstByName,
    LastByName,
}

/// Nothing takes time here: a deleted pod is gone at once, and a placed one is ready at once.
#[derive(Clone, Debug)]
pub struct World {
    /// Changed only through [`Self::change`], so that no wake-up is missed.
    cluster: Cluster,
    pub journal: Journal,
    /// The scheduler's work.
    pub queue: Queue,
    /// The controllers' work.
    pub unsynced: BTreeSet<WorkloadId>,
    /// The controllers that wait for admission to let a pod of theirs in.
    pub refused: BTreeSet<WorkloadId>,
    /// The queues' work: the jobs that are new or changed, each as it was, and the kinds that have changed.
    pub submitted: BTreeMap<WorkloadId, Option<Object>>,
    pub changed_kinds: BTreeSet<Kind>,
    /// The new pods that get their nodes with their gangs.
    pub left_to_gangs: Vec<Arc<Pod>>,
    pub token: CancelToken,
    pub ties: Ties,
    /// Makes new names unique.
    serial: usize,
}

impl World {
    pub fn new(cluster: Cluster, profiles: &Profiles, token: CancelToken) -> Self {
        Self {
            queue: Queue::new(WatchedLabels::of(&cluster, profiles)),
            cluster,
            journal: Journal::default(),
            unsynced: BTreeSet::new(),
            refused: BTreeSet::new(),
            submitted: BTreeMap::new(),
            changed_kinds: BTreeSet::new(),
            left_to_gangs: Vec::new(),
            token,
            ties: Ties::FirstByName,
            serial: 0,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn autoscaling_mut(&mut self) -> &mut Autoscaling {
        &mut self.cluster.autoscaling
    }

    pub fn change(&mut self, change: Change) {
        self.token.spend(Work::Change);
        self.journal.log(&self.cluster, &change);
        if let Some(delta) = self.cluster.apply(change) {
            self.wake(&delta);
        }
    }

    pub fn put(&mut self, object: Object) {
        self.change(Change::Put(object));
    }

    pub fn delete(&mut self, kind: Kind, key: Key) {
        self.change(Change::Delete(kind, key));
    }

    /// Tells whoever waits that the change may be in their favour.
    fn wake(&mut self, delta: &Delta) {
        self.changed_kinds.insert(delta.kind);
        let job = match &delta.after {
            Some(Object::Job(job)) => Some(WorkloadId::new(WorkloadKind::Job, job.metadata.key())),
            Some(Object::Custom(object)) => Some(object.id()),
            _ => None,
        };
        if let Some(job) = job {
            self.submitted.entry(job).or_insert_with(|| delta.before.clone());
        }
        match (delta.before.as_ref(), delta.after.as_ref()) {
            (Some(Object::Pod(before)), None) => self.queue.note_departure(before),
            (before, Some(Object::Pod(after))) => {
                if let Some(Object::Pod(before)) = before {
                    self.queue.note_departure(before);
                }
                self.queue.note_rules(after);
                self.wake_for_arrival(after);
            }
            (Some(Object::Node(node)), None) | (_, Some(Object::Node(node))) => self.queue.note_node(node.name()),
            (Some(Object::Quota(before)), Some(Object::Quota(after))) if is_only_fuller(before, after) => {}
            (_, Some(object)) if ADMISSION_KINDS.contains(&delta.kind) => {
                let namespace = object.key().namespace;
                let concerned = |id: &&WorkloadId| namespace.is_empty() || id.key.namespace == namespace;
                self.unsynced.extend(self.refused.iter().filter(concerned).cloned());
            }
            _ if wakes_a_filter(delta.kind) => self.queue.note_storage(served_claim(delta)),
            _ => {}
        }
    }

    fn wake_for_arrival(&mut self, pod: &Arc<Pod>) {
        if pod.node.is_none() {
            return;
        }
        self.queue.note_arrival(pod);
        // These controllers wait for a pod to be ready before they go on.
        let id = self.cluster.workload_of(pod);
        if id.kind.rolls() || id.kind == WorkloadKind::ReplicationController {
            self.unsynced.insert(id);
        }
    }

    /// Queues again each unschedulable pod for which the news is good, and that now `has_a_chance`.
    pub fn retry_unschedulable(&mut self, has_a_chance: impl Fn(&Cluster, &Pod, &RetryScope) -> bool) {
        let Self { cluster, token, queue, .. } = self;
        let exists = |pod: &Arc<Pod>| holds(cluster, pod);
        let woken = queue.wake(exists, |pod, scope| token.check().is_ok() && has_a_chance(cluster, pod, &scope));
        token.expect(woken);
    }

    /// Whether this very pod is still in the cluster.
    pub fn holds(&self, pod: &Arc<Pod>) -> bool {
        holds(&self.cluster, pod)
    }

    pub fn decide(&mut self, pod: &Arc<Pod>, action: Action) {
        let changes_before = self.journal.change_count();
        self.journal.decisions.push(Decision { pod: pod.clone(), action, changes_before });
    }

    pub fn note(&mut self, note: Note) {
        if !self.journal.notes.contains(&note) {
            self.journal.notes.push(note);
        }
    }

    pub fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}

const ADMISSION_KINDS: [Kind; 4] = [Kind::Quota, Kind::LimitRange, Kind::PriorityClass, Kind::RuntimeClass];

fn holds(cluster: &Cluster, pod: &Arc<Pod>) -> bool {
    cluster.pod(&pod.key).is_some_and(|known| Arc::ptr_eq(known, pod))
}

/// The claim that a change has made or bound. That takes storage and frees none, so no other claim is better off.
fn served_claim(delta: &Delta) -> Option<Key> {
    match (delta.before.as_ref(), delta.after.as_ref()?) {
        (before, Object::Pvc(claim)) if before.is_none() || claim.is_bound() => Some(claim.metadata.key()),
        (Some(Object::Pv(before)), _) if before.spec.claim_ref.is_some() => None,
        (_, Object::Pv(volume)) => volume.spec.claim_ref.as_ref().map(Reference::key),
        _ => None,
    }
}

fn is_only_fuller(before: &Quota, after: &Quota) -> bool {
    let has_not_shrunk = |(entry, used): (&Text, &Quantity)| after.status.used.get(entry) >= Some(used);
    before.spec == after.spec && !before.status.used.is_empty() && before.status.used.iter().all(has_not_shrunk)
}
