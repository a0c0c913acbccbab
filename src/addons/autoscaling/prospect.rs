//! Whether a node is coming for a pod.

use std::sync::Arc;

use foldhash::HashMap;

use super::obstacle::PoolVerdict;
use super::pool::InFlight;
use super::stall::Stall;
use crate::cluster::Gap;
use crate::model::{Key, Kind, Labels, Node, Pod, Text, Time};

/// What an autoscaler will do about all the pods that wait.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    pub prospects: HashMap<Key, Arc<Prospect>>,
    /// Those that it has yet to ask for, and those in flight that a pod waits for.
    pub nodes: Vec<Arc<NewNode>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prospect {
    pub autoscaler: Identity,
    pub outcome: Outcome,
    pub stall: Option<Stall>,
    pub doubts: Vec<Doubt>,
}

/// An autoscaler, by the names that it has in this cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// In JSON.
    pub id: &'static str,
    /// In the middle of a sentence.
    pub name: &'static str,
    /// For a row of a table.
    pub short_name: &'static str,
    pub pool_noun: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Launch(Arc<NewNode>),
    Waits(Arc<NewNode>),
    /// It finds room on this node, which is up.
    HasRoom(Text),
    /// In the order in which the pools are tried. `loses_term` if the pod would get a node without its preferences.
    Refused {
        pools: Vec<PoolVerdict>,
        loses_term: bool,
    },
    /// Why it doesn't consider the pod, as a clause.
    Ignored(String),
    /// The stall says why.
    Blocked,
    /// Its event is all that there is to go by, or knows better than the model.
    Said(LastWord),
    Unknown,
}

/// What an autoscaler last said about a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct LastWord {
    pub autoscaler: Identity,
    pub is_node_coming: bool,
    pub message: Text,
    /// The message without its preamble.
    pub detail: String,
    /// What a refusal comes down to.
    pub gist: Option<&'static str>,
    pub first_time: Option<Time>,
    pub time: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewNode {
    pub pool: Text,
    /// As it will be once it is ready.
    pub node: Arc<Node>,
    /// One whose DaemonSet pods and drivers it will have too.
    pub sibling: Option<Text>,
    /// Those that it may be in.
    pub zones: Vec<Text>,
    /// Those that it may have, the cheapest first. `None` if they aren't known.
    pub instance_types: Option<Vec<Text>>,
    pub pods: usize,
    /// `None` until it has been asked for.
    pub in_flight: Option<InFlight>,
}

/// What an answer rests on that can't be seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    InstanceTypes,
    Offerings,
    Flags,
    /// Of a pool that has no node to go by.
    Template(Text),
    /// The nodes of this pool differ, and any may be copied.
    MixedPool(Text),
    /// Several pools would do, and the choice among them isn't modelled.
    Choice,
    /// The cloud may make a pool that doesn't exist yet.
    NewPools,
    Gap(Kind, Gap),
}

/// Pods of one shape are alike to an autoscaler.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    namespace: Text,
    labels: Labels,
    /// The address of the spec that replicas share. The pods outlive their shapes.
    spec: usize,
    /// Only for a pod with claims that are named after it.
    name: Option<Text>,
}

impl Shape {
    pub fn of(pod: &Pod) -> Self {
        let has_own_claims = pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some());
        Self {
            namespace: pod.namespace().clone(),
            labels: pod.labels.clone(),
            spec: Arc::as_ptr(&pod.spec).addr(),
            name: has_own_claims.then(|| pod.name().clone()),
        }
    }
}

impl Forecast {
    pub fn for_all(pods: &[Arc<Pod>], prospect: Prospect) -> Self {
        let prospect = Arc::new(prospect);
        Self { prospects: pods.iter().map(|pod| (pod.key.clone(), prospect.clone())).collect(), nodes: Vec::new() }
    }

    /// The nodes that have yet to be asked for.
    pub fn launches(&self) -> impl Iterator<Item = &Arc<NewNode>> {
        self.nodes.iter().filter(|node| node.in_flight.is_none())
    }
}

impl Prospect {
    pub fn new(autoscaler: Identity, outcome: Outcome) -> Self {
        Self { autoscaler, outcome, stall: None, doubts: Vec::new() }
    }

    pub fn blocked(autoscaler: Identity, stall: Stall) -> Self {
        Self { stall: Some(stall), ..Self::new(autoscaler, Outcome::Blocked) }
    }

    /// The one that the autoscaler counts on.
    pub fn new_node(&self) -> Option<&Arc<NewNode>> {
        match &self.outcome {
            Outcome::Launch(node) | Outcome::Waits(node) => Some(node),
            _ => None,
        }
    }

    pub fn is_coming(&self) -> bool {
        let is_said_to = matches!(&self.outcome, Outcome::Said(word) if word.is_node_coming);
        (self.new_node().is_some() || is_said_to) && self.stall.is_none()
    }

    pub fn pools(&self) -> &[PoolVerdict] {
        if let Outcome::Refused { pools, .. } = &self.outcome { pools } else { &[] }
    }

    /// The pool that comes nearest to giving the pod a node.
    pub fn closest(&self) -> Option<&PoolVerdict> {
        self.pools().iter().min_by_key(|pool| pool.distance())
    }

    /// `NodePool default`.
    pub fn title(&self, pool: &str) -> String {
        // Some clouds name a pool by its whole address.
        format!("{} {}", self.autoscaler.pool_noun, pool.rsplit('/').next().unwrap_or(pool))
    }
}

/// How much a forecast says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Who gets a node, which is all that a simulation needs, and takes a fraction of the time.
    Outcomes,
    /// Also the types and zones that a new node may have, and why a pod gets none.
    Reasons,
}
