//! Deployments: moving replicas from earlier ReplicaSets to the current one, within the rollout's bounds.

use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, Revision};
use super::replica_set::resize;
use super::template::{as_model, follows, from_template, same_set};
use crate::cluster::Cluster;
use crate::model::{Annotations, ControllerType, Key, Object, OrderBy, Pod, Text, Workload, WorkloadId, WorkloadKind};
use crate::simulation::admission::readmitted;
use crate::simulation::decision::RemovalCause;
use crate::simulation::pods::live_pods;
use crate::simulation::world::World;

fn revision_number(set: &Workload) -> u64 {
    set.metadata.annotation(|all| &all.revision).and_then(|number| number.parse().ok()).unwrap_or(0)
}

fn sets_of<'a>(cluster: &'a Cluster, id: &'a WorkloadId) -> impl Iterator<Item = &'a Arc<Workload>> {
    let sets = cluster.objects().replica_sets.in_namespace(&id.key.namespace);
    sets.filter(|set| {
        set.metadata
            .controller()
            .is_some_and(|owner| owner.name == id.key.name && WorkloadId::of_owner(&id.key.namespace, owner) == *id)
    })
}

fn set_key(revision: &Revision) -> Option<Key> {
    revision.model.owner.as_ref().map(|owner| revision.model.key.sibling(&owner.name))
}

/// Leaves `current` owned by the Deployment itself if no ReplicaSet has the template yet.
pub fn find_revisions(cluster: &Cluster, controller: &mut Controller, pods: &[Arc<Pod>]) {
    let template = &controller.workload.spec.template;
    let mut found = Vec::new();
    for set in sets_of(cluster, &controller.id) {
        let id = WorkloadId::new(WorkloadKind::ReplicaSet, set.metadata.key());
        let own = &set.spec.template;
        let is_current = !controller.is_listed
            || (own.spec == template.spec
                && own.metadata.labels.without(controller.id.kind.hash_label()) == template.metadata.labels);
        let replicas = set.wanted(&WorkloadKind::ReplicaSet);
        if is_current || replicas > 0 {
            let model =
                cluster.owned_by(&id).first().map_or_else(|| from_template(cluster, &id, own), |pod| as_model(pod));
            found.push((
                (is_current, revision_number(set), set.metadata.creation_timestamp),
                Revision { model, replicas },
            ));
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
    let keeps_newest = controller.workload.spec.paused || rolls_in_steps;
    controller.current = match found.pop_if(|((is_current, ..), _)| *is_current || keeps_newest) {
        Some((_, revision)) => revision,
        None => Revision { model: from_template(cluster, &controller.id, template), replicas: 0 },
    };
    controller.earlier =
        found.into_iter().map(|(_, revision)| revision).filter(|revision| revision.replicas > 0).collect();
    controller.is_held = rolls_in_steps && !controller.earlier.is_empty();
}

/// Makes a ReplicaSet for the Deployment's template, with no replicas yet.
pub fn add_revision(world: &mut World, controller: &mut Controller, model: Pod) {
    if controller.workload.spec.paused {
        return;
    }
    let id = &controller.id;
    let label = Text::constant(id.kind.hash_label());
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
    let number = sets_of(world.cluster(), id).map(|set| revision_number(set)).max().unwrap_or(0).saturating_add(1);
    set.metadata.annotations =
        Some(Box::new(Annotations { revision: Some(number.to_string().into()), ..Annotations::default() }));
    set.spec.replicas = Some(0);
    for labels in [&mut set.spec.template.metadata.labels, &mut set.spec.selector.get_or_insert_default().match_labels]
    {
        *labels = labels.with(label.clone(), hash.clone());
    }
    let owner = Some(Arc::new(WorkloadId::new(WorkloadKind::ReplicaSet, set.metadata.key()).as_owner()));
    let model = readmitted(world.cluster(), Pod { labels: model.labels.with(label, hash), owner, ..model });
    world.put(Object::ReplicaSet(Arc::new(set)));
    let previous = std::mem::replace(&mut controller.current, Revision { model, replicas: 0 });
    controller.earlier.push(previous);
}

pub fn sync(world: &mut World, controller: &mut Controller) {
    if controller.current.model.is_managed_by(ControllerType::Deployment) {
        add_revision(world, controller, controller.current.model.clone());
    }
    loop {
        let pods = live_pods(world.cluster(), &controller.id);
        let mut moved = false;
        let revisions = controller.earlier.iter().chain([&controller.current]).cloned().collect_vec();
        for (index, revision) in revisions.iter().enumerate() {
            let cause = if index < controller.earlier.len() { RemovalCause::Rollout } else { RemovalCause::ScaledDown };
            let changes = world.journal.change_count();
            resize(world, controller, revision, &pods, &cause);
            moved |= world.journal.change_count() > changes;
            record_size(world, revision);
        }
        controller.earlier.retain(|revision| revision.replicas > 0);
        let pods = if moved { live_pods(world.cluster(), &controller.id) } else { pods };
        if !shift_replicas(controller, &pods) {
            return;
        }
        controller.refusal = None;
    }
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
    let Controller { workload, current, earlier, is_held, .. } = controller;
    let (surge, unavailable) = workload.rollout_bounds();
    let total = current.replicas + earlier.iter().map(|revision| revision.replicas).sum::<usize>();
    let room = wanted.saturating_add(surge).saturating_sub(total);
    let size = match workload.spec.strategy.kind.as_str() {
        _ if earlier.is_empty() => wanted,
        _ if workload.spec.paused || *is_held => return false,
        "Recreate" => current.replicas.min(wanted),
        _ => current.replicas.saturating_add(room).min(wanted),
    };
    if std::mem::replace(&mut current.replicas, size) != size {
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
