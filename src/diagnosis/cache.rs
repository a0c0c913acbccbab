//! Judgements that are shared among like pods, and carried over from one snapshot to the next.
//!
//! A large cluster changes faster than every pod can be judged in full. So each round checks only whether a verdict
//! still holds, which is cheap, and renews the particulars of those that hold in turn.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::fit_result::FitResult;
use super::remarks::is_sick;
use crate::addons::autoscaling::Forecast;
use crate::addons::{Queues, forecast, service_behind};
use crate::cluster::Cluster;
use crate::engine::{
    BatchPlacer, FitKind, Outcome, PodSignature, Preemption, Profiles, SchedulingCycle, WatchedLabels, can_judge_pod,
};
use crate::model::custom_kinds::marks::EKS_COMPUTE_TYPE;
use crate::model::{ControllerType, OrderedBy, Owner, Pod, Time, WorkloadId};

/// How many pairs of a pod and a node each round judges again without need. On a small cluster that is all of them.
const RENEWED_PAIRS: usize = 40_000;

/// What a fit result rests on: what the engine reads of a pod, and what a root cause does.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CacheKey {
    signature: PodSignature,
    /// Only where it makes a difference. See [`is_owner_telling`].
    owner: Option<Arc<Owner>>,
    is_daemon: bool,
    serves_load_balancer: bool,
}

/// Whether a root cause may speak of the pod's own workload: of its old revision, its failing pods, its anti-affinity to
/// itself, or its template's opting out of Fargate.
fn is_owner_telling(cluster: &Cluster, pod: &Pod) -> bool {
    let id = cluster.workload_of(pod);
    let repels = |own: &Pod| !own.spec.affinity.pod_anti_affinity.required.is_empty();
    let is_telling =
        |other: &Arc<Pod>| repels(other) || (other.node.is_some() && (other.owner != pod.owner || is_sick(other)));
    cluster.workload(&id).is_some_and(|own| own.spec.template.metadata.annotations.get(EKS_COMPUTE_TYPE).is_some())
        || cluster.pods_of(&id).any(is_telling)
}

struct CacheKeys<'a> {
    cluster: &'a Cluster,
    watched: WatchedLabels,
    is_telling: HashMap<WorkloadId, bool>,
}

impl<'a> CacheKeys<'a> {
    fn new(cluster: &'a Cluster, profiles: &Profiles) -> Self {
        Self { cluster, watched: WatchedLabels::of(cluster, profiles), is_telling: HashMap::default() }
    }

    fn of(&mut self, pod: &Pod) -> CacheKey {
        let is_telling = |id| *self.is_telling.entry(id).or_insert_with(|| is_owner_telling(self.cluster, pod));
        let is_telling = pod.controller().is_some_and(is_telling);
        CacheKey {
            signature: self.watched.signature(pod),
            owner: pod.owner.clone().filter(|_| is_telling),
            is_daemon: pod.is_managed_by(ControllerType::DaemonSet),
            serves_load_balancer: service_behind(&pod.labels).is_some(),
        }
    }
}

/// The fit results that some pods need between them, which is what judging them costs.
pub struct VerdictSet<'a> {
    keys: CacheKeys<'a>,
    needed: HashSet<CacheKey>,
}

impl<'a> VerdictSet<'a> {
    pub fn new(cluster: &'a Cluster, profiles: &Profiles) -> Self {
        Self { keys: CacheKeys::new(cluster, profiles), needed: HashSet::default() }
    }

    pub fn count(&self) -> usize {
        self.needed.len()
    }

    pub fn add(&mut self, pods: &[&Arc<Pod>]) {
        self.needed.extend(pods.iter().filter(|pod| pod.node.is_none()).map(|pod| self.keys.of(pod)));
    }

    pub fn covers(&mut self, pods: &[&Arc<Pod>]) -> bool {
        pods.iter().all(|pod| pod.node.is_some() || self.needed.contains(&self.keys.of(pod)))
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
        let mut keys = CacheKeys::new(cluster, profiles);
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
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::{Features, Kind, Object, Version};
    use crate::simulation::tests::{apart, asking, namespaced, node, nodes, object, spread};

    /// Of three workloads with two revisions each. They differ in much that no rule reads, and in a little that some do.
    fn pods() -> impl Strategy<Value = Object> {
        let owner = prop::option::weighted(0.8, ("app[0-2]", "[ab]"));
        ("p[0-9]{2}", owner, "(n[12])?", "[xy]", 0..8).prop_map(|(name, owner, node, label, quirk)| {
            let rules = match quirk {
                0 => apart("x"),
                1 => spread("x"),
                2 => json!({ "priority": 5 }),
                _ => json!({}),
            };
            let mut pod = json!({ "metadata": { "name": name, "labels": { "app": label, "run": name } }, "spec": asking("2", rules) });
            pod["spec"]["nodeName"] = node.as_str().into();
            pod["spec"]["containers"][0]["image"] = name.into();
            if let Some((app, hash)) = owner {
                pod["metadata"]["labels"]["pod-template-hash"] = hash.as_str().into();
                let set = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{app}-{hash}"), "controller": true });
                pod["metadata"]["ownerReferences"] = json!([set]);
            }
            if quirk == 3 && !node.is_empty() {
                let container = json!({ "name": "app", "state": { "waiting": { "reason": "CrashLoopBackOff" } } });
                pod["status"] = json!({ "phase": "Running", "containerStatuses": [container] });
            }
            object(Kind::Pod, pod)
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn a_shared_fit_result_is_the_one_that_the_pod_would_get_alone(pods in prop::collection::vec(pods(), 1..16)) {
            let mut cluster = Cluster::new(Features::new(Version::NEWEST, &[]));
            nodes(2).into_iter().chain(pods).for_each(|object| drop(cluster.put(object)));
            let (profiles, waiting) = (Profiles::default(), cluster.waiting_pods().collect_vec());
            for (pod, shared) in waiting.iter().zip(VerdictCache::default().judge(&cluster, &profiles, &waiting)) {
                let alone = pod.node.is_none().then(|| FitResult::of(&cluster, &profiles, pod));
                prop_assert_eq!(shared.as_deref(), alone.as_ref());
            }
        }
    }

    #[test]
    fn pods_that_differ_in_nothing_that_is_read_are_judged_once() {
        let pod = |number: usize| {
            let mut spec = asking("9", json!({}));
            spec["containers"][0]["image"] = format!("build:{number}").into();
            let metadata = json!({ "name": format!("run-{number}"), "labels": { "run": number.to_string() } });
            object(Kind::Pod, json!({ "metadata": metadata, "spec": spec }))
        };
        let mut cluster = Cluster::new(Features::new(Version::NEWEST, &[]));
        nodes(2).into_iter().chain((0..5).map(pod)).for_each(|object| drop(cluster.put(object)));
        let judged =
            VerdictCache::default().judge(&cluster, &Profiles::default(), &cluster.waiting_pods().collect_vec());
        assert_eq!(judged.iter().flatten().map(Arc::as_ptr).unique().count(), 1);
    }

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
