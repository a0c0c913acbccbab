//! When two pods are the same to every filter.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::profile::Profiles;
use crate::cluster::Cluster;
use crate::model::{Container, Key, Labels, Owner, Pod, PodSpec, Resource, SpreadConstraint, Text};

/// What the filters and preemption read of a pod. Pods with equal signatures get equal verdicts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodSignature {
    namespace: Text,
    /// Without those that no rule reads, such as the index of a Job's pod.
    labels: Labels,
    spec: FilteredSpec,
    owner: Option<Arc<Owner>>,
    /// Set where the pod's own name or status matters too.
    identity: Option<Key>,
    /// For a pod that may need claims, the scheduler's message, which tells whether files have left those out.
    said: Option<Text>,
}

/// A spec of which the images don't count, as only a score reads those.
#[derive(Clone, Debug)]
struct FilteredSpec(Arc<PodSpec>);

impl FilteredSpec {
    fn without_images(&self) -> PodSpec {
        let blank =
            |all: &[Container]| all.iter().map(|own| Container { image: Text::default(), ..own.clone() }).collect();
        let spec = &*self.0;
        PodSpec { containers: blank(&spec.containers), init_containers: blank(&spec.init_containers), ..spec.clone() }
    }
}

impl PartialEq for FilteredSpec {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.without_images() == other.without_images()
    }
}

impl Eq for FilteredSpec {}

impl Hash for FilteredSpec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let spec = &self.0;
        for container in spec.containers.iter().chain(&*spec.init_containers) {
            (&container.name, &container.resources, &container.ports).hash(state);
        }
        (&spec.resources, &spec.node_selector, &spec.affinity, &spec.tolerations).hash(state);
        (&spec.topology_spread_constraints, &spec.volumes, &spec.resource_claims, &spec.scheduling_gates).hash(state);
        (&spec.scheduler_name, spec.priority, &spec.workload_ref, &spec.scheduling_group, &spec.marks).hash(state);
    }
}

/// The labels of a pod that the rules of other pods, or of a profile, may read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WatchedLabels {
    keys: BTreeSet<Text>,
    /// A default spread constraint goes by the pod's services and its controller, and so by any label.
    is_all: bool,
}

impl WatchedLabels {
    pub fn of(cluster: &Cluster, profiles: &Profiles) -> Self {
        let all = profiles.configured.iter().chain([&profiles.fallback]);
        let mut defaults = all.flat_map(|profile| &profile.args.default_constraints).flatten();
        Self { keys: cluster.watched_labels().cloned().collect(), is_all: defaults.any(SpreadConstraint::is_hard) }
    }

    /// Takes in a new pod's rules. Returns whether that has outdated the signatures so far.
    pub fn learn(&mut self, pod: &Pod) -> bool {
        let before = self.keys.len();
        self.keys.extend(pod.spec.affinity.watched_labels().cloned());
        self.keys.len() > before
    }

    pub fn signature(&self, pod: &Pod) -> PodSignature {
        let spec = &pod.spec;
        let is_unique = pod.status().nominated_node.is_some()
            || spec.resource_claims.iter().any(|claim| claim.resource_claim_name.is_empty())
            || spec.volumes.iter().any(|volume| volume.ephemeral.is_some());
        let mut requested = spec.all_containers().flat_map(|container| container.resources.requests.keys());
        let may_need_claims =
            pod.has_claims() || requested.any(|name| matches!(Resource::parse(name), Some(Resource::Scalar(_))));
        let is_read = |key: &Text| {
            let reads = |rule: &SpreadConstraint| {
                rule.match_label_keys.contains(key)
                    || rule.label_selector.iter().any(|own| own.keys().any(|own| own == key))
            };
            self.is_all
                || self.keys.contains(key)
                || spec.affinity.watched_labels().any(|own| own == key)
                || spec.topology_spread_constraints.iter().any(reads)
        };
        let labels = pod.labels.iter().filter(|(key, _)| is_read(key));
        PodSignature {
            namespace: pod.namespace().clone(),
            labels: labels.map(|(key, value)| (key.clone(), value.clone())).collect(),
            spec: FilteredSpec(spec.clone()),
            owner: pod.owner.clone().filter(|_| self.is_all),
            identity: is_unique.then(|| pod.key.clone()),
            said: pod.status().scheduled.as_ref().filter(|_| may_need_claims).map(|own| own.message.clone()),
        }
    }
}
