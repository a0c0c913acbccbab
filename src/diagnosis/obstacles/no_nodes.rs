//! The cluster has no nodes.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::words::Wording;

entries! {
    pub NO_NODES = "no-nodes",
        "The cluster has no nodes",
        "Add a node. If some should be there, find out from the node pool, and from their kubelets' logs, why they \
         don't join";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoNodes;

impl Rule for NoNodes {
    fn entry(&self) -> &'static Entry {
        &NO_NODES
    }

    fn shared_cause(&self) -> Option<String> {
        Some("the cluster has no nodes".to_owned())
    }
}

impl ObstacleRule for NoNodes {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.groups.is_empty().then_some(Self)
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        Wording::plain("the cluster has no nodes")
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }
}
