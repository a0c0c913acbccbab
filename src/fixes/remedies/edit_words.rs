//! Words for a change to what a pod asks for, and for what it costs.

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::model::{Quantity, Resource, WhenUnsatisfiable, WorkloadId, visible};
use crate::simulation::{Amount, Edit, LabelChange, NodeRule, Relation, SpreadSetting, TermChange};
use crate::words;

pub fn label(change: &LabelChange) -> String {
    change.value.as_ref().map_or_else(|| change.key.to_string(), |value| format!("{}={}", change.key, visible(value)))
}

pub fn amount(amount: &Amount) -> String {
    let written = Resource::parse(&amount.resource)
        .map_or_else(|| amount.quantity.to_string(), |resource| words::quantity(&resource, amount.quantity));
    let container = amount.container.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    format!("the {} {}{container} to {written}", amount.resource, if amount.is_limit { "limit" } else { "request" })
}

pub fn change(edit: &Edit) -> String {
    let rule = |relation| if relation == Relation::Affinity { "pod affinity" } else { "anti-affinity" };
    let selection = |change: &LabelChange| match change.value {
        Some(_) => format!("select {}", label(change)),
        None => format!("drop the node selector on {}", change.key),
    };
    match edit {
        Edit::Resources(amounts) => format!("lower {}", words::list(amounts.iter().map(amount))),
        Edit::Tolerate(added) => format!("tolerate {}", words::list(added)),
        Edit::Untolerate(key) => format!("stop tolerating {key}"),
        Edit::Select(changes) => words::list(changes.iter().map(selection)),
        Edit::Label(change) => {
            format!("{} the label {}", if change.value.is_some() { "set" } else { "remove" }, label(change))
        }
        Edit::Affinity(NodeRule::Require(wanted)) => format!("have the node affinity ask for {wanted}"),
        Edit::Affinity(NodeRule::Drop(key)) => format!("drop the node affinity on {key}"),
        Edit::Affinity(NodeRule::DropAll) => "drop the required node affinity".to_owned(),
        Edit::Neighbours(relation, TermChange::Soften) => format!("make the {} a preference", rule(*relation)),
        Edit::Neighbours(relation, TermChange::Drop) => format!("drop the required {}", rule(*relation)),
        Edit::Neighbours(relation, TermChange::Over(key)) => {
            format!("apply the {} by {}", rule(*relation), words::domain(key))
        }
        Edit::Neighbours(relation, TermChange::Match(key, value)) => {
            format!("aim the {} at {key}={}", rule(*relation), visible(value))
        }
        Edit::Spread(key, settings) => format!("set {} on the {} spread", words::list(settings), words::domain(key)),
        Edit::Unspread(key) => format!("drop the {} spread", words::domain(key)),
        Edit::Priority(class) => format!("use PriorityClass {class}"),
        Edit::Scheduler(name) => format!("use {name}"),
        Edit::Pvc { from, to } => format!("mount PVC {to} in place of {from}"),
        Edit::DropHostPort(port) => format!("give up host port {port}"),
        Edit::Ungate => "remove the scheduling gates".to_owned(),
    }
}

pub fn cost(edit: &Edit, impact: Impact, target: &WorkloadId, cluster: &Cluster) -> Option<String> {
    Some(match edit {
        Edit::Resources(amounts) if impact > Impact::Correction => {
            return of_lower_request(amounts, impact, target, cluster);
        }
        Edit::Tolerate(added) if added.iter().any(|own| own.key.starts_with("node-role.kubernetes.io/")) => {
            "The pods may then compete with the control plane for its nodes.".to_owned()
        }
        Edit::Tolerate(added) => format!("The pods may then use any node with the taint {}.", words::list(added)),
        Edit::Select(changes) if changes.iter().all(|change| change.value.is_none()) => {
            "The pods are no longer kept to those nodes.".to_owned()
        }
        Edit::Affinity(NodeRule::Drop(_) | NodeRule::DropAll) => {
            "The pods are no longer kept to those nodes.".to_owned()
        }
        Edit::Label(change) => {
            format!("Services and policies that select on {} may no longer match the pods.", change.key)
        }
        Edit::Neighbours(Relation::AntiAffinity, TermChange::Soften | TermChange::Drop) => {
            "Pods that were kept apart may now fail together.".to_owned()
        }
        Edit::Neighbours(Relation::AntiAffinity, TermChange::Over(_)) => {
            "Replicas stay on different nodes, but may share a zone.".to_owned()
        }
        Edit::Neighbours(Relation::Affinity, TermChange::Soften | TermChange::Drop | TermChange::Over(_)) => {
            "The pods may run further from those that they asked to be near.".to_owned()
        }
        Edit::Spread(key, settings) => match settings.first()? {
            SpreadSetting::TopologyKey(_) | SpreadSetting::MatchLabelKey(_) => return None,
            SpreadSetting::When(WhenUnsatisfiable::ScheduleAnyway) => {
                format!("Nothing then stops all replicas from sharing one {}.", words::domain(key))
            }
            _ => format!("The replicas may end up less evenly spread by {}.", words::domain(key)),
        },
        Edit::Priority(_) => "The scheduler evicts pods of lower priority for it, now and from then on.".to_owned(),
        Edit::Scheduler(_) => "Whatever the other scheduler was to add, such as gang scheduling, is lost.".to_owned(),
        Edit::DropHostPort(port) => format!("The pods can no longer be reached on their nodes' port {port}."),
        Edit::Ungate => "This bypasses whatever set the gate, such as a queue or a quota.".to_owned(),
        _ => return None,
    })
}

fn of_lower_request(amounts: &[Amount], impact: Impact, target: &WorkloadId, cluster: &Cluster) -> Option<String> {
    let amount = amounts.first()?;
    let resource = Resource::parse(&amount.resource)?;
    let risk = match resource {
        _ if impact == Impact::Routine => "It goes back to what the running pods request",
        Resource::Cpu => "On a busy node it gets less cpu than it asked for",
        _ if amounts.iter().any(|amount| amount.is_limit) => "If it uses more than its limit, it is killed",
        _ => "If it uses more than that, it is among the first to be evicted",
    };
    let used = used(cluster, target, amount)
        .map(|used| format!("; a running replica uses {}", words::quantity(&resource, used)));
    Some(format!("{risk}{}.", used.unwrap_or_default()))
}

/// The most that the amount's container uses of its resource, in any of the workload's pods.
pub fn used(cluster: &Cluster, target: &WorkloadId, amount: &Amount) -> Option<Quantity> {
    let reports = cluster.pods_of(target).filter_map(|pod| cluster.objects().pod_metrics.get(&pod.key));
    let usages =
        reports.flat_map(|metrics| &metrics.containers).filter(|own| amount.container.as_ref() == Some(&own.name));
    usages.filter_map(|container| container.usage.get(&amount.resource)).max().copied()
}
