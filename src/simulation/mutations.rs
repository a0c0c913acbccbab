//! What a pod has and its template doesn't, and who set it on the pod's way in.

use std::fmt;
use std::sync::Arc;

use super::edit::{Amount, Edit, Relation};
use super::error::StepError;
use crate::addons::{Injector, injector_of, vpa};
use crate::cluster::Cluster;
use crate::model::{
    Container, ControllerType, Kind, NAMESPACE_SELECTOR_ANNOTATIONS, NodeSelector, Pod, PodAffinity, PodSpec,
    PodTemplate, Quantity, ResourceList, SpreadConstraint, Text,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Mutation {
    pub field: Field,
    pub by: Mutator,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Container { container: Container, is_init: bool },
    Amount(SetAmount),
    Selector { key: Text, value: Text },
    NodeAffinity(Option<NodeSelector>),
    AntiAffinity(Arc<PodAffinity>),
    Spread(Vec<SpreadConstraint>),
    Scheduler(Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetAmount {
    pub container: Text,
    pub is_limit: bool,
    pub resource: Text,
    /// In the pod, and in its template.
    pub actual: Option<Quantity>,
    pub written: Option<Quantity>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mutator {
    Vpa(Text),
    Injector(&'static Injector),
    /// `None` where no LimitRange in sight has that default.
    LimitRange(Option<Text>),
    RuntimeClass(Text),
    /// Its annotation with this key.
    Namespace(&'static str),
    Webhook,
}

impl fmt::Display for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vpa(name) => write!(f, "VerticalPodAutoscaler {name}"),
            Self::Injector(injector) => write!(f, "{}'s injector", injector.name),
            Self::LimitRange(Some(name)) => write!(f, "LimitRange {name}"),
            Self::LimitRange(None) => f.write_str("a LimitRange"),
            Self::RuntimeClass(name) => write!(f, "RuntimeClass {name}"),
            Self::Namespace(_) => f.write_str("the namespace's default node selector"),
            Self::Webhook => f.write_str("an admission webhook or policy"),
        }
    }
}

/// Where it can't be told whether the pod was made from today's template, only what is marked as another's is named.
pub fn mutations_of(cluster: &Cluster, pod: &Pod) -> Vec<Mutation> {
    let Some(origin) = cluster.origin_of(pod) else { return Vec::new() };
    let mut all = between(cluster, pod, origin.template);
    all.retain(|mutation| origin.is_certain || mutation.by != Mutator::Webhook);
    all
}

/// Given that the pod was made from that template.
pub fn between(cluster: &Cluster, pod: &Pod, template: &PodTemplate) -> Vec<Mutation> {
    let (own, written) = (&*pod.spec, &*template.spec);
    if written.containers.is_empty() || written.all_containers().any(|wanted| own.container(&wanted.name).is_none()) {
        return Vec::new();
    }
    let mut all = Vec::new();
    let containers = own.init_containers.iter().map(|init| (init, true));
    for (container, is_init) in containers.chain(own.containers.iter().map(|container| (container, false))) {
        if let Some(written) = written.container(&container.name) {
            all.extend(amounts(container, written).map(|amount| amount.attributed(cluster, pod)));
        } else {
            let by = injector_of(&container.name).map_or(Mutator::Webhook, Mutator::Injector);
            all.push(Mutation { field: Field::Container { container: container.clone(), is_init }, by });
        }
    }
    for (key, value) in own.node_selector.iter().filter(|(key, value)| written.node_selector.get(key) != Some(value)) {
        let field = Field::Selector { key: key.clone(), value: value.clone() };
        all.push(Mutation { field, by: setter_of_selector(cluster, pod, key) });
    }
    all.extend(rules(pod, written).map(|field| Mutation { field, by: Mutator::Webhook }));
    all
}

fn amounts<'a>(own: &'a Container, written: &'a Container) -> impl Iterator<Item = SetAmount> + 'a {
    let requests = written.resources.requests.or(&written.resources.limits);
    let lists =
        [(false, &own.resources.requests, requests), (true, &own.resources.limits, written.resources.limits.clone())];
    lists.into_iter().flat_map(|(is_limit, actual, written): (bool, &ResourceList, ResourceList)| {
        let amount = |resource: &Text| SetAmount {
            container: own.name.clone(),
            is_limit,
            resource: resource.clone(),
            actual: actual.get(resource).copied(),
            written: written.get(resource).map(|amount| amount.rounded_to_millis()),
        };
        actual.or(&written).keys().map(amount).filter(|amount| amount.actual != amount.written).collect::<Vec<_>>()
    })
}

fn rules(pod: &Pod, written: &PodSpec) -> impl Iterator<Item = Field> {
    let own = &pod.spec;
    let (affinity, anti_affinity) = (&own.affinity.node.required, &own.affinity.pod_anti_affinity);
    // A DaemonSet's controller pins each pod by its node affinity.
    let has_other_affinity =
        *affinity != written.affinity.node.required && !pod.is_managed_by(ControllerType::DaemonSet);
    let has_more_terms = anti_affinity.required.len() > written.affinity.pod_anti_affinity.required.len();
    let has_more_spreads = own.topology_spread_constraints.len() > written.topology_spread_constraints.len();
    let fields = [
        has_other_affinity.then(|| Field::NodeAffinity(affinity.clone())),
        has_more_terms.then(|| Field::AntiAffinity(anti_affinity.clone())),
        has_more_spreads.then(|| Field::Spread(own.topology_spread_constraints.clone())),
        (own.scheduler() != written.scheduler()).then(|| Field::Scheduler(own.scheduler_name.clone())),
    ];
    fields.into_iter().flatten()
}

impl SetAmount {
    fn attributed(self, cluster: &Cluster, pod: &Pod) -> Mutation {
        let range = cluster.objects().limit_ranges.in_namespace(pod.namespace()).find(|range| {
            range.container_rules().any(|rule| {
                let defaults = if self.is_limit { rule.default_limits() } else { rule.default_requests() };
                defaults.get(&self.resource).copied() == self.actual
            })
        });
        let range = range.filter(|_| self.written.is_none());
        let vpa = vpa::name_for(cluster, pod).filter(|_| matches!(self.resource.as_str(), "cpu" | "memory"));
        let by = match (range, vpa) {
            (Some(range), _) => Mutator::LimitRange(Some(range.metadata.name.clone())),
            (None, Some(name)) => Mutator::Vpa(name),
            (None, None) if self.written.is_none() && pod.spec.marks.by_limit_range => Mutator::LimitRange(None),
            (None, None) => Mutator::Webhook,
        };
        Mutation { field: Field::Amount(self), by }
    }

    fn force(&self, spec: &mut PodSpec, is_default: bool) {
        spec.edit_containers(|container| {
            let resources = &mut container.resources;
            let list = if self.is_limit { &mut resources.limits } else { &mut resources.requests };
            if container.name == self.container && !(is_default && list.has(&self.resource)) {
                *list = match self.actual {
                    Some(amount) => list.with(self.resource.clone(), amount),
                    None => list.without(&self.resource),
                };
            }
        });
    }
}

fn setter_of_selector(cluster: &Cluster, pod: &Pod, key: &Text) -> Mutator {
    let objects = cluster.objects();
    let class = objects.runtime_classes.named(&pod.spec.runtime_class_name);
    if let Some(class) = class.filter(|class| class.scheduling.node_selector.has(key)) {
        return Mutator::RuntimeClass(class.metadata.name.clone());
    }
    let namespace = objects.namespaces.named(pod.namespace());
    let names_key = |annotation: &&str| {
        let selector = namespace.and_then(|namespace| namespace.metadata.annotation(annotation));
        selector.is_some_and(|pairs| pairs.split(',').any(|pair| pair.split('=').next().map(str::trim) == Some(key)))
    };
    NAMESPACE_SELECTOR_ANNOTATIONS.into_iter().find(names_key).map_or(Mutator::Webhook, Mutator::Namespace)
}

impl Mutation {
    /// Whether the edit is to the field that it has set in a pod with this spec.
    pub fn is_changed_by(&self, edit: &Edit, spec: &PodSpec) -> bool {
        let is_to = |amount: &Amount, name: &Text| {
            amount.container.as_ref().or(spec.containers.first().map(|first| &first.name)) == Some(name)
        };
        match (&self.field, edit) {
            (Field::Container { container, .. }, Edit::Resources(amounts)) => {
                amounts.iter().any(|amount| is_to(amount, &container.name))
            }
            (Field::Amount(own), Edit::Resources(amounts)) => amounts.iter().any(|amount| {
                is_to(amount, &own.container) && (&amount.resource, amount.is_limit) == (&own.resource, own.is_limit)
            }),
            (Field::Selector { key, .. }, Edit::Select(changes)) => changes.iter().any(|change| change.key == *key),
            (Field::NodeAffinity(_), Edit::Affinity(_))
            | (Field::AntiAffinity(_), Edit::Neighbours(Relation::AntiAffinity, _))
            | (Field::Spread(_), Edit::Spread(..) | Edit::Unspread(_))
            | (Field::Scheduler(_), Edit::Scheduler(_)) => true,
            _ => false,
        }
    }

    /// Whether its mutator will have the last word on the next pod too, whatever the template says.
    pub fn overrides(&self, cluster: &Cluster, pod: &Pod) -> bool {
        match &self.by {
            Mutator::Vpa(name) => vpa::find(cluster, pod, name).is_none_or(|vpa| vpa::is_on(vpa)),
            Mutator::LimitRange(_) => false,
            _ => true,
        }
    }

    /// Does to a new pod what was done to the earlier one, unless admission has seen to that already.
    fn repeat(&self, cluster: &Cluster, pod: &mut Pod) {
        let is_unseen_default =
            self.by == Mutator::LimitRange(None) && cluster.coverage.gap(Kind::LimitRange).is_some();
        if matches!(self.by, Mutator::RuntimeClass(_)) || !(is_unseen_default || self.overrides(cluster, pod)) {
            return;
        }
        let spec = Arc::make_mut(&mut pod.spec);
        match &self.field {
            Field::Container { container, .. } if spec.container(&container.name).is_some() => {}
            Field::Container { container, is_init } => {
                let list = if *is_init { &mut spec.init_containers } else { &mut spec.containers };
                *list = list.iter().chain([container]).cloned().collect();
            }
            Field::Amount(amount) => amount.force(spec, is_unseen_default),
            Field::Selector { key, value } => spec.node_selector = spec.node_selector.with(key.clone(), value.clone()),
            Field::NodeAffinity(required) => Arc::make_mut(&mut spec.affinity).node.required.clone_from(required),
            Field::AntiAffinity(rules) => Arc::make_mut(&mut spec.affinity).pod_anti_affinity = rules.clone(),
            Field::Spread(rules) => spec.topology_spread_constraints.clone_from(rules),
            Field::Scheduler(name) => spec.scheduler_name = name.clone(),
        }
    }
}

/// A pod like `pod`, which was made from `template`, as admission would let it in now, after the edit.
pub fn remade(cluster: &Cluster, pod: &Pod, template: &PodTemplate, edit: Option<&Edit>) -> Result<Pod, StepError> {
    let mutations = between(cluster, pod, template);
    let mut next = pod.clone();
    take_back_defaults(cluster, Arc::make_mut(&mut next.spec), &template.spec);
    if let Some(edit) = edit {
        edit.apply(&mut next.labels, &mut next.spec)?;
    }
    let mut next = mutated_like(cluster, cluster.readmitted(next), &mutations);
    // Replicas are placed much faster while they share one spec.
    if next.spec == pod.spec {
        next.spec = pod.spec.clone();
    }
    Ok(next)
}

pub fn mutated_like(cluster: &Cluster, mut pod: Pod, mutations: &[Mutation]) -> Pod {
    for mutation in mutations {
        mutation.repeat(cluster, &mut pod);
    }
    pod
}

/// Undoes what LimitRanges and PriorityClasses gave the pod, since they may have changed or gone.
fn take_back_defaults(cluster: &Cluster, spec: &mut PodSpec, written: &PodSpec) {
    spec.edit_containers(|container| {
        if let Some(written) = written.container(&container.name) {
            container.resources = written.resources.clone();
        }
    });
    let classes = &cluster.objects().priority_classes;
    if cluster.coverage.gap(Kind::PriorityClass).is_some() || written.priority.is_some() {
        return;
    }
    let was_default = classes.named(&spec.priority_class_name).is_none_or(|class| class.global_default);
    if !spec.priority_class_name.is_empty() || classes.iter().any(|class| class.global_default) {
        spec.priority = None;
        spec.preemption_policy = written.preemption_policy;
    }
    if was_default && !spec.priority_class_name.starts_with("system-") {
        spec.priority_class_name = written.priority_class_name.clone();
    }
}
