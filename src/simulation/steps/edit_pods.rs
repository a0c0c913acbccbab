//! Changing what one pod, or a workload's template, asks for.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::edit_grammar::{SPREAD_FIELDS, parse_edit};
use super::offers::Offers;
use super::target::find_controller;
use super::verb::{Form, Verb};
use crate::cluster::Cluster;
use crate::model::{ControllerType, HOSTNAME_LABEL, LabelSelector, Labels, Text, ZONE_LABEL};
use crate::simulation::admission::readmitted;
use crate::simulation::controllers::{Controller, revise};
use crate::simulation::driver::Simulation;
use crate::simulation::edit::Edit;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;
use crate::simulation::pods;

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
        Form::new("claim TARGET OLD=NEW", "mount another claim"),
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
            let edited = readmitted(simulation.cluster(), edited);
            pods::requeue(&mut simulation.world, &pod, edited);
            return Ok(());
        }

        let (controller, world) = find_controller(simulation, target, |_| true)?;
        let mut template = controller.workload.spec.template.clone();
        let mut model = controller.current.model.clone();
        edit.apply(&mut template.metadata.labels, &mut template.spec)?;
        edit.apply(&mut model.labels, &mut model.spec)?;
        if matches!(edit, Edit::Label(_)) {
            check_selector(controller, &template.metadata.labels)?;
        }
        controller.update(world, |workload| workload.spec.template = template);
        revise(world, controller, model);
        if controller.id.controller_type() == ControllerType::DaemonSet {
            controller.check_all_nodes(world.cluster());
        }
        Ok(())
    }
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
        return Err(StepError::unknown(class, "a priority class in this cluster, or a number", known));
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
