//! What comes with a new node.

use std::sync::Arc;

use itertools::Itertools;

use super::world::World;
use crate::model::{CsiNode, Meta, Object, ResourceSlice, Text};

/// What storage and device drivers publish about a node, they would publish about its twin.
pub fn copy_drivers(world: &mut World, from: &Text, to: &Text) {
    let objects = world.cluster().objects();
    let named = |name: Text| Meta { name, ..Meta::default() };
    let csi = objects.csi_nodes.named(from).map(|csi| CsiNode { metadata: named(to.clone()), spec: csi.spec.clone() });
    let slices = world.cluster().devices().slices_on(from).iter().map(|slice| {
        let mut copy =
            ResourceSlice { metadata: named(format!("{to}-{}", slice.metadata.name).into()), spec: slice.spec.clone() };
        copy.spec.node_name = to.clone();
        copy.spec.pool.name = format!("{to}-{}", slice.spec.pool.name).into();
        Object::ResourceSlice(Arc::new(copy))
    });
    for object in slices.chain(csi.map(|csi| Object::CsiNode(Arc::new(csi)))).collect_vec() {
        world.put(object);
    }
}
