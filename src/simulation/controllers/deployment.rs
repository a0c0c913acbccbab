//! Deployments: moving replicas from earlier ReplicaSets to the current one, within the rollout's bounds.

use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, Revision};
use super::replica_set::resize;
use super::scaling::share_out;
use super::template::{as_model, follows, from_template, from_template_like, same_set};
use crate::cluster::Cluster;
use crate::model::{
    ControllerType, Key, Kind, Object, OrderBy, Pod, PodTemplate, REVISION_ANNOTATION, Text, Time, Workload,
    WorkloadId, WorkloadKind,
};
use crate::simulation::admission::admit_object;
use crate::simulation::decision::RemovalCause;
use crate::simulation::pods::live_pods;
use crate::simulation::refusal::Refusal;
use crate::simulation::world::World;

fn set_key(revision: &Revision) -> Option<Key> {
    revision.model.owner.as_ref().map(|owner| revision.model.key.sibling(&owner.name))
}

/// Old ReplicaSets are scaled down by age, which after a rollback is not the order of their revisions.
fn sort_oldest_first(cluster: &Cluster, revisions: &mut [Revision]) {
    let created =
        |revision: &Revision| cluster.objects().replica_sets.get(&set_key(revision)?)?.metadata.creation_timestamp;
    revisions.order_by(|revision| created(revision).unwrap_or(Time::MAX_UTC));
}

fn has_template_of(set: &Workload, template: &PodTemplate, id: &WorkloadId) -> bool {
    let own = &set.spec.template;
    own.spec == template.spec
        && own.metadata.annotations == template.metadata.annotations
        && own.metadata.labels.without(id.kind.hash_label()) == template.metadata.labels
}

/// Its replicas, and those plus its surge.
fn sizes(deployment: &Workload) -> (usize, usize) {
    let wanted = deployment.wanted(&WorkloadKind::Deployment);
    (wanted, if wanted == 0 { 0 } else { wanted.saturating_add(deployment.rollout_bounds().0) })
}

/// Leaves `current` owned by the Deployment itself if it has no ReplicaSet at all.
pub fn find_revisions(cluster: &Cluster, controller: &mut Controller, pods: &[Arc<Pod>]) {
    let template = &controller.workload.spec.template;
    let mut found = Vec::new();
    for set in cluster.sets_of(&controller.id) {
        let id = WorkloadId::new(WorkloadKind::ReplicaSet, set.metadata.key());
        let own = &set.spec.template;
        let is_current = !controller.is_listed || has_template_of(set, template, &controller.id);
        let replicas = set.wanted(&WorkloadKind::ReplicaSet);
        if is_current || replicas > 0 {
            let model =
                cluster.owned_by(&id).first().map_or_else(|| from_template(cluster, &id, own), |pod| as_model(pod));
            found.push(((is_current, set.revision(), set.metadata.creation_timestamp), Revision { model, replicas }));
        }
    }
    // Many dumps hold the pods without their ReplicaSets.
    for pod in pods {
        if !found.iter().any(|(_, revision)| same_set(pod, &revision.model)) {
            let replicas = pods.iter().filter(|other| same_set(pod, other)).count();
            found.push((
                (!controller.is_listed || follows(pod, template), 0, pod.created),
                Revision { model: as_model(pod), replicas },
            ));
        }
    }
    found.order_by(|(order, _)| *order);
    // A controller that rolls in steps adds labels and rules of its own to each revision, so none may match.
    let rolls_in_steps = controller.id.kind.rolls_in_steps();
    let next = || from_template_like(cluster, &controller.id, template, pods.first());
    (controller.current, controller.next) = match found.pop() {
        Some(((is_current, ..), revision)) => (revision, (!is_current && !rolls_in_steps).then(next)),
        None => (Revision { model: next(), replicas: 0 }, Some(next())),
    };
    controller.earlier =
        found.into_iter().map(|(_, revision)| revision).filter(|revision| revision.replicas > 0).collect();
    sort_oldest_first(cluster, &mut controller.earlier);
    controller.is_held = rolls_in_steps && !controller.earlier.is_empty();
    controller.sized_for = sizes(&controller.workload);
}

/// The ReplicaSet for the Deployment's template: one that has it already, or a new one with no replicas yet.
fn set_for_template(world: &mut World, controller: &Controller) -> Result<Arc<Workload>, Refusal> {
    let id = &controller.id;
    let known =
        world.cluster().sets_of(id).iter().find(|set| has_template_of(set, &controller.workload.spec.template, id));
    if let Some(known) = known.filter(|_| controller.trusts_likeness(world)) {
        return Ok(known.clone());
    }
    admit_object(world, Kind::ReplicaSet, &id.key.namespace)?;
    let (hash, key) = loop {
        let hash = Text::from(format!("rev{}", world.next_serial()));
        let key = id.key.sibling(&format!("{}-{hash}", id.key.name).into());
        if world.cluster().objects().replica_sets.get(&key).is_none() {
            break (hash, key);
        }
    };
    let mut set = Workload { spec: controller.workload.spec.clone(), ..Workload::default() };
    set.metadata.namespace = key.namespace;
    set.metadata.name = key.name;
    set.metadata.owner_references.push(id.as_owner());
    let number = world.cluster().sets_of(id).iter().map(|set| set.revision()).max().unwrap_or(0).saturating_add(1);
    set.metadata.annotations.set(REVISION_ANNOTATION, number.to_string());
    set.spec.replicas = Some(0);
    for labels in [&mut set.spec.template.metadata.labels, &mut set.spec.selector.get_or_insert_default().match_labels]
    {
        *labels = labels.with(Text::constant(id.kind.hash_label()), hash.clone());
    }
    let set = Arc::new(set);
    world.put(Object::ReplicaSet(set.clone()));
    Ok(set)
}

fn start_rollout(world: &mut World, controller: &mut Controller) -> Result<(), Refusal> {
    let Some(model) = controller.next.clone().filter(|_| !controller.workload.spec.paused) else { return Ok(()) };
    let set = set_for_template(world, controller)?;
    let owner = Some(Arc::new(WorkloadId::new(WorkloadKind::ReplicaSet, set.metadata.key()).as_owner()));
    let labels = set.spec.template.metadata.labels.or(&model.labels);
    let model = world.cluster().readmitted(Pod { labels, owner, ..model });
    let mut revisions = std::mem::take(&mut controller.earlier);
    revisions.push(controller.current.clone());
    let replicas = revisions.extract_if(.., |known| same_set(&known.model, &model)).map(|known| known.replicas).sum();
    revisions.retain(|revision| revision.replicas > 0);
    sort_oldest_first(world.cluster(), &mut revisions);
    controller.earlier = revisions;
    controller.current = Revision { model, replicas };
    controller.next = None;
    Ok(())
}

/// What it does in place of a rollout's next move when its replicas have changed, and whenever it is paused.
fn scale(controller: &mut Controller) {
    let Controller { workload, current, earlier, sized_for, .. } = controller;
    let (_, allowed_before) = std::mem::replace(sized_for, sizes(workload));
    let (wanted, allowed) = *sized_for;
    let mut active = earlier.iter_mut().chain([current]).filter(|revision| revision.replicas > 0).collect_vec();
    if let [only] = &mut active[..] {
        only.replicas = wanted;
    } else if workload.spec.strategy.kind != "Recreate" {
        let mut sizes = active.iter().map(|revision| revision.replicas).collect_vec();
        share_out(&mut sizes, allowed, allowed_before);
        active.into_iter().zip(sizes).for_each(|(revision, size)| revision.replicas = size);
    }
}

pub fn sync(world: &mut World, controller: &mut Controller) {
    if controller.workload.spec.paused || controller.sized_for.0 != controller.replicas() {
        scale(controller);
    }
    let refusal = start_rollout(world, controller).err();
    let has_set = !controller.current.model.is_managed_by(ControllerType::Deployment);
    while has_set && advance(world, controller) {
        controller.refusal = None;
    }
    controller.refusal = refusal.or(controller.refusal.take());
}

/// Lets each ReplicaSet catch up with its size, and returns whether the rollout has then made another move.
fn advance(world: &mut World, controller: &mut Controller) -> bool {
    let pods = live_pods(world.cluster(), &controller.id);
    let changes = world.journal.change_count();
    let revisions = controller.earlier.iter().chain([&controller.current]).cloned().collect_vec();
    let mut refusal = None;
    for (index, revision) in revisions.iter().enumerate() {
        let cause = if index < controller.earlier.len() { RemovalCause::Rollout } else { RemovalCause::ScaledDown };
        resize(world, controller, revision, &pods, &cause);
        // One set's refusal doesn't stop the others.
        refusal = controller.refusal.take().or(refusal);
    }
    controller.refusal = refusal;
    let pods = if world.journal.change_count() > changes { live_pods(world.cluster(), &controller.id) } else { pods };
    for revision in &revisions {
        record_size(world, revision);
    }
    controller.earlier.retain(|revision| revision.replicas > 0);
    if controller.workload.spec.strategy.kind == "Recreate" && controller.current.replicas == 0 {
        let cluster = world.cluster();
        let is_in_the_way = |pod: &&Arc<Pod>| cluster.is_stuck_terminating(pod) && !controller.is_current(pod);
        controller.waits_for = cluster.pods_of(&controller.id).find(is_in_the_way).cloned();
    }
    shift_replicas(controller, &pods)
}

fn record_size(world: &mut World, revision: &Revision) {
    let set = set_key(revision).and_then(|key| world.cluster().objects().replica_sets.get(&key));
    if let Some(set) = set.filter(|set| set.wanted(&WorkloadKind::ReplicaSet) != revision.replicas) {
        let mut set = Workload::clone(set);
        set.spec.replicas = revision.replicas.try_into().ok();
        world.put(Object::ReplicaSet(Arc::new(set)));
    }
}

/// One move of the rollout. Returns whether it changed any ReplicaSet's size.
fn shift_replicas(controller: &mut Controller, pods: &[Arc<Pod>]) -> bool {
    let wanted = controller.replicas();
    let Controller { workload, current, earlier, is_held, next, waits_for, sized_for, .. } = controller;
    let (surge, unavailable) = workload.rollout_bounds();
    let total = current.replicas + earlier.iter().map(|revision| revision.replicas).sum::<usize>();
    let room = wanted.saturating_add(surge).saturating_sub(total);
    let size = match workload.spec.strategy.kind.as_str() {
        _ if earlier.is_empty() && waits_for.is_none() => wanted,
        _ if workload.spec.paused || *is_held || next.is_some() => return false,
        "Recreate" => current.replicas.min(wanted),
        _ => current.replicas.saturating_add(room).min(wanted),
    };
    if std::mem::replace(&mut current.replicas, size) != size {
        *sized_for = sizes(workload);
        return true;
    }

    let ready = |revision: &Revision| pods.iter().filter(|pod| pod.ready && same_set(pod, &revision.model)).count();
    let least_ready = wanted.saturating_sub(unavailable);
    let mut allowed = match workload.spec.strategy.kind.as_str() {
        "Recreate" => total,
        _ => total.saturating_sub(least_ready + current.replicas.saturating_sub(ready(current))),
    };
    let mut spare =
        if allowed == 0 { 0 } else { pods.iter().filter(|pod| pod.ready).count().saturating_sub(least_ready) };
    let mut removed = 0;
    // Old replicas that aren't ready go first, since losing them costs nothing.
    for revision in earlier.iter_mut() {
        let count = revision.replicas.saturating_sub(ready(revision)).min(allowed);
        revision.replicas -= count;
        allowed -= count;
        removed += count;
    }
    for revision in earlier {
        let count = revision.replicas.min(spare);
        revision.replicas -= count;
        spare -= count;
        removed += count;
    }
    removed > 0
}
