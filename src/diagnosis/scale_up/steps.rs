//! Next steps for a pod that no pool takes, and the commands that show an autoscaler's side.

use crate::addons::autoscaling::{Identity, Obstacle, Outcome, Prospect};
use crate::addons::{Controller, is_accelerator, status_key};
use crate::cluster::Cluster;
use crate::diagnosis::rule::Inquiry;
use crate::engine::Reason;
use crate::fixes::{Check, Impact, NextStep, Standing};
use crate::model::{Key, Kind, Text, ZONE_LABEL};

pub fn about_pool(cluster: &Cluster, pool: &Text) -> Check {
    match cluster.objects().node_pools.named(pool) {
        Some(_) => Check::describe(Kind::NodePool, &Key::global(pool)),
        None => Check::describe(Kind::AutoscalerStatus, &status_key(cluster)),
    }
}

/// Its logs, or else its events on the pod.
pub fn about_autoscaler(prospect: &Prospect, inquiry: &Inquiry<'_>) -> Check {
    let id = Controller::find(inquiry.cluster, prospect.autoscaler.id).map(Controller::id);
    let logs =
        id.and_then(|id| inquiry.cluster.pods_of(&id).find(|pod| pod.node.is_some()).map(|pod| Check::logs(pod)));
    logs.unwrap_or_else(|| inquiry.describe())
}

/// What to do where no simulation finds a fix. It takes the place of advice to add a node, which nobody here can do.
pub fn for_refusal(prospect: &Prospect, inquiry: &Inquiry<'_>) -> Option<NextStep> {
    let Identity { name, pool_noun: noun, .. } = prospect.autoscaler;
    let pool = match &prospect.outcome {
        Outcome::Refused { loses_term: true, .. } => {
            let summary = format!(
                "Drop the pod's preferred node affinity, or its later required terms: {name} gives up the first term before any preference"
            );
            return Some(NextStep::new(&summary, inquiry.describe()).standing(Standing::First));
        }
        Outcome::Refused { .. } => prospect.closest()?,
        Outcome::Said(word) if !word.is_node_coming => {
            let summary =
                format!("Change a {noun} or the pod so that they meet, by what {name} says in the pod's events");
            return Some(NextStep::new(&summary, inquiry.describe()));
        }
        Outcome::Ignored(why) => {
            let summary = format!("Make room on today's nodes, or change the pod: {name} adds none for it, as {why}");
            return Some(NextStep::new(&summary, inquiry.describe()));
        }
        _ => return None,
    };
    let title = prospect.title(&pool.name);
    let summary = match pool.obstacles.iter().find(|obstacle| !obstacle.is_of_pool())? {
        _ if let Some(why) = pool.fixed => format!("Create a {noun} of your own for the pod, like {title}: {why}"),
        Obstacle::Taint(taint, Some(node)) => {
            format!("Take {taint} off {node}: each new node of {title} is taken to have it too")
        }
        Obstacle::TooLarge { resource, allocatable: 0, .. } if is_accelerator(resource.name()) => {
            format!("Add a {noun} whose instance types have {resource}, with a taint that keeps other pods off it")
        }
        Obstacle::TooLarge { resource, allocatable: 0, .. } => {
            format!("Tell {name} that new nodes will have {resource}, or run the pod on nodes that it doesn't manage")
        }
        Obstacle::TooLarge { resource, .. } => {
            format!(
                "Add a {noun} of larger nodes, or lower the pod's {resource} request to what the nodes of {title} have beside their DaemonSets"
            )
        }
        Obstacle::HostPort { port, daemon } => {
            format!("Move the pod or DaemonSet {daemon} off host port {port}, as each new node has both")
        }
        Obstacle::NoInstanceType(labels) if let Some((_, zone)) = labels.iter().find(|(key, _)| key == ZONE_LABEL) => {
            let summary = format!(
                "Keep the pod out of {zone} with a node affinity, or have {title} allow a type that is sold there"
            );
            let step = NextStep::new(&summary, about_pool(inquiry.cluster, &pool.name));
            return Some(step.standing(Standing::Among(Impact::Concession)));
        }
        Obstacle::NoInstanceType(_) | Obstacle::WrongShape | Obstacle::MinValues { .. } => {
            format!("Have {title} allow more instance types, or the pod ask for less: no type meets both as they are")
        }
        Obstacle::Topology { key, .. } => {
            format!("Give the pod a {noun} in each {key} that its rule counts, or loosen the rule")
        }
        Obstacle::Filter(Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. }) => {
            format!("Add a {noun} in the zone of the pod's disk")
        }
        Obstacle::DeviceClaims => {
            format!("Keep a {noun} of a fixed size for pods with device claims, as {name} launches none for them")
        }
        Obstacle::Unseen => {
            format!("Check that the cloud describes {title} with the labels, taints and resources that its nodes get")
        }
        _ => format!("Add a {noun} that has what the pod selects, or change the pod to suit {title}"),
    };
    Some(NextStep::new(&summary, about_pool(inquiry.cluster, &pool.name)))
}
