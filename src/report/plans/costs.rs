//! What a fix costs, besides getting the pods running.

use std::sync::Arc;

use itertools::Itertools;

use crate::cluster::Cluster;
use crate::fixes::{Fix, Impact, Remedy};
use crate::model::{Key, Pod, Resource, WhenUnsatisfiable, WorkloadId, WorkloadKind};
use crate::simulation::{Amount, Edit, NodeRule, Relation, RolloutSetting, SpreadSetting, TermChange};
use crate::words::{self, agree, count};

/// Each is a sentence.
pub fn side_effects(fix: &Fix, cluster: &Cluster) -> Vec<String> {
    let outcome = &fix.outcome;
    let mut all = fix.remedies.iter().flat_map(|remedy| of_remedy(remedy, fix.impact, cluster)).collect_vec();
    all.extend(outcome.broken_budgets.iter().map(|budget| format!("Breaks disruption budget {budget} on the way.")));
    let is_moved = |key: &Key| {
        fix.remedies
            .iter()
            .any(|remedy| matches!(remedy, Remedy::Move { pods, .. } if pods.iter().any(|pod| pod.key == *key)))
    };
    let restarts = outcome.restarted + outcome.moved.iter().filter(|pair| !is_moved(&pair.before.key)).count();
    if restarts > 0 {
        all.push(format!("{} {}.", count(restarts, "running pod"), agree(restarts, "is replaced", "are replaced")));
    }
    let edited = fix.remedies.iter().filter_map(|remedy| match remedy {
        Remedy::Edit { target, .. } | Remedy::Strategy { target, .. } | Remedy::Scale { target, .. } => Some(target),
        _ => None,
    });
    all.extend(edited.filter_map(|target| managed(target, cluster)));
    all.into_iter().unique().collect()
}

fn managed(target: &WorkloadId, cluster: &Cluster) -> Option<String> {
    let metadata = &cluster.workload(target)?.metadata;
    let by_owner = metadata.controller().map(|owner| format!("{} {}", owner.kind, owner.name));
    let manager = by_owner.or_else(|| metadata.labels.get("app.kubernetes.io/managed-by").map(ToString::to_string))?;
    Some(format!("{manager} manages {} and may undo this: change it there too.", target.local_name()))
}

fn of_remedy(remedy: &Remedy, impact: Impact, cluster: &Cluster) -> Vec<String> {
    let effect = match remedy {
        Remedy::Edit { target, edits } => {
            let anew = (target.kind == WorkloadKind::Job)
                .then(|| "A Job's template is fixed, so the Job is made anew and starts over.".to_owned());
            return edits.iter().filter_map(|edit| of_edit(edit, impact, target, cluster)).chain(anew).collect();
        }
        Remedy::Strategy { target, settings } => {
            let replicas = cluster.workload(target).map(|workload| workload.wanted(&target.kind));
            match settings.first() {
                Some(RolloutSetting::MaxUnavailable(most)) if most.parse::<usize>().ok() < replicas => {
                    format!(
                        "In this and later rollouts, up to {most} of {} may be down.",
                        count(replicas.unwrap_or(0), "replica")
                    )
                }
                _ => format!("{} is down during this and later rollouts.", target.local_name()),
            }
        }
        Remedy::Scale { .. } => "The waiting pods are given up, not placed.".to_owned(),
        Remedy::Move { pods, .. } => {
            let of_pod = |pod: &Arc<Pod>| {
                let owner = cluster.workload_of(pod);
                let restart = match cluster.pods_of(&owner).filter(|other| other.ready).count() {
                    0 | 1 => format!("{owner} has no other ready pod, so it is down until the replacement starts."),
                    ready => format!("{owner} runs with {} of {ready} pods until the replacement starts.", ready - 1),
                };
                let scratch = pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some());
                [restart].into_iter().chain(scratch.then(|| format!("{} loses what is in its emptyDir.", pod.name())))
            };
            return pods.iter().flat_map(of_pod).collect();
        }
        Remedy::ForceDelete(_) => {
            "If its containers are in fact still running, they run on beside the new pod.".to_owned()
        }
        Remedy::Uncordon(nodes) => {
            format!("Check that the work for which {} cordoned is done.", agree(nodes.len(), "it was", "they were"))
        }
        Remedy::Untaint { node, .. } => format!("Any pod can land on {node} from then on."),
        Remedy::LabelNode { node, change } => {
            match cluster.node(node).and_then(|info| info.labels().get(&change.key)) {
                Some(old) => format!("Pods that select {}={old} lose this node.", change.key),
                None => "The node attracts every pod that selects this label, and a replacement node won't have it."
                    .to_owned(),
            }
        }
        Remedy::AddNodes { count: nodes, .. } => format!("{} to pay for.", count(*nodes, "more node")),
        Remedy::ClaimClass { claims, .. } if claims.iter().any(|claim| claim.spec.storage_class_name.is_some()) => {
            "A class can't be changed, so the claim is made anew. It has no volume yet, so no data is lost.".to_owned()
        }
        Remedy::DefaultClass(class) => format!("Every claim in the cluster that names no class gets {class}."),
        Remedy::CopyClass { from, to } => format!("Every claim that names {to} gets storage like {from}."),
        Remedy::CreateClaim { size, .. } => {
            format!("The volume starts empty, and {size} is a placeholder: put in the size that you need.")
        }
        Remedy::ReuseVolume(_) => "The pod gets whatever data the volume still holds.".to_owned(),
        Remedy::ReplaceClaim { claim, .. } => {
            format!("DATA LOSS: the pod starts with an empty volume, without what is on {}.", claim.spec.volume_name)
        }
        Remedy::Retry { .. }
        | Remedy::Heal { .. }
        | Remedy::Advertise { .. }
        | Remedy::RestoreNode { .. }
        | Remedy::ClaimClass { .. } => {
            return Vec::new();
        }
    };
    vec![effect]
}

fn of_edit(edit: &Edit, impact: Impact, target: &WorkloadId, cluster: &Cluster) -> Option<String> {
    Some(match edit {
        Edit::Resources(amounts) if impact > Impact::Correction => return of_lower_request(amounts, target, cluster),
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

fn of_lower_request(amounts: &[Amount], target: &WorkloadId, cluster: &Cluster) -> Option<String> {
    let amount = amounts.first()?;
    let resource = Resource::parse(&amount.resource)?;
    let reports = cluster.pods_of(target).filter_map(|pod| cluster.objects().pod_metrics.get(&pod.key));
    let usages = reports
        .flat_map(|metrics| &metrics.containers)
        .filter(|container| amount.container.as_ref() == Some(&container.name));
    let used = usages.filter_map(|container| container.usage.get(&amount.resource)).max();
    let risk = match resource {
        Resource::Cpu => "On a busy node it gets less cpu than it asked for",
        Resource::Scalar(_) => "The app must be able to run with fewer",
        _ => "If it uses more than that, it is among the first to be evicted",
    };
    let used = used.map(|used| format!("; a running replica uses {}", words::quantity(&resource, *used)));
    Some(format!("{risk}{}.", used.unwrap_or_default()))
}
