//! StatefulSets: pods with fixed names and claims of their own, made in order and replaced in reverse.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::controller::Controller;
use super::template::as_model;
use crate::model::{ControllerType, Pod, PvcSource, Text, Volume, Workload};
use crate::simulation::decision::RemovalCause;
use crate::simulation::world::World;
use crate::simulation::{claims, pods};

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

fn ordinal(pod: &Pod) -> Option<usize> {
    pod.name().rsplit_once('-')?.1.parse().ok()
}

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
    let pods: BTreeMap<usize, Arc<Pod>> = own.filter_map(|pod| Some((ordinal(pod)?, pod.clone()))).collect();
    let in_order = controller.workload.spec.pod_management_policy != "Parallel";
    let vacated = |index: usize| controller.vacancies.iter().any(|pod| ordinal(pod) == Some(index));
    let first = pods.keys().copied().chain(controller.vacancies.iter().filter_map(|pod| ordinal(pod))).min();
    // A set may start counting above zero, which shows in a gap that nobody made.
    let start = first.filter(|first| {
        *first > 0 && !vacated(0) && pods.len() + controller.vacancies.len() >= controller.current.replicas
    });
    let range = start.unwrap_or(0)..start.unwrap_or(0) + controller.current.replicas;

    let mut created = false;
    for index in range.clone() {
        match pods.get(&index) {
            Some(pod) if in_order && (!pod.ready || pod.is_terminating()) => return false,
            Some(_) => {}
            None => {
                let pod = make_pod(world, controller, index);
                controller.refusal = pods::create(world, pod).err();
                if in_order || controller.refusal.is_some() || world.token.check().is_err() {
                    return false;
                }
                created = true;
            }
        }
    }
    for (_, pod) in pods.range(range.end..).rev() {
        pods::discard(world, pod, RemovalCause::ScaledDown);
    }
    if created || !controller.rolls() {
        return false;
    }
    let partition = controller.workload.spec.strategy.rolling_update.partition.try_into().unwrap_or(0);
    for (_, pod) in pods.range(range).rev().take_while(|(index, _)| **index >= partition) {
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

fn make_pod(world: &mut World, controller: &mut Controller, index: usize) -> Pod {
    let set = controller.workload.clone();
    let key = controller.id.key.sibling(&format!("{}-{index}", controller.id.key.name).into());
    let vacancy =
        controller.vacancies.iter().position(|pod| pod.key == key).map(|index| controller.vacancies.swap_remove(index));
    let held_back =
        usize::try_from(set.spec.strategy.rolling_update.partition).is_ok_and(|partition| index < partition);
    let is_renewed = !(held_back && vacancy.is_some()) && controller.outdated.remove(&key);
    let mut pod =
        vacancy.filter(|_| !is_renewed).map_or_else(|| controller.current.model.clone(), |pod| as_model(&pod));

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
        let claim = pod.key.sibling(&format!("{}-{}", template.metadata.name, pod.name()).into());
        claims::ensure(world, &claim, &template.spec, None);
    }
    pod
}
