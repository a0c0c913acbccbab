//! Bringing nodes into the cluster.

use std::sync::Arc;

use crate::addons::{Growth, growth, pool_of};
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::remedy::{AnyRemedy, Remedy, Setting};
use crate::model::{Node, Resource, Text};
use crate::simulation::Step;
use crate::simulation::steps::{self, NewNodes};
use crate::words::{self, count};

const MAX_ONE_BY_ONE: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct AddNodes {
    pub count: usize,
    pub like: Arc<Node>,
    pub zone: Option<Text>,
    /// Whether the pods need them in that zone, or else in their model's.
    pub needs_zone: bool,
    /// What they must offer beyond their model.
    pub larger: Vec<(Resource, i64)>,
    /// Whether they lack their model's control plane taint.
    pub worker: bool,
}

impl Remedy for AddNodes {
    fn steps(&self) -> Vec<Step> {
        let add = |nodes| steps::Add { nodes, like: self.like.name().clone(), zone: self.zone.clone() }.into();
        if self.is_gradual() {
            return vec![add(NewNodes::Count(1)); self.count];
        }
        if self.larger.is_empty() && !self.worker {
            return vec![add(NewNodes::Count(self.count))];
        }
        let mut all = Vec::new();
        for number in 1..=self.count {
            let node = Text::from(format!("new-node-{number}"));
            all.push(add(NewNodes::Named(node.clone())));
            for taint in self.like.spec.taints.iter().filter(|taint| self.worker && taint.marks_control_plane()) {
                all.push(steps::SetTaint::Remove { nodes: (&node).into(), key: taint.key.clone() }.into());
            }
            all.extend(self.larger.iter().map(|(resource, amount)| offer(&node, resource, *amount)));
        }
        all
    }

    /// Nodes get ready one after another, so each is filled before the next. For many, that would take too many steps.
    fn is_gradual(&self) -> bool {
        self.larger.is_empty() && !self.worker && self.count <= MAX_ONE_BY_ONE
    }

    fn growth(&self, cluster: &Cluster) -> Option<Growth> {
        let is_same_zone = self.zone.is_none() || self.zone.as_ref() == self.like.zone();
        (self.larger.is_empty() && !self.worker && is_same_zone)
            .then(|| growth(cluster, &self.like, self.count, self.needs_zone))?
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let Self { count: number, like, zone, needs_zone, larger, worker } = self;
        let sort = match pool_of(like) {
            _ if *worker => String::new(),
            Some(pool) => format!(" to pool {pool}"),
            None => format!(" like {}", like.name()),
        };
        let zone =
            zone.as_ref().or(like.zone().filter(|_| *needs_zone)).map(|zone| format!(" in {zone}")).unwrap_or_default();
        let sizes = words::list(
            larger.iter().map(|(resource, amount)| format!("{} {resource}", words::amount(resource, *amount))),
        );
        let size = if larger.is_empty() { String::new() } else { format!(", but with at least {sizes}") };
        format!("add {}{sort}{zone}{size}", count(*number, if *worker { "worker node" } else { "node" }))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("{} to pay for.", count(self.count, "more node"))]
    }

    fn is_outside_api(&self) -> bool {
        true
    }

    fn for_nodes(&self, count: usize) -> Option<AnyRemedy> {
        Some(Arc::new(Self { count, ..self.clone() }))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RestoreNode {
    pub name: Text,
    pub like: Text,
}

impl Remedy for RestoreNode {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Add { nodes: NewNodes::Named(self.name.clone()), like: self.like.clone(), zone: None }.into()]
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("bring node {} back, with its disk", self.name)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        Vec::new()
    }

    fn is_outside_api(&self) -> bool {
        true
    }
}

fn offer(node: &Text, resource: &Resource, amount: i64) -> Step {
    steps::Allocatable { nodes: node.into(), resource: resource.name().into(), quantity: resource.quantity_of(amount) }
        .into()
}
