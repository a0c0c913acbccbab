//! What the cluster's autoscalers will do, by their models and by what they have said and done so far.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;

use super::addon::Autoscaler;
use super::autoscaling::{Depth, Doubt, Forecast, LastWord, Outcome, PoolVerdict, Prospect, Shape, Stall};
use super::last_word::last_word;
use super::table::autoscalers;
use crate::cluster::{Cluster, Gap};
use crate::engine::{BatchPlacer, FitKind, Profiles, SchedulingCycle, can_judge};
use crate::model::{DEFAULT_SCHEDULER, Kind, Pod, Time};

/// An autoscaler that is going to ask for a node does so within seconds, or in a few rounds.
const LAUNCH_TIMEOUT: TimeDelta = TimeDelta::minutes(3);
/// By default, autoscalers give up on a node after this long.
const NODE_TIMEOUT: TimeDelta = TimeDelta::minutes(15);
/// After a change to a pool, it takes a round or two for the autoscaler to think again.
const REACTION_TIME: TimeDelta = TimeDelta::seconds(30);

/// Whether there is a model to run.
pub fn has_autoscaler(cluster: &Cluster) -> bool {
    autoscalers().any(|autoscaler| is_in_sight(cluster, autoscaler)) && !cluster.autoscaling.is_off
}

fn is_in_sight(cluster: &Cluster, autoscaler: &Autoscaler) -> bool {
    cluster.objects().of_kind(autoscaler.kind).next().is_some()
}

/// For every pod that waits for a node.
pub fn forecast(cluster: &Cluster, now: Time) -> Forecast {
    if cluster.unplaced_count() == 0 || cluster.autoscaling.is_off {
        return Forecast::default();
    }
    let pods = cluster.waiting_pods().filter(|pod| asks_for_a_node(pod)).cloned().collect_vec();
    let mut forecast = if has_autoscaler(cluster) && can_judge(cluster) {
        with_hindsight(cluster, unschedulable(cluster, &pods), now)
    } else {
        Forecast::default()
    };
    let hidden = autoscalers().find_map(|autoscaler| out_of_sight(cluster, autoscaler));
    for pod in &pods {
        let known = forecast.prospects.get(&pod.key);
        if known.is_some_and(|known| known.is_coming() || (hidden.is_none() && known.doubts.is_empty())) {
            continue;
        }
        let said = last_word(cluster, pod).filter(|word| known.is_none_or(|known| knows_more(word, known)));
        let said = said.map(|word| by_word(cluster, word, known, now));
        let doubted = known.zip(hidden.as_ref()).map(|(known, hidden)| Prospect {
            doubts: [&known.doubts[..], &hidden.doubts].concat(),
            ..Prospect::clone(known)
        });
        if let Some(prospect) = said.or(doubted).or_else(|| hidden.clone()) {
            forecast.prospects.insert(pod.key.clone(), Arc::new(prospect));
        }
    }
    forecast
}

/// By the models alone, for pods that the scheduler has refused.
pub fn forecast_for(cluster: &Cluster, pods: &[Arc<Pod>], now: Time, depth: Depth) -> Forecast {
    let mut all = Forecast::default();
    let mut pods = pods.iter().filter(|pod| asks_for_a_node(pod)).cloned().collect_vec();
    for autoscaler in autoscalers().filter(|autoscaler| is_in_sight(cluster, autoscaler)) {
        if pods.is_empty() {
            break;
        }
        let Forecast { prospects, nodes } = (autoscaler.forecast)(cluster, &pods, now, depth);
        all.nodes.extend(nodes);
        for (key, prospect) in prospects {
            let joined = all.prospects.remove(&key).map_or_else(|| prospect.clone(), |first| either(first, &prospect));
            all.prospects.insert(key, joined);
        }
        pods.retain(|pod| !all.prospects.get(&pod.key).is_some_and(|prospect| prospect.is_coming()));
    }
    all
}

/// Those of the pods to which the model would give a node, while the real autoscaler is seen not to.
pub fn unserved(cluster: &Cluster, pods: &[Arc<Pod>], now: Time) -> Vec<Arc<Pod>> {
    let among = |pods: &[Arc<Pod>]| {
        let prospects = forecast_for(cluster, pods, now, Depth::Outcomes).prospects;
        let is_corrected =
            |pod: &&Arc<Pod>| prospects.get(&pod.key).is_some_and(|own| corrected(cluster, pod, own, now).is_some());
        pods.iter().filter(is_corrected).cloned().collect_vec()
    };
    // Other pods can only take a node from them, so those need a look only if there is one to take.
    if among(pods).is_empty() {
        return Vec::new();
    }
    let mut all = among(&cluster.waiting_pods().cloned().collect_vec());
    all.retain(|pod| pods.iter().any(|own| own.key == pod.key));
    all
}

/// Of two autoscalers' answers, the one that says more. The first gives the pod no node.
fn either(first: Arc<Prospect>, second: &Arc<Prospect>) -> Arc<Prospect> {
    let distance = |prospect: &Prospect| prospect.closest().map(PoolVerdict::distance);
    let is_nearer = distance(second).zip(distance(&first)).is_some_and(|(second, first)| second < first);
    let takes_over = matches!(first.outcome, Outcome::Ignored(_)) && second.outcome != Outcome::Blocked;
    if second.is_coming() || is_nearer || takes_over { second.clone() } else { first }
}

fn asks_for_a_node(pod: &Pod) -> bool {
    pod.node.is_none()
        && pod.spec.scheduling_gates.is_empty()
        && pod.status().nominated_node.is_none()
        && !pod.is_tied_to_node()
}

/// Those that the scheduler has refused, or is about to.
fn unschedulable(cluster: &Cluster, pods: &[Arc<Pod>]) -> Vec<Arc<Pod>> {
    let profiles = Profiles::default();
    let mut known = HashMap::default();
    let mut is_refused = |pod: &Arc<Pod>| match &pod.status().scheduled {
        Some(condition) => condition.reason == "Unschedulable",
        None if pod.spec.scheduler() != DEFAULT_SCHEDULER => false,
        None => *known.entry(Shape::of(pod)).or_insert_with(|| {
            let placer = BatchPlacer::new(SchedulingCycle::new(cluster, &profiles, pod));
            placer.best_fit(&placer.scan(0).collect_vec()) == FitKind::Stuck
        }),
    };
    pods.iter().filter(|pod| is_refused(pod)).cloned().collect()
}

/// Where the model expects a launch that the real one shows no sign of, the real one is right.
fn with_hindsight(cluster: &Cluster, mut pods: Vec<Arc<Pod>>, now: Time) -> Forecast {
    let mut forecast = forecast_for(cluster, &pods, now, Depth::Reasons);
    let correct = |pod: &Arc<Pod>| {
        let prospect = forecast.prospects.get(&pod.key)?;
        Some((pod.key.clone(), Arc::new(corrected(cluster, pod, prospect, now)?)))
    };
    let corrections: HashMap<_, _> = pods.iter().filter_map(correct).collect();
    if !corrections.is_empty() {
        pods.retain(|pod| !corrections.contains_key(&pod.key));
        forecast = forecast_for(cluster, &pods, now, Depth::Reasons);
        forecast.prospects.extend(corrections);
    }
    forecast
}

fn corrected(cluster: &Cluster, pod: &Pod, prospect: &Prospect, now: Time) -> Option<Prospect> {
    if !matches!(prospect.outcome, Outcome::Launch(_)) || prospect.stall.is_some() {
        return None;
    }
    let changed = cluster.coverage.last_change(Kind::NodePool).filter(|changed| now - *changed < REACTION_TIME);
    let refusal = last_word(cluster, pod).filter(|word| !word.is_node_coming && word.time >= changed);
    let since = pod.status().scheduled.as_ref().and_then(|condition| condition.last_transition_time);
    let overdue = since.filter(|since| now - *since > LAUNCH_TIMEOUT && changed.is_none());
    match refusal {
        Some(word) if !prospect.doubts.is_empty() || overdue.is_some() => {
            Some(Prospect { outcome: Outcome::Said(word), ..prospect.clone() })
        }
        _ => Some(Prospect { stall: Some(Stall::Overdue(overdue?)), ..prospect.clone() }),
    }
}

/// A pool that can't be seen may well have grown where the model finds none.
fn knows_more(word: &LastWord, prospect: &Prospect) -> bool {
    let has_unseen_pools = prospect.doubts.iter().any(|doubt| matches!(doubt, Doubt::Template(_) | Doubt::NewPools));
    word.autoscaler != prospect.autoscaler
        || prospect.outcome == Outcome::Unknown
        || (word.is_node_coming && has_unseen_pools && prospect.stall.is_none())
}

fn by_word(cluster: &Cluster, word: LastWord, known: Option<&Arc<Prospect>>, now: Time) -> Prospect {
    let stall = word.first_time.filter(|time| word.is_node_coming && now - *time > NODE_TIMEOUT).map(Stall::Overdue);
    let own = autoscalers().filter(|autoscaler| (autoscaler.identity)(cluster) == word.autoscaler);
    let gaps = own.filter_map(|own| Some(Doubt::Gap(own.kind, cluster.coverage.gap(own.kind)?.clone())));
    let doubts = gaps.chain(known.iter().flat_map(|known| known.doubts.clone())).collect();
    Prospect { autoscaler: word.autoscaler, outcome: Outcome::Said(word), stall, doubts }
}

/// For one that shows signs of being there, and whose objects can't be read.
fn out_of_sight(cluster: &Cluster, autoscaler: &Autoscaler) -> Option<Prospect> {
    let gap = cluster.coverage.gap(autoscaler.kind).filter(|gap| **gap != Gap::NotServed)?;
    (!is_in_sight(cluster, autoscaler) && (autoscaler.shows_signs)(cluster)).then(|| Prospect {
        doubts: vec![Doubt::Gap(autoscaler.kind, gap.clone())],
        ..Prospect::new((autoscaler.identity)(cluster), Outcome::Unknown)
    })
}
