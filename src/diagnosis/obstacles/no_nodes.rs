//! The cluster has no nodes.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::scene::Scene;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct NoNodes;

impl ObstacleRule for NoNodes {
    fn code(&self) -> &'static str {
        "no-nodes"
    }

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
