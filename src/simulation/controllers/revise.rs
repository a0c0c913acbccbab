//! Giving a controller a new template.

use super::controller::{Controller, Revision};
use super::template::follows;
use crate::model::{ControllerType, OnChange, Pod, PodTemplate, REVISION_LABEL, Text};
use crate::simulation::decision::{Note, RemovalCause};
use crate::simulation::pods;
use crate::simulation::world::World;

/// Has the controller make its pods after `model`, which is what the template gives, from now on.
pub fn revise(world: &mut World, controller: &mut Controller, template: PodTemplate, model: Pod) {
    let pods = controller.live_pods(world.cluster());
    let controller_type = controller.id.controller_type();
    let starts_over = matches!(controller.on_change, OnChange::StartsOver | OnChange::MustBeRecreated);
    let is_new_spec = template.spec != controller.workload.spec.template.spec;
    let revision = Text::from(format!("rev{}", world.next_serial()));
    controller.update(world, |workload| {
        workload.spec.template = template;
        workload.status.update_revision = revision.clone();
        if starts_over {
            workload.status.failed = 0;
        }
    });
    let model = Pod { labels: model.labels.with(REVISION_LABEL.into(), revision), ..model };
    if controller_type == ControllerType::Deployment {
        controller.next = Some(Pod { labels: model.labels.without(REVISION_LABEL), ..model });
    } else if starts_over {
        for pod in &pods {
            pods::discard(world, pod, RemovalCause::Deleted);
        }
        controller.current.model = model;
        controller.vacancies.clear();
        controller.outdated.clear();
        if controller_type == ControllerType::CronJob {
            start_run(world, controller);
        } else {
            world.note(Note::Recreated(controller.id.clone()));
        }
    } else {
        let previous = std::mem::replace(&mut controller.current.model, model);
        if controller_type == ControllerType::StatefulSet && controller.outdated.is_empty() {
            controller.earlier = vec![Revision { model: previous, replicas: 0 }];
        }
        for pod in pods.iter().chain(&controller.vacancies) {
            let is_current_again = controller.trusts_likeness(world) && is_new_spec && is_made_like(pod, controller);
            if !controller.outdated.insert(pod.key.clone()) && is_current_again {
                controller.outdated.remove(&pod.key);
            }
        }
    }
    if controller_type == ControllerType::DaemonSet {
        controller.check_all_nodes(world.cluster());
    }
    let waits_for_ready = controller_type == ControllerType::StatefulSet && pods.iter().any(|pod| pod.node.is_none());
    if controller.workload.spec.paused {
        world.note(Note::Paused(controller.id.clone()));
    } else if waits_for_ready || (!controller.rolls() && !starts_over && !pods.is_empty()) {
        world.note(Note::NoRollout(controller.id.clone()));
    }
}

fn is_made_like(pod: &Pod, controller: &Controller) -> bool {
    let (own, model) = (&pod.spec, &controller.current.model.spec);
    own.all_containers().eq(model.all_containers())
        && own.node_selector == model.node_selector
        && follows(pod, &controller.workload.spec.template)
}

/// Has a CronJob's pods made as for its next run, whenever that is due.
pub fn start_run(world: &mut World, controller: &mut Controller) {
    let id = controller.id.clone();
    controller.current.replicas = controller.workload.wanted(&id.kind);
    world.note(if controller.workload.spec.suspend { Note::Suspended(id) } else { Note::OneRun(id) });
}
