//! Creating or updating what a manifest holds.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Manifests, Object, OrderedBy, Pvc, Text, Workload, WorkloadId};
use crate::simulation::controllers::{from_template, revise, start_run, with_template};
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::{claims, pods};

/// Parsed, it holds only its path: whoever may do I/O reads the manifests into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Apply {
    pub path: String,
    /// For the objects that name none.
    pub namespace: Option<Text>,
    pub manifests: Arc<Manifests>,
}

impl Verb for Apply {
    const FORMS: &[Form] = &[Form::new("apply FILE", "create or update what a manifest holds")];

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
            match object.as_workload() {
                Some((kind, workload)) => {
                    apply_workload(simulation, object, &WorkloadId::new(kind, object.key()), workload)?;
                }
                None => apply_other(simulation, object),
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
        (_, Some(_)) => 2,
        (Object::Pvc(_), _) => 1,
        _ => 0,
    }
}

fn apply_other(simulation: &mut Simulation, object: &Object) {
    let world = &mut simulation.world;
    let exists = world.cluster().objects().get(object.kind(), &object.key()).is_some();
    match object {
        Object::Pod(pod) => {
            let admitted = world.cluster().admitted(pod);
            match world.cluster().pod(&pod.key).cloned() {
                Some(old) => pods::requeue(world, &old, admitted.unplaced()),
                // A refusal is among the decisions, and doesn't stop the rest of the file.
                None => drop(pods::create(world, admitted)),
            }
        }
        Object::Pvc(_) | Object::Pv(_) if exists => {}
        Object::Pvc(claim) => claims::submit(world, Pvc::clone(claim)),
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
    if controllers.get(world.cluster(), id).is_none() {
        world.put(object.clone());
    }
    let Some(controller) = controllers.get(world.cluster(), id) else { return Ok(()) };

    let old = controller.workload.clone();
    controller.is_listed = true;
    controller.update(world, |workload| {
        workload.spec = applied.spec.clone();
        // A manifest leaves the count out when an autoscaler owns it.
        workload.spec.replicas = applied.spec.replicas.or(old.spec.replicas);
    });
    if old.spec.template != applied.spec.template {
        revise(world, controller, from_template(world.cluster(), id, &applied.spec.template));
    }
    match id.controller_type() {
        ControllerType::Deployment => {}
        ControllerType::DaemonSet => controller.check_all_nodes(world.cluster()),
        ControllerType::CronJob => start_run(world, controller),
        _ => controller.current.replicas = controller.workload.wanted(&id.kind),
    }
    Ok(())
}
