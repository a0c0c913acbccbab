//! A node as a filter sees it.

use std::ops::Deref;
use std::sync::Arc;

use crate::cluster::{NodeInfo, Resident};
use crate::model::Resource;

/// A node with nominated pods added or preemption's victims removed.
///
/// Filters work out the effect of these on the spot, so their prepared state never changes and is never copied.
#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub info: &'a NodeInfo,
    pub added: &'a [Resident],
    pub removed: &'a [&'a Resident],
}

impl<'a> NodeView<'a> {
    pub fn of(info: &'a NodeInfo) -> Self {
        Self { info, added: &[], removed: &[] }
    }

    /// Each added pod with 1, and each removed one with -1.
    pub fn changes(self) -> impl Iterator<Item = (&'a Resident, i64)> {
        self.added.iter().map(|resident| (resident, 1)).chain(self.removed.iter().map(|resident| (*resident, -1)))
    }

    /// Those of `residents` that weren't removed, and all that were added.
    pub fn present(self, residents: &'a [Resident]) -> impl Iterator<Item = &'a Resident> {
        let stays = move |resident: &&Resident| !self.removed.iter().any(|gone| Arc::ptr_eq(&gone.pod, &resident.pod));
        residents.iter().filter(stays).chain(self.added)
    }

    pub fn occupants(self) -> impl Iterator<Item = &'a Resident> {
        self.present(self.info.residents())
    }

    pub fn requested(self, resource: &Resource) -> i64 {
        let change = |sum: i64, (resident, sign): (&Resident, i64)| {
            sum.saturating_add(sign * resident.demand.requests.get(resource))
        };
        self.changes().fold(self.info.totals.requests.get(resource), change)
    }
}

impl Deref for NodeView<'_> {
    type Target = NodeInfo;

    fn deref(&self) -> &NodeInfo {
        self.info
    }
}
