//! The searches that have failed, for other pods whose claims ask for the same.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::{BoundedMap, Cluster, NodeInfo};
use crate::engine::device_fault::DeviceFault;
use crate::engine::reason::Reason;
use crate::model::{Node, ResourceClaim, ResourceClaimSpec, Text};

const MAX_DEMANDS: usize = 64;
const MAX_NODES: usize = 1 << 16;

/// [`DeviceFault::TooFew`], with the claim by its position.
#[derive(Clone)]
struct Miss {
    /// Keeps the node's address, which the miss is filed under, from being used again.
    _node: Arc<Node>,
    claim: usize,
    class: Text,
    wanted: usize,
    matching: usize,
    free: usize,
}

/// For one list of demands, in one state of the devices.
#[derive(Default)]
pub struct Misses(BoundedMap<usize, Miss, MAX_NODES>);

fn address(node: &NodeInfo) -> usize {
    Arc::as_ptr(&node.node).addr()
}

impl Misses {
    /// `None` if a claim is named twice, which its demands don't show.
    pub fn of(cluster: &Cluster, claims: &[Arc<ResourceClaim>]) -> Option<Arc<Self>> {
        let known = cluster.devices().of_allocations.of::<BoundedMap<Vec<ResourceClaimSpec>, Arc<Self>, MAX_DEMANDS>>();
        let demands = || claims.iter().map(|claim| claim.spec.clone()).collect();
        claims.iter().map(Arc::as_ptr).all_unique().then(|| known.get_or_insert_with(demands(), Arc::default))
    }

    pub fn recall(&self, claims: &[Arc<ResourceClaim>], node: &NodeInfo) -> Option<Reason> {
        let Miss { claim, class, wanted, matching, free, .. } = self.0.get(&address(node))?;
        let claim = claims.get(claim)?.metadata.name.clone();
        Some(Reason::Device(DeviceFault::TooFew { claim, class, wanted, matching, free }))
    }

    pub fn note(&self, claims: &[Arc<ResourceClaim>], node: &NodeInfo, reason: &Reason) {
        if let &Reason::Device(DeviceFault::TooFew { ref claim, ref class, wanted, matching, free }) = reason
            && let Some(claim) = claims.iter().position(|own| own.metadata.name == *claim)
        {
            let miss = || Miss { _node: node.node.clone(), claim, class: class.clone(), wanted, matching, free };
            self.0.get_or_insert_with(address(node), miss);
        }
    }
}
