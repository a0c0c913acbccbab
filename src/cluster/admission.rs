//! What the API server does to a pod on its way in. Manifests and templates have yet to go through it.

use std::sync::Arc;

use super::snapshot::Cluster;
use crate::model::{
    Container, Effect, Feature, LimitRule, NOT_READY_TAINT, Operator, Pod, PodAffinity, PodSpec, PodTerm, Requirements,
    ResourceList, Text, Toleration, TolerationOperator, UNREACHABLE_TAINT, peak,
};

/// How long a pod that says nothing else stays on a node that is down.
const DEFAULT_TOLERATION_SECONDS: i64 = 300;
const BUILT_IN_PRIORITIES: [(&str, i32); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// The defaults that need no other object. A stored pod already has them.
pub fn default_pod(spec: &mut PodSpec) {
    let host_network = spec.host_network;
    spec.edit_containers(|container| {
        let resources = &mut container.resources;
        resources.limits = rounded(&resources.limits);
        resources.requests = rounded(&resources.requests).or(&resources.limits);
        for port in container.ports.iter_mut().filter(|port| host_network && port.host_port == 0) {
            port.host_port = port.container_port;
        }
    });
    if !spec.resources.limits.is_empty() {
        let summed = |name: &'static str| {
            let request = |container: &Container| container.resources.requests.get(name).copied();
            let total = || peak(spec, |container, _| request(container).unwrap_or_default()).amount;
            spec.all_containers().any(|container| request(container).is_some()).then(|| (Text::constant(name), total()))
        };
        let of_containers = ["cpu", "memory"].into_iter().filter_map(summed).collect();
        spec.resources.requests = spec.resources.requests.or(&of_containers).or(&spec.resources.limits);
    }
}

fn rounded(list: &ResourceList) -> ResourceList {
    if list.iter().all(|(_, amount)| amount.rounded_to_millis() == *amount) {
        return list.clone();
    }
    list.iter().map(|(name, amount)| (name.clone(), amount.rounded_to_millis())).collect()
}

impl Cluster {
    /// The pod as the API server would store it.
    pub fn admitted(&self, pod: &Pod) -> Pod {
        let mut spec = PodSpec::clone(&pod.spec);
        default_pod(&mut spec);
        for rule in self.container_limits(pod.namespace()) {
            let (limits, requests) = (rule.default_limits(), rule.default_requests());
            let mut has_filled_in = false;
            spec.edit_containers(|container| {
                let own = &container.resources;
                let filled = Requirements { limits: own.limits.or(&limits), requests: own.requests.or(&requests) };
                has_filled_in |= filled != *own;
                container.resources = filled;
            });
            spec.marks.by_limit_range |= has_filled_in;
        }
        self.resolve_priority(&mut spec);
        let mut tolerations = spec.tolerations.to_vec();
        if let Some(class) = self.objects().runtime_classes.named(&spec.runtime_class_name) {
            spec.overhead = class.overhead.pod_fixed.clone();
            spec.node_selector = spec.node_selector.or(&class.scheduling.node_selector);
            tolerations
                .extend(class.scheduling.tolerations.iter().filter(|added| !spec.tolerations.contains(added)).cloned());
        }
        for key in [NOT_READY_TAINT, UNREACHABLE_TAINT] {
            let covers = |own: &Toleration| {
                (own.key.is_empty() || own.key == key) && matches!(own.effect, Effect::Any | Effect::NoExecute)
            };
            if !tolerations.iter().any(covers) {
                let operator = TolerationOperator::Exists;
                let seconds = Some(DEFAULT_TOLERATION_SECONDS);
                tolerations.push(Toleration {
                    key: Text::constant(key),
                    operator,
                    value: Text::default(),
                    effect: Effect::NoExecute,
                    seconds,
                });
            }
        }
        spec.tolerations = tolerations.into();
        if self.features().has(Feature::AffinityLabelKeys) {
            let affinity = Arc::make_mut(&mut spec.affinity);
            merge_label_keys(&mut affinity.pod_affinity, pod);
            merge_label_keys(&mut affinity.pod_anti_affinity, pod);
        }
        Pod { spec: Arc::new(spec), ..pod.clone() }
    }

    /// Admits a pod again after a change.
    pub fn readmitted(&self, mut pod: Pod) -> Pod {
        unmerge_label_keys(Arc::make_mut(&mut pod.spec));
        self.admitted(&pod)
    }

    fn container_limits<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a LimitRule> {
        self.objects().limit_ranges.in_namespace(namespace).flat_map(|range| range.container_rules())
    }

    fn resolve_priority(&self, spec: &mut PodSpec) {
        let classes = &self.objects().priority_classes;
        let class = match spec.priority_class_name.non_empty() {
            Some(name) => classes.named(name),
            None => classes.iter().filter(|class| class.global_default).min_by_key(|class| class.value),
        };
        let built_in =
            BUILT_IN_PRIORITIES.iter().find(|(name, _)| spec.priority_class_name == *name).map(|(_, value)| *value);
        if let Some(class) = class.filter(|_| spec.priority.is_none()) {
            spec.priority_class_name = class.metadata.name.clone();
        }
        spec.priority = spec.priority.or(class.map(|class| class.value)).or(built_in);
        spec.preemption_policy = spec.preemption_policy.or(class.and_then(|class| class.preemption_policy));
    }
}

/// Writes `matchLabelKeys` and `mismatchLabelKeys` into the selectors. The scheduler reads only the result.
fn merge_label_keys(rules: &mut Arc<PodAffinity>, pod: &Pod) {
    let rules = Arc::make_mut(rules);
    for term in rules.required.iter_mut().chain(rules.preferred.iter_mut().map(|weighted| &mut weighted.term)) {
        if let PodTerm { label_selector: Some(selector), match_label_keys, mismatch_label_keys, .. } =
            Arc::make_mut(term)
        {
            selector.narrow_by_keys(match_label_keys, Operator::In, &pod.labels);
            selector.narrow_by_keys(mismatch_label_keys, Operator::NotIn, &pod.labels);
        }
    }
}

/// Takes out of the selectors what label keys wrote into them. The API server refuses a new pod that has both.
pub fn unmerge_label_keys(spec: &mut PodSpec) {
    for rule in &mut spec.topology_spread_constraints {
        if let Some(selector) = &mut rule.label_selector {
            selector.match_expressions.retain(|merged| !rule.match_label_keys.contains(&merged.key));
        }
    }
    let affinity = Arc::make_mut(&mut spec.affinity);
    for rules in [&mut affinity.pod_affinity, &mut affinity.pod_anti_affinity].map(Arc::make_mut) {
        for term in rules.required.iter_mut().chain(rules.preferred.iter_mut().map(|weighted| &mut weighted.term)) {
            let term = Arc::make_mut(term);
            let is_merged = |key: &Text| term.match_label_keys.contains(key) || term.mismatch_label_keys.contains(key);
            if let Some(selector) = &mut term.label_selector {
                selector.match_expressions.retain(|rule| !is_merged(&rule.key));
            }
        }
    }
}
