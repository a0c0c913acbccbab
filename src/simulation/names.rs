//! How steps name things, and finding what they name.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::error::StepError;
use super::nearest::nearest;
use crate::addons::queueing::Registration;
use crate::addons::registrations;
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{Key, Pod, Pvc, Text, WorkloadId, WorkloadKind};
use crate::words::NodeNames;

pub const CLAIM_KINDS: [&str; 3] = ["pvc", "claim", "persistentvolumeclaim"];
pub const NODE_KINDS: [&str; 3] = ["node", "nodes", "no"];

/// `[NAMESPACE/][KIND/]NAME[:ROLE]`, as typed. It is looked up only when its step is taken, since earlier
/// steps may make it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    namespace: Option<Text>,
    kind: Option<Text>,
    name: Text,
    role: Option<Text>,
}

impl Name {
    pub fn pod(key: &Key) -> Self {
        Self::from(&WorkloadId::pod(key))
    }

    pub fn claim(key: &Key) -> Self {
        Self { namespace: Some(key.namespace.clone()), kind: Some("pvc".into()), name: key.name.clone(), role: None }
    }

    pub(super) fn parse(word: &str) -> Result<Self, StepError> {
        let is_kind =
            |word: &str| WorkloadKind::is_keyword(word) || CLAIM_KINDS.contains(&word) || NODE_KINDS.contains(&word);
        let parts = word.split('/').collect_vec();
        let (namespace, kind, name) = match parts[..] {
            _ if parts.len() > 3 || parts.contains(&"") => {
                return Err(StepError::malformed(word, "a name such as deploy/web or shop/deploy/web"));
            }
            [namespace, kind, name] => (Some(namespace), Some(kind), name),
            [kind, name] if is_kind(kind) => (None, Some(kind), name),
            [namespace, name] => (Some(namespace), None, name),
            _ => (None, None, word),
        };
        let (name, role) = name.split_once(':').map_or((name, None), |(name, role)| (name, Some(role.into())));
        Ok(Self { namespace: namespace.map(Text::new), kind: kind.map(Text::new), name: name.into(), role })
    }

    pub fn in_role(self, role: Option<&Text>) -> Self {
        Self { role: role.cloned(), ..self }
    }

    pub fn role(&self) -> Option<&Text> {
        self.role.as_ref()
    }

    /// In this namespace, unless it names another.
    pub(super) fn or_in(self, namespace: Option<&Text>) -> Self {
        Self { namespace: self.namespace.or(namespace.cloned()), ..self }
    }

    pub(super) fn is_claim(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| CLAIM_KINDS.contains(&kind.as_str()))
    }

    /// The name of a node, if that is what this can be.
    pub(super) fn as_node(&self) -> Option<&Text> {
        let is_node = self.kind.as_ref().is_none_or(|kind| NODE_KINDS.contains(&kind.as_str()));
        (is_node && self.namespace.is_none()).then_some(&self.name)
    }

    /// For something that is yet to be made.
    pub(super) fn new_key(&self) -> Key {
        Key::new(self.namespace.as_ref().unwrap_or(&Text::constant("default")), &self.name)
    }

    fn matches(&self, key: &Key) -> bool {
        key.name == self.name && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }

    /// A workload, or a single pod as one of kind `Pod`.
    pub fn find(&self, cluster: &Cluster) -> Result<WorkloadId, StepError> {
        let is_meant =
            |id: &WorkloadId| self.matches(&id.key) && self.kind.as_ref().is_none_or(|kind| id.kind.is_called(kind));
        if let (Some(namespace), Some(kind)) = (&self.namespace, self.kind.as_deref().and_then(WorkloadKind::known_as))
        {
            let id = WorkloadId::new(kind, Key::new(namespace, &self.name));
            if cluster.workload(&id).is_some() || cluster.pods_of(&id).next().is_some() {
                return Ok(id);
            }
        }
        let pods = cluster.objects().pods.iter().filter(|pod| self.matches(&pod.key));
        let pods = pods.map(|pod| WorkloadId::pod(&pod.key));
        let found =
            workloads(cluster).into_iter().chain(pods).filter(is_meant).min_set_by_key(WorkloadId::unlikeliness);
        if found.is_empty()
            && let (None, Some(word)) = (&self.namespace, &self.kind)
        {
            // A namespace may be called like a kind.
            let in_namespace = Self { namespace: Some(word.clone()), kind: None, ..self.clone() };
            return in_namespace.find(cluster).map_err(|_| self.unknown(cluster));
        }
        self.only(found, || self.unknown(cluster))
    }

    /// A group, by its own name or its job's. `None` if no queue knows it.
    pub fn find_group(&self, cluster: &Cluster) -> Result<Option<Registration>, StepError> {
        let is_meant = |id: &WorkloadId| match (&self.namespace, &self.kind) {
            // The kind of a group is not among those that parsing knows.
            (Some(word), None) if id.kind.is_called(word) => id.key.name == self.name,
            (_, kind) => self.matches(&id.key) && kind.as_ref().is_none_or(|kind| id.kind.is_called(kind)),
        };
        let mut found = registrations(cluster);
        found.retain(|own| is_meant(&own.job) || is_meant(&own.object.as_workload()));
        if found.iter().map(|own| &own.job).all_equal() {
            return Ok(found.into_iter().next());
        }
        let matches = found.iter().map(|own| own.job.to_string()).unique().take(4).collect();
        Err(StepError::Ambiguous { word: self.to_string().into(), matches })
    }

    pub fn find_pod(&self, cluster: &Cluster) -> Result<Arc<Pod>, StepError> {
        let id = self.find(cluster)?;
        cluster.pod(&id.key).filter(|_| id.is_pod()).cloned().ok_or_else(|| StepError::Unknown {
            word: self.to_string().into(),
            expected: "a single pod",
            suggestion: cluster.pods_of(&id).next().map(|pod| pod.key.to_string().into()),
        })
    }

    pub fn find_claim(&self, cluster: &Cluster) -> Result<Arc<Pvc>, StepError> {
        let claims = &cluster.objects().pvcs;
        let keys = || claims.iter().map(|claim| claim.metadata.key());
        let unknown = || StepError::unknown(&self.name, "a PVC", keys().map(|key| key.name.to_string()));
        let key = self.only(keys().filter(|key| self.matches(key)).collect(), unknown)?;
        claims.get(&key).cloned().ok_or_else(unknown)
    }

    fn only<T: fmt::Display>(&self, mut found: Vec<T>, unknown: impl FnOnce() -> StepError) -> Result<T, StepError> {
        if found.len() > 1 {
            let matches = found.iter().take(4).map(T::to_string).collect();
            return Err(StepError::Ambiguous { word: self.to_string().into(), matches });
        }
        found.pop().ok_or_else(unknown)
    }

    fn unknown(&self, cluster: &Cluster) -> StepError {
        let pods = cluster.objects().pods.iter().map(|pod| WorkloadId::pod(&pod.key));
        let all = workloads(cluster).into_iter().chain(pods).collect_vec();
        let name = nearest(&self.name, all.iter().map(|id| id.key.name.as_str()));
        let unlike = |id: &&WorkloadId| {
            (
                self.namespace.as_ref() != Some(&id.key.namespace),
                !self.kind.as_ref().is_some_and(|kind| id.kind.is_called(kind)),
            )
        };
        let meant = all.iter().filter(|id| Some(id.key.name.as_str()) == name).min_by_key(unlike);
        StepError::Unknown {
            word: self.to_string().into(),
            expected: "a pod or a workload in this cluster",
            suggestion: meant.map(|id| id.to_string().into()),
        }
    }
}

/// Every controller that is either listed or named by a pod, sorted.
pub fn workloads(cluster: &Cluster) -> Vec<WorkloadId> {
    let listed = cluster.objects().workloads().map(|(id, _)| cluster.parent_of(id));
    let named = cluster.owners().filter_map(|(_, pods)| Some(cluster.workload_of(pods.first()?)));
    let custom = cluster.objects().custom.iter().filter(|object| !object.roles.is_empty()).map(|object| object.id());
    listed.chain(named).chain(custom).sorted().dedup().collect()
}

/// By its name, or by the short one that reports show.
pub fn find_node<'a>(cluster: &'a Cluster, name: &str) -> Result<&'a Arc<NodeInfo>, StepError> {
    let names = || cluster.nodes().iter().map(|node| node.name().as_str());
    let by_short_name = || cluster.node(NodeNames::of(cluster).full(name)?);
    cluster.node(name).or_else(by_short_name).ok_or_else(|| StepError::unknown(name, "a node in this cluster", names()))
}

pub fn zones(cluster: &Cluster) -> impl Iterator<Item = &str> {
    cluster.nodes().iter().filter_map(|info| info.node.zone()).map(Text::as_str).unique()
}

impl From<&WorkloadId> for Name {
    fn from(id: &WorkloadId) -> Self {
        let kind = Some(Text::new(&id.kind.step_name()));
        Self { namespace: Some(id.key.namespace.clone()), kind, name: id.key.name.clone(), role: None }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().chain(&self.kind).chain([&self.name]).format("/").fmt(f)?;
        self.role.iter().try_for_each(|role| write!(f, ":{role}"))
    }
}
