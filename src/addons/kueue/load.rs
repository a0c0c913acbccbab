//! Each ClusterQueue's use of its quota, and its holders.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::ledger::{Holding, Ledger};
use super::members;
use super::system::SYSTEM;
use super::tree::{NodeIndex, Pair, Usage, resource_named};
use crate::addons::queueing::{Cause, Held, Holder, Idleness, QueueLoad, QuotaUse};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::ADMITTED;
use crate::model::{Key, Kind, OrderedBy, Pod};

pub fn held(usage: &Usage) -> Vec<Held> {
    let held = |(pair, amount): (&Pair, &i64)| Held {
        flavor: Some(pair.flavor.clone()),
        resource: pair.resource.clone(),
        amount: *amount,
    };
    usage.iter().map(held).collect()
}

pub fn of(cluster: &Cluster, ledger: &Ledger, index: NodeIndex, unplaced: &HashMap<Key, Vec<Arc<Pod>>>) -> QueueLoad {
    let queue = &ledger.queues[index];
    let flavors = queue.object.spec.resource_groups.iter().flat_map(|group| &group.flavors);
    let quotas = flavors.flat_map(|flavor| {
        flavor.resources.iter().map(|own| {
            let pair = Pair { flavor: flavor.name.clone(), resource: resource_named(&own.name) };
            let account = ledger.tree.account(index, &pair);
            let most = ledger.tree.most(index, &pair) as f64;
            let Pair { flavor, resource } = pair;
            QuotaUse { flavor: Some(flavor), resource, used: account.used, nominal: account.nominal as f64, most }
        })
    });
    // Kueue doesn't say who borrows. Here it is those that came last, as they are also the first to be evicted.
    let mut later = Usage::new();
    let holder = |Holding { workload, usage, since }: &Holding| {
        let mut borrows = false;
        for (pair, amount) in usage {
            let (account, sum) = (ledger.tree.account(index, pair), later.entry(pair.clone()).or_default());
            borrows |= account.used - *sum > account.nominal;
            *sum = sum.saturating_add(*amount);
        }
        let pending = unplaced.get(&workload.metadata.key()).map(|pods| Idleness::PendingPods(pods.len()));
        Arc::new(Holder {
            job: members::job(cluster, workload),
            object: Some(members::reference(workload)),
            queue: Some(queue.name().clone()),
            held: held(usage),
            since: *since,
            priority: workload.spec.priority,
            borrows,
            idleness: if workload.is(ADMITTED) { pending } else { Some(Idleness::Check) },
        })
    };
    QueueLoad {
        system: SYSTEM,
        object: Kind::ClusterQueue.reference(&queue.object.metadata.key()),
        cohort: queue.object.spec.cohort_name.non_empty().cloned(),
        fault: queue.inactivity.clone().map(Cause::ClusterQueueInactive),
        quotas: quotas.collect(),
        holders: queue.holdings.iter().ordered_by(|holding| Reverse(holding.since)).map(holder).collect(),
    }
}
