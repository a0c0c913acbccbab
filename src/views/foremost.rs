//! The most urgent of what waits, for a report that has no room for the rest and so need not judge it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::overview::{Waiting, diagnose_all, is_within, severity_of, waiting_again, with_uncreated};
use crate::cluster::Cluster;
use crate::diagnosis::{Diagnosis, VerdictCache, VerdictSet};
use crate::engine::Profiles;
use crate::model::{OrderedBy, Pod, Text, Time, WorkloadId};

/// So many workloads are judged whatever they cost, which is more than a summary has rows.
const ALWAYS_JUDGED: usize = 30;

pub struct Foremost {
    pub workloads: Vec<Waiting>,
    pub unjudged: Unjudged,
}

/// Waiting pods that were not looked into.
#[derive(Clone, Copy, Default)]
pub struct Unjudged {
    pub pods: usize,
    pub workloads: usize,
}

impl From<Vec<Waiting>> for Foremost {
    fn from(workloads: Vec<Waiting>) -> Self {
        Self { workloads, unjudged: Unjudged::default() }
    }
}

type WaitingPods<'a> = (WorkloadId, Vec<&'a Arc<Pod>>);

#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub cluster: &'a Cluster,
    pub profiles: &'a Profiles,
    pub namespace: Option<&'a Text>,
    pub now: Time,
}

impl<'a> Survey<'a> {
    /// Judges until it has `enough` stuck workloads.
    pub fn until_stuck(self, enough: usize) -> Foremost {
        let cache = &mut VerdictCache::default();
        let Some(all) = self.by_urgency(cache) else { return self.whole(cache) };
        let mut rest = all.into_iter();
        let (mut diagnoses, mut stuck) = (Vec::new(), 0);
        while stuck < enough && rest.len() > 0 {
            let more = self.diagnose(rest.by_ref().take(enough.saturating_mul(2)), cache);
            stuck += more.iter().filter(|own| own.stuck).map(|own| self.cluster.workload_of(&own.pod)).dedup().count();
            diagnoses.extend(more);
        }
        self.fold(diagnoses, rest.as_slice(), cache)
    }

    /// Judges until it has made about `max` fit results, and beyond that the workloads that share one of those. Nothing
    /// is left out unless something is stuck.
    pub fn within_verdicts(self, max: usize, cache: &mut VerdictCache) -> Foremost {
        let may_exceed = self.cluster.unplaced_count() > max;
        let Some(all) = may_exceed.then(|| self.by_urgency(cache)).flatten() else { return self.whole(cache) };
        let mut needed = VerdictSet::new(self.cluster, self.profiles);
        let (mut taken, mut rest) = (Vec::new(), Vec::new());
        for (id, pods) in all {
            if taken.len() < ALWAYS_JUDGED || needed.count() < max {
                needed.add(&pods);
            } else if !needed.covers(&pods) {
                rest.push((id, pods));
                continue;
            }
            taken.push((id, pods));
        }
        let mut diagnoses = self.diagnose(taken.into_iter(), cache);
        if !diagnoses.iter().any(|own| own.stuck) {
            diagnoses.extend(self.diagnose(rest.drain(..), cache));
        }
        self.fold(diagnoses, &rest, cache)
    }

    fn whole(self, cache: &mut VerdictCache) -> Foremost {
        waiting_again(self.cluster, self.profiles, self.namespace, self.now, cache).into()
    }

    /// `None` where there are queues, since only its diagnosis says which job a pod is then listed under.
    fn by_urgency(self, cache: &mut VerdictCache) -> Option<Vec<WaitingPods<'a>>> {
        let cluster = self.cluster;
        if !cache.queues(cluster, self.now).groups.is_empty() {
            return None;
        }
        let mut by_workload = BTreeMap::<_, Vec<_>>::new();
        for pod in cluster.waiting_pods().filter(|pod| is_within(self.namespace, &pod.key)) {
            by_workload.entry(cluster.workload_of(pod)).or_default().push(pod);
        }
        let urgency = |(id, pods): &WaitingPods<'_>| {
            let first = pods.iter().min_by_key(|pod| (pod.node.is_some(), pod.created));
            let rank = first.map(|pod| (Reverse(pod.priority()), pod.created.unwrap_or(Time::MAX_UTC)));
            (severity_of(cluster, id, pods.len()), rank)
        };
        Some(by_workload.into_iter().ordered_by(urgency).collect())
    }

    fn diagnose(self, workloads: impl Iterator<Item = WaitingPods<'a>>, cache: &mut VerdictCache) -> Vec<Diagnosis> {
        let pods = workloads.flat_map(|(_, pods)| pods).collect_vec();
        diagnose_all(self.cluster, self.profiles, &pods, self.now, cache)
    }

    fn fold(self, diagnoses: Vec<Diagnosis>, rest: &[WaitingPods<'_>], cache: &mut VerdictCache) -> Foremost {
        let mut workloads = with_uncreated(self.cluster, self.profiles, self.namespace, self.now, cache, diagnoses);
        let left_out: HashSet<_> = rest.iter().map(|(id, _)| id).collect();
        workloads.retain(|own| !left_out.contains(&own.id));
        let pods = rest.iter().map(|(_, pods)| pods.len()).sum();
        Foremost { workloads, unjudged: Unjudged { pods, workloads: rest.len() } }
    }
}
