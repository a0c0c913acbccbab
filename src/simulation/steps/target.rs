//! Finding the controller or the class that a step names.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::{Node, Object, StorageClass, Text, WorkloadKind};
use crate::simulation::controllers::Controller;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::{Name, find_node};
use crate::simulation::world::World;

/// The named controller, if the step `takes` its kind, and the world in which to change it.
pub fn find_controller<'s>(
    simulation: &'s mut Simulation,
    name: &Name,
    takes: impl Fn(&WorkloadKind) -> bool,
) -> Result<(&'s mut Controller, &'s mut World), StepError> {
    let Simulation { world, controllers, .. } = simulation;
    let cluster = world.cluster();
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
    match controllers.get(cluster, &id) {
        Some(controller) => Ok((controller, world)),
        None => Err(StepError::Inapplicable(format!("{id} has no template and no live pod"))),
    }
}

pub fn find_class<'a>(cluster: &'a Cluster, name: &Text) -> Result<&'a Arc<StorageClass>, StepError> {
    let classes = &cluster.objects().storage_classes;
    let names = || classes.iter().map(|class| class.metadata.name.as_str());
    classes.named(name).ok_or_else(|| StepError::unknown(name, "a storage class in this cluster", names()))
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
