//! Undoing changes in a copy of the cluster, and asking whether a workload would run there.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::change::{Change, Earlier, NodeChange, What};
use crate::cluster::{Cluster, NodeInfo, Revision};
use crate::engine::{Profiles, SchedulingCycle};
use crate::model::{CORDON_TAINT, Kind, Node, Object, Pod, PodSpec, ResourceList, Text, WorkloadId};
use crate::simulation::{CancelToken, Cancelled, Simulation, Step, StepError, steps};

pub struct Proof<'a> {
    pub cluster: &'a Cluster,
    pub profiles: &'a Profiles,
    pub workload: &'a WorkloadId,
    pub token: &'a CancelToken,
    /// Whether new nodes are counted on.
    pub is_elastic: bool,
}

impl Proof<'_> {
    /// Whether all of its pods would be made and placed, if no other pod competed for the room.
    pub fn runs_without<'c>(&self, changes: impl IntoIterator<Item = &'c Change>) -> Result<bool, Cancelled> {
        let (mut cluster, id) = (self.cluster.clone(), self.workload);
        // This has its controller try again to make the pods that it was refused.
        let wanted = cluster.workload(id).filter(|_| id.kind.scales()).map(|own| own.wanted(&id.kind));
        let mut steps = Vec::from_iter(wanted.map(|replicas| steps::Scale { target: id.into(), replicas }.into()));
        for change in changes {
            steps.extend(self.undo(change, &mut cluster));
        }
        let is_waiting = |pod: &&Arc<Pod>| pod.node.is_none() && pod.is_waiting();
        let mut simulation = Simulation::new(&cluster, self.profiles, &self.token.silent()).hurried();
        if !self.is_elastic {
            simulation.stop_autoscaler();
        }
        simulation.admit_waiting(cluster.pods_of(id).filter(is_waiting))?;
        match Step::take_together(&steps, &mut simulation) {
            Err(StepError::Cancelled(cancelled)) => Err(cancelled),
            Err(_) => Ok(false),
            Ok(_) => Ok(simulation.cluster().pods_of(id).find(is_waiting).is_none()
                && simulation.refusals().all(|(refused, ..)| refused != *id)),
        }
    }

    /// The nodes on which, with the changes undone, at most other pods would be in the way of one that waits.
    pub fn nodes_opened_by(&self, changes: &[Change]) -> HashSet<Text> {
        let mut cluster = self.cluster.clone();
        for change in changes {
            self.undo(change, &mut cluster);
        }
        let Some(pod) = cluster.pods_of(self.workload).find(|pod| pod.node.is_none()) else {
            return HashSet::default();
        };
        let cycle = SchedulingCycle::new(&cluster, self.profiles, pod);
        let is_open = |info: &&Arc<NodeInfo>| {
            cycle.rejections(info).iter().all(|own| own.reason.is_resolvable(cluster.features()))
        };
        changes
            .iter()
            .filter_map(|own| cluster.node(&own.object.name))
            .filter(is_open)
            .map(|info| info.name().clone())
            .collect()
    }

    /// Changes the copy, or returns the step that has a controller do it.
    fn undo(&self, change: &Change, cluster: &mut Cluster) -> Option<Step> {
        let id = change.object.as_workload();
        let scale = |replicas| Some(steps::Scale { target: (&id).into(), replicas }.into());
        match &change.what {
            What::Scaled { from, .. } => return scale(*from),
            What::Created if id.kind.scales() => return scale(0),
            What::Created => {
                for key in cluster.pods_of(&id).map(|pod| pod.key.clone()).collect_vec() {
                    cluster.delete(Kind::Pod, &key);
                }
            }
            What::Revised(revisions) if id == *self.workload => {
                return Some(steps::Rollback { target: (&id).into(), revision: Some(revisions[0].number) }.into());
            }
            // Its pods keep their nodes, as a rollback of its own may well be stuck too.
            What::Revised(revisions) => {
                let Revision { template, .. } = &revisions[0];
                for pod in cluster.pods_of(&id).cloned().collect_vec() {
                    cluster.put_pod(made_like(&pod, &template.spec));
                }
            }
            What::Node(NodeChange::Removed(Some(node))) => drop(cluster.put(Object::Node(node.clone()))),
            What::Node(node_change) => {
                let mut node = Node::clone(&cluster.node(&change.object.name)?.node);
                undo_on(&mut node, node_change);
                cluster.put(Object::Node(Arc::new(node)));
            }
            What::Policy { before, after } => self.restore(before, after.as_ref(), cluster),
            What::Deleted | What::Released(_) => {}
        }
        None
    }

    /// Where the earlier state is unknown, the most lenient one stands in for it.
    fn restore(&self, before: &Earlier<Object>, after: Option<&Object>, cluster: &mut Cluster) {
        let current = after.and_then(|after| cluster.objects().get(after.kind(), &after.key()));
        match (before, current) {
            (Earlier::Was(Object::Quota(old)), Some(Object::Quota(mut quota))) => {
                Arc::make_mut(&mut quota).spec = old.spec.clone();
                cluster.put(Object::Quota(quota));
            }
            (Earlier::Was(old), _) => drop(cluster.put(old.clone())),
            (Earlier::Unknown, Some(Object::NodePool(mut pool))) => {
                Arc::make_mut(&mut pool).spec.limits = ResourceList::default();
                cluster.put(Object::NodePool(pool));
            }
            (_, Some(current)) => drop(cluster.delete(current.kind(), &current.key())),
            (_, None) => {}
        }
        // A pod that waits keeps the defaults that it was given.
        let Some(template) = self.cluster.workload(self.workload).map(|own| &own.spec.template.spec) else { return };
        for pod in self.cluster.pods_of(self.workload).filter(|pod| pod.node.is_none() && pod.spec.marks.by_limit_range)
        {
            cluster.put_pod(cluster.readmitted(made_like(pod, template)));
        }
    }
}

/// The pod with the amounts and the rules of a template. Containers that were injected stay as they are.
fn made_like(pod: &Pod, template: &PodSpec) -> Pod {
    let mut spec = PodSpec::clone(&pod.spec);
    spec.edit_containers(|own| {
        if let Some(written) = template.container(&own.name) {
            own.resources.requests = written.resources.requests.or(&written.resources.limits);
            own.resources.limits = written.resources.limits.clone();
            own.ports.clone_from(&written.ports);
        }
    });
    Arc::make_mut(&mut spec.affinity).pod_anti_affinity = template.affinity.pod_anti_affinity.clone();
    Pod { spec: Arc::new(spec), ..pod.clone() }
}

fn undo_on(node: &mut Node, change: &NodeChange) {
    let (labels, taints) = (&mut node.metadata.labels, &mut node.spec.taints);
    match change {
        NodeChange::Cordoned => {
            taints.retain(|taint| taint.key != CORDON_TAINT);
            node.spec.unschedulable = false;
        }
        NodeChange::Unready => {
            taints.retain(|taint| !taint.marks_node_down());
            node.status.conditions.retain(|condition| condition.kind != "Ready");
        }
        NodeChange::Tainted(added) => taints.retain(|taint| taint.timeless() != *added),
        NodeChange::Labelled { key, from: Earlier::Was(value), .. } => {
            *labels = labels.with(key.clone(), value.clone());
        }
        NodeChange::Labelled { key, .. } => *labels = labels.without(key),
        NodeChange::Resized { from, .. } => node.status.allocatable = from.clone(),
        // These only ever make room.
        NodeChange::Added
        | NodeChange::Uncordoned
        | NodeChange::Untainted(_)
        | NodeChange::Ready
        | NodeChange::Removed(_) => {}
    }
}
