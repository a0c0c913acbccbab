//! The changes after which an autoscaler would add a node.

use crate::addons::autoscaling::{Depth, Obstacle, PoolEdit, PoolVerdict, Prospect, Stall};
use crate::addons::{forecast_for, has_autoscaler, is_accelerator};
use crate::fixes::remedies::{ChangePool, Untaint};
use crate::fixes::{Candidate, Case, Impact};
use crate::model::{OrderedBy, PodResources, Taint, Text, Toleration};
use crate::simulation::Edit;

const MAX_POOLS: usize = 3;

pub fn propose(case: &Case<'_>) -> Vec<Candidate> {
    if !has_autoscaler(case.cluster) {
        return Vec::new();
    }
    let forecast = forecast_for(case.cluster, case.waiting, case.cluster.coverage.as_of, Depth::Reasons);
    let mut prospects = case.waiting.iter().filter_map(|pod| forecast.prospects.get(&pod.key));
    let Some(prospect) = prospects.find(|prospect| !prospect.is_coming()) else { return Vec::new() };
    if let Some(Stall::UndeclaredTaint { pool, taint, .. }) = &prospect.stall {
        let remedy = change(case, prospect, pool, vec![PoolEdit::StartupTaint(taint.clone())]);
        return vec![Candidate::new(Impact::Correction, remedy)];
    }
    let pools = prospect.pools().iter().ordered_by(|pool| pool.distance());
    let mut all = Vec::new();
    for pool in pools {
        // A pod that has a pool of its own has no business in another's.
        let mut is_meant = all.is_empty() && prospect.closest().is_some_and(|own| own == pool || !own.would_do());
        if let [Obstacle::Taint(taint, Some(node))] = &pool.obstacles[..] {
            let impact = if is_meant { Impact::Growth } else { Impact::Disruptive };
            all.push(Candidate::new(impact, Untaint { node: node.clone(), taint: taint.clone() }));
            is_meant = false;
        }
        all.extend(way_into(case, prospect, pool, is_meant));
        if all.len() >= MAX_POOLS {
            break;
        }
    }
    all
}

fn change(case: &Case<'_>, prospect: &Prospect, pool: &Text, edits: Vec<PoolEdit>) -> ChangePool {
    let is_in_cloud = case.cluster.objects().node_pools.named(pool).is_none();
    ChangePool { pool: pool.clone(), title: prospect.title(pool), edits, headroom: None, nodes: 1, is_in_cloud }
}

fn way_into(case: &Case<'_>, prospect: &Prospect, pool: &PoolVerdict, is_meant: bool) -> Option<Candidate> {
    let taints =
        pool.obstacles.iter().filter_map(|own| if let Obstacle::Taint(taint, _) = own { Some(taint) } else { None });
    let taints: Vec<&Taint> = taints.collect();
    let requests = PodResources::incoming(&case.pod.spec, case.cluster.features()).requests;
    let wants_devices = requests.iter().any(|(resource, _)| is_accelerator(resource.name()));
    let is_reserved = |taint: &&Taint| {
        taint.key == "CriticalAddonsOnly"
            || (!wants_devices && (is_accelerator(&taint.key) || is_accelerator(&taint.value)))
    };
    if taints.iter().any(is_reserved) {
        return None;
    }
    let remedy =
        ChangePool { headroom: pool.headroom.clone(), ..change(case, prospect, &pool.name, pool.edits.clone()?) };
    // That would make another pool of it, or widen one for a pod that has its own.
    let has_own = !is_meant && prospect.closest().is_some_and(PoolVerdict::would_do);
    if (remedy.edits.len() > 1 && remedy.affects_others(case.cluster)) || (has_own && !remedy.edits.is_empty()) {
        return None;
    }
    let impact = if is_meant && !remedy.affects_others(case.cluster) { Impact::Growth } else { Impact::Concession };
    let tolerate = (!taints.is_empty())
        .then(|| case.edit(impact, Edit::Tolerate(taints.into_iter().map(Toleration::of).collect())));
    match tolerate {
        Some(tolerate) if remedy.is_empty() => Some(tolerate),
        _ if pool.fixed.is_some() || remedy.is_empty() => None,
        Some(tolerate) => Some(Candidate::new(impact, remedy).and(&tolerate)),
        None => Some(Candidate::new(impact, remedy)),
    }
}
