//! Jobs, which count each pod that is taken from them as a failure.

use std::sync::Arc;

use super::controller::{Controller, Revision};
use super::replica_set::resize;
use crate::model::{Condition, Pod, PodFailureRule, WorkloadSpec};
use crate::simulation::decision::{JobFailure, RemovalCause};
use crate::simulation::world::World;

const DEFAULT_BACKOFF_LIMIT: i32 = 6;

/// Whether a pod counts as failed, and is replaced, only once it has stopped.
pub fn waits_for_the_end(spec: &WorkloadSpec) -> bool {
    spec.pod_replacement_policy == "Failed" || spec.pod_failure_policy.is_some()
}

pub fn sync(world: &mut World, controller: &mut Controller) {
    let pods = controller.live_pods(world.cluster());
    let all = world.cluster().owned_by(&controller.id).iter();
    let stuck: Vec<Arc<Pod>> = all
        .filter(|pod| waits_for_the_end(&controller.workload.spec) && world.cluster().is_stuck_terminating(pod))
        .cloned()
        .collect();
    let Revision { model, replicas } = controller.current.clone();
    // Those hold up new pods, but cost no running one its place.
    let replicas = replicas.saturating_sub(stuck.len()).max(pods.len().min(replicas));
    controller.waits_for = stuck.into_iter().next();
    resize(world, controller, &Revision { model, replicas }, &pods, &RemovalCause::ScaledDown);
}

pub fn count_failure(world: &mut World, controller: &mut Controller, cause: &RemovalCause) {
    let spec = controller.workload.spec.clone();
    let is_for_disruptions = |rule: &&PodFailureRule| {
        let is_it = |pattern: &Condition| {
            pattern.kind == "DisruptionTarget" && (pattern.is_true() || pattern.status.is_empty())
        };
        rule.on_pod_conditions.iter().any(is_it)
    };
    // Every way to lose a pod but a plain deletion marks it with that condition.
    let rules = spec.pod_failure_policy.iter().flat_map(|policy| &policy.rules);
    let rule = rules.filter(|_| *cause != RemovalCause::Deleted).find(is_for_disruptions);
    let action = rule.map_or("Count", |rule| rule.action.as_str());
    // Once a pod of a work queue has succeeded, no other is started.
    if spec.completions.is_none() && controller.workload.status.succeeded > 0 {
        controller.current.replicas = controller.current.replicas.saturating_sub(1);
    }
    if action == "Ignore" || !controller.is_listed {
        return;
    }
    controller.update(world, |job| job.status.failed = job.status.failed.saturating_add(1));
    let limit = spec.backoff_limit.or(spec.backoff_limit_per_index.is_none().then_some(DEFAULT_BACKOFF_LIMIT));
    let failure = match limit {
        _ if action == "FailJob" => JobFailure::Policy,
        Some(limit) if controller.workload.status.failed > limit => JobFailure::BackoffLimit(limit),
        _ if action == "FailIndex" || spec.backoff_limit_per_index == Some(0) => JobFailure::Index,
        _ => return,
    };
    let others = if failure == JobFailure::Index { controller.current.replicas.saturating_sub(1) } else { 0 };
    controller.current.replicas = others;
    controller.failure = Some(failure);
}
