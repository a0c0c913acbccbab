//! The objects of a cluster at one moment, and the indexes over them.

use std::sync::Arc;

use imbl::{OrdMap, Vector};

use super::autoscaling::Autoscaling;
use super::by_labels::PodsByLabels;
use super::coverage::Coverage;
use super::delta::{Change, Delta};
use super::derived::Memo;
use super::devices::Devices;
use super::groups::Groups;
use super::history::History;
use super::images::{Holders, Images};
use super::node_classes::{NodeClass, NodeClasses};
use super::node_info::{NodeInfo, PodInfo};
use super::node_list::{NodeList, NodeSummary};
use super::placed::Placed;
use super::policies::Policies;
use super::volumes::Volumes;
use crate::model::{
    Attachment, CsiNode, Event, Features, Key, Kind, LabelSelector, Labels, Node, Object, Objects, Pod, PodResources,
    Reference, Text, Toleration, Uid, Workload, WorkloadId,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    features: Features,
    objects: Objects,
    pub coverage: Coverage,
    pub autoscaling: Autoscaling,
    pub history: History,
    node_list: NodeList,
    /// Placed pods whose node is gone or not yet seen, by node name.
    orphans: Groups<Text, Pod>,
    waiting: OrdMap<Key, Arc<Pod>>,
    /// Those of the waiting pods that have no node, by their controller, and how many there are in all.
    unplaced: Groups<WorkloadId, Pod>,
    unplaced_count: usize,
    unplaced_by_labels: PodsByLabels,
    placed: Placed,
    /// How many pod affinity terms read each label, of all pods that have yet to finish.
    watched_labels: OrdMap<Text, usize>,
    by_claim: Groups<Key, Pod>,
    pub(super) by_owner: Groups<WorkloadId, Pod>,
    sets_by_owner: Groups<WorkloadId, Workload>,
    nominated: Groups<Text, PodInfo>,
    attachments: Groups<Text, Attachment>,
    events: Groups<Key, Event>,
    images: Images,
    devices: Devices,
    pub(super) volumes: Volumes,
    pub(super) policies: Policies,
}

impl Cluster {
    pub fn new(features: Features) -> Self {
        Self {
            features,
            objects: Objects::default(),
            coverage: Coverage::default(),
            autoscaling: Autoscaling::default(),
            history: History::default(),
            node_list: NodeList::default(),
            orphans: Groups::default(),
            waiting: OrdMap::new(),
            unplaced: Groups::default(),
            unplaced_count: 0,
            unplaced_by_labels: PodsByLabels::default(),
            placed: Placed::default(),
            watched_labels: OrdMap::new(),
            by_claim: Groups::default(),
            by_owner: Groups::default(),
            sets_by_owner: Groups::default(),
            nominated: Groups::default(),
            attachments: Groups::default(),
            events: Groups::default(),
            images: Images::default(),
            devices: Devices::default(),
            volumes: Volumes::default(),
            policies: Policies::default(),
        }
    }

    /// The same objects as another version's scheduler counts them.
    pub fn with_features(&self, features: Features) -> Self {
        let mut cluster = Self {
            coverage: self.coverage.clone(),
            autoscaling: self.autoscaling.clone(),
            history: self.history.clone(),
            ..Self::new(features)
        };
        for object in Kind::ALL.iter().rev().flat_map(|kind| self.objects.of_kind(*kind)) {
            cluster.put(object);
        }
        cluster
    }

    pub fn features(&self) -> Features {
        self.features
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// Sorted by name.
    pub fn nodes(&self) -> &Vector<Arc<NodeInfo>> {
        self.node_list.nodes()
    }

    /// In the order of [`Self::nodes`].
    pub fn summaries(&self) -> &[NodeSummary] {
        self.node_list.summaries()
    }

    pub fn node_classes(&self) -> &NodeClasses {
        self.node_list.node_classes()
    }

    /// The nodes that pass `test`, which is put only once to each node class that `agrees` on what it reads.
    pub fn nodes_where(
        &self,
        agrees: impl Fn(&NodeClass) -> bool,
        test: impl Fn(&NodeInfo) -> bool,
    ) -> impl Iterator<Item = &NodeInfo> {
        let node_classes = (0..self.node_classes().bound()).map(|number| self.node_classes().get(number));
        let answers: Vec<_> =
            node_classes.map(|node_class| agrees(node_class).then(|| test(node_class.example()))).collect();
        let nodes = self.nodes().iter().zip(self.summaries());
        nodes
            .filter(move |(node, summary)| answers[summary.node_class].unwrap_or_else(|| test(node)))
            .map(|(node, _)| &**node)
    }

    pub fn node_index(&self, name: &str) -> Option<usize> {
        self.node_list.position(name)
    }

    pub fn node(&self, name: &str) -> Option<&Arc<NodeInfo>> {
        self.nodes().get(self.node_index(name)?)
    }

    pub fn node_of(&self, pod: &Pod) -> Option<&Arc<NodeInfo>> {
        self.node(pod.node.as_ref()?)
    }

    pub fn is_on_silent_node(&self, pod: &Pod) -> bool {
        self.node_of(pod).is_some_and(|info| info.node.is_silent())
    }

    /// Whether it was deleted, and no kubelet will ever confirm that it has stopped.
    pub fn is_stuck_terminating(&self, pod: &Pod) -> bool {
        pod.is_terminating() && self.is_on_silent_node(pod)
    }

    pub fn pod(&self, key: &Key) -> Option<&Arc<Pod>> {
        self.objects.pods.get(key)
    }

    /// The pods that should be running and have yet to start.
    pub fn waiting_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.waiting.values()
    }

    /// How many of the waiting pods have no node.
    pub fn unplaced_count(&self) -> usize {
        self.unplaced_count
    }

    /// The waiting pods without a node that name this as their controller.
    pub fn unplaced_of(&self, owner: &WorkloadId) -> &[Arc<Pod>] {
        self.unplaced.get(owner)
    }

    /// The waiting pods without a node that the selector matches, in groups with equal labels.
    pub fn unplaced_selected(&self, namespace: &Text, selector: &LabelSelector) -> Vec<&[Arc<Pod>]> {
        self.unplaced_by_labels.selected(namespace, selector)
    }

    /// The ReplicaSets that name this as their controller.
    pub fn sets_of(&self, owner: &WorkloadId) -> &[Arc<Workload>] {
        self.sets_by_owner.get(owner)
    }

    pub fn placed(&self) -> &Placed {
        &self.placed
    }

    /// The keys of the labels that some pod's affinity or anti-affinity reads.
    pub fn watched_labels(&self) -> impl Iterator<Item = &Text> {
        self.watched_labels.keys()
    }

    pub fn devices(&self) -> &Devices {
        &self.devices
    }

    /// Lasts until a node comes, goes, or changes in more than its pods and its status.
    pub fn node_memo(&self) -> &Memo {
        self.node_list.memo()
    }

    /// The positions of a superset of the nodes that the selector matches, sorted, if there is a small one.
    pub fn few_nodes_for(&self, selector: &LabelSelector) -> Option<Vec<usize>> {
        self.node_list.few_for(selector)
    }

    /// The same for the nodes whose taints are all tolerated.
    pub fn few_nodes_open_to(&self, tolerations: &[Toleration]) -> Option<Vec<usize>> {
        self.node_list.few_open_to(tolerations)
    }

    /// The placed pods that name a claim.
    pub fn users_of(&self, claim: &Key) -> &[Arc<Pod>] {
        self.by_claim.get(claim)
    }

    pub fn has_claims_in_use(&self) -> bool {
        !self.by_claim.is_empty()
    }

    /// The names of the nodes that some unplaced pod is nominated to.
    pub fn promised_nodes(&self) -> impl Iterator<Item = &Text> {
        self.nominated.iter().map(|(node, _)| node)
    }

    pub fn nominated_to(&self, node: &Text) -> impl Iterator<Item = &PodInfo> + use<'_> {
        self.nominated.get(node).iter().map(|pod_info| &**pod_info)
    }

    pub fn image(&self, name: &str) -> Option<&Holders> {
        self.images.get(name)
    }

    pub fn attachments_on(&self, node: &Text) -> &[Arc<Attachment>] {
        self.attachments.get(node)
    }

    /// The newest event that passes `wanted`, about the object of this kind, key and uid.
    pub fn last_event(&self, kind: Kind, key: &Key, uid: Uid, wanted: impl Fn(&Event) -> bool) -> Option<&Arc<Event>> {
        self.events_about(kind, key, uid).filter(|event| wanted(event)).max_by_key(|event| event.last_seen())
    }

    pub fn events_about<'a>(
        &'a self,
        kind: Kind,
        key: &Key,
        uid: Uid,
    ) -> impl Iterator<Item = &'a Arc<Event>> + use<'a> {
        let is_about = move |own: &Reference| kind.is_named_by(own) && own.uid.may_be(uid);
        self.events.get(key).iter().filter(move |event| is_about(&event.involved_object))
    }

    /// About whatever has this namespace and name.
    pub fn events_named(&self, key: &Key) -> &[Arc<Event>] {
        self.events.get(key)
    }

    /// Those that pods are bound to, and that don't exist.
    pub fn vanished_nodes(&self) -> impl Iterator<Item = &Text> {
        self.orphans.iter().map(|(name, _)| name)
    }

    pub fn namespace_labels(&self, namespace: &Text) -> Labels {
        match self.objects.namespaces.named(namespace) {
            Some(known) => known.metadata.labels.clone(),
            // The API server gives every namespace this label, so it holds even where namespaces can't be read.
            None => Labels::from_iter([(Text::constant("kubernetes.io/metadata.name"), namespace.clone())]),
        }
    }

    /// Returns what has changed, if anything has that unpend reads.
    pub fn apply(&mut self, change: Change) -> Option<Delta> {
        match change {
            Change::Put(object) => self.put(object),
            Change::Delete(kind, key) => self.delete(kind, &key),
        }
    }

    pub fn put(&mut self, object: Object) -> Option<Delta> {
        let before = self.objects.get(object.kind(), &object.key());
        if before.as_ref() == Some(&object) {
            return None;
        }
        self.objects.insert(object.clone());
        self.outdate(&object);
        match (&before, &object) {
            (Some(Object::Node(old)), Object::Node(node)) => self.replace_node(old, node),
            (Some(old), _) => {
                self.unindex(old);
                self.index(&object);
            }
            (None, _) => self.index(&object),
        }
        Some(Delta { kind: object.kind(), before, after: Some(object) })
    }

    pub fn put_pod(&mut self, pod: Pod) {
        self.put(Object::Pod(Arc::new(pod)));
    }

    pub fn delete(&mut self, kind: Kind, key: &Key) -> Option<Delta> {
        let before = self.objects.remove(kind, key)?;
        self.outdate(&before);
        self.unindex(&before);
        Some(Delta { kind, before: Some(before), after: None })
    }

    /// Drops what was derived from the object.
    fn outdate(&mut self, object: &Object) {
        self.policies.note_change(object.kind());
        self.devices.note_change(object.kind());
        self.volumes.note_change(object);
    }

    fn index(&mut self, object: &Object) {
        match object {
            Object::Pod(pod) => self.index_pod(pod),
            Object::Node(node) => self.index_node(node),
            Object::CsiNode(csi) => self.set_csi(&csi.metadata.name, Some(csi)),
            Object::Attachment(attachment) => self.attachments.insert(attachment.spec.node_name.clone(), attachment),
            Object::Event(event) => self.events.insert(event.involved_object.key(), event),
            Object::ReplicaSet(set) => owner_of(set).into_iter().for_each(|id| self.sets_by_owner.insert(id, set)),
            Object::ResourceSlice(slice) => self.devices.add_slice(slice),
            Object::ResourceClaim(claim) => self.devices.add_claim(claim),
            _ => {}
        }
    }

    fn unindex(&mut self, object: &Object) {
        match object {
            Object::Pod(pod) => self.unindex_pod(pod),
            Object::Node(node) => self.unindex_node(node),
            Object::CsiNode(csi) => self.set_csi(&csi.metadata.name, None),
            Object::Attachment(attachment) => self.attachments.remove(&attachment.spec.node_name, attachment),
            Object::Event(event) => self.events.remove(&event.involved_object.key(), event),
            Object::ReplicaSet(set) => owner_of(set).into_iter().for_each(|id| self.sets_by_owner.remove(&id, set)),
            Object::ResourceSlice(slice) => self.devices.remove_slice(slice),
            Object::ResourceClaim(claim) => self.devices.remove_claim(claim),
            _ => {}
        }
    }

    fn index_node(&mut self, node: &Arc<Node>) {
        self.images.add(node);
        let mut info = NodeInfo::new(node, self.objects.csi_nodes.named(node.name()).cloned());
        for pod in self.orphans.take(node.name()) {
            info.add(self.pod_info(&pod));
        }
        self.node_list.insert(info);
    }

    /// The node keeps its place and its pods.
    fn replace_node(&mut self, old: &Node, node: &Arc<Node>) {
        if old.status.images != node.status.images {
            self.images.remove(old);
            self.images.add(node);
        }
        if let Some(index) = self.node_index(node.name()) {
            self.node_list.update(index, |info| info.set_node(node));
        }
    }

    fn unindex_node(&mut self, node: &Node) {
        self.images.remove(node);
        if let Some(index) = self.node_index(node.name()) {
            for pod_info in self.node_list.remove(index).pod_infos() {
                self.orphans.insert(node.name().clone(), &pod_info.pod);
            }
        }
    }

    fn set_csi(&mut self, node: &Text, csi: Option<&Arc<CsiNode>>) {
        if let Some(index) = self.node_index(node) {
            self.node_list.update(index, |info| info.csi = csi.cloned());
        }
    }

    /// The pod with what it takes from a node.
    pub fn pod_info(&self, pod: &Arc<Pod>) -> PodInfo {
        let shared = self.placed.labelled_like(pod).first().and_then(|twin| {
            let alike = Arc::ptr_eq(&twin.spec, &pod.spec) && twin.status().resize == pod.status().resize;
            self.node_of(twin).filter(|_| alike)?.pod_infos().iter().find(|pod_info| Arc::ptr_eq(&pod_info.pod, twin))
        });
        let resources = match shared {
            Some(twin) => twin.resources.clone(),
            None => Arc::new(PodResources::placed(&pod.spec, &pod.status().resize, self.features)),
        };
        PodInfo { pod: pod.clone(), resources, priority: pod.priority() }
    }

    fn index_pod(&mut self, pod: &Arc<Pod>) {
        let is_unplaced = pod.is_waiting() && pod.node.is_none();
        if is_unplaced {
            self.unplaced_count += 1;
            self.unplaced_by_labels.insert(pod);
        }
        if pod.is_waiting() {
            self.waiting.insert(pod.key.clone(), pod.clone());
        }
        if let Some(owner) = pod.controller() {
            if is_unplaced {
                self.unplaced.insert(owner.clone(), pod);
            }
            self.by_owner.insert(owner, pod);
        }
        if let Some(node) = nomination(pod) {
            self.nominated.insert(node.clone(), &Arc::new(self.pod_info(pod)));
        }
        for key in watched_by(pod) {
            *self.watched_labels.entry(key.clone()).or_default() += 1;
        }
        let Some(node) = pod.occupied_node() else { return };
        match self.node_index(node) {
            Some(index) => {
                let pod_info = self.pod_info(pod);
                self.node_list.update(index, |node| node.add(pod_info));
            }
            None => self.orphans.insert(node.clone(), pod),
        }
        self.placed.insert(pod);
        for claim in named_claims(pod) {
            self.by_claim.insert(claim, pod);
        }
    }

    fn unindex_pod(&mut self, pod: &Arc<Pod>) {
        let is_unplaced = pod.is_waiting() && pod.node.is_none();
        if is_unplaced {
            self.unplaced_count -= 1;
            self.unplaced_by_labels.remove(pod);
        }
        if pod.is_waiting() {
            self.waiting.remove(&pod.key);
        }
        if let Some(owner) = pod.controller() {
            if is_unplaced {
                self.unplaced.remove(&owner, pod);
            }
            self.by_owner.remove(&owner, pod);
        }
        if let Some(node) = nomination(pod) {
            self.nominated.remove(node, pod);
        }
        for key in watched_by(pod) {
            match self.watched_labels.get_mut(key) {
                Some(terms @ 2..) => *terms -= 1,
                _ => drop(self.watched_labels.remove(key)),
            }
        }
        let Some(node) = pod.occupied_node() else { return };
        match self.node_index(node) {
            Some(index) => self.node_list.update(index, |node| node.remove(pod)),
            None => self.orphans.remove(node, pod),
        }
        self.placed.remove(pod);
        for claim in named_claims(pod) {
            self.by_claim.remove(&claim, pod);
        }
    }
}

fn owner_of(set: &Workload) -> Option<WorkloadId> {
    Some(WorkloadId::of_owner(&set.metadata.namespace, set.metadata.controller()?))
}

fn nomination(pod: &Pod) -> Option<&Text> {
    pod.status().nominated_node.as_ref().filter(|_| pod.node.is_none() && !pod.is_finished())
}

fn watched_by(pod: &Pod) -> impl Iterator<Item = &Text> {
    pod.spec.affinity.watched_labels().filter(|_| !pod.is_finished())
}

fn named_claims(pod: &Pod) -> impl Iterator<Item = Key> {
    let sources = pod.spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    sources.map(|source| pod.key.sibling(&source.claim_name))
}
