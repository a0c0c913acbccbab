//! How much of the cluster each queue may have. Volcano works this out in floats, and stores it nowhere.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::custom::pod_groups::Queue;
use crate::model::{Resource, ResourceList, Resources};

/// What is left shrinks with each round, until a float no longer shows it.
const MAX_ROUNDS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amounts(BTreeMap<Resource, f64>);

impl Amounts {
    pub fn get(&self, resource: &Resource) -> f64 {
        self.0.get(resource).copied().unwrap_or(0.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Resource, f64)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }
}

impl From<&Resources> for Amounts {
    fn from(resources: &Resources) -> Self {
        Self(resources.iter().map(|(resource, amount)| (resource, amount as f64)).collect())
    }
}

/// A quota's keys, such as `count/pods`, stand beside the real ones, and pods are never counted.
pub fn counted(list: &ResourceList) -> Resources {
    let is_real = |name: &str| name != "pods" && !name.starts_with("count/") && !name.starts_with("limits.");
    Resources::from(list).iter().filter(|(resource, _)| is_real(resource.name())).collect()
}

/// What its capability allows, of what the other queues' guarantees leave.
pub fn cap(queue: &Queue, total: &Resources, all_guarantees: &Resources) -> Amounts {
    let guarantee = counted(&queue.spec.guarantee.resource);
    let of_resource = |(resource, room): (Resource, i64)| {
        let own = queue.spec.capability.get(resource.name()).map(|quantity| resource.amount_of(*quantity));
        let own = own.filter(|amount| *amount > 0 || !matches!(resource, Resource::Cpu | Resource::Memory));
        (resource, own.map_or(room, |own| own.min(room)) as f64)
    };
    Amounts(total.less(all_guarantees).plus(&guarantee).iter().map(of_resource).collect())
}

pub struct Claimant<'a> {
    pub queue: &'a Queue,
    pub cap: &'a Amounts,
    pub request: &'a Resources,
}

/// Hands the cluster out by weight, round after round, to the queues that can use more.
pub fn deserved(claimants: &[Claimant<'_>], total: &Resources) -> Vec<Amounts> {
    struct Share {
        weight: f64,
        /// For each resource: its guarantee, the most that it can get, and its request.
        bounds: Vec<[f64; 3]>,
        deserved: Vec<f64>,
        is_done: bool,
    }

    let requested = claimants.iter().flat_map(|claimant| claimant.request.iter());
    let resources = total.iter().chain(requested).map(|(resource, _)| resource).sorted().dedup().collect_vec();
    let share = |Claimant { queue, cap, request }: &Claimant<'_>| {
        let guarantee = counted(&queue.spec.guarantee.resource);
        let bounds = |own: &Resource| {
            let request = request.get(own) as f64;
            [guarantee.get(own) as f64, cap.get(own).min(request), request]
        };
        let weight = queue.spec.weight.unwrap_or(1).max(1) as f64;
        Share {
            weight,
            bounds: resources.iter().map(bounds).collect(),
            deserved: vec![0.0; resources.len()],
            is_done: false,
        }
    };
    let mut shares = claimants.iter().map(share).collect_vec();
    let mut remaining = resources.iter().map(|resource| total.get(resource) as f64).collect_vec();
    for _ in 0..MAX_ROUNDS {
        let weights: f64 = shares.iter().filter(|share| !share.is_done).map(|share| share.weight).sum();
        let before = remaining.clone();
        for share in shares.iter_mut().filter(|share| !share.is_done) {
            let old = share.deserved.clone();
            for (index, [guarantee, most, _]) in share.bounds.iter().enumerate() {
                share.deserved[index] =
                    (old[index] + before[index] * (share.weight / weights)).min(*most).max(*guarantee);
                remaining[index] -= share.deserved[index] - old[index];
            }
            let has_all = share.bounds.iter().zip(&share.deserved).all(|([.., request], deserved)| request <= deserved);
            share.is_done = has_all || share.deserved == old;
        }
        for amount in &mut remaining {
            *amount = amount.max(0.0);
        }
        if remaining == before {
            break;
        }
    }
    shares.into_iter().map(|share| Amounts(resources.iter().cloned().zip(share.deserved).collect())).collect()
}
