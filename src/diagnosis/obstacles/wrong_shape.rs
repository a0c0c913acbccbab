//! Some node is large enough in each resource, but none in all of them.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::Reason;
use crate::model::Resource;
use crate::words::Wording;

entries! {
    NO_NODE_SHAPE = "no-node-shape",
        "Some node is large enough in each resource, but none in all",
        "Add a node that is large enough in every resource, or lower one of the requests";
}

#[derive(Clone, Debug, PartialEq)]
pub struct WrongShape {
    pub resource: Resource,
    pub allocatable: i64,
}

impl Rule for WrongShape {
    fn entry(&self) -> &'static Entry {
        &NO_NODE_SHAPE
    }
}

impl ObstacleRule for WrongShape {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Short { resource, allocatable, .. } = scene.reason().filter(|_| scene.stage != Stage::Room)? else {
            return None;
        };
        Some(Self { resource: resource.clone(), allocatable: *allocatable })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups("no node is large enough in every resource")
    }
}
