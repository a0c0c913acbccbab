//! A node as a filter sees it.

use std::ops::Deref;
use std::sync::Arc;

use crate::cluster::{NodeInfo, PodInfo};
use crate::model::{Resource, Resources};

/// A node with nominated pods added or preemption's victims removed.
///
/// Filters work out the effect of these on the spot, so their prepared state never changes and is never copied.
#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub info: &'a NodeInfo,
    pub added: &'a [PodInfo],
    pub removed: &'a Removed<'a>,
}

/// Pods that are thought gone from a node, with the sum of their requests.
#[derive(Default)]
pub struct Removed<'a> {
    pods: Vec<&'a PodInfo>,
    requests: Resources,
}

static NOTHING_REMOVED: Removed<'static> = Removed::NONE;

impl<'a> Removed<'a> {
    pub const NONE: Self = Self { pods: Vec::new(), requests: Resources::NONE };

    pub fn pods(&self) -> &[&'a PodInfo] {
        &self.pods
    }

    pub fn push(&mut self, pod_info: &'a PodInfo) {
        self.requests.add(&pod_info.resources.requests);
        self.pods.push(pod_info);
    }

    pub fn put_back(&mut self, pod_info: &PodInfo) {
        self.pods.retain(|gone| !Arc::ptr_eq(&gone.pod, &pod_info.pod));
        if self.requests.is_saturated() {
            *self = self.pods.iter().copied().collect();
        } else {
            self.requests.subtract(&pod_info.resources.requests);
        }
    }
}

impl<'a> FromIterator<&'a PodInfo> for Removed<'a> {
    fn from_iter<I: IntoIterator<Item = &'a PodInfo>>(pods: I) -> Self {
        let mut removed = Self::default();
        pods.into_iter().for_each(|pod_info| removed.push(pod_info));
        removed
    }
}

impl<'a> NodeView<'a> {
    pub fn of(info: &'a NodeInfo) -> Self {
        Self { info, added: &[], removed: &NOTHING_REMOVED }
    }

    /// Each added pod with 1, and each removed one with -1.
    pub fn changes(self) -> impl Iterator<Item = (&'a PodInfo, i64)> {
        self.added.iter().map(|pod_info| (pod_info, 1)).chain(self.removed.pods.iter().map(|pod_info| (*pod_info, -1)))
    }

    /// Those of `pod_infos` that weren't removed, and all that were added.
    pub fn present(self, pod_infos: &'a [PodInfo]) -> impl Iterator<Item = &'a PodInfo> {
        let stays =
            move |pod_info: &&PodInfo| !self.removed.pods.iter().any(|gone| Arc::ptr_eq(&gone.pod, &pod_info.pod));
        pod_infos.iter().filter(stays).chain(self.added)
    }

    pub fn occupants(self) -> impl Iterator<Item = &'a PodInfo> {
        self.present(self.info.pod_infos())
    }

    pub fn requested(self, resource: &Resource) -> i64 {
        let add = |sum: i64, pod_info: &PodInfo| sum.saturating_add(pod_info.resources.requests.get(resource));
        let all = self.added.iter().fold(self.info.totals.requests.get(resource), add);
        all.saturating_sub(self.removed.requests.get(resource))
    }
}

impl Deref for NodeView<'_> {
    type Target = NodeInfo;

    fn deref(&self) -> &NodeInfo {
        self.info
    }
}
