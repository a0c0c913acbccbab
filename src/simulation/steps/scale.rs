//! Changing the number of replicas.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::offers::Offers;
use super::target::{find_workload, own_controllers, parts_in_role};
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Text, WorkloadId, WorkloadKind};
use crate::simulation::controllers::Controller;
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;
use crate::simulation::world::World;

/// The most pods that Kubernetes supports in one cluster.
const MAX_REPLICAS: usize = 150_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    pub target: Name,
    pub replicas: usize,
}

impl Verb for Scale {
    const FORMS: &[Form] = &[Form::new("scale WORKLOAD REPLICAS", "change the number of replicas")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let target = arguments.name()?;
        let word = arguments.word()?;
        let replicas = word.trim_start_matches("--replicas=").parse().ok().filter(|count| *count <= MAX_REPLICAS);
        let replicas = replicas.ok_or_else(|| StepError::malformed(word, "a number of replicas up to 150000"))?;
        Ok(Self { target, replicas })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.workloads();
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let id = find_workload(simulation.cluster(), &self.target, WorkloadKind::scales)?;
        note_autoscaler(&mut simulation.world, &id, self.replicas);
        if id.kind.custom().is_some() {
            return self.scale_roles(simulation, &id);
        }
        let (controllers, world) = own_controllers(simulation, &id, self.target.role())?;
        for controller in controllers {
            set_replicas(world, controller, self.replicas);
        }
        Ok(())
    }
}

impl Scale {
    /// Roles that share their count, as a group's leader and workers do, are scaled together.
    fn scale_roles(&self, simulation: &mut Simulation, id: &WorkloadId) -> Result<(), StepError> {
        let (controllers, _) = own_controllers(simulation, id, self.target.role())?;
        let scalable = controllers.iter().filter(|controller| {
            !controller.is_listed || controller.role.as_ref().is_some_and(|role| role.replicas_at.is_some())
        });
        let roles = scalable.filter_map(|controller| controller.role.clone()).collect_vec();
        if roles.is_empty() {
            return Err(StepError::Inapplicable(format!("{} has no number of replicas to set", self.target)));
        }
        if roles.len() > 1
            && !roles.iter().all(|role| role.replicas_at.is_some() && role.replicas_at == roles[0].replicas_at)
        {
            let matches = roles.iter().map(|role| format!("{id}:{}", role.name)).collect();
            return Err(StepError::Ambiguous { word: self.target.to_string().into(), matches });
        }
        for role in roles {
            let pods = self.replicas.saturating_mul(role.pods_per_replica).min(MAX_REPLICAS);
            resize_role(simulation, id, &role.name, pods)?;
        }
        Ok(())
    }
}

/// Where other workloads make the role's pods, those are scaled down, the last first, and new pods are its own.
pub fn resize_role(simulation: &mut Simulation, id: &WorkloadId, role: &Text, pods: usize) -> Result<(), StepError> {
    let mut left = pods;
    for part in parts_in_role(simulation.cluster(), id, Some(role)) {
        let (controllers, world) = own_controllers(simulation, &part, None)?;
        for controller in controllers {
            let kept = controller.replicas().min(left);
            if kept < controller.replicas() {
                set_replicas(world, controller, kept);
            }
            left -= kept;
        }
    }
    let (controllers, world) = own_controllers(simulation, id, Some(role))?;
    for controller in controllers {
        set_replicas(world, controller, pods);
        controller.current.replicas = left;
    }
    Ok(())
}

fn set_replicas(world: &mut World, controller: &mut Controller, replicas: usize) {
    let count = replicas.try_into().ok();
    if controller.id.controller_type() == ControllerType::Job {
        controller.update(world, |job| job.spec.parallelism = count);
    } else {
        controller.update(world, |workload| workload.spec.replicas = count);
    }
    if controller.id.controller_type() != ControllerType::Deployment && controller.failure.is_none() {
        controller.current.replicas = controller.workload.wanted(&controller.id.kind);
    }
}

/// No replicas at all switch an autoscaler off.
fn note_autoscaler(world: &mut World, id: &WorkloadId, replicas: usize) {
    if let Some(hpa) = world.cluster().hpa_of(id).filter(|hpa| replicas > 0 && !hpa.range().contains(&replicas)) {
        let note = Note::Autoscaled { workload: id.clone(), hpa: hpa.metadata.name.clone(), range: hpa.range() };
        world.note(note);
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scale {} {}", self.target, self.replicas)
    }
}
