//! The domains that a spread constraint counts in. Nearly all pods have the same, so they are found once.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::cluster::{BoundedMap, Cluster, NodeInfo, NodeSet};
use crate::model::{Labels, NodeSelector, Text, Toleration};

/// Bounds the memory where pods all differ in the nodes that they select.
const MAX_KEPT: usize = 256;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Domains {
    /// In the order of their first nodes.
    pub listed: Vec<Text>,
    members: HashSet<Text>,
    /// Those that exist, but that the constraint's policies leave out.
    pub excluded: NodeSet,
}

/// All that decides which nodes count.
#[derive(PartialEq, Eq, Hash)]
pub struct Criteria {
    pub key: Text,
    /// Of all the pod's constraints.
    pub required_keys: Vec<Text>,
    pub selection: Option<(Labels, Option<NodeSelector>)>,
    pub tolerations: Option<Arc<[Toleration]>>,
}

impl Domains {
    /// `counts` may read nothing of the pod that isn't among the criteria.
    pub fn of(cluster: &Cluster, criteria: Criteria, counts: impl Fn(&NodeInfo) -> bool) -> Arc<Self> {
        let key = criteria.key.clone();
        let known = cluster.node_memo().of::<BoundedMap<Criteria, Arc<Self>, MAX_KEPT>>();
        known.get_or_insert_with(criteria, || Arc::new(Self::find(cluster, &key, counts)))
    }

    fn find(cluster: &Cluster, key: &Text, counts: impl Fn(&NodeInfo) -> bool) -> Self {
        let mut all = Vec::<(&Text, bool)>::new();
        let mut positions = HashMap::default();
        for node in cluster.nodes() {
            let Some(domain) = node.labels().get(key) else { continue };
            let position = *positions.entry(domain).or_insert_with(|| {
                all.push((domain, false));
                all.len() - 1
            });
            all[position].1 = all[position].1 || counts(node);
        }
        let those = |wanted| all.iter().filter(move |(_, counts)| *counts == wanted).map(|(domain, _)| *domain);
        Self {
            listed: those(true).cloned().collect(),
            members: those(true).cloned().collect(),
            excluded: those(false).collect(),
        }
    }

    pub fn contains(&self, domain: &Text) -> bool {
        self.members.contains(domain)
    }
}
