//! Usage, as `metrics.k8s.io` reports it.

use super::macros::api_structs;
use super::meta::{Meta, Time};
use super::quantity::Quantity;
use super::resources::{Resource, ResourceList, Resources};
use super::text::Text;

api_structs! {
    pub struct NodeMetrics {
        pub metadata: Meta,
        pub timestamp: Option<Time>,
        pub usage: ResourceList,
    }

    pub struct PodMetrics {
        pub metadata: Meta,
        pub timestamp: Option<Time>,
        pub containers: Vec<ContainerMetrics>,
    }

    pub struct ContainerMetrics {
        pub name: Text,
        pub usage: ResourceList,
    }
}

impl PodMetrics {
    pub fn usage(&self) -> Resources {
        let total = |resource: Resource| {
            let amounts = self.containers.iter().filter_map(|container| container.usage.get(resource.name()));
            let amount = resource.amount_of(amounts.copied().fold(Quantity::ZERO, Quantity::plus));
            (resource, amount)
        };
        [Resource::Cpu, Resource::Memory].into_iter().map(total).collect()
    }
}
