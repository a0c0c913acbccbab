//! StatefulSets: pods with fixed names and claims of their own, made in order and replaced in reverse.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::controller::Controller;
use super::template::as_model;
use crate::model::{ControllerType, Key, Pod, PvcSource, PvcTemplate, Text, Volume, Workload};
use crate::simulation::decision::{Action, RemovalCause};
use crate::simulation::refusal::Refusal;
use crate::simulation::world::World;
use crate::simulation::{claims, pods};

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

/// Without the volumes that the set's claim templates give each pod.
pub fn without_own_claims(mut pod: Pod, set: &Workload) -> Pod {
    let templates = &set.spec.volume_claim_templates;
    let suffix = format!("-{}", pod.name());
    let is_stateful = pod.is_managed_by(ControllerType::StatefulSet);
    let is_own = |volume: &Volume| {
        let named_after_pod =
            volume.persistent_volume_claim.as_ref().is_some_and(|source| source.claim_name.ends_with(&suffix));
        volume.ephemeral.is_some()
            || templates.iter().any(|template| template.metadata.name == volume.name)
            || (is_stateful && named_after_pod)
    };
    if pod.spec.volumes.iter().any(is_own) {
        Arc::make_mut(&mut pod.spec).volumes.retain(|volume| !is_own(volume));
    }
    pod
}

pub fn sync(world: &mut World, controller: &mut Controller) {
    while world.token.check().is_ok() && advance(world, controller) {}
}

/// Returns whether there may be more to do at once.
fn advance(world: &mut World, controller: &mut Controller) -> bool {
    let own = world.cluster().owned_by(&controller.id).iter().filter(|pod| !pod.is_finished());
    let pods: BTreeMap<usize, Arc<Pod>> = own.filter_map(|pod| Some((pod.ordinal()?, pod.clone()))).collect();
    let in_order = controller.workload.spec.pod_management_policy != "Parallel";
    let start = controller.workload.spec.ordinals.start.try_into().unwrap_or(0);
    let range = start..start + controller.current.replicas;

    let mut created = false;
    for index in range.clone() {
        match pods.get(&index) {
            Some(pod) if pod.is_terminating() || (in_order && !pod.ready) => {
                controller.waits_for = Some(pod.clone());
                if in_order {
                    return false;
                }
            }
            Some(_) => {}
            None => {
                controller.refusal = make_pod(world, controller, index).and_then(|pod| pods::create(world, pod)).err();
                if in_order || controller.refusal.is_some() || world.token.check().is_err() {
                    return false;
                }
                created = true;
            }
        }
    }
    let condemned = pods.iter().rev().filter(|(index, _)| !range.contains(index)).map(|(_, pod)| pod).collect_vec();
    if !scale_down(world, controller, &condemned, in_order) || created {
        return created;
    }
    controller.rolls() && roll(world, controller, pods.range(range).rev().map(|(_, pod)| pod))
}

/// `condemned` has the highest first. Returns whether it may go on to other work.
fn scale_down(world: &mut World, controller: &Controller, condemned: &[&Arc<Pod>], in_order: bool) -> bool {
    let lowest_unready = condemned.iter().rev().find(|pod| !pod.ready).map(|pod| &pod.key);
    let spec = &controller.workload.spec;
    for pod in condemned {
        // In order, one that isn't ready goes only if no lower one is unready too.
        if in_order && (pod.is_terminating() || (!pod.ready && Some(&pod.key) != lowest_unready)) {
            return false;
        }
        if pod.is_terminating() {
            continue;
        }
        pods::discard(world, pod, RemovalCause::ScaledDown);
        if world.cluster().pod(&pod.key).is_some() {
            if in_order {
                return false;
            }
        } else if spec.persistent_volume_claim_retention_policy.when_scaled == "Delete" {
            for template in &spec.volume_claim_templates {
                if let Some(claim) = world.cluster().objects().pvcs.get(&claim_key(template, pod)).cloned() {
                    claims::delete(world, &claim);
                }
            }
        }
    }
    true
}

fn is_below_partition(set: &Workload, ordinal: usize) -> bool {
    let first_updated = set.spec.ordinals.start.saturating_add(set.spec.strategy.rolling_update.partition);
    usize::try_from(first_updated).is_ok_and(|first_updated| ordinal < first_updated)
}

/// Takes down the highest outdated pod once those above it are ready, whatever the state of those below.
fn roll<'p>(world: &mut World, controller: &mut Controller, highest_first: impl Iterator<Item = &'p Arc<Pod>>) -> bool {
    let set = controller.workload.clone();
    for pod in highest_first.take_while(|pod| !is_below_partition(&set, pod.ordinal().unwrap_or(0))) {
        if controller.outdated.contains(&pod.key) && !pod.is_terminating() {
            pods::discard(world, pod, RemovalCause::Rollout);
            controller.vacancies.push(pod.clone());
            return true;
        }
        if !pod.ready {
            break;
        }
    }
    false
}

fn claim_key(template: &PvcTemplate, pod: &Pod) -> Key {
    pod.key.sibling(&format!("{}-{}", template.metadata.name, pod.name()).into())
}

/// Its claims are made first, and stay even if the pod is then refused.
fn make_pod(world: &mut World, controller: &mut Controller, index: usize) -> Result<Pod, Refusal> {
    let set = controller.workload.clone();
    let key = controller.id.key.sibling(&format!("{}-{index}", controller.id.key.name).into());
    let vacancy =
        controller.vacancies.iter().position(|pod| pod.key == key).map(|index| controller.vacancies.swap_remove(index));
    let is_held_back = is_below_partition(&set, index) && set.spec.strategy.kind != "OnDelete";
    let mut pod =
        if let Some(earlier) = controller.earlier.first().filter(|_| is_held_back && !controller.outdated.is_empty()) {
            controller.outdated.insert(key.clone());
            earlier.model.clone()
        } else {
            let own = vacancy.filter(|_| !controller.outdated.contains(&key)).map(|pod| as_model(&pod));
            controller.outdated.remove(&key);
            controller.readmitted(world.cluster(), own.unwrap_or_else(|| controller.current.model.clone()))
        };

    if pod.key != key {
        let suffix = format!("-{}", pod.name());
        let renamed = |claim: &Text| claim.strip_suffix(&suffix).map(|stem| format!("{stem}-{}", key.name).into());
        let volumes = &mut Arc::make_mut(&mut pod.spec).volumes;
        for source in volumes.iter_mut().filter_map(|volume| volume.persistent_volume_claim.as_mut()) {
            source.claim_name = renamed(&source.claim_name).unwrap_or_else(|| source.claim_name.clone());
        }
        for name in set.spec.volume_claim_templates.iter().map(|template| &template.metadata.name) {
            volumes.retain(|volume| volume.name != *name);
            let source = PvcSource { claim_name: format!("{name}-{}", key.name).into() };
            volumes.push(Volume { name: name.clone(), persistent_volume_claim: Some(source), ..Volume::default() });
        }
        pod.labels =
            pod.labels.with(NAME_LABEL.into(), key.name.clone()).with(INDEX_LABEL.into(), index.to_string().into());
        pod.key = key;
    }
    for template in &set.spec.volume_claim_templates {
        if let Err(refusal) = claims::ensure(world, &claim_key(template, &pod), &template.spec, None) {
            world.decide(&Arc::new(pod), Action::Refused(refusal.clone()));
            return Err(refusal);
        }
    }
    Ok(pod)
}
