//! The slices of devices by node and by pool, and the claims that hold devices.

use std::sync::Arc;

use super::derived::Memo;
use super::groups::Groups;
use crate::model::{Kind, ResourceClaim, ResourceSlice, SliceSpec, Text};

/// A driver and one of its pools.
type PoolId = (Text, Text);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Devices {
    /// Under the empty name, the slices that belong to no single node.
    by_node: Groups<Text, ResourceSlice>,
    by_pool: Groups<PoolId, ResourceSlice>,
    holders: Groups<PoolId, ResourceClaim>,
    /// Never reset.
    pub of_selectors: Memo,
    /// Lasts until a slice changes.
    pub of_slices: Memo,
    /// Lasts until anything changes that has to do with devices.
    pub of_allocations: Memo,
}

fn pool_id(slice: &SliceSpec) -> PoolId {
    (slice.driver.clone(), slice.pool.name.clone())
}

fn held_pools(claim: &ResourceClaim) -> impl Iterator<Item = PoolId> {
    claim.results().map(|result| (result.driver.clone(), result.pool.clone()))
}

impl Devices {
    pub fn slices_on(&self, node: &Text) -> &[Arc<ResourceSlice>] {
        self.by_node.get(node)
    }

    /// Those that belong to no single node.
    pub fn shared_slices(&self) -> &[Arc<ResourceSlice>] {
        self.by_node.get(&Text::default())
    }

    /// Of all generations.
    pub fn pool_of(&self, slice: &SliceSpec) -> &[Arc<ResourceSlice>] {
        self.by_pool.get(&pool_id(slice))
    }

    /// The claims that hold devices of the slice's pool.
    pub fn holders(&self, slice: &SliceSpec) -> &[Arc<ResourceClaim>] {
        self.holders.get(&pool_id(slice))
    }

    pub(super) fn note_change(&mut self, kind: Kind) {
        if kind == Kind::ResourceSlice {
            self.of_slices.reset();
        }
        if [Kind::ResourceSlice, Kind::ResourceClaim, Kind::DeviceClass, Kind::DeviceTaintRule].contains(&kind) {
            self.of_allocations.reset();
        }
    }

    pub(super) fn add_slice(&mut self, slice: &Arc<ResourceSlice>) {
        self.by_node.insert(slice.spec.node_name.clone(), slice);
        self.by_pool.insert(pool_id(&slice.spec), slice);
    }

    pub(super) fn remove_slice(&mut self, slice: &Arc<ResourceSlice>) {
        self.by_node.remove(&slice.spec.node_name, slice);
        self.by_pool.remove(&pool_id(&slice.spec), slice);
    }

    pub(super) fn add_claim(&mut self, claim: &Arc<ResourceClaim>) {
        held_pools(claim).for_each(|pool| self.holders.insert(pool, claim));
    }

    pub(super) fn remove_claim(&mut self, claim: &Arc<ResourceClaim>) {
        held_pools(claim).for_each(|pool| self.holders.remove(&pool, claim));
    }
}
