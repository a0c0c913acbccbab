//! Having other pods leave a node.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Deletion, Eviction, Operation, Operations, Relocation};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Key, Kind, Node, Pod, Resource, WorkloadId, WorkloadKind};
use crate::simulation::{Name, Step, steps};
use crate::words::{self, agree};

#[derive(Clone, Debug, PartialEq)]
pub struct MovePods {
    pub node: Arc<Node>,
    pub pods: Vec<Arc<Pod>>,
    pub frees: Option<(Resource, i64)>,
    /// Whether the node is cordoned meanwhile, so that the replacements don't come straight back.
    pub cordons: bool,
}

impl Remedy for MovePods {
    fn steps(&self) -> Vec<Step> {
        let mut all: Vec<Step> = self.pods.iter().map(|pod| steps::Evict(Name::pod(&pod.key)).into()).collect();
        if self.cordons {
            let cordon = |cordoned| steps::Cordon { nodes: self.node.name().into(), cordoned }.into();
            all.insert(0, cordon(true));
            all.push(cordon(false));
        }
        all
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        // Waiting makes sure that each replacement has landed before the next pod goes, or the node opens again.
        let eviction = |pod: &Arc<Pod>| {
            let workload = Some(cluster.workload_of(pod)).filter(|id| can_be_awaited(cluster, id));
            // A pod that isn't ready may go even while its budget has nothing to spare.
            let budget = cluster.budgets_of(pod).next().filter(|_| pod.ready);
            Eviction {
                pod: pod.key.clone(),
                budget: budget.map(|budget| Kind::Pdb.reference(&budget.metadata.key())),
                workload: workload.map(|id| cluster.reference_to(&id)),
            }
        };
        let evictions = self.pods.iter().map(eviction).collect();
        Ok(vec![Operation::Relocate(Relocation { node: self.node.name().clone(), cordons: self.cordons, evictions })])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        let node = self.node.name();
        let moves = setting.outcome.into_iter().flat_map(|outcome| &outcome.moved);
        let from_here = moves.filter(|pair| pair.before.node.as_ref() == Some(node));
        let landings = from_here.filter_map(|pair| pair.after.node.as_ref()).unique().collect_vec();
        let lands = if landings.is_empty() {
            String::new()
        } else {
            format!("; {} {}", agree(self.pods.len(), "it fits", "they fit"), words::list(landings))
        };
        let frees = match &self.frees {
            Some((resource, amount)) => format!(" ({})", words::spoken(resource, words::amount(resource, *amount))),
            None => String::new(),
        };
        format!("move {}{frees} off {node}{lands}", words::list(keys(&self.pods)))
    }

    fn costs(&self, cluster: &Cluster, _: Impact) -> Vec<String> {
        let mut costs = Vec::new();
        for pod in &self.pods {
            let owner = cluster.workload_of(pod);
            costs.push(match cluster.pods_of(&owner).filter(|other| other.ready).count() {
                0 | 1 => format!("{owner} has no other ready pod, so it is down until the replacement starts."),
                ready => format!("{owner} runs with {} of {ready} pods until the replacement starts.", ready - 1),
            });
            if pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()) {
                costs.push(format!("{} loses what is in its emptyDir.", pod.name()));
            }
        }
        costs
    }

    fn is_gradual(&self) -> bool {
        true
    }

    fn is_real(&self, cluster: &Cluster) -> bool {
        self.pods.iter().all(|pod| cluster.pod(&pod.key) == Some(pod))
    }
}

/// Of pods that are terminating and don't go.
#[derive(Clone, Debug, PartialEq)]
pub struct ForceDelete(pub Vec<Arc<Pod>>);

impl Remedy for ForceDelete {
    fn steps(&self) -> Vec<Step> {
        self.0.iter().map(|pod| steps::Delete(Name::pod(&pod.key)).into()).collect()
    }

    fn operations(&self, _: &Cluster) -> Operations {
        Ok(vec![Operation::DeletePods(keys(&self.0), Deletion::Forced)])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("force-delete {}, still terminating", words::list(keys(&self.0)))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec!["If its containers are in fact still running, they run on beside the new pod.".to_owned()]
    }
}

fn keys(pods: &[Arc<Pod>]) -> Vec<Key> {
    pods.iter().map(|pod| pod.key.clone()).collect()
}

/// The wait ends only for a sound workload.
pub fn can_be_awaited(cluster: &Cluster, id: &WorkloadId) -> bool {
    matches!(id.kind, WorkloadKind::Deployment | WorkloadKind::StatefulSet)
        && cluster
            .workload(id)
            .is_some_and(|workload| workload.spec.strategy.kind != "OnDelete" && !workload.spec.paused)
        && cluster.pods_of(id).all(|pod| pod.ready)
}
