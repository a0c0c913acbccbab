//! The gangs of schedulers that have no model here: Kubernetes' own, coscheduling, KAI and YuniKorn.

mod judge;
mod schedulers;

use std::sync::Arc;

use judge::{Gang, Judge, gangs, has_waiting_members};
use schedulers::membership;

use super::addon::Addon;
use super::autoscaling::Depth;
use super::queueing::placement::Trial;
use super::queueing::{Admitter, Move, Outcome, Registration, Survey, job_of};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{Kind, Pod, Reference, Time, WorkloadId};

pub const ADDON: Addon = Addon { admitter: Some(&Gangs), ..Addon::named("gangs") };

struct Gangs;

/// Whether any gang may be in sight that only room holds back.
fn has_plain_gangs(cluster: &Cluster) -> bool {
    let objects = cluster.objects();
    !(objects.native_groups.is_empty() && objects.gang_workloads.is_empty() && objects.coscheduling_groups.is_empty())
}

fn job(cluster: &Cluster, gang: &Gang) -> WorkloadId {
    job_of(cluster, &gang.reference(), None, gang.unplaced.iter().chain(&gang.placed))
}

impl Admitter for Gangs {
    fn survey(&self, cluster: &Cluster, now: Time, depth: Depth) -> Survey {
        if !has_waiting_members(cluster) {
            return Survey::default();
        }
        let gangs = &gangs(cluster);
        let judge = Judge { cluster, gangs, now, depth };
        let waiting = gangs.iter().filter(|gang| !gang.unplaced.is_empty());
        Survey { groups: waiting.filter_map(|gang| judge.group(gang)).collect(), queues: Vec::new() }
    }

    fn registrations(&self, cluster: &Cluster) -> Vec<Registration> {
        let register = |gang: &Gang| Registration {
            object: gang.reference(),
            job: job(cluster, gang),
            has_started: gang.unplaced.is_empty(),
        };
        let is_any = has_plain_gangs(cluster) || has_waiting_members(cluster);
        if is_any { gangs(cluster).iter().map(register).collect() } else { Vec::new() }
    }

    fn members(&self, cluster: &Cluster, group: &Reference) -> Option<Vec<Arc<Pod>>> {
        let gang = gangs(cluster).into_iter().find(|gang| gang.reference() == *group)?;
        Some([gang.placed, gang.unplaced].concat())
    }

    fn is_woken_by(&self, cluster: &Cluster, kind: Kind) -> bool {
        let is_own = matches!(kind, Kind::NativeGroup | Kind::GangWorkload | Kind::CoschedulingGroup);
        (is_own || matches!(kind, Kind::Pod | Kind::Node)) && has_plain_gangs(cluster)
    }

    fn turn(&self, cluster: &Cluster) -> Vec<Move> {
        let (profiles, mut moves) = (Profiles::default(), Vec::new());
        let mut after = cluster.clone();
        let all = if has_waiting_members(cluster) { gangs(cluster) } else { Vec::new() };
        for gang in all.iter().filter(|gang| gang.unplaced.first().is_some_and(|pod| self.places(cluster, pod))) {
            let minimum = gang.terms(cluster).and_then(|terms| terms.minimum).unwrap_or(0);
            let mut trial = Trial::new(&after, &profiles);
            gang.place(&mut trial, gang.unplaced.len());
            if gang.placed.len() + trial.placed.len() >= minimum {
                let is_news = gang.placed.is_empty() && !trial.placed.is_empty();
                moves.extend(is_news.then(|| Move::Tell(job(cluster, gang), Outcome::Admitted(Vec::new()))));
                moves.extend(trial.placed.into_iter().map(|(pod, node)| Move::Bind(pod, node)));
                after = trial.cluster;
            }
        }
        moves
    }

    fn places(&self, cluster: &Cluster, pod: &Pod) -> bool {
        let gang = has_plain_gangs(cluster).then(|| membership(cluster, pod)).flatten();
        let terms = gang.filter(|(own, _)| own.has_no_queues).and_then(|(own, key)| own.terms(cluster, pod, &key));
        terms.is_some_and(|terms| terms.minimum.is_some())
    }
}
