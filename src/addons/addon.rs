//! What an add-on says about itself.

use std::sync::Arc;

use super::autoscaling::{Depth, Forecast, Identity, NewNode, PoolEdit, PoolLoad};
use super::queueing::Admitter;
use crate::cluster::Cluster;
use crate::model::{Event, Key, Kind, Node, Object, Pod, Text, Time};

/// A program beside Kubernetes' own that has a say in where and when pods run.
pub struct Addon {
    pub name: &'static str,
    /// Whether unpend has a use for an event that it would otherwise drop.
    pub keeps_event: fn(&Event) -> bool,
    /// The label by which it names a node's pool.
    pub pool_label: Option<&'static str>,
    /// What lets one of its pools have so many more nodes like this one.
    pub grow_pool: Option<fn(&str, &Node, usize) -> Growth>,
    /// Whether it sets this label of a node to a fact about the machine.
    pub sets_label: fn(&str) -> bool,
    /// Whether it sets the taint with this key, for a passing state.
    pub sets_taint: fn(&str) -> bool,
    /// Those of them that mean that the node is going away, with what they say about it, to follow `is` or `are`.
    pub taint_states: &'static [(&'static str, &'static str)],
    /// The domain of its scheduling gates.
    pub gate_domain: Option<&'static str>,
    /// For a scheduler of its own: phrases of its messages, in lower case, with what they mean.
    pub scheduler_gists: &'static [(&'static str, &'static str)],
    pub autoscaler: Option<Autoscaler>,
    pub queue: Option<Queueing>,
    pub admitter: Option<&'static dyn Admitter>,
}

/// How a pool gets more nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Growth {
    /// Its words. What stands in angle brackets can't be read off a node.
    pub command: Vec<String>,
    /// A sentence.
    pub note: String,
}

/// The object that describes a pool, as it is after an edit, or else a clause on why it can't be made.
pub type Edited = Result<Object, String>;

/// The part of an add-on that adds nodes.
pub struct Autoscaler {
    pub identity: fn(&Cluster) -> Identity,
    /// The kind that describes its pools. Without any there is no model to run.
    pub kind: Kind,
    /// Whether it seems to be at work, where that kind can't be read.
    pub shows_signs: fn(&Cluster) -> bool,
    /// For pods that the scheduler has refused.
    pub forecast: fn(&Cluster, &[Arc<Pod>], Time, Depth) -> Forecast,
    pub pools: fn(&Cluster) -> Vec<PoolLoad>,
    pub manages: fn(&Cluster, &Node) -> bool,
    pub edit: fn(&Cluster, &Text, &PoolEdit) -> Option<Edited>,
    pub count_arrival: fn(&Cluster, &NewNode) -> Option<Object>,
    /// Whether one of a pod's events is its word on a new node.
    pub wrote: fn(&Event) -> bool,
    /// The reason of the event by which it says that a node is on its way.
    pub node_coming: &'static str,
    /// What a message says beyond its preamble, given whether a node is coming.
    pub detail: fn(&str, bool) -> String,
    /// Phrases of its refusals, in lower case, with what they mean.
    pub refusals: &'static [(&'static str, &'static str)],
}

/// What is known of an add-on that admits jobs from queues, where its own objects are out of sight.
pub struct Queueing {
    /// The kind in which it keeps its record of each job.
    pub kind: Kind,
    /// The label by which a pod or a job names its queue.
    pub label: &'static str,
    /// What it last said about a pod that it has gated.
    pub about_pod: fn(&Cluster, &Pod) -> Option<Text>,
    /// What it last said about a job that it keeps suspended.
    pub about_job: fn(&Cluster, &Key) -> Option<Text>,
    /// Whether a message of its means that the job merely waits its turn.
    pub tells_of_a_turn: fn(&str) -> bool,
}

impl Addon {
    /// One that does nothing but have a name.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            keeps_event: |_| false,
            pool_label: None,
            grow_pool: None,
            sets_label: |_| false,
            sets_taint: |_| false,
            taint_states: &[],
            gate_domain: None,
            scheduler_gists: &[],
            autoscaler: None,
            queue: None,
            admitter: None,
        }
    }
}
