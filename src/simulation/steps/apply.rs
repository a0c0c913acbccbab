//! Creating or updating what a manifest holds.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::scale::resize_role;
use super::target::{own_controllers, parts_in_role};
use super::verb::{Form, Verb};
use crate::model::{
    ControllerType, CustomObject, Manifests, Object, OrderedBy, PodTemplate, Pvc, RESTARTED_ANNOTATION, Text, Workload,
    WorkloadId, WorkloadKind, WorkloadSpec,
};
use crate::simulation::admission::admit_object;
use crate::simulation::controllers::{Controller, from_template, revise, start_run, with_template};
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::mutations::{Mutator, between, mutated_like};
use crate::simulation::world::World;
use crate::simulation::{claims, injection, pods};

/// Parsed, it holds only its path: whoever may do I/O reads the manifests into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Apply {
    pub path: String,
    /// For the objects that name none.
    pub namespace: Option<Text>,
    pub manifests: Arc<Manifests>,
}

impl Verb for Apply {
    const FORMS: &[Form] = &[
        Form::new("apply FILE", "create or update what a manifest holds"),
        Form::new("submit FILE", "the same, as for a job that goes into its queue"),
    ];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let path = arguments.rest()?;
        let path = path.strip_prefix("-f ").unwrap_or(path).trim().to_owned();
        Ok(Self { path, namespace: arguments.namespace.cloned(), manifests: Arc::default() })
    }

    fn complete(_: &[&str], _: &mut Offers<'_>) {}

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Manifests { objects, passed_over } = &*self.manifests;
        if objects.is_empty() {
            return Err(StepError::Inapplicable(match passed_over.first() {
                Some(object) => format!("{object} has a pod template, but unpend can't simulate its kind"),
                None => format!("{} holds nothing that bears on scheduling", self.path),
            }));
        }
        for object in passed_over {
            simulation.world.note(Note::PassedOver(object.clone()));
        }
        for object in objects.iter().ordered_by(|object| turn(object)) {
            let is_new = simulation.cluster().objects().get(object.kind(), &object.key()).is_none();
            // Pods and claims have an admission of their own.
            if is_new
                && !matches!(object, Object::Pod(_) | Object::Pvc(_))
                && let Err(refusal) = admit_object(&mut simulation.world, object.kind(), &object.key().namespace)
            {
                simulation.world.note(Note::ObjectRefused(object.kind(), object.key(), refusal));
                continue;
            }
            match (object, object.as_workload()) {
                (Object::Custom(custom), _) => apply_custom(simulation, custom)?,
                (_, Some((kind, workload))) => {
                    apply_workload(simulation, object, &WorkloadId::new(kind, object.key()), workload)?;
                }
                _ => apply_other(simulation, object),
            }
        }
        Ok(())
    }
}

impl fmt::Display for Apply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "apply {}", self.path)
    }
}

/// Pods come last, so that they find the classes, quotas and claims that come with them.
fn turn(object: &Object) -> u8 {
    match (object, object.as_workload()) {
        (Object::Pod(_), _) => 4,
        (_, Some((_, workload))) if workload.spec.template_ref.is_some() => 3,
        (Object::Custom(_), _) | (_, Some(_)) => 2,
        (Object::Pvc(_), _) => 1,
        _ => 0,
    }
}

fn apply_other(simulation: &mut Simulation, object: &Object) {
    let world = &mut simulation.world;
    let exists = world.cluster().objects().get(object.kind(), &object.key()).is_some();
    match object {
        Object::Pod(pod) => {
            let sidecars = injection::sidecars(world.cluster(), pod.namespace(), &PodTemplate::of(pod));
            let admitted = mutated_like(world.cluster(), world.cluster().admitted(pod), &sidecars);
            match world.cluster().pod(&pod.key).cloned() {
                Some(old) => pods::requeue(world, &old, admitted.unplaced()),
                // A refusal is among the decisions, and doesn't stop the rest of the file.
                None => drop(pods::create(world, admitted)),
            }
        }
        Object::Pvc(_) | Object::Pv(_) if exists => {}
        Object::Pvc(claim) => {
            if let Err(refusal) = claims::create(world, Pvc::clone(claim)) {
                world.note(Note::ObjectRefused(object.kind(), object.key(), refusal));
            }
        }
        Object::Pv(volume) => {
            let mut volume = volume.clone();
            Arc::make_mut(&mut volume).status.phase = "Available".into();
            world.put(Object::Pv(volume));
            claims::resubmit(world, |_| true);
        }
        Object::Node(node) => {
            world.put(object.clone());
            simulation.alert_daemon_sets(node.name());
        }
        _ => world.put(object.clone()),
    }
}

fn apply_workload(
    simulation: &mut Simulation,
    object: &Object,
    id: &WorkloadId,
    applied: &Arc<Workload>,
) -> Result<(), StepError> {
    let Simulation { world, controllers, .. } = simulation;
    let old = world.cluster().workload(id).and_then(|old| old.spec.selector.as_ref());
    if let Some(old) = old.filter(|old| applied.spec.selector.as_ref().is_some_and(|new| new != *old)) {
        return Err(StepError::SelectorIsFixed { workload: id.clone(), label: old.to_string().into() });
    }
    let applied = with_template(world.cluster(), applied);
    if let Some(lender) = applied.spec.template_ref.as_ref().filter(|_| !applied.has_template()) {
        return Err(StepError::Inapplicable(format!(
            "{id} takes its template from {} {}, which is not in the data",
            lender.kind, lender.name
        )));
    }
    if controllers.get(world.cluster(), id).is_empty() {
        world.put(object.clone());
    }
    let [controller] = controllers.get(world.cluster(), id) else { return Ok(()) };
    controller.is_listed = true;
    controller.update(world, |workload| {
        workload.metadata.labels = applied.metadata.labels.or(&workload.metadata.labels);
        // A manifest leaves the count out when an autoscaler owns it.
        let replicas = applied.spec.replicas.or(workload.spec.replicas);
        workload.spec = WorkloadSpec { replicas, template: workload.spec.template.clone(), ..applied.spec.clone() };
    });
    apply_template(world, controller, &applied.spec.template);
    match id.controller_type() {
        ControllerType::Deployment => {}
        ControllerType::DaemonSet => controller.check_all_nodes(world.cluster()),
        ControllerType::CronJob => start_run(world, controller),
        _ => controller.current.replicas = controller.workload.wanted(&id.kind),
    }
    Ok(())
}

fn apply_template(world: &mut World, controller: &mut Controller, applied: &PodTemplate) {
    let old = &controller.workload.spec.template;
    let mut template = applied.clone();
    // kubectl leaves alone what the last manifest didn't have either.
    if let Some(time) = old.metadata.annotations.get(RESTARTED_ANNOTATION) {
        template.metadata.annotations.set(RESTARTED_ANNOTATION, time.clone());
    }
    // The API server spells out the default, and gives a Job's template labels of its own.
    if template.spec.scheduler() == old.spec.scheduler() {
        Arc::make_mut(&mut template.spec).scheduler_name = old.spec.scheduler_name.clone();
    }
    let is_labelled_alike =
        controller.id.kind == WorkloadKind::Job && old.metadata.labels.contains_all(&template.metadata.labels);
    if template == *old || (is_labelled_alike && template.spec == old.spec) {
        return;
    }
    let cluster = world.cluster();
    let mut model = from_template(cluster, &controller.id, &template);
    // A role is known by a label that its controller adds.
    model.labels = if controller.role.is_some() { model.labels.or(&controller.model().labels) } else { model.labels };
    let mut mutations = between(cluster, controller.model(), old);
    if injection::differ(old, &template) {
        mutations.retain(|own| !matches!(own.by, Mutator::Injector(_)));
        mutations.extend(injection::sidecars(cluster, &controller.id.key.namespace, &template));
    }
    let model = mutated_like(cluster, model, &mutations);
    revise(world, controller, template, model);
}

fn apply_custom(simulation: &mut Simulation, applied: &Arc<CustomObject>) -> Result<(), StepError> {
    let id = applied.id();
    if applied.roles.is_empty() {
        simulation.world.note(Note::PassedOver(format!("{} {}", applied.kind, id.key.name).into()));
        return Ok(());
    }
    if simulation.controllers.get(simulation.world.cluster(), &id).is_empty() {
        simulation.world.put(Object::Custom(applied.clone()));
    }
    for role in &applied.roles {
        let parts = parts_in_role(simulation.cluster(), &id, Some(&role.name));
        let (controllers, world) = own_controllers(simulation, &id, Some(&role.name))?;
        let template = &role.workload.spec.template;
        let has_changed = controllers.iter().any(|controller| controller.workload.spec.template != *template);
        for controller in controllers {
            apply_template(world, controller, template);
            if id.controller_type() == ControllerType::DaemonSet {
                controller.check_all_nodes(world.cluster());
            }
        }
        for part in parts.iter().filter(|_| has_changed) {
            let (controllers, world) = own_controllers(simulation, part, None)?;
            for controller in controllers {
                let mut own = controller.workload.spec.template.clone();
                own.spec = template.spec.clone();
                apply_template(world, controller, &own);
            }
        }
        resize_role(simulation, &id, &role.name, role.workload.wanted(&id.kind))?;
    }
    Ok(())
}
