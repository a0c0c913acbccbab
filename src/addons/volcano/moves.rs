//! What Volcano does to gangs and their pods, for a simulation.

use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use super::cycle::Cycle;
use super::gang::{self, Gang, is_job, pods_of_job, requests};
use super::system::Rules;
use crate::addons::autoscaling::Depth;
use crate::addons::queueing::{Move, Outcome};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::custom::pod_groups::{GroupPhase, PodGroup, PodGroupSpec, PodGroupStatus};
use crate::model::{CustomObject, Meta, Object, Resources, Text, WorkloadId};

pub fn turn(cluster: &Cluster) -> Vec<Move> {
    let gangs = Gang::all(cluster);
    if !gangs.iter().any(Gang::waits) {
        return Vec::new();
    }
    let had_started = gangs.iter().map(Gang::has_started).collect_vec();
    let (rules, profiles) = (Rules::of(cluster), Profiles::default());
    let Cycle { gangs, enqueued, bound, .. } = Cycle::new(cluster, gangs, &rules, &profiles, Depth::Outcomes).run();
    let mut moves = Vec::new();
    for (gang, had_started) in gangs.iter().zip(had_started) {
        if gang.phase != gang.group.status.phase {
            let mut group = gang.group.clone();
            Arc::make_mut(&mut group).status.phase = gang.phase;
            moves.push(Move::Put(Object::PodGroup(group)));
        }
        // One that has only lost a pod for a moment was never waiting.
        if gang.has_started() && !had_started && gang.group.status.phase != GroupPhase::Running {
            moves.push(Move::Tell(gang.job.clone(), Outcome::Admitted(Vec::new())));
        }
    }
    for gang in enqueued.iter().map(|index| &gangs[*index]) {
        let pods = gang.pods_to_come(cluster).filter(|pods| !pods.is_empty());
        moves.extend(pods.map(|pods| Move::Create(gang.job.clone(), pods)));
    }
    moves.extend(bound.into_iter().map(|(_, pod, node)| Move::Bind(pod, node)));
    moves
}

/// A Job that is new, or made anew, gets a PodGroup and no pods until that is enqueued.
pub fn intake(cluster: &Cluster, id: &WorkloadId, before: Option<&Object>) -> Vec<Move> {
    let Some(job) = cluster.custom_workload(id).filter(|object| is_job(object)) else { return Vec::new() };
    let templates = |job: &CustomObject| job.roles.iter().map(|role| role.workload.spec.template.clone()).collect_vec();
    if matches!(before, Some(Object::Custom(before)) if templates(before) == templates(job)) {
        return Vec::new();
    }
    let mut groups = cluster.objects().pod_groups.in_namespace(&id.key.namespace);
    let known = groups.find(|group| gang::owner(group).as_ref() == Some(id));
    let name = known.map_or(&id.key.name, |group| &group.metadata.name);
    let pods = pods_of_job(cluster, job, name);
    let minimum = job.spec()["minAvailable"].as_u64().and_then(|count| count.try_into().ok());
    let min_member = minimum.or(known.map(|group| group.spec.min_member)).unwrap_or(pods.len());
    let each = pods.into_iter().take(min_member).map(|pod| requests(cluster, &Arc::new(pod)));
    let text = |field: &str| job.spec()[field].as_str().map(Text::new);
    let spec = PodGroupSpec {
        queue: text("queue").or(known.map(|group| group.spec.queue.clone())).unwrap_or_default(),
        priority_class_name: text("priorityClassName").unwrap_or_default(),
        min_resources: Some(each.fold(Resources::default(), |sum, own| sum.plus(&own)).to_list()),
        min_member,
        ..PodGroupSpec::default()
    };
    let metadata = Meta {
        name: name.clone(),
        namespace: id.key.namespace.clone(),
        owner_references: vec![id.as_owner()],
        creation_timestamp: Some(cluster.coverage.as_of + TimeDelta::seconds(1)),
        ..Meta::default()
    };
    vec![
        Move::Remove(cluster.pods_of(id).cloned().collect(), None),
        Move::Create(id.clone(), Vec::new()),
        Move::Put(Object::PodGroup(Arc::new(PodGroup { metadata, spec, status: PodGroupStatus::default() }))),
        Move::Tell(id.clone(), Outcome::Queued),
    ]
}
