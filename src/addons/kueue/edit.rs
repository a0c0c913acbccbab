//! Edits of Kueue's queues and Workloads.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::members;
use super::system::QUEUE_LABEL;
use super::tree::resource_named;
use crate::addons::queueing::{Amendment, GroupEdit, QueueEdit, QuotaField, Rewrite};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{
    ClusterQueue, ClusterQueueSpec, FlavorQuotas, LocalQueue, QueuedWorkload, ResourceQuota, StopPolicy,
};
use crate::model::{Kind, Object, Quantity, Resource, Text, WorkloadKind};
use crate::words;

pub fn local_queue(queue: &LocalQueue, edit: &QueueEdit) -> Result<Amendment, String> {
    let mut after = queue.clone();
    after.spec.stop_policy = match edit {
        QueueEdit::Open => StopPolicy::None,
        QueueEdit::Hold => StopPolicy::Hold,
        _ => {
            return Err(format!(
                "a LocalQueue can only be opened or held; its quota is {}'s",
                queue.spec.cluster_queue
            ));
        }
    };
    let object = Kind::LocalQueue.reference(&queue.metadata.key());
    let rewrite = Rewrite::of_spec(object, "stopPolicy", [queue, &after].map(|own| json!(own.spec.stop_policy)));
    Ok(Amendment { objects: vec![Object::LocalQueue(Arc::new(after))], rewrite: Ok(rewrite) })
}

pub fn cluster_queue(queue: &ClusterQueue, edit: &QueueEdit) -> Result<Amendment, String> {
    let mut after = queue.clone();
    let spec = &mut after.spec;
    match edit {
        QueueEdit::Quota { field, flavor, resource, amount } => {
            let has_cohort = !spec.cohort_name.is_empty();
            let quota = quota_mut(spec, flavor.as_ref(), resource)?;
            match field {
                QuotaField::Nominal => quota.nominal_quota = amount.unwrap_or_default(),
                QuotaField::BorrowingLimit | QuotaField::LendingLimit if !has_cohort => {
                    return Err("a queue that is in no cohort neither borrows nor lends".to_owned());
                }
                QuotaField::BorrowingLimit => quota.borrowing_limit = *amount,
                QuotaField::LendingLimit => quota.lending_limit = *amount,
                QuotaField::Capability | QuotaField::Guarantee => {
                    return Err(format!("a ClusterQueue has no {}, but a quota", field.word()));
                }
            }
        }
        QueueEdit::Strategy(strategy) => spec.queueing_strategy = *strategy,
        QueueEdit::Preempt(policy) => spec.preemption.within_cluster_queue = *policy,
        QueueEdit::Reclaim(policy) => spec.preemption.reclaim_within_cohort = *policy,
        QueueEdit::Open => spec.stop_policy = StopPolicy::None,
        QueueEdit::Hold => spec.stop_policy = StopPolicy::Hold,
        QueueEdit::Weight(_) => {
            return Err("a ClusterQueue's weight is for fair sharing, which is not modelled".to_owned());
        }
    }
    let object = Kind::ClusterQueue.reference(&queue.metadata.key());
    let rewrite = Rewrite { object, before: manifest(&queue.spec), after: manifest(&after.spec) };
    Ok(Amendment { objects: vec![Object::ClusterQueue(Arc::new(after))], rewrite: Ok(rewrite) })
}

pub fn setting(queue: &ClusterQueue, edit: &QueueEdit) -> Option<i64> {
    let QueueEdit::Quota { field, flavor, resource, .. } = edit else { return None };
    let mut spec = queue.spec.clone();
    let quota = quota_mut(&mut spec, flavor.as_ref(), resource).ok()?;
    let amount = match field {
        QuotaField::Nominal => Some(quota.nominal_quota),
        QuotaField::BorrowingLimit => quota.borrowing_limit,
        QuotaField::LendingLimit => quota.lending_limit,
        QuotaField::Capability | QuotaField::Guarantee => None,
    };
    amount.map(|amount| resource.amount_of(amount))
}

fn quota_mut<'a>(
    spec: &'a mut ClusterQueueSpec,
    flavor: Option<&Text>,
    resource: &Resource,
) -> Result<&'a mut ResourceQuota, String> {
    let flavors = spec.resource_groups.iter_mut().flat_map(|group| &mut group.flavors);
    let of_flavor = |own: &'a mut FlavorQuotas| {
        Some((&own.name, own.resources.iter_mut().find(|quota| quota.name == resource.name())?))
    };
    let all = flavors.filter_map(of_flavor).collect_vec();
    let names = words::list(all.iter().map(|(name, _)| format!("{name}:{resource}")));
    let meant = all.into_iter().filter(|(name, _)| flavor.is_none_or(|flavor| flavor == *name)).exactly_one();
    meant.map(|(_, quota)| quota).map_err(|_| {
        if names.is_empty() { format!("the queue has no quota for {resource}") } else { format!("name one of {names}") }
    })
}

/// The parts that an edit can change, by names that both versions of the API have.
fn manifest(spec: &ClusterQueueSpec) -> Value {
    let quota = |own: &ResourceQuota| {
        let written = |amount: Quantity| words::quantity(&resource_named(&own.name), amount);
        json!({
            "name": own.name,
            "nominalQuota": written(own.nominal_quota),
            "borrowingLimit": own.borrowing_limit.map(written),
            "lendingLimit": own.lending_limit.map(written),
        })
    };
    let flavor =
        |own: &FlavorQuotas| json!({ "name": own.name, "resources": own.resources.iter().map(quota).collect_vec() });
    let groups =
        spec.resource_groups.iter().map(|own| json!({ "flavors": own.flavors.iter().map(flavor).collect_vec() }));
    json!({ "spec": {
        "resourceGroups": groups.collect_vec(),
        "queueingStrategy": spec.queueing_strategy,
        "stopPolicy": spec.stop_policy,
        "preemption": {
            "withinClusterQueue": spec.preemption.within_cluster_queue,
            "reclaimWithinCohort": spec.preemption.reclaim_within_cohort,
        },
    } })
}

pub fn workload(cluster: &Cluster, workload: &QueuedWorkload, edit: &GroupEdit) -> Result<Amendment, String> {
    let mut after = workload.clone();
    let own = |field, values| Ok(Rewrite::of_spec(members::reference(workload), field, values));
    let owner = members::owner(workload).filter(|owner| !owner.is_pod() && !owner.kind.rolls());
    let mut job = owner.as_ref().filter(|id| id.kind == WorkloadKind::Job).and_then(|id| cluster.workload(id)).cloned();
    let rewrite = match edit {
        GroupEdit::Activate | GroupEdit::Deactivate => {
            after.spec.active = Some(*edit == GroupEdit::Activate);
            after.status.requeue_state = None;
            own("active", [workload.is_active().into(), after.is_active().into()])
        }
        GroupEdit::Priority(priority) => {
            after.spec.priority = *priority;
            own("priority", [workload.spec.priority.into(), (*priority).into()])
        }
        _ if workload.status.admission.is_some() => return Err("it has its quota already".to_owned()),
        GroupEdit::Queue(name) => {
            after.spec.queue_name = name.clone();
            if let Some(job) = job.as_mut().map(Arc::make_mut) {
                job.metadata.labels = job.metadata.labels.with(Text::constant(QUEUE_LABEL), name.clone());
            }
            let old = owner.as_ref().and_then(|id| cluster.metadata_of(id)).map(|own| own.labels.get(QUEUE_LABEL));
            let labelled = |queue: Option<&Text>| json!({ "metadata": { "labels": { QUEUE_LABEL: queue } } });
            let before = labelled(old.unwrap_or(Some(&workload.spec.queue_name)));
            let rewrite = |id| Rewrite { object: cluster.reference_to(id), before, after: labelled(Some(name)) };
            owner.as_ref().map(rewrite).ok_or_else(|| format!("a pod's {QUEUE_LABEL} is fixed, so make the pods anew"))
        }
        GroupEdit::Size(size) => {
            let [pod_set] = &mut after.spec.pod_sets[..] else { return Err("it has pods of several sorts".to_owned()) };
            let (Some(id), Some(job)) = (&owner, job.as_mut().map(Arc::make_mut)) else {
                return Err("only a Job can run with fewer pods at once".to_owned());
            };
            pod_set.count = Some(*size);
            after.status.resource_requests.clear();
            let before = std::mem::replace(&mut job.spec.parallelism, (*size).try_into().ok());
            Ok(Rewrite::of_spec(cluster.reference_to(id), "parallelism", [before.into(), (*size).into()]))
        }
    };
    let objects = job.map(Object::Job).into_iter().chain([Object::QueuedWorkload(Arc::new(after))]).collect();
    Ok(Amendment { objects, rewrite })
}
