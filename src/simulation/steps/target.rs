//! Finding the controller or the class that a step names.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::{Node, Object, StorageClass, Text, WorkloadId, WorkloadKind};
use crate::simulation::controllers::Controller;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::{Name, find_node};
use crate::simulation::selection::Nodes;
use crate::simulation::world::World;

/// The named workload, if the step `takes` its kind.
pub fn find_workload(
    cluster: &Cluster,
    name: &Name,
    takes: impl Fn(&WorkloadKind) -> bool,
) -> Result<WorkloadId, StepError> {
    let named = name.find(cluster)?;
    let id = match cluster.pod(&named.key).filter(|_| named.is_pod()) {
        Some(pod) => cluster.workload_of(pod),
        None => cluster.parent_of(named.clone()),
    };
    if id != named {
        let word = name.to_string().into();
        let suggestion = Some(id.to_string().into());
        return Err(StepError::Unknown { word, expected: "the controller to change", suggestion });
    }
    if !takes(&id.kind) {
        let kinds = WorkloadKind::KNOWN.iter().filter(|kind| takes(kind)).join(" or ");
        return Err(StepError::Inapplicable(format!("{id} is a {}, and this step takes a {}", id.kind, kinds)));
    }
    Ok(id)
}

/// The workload's own controllers, and which of them the name picks: all, or the one for its role.
pub fn own_controllers<'s>(
    simulation: &'s mut Simulation,
    id: &WorkloadId,
    role: Option<&Text>,
) -> Result<(Vec<&'s mut Controller>, &'s mut World), StepError> {
    let Simulation { world, controllers, .. } = simulation;
    let all = controllers.get(world.cluster(), id);
    if all.is_empty() {
        return Err(StepError::Inapplicable(format!("{id} has no template and no live pod")));
    }
    let Some(role) = role else { return Ok((all.iter_mut().collect(), world)) };
    let name = |controller: &Controller| controller.role.as_ref().map(|role| role.name.to_string()).unwrap_or_default();
    let unknown = StepError::unknown(role, "one of its roles", all.iter().map(name));
    let own = all.iter_mut().find(|controller| name(controller).eq_ignore_ascii_case(role)).ok_or(unknown)?;
    Ok((vec![own], world))
}

/// The workloads that a custom one has made for this role, or for any.
pub fn parts_in_role(cluster: &Cluster, id: &WorkloadId, role: Option<&Text>) -> Vec<WorkloadId> {
    let Some(object) = cluster.custom_workload(id).filter(|object| !object.roles.is_empty()) else { return Vec::new() };
    let is_in_role = |part: &WorkloadId| {
        let own = cluster.pods_of(part).next().and_then(|pod| object.role_of(&pod.labels));
        role.is_none_or(|role| own.is_some_and(|own| own.name.eq_ignore_ascii_case(role)))
    };
    cluster.parts_of(id).into_iter().filter(is_in_role).collect()
}

/// Calls `change` on each controller that makes the named pods, also by way of other workloads. A change that suits
/// only some of them, such as one to a container that others lack, is made to those.
pub fn change_controllers(
    simulation: &mut Simulation,
    id: &WorkloadId,
    role: Option<&Text>,
    change: impl Fn(&mut World, &mut Controller) -> Result<(), StepError>,
) -> Result<(), StepError> {
    let parts = parts_in_role(simulation.cluster(), id, role);
    let mut outcomes = Vec::new();
    for (id, role) in [(id, role)].into_iter().chain(parts.iter().map(|part| (part, None))) {
        let (controllers, world) = own_controllers(simulation, id, role)?;
        outcomes.extend(controllers.into_iter().map(|controller| change(world, controller)));
    }
    outcomes.into_iter().reduce(|first, next| first.or_else(|error| next.map_err(|_| error))).unwrap_or(Ok(()))
}

pub fn find_class<'a>(cluster: &'a Cluster, name: &Text) -> Result<&'a Arc<StorageClass>, StepError> {
    let classes = &cluster.objects().storage_classes;
    let names = || classes.iter().map(|class| class.metadata.name.as_str());
    classes.named(name).ok_or_else(|| StepError::unknown(name, "a StorageClass in this cluster", names()))
}

pub fn change_node(
    world: &mut World,
    name: &Text,
    change: impl FnOnce(&mut Node) -> Result<(), StepError>,
) -> Result<(), StepError> {
    let mut node = Node::clone(&find_node(world.cluster(), name)?.node);
    change(&mut node)?;
    world.put(Object::Node(Arc::new(node)));

    Ok(())
}

pub fn change_nodes(
    world: &mut World,
    nodes: &Nodes,
    change: impl Fn(&mut Node) -> Result<(), StepError>,
) -> Result<(), StepError> {
    nodes.find(world.cluster())?.iter().try_for_each(|name| change_node(world, name, &change))
}
