//! The pods that wait for the scheduler, and the unschedulable ones that wait until something changes in their favour.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{Labels, Pod, PodSpec, Text};

/// Past this many changes, trying every node is cheaper than working out which of them matter.
const MAX_EVENTS_WEIGHED: usize = 500;

/// Higher priority first, then in order of arrival.
type Rank = (Reverse<i32>, usize);

/// Pods with one key get the same verdict, so that one failure speaks for all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct QueueKey {
    namespace: Text,
    labels: Labels,
    /// The address of the spec that replicas share. The queued pods keep it alive.
    spec: usize,
    /// Only set for a pod that has something of its own.
    name: Option<Text>,
}

/// A change after which an unschedulable pod may fit.
#[derive(Clone, Debug)]
enum ClusterEvent {
    Departure(Arc<Pod>),
    Node(Text),
    Storage,
}

#[derive(Clone, Debug)]
struct UnschedulablePods {
    pods: Vec<(Rank, Arc<Pod>)>,
    /// How many events and arrivals its last attempt had seen.
    seen: (usize, usize),
}

/// Where an unschedulable pod is worth trying again.
pub enum RetryScope {
    Anywhere,
    On(Vec<Text>),
}

/// A pod that has since been deleted or changed stays in here, and is dropped when its turn comes.
#[derive(Clone, Debug, Default)]
pub struct Queue {
    active: BTreeMap<Rank, Arc<Pod>>,
    unschedulable: HashMap<QueueKey, UnschedulablePods>,
    entered: usize,
    events: Vec<ClusterEvent>,
    arrivals: Vec<Arc<Pod>>,
}

pub type Turn = Vec<(Rank, Arc<Pod>)>;

fn has_own_claims(spec: &PodSpec) -> bool {
    !spec.resource_claims.is_empty() || spec.volumes.iter().any(|volume| volume.ephemeral.is_some())
}

impl QueueKey {
    fn of(pod: &Pod) -> Self {
        let is_unique = has_own_claims(&pod.spec) || pod.status().nominated_node.is_some();
        Self {
            namespace: pod.namespace().clone(),
            labels: pod.labels.clone(),
            spec: Arc::as_ptr(&pod.spec).addr(),
            name: is_unique.then(|| pod.name().clone()),
        }
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.active.len()
    }

    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    pub fn push(&mut self, pod: Arc<Pod>) {
        self.entered += 1;
        self.active.insert((Reverse(pod.priority()), self.entered), pod);
    }

    /// The first pod, and if `together`, those like it that follow it directly.
    pub fn pop(&mut self, together: bool) -> Option<Turn> {
        let first = self.active.pop_first()?;
        let key = together.then(|| QueueKey::of(&first.1));
        let mut turn = vec![first];
        while let Some(next) =
            self.active.first_entry().filter(|next| key.as_ref().is_some_and(|key| QueueKey::of(next.get()) == *key))
        {
            turn.push(next.remove_entry());
        }
        Some(turn)
    }

    pub fn put_back(&mut self, turn: Turn) {
        self.active.extend(turn);
    }

    pub fn is_unschedulable(&self, pod: &Pod) -> bool {
        self.unschedulable.contains_key(&QueueKey::of(pod))
    }

    pub fn unschedulable_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.unschedulable.values().flat_map(|group| &group.pods).map(|(_, pod)| pod)
    }

    pub fn mark_unschedulable(&mut self, turn: Turn) {
        let seen = (self.events.len(), self.arrivals.len());
        for (rank, pod) in turn {
            self.unschedulable
                .entry(QueueKey::of(&pod))
                .or_insert(UnschedulablePods { pods: Vec::new(), seen })
                .pods
                .push((rank, pod));
        }
    }

    pub fn note_departure(&mut self, pod: &Arc<Pod>) {
        if pod.node.is_some() || pod.status().nominated_node.is_some() {
            self.events.push(ClusterEvent::Departure(pod.clone()));
        }
    }

    pub fn note_node(&mut self, node: &Text) {
        self.events.push(ClusterEvent::Node(node.clone()));
    }

    pub fn note_storage(&mut self) {
        self.events.push(ClusterEvent::Storage);
    }

    pub fn note_arrival(&mut self, pod: &Arc<Pod>) {
        if !self.arrivals.last().is_some_and(|last| last.labels == pod.labels && last.namespace() == pod.namespace()) {
            self.arrivals.push(pod.clone());
        }
    }

    /// Moves back to the queue each group of like pods for which the news is good and `fits_now` holds. Returns how
    /// many pods.
    pub fn wake(&mut self, exists: impl Fn(&Arc<Pod>) -> bool, fits_now: impl Fn(&Pod, RetryScope) -> bool) -> usize {
        let events = std::mem::take(&mut self.events);
        let arrivals = std::mem::take(&mut self.arrivals);
        let before = self.active.len();
        self.unschedulable.retain(|_, unschedulable| {
            let seen = std::mem::take(&mut unschedulable.seen);
            let Some((_, pod)) = unschedulable.pods.iter().find(|(_, pod)| exists(pod)) else { return false };
            let wakes = retry_scope(pod, &events[seen.0..], &arrivals[seen.1..])
                .is_some_and(|retry_scope| fits_now(pod, retry_scope));
            if wakes {
                self.active.extend(unschedulable.pods.drain(..));
            }
            !wakes
        });
        self.active.len() - before
    }
}

fn retry_scope(pod: &Pod, events: &[ClusterEvent], arrivals: &[Arc<Pod>]) -> Option<RetryScope> {
    let spec = &pod.spec;
    let pod_affinity = &spec.affinity.pod_affinity.required;
    let pod_anti_affinity = &spec.affinity.pod_anti_affinity.required;
    let spreads = || spec.topology_spread_constraints.iter().filter(|rule| rule.is_hard());
    let is_counted = |other: &Pod| {
        let mut selectors = spreads().filter_map(|rule| rule.label_selector.as_ref());
        other.namespace() == pod.namespace() && selectors.any(|selector| selector.matches(&other.labels))
    };
    let is_wanted = |other: &Pod| pod_affinity.iter().any(|term| term.selects(&other.labels));
    let has_claims = || pod.claims().next().is_some() || !spec.resource_claims.is_empty();
    let reaches_beyond_its_node = |event: &ClusterEvent| match event {
        ClusterEvent::Departure(other) => {
            other.node.is_none()
                || is_counted(other)
                || is_wanted(other)
                || pod_anti_affinity.iter().any(|term| term.selects(&other.labels))
                || other.spec.affinity.pod_anti_affinity.required.iter().any(|term| term.selects(&pod.labels))
                || (other.namespace() == pod.namespace() && has_claims())
                || !(spec.resource_claims.is_empty() || other.spec.resource_claims.is_empty())
        }
        ClusterEvent::Node(_) => {
            spreads().next().is_some() || !pod_affinity.is_empty() || !pod_anti_affinity.is_empty()
        }
        ClusterEvent::Storage => has_claims(),
    };
    let cares_for_company = spreads().next().is_some() || !pod_affinity.is_empty();
    if events.len() > MAX_EVENTS_WEIGHED
        || events.iter().any(reaches_beyond_its_node)
        || (cares_for_company && arrivals.iter().any(|other| is_counted(other) || is_wanted(other)))
    {
        return Some(RetryScope::Anywhere);
    }
    let nodes = events.iter().filter_map(|event| match event {
        ClusterEvent::Departure(other) => other.node.clone(),
        ClusterEvent::Node(node) => Some(node.clone()),
        ClusterEvent::Storage => None,
    });
    Some(nodes.dedup().collect_vec()).filter(|nodes| !nodes.is_empty()).map(RetryScope::On)
}
