//! The containers that admission will add to a new template's pods, as the pods that run already show.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::mutations::{Field, Mutation, Mutator, mutations_of};
use crate::addons::{INJECTORS, Injector, injector_of};
use crate::cluster::Cluster;
use crate::model::{Container, Pod, PodTemplate, Requirements, Text};

/// The newest tell best how injection is set up today.
const MAX_WITNESSES: usize = 20;

/// A running pod, with its template where that is in sight.
struct Witness {
    template: PodTemplate,
    added: Vec<Mutation>,
}

impl Witness {
    fn of(cluster: &Cluster, pod: &Pod) -> Self {
        if let Some(origin) = cluster.origin_of(pod) {
            let mut added = mutations_of(cluster, pod);
            added.retain(|own| matches!(own.field, Field::Container { .. }));
            return Self { template: origin.template.clone(), added };
        }
        // A gateway's one container has a sidecar's name.
        let has_app = pod.spec.containers.iter().any(|own| injector_of(&own.name).is_none());
        let all = pod
            .spec
            .init_containers
            .iter()
            .map(|own| (own, true))
            .chain(pod.spec.containers.iter().map(|own| (own, false)));
        let added = all.filter(|_| has_app).filter_map(|(container, is_init)| {
            let by = Mutator::Injector(injector_of(&container.name)?);
            Some(Mutation { field: Field::Container { container: container.clone(), is_init }, by })
        });
        Self { template: PodTemplate::of(pod), added: added.collect() }
    }

    fn added_by(&self, injector: &'static Injector) -> impl Iterator<Item = &Mutation> {
        self.added.iter().filter(move |own| own.by == Mutator::Injector(injector))
    }
}

pub fn container(mutation: &Mutation) -> Option<&Container> {
    if let Field::Container { container, .. } = &mutation.field { Some(container) } else { None }
}

fn witnesses<'a>(cluster: &Cluster, pods: impl Iterator<Item = &'a Arc<Pod>>) -> Vec<Witness> {
    let examples = pods.filter(|pod| pod.created.is_some() || pod.ready).filter(|pod| !pod.is_mirror());
    let examples = examples.dedup_by(|a, b| a.owner.is_some() && a.owner == b.owner);
    examples
        .k_smallest_by_key(MAX_WITNESSES, |pod| (Reverse(pod.created), &pod.key))
        .map(|pod| Witness::of(cluster, pod))
        .collect()
}

pub fn sidecars(cluster: &Cluster, namespace: &Text, template: &PodTemplate) -> Vec<Mutation> {
    let neighbours = witnesses(cluster, cluster.objects().pods.in_namespace(namespace));
    let known = INJECTORS.iter().flat_map(|injector| of_injector(cluster, injector, template, &neighbours));
    // Of any other webhook there is only the evidence that it spares no workload.
    let everywhere = |own: &&Mutation| {
        let is_alike = |other: &Mutation| container(other).map(|own| &own.name) == container(own).map(|own| &own.name);
        own.by == Mutator::Webhook
            && neighbours.len() > 1
            && neighbours.iter().all(|witness| witness.added.iter().any(is_alike))
    };
    let others = neighbours.first().into_iter().flat_map(|first| &first.added).filter(everywhere).cloned();
    known
        .chain(others)
        .filter(|own| container(own).is_some_and(|own| template.spec.container(&own.name).is_none()))
        .collect()
}

fn of_injector(
    cluster: &Cluster,
    injector: &'static Injector,
    template: &PodTemplate,
    neighbours: &[Witness],
) -> Vec<Mutation> {
    let has_it = |witness: &&Witness| witness.added_by(injector).next().is_some();
    let is_wanted = injector.is_wanted_by(template).unwrap_or_else(|| {
        let silent = || neighbours.iter().filter(|own| injector.is_wanted_by(&own.template).is_none());
        injector.takes_namespaces && silent().filter(has_it).count() * 2 >= silent().count().max(1)
    });
    if !is_wanted {
        return Vec::new();
    }
    let far = if neighbours.iter().any(|own| has_it(&own)) {
        Vec::new()
    } else {
        witnesses(cluster, cluster.objects().pods.iter().filter(|pod| pod.spec.container(injector.container).is_some()))
    };
    let is_resized = |witness: &&Witness| {
        injector.amounts.iter().any(|key| witness.template.metadata.annotations.get(key).is_some())
    };
    let model = neighbours.iter().chain(&far).filter(has_it).min_by_key(is_resized);
    model.into_iter().flat_map(|own| own.added_by(injector)).map(|own| sized(own.clone(), injector, template)).collect()
}

/// With the amounts that the template's annotations give it.
fn sized(mut mutation: Mutation, injector: &Injector, template: &PodTemplate) -> Mutation {
    let amounts = injector.amounts.map(|key| template.metadata.annotations.get(key)?.parse().ok());
    if let Field::Container { container, .. } = &mut mutation.field
        && container.name == injector.container
        && amounts.iter().any(Option::is_some)
    {
        let resources = &mut container.resources;
        if injector.sets_all_at_once {
            *resources = Requirements::default();
        }
        for ((is_limit, resource), amount) in
            [false, true].into_iter().cartesian_product(["cpu", "memory"]).zip(amounts)
        {
            let list = if is_limit { &mut resources.limits } else { &mut resources.requests };
            *list = amount.map_or_else(|| list.clone(), |amount| list.with(Text::constant(resource), amount));
        }
        resources.requests = resources.requests.or(&resources.limits);
    }
    mutation
}

/// Whether two templates ask for other sidecars, or for other sizes of them.
pub fn differ(a: &PodTemplate, b: &PodTemplate) -> bool {
    let asks = |injector: &Injector, own: &PodTemplate| {
        (injector.is_wanted_by(own), injector.amounts.map(|key| own.metadata.annotations.get(key).cloned()))
    };
    INJECTORS.iter().any(|injector| asks(injector, a) != asks(injector, b))
}
