//! Which workload a pod belongs to, and which pods a workload has.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::snapshot::Cluster;
use crate::model::{Key, Pod, TEMPLATE_HASH_LABEL, Workload, WorkloadId, WorkloadKind};

impl Cluster {
    /// The controller that people know a pod by: the Deployment rather than its ReplicaSet. A bare pod is its own.
    pub fn workload_of(&self, pod: &Pod) -> WorkloadId {
        let Some(owner) = pod.controller() else { return WorkloadId::pod(&pod.key) };
        if owner.kind != WorkloadKind::ReplicaSet {
            return owner;
        }
        if self.objects().replica_sets.get(&owner.key).is_some() {
            return self.parent_of(owner);
        }
        // Many dumps hold only pods and nodes, but a Deployment names its ReplicaSets after itself.
        let hash = pod.labels.get(TEMPLATE_HASH_LABEL);
        match hash.and_then(|hash| owner.key.name.strip_suffix(hash.as_str())?.strip_suffix('-')) {
            Some(name) => WorkloadId::new(WorkloadKind::Deployment, pod.key.sibling(&name.into())),
            None => owner,
        }
    }

    /// For a ReplicaSet, its own controller if it has one. Any other workload stands for itself.
    pub fn parent_of(&self, id: WorkloadId) -> WorkloadId {
        let parent = self
            .workload(&id)
            .filter(|_| id.kind == WorkloadKind::ReplicaSet)
            .and_then(|set| set.metadata.controller());
        parent.map(|parent| WorkloadId::of_owner(&id.key.namespace, parent)).unwrap_or(id)
    }

    /// A custom resource is one only if all its pods are alike.
    pub fn workload(&self, id: &WorkloadId) -> Option<&Arc<Workload>> {
        match self.objects().workloads_of(&id.kind) {
            Some(table) => table.get(&id.key),
            None => match &self.custom_workload(id)?.roles[..] {
                [only] => Some(&only.workload),
                _ => None,
            },
        }
    }

    /// Each controller that pods name, with those pods.
    pub fn owners(&self) -> impl Iterator<Item = (&WorkloadId, &[Arc<Pod>])> {
        self.by_owner.iter()
    }

    /// The pods that name this as their controller.
    pub fn owned_by(&self, id: &WorkloadId) -> &[Arc<Pod>] {
        self.by_owner.get(id)
    }

    /// The pods for which [`Self::workload_of`] gives `id`, of all revisions.
    pub fn pods_of<'a>(&'a self, id: &'a WorkloadId) -> impl Iterator<Item = &'a Arc<Pod>> {
        // A ReplicaSet is named after its controller, so even those that can't be seen lie side by side in the index.
        let is_named_after = move |key: &Key| {
            let rest = key.name.strip_prefix(id.key.name.as_str());
            key.namespace == id.key.namespace && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        let first = WorkloadId::new(WorkloadKind::MIN, id.key.clone());
        let nearby = self.by_owner.starting_at(first).take_while(move |(owner, _)| is_named_after(&owner.key));
        let strangers = self.sets_of(id).iter().map(|set| set.metadata.key()).filter(move |key| !is_named_after(key));
        let adopted = strangers.map(|key| self.owned_by(&WorkloadId::new(WorkloadKind::ReplicaSet, key)));
        let candidates = nearby.map(|(_, pods)| pods).chain(adopted);
        let owned = candidates.filter(move |pods| pods.first().is_some_and(|pod| self.workload_of(pod) == *id));
        let bare = self.pod(&id.key).filter(|_| id.is_pod());
        owned.flatten().chain(bare)
    }

    /// Every workload that has pods, with them.
    pub fn workloads(&self) -> BTreeMap<WorkloadId, Vec<&Arc<Pod>>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (_, pods) in self.by_owner.iter() {
            if let Some(first) = pods.first() {
                all.entry(self.workload_of(first)).or_default().extend(pods);
            }
        }
        for pod in self.objects().pods.iter().filter(|pod| pod.owner.is_none() || pod.is_mirror()) {
            all.insert(WorkloadId::pod(&pod.key), vec![pod]);
        }
        all
    }
}
