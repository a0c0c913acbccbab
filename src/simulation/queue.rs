//! The pods that wait for the scheduler, and the unschedulable ones that wait until something changes in their favour.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{PodSignature, WatchedLabels};
use crate::model::{Key, Pod, Text};

/// Past this many changes, trying every node is cheaper than working out which of them matter.
const MAX_EVENTS_WEIGHED: usize = 500;

/// Higher priority first, then in order of arrival.
type Rank = (Reverse<i32>, usize);

/// A change after which an unschedulable pod may fit.
#[derive(Clone, Debug)]
enum ClusterEvent {
    Departure(Arc<Pod>),
    Node(Text),
    /// With the claim, if only the pods that mount it can gain.
    Storage(Option<Key>),
}

#[derive(Clone, Debug)]
struct UnschedulablePods {
    /// Shared, since each trial of a fix forks the queue.
    pods: Arc<Turn>,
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
    /// One failure speaks for all pods with its signature.
    unschedulable: HashMap<PodSignature, UnschedulablePods>,
    watched: WatchedLabels,
    entered: usize,
    events: Vec<ClusterEvent>,
    arrivals: Vec<Arc<Pod>>,
}

pub type Turn = Vec<(Rank, Arc<Pod>)>;

impl Queue {
    pub fn new(watched: WatchedLabels) -> Self {
        Self { watched, ..Self::default() }
    }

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
        let key = together.then(|| (first.1.owner.clone(), self.watched.signature(&first.1)));
        let is_alike = |pod: &Pod| {
            key.as_ref()
                .is_some_and(|(owner, signature)| pod.owner == *owner && self.watched.signature(pod) == *signature)
        };
        let mut turn = vec![first];
        while let Some(next) = self.active.first_entry().filter(|next| is_alike(next.get())) {
            turn.push(next.remove_entry());
        }
        Some(turn)
    }

    pub fn put_back(&mut self, turn: Turn) {
        self.active.extend(turn);
    }

    pub fn is_unschedulable(&self, pod: &Pod) -> bool {
        self.unschedulable.contains_key(&self.watched.signature(pod))
    }

    pub fn unschedulable_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.unschedulable.values().flat_map(|group| group.pods.iter()).map(|(_, pod)| pod)
    }

    pub fn mark_unschedulable(&mut self, turn: Turn) {
        self.set_aside(turn, (self.events.len(), self.arrivals.len()));
    }

    /// The pods of a turn are alike.
    fn set_aside(&mut self, turn: Turn, seen: (usize, usize)) {
        let Some((_, first)) = turn.first() else { return };
        let group = self.unschedulable.entry(self.watched.signature(first));
        Arc::make_mut(&mut group.or_insert(UnschedulablePods { pods: Arc::default(), seen }).pods).extend(turn);
    }

    /// A new pod's rules may tell apart pods that were alike until now.
    pub fn note_rules(&mut self, pod: &Pod) {
        if self.watched.learn(pod) {
            for UnschedulablePods { pods, seen } in std::mem::take(&mut self.unschedulable).into_values() {
                pods.iter().for_each(|own| self.set_aside(vec![own.clone()], seen));
            }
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

    pub fn note_storage(&mut self, only_for: Option<Key>) {
        self.events.push(ClusterEvent::Storage(only_for));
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
                self.active.extend(unschedulable.pods.iter().cloned());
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
    let reaches_beyond_its_node = |event: &ClusterEvent| match event {
        ClusterEvent::Departure(other) => {
            other.node.is_none()
                || is_counted(other)
                || is_wanted(other)
                || pod_anti_affinity.iter().any(|term| term.selects(&other.labels))
                || other.spec.affinity.pod_anti_affinity.required.iter().any(|term| term.selects(&pod.labels))
                || (other.namespace() == pod.namespace() && pod.has_claims() && other.claims().next().is_some())
                || !(spec.resource_claims.is_empty() || other.spec.resource_claims.is_empty())
        }
        ClusterEvent::Node(_) => {
            spreads().next().is_some() || !pod_affinity.is_empty() || !pod_anti_affinity.is_empty()
        }
        ClusterEvent::Storage(None) => pod.has_claims(),
        ClusterEvent::Storage(Some(claim)) => pod.claims().any(|own| own == *claim),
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
        ClusterEvent::Storage(_) => None,
    });
    Some(nodes.dedup().collect_vec()).filter(|nodes| !nodes.is_empty()).map(RetryScope::On)
}
