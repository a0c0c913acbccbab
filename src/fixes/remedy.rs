//! The changes that a fix is made of.

use std::sync::Arc;

use crate::model::{Key, Node, Pod, Pvc, Quantity, Resource, Taint, Text, WorkloadId};
use crate::simulation::{Edit, LabelChange, Name, NewNodes, RolloutSetting, Step};

/// What a fix puts at stake, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// It mends a slip, and gives the workload what was meant.
    Correction,
    /// Nothing stops, and no rule is given up.
    Routine,
    /// Another pod restarts, or a replica is missing for a moment.
    Brief,
    /// Something outside the cluster's API must be mended or paid for.
    Provision,
    /// The workload gets by with a little less.
    Tighter,
    /// It sets aside something that was asked for on purpose.
    Concession,
    /// Other workloads are affected, or this one is down for a while.
    Disruptive,
    /// It loses data, takes away a device or exposes the control plane.
    LastResort,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Of a workload's template, or of a pod itself.
    Edit {
        target: WorkloadId,
        edits: Vec<Edit>,
    },
    /// Deletes the waiting pods of a controller that won't replace them by itself.
    Retry {
        target: WorkloadId,
        pods: Vec<Key>,
    },
    Strategy {
        target: WorkloadId,
        settings: Vec<RolloutSetting>,
    },
    Scale {
        target: WorkloadId,
        replicas: usize,
    },

    /// The node is cordoned meanwhile, or the replacements might come straight back.
    Move {
        node: Arc<Node>,
        pods: Vec<Arc<Pod>>,
        frees: Option<(Resource, i64)>,
    },
    /// Of pods that are terminating and don't go.
    ForceDelete(Vec<Arc<Pod>>),
    Uncordon(Vec<Text>),
    Untaint {
        node: Text,
        taint: Taint,
    },
    /// Ends the trouble that the taint reports.
    Heal {
        node: Text,
        taint: Taint,
    },
    LabelNode {
        node: Text,
        change: LabelChange,
    },
    /// `plugin` is a DaemonSet whose pod on the node is failing.
    Advertise {
        node: Text,
        resource: Resource,
        amount: i64,
        plugin: Option<WorkloadId>,
    },
    /// `larger` says what they must offer beyond their model. A `worker` lacks its model's control plane taint.
    AddNodes {
        count: usize,
        like: Arc<Node>,
        zone: Option<Text>,
        larger: Vec<(Resource, i64)>,
        worker: bool,
    },
    RestoreNode {
        name: Text,
        like: Text,
    },

    ClaimClass {
        claims: Vec<Arc<Pvc>>,
        class: Text,
    },
    DefaultClass(Text),
    CopyClass {
        from: Text,
        to: Text,
    },
    CreateClaim {
        claim: Key,
        size: Quantity,
        class: Text,
    },
    ReuseVolume(Text),
    /// Gives up the claim's volume for an empty one. A StatefulSet makes the new claim by itself.
    ReplaceClaim {
        claim: Arc<Pvc>,
        by_controller: bool,
    },
}

impl Remedy {
    pub fn edit(target: &WorkloadId, edit: Edit) -> Self {
        Self::Edit { target: target.clone(), edits: vec![edit] }
    }

    /// Whether kubectl can do it.
    pub fn is_command(&self) -> bool {
        !matches!(self, Self::Heal { .. } | Self::Advertise { .. } | Self::AddNodes { .. } | Self::RestoreNode { .. })
    }

    pub fn steps(&self) -> Vec<Step> {
        let claim_name = |claim: &Pvc| Name::claim(&claim.metadata.key());
        match self {
            Self::Edit { target, edits } => edits.iter().map(|edit| Step::Edit(target.into(), edit.clone())).collect(),
            Self::Retry { target, .. } => vec![Step::Retry(target.into())],
            Self::Strategy { target, settings } => vec![Step::Strategy(target.into(), settings.clone())],
            Self::Scale { target, replicas } => vec![Step::Scale(target.into(), *replicas)],
            Self::Move { node, pods, .. } => {
                let around = |step: fn(Text) -> Step| (!node.spec.unschedulable).then(|| step(node.name().clone()));
                let evictions = pods.iter().map(|pod| Step::Evict(Name::pod(&pod.key)));
                around(Step::Cordon).into_iter().chain(evictions).chain(around(Step::Uncordon)).collect()
            }
            Self::ForceDelete(pods) => pods.iter().map(|pod| Step::Delete(Name::pod(&pod.key))).collect(),
            Self::Uncordon(nodes) => nodes.iter().cloned().map(Step::Uncordon).collect(),
            Self::Untaint { node, taint } | Self::Heal { node, taint } => {
                vec![Step::Untaint(node.clone(), taint.key.clone())]
            }
            Self::LabelNode { node, change } => vec![Step::LabelNode(node.clone(), change.clone())],
            Self::Advertise { node, resource, amount, .. } => vec![offer(node, resource, *amount)],
            Self::AddNodes { count, like, zone, larger, worker } => {
                let add = |nodes| Step::Add { nodes, like: like.name().clone(), zone: zone.clone() };
                if larger.is_empty() && !worker {
                    return vec![add(NewNodes::Count(*count))];
                }
                let of_one = |number| {
                    let name = Text::from(format!("new-node-{number}"));
                    let taints = like.spec.taints.iter().filter(|taint| *worker && taint.marks_control_plane());
                    let mut steps = vec![add(NewNodes::Named(name.clone()))];
                    steps.extend(taints.map(|taint| Step::Untaint(name.clone(), taint.key.clone())));
                    steps.extend(larger.iter().map(|(resource, amount)| offer(&name, resource, *amount)));
                    steps
                };
                (1..=*count).flat_map(of_one).collect()
            }
            Self::RestoreNode { name, like } => {
                vec![Step::Add { nodes: NewNodes::Named(name.clone()), like: like.clone(), zone: None }]
            }
            Self::ClaimClass { claims, class } => {
                claims.iter().map(|claim| Step::ClaimClass(claim_name(claim), class.clone())).collect()
            }
            Self::DefaultClass(class) => vec![Step::DefaultClass(class.clone())],
            Self::CopyClass { from, to } => vec![Step::CopyClass { from: from.clone(), to: to.clone() }],
            Self::CreateClaim { claim, size, class } => {
                vec![Step::CreateClaim(Name::claim(claim), *size, Some(class.clone()))]
            }
            Self::ReuseVolume(volume) => vec![Step::Reuse(volume.clone())],
            Self::ReplaceClaim { claim, by_controller } => {
                let create =
                    Step::CreateClaim(claim_name(claim), claim.size().unwrap_or_default(), claim.class().cloned());
                [Step::Delete(claim_name(claim))].into_iter().chain((!by_controller).then_some(create)).collect()
            }
        }
    }
}

fn offer(node: &Text, resource: &Resource, amount: i64) -> Step {
    Step::Allocatable(node.clone(), resource.name().into(), resource.quantity_of(amount))
}
