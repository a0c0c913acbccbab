//! Judgements that are shared among like pods, and carried over from one snapshot to the next.
//!
//! A large cluster changes faster than every pod can be judged in full. So each round checks only whether a verdict
//! still holds, which is cheap, and renews the particulars of those that hold in turn.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::fit_result::FitResult;
use crate::addons::autoscaling::Forecast;
use crate::addons::{Queues, forecast, service_behind};
use crate::cluster::Cluster;
use crate::engine::{
    BatchPlacer, FitKind, Outcome, PodSignature, Preemption, Profiles, SchedulingCycle, WatchedLabels, can_judge_pod,
};
use crate::model::custom_kinds::marks::EKS_COMPUTE_TYPE;
use crate::model::{OrderedBy, Owner, Pod, Time, WorkloadId};

/// How many pairs of a pod and a node each round judges again without need. On a small cluster that is all of them.
const RENEWED_PAIRS: usize = 40_000;

/// What a fit result rests on: what the engine reads of a pod, and what a root cause does.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CacheKey {
    signature: PodSignature,
    /// Only where it makes a difference: its other pods may be in the way, or its template may opt out of Fargate.
    owner: Option<Arc<Owner>>,
    serves_load_balancer: bool,
}

struct CacheKeys<'a> {
    cluster: &'a Cluster,
    watched: WatchedLabels,
    is_telling: HashMap<WorkloadId, bool>,
}

impl CacheKeys<'_> {
    fn of(&mut self, pod: &Pod) -> CacheKey {
        let cluster = self.cluster;
        let is_telling = *self.is_telling.entry(cluster.workload_of(pod)).or_insert_with_key(|id| {
            let template = cluster.workload(id).map(|own| &own.spec.template);
            template.is_some_and(|own| own.metadata.annotations.get(EKS_COMPUTE_TYPE).is_some())
                || cluster.pods_of(id).any(|other| other.node.is_some() || other.status().nominated_node.is_some())
        });
        CacheKey {
            signature: self.watched.signature(pod),
            owner: pod.owner.clone().filter(|_| is_telling),
            serves_load_balancer: service_behind(&pod.labels).is_some(),
        }
    }
}

struct CachedResult {
    fit_result: Arc<FitResult>,
    /// The round in which it was made.
    made: u64,
    /// Whether each node's answer rested on that node alone when it was last checked.
    is_local: bool,
}

#[derive(Default)]
pub struct VerdictCache {
    known: HashMap<CacheKey, CachedResult>,
    round: u64,
    last: Option<Cluster>,
    /// With the time for which it was made, in this round.
    forecast: Option<(Time, Arc<Forecast>)>,
    queues: Option<(Time, Arc<Queues>)>,
}

impl VerdictCache {
    /// Takes note that the cluster has changed.
    pub fn next_round(&mut self) {
        self.round += 1;
        self.forecast = None;
        self.queues = None;
    }

    pub fn forecast(&mut self, cluster: &Cluster, now: Time) -> Arc<Forecast> {
        self.forecast.take_if(|(time, _)| *time != now);
        self.forecast.get_or_insert_with(|| (now, Arc::new(forecast(cluster, now)))).1.clone()
    }

    pub fn queues(&mut self, cluster: &Cluster, now: Time) -> Arc<Queues> {
        let forecast = self.forecast(cluster, now);
        self.queues.take_if(|(time, _)| *time != now);
        self.queues.get_or_insert_with(|| (now, Arc::new(Queues::of(cluster, &forecast, now)))).1.clone()
    }

    /// Whether another call of [`Self::judge`] would bring some particulars up to date.
    pub fn is_behind(&self) -> bool {
        self.known.values().any(|known| known.made < self.round)
    }

    /// For each pod its fit result, unless it has a node or the cluster can't be judged. Uses all cores.
    pub fn judge(&mut self, cluster: &Cluster, profiles: &Profiles, pods: &[&Arc<Pod>]) -> Vec<Option<Arc<FitResult>>> {
        let mut keys =
            CacheKeys { cluster, watched: WatchedLabels::of(cluster, profiles), is_telling: HashMap::default() };
        let mut positions = HashMap::default();
        let mut distinct = Vec::new();
        let mut position = |pod: &Arc<Pod>| {
            *positions.entry(keys.of(pod)).or_insert_with_key(|signature| {
                distinct.push((pod.clone(), self.known.remove(signature), signature.clone()));
                distinct.len() - 1
            })
        };
        let places = pods
            .iter()
            .map(|pod| (pod.node.is_none() && can_judge_pod(cluster, pod)).then(|| position(pod)))
            .collect_vec();

        let round = self.round;
        let behind = distinct.iter_mut().map(|(_, known, _)| known);
        let behind = behind.filter(|known| known.as_ref().is_some_and(|known| known.made < round));
        let oldest = behind.ordered_by(|known| known.as_ref().map(|known| known.made));
        oldest.take(RENEWED_PAIRS.div_ceil(cluster.nodes().len().max(1))).for_each(|known| *known = None);

        let differing = self.last.replace(cluster.clone()).and_then(|last| changed_nodes(&last, cluster));
        let judge = |(pod, known, signature): (Arc<Pod>, Option<CachedResult>, CacheKey)| {
            let batch = BatchPlacer::new(SchedulingCycle::new(cluster, profiles, &pod));
            let cycle = batch.cycle();
            let is_local = cycle.is_local();
            if let Some(known) = known.filter(|known| known.holds(&batch, differing.as_deref())) {
                return (signature, CachedResult { is_local, ..known });
            }
            let fit_result = Arc::new(FitResult::from_evaluation(cycle, &cycle.evaluate()));
            (signature, CachedResult { fit_result, made: round, is_local })
        };
        let judged: Vec<_> = distinct.into_par_iter().map(judge).collect();
        let fit_results = places.into_iter().map(|place| Some(judged[place?].1.fit_result.clone())).collect();
        self.known = judged.into_iter().collect();
        fit_results
    }
}

impl CachedResult {
    fn holds(&self, placer: &BatchPlacer<'_>, changed: Option<&[usize]>) -> bool {
        let before = match (&self.fit_result.outcome, &self.fit_result.preemption) {
            (Outcome::Aborted(_), _) | (_, Preemption::AwaitingVictims(_)) => return false,
            (Outcome::Fits, _) => FitKind::Fits,
            (_, Preemption::Possible { .. }) => FitKind::Preempts,
            _ => FitKind::Stuck,
        };
        // A node that is as it was still says no, unless its answer rests on something else.
        match changed.filter(|_| before == FitKind::Stuck && self.is_local && placer.cycle().is_local()) {
            Some(changed) => placer.best_fit(changed) == before,
            None => placer.best_fit(&placer.scan(0).collect_vec()) == before,
        }
    }
}

/// The positions of the nodes that have changed or may have lost a nomination, or `None` if nodes have come or gone.
fn changed_nodes(before: &Cluster, after: &Cluster) -> Option<Vec<usize>> {
    let changed = before.nodes().iter().zip(after.nodes()).positions(|(old, new)| !Arc::ptr_eq(old, new));
    let promised = before.promised_nodes().filter_map(|node| after.node_index(node));
    (before.nodes().len() == after.nodes().len()).then(|| changed.chain(promised).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Features, Kind, Version};
    use crate::simulation::tests::{asking, namespaced, node, nodes};

    #[test]
    fn a_verdict_changes_at_once_and_the_particulars_follow() {
        let mut cluster = Cluster::new(Features::new(Version::NEWEST, &[]));
        let profiles = Profiles::default();
        let pod = |number: usize| {
            let zone = if number == 99 { "new" } else { "none" };
            let spec =
                asking("1", json!({ "nodeSelector": { "topology.kubernetes.io/zone": zone }, "priority": number }));
            namespaced(Kind::Pod, &format!("pod-{number:02}"), &spec)
        };
        for object in nodes(2000).into_iter().chain((0..100).map(pod)) {
            cluster.put(object);
        }
        let judge = |cache: &mut VerdictCache, cluster: &Cluster| {
            cache.judge(cluster, &profiles, &cluster.waiting_pods().collect_vec()).into_iter().flatten().collect_vec()
        };
        let mut cache = VerdictCache::default();
        judge(&mut cache, &cluster);

        cluster.put(node("fresh", "new"));
        cache.next_round();
        let soon = judge(&mut cache, &cluster);
        assert_eq!(soon[99].outcome, Outcome::Fits);
        assert!(cache.is_behind() && soon[98].nodes == 2000);

        cluster.put(node("n7", "none"));
        cache.next_round();
        assert!(judge(&mut cache, &cluster).iter().all(|fit_result| fit_result.outcome == Outcome::Fits));

        cluster.put(node("n7", "a"));
        cache.next_round();
        let mut latest = judge(&mut cache, &cluster);
        while cache.is_behind() {
            latest = judge(&mut cache, &cluster);
        }
        assert_eq!(latest, judge(&mut VerdictCache::default(), &cluster));
    }
}
