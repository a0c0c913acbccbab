//! The steps that change nodes.

use std::slice::from_ref;
use std::sync::Arc;

use itertools::Itertools;

use super::cancel::Cancelled;
use super::decision::{Note, RemovalCause};
use super::driver::Simulation;
use super::edit::LabelChange;
use super::error::StepError;
use super::names::{find_node, zones};
use super::step::NewNodes;
use crate::cluster::Change;
use crate::model::{
    CORDON_TAINT, Condition, ControllerType, CsiNode, Effect, Features, HOSTNAME_LABEL, Key, Kind, Meta, Node, Object,
    Pod, Quantity, ResourceSlice, Taint, Text, UNREACHABLE_TAINT, ZONE_LABEL,
};

/// How many seconds the pod may stay under a `NoExecute` taint, or `None` for ever.
fn stay(pod: &Pod, taint: &Taint, features: Features) -> Option<i64> {
    let toleration = pod.spec.tolerations.iter().find(|own| own.tolerates(taint, features));
    toleration.map_or(Some(0), |own| own.seconds.map(|seconds| seconds.max(0)))
}

impl Simulation {
    fn change_node(
        &mut self,
        name: &Text,
        change: impl FnOnce(&mut Node) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        let mut node = Node::clone(&find_node(&self.cluster, name)?.node);
        change(&mut node)?;
        self.put(Object::Node(Arc::new(node)));
        self.queue.note_node(name);
        Ok(())
    }

    pub(super) fn pods_on(&self, node: &Text) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        self.cluster.node(node).into_iter().flat_map(|info| info.pod_infos()).map(|pod_info| &pod_info.pod)
    }

    pub(super) fn set_cordon(&mut self, name: &Text, cordoned: bool) -> Result<(), StepError> {
        self.change_node(name, |node| {
            node.spec.unschedulable = cordoned;
            node.spec.taints.retain(|taint| taint.key != CORDON_TAINT);
            node.spec.taints.extend(cordoned.then_some(Taint::CORDON));
            Ok(())
        })
    }

    pub(super) fn drain(&mut self, name: &Text) -> Result<(), StepError> {
        self.set_cordon(name, true)?;
        Ok(self.evict_all(self.pods_on(name).filter(|pod| !pod.is_tied_to_node()).cloned().collect())?)
    }

    pub(super) fn taint(&mut self, name: &Text, taint: &Taint) -> Result<(), StepError> {
        self.change_node(name, |node| {
            node.spec.taints.retain(|own| (&own.key, own.effect) != (&taint.key, taint.effect));
            node.spec.taints.push(taint.clone());
            Ok(())
        })?;
        if taint.effect == Effect::NoExecute {
            self.evict_for_taint(from_ref(name), taint)?;
        }
        Ok(())
    }

    pub(super) fn untaint(&mut self, name: &Text, key: &Text) -> Result<(), StepError> {
        self.change_node(name, |node| {
            let taints = &mut node.spec.taints;
            if !taints.iter().any(|taint| taint.key == *key) {
                return Err(StepError::unknown(
                    key,
                    "a taint of that node",
                    taints.iter().map(|taint| taint.key.as_str()),
                ));
            }
            taints.retain(|taint| taint.key != *key);
            Ok(())
        })?;
        self.alert_daemon_sets(from_ref(name), None);
        Ok(())
    }

    pub(super) fn label_node(&mut self, name: &Text, change: &LabelChange) -> Result<(), StepError> {
        self.change_node(name, |node| change.apply(node.labels()).map(|labels| node.metadata.labels = labels))?;
        self.alert_daemon_sets(from_ref(name), None);
        Ok(())
    }

    pub(super) fn set_allocatable(&mut self, name: &Text, resource: &Text, amount: Quantity) -> Result<(), StepError> {
        self.change_node(name, |node| {
            node.status.allocatable = node.status.allocatable.with(resource.clone(), amount);
            Ok(())
        })
    }

    /// Those that leave at the same time go together, and are replaced before the next leave.
    fn evict_for_taint(&mut self, nodes: &[Text], taint: &Taint) -> Result<(), Cancelled> {
        let pods = nodes.iter().flat_map(|node| self.pods_on(node)).filter(|pod| !pod.is_mirror());
        // Whatever a dump says, the controller has its pods put up with a node that is down.
        let pods = pods.filter(|pod| !(pod.is_managed_by(ControllerType::DaemonSet) && taint.marks_node_down()));
        let leaving = pods.filter_map(|pod| Some((stay(pod, taint, self.cluster.features())?, pod.clone())));
        let leaving = leaving.sorted_by(|a, b| (a.0, &a.1.key).cmp(&(b.0, &b.1.key))).collect_vec();
        let taint = Arc::new(taint.clone());
        self.token.expect(leaving.len());
        for wave in leaving.chunk_by(|a, b| a.0 == b.0) {
            for (after_seconds, pod) in wave {
                self.token.check()?;
                self.token.advance(1);
                if self.holds(pod) {
                    self.disrupt(pod, RemovalCause::Taint { taint: taint.clone(), after_seconds: *after_seconds });
                }
            }
            self.settle()?;
        }
        Ok(())
    }

    /// The nodes stay listed, as they do in an outage, so that they still count as domains of a spread.
    pub(super) fn lose(&mut self, names: &[Text]) -> Result<(), StepError> {
        let unreachable = |effect| Taint { key: UNREACHABLE_TAINT.into(), effect, ..Taint::default() };
        let silent = Arc::new(Condition {
            kind: "Ready".into(),
            status: "Unknown".into(),
            reason: "NodeStatusUnknown".into(),
            ..Condition::default()
        });
        for name in names {
            self.token.check()?;
            self.change_node(name, |node| {
                node.spec.taints.retain(|taint| !taint.marks_node_down());
                node.spec.taints.extend([Effect::NoSchedule, Effect::NoExecute].map(unreachable));
                node.status.conditions = vec![silent.clone()];
                Ok(())
            })?;
        }
        if names.iter().flat_map(|name| self.pods_on(name)).any(|pod| pod.is_managed_by(ControllerType::StatefulSet)) {
            self.note(Note::StatefulPodsForced);
        }
        self.evict_for_taint(names, &unreachable(Effect::NoExecute))?;
        let stranded = names.iter().flat_map(|name| self.pods_on(name)).filter(|pod| !pod.is_tied_to_node()).count();
        if stranded > 0 {
            self.note(Note::Stranded(stranded));
        }
        Ok(())
    }

    pub(super) fn lose_zone(&mut self, zone: &Text) -> Result<(), StepError> {
        let nodes = self.cluster.nodes().iter().filter(|info| info.node.zone() == Some(zone));
        match nodes.map(|info| info.name().clone()).collect_vec() {
            names if names.is_empty() => Err(StepError::unknown(zone, "a zone of this cluster", zones(&self.cluster))),
            names => self.lose(&names),
        }
    }

    pub(super) fn remove_node(&mut self, name: &Text) -> Result<(), StepError> {
        find_node(&self.cluster, name)?;
        for pod in self.pods_on(name).cloned().collect_vec() {
            self.disrupt(&pod, RemovalCause::NodeRemoved);
        }
        self.change(Change::Delete(Kind::Node, Key::global(name)));
        self.queue.note_node(name);
        self.alert_daemon_sets(from_ref(name), None);
        Ok(())
    }

    pub(super) fn add_nodes(&mut self, nodes: &NewNodes, like: &Text, zone: Option<&Text>) -> Result<(), StepError> {
        let model = find_node(&self.cluster, like)?.node.clone();
        let is_free = |name: &Text| self.cluster.node(name).is_none();
        let names = match nodes {
            NewNodes::Named(name) if is_free(name) => vec![name.clone()],
            NewNodes::Named(name) => return Err(StepError::Inapplicable(format!("node {name} already exists"))),
            NewNodes::Count(count) => {
                (1..).map(|number| format!("new-node-{number}").into()).filter(is_free).take(*count).collect()
            }
        };
        for name in &names {
            self.token.check()?;
            self.put(Object::Node(Arc::new(fresh_copy(&model, name, zone))));
            self.copy_drivers(like, name);
            self.queue.note_node(name);
        }
        self.alert_daemon_sets(&names, Some(like));
        // A node's DaemonSet pods are made as it joins, before it is ready for any other pod.
        while let Some(id) = self.unsynced.pop_first() {
            self.sync(&id);
        }
        Ok(self.run_queue()?)
    }

    /// What storage and device drivers publish about a node, they would publish about its twin.
    fn copy_drivers(&mut self, from: &Text, to: &Text) {
        let objects = self.cluster.objects();
        let named = |name: Text| Meta { name, ..Meta::default() };
        let csi =
            objects.csi_nodes.named(from).map(|csi| CsiNode { metadata: named(to.clone()), spec: csi.spec.clone() });
        let slices = objects.resource_slices.iter().filter(|slice| slice.spec.node_name == *from).map(|slice| {
            let mut copy = ResourceSlice {
                metadata: named(format!("{to}-{}", slice.metadata.name).into()),
                spec: slice.spec.clone(),
            };
            (copy.spec.node_name, copy.spec.pool.name) = (to.clone(), format!("{to}-{}", slice.spec.pool.name).into());
            Object::ResourceSlice(Arc::new(copy))
        });
        for object in slices.chain(csi.map(|csi| Object::CsiNode(Arc::new(csi)))).collect_vec() {
            self.put(object);
        }
    }
}

/// Healthy, uncordoned and without images. Drivers repeat the node's name and zone under keys of their own.
fn fresh_copy(model: &Node, name: &Text, zone: Option<&Text>) -> Node {
    let own = |(key, value): (&Text, &Text)| match zone {
        _ if key == HOSTNAME_LABEL || value == model.name() => (key.clone(), name.clone()),
        Some(zone) if Some(value) == model.zone() && key.ends_with("zone") => (key.clone(), zone.clone()),
        _ => (key.clone(), value.clone()),
    };
    let labels = model.labels().iter().map(own).chain(zone.map(|zone| (ZONE_LABEL.into(), zone.clone()))).collect();
    let mut node = Node { metadata: Meta { name: name.clone(), labels, ..Meta::default() }, ..model.clone() };
    node.spec.unschedulable = false;
    node.spec.taints.retain(|taint| !taint.is_transient());
    (node.status.conditions, node.status.images) = (Vec::new(), Vec::new());
    node
}
