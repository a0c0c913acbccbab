//! A request above the whole allocatable amount of every node that is left.

use super::rejected::RejectedNode;
use super::scene::Scene;
use super::shortfall::{Shortfall, shortfalls};
use super::stage::Stage;
use crate::model::Resource;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Oversize {
    pub largest: Shortfall,
    /// Whether it is above that of all other nodes too.
    pub of_any_node: bool,
}

impl Oversize {
    pub fn of(scene: &Scene<'_>) -> Option<Self> {
        if scene.stage != Stage::Size {
            return None;
        }
        let exceeds = |nodes: &[RejectedNode<'_>], resource: &Resource, request: i64| {
            nodes.iter().all(|judged| request > judged.allocatable(resource))
        };
        let mut requests = scene.context.resources.requests.iter();
        let (resource, request) = requests.find(|(resource, request)| exceeds(&scene.last, resource, *request))?;
        let of_any_node = exceeds(&scene.all, &resource, request);
        let compared = if of_any_node { &scene.all } else { &scene.last };
        let largest = compared.iter().rev().max_by_key(|judged| judged.allocatable(&resource))?;
        Some(Self { largest: shortfalls(*largest).find(|short| short.resource == resource)?, of_any_node })
    }
}
