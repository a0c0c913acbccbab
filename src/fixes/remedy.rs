//! What every kind of change in a fix has: its simulation, its operations, its words and its cost.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::impact::Impact;
use super::operations::Operations;
use crate::addons::Growth;
use crate::cluster::Cluster;
use crate::model::WorkloadId;
use crate::simulation::{Step, Summary};

pub type AnyRemedy = Arc<dyn Remedy>;

pub trait Remedy: SameAs + fmt::Debug + Send + Sync {
    /// The same change, for the simulation and for What-if.
    fn steps(&self) -> Vec<Step>;

    /// It has none if it is outside the API.
    fn operations(&self, _cluster: &Cluster) -> Operations {
        Ok(Vec::new())
    }

    /// The command for the nodes that it adds.
    fn growth(&self, _cluster: &Cluster) -> Option<Growth> {
        None
    }

    /// A clause in the imperative, in lower case.
    fn clause(&self, setting: &Setting<'_>) -> String;

    /// What it costs, each a sentence.
    fn costs(&self, cluster: &Cluster, impact: Impact) -> Vec<String>;

    /// Whether it takes work outside the API, such as a repair or a new machine.
    fn is_outside_api(&self) -> bool {
        false
    }

    /// The same for another number of new nodes, if that is what it has to be sized by.
    fn for_nodes(&self, _nodes: usize) -> Option<AnyRemedy> {
        None
    }

    /// Whether the cluster settles after each of its steps, and not only after the last.
    fn is_gradual(&self) -> bool {
        false
    }

    /// Whether all that it names is as `cluster` has it, and not something that a simulation has made or moved.
    fn is_real(&self, _cluster: &Cluster) -> bool {
        true
    }

    /// The workload whose pods or settings it changes.
    fn changed_workload(&self) -> Option<&WorkloadId> {
        None
    }
}

/// What the words for a remedy may refer to.
pub struct Setting<'a> {
    /// The stuck one.
    pub workload: &'a WorkloadId,
    /// Of the whole fix, if it works.
    pub outcome: Option<&'a Summary>,
}

impl Setting<'_> {
    /// With its namespace only if that is not the stuck workload's.
    pub fn name(&self, id: &WorkloadId) -> String {
        if id.key.namespace == self.workload.key.namespace { id.local_name() } else { id.to_string() }
    }
}

/// Equality between remedies of any two types.
pub trait SameAs: Any {
    fn same_as(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq> SameAs for T {
    fn same_as(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl PartialEq for dyn Remedy {
    fn eq(&self, other: &Self) -> bool {
        self.same_as(other)
    }
}

impl dyn Remedy {
    pub fn as_a<T: Remedy>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn is_a<T: Remedy>(&self) -> bool {
        self.as_a::<T>().is_some()
    }

    pub fn is_same_kind_as(&self, other: &Self) -> bool {
        (self as &dyn Any).type_id() == (other as &dyn Any).type_id()
    }
}
