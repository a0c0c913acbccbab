//! Signs that the files lack pods that the cluster has. With pods missing, nodes look emptier than they are.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::layout;
use crate::cluster::Cluster;
use crate::model::{Kind, Node, Text, WorkloadId, WorkloadKind};

/// A dump takes a while, so in a large cluster a few pods come and go between its lists.
const PODS_PER_TOLERATED_ABSENCE: usize = 50;
/// `default`, `kube-system`, `kube-public` and `kube-node-lease`.
const MIN_NAMESPACES: usize = 4;

/// How many ready pods each controller says that it has.
pub type ReadyPods = BTreeMap<WorkloadId, usize>;

/// What the reader saw beside the objects themselves.
#[derive(Default)]
pub struct Signs {
    is_must_gather: bool,
    /// `cluster-info dump` writes one such list for each namespace, and hardly anything else writes any.
    controller_lists: usize,
    is_dump_folder: bool,
    /// The namespaces for which a support bundle has a file of pods.
    bundled: BTreeSet<Text>,
}

impl Signs {
    pub fn note_file(&mut self, path: &str) {
        self.is_must_gather |= layout::is_in_must_gather(path);
        self.is_dump_folder |= layout::is_in_cluster_info_dump(path);
        self.bundled.extend(layout::namespace_of_bundled_pods(path).map(Text::new));
    }

    pub fn note_list(&mut self, kind: Kind) {
        self.controller_lists += usize::from(kind == Kind::ReplicationController);
    }

    /// The most telling sign, as a sentence.
    pub fn doubt(&self, cluster: &Cluster, ready: &ReadyPods) -> Option<Text> {
        let sign = self.of_layout(cluster).or_else(|| of_controllers(cluster, ready)).or_else(|| of_nodes(cluster))?;
        Some(format!("pods seem to be missing from the files: {sign}").into())
    }

    fn of_layout(&self, cluster: &Cluster) -> Option<String> {
        let fewest_lists = if self.is_dump_folder { 1 } else { 2 };
        let mut namespaces = cluster.objects().namespaces.iter().map(|namespace| &namespace.metadata.name);
        if self.is_must_gather {
            Some("must-gather collects only the platform's own namespaces".to_owned())
        } else if (fewest_lists..MIN_NAMESPACES).contains(&self.controller_lists) {
            Some("this cluster-info dump was made without -A".to_owned())
        } else {
            let left_out = namespaces.find(|name| !self.bundled.is_empty() && !self.bundled.contains(*name))?;
            Some(format!("the support bundle has no list of those in namespace {left_out}"))
        }
    }
}

fn of_controllers(cluster: &Cluster, ready: &ReadyPods) -> Option<String> {
    let objects = cluster.objects();
    // A Deployment's pods are its ReplicaSets' too.
    let counted = ready.iter().filter(|(id, _)| id.kind != WorkloadKind::Deployment || objects.replica_sets.is_empty());
    let present = |id: &WorkloadId| {
        if id.kind == WorkloadKind::Deployment { cluster.pods_of(id).count() } else { cluster.owned_by(id).len() }
    };
    let absent: Vec<_> = counted.map(|(id, ready)| (ready.saturating_sub(present(id)), *ready, id)).collect();
    let total = absent.iter().fold(0_usize, |total, (absent, ..)| total.saturating_add(*absent));
    let (absent, ready, id) = absent.into_iter().max()?;
    (total > objects.pods.len() / PODS_PER_TOLERATED_ABSENCE)
        .then(|| format!("{id} reports {ready} ready, and they hold {}", ready - absent))
}

/// A real cluster always runs system pods. Nodes that were written by hand say nothing of the kind.
fn of_nodes(cluster: &Cluster) -> Option<String> {
    let has_kubelet = |node: &Node| !node.status.node_info.kubelet_version.is_empty() && !node.status.images.is_empty();
    if !cluster.objects().nodes.iter().any(|node| node.metadata.uid.is_set() && has_kubelet(node)) {
        return None;
    }
    match cluster.placed().namespaces().at_most_one().ok()? {
        None => Some("they hold none that is on a node".to_owned()),
        Some(only) if only == "kube-system" => None,
        Some(only) => Some(format!("they hold only those of namespace {only}, as when -A is left out")),
    }
}
