//! Judgements that are shared among like pods, and carried over from one snapshot to the next.
//!
//! A large cluster changes faster than every pod can be judged in full. So each round checks only whether a verdict
//! still holds, which is cheap, and renews the particulars of those that hold in turn.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::diagnosis::{self, Judgement, can_judge};
use crate::cluster::Cluster;
use crate::engine::{Outcome, Outlook, Preemption, Profiles, Series};
use crate::model::{Key, Labels, Owner, Pod, PodSpec, Text};

/// How many pairs of a pod and a node each round judges again without need. On a small cluster that is all of them.
const RENEWED_PAIRS: usize = 40_000;

/// What the engine reads of a pod. Pods with equal shapes get equal verdicts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    namespace: Text,
    labels: Labels,
    owner: Option<Arc<Owner>>,
    spec: Arc<PodSpec>,
    /// Set where the pod's own name or status matters too.
    identity: Option<Key>,
}

impl Shape {
    fn of(pod: &Pod) -> Self {
        let is_unique = pod.notes().nominated_node.is_some()
            || !pod.spec.resource_claims.is_empty()
            || pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some());
        Self {
            namespace: pod.namespace().clone(),
            labels: pod.labels.clone(),
            owner: pod.owner.clone(),
            spec: pod.spec.clone(),
            identity: is_unique.then(|| pod.key.clone()),
        }
    }
}

struct Known {
    judgement: Arc<Judgement>,
    /// The round in which it was made.
    made: u64,
    /// Whether each node's answer rested on that node alone when it was last checked.
    is_local: bool,
}

#[derive(Default)]
pub struct Recall {
    known: HashMap<Shape, Known>,
    round: u64,
    last: Option<Cluster>,
}

impl Recall {
    /// Takes note that the cluster has changed.
    pub fn next_round(&mut self) {
        self.round += 1;
    }

    /// Whether another call of [`Self::judge`] would bring some particulars up to date.
    pub fn is_behind(&self) -> bool {
        self.known.values().any(|known| known.made < self.round)
    }

    /// For each pod its judgement, unless it has a node or the cluster can't be judged. Uses all cores.
    pub fn judge(&mut self, cluster: &Cluster, profiles: &Profiles, pods: &[&Arc<Pod>]) -> Vec<Option<Arc<Judgement>>> {
        let (mut positions, mut distinct, is_judged) = (HashMap::default(), Vec::new(), can_judge(cluster));
        let mut position = |pod: &Arc<Pod>| {
            *positions.entry(Shape::of(pod)).or_insert_with_key(|shape| {
                distinct.push((pod.clone(), self.known.remove(shape), shape.clone()));
                distinct.len() - 1
            })
        };
        let places = pods.iter().map(|pod| (is_judged && pod.node.is_none()).then(|| position(pod))).collect_vec();

        let round = self.round;
        let behind = distinct.iter_mut().map(|(_, known, _)| known);
        let behind = behind.filter(|known| known.as_ref().is_some_and(|known| known.made < round));
        let oldest = behind.sorted_by_key(|known| known.as_ref().map(|known| known.made));
        oldest.take(RENEWED_PAIRS.div_ceil(cluster.nodes().len().max(1))).for_each(|known| *known = None);

        let changed = self.last.replace(cluster.clone()).and_then(|last| changed_nodes(&last, cluster));
        let judge = |(pod, known, shape): (Arc<Pod>, Option<Known>, Shape)| {
            let series = Series::new(diagnosis::attempt(cluster, profiles, &pod));
            let (attempt, is_local) = (series.attempt(), series.attempt().is_local());
            if let Some(known) = known.filter(|known| known.holds(&series, changed.as_deref())) {
                return (shape, Known { is_local, ..known });
            }
            let judgement = Arc::new(Judgement::from_evaluation(attempt, &attempt.evaluate()));
            (shape, Known { judgement, made: round, is_local })
        };
        let judged: Vec<_> = distinct.into_par_iter().map(judge).collect();
        let judgements = places.into_iter().map(|place| Some(judged[place?].1.judgement.clone())).collect();
        self.known = judged.into_iter().collect();
        judgements
    }
}

impl Known {
    fn holds(&self, series: &Series<'_>, changed: Option<&[usize]>) -> bool {
        let before = match (&self.judgement.outcome, &self.judgement.preemption) {
            (Outcome::Aborted(_), _) | (_, Preemption::AwaitingVictims(_)) => return false,
            (Outcome::Fits, _) => Outlook::Fits,
            (_, Preemption::Possible(_)) => Outlook::Preempts,
            _ => Outlook::Stuck,
        };
        // A node that is as it was still says no, unless its answer rests on something else.
        match changed.filter(|_| before == Outlook::Stuck && self.is_local && series.attempt().is_local()) {
            Some(changed) => series.outlook(changed) == before,
            None => series.outlook(&series.scan(0).collect_vec()) == before,
        }
    }
}

/// The positions of the nodes that have changed or may have lost a nomination, or `None` if nodes have come or gone.
fn changed_nodes(before: &Cluster, after: &Cluster) -> Option<Vec<usize>> {
    let changed = before.nodes().iter().zip(after.nodes()).positions(|(old, new)| !Arc::ptr_eq(old, new));
    let promised = before.nominations().filter_map(|(node, _)| after.node_index(node));
    (before.nodes().len() == after.nodes().len()).then(|| changed.chain(promised).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::whatif::tests::{asking, namespaced, node, nodes};
    use crate::model::{Features, Kind, Version};

    #[test]
    fn a_verdict_changes_at_once_and_the_particulars_follow() {
        let (mut cluster, profiles) = (Cluster::new(Features::new(Version::NEWEST, &[])), Profiles::default());
        let pod = |number: usize| {
            let zone = if number == 99 { "new" } else { "none" };
            let spec =
                asking("1", json!({ "nodeSelector": { "topology.kubernetes.io/zone": zone }, "priority": number }));
            namespaced(Kind::Pod, &format!("pod-{number:02}"), &spec)
        };
        for object in nodes(2000).into_iter().chain((0..100).map(pod)) {
            cluster.put(object);
        }
        let judge = |recall: &mut Recall, cluster: &Cluster| {
            recall.judge(cluster, &profiles, &cluster.waiting_pods().collect_vec()).into_iter().flatten().collect_vec()
        };
        let mut recall = Recall::default();
        judge(&mut recall, &cluster);

        cluster.put(node("fresh", "new"));
        recall.next_round();
        let soon = judge(&mut recall, &cluster);
        assert_eq!(soon[99].outcome, Outcome::Fits);
        assert!(recall.is_behind() && soon[98].nodes == 2000);

        cluster.put(node("n7", "none"));
        recall.next_round();
        assert!(judge(&mut recall, &cluster).iter().all(|judgement| judgement.outcome == Outcome::Fits));

        cluster.put(node("n7", "a"));
        recall.next_round();
        let mut latest = judge(&mut recall, &cluster);
        while recall.is_behind() {
            latest = judge(&mut recall, &cluster);
        }
        assert_eq!(latest, judge(&mut Recall::default(), &cluster));
    }
}
