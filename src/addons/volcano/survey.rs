//! Where each of Volcano's gangs stands, and what each of its queues holds.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::cycle::{Account, Cycle, Verdict};
use super::gang::{self, Gang};
use super::outlook::Future;
use super::system::{self, Rules, SYSTEM, Sharing};
use crate::addons::autoscaling::Depth;
use crate::addons::queueing::placement::node_holders;
use crate::addons::queueing::{
    Bound, Cause, Doubt, Group, Held, Holder, Holders, Idleness, Outlook, Place, QueueLoad, QuotaUse, Survey,
};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::custom::pod_groups::Queue;
use crate::model::{Key, Kind, OrderedBy, Resource, Text};

pub fn survey(cluster: &Cluster, depth: Depth) -> Survey {
    let (rules, profiles) = (&Rules::of(cluster), &Profiles::default());
    let future = Future { rules, profiles };
    let today = Cycle::new(cluster, Gang::all(cluster), rules, profiles, depth);
    let queues = cluster.objects().queues.iter().map(|queue| load(queue, &today, rules));
    let queues = queues.filter(|load| load.object.name != "root" || !load.quotas.is_empty()).collect_vec();
    if !today.gangs.iter().any(Gang::waits) {
        return Survey { groups: Vec::new(), queues };
    }
    let end = future.settle(cluster, today.gangs.clone(), depth);
    let mut stuck =
        if depth == Depth::Reasons { future.of_stuck(&end.cluster, &end.gangs) } else { HashMap::default() };
    let down = system::controller(cluster).filter(|own| own.is_down()).map(|own| Cause::ControllerDown(own.id()));
    let mut finder = HolderFinder { cluster, gangs: &today.gangs, queues: &queues, known: HashMap::default() };

    let lost = (0..today.gangs.len()).filter(|index| !today.accounts.contains_key(&today.gangs[*index].queue));
    let mut groups = Vec::new();
    for line in today.accounts.values().map(|account| account.line.clone()).chain([lost.collect()]) {
        let line = line.into_iter().filter(|index| today.gangs[*index].waits()).collect_vec();
        let of = line.iter().filter(|index| !today.gangs[**index].has_started()).count();
        let mut positions = 1..;
        for index in line {
            let (gang, Verdict { causes, would_fit }) = (&today.gangs[index], end.verdicts[index].clone());
            let outlook = match stuck.remove(&gang.group.metadata.key()) {
                Some(outlook) => outlook,
                None if let Some(down) = &down => Outlook::Never(vec![down.clone()]),
                None if end.gangs[index].has_started() && (!gang.has_started() || causes.is_empty()) => {
                    Outlook::Next(Vec::new())
                }
                // A service that is short of replicas doesn't wait its turn.
                None if gang.is_service() => Outlook::Never(causes.clone()),
                None => Outlook::Turn,
            };
            let position = (!gang.has_started() && causes != [Cause::QueueMissing]).then(|| positions.next()).flatten();
            groups.push(Group {
                place: position.map(|position| Place { position, of, is_strict: false }),
                would_fit: (!gang.unplaced.is_empty())
                    .then_some(would_fit + end.gangs[index].placed.len() - gang.placed.len()),
                holders: finder.holders(&gang.queue, &causes),
                doubts: doubts(cluster, rules, gang),
                causes,
                outlook,
                ..group(gang)
            });
        }
    }
    Survey { groups, queues }
}

fn group(gang: &Gang) -> Group {
    let own = &gang.group;
    let said = own.status.conditions.iter().find(|condition| condition.kind == "Unschedulable" && !gang.has_started());
    Group {
        queue: Some(gang.queue.clone()),
        is_admitted: gang.has_started(),
        since: own.metadata.creation_timestamp,
        priority: gang.priority,
        size: gang.pod_count().max(own.spec.min_member),
        minimum: Some(own.spec.min_member),
        placed: gang.placed.len(),
        unplaced: gang.unplaced.clone(),
        said: said.map(|condition| condition.message.clone()),
        ..Group::new(SYSTEM, gang::reference(own), gang.job.clone())
    }
}

fn doubts(cluster: &Cluster, rules: &Rules, gang: &Gang) -> Vec<Doubt> {
    let spec = &gang.group.spec;
    let shares_gpus = gang.request.iter().any(|(resource, _)| resource.name().starts_with("volcano.sh/"));
    let features = [
        (spec.network_topology.is_some(), "its networkTopology"),
        (!spec.sub_group_policy.is_empty(), "its subGroupPolicy"),
        (shares_gpus, "the sharing of GPUs"),
    ];
    let features = features.into_iter().filter(|(is_used, _)| *is_used);
    let features = features.map(|(_, feature)| Doubt::NotModelled(Text::constant(feature)));
    let gaps = [Kind::PodGroup, Kind::Pod].into_iter().filter_map(|kind| Doubt::gap(cluster, kind));
    let unseen = (!cluster.coverage.caveats.is_empty()).then_some(Doubt::UnseenHolders);
    rules.doubts.iter().cloned().chain(features).chain(gaps).chain(unseen).collect()
}

fn load(queue: &Queue, cycle: &Cycle<'_>, rules: &Rules) -> QueueLoad {
    let account = cycle.accounts.get(&queue.metadata.name);
    let quotas = |account: &Account| {
        let nominal = if rules.sharing == Sharing::Proportion { &account.deserved } else { &account.cap };
        let quota = |(resource, most): (&Resource, f64)| QuotaUse {
            flavor: None,
            resource: resource.clone(),
            used: account.allocated.get(resource),
            nominal: nominal.get(resource),
            most,
        };
        let is_asked_for = |resource: &Resource| {
            let gangs = account.line.iter().map(|index| &cycle.gangs[*index]);
            gangs
                .flat_map(|gang| [&gang.request].into_iter().chain(&gang.min_resources))
                .any(|own| own.get(resource) > 0)
        };
        account.cap.iter().filter(|(own, _)| **own != Resource::Pods && is_asked_for(own)).map(quota).collect()
    };
    let gangs = account.iter().flat_map(|account| &account.line).map(|index| &cycle.gangs[*index]);
    QueueLoad {
        system: SYSTEM,
        object: Kind::Queue.reference(&queue.metadata.key()),
        cohort: None,
        fault: (!queue.is_open()).then_some(Cause::QueueClosed),
        quotas: account.map(quotas).unwrap_or_default(),
        holders: gangs.filter_map(holder).collect(),
    }
}

fn holder(gang: &Gang) -> Option<Arc<Holder>> {
    let mut amounts = gang.promise();
    amounts.raise_to(&gang.held);
    let amounts = amounts.iter().filter(|(resource, _)| *resource != Resource::Pods);
    let held = amounts.map(|(resource, amount)| Held { flavor: None, resource, amount }).collect_vec();
    (!held.is_empty()).then(|| {
        Arc::new(Holder {
            job: gang.job.clone(),
            object: Some(gang::reference(&gang.group)),
            queue: Some(gang.queue.clone()),
            held,
            since: gang
                .placed
                .iter()
                .filter_map(|pod| pod.placed.or(pod.started))
                .min()
                .or(gang.group.metadata.creation_timestamp),
            priority: gang.priority,
            borrows: false,
            idleness: gang.placed.is_empty().then_some(Idleness::Promised),
        })
    })
}

/// The resource, the one queue that matters if only one does, and whether promises count.
type Question = (Resource, Option<Text>, bool);

struct HolderFinder<'a> {
    cluster: &'a Cluster,
    gangs: &'a [Gang],
    queues: &'a [QueueLoad],
    known: HashMap<Question, Arc<Holders>>,
}

impl HolderFinder<'_> {
    fn holders(&mut self, queue: &Text, causes: &[Cause]) -> Arc<Holders> {
        let lacking =
            causes.iter().filter_map(|cause| Some((cause.resource()?, cause.shortfall().map(|own| own.bound))));
        let Some((resource, bound)) = lacking.ordered_by(|(resource, _)| !resource.is_extended()).next() else {
            return Arc::default();
        };
        let is_own = matches!(bound, Some(Bound::Capability | Bound::Share { is_capped: true }));
        let counts_promises = matches!(bound, Some(Bound::Capability | Bound::Overcommit));
        let Self { cluster, gangs, queues, known } = self;
        let find = |(resource, only, counts_promises): &Question| {
            let loads = queues.iter().filter(|load| only.as_ref().is_none_or(|name| load.object.name == *name));
            let own = loads.flat_map(|load| &load.holders).filter(|own| *counts_promises || own.idleness.is_none());
            let members: HashSet<&Key> = gangs.iter().flat_map(|gang| &gang.placed).map(|pod| &pod.key).collect();
            let others =
                if only.is_some() { Vec::new() } else { node_holders(cluster, resource, |key| members.contains(key)) };
            Arc::new(Holders::among(own.chain(&others), &[(None, resource.clone())]))
        };
        known.entry((resource.clone(), is_own.then(|| queue.clone()), counts_promises)).or_insert_with_key(find).clone()
    }
}
