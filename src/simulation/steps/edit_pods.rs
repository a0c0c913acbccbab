//! Changing what one pod, or a workload's template, asks for.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::edit_grammar::{SPREAD_FIELDS, parse_edit};
use super::offers::Offers;
use super::target::{change_controllers, find_workload};
use super::verb::{Form, Verb};
use crate::cluster::Cluster;
use crate::model::{HOSTNAME_LABEL, LabelSelector, Labels, Pod, PodTemplate, RESTARTED_ANNOTATION, Text, ZONE_LABEL};
use crate::simulation::controllers::{Controller, revise};
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::edit::Edit;
use crate::simulation::error::StepError;
use crate::simulation::mutations::remade;
use crate::simulation::names::Name;
use crate::simulation::world::World;
use crate::simulation::{admission, pods};

#[derive(Clone, Debug, PartialEq)]
pub struct EditPods {
    pub target: Name,
    pub edit: Edit,
}

impl Verb for EditPods {
    const FORMS: &[Form] = &[
        Form::new("request TARGET [CONTAINER:][limits.]RESOURCE=AMOUNT…", "change requests or limits"),
        Form::new("tolerate TARGET KEY[=VALUE][:EFFECT[:SECONDS]]…|KEY-", "add or remove tolerations"),
        Form::new("select TARGET KEY=VALUE|KEY-…", "change the node selector"),
        Form::new("affinity TARGET KEY=A,B|KEY!=A,B|KEY|!KEY|KEY-|none", "change the required node affinity"),
        Form::new("pod-affinity TARGET preferred|none|over KEY|match KEY=VALUE", "change the required pod affinity"),
        Form::new(
            "anti-affinity TARGET preferred|none|over KEY|match KEY=VALUE",
            "change the required pod anti-affinity",
        ),
        Form::new("spread TARGET KEY [FIELD=VALUE…|none]", "add, change or remove a spread constraint"),
        Form::new("priority TARGET CLASS|NUMBER", "change the priority"),
        Form::new("scheduler TARGET NAME", "change the scheduler name"),
        Form::new("claim TARGET OLD=NEW", "mount another PVC"),
        Form::new("host-port TARGET PORT-", "give up a host port"),
        Form::new("ungate TARGET", "remove the scheduling gates"),
    ];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { target: arguments.name()?, edit: parse_edit(arguments)? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        let cluster = offers.cluster;
        match typed {
            [_] => offers.targets(),
            ["tolerate", ..] => offers.taints(),
            ["select", ..] | ["affinity", _] => offers.node_labels(),
            ["request", target, ..] => {
                offers.resources();
                let pod = Name::parse(target)
                    .and_then(|name| name.find(cluster))
                    .ok()
                    .and_then(|id| cluster.pods_of(&id).next().cloned());
                for container in pod.iter().flat_map(|pod| pod.spec.all_containers()) {
                    offers.add([format!("{}:cpu=", container.name), format!("{}:memory=", container.name)]);
                }
            }
            ["pod-affinity" | "anti-affinity", _] => offers.add(["preferred", "none", "over", "match"]),
            ["pod-affinity" | "anti-affinity", _, "over"] | ["spread", _] => offers.add([ZONE_LABEL, HOSTNAME_LABEL]),
            ["spread", ..] => {
                offers.add(SPREAD_FIELDS.map(|field| format!("{field}=")));
                offers.add(["none"]);
            }
            ["priority", _] => {
                offers.add(cluster.objects().priority_classes.iter().map(|class| class.metadata.name.as_str()));
            }
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Self { target, edit } = self;
        if let Edit::Priority(class) = edit {
            check_priority(simulation.cluster(), class)?;
        }
        let id = target.find(simulation.cluster())?;
        if let Some(pod) = simulation.cluster().pod(&id.key).filter(|_| id.is_pod()).cloned() {
            let mut edited = pod.unplaced();
            edit.apply(&mut edited.labels, &mut edited.spec)?;
            let edited = simulation.cluster().readmitted(edited);
            if !edit.works_in_place() {
                admission::check_pod(simulation.cluster(), &edited).map_err(StepError::Refused)?;
            }
            pods::requeue(&mut simulation.world, &pod, edited);
            return Ok(());
        }
        let id = find_workload(simulation.cluster(), target, |_| true)?;
        change_controllers(simulation, &id, target.role(), |world, controller| edit_template(world, controller, edit))
    }
}

fn edit_template(world: &mut World, controller: &mut Controller, edit: &Edit) -> Result<(), StepError> {
    let before = controller.workload.spec.template.clone();
    let mut template = before.clone();
    let own = without_sidecars(edit, &before, controller.model());
    if let Some(own) = &own {
        own.apply(&mut template.metadata.labels, &mut template.spec)?;
    }
    if matches!(edit, Edit::Label(_)) {
        check_selector(controller, &template.metadata.labels)?;
    }
    let model = remade(world.cluster(), controller.model(), &before, Some(edit))?;
    let mut as_asked = model.clone();
    if edit.apply(&mut as_asked.labels, &mut as_asked.spec).is_ok() && overridden(edit, &model, &as_asked) {
        world.note(Note::Overridden(controller.id.clone(), edit.to_string().into()));
    }
    if own.as_ref() != Some(edit) && model.spec != controller.model().spec {
        // The sidecar's size is set by an annotation, which is a change to the template like any other.
        template.metadata.annotations.set(RESTARTED_ANNOTATION, world.next_serial().to_string());
    }
    if template != before {
        revise(world, controller, template, model);
    }
    Ok(())
}

/// Whether admission has undone the edit.
fn overridden(edit: &Edit, admitted: &Pod, as_asked: &Pod) -> bool {
    match edit {
        Edit::Resources(amounts) => {
            amounts.iter().any(|amount| amount.in_spec(&admitted.spec) != Some(amount.quantity))
        }
        Edit::Select(_) => admitted.spec.node_selector != as_asked.spec.node_selector,
        _ => false,
    }
}

/// The part of the edit that is about the template itself, and not about containers that are injected.
fn without_sidecars(edit: &Edit, template: &PodTemplate, model: &Pod) -> Option<Edit> {
    let Edit::Resources(amounts) = edit else { return Some(edit.clone()) };
    let is_injected = |name: &Text| template.spec.container(name).is_none() && model.spec.container(name).is_some();
    let own =
        amounts.iter().filter(|amount| !amount.container.as_ref().is_some_and(is_injected)).cloned().collect_vec();
    (!own.is_empty()).then_some(Edit::Resources(own))
}

impl fmt::Display for EditPods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.edit {
            Edit::Ungate => write!(f, "ungate {}", self.target),
            edit => write!(f, "{} {} {edit}", edit.verb(), self.target),
        }
    }
}

fn check_priority(cluster: &Cluster, class: &Text) -> Result<(), StepError> {
    let classes = cluster.objects().priority_classes.iter().map(|class| class.metadata.name.as_str());
    let known = classes.chain(["system-cluster-critical", "system-node-critical"]).collect_vec();
    if class.parse::<i32>().is_err() && !known.contains(&class.as_str()) {
        return Err(StepError::unknown(class, "a PriorityClass in this cluster, or a number", known));
    }
    Ok(())
}

fn check_selector(controller: &Controller, labels: &Labels) -> Result<(), StepError> {
    let mut rules = controller.workload.spec.selector.iter().flat_map(LabelSelector::requirements);
    match rules.find(|rule| !rule.matches(labels)) {
        Some(rule) => {
            Err(StepError::SelectorIsFixed { workload: controller.id.clone(), label: rule.to_string().into() })
        }
        None => Ok(()),
    }
}
