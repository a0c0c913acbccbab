//! A node as a filter sees it.

use std::ops::Deref;
use std::sync::Arc;

use crate::cluster::{NodeInfo, PodInfo};
use crate::model::Resource;

/// A node with nominated pods added or preemption's victims removed.
///
/// Filters work out the effect of these on the spot, so their prepared state never changes and is never copied.
#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub info: &'a NodeInfo,
    pub added: &'a [PodInfo],
    pub removed: &'a [&'a PodInfo],
}

impl<'a> NodeView<'a> {
    pub fn of(info: &'a NodeInfo) -> Self {
        Self { info, added: &[], removed: &[] }
    }

    /// Each added pod with 1, and each removed one with -1.
    pub fn changes(self) -> impl Iterator<Item = (&'a PodInfo, i64)> {
        self.added.iter().map(|pod_info| (pod_info, 1)).chain(self.removed.iter().map(|pod_info| (*pod_info, -1)))
    }

    /// Those of `pod_infos` that weren't removed, and all that were added.
    pub fn present(self, pod_infos: &'a [PodInfo]) -> impl Iterator<Item = &'a PodInfo> {
        let stays = move |pod_info: &&PodInfo| !self.removed.iter().any(|gone| Arc::ptr_eq(&gone.pod, &pod_info.pod));
        pod_infos.iter().filter(stays).chain(self.added)
    }

    pub fn occupants(self) -> impl Iterator<Item = &'a PodInfo> {
        self.present(self.info.pod_infos())
    }

    pub fn requested(self, resource: &Resource) -> i64 {
        let change = |sum: i64, (pod_info, sign): (&PodInfo, i64)| {
            sum.saturating_add(sign * pod_info.resources.requests.get(resource))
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
