//! One of Volcano's scheduling cycles: enqueue, and then allocate.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use itertools::Itertools;

use super::gang::{Gang, requests};
use super::shares::{self, Amounts, Claimant, counted};
use super::system::{Rules, Sharing};
use crate::addons::autoscaling::Depth;
use crate::addons::queueing::placement::{Trial, runs_of};
use crate::addons::queueing::{Bound, Cause, Shortfall};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::custom::pod_groups::{GroupPhase, Queue};
use crate::model::{OrderedBy, Pod, Resource, Resources, Text};

/// A share that is worked out in rounds ends just short of a whole amount.
const TOLERANCE: f64 = 1e-9;

/// A position among the gangs.
type GangIndex = usize;

pub struct Account {
    pub queue: Arc<Queue>,
    pub allocated: Resources,
    request: Resources,
    promised: Resources,
    surplus: Resources,
    pub cap: Amounts,
    pub deserved: Amounts,
    /// Its gangs, in the order in which they are tried.
    pub line: Vec<GangIndex>,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub causes: Vec<Cause>,
    pub would_fit: usize,
}

pub struct Cycle<'a> {
    rules: &'a Rules,
    profiles: &'a Profiles,
    depth: Depth,
    /// With the pods that have been bound.
    pub cluster: Cluster,
    pub gangs: Vec<Gang>,
    pub accounts: BTreeMap<Text, Account>,
    /// For each gang.
    pub verdicts: Vec<Verdict>,
    pub enqueued: Vec<GangIndex>,
    pub bound: Vec<(GangIndex, Arc<Pod>, Text)>,
    total: Resources,
}

impl Account {
    /// The largest part of what it deserves that it has, in millionths.
    fn share(&self) -> i64 {
        let part = |(resource, deserved): (&Resource, f64)| match self.allocated.get(resource) {
            0 => 0.0,
            _ if deserved == 0.0 => 1.0,
            allocated => allocated as f64 / deserved,
        };
        (self.deserved.iter().map(part).fold(0.0, f64::max) * 1e6) as i64
    }

    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.queue.spec.priority), self.share(), self.queue.metadata.creation_timestamp)
    }
}

fn without_pods(resources: &Resources) -> impl Iterator<Item = (Resource, i64)> {
    resources.iter().filter(|(resource, _)| *resource != Resource::Pods)
}

/// Each resource of which `wanted`, on top of what is `taken`, is more than the limit.
fn excess(
    wanted: &Resources,
    taken: impl Fn(&Resource) -> i64,
    limit: impl Fn(&Resource) -> (Bound, f64),
) -> Vec<Cause> {
    let shortfall = |(resource, wanted): (Resource, i64)| {
        let (bound, limit) = limit(&resource);
        let short = wanted.saturating_add(taken(&resource)) as f64 - limit;
        (short > limit * TOLERANCE).then_some(Cause::Short(Shortfall {
            bound,
            flavor: None,
            resource,
            wanted,
            short,
            limit,
        }))
    };
    without_pods(wanted).filter_map(shortfall).collect()
}

impl<'a> Cycle<'a> {
    pub fn new(cluster: &Cluster, gangs: Vec<Gang>, rules: &'a Rules, profiles: &'a Profiles, depth: Depth) -> Self {
        let total = cluster.nodes().iter().fold(Resources::default(), |sum, node| sum.plus(&node.allocatable));
        let mut cycle = Self {
            verdicts: vec![Verdict::default(); gangs.len()],
            cluster: cluster.clone(),
            accounts: BTreeMap::new(),
            enqueued: Vec::new(),
            bound: Vec::new(),
            rules,
            profiles,
            depth,
            gangs,
            total,
        };
        cycle.open_accounts();
        cycle
    }

    fn open_accounts(&mut self) {
        let queues = &self.cluster.objects().queues;
        let guarantees = queues.iter().map(|queue| counted(&queue.spec.guarantee.resource));
        let guarantees = guarantees.fold(Resources::default(), |sum, own| sum.plus(&own));
        for index in (0..self.gangs.len()).ordered_by(|index| self.rank(*index)) {
            let gang = &self.gangs[index];
            let Some(queue) = queues.named(&gang.queue) else {
                self.verdicts[index].causes.push(Cause::QueueMissing);
                continue;
            };
            let account = self.accounts.entry(gang.queue.clone()).or_insert_with(|| Account {
                queue: queue.clone(),
                allocated: Resources::default(),
                request: Resources::default(),
                promised: Resources::default(),
                surplus: Resources::default(),
                cap: shares::cap(queue, &self.total, &guarantees),
                deserved: Amounts::from(&counted(&queue.spec.deserved)),
                line: Vec::new(),
            });
            account.allocated.add(&gang.held);
            account.request.add(&gang.request);
            account.promised.add(&gang.promise());
            account.surplus.add(&gang.surplus());
            account.line.push(index);
        }
        if self.rules.sharing == Sharing::Proportion {
            let claimants =
                self.accounts.values().map(|own| Claimant { queue: &own.queue, cap: &own.cap, request: &own.request });
            let deserved = shares::deserved(&claimants.collect_vec(), &self.total);
            self.accounts.values_mut().zip(deserved).for_each(|(account, deserved)| account.deserved = deserved);
        }
    }

    fn rank(&self, index: GangIndex) -> impl Ord + use<> {
        let gang = &self.gangs[index];
        let parts = gang.held.iter().map(|(resource, held)| held as f64 / self.total.get(&resource).max(1) as f64);
        let dominant_share = (parts.fold(0.0, f64::max) * 1e6) as i64;
        (Reverse(gang.priority), gang.lacking() == 0, dominant_share, gang.group.metadata.creation_timestamp, index)
    }

    pub fn run(mut self) -> Self {
        self.enqueue();
        self.allocate();
        self
    }

    fn enqueue(&mut self) {
        let nodes = self.cluster.nodes().iter();
        let mut taken = nodes.fold(Resources::default(), |sum, node| sum.plus(&node.totals.requests));
        self.accounts.values().for_each(|account| taken.add(&account.promised));
        let lines =
            self.accounts.values().ordered_by(|account| account.rank()).flat_map(|account| account.line.clone());
        for index in lines.filter(|index| self.gangs[*index].phase == GroupPhase::Pending).collect_vec() {
            let gang = &mut self.gangs[index];
            let Some(account) = self.accounts.get_mut(&gang.queue) else { continue };
            let minimum = gang.min_resources.clone().filter(|_| self.rules.enqueues).unwrap_or_default();
            let overcommitted = self.rules.overcommit.map(|factor| {
                excess(&minimum, |own| taken.get(own), |own| (Bound::Overcommit, self.total.get(own) as f64 * factor))
            });
            let in_queue = |own: &Resource| {
                account.allocated.get(own).saturating_add(account.promised.get(own)) - account.surplus.get(own)
            };
            let causes = match overcommitted.unwrap_or_default() {
                causes if !causes.is_empty() || self.rules.sharing == Sharing::None => causes,
                _ if !account.queue.is_open() => vec![Cause::QueueClosed],
                _ => excess(&minimum, in_queue, |own| (Bound::Capability, account.cap.get(own))),
            };
            if causes.is_empty() {
                gang.phase = GroupPhase::Inqueue;
                taken.add(&minimum);
                account.promised.add(&minimum);
                self.enqueued.push(index);
            }
            self.verdicts[index].causes = causes;
        }
    }

    fn allocate(&mut self) {
        let mut lines = BTreeMap::new();
        for (name, account) in &self.accounts {
            let mut line = VecDeque::new();
            for index in account.line.iter().copied().filter(|index| self.gangs[*index].phase != GroupPhase::Pending) {
                match self.gangs[index].missing_members() {
                    0 if self.gangs[index].unplaced.is_empty() => {}
                    0 => line.push_back(index),
                    missing => self.verdicts[index].causes = vec![Cause::Members(missing)],
                }
            }
            lines.extend((!line.is_empty()).then(|| (name.clone(), (account.rank(), line))));
        }
        while let Some((name, (rank, line))) = lines.iter_mut().min_by(|(_, a), (_, b)| a.0.cmp(&b.0)) {
            let name = name.clone();
            if let Some(index) = line.pop_front()
                && self.try_gang(index)
            {
                *rank = self.accounts[&name].rank();
                if !self.gangs[index].unplaced.is_empty() {
                    line.insert(line.partition_point(|other| self.rank(*other) < self.rank(index)), index);
                }
            }
            if line.is_empty() {
                lines.remove(&name);
            }
        }
    }

    /// Binds its minimum or nothing, or one more pod once it has its minimum. Returns whether it has bound any.
    fn try_gang(&mut self, index: GangIndex) -> bool {
        let gang = &self.gangs[index];
        let account = &self.accounts[&gang.queue];
        let needed = gang.lacking().max(1);
        let mut verdict = Verdict::default();
        let mut trial = Trial::new(&self.cluster, self.profiles);
        let mut allocated = account.allocated.clone();
        let is_overused =
            account.deserved.iter().all(|(resource, deserved)| deserved <= allocated.get(resource) as f64);
        if is_overused && self.rules.sharing == Sharing::Proportion {
            verdict.causes.push(Cause::Overused);
        } else if !account.queue.is_open() && self.rules.sharing != Sharing::None {
            verdict.causes.push(Cause::QueueClosed);
        }
        let pods = if verdict.causes.is_empty() { &gang.unplaced[..] } else { &[] };
        for alike in runs_of(pods) {
            let each = requests(&self.cluster, &alike[0]);
            let wanted = alike.len().min(needed - trial.placed.len());
            let mut sum = allocated.clone();
            let within_share = (0..wanted).take_while(|_| {
                let is_within = self.beyond_share(account, &sum, &each).is_empty();
                sum.add(&each);
                is_within
            });
            let allowed = within_share.count();
            let placed = trial.place(&alike[..allowed]);
            (0..placed).for_each(|_| allocated.add(&each));
            if placed < allowed {
                if !verdict.causes.iter().any(|cause| matches!(cause, Cause::Nodes(_))) {
                    verdict
                        .causes
                        .push(Cause::Nodes((self.depth == Depth::Reasons).then(|| trial.no_room(&alike[placed]))));
                }
                if needed >= gang.unplaced.len() {
                    break;
                }
            } else if placed < wanted && !verdict.causes.iter().any(|cause| cause.shortfall().is_some()) {
                verdict.causes.splice(0..0, self.beyond_share(account, &allocated, &each));
            }
        }
        let Trial { cluster, placed, .. } = trial;
        let is_whole = placed.len() == needed;
        self.verdicts[index] =
            if is_whole { Verdict::default() } else { Verdict { would_fit: placed.len(), ..verdict } };
        if is_whole {
            self.cluster = cluster;
            self.commit(index, placed, allocated);
        }
        is_whole
    }

    fn beyond_share(&self, account: &Account, allocated: &Resources, wanted: &Resources) -> Vec<Cause> {
        let limits = match self.rules.sharing {
            Sharing::Proportion => &account.deserved,
            Sharing::Capacity => &account.cap,
            Sharing::None => return Vec::new(),
        };
        let limit = |own: &Resource| {
            let (limit, cap) = (limits.get(own), account.cap.get(own));
            (Bound::Share { is_capped: limit >= cap * (1.0 - TOLERANCE) && cap < self.total.get(own) as f64 }, limit)
        };
        excess(wanted, |own| allocated.get(own), limit)
    }

    fn commit(&mut self, index: GangIndex, placed: Vec<(Arc<Pod>, Text)>, allocated: Resources) {
        let gang = &mut self.gangs[index];
        for (pod, node) in placed {
            gang.unplaced.retain(|own| !Arc::ptr_eq(own, &pod));
            gang.held.add(&requests(&self.cluster, &pod));
            gang.placed.push(pod.clone());
            self.bound.push((index, pod, node));
        }
        gang.phase = GroupPhase::Running;
        self.accounts.entry(gang.queue.clone()).and_modify(|account| account.allocated = allocated);
    }
}
