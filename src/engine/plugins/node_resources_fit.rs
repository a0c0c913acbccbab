//! `NodeResourcesFit`: whether the requests fit, and how full that leaves the node.

use std::cell::LazyCell;
use std::ops::Deref;

use super::dynamic_resources;
use super::scoring::{MAX_SCORE, percent, scored_capacity};
use crate::cluster::{NodeClass, NodeInfo, NodeSummary};
use crate::engine::args::{PluginArgs, ScoringStrategy};
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Scoring, Topic, reads_nothing_else};
use crate::engine::devices::Allocator;
use crate::engine::filter::{Filter, Prepared, Reject};
use crate::engine::reason::Reason;
use crate::engine::view::NodeView;
use crate::model::{Kind, Resource, Resources};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::NodeAndItsPods,
        topic: Topic::Resources,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node, Kind::Pod],
        phrases: &["Insufficient ", "Too many pods"],
    }),
    score: Some(Scoring { score, title: "ROOM" }),
    ..Descriptor::BLANK
};

fn is_ignored(resource: &Resource, args: &PluginArgs) -> bool {
    let group = resource.name().split('/').next().unwrap_or_default();
    resource.is_extended()
        && (args.ignored_resources.iter().any(|name| name == resource.name())
            || args.ignored_resource_groups.iter().any(|name| name == group))
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let checked = context.resources.requests.iter().filter(|(resource, _)| !is_ignored(resource, context.args));
    let backed_by_devices = |resource: &Resource| dynamic_resources::class_backing(context.cluster, resource).is_some();
    let requests: Vec<_> =
        checked.map(|(resource, request)| (backed_by_devices(&resource), resource, request)).collect();
    let is_plain = requests.iter().all(|(_, resource, _)| *resource <= Resource::Memory);
    let Resources { cpu, memory, .. } = context.resources.requests;
    Prepared::Check(Box::new(Fit { requests, cpu, memory, is_plain }))
}

struct Fit {
    /// Each with whether devices may stand in for it.
    requests: Vec<(bool, Resource, i64)>,
    cpu: i64,
    memory: i64,
    /// Whether the pod asks for nothing but its slot, cpu and memory.
    is_plain: bool,
}

impl Filter for Fit {
    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        for (backed_by_devices, resource, request) in &self.requests {
            let allocatable = node.allocatable.get(resource);
            let free = allocatable.saturating_sub(node.requested(resource));
            if *request > free && !(*backed_by_devices && allocatable == 0) {
                reject(Reason::Short { resource: resource.clone(), request: *request, free, allocatable });
            }
        }
    }

    fn passes_by_summary(&self, summary: &NodeSummary) -> Option<bool> {
        let covers = |free: i64, request: i64| request <= free.max(0);
        let has_room =
            summary.has_pod_slot && covers(summary.free_cpu, self.cpu) && covers(summary.free_memory, self.memory);
        (self.is_plain || !has_room).then_some(has_room)
    }

    fn check_by_summary(&self, summary: &NodeSummary, node_class: &NodeClass, reject: Reject<'_>) -> bool {
        if !self.is_plain || !summary.has_pod_slot {
            return false;
        }
        for (resource, request, free) in
            [(Resource::Cpu, self.cpu, summary.free_cpu), (Resource::Memory, self.memory, summary.free_memory)]
        {
            if request > free.max(0) {
                let allocatable = node_class.example().allocatable.get(&resource);
                reject(Reason::Short { resource, request, free, allocatable });
            }
        }
        true
    }
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every scorer")]
fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let devices = LazyCell::new(|| Allocator::new(context.cluster));
    Some(nodes.iter().map(|node| score_node(context, node, &devices)).collect())
}

fn score_node<'a>(context: &Context<'a>, node: &NodeInfo, devices: &impl Deref<Target = Allocator<'a>>) -> i64 {
    let Context { args, resources, .. } = context;
    let mut sum = 0;
    let mut weights = 0;
    for (resource, weight) in &args.scored_resources {
        let (own, placed) = match resource {
            Resource::Cpu | Resource::Memory => (&resources.scored, &node.totals.scored),
            _ => (&resources.requests, &node.totals.requests),
        };
        let request = own.get(resource);
        let of_devices = || {
            let class = dynamic_resources::class_backing(context.cluster, resource).filter(|_| request > 0)?;
            let (all, allocated) = devices.count(class, node);
            i64::try_from(all).ok().filter(|all| *all > 0).zip(i64::try_from(allocated).ok())
        };
        let advertised = scored_capacity(resource, request, node).map(|capacity| (capacity, placed.get(resource)));
        let Some((capacity, held)) = advertised.or_else(of_devices) else { continue };
        let taken = held.saturating_add(request).min(capacity);
        let score = match &args.strategy {
            ScoringStrategy::LeastAllocated => percent(capacity - taken, capacity),
            ScoringStrategy::MostAllocated => percent(taken, capacity),
            ScoringStrategy::RequestedToCapacityRatio(shape) => match shape.at(percent(taken, capacity).min(MAX_SCORE))
            {
                0 => continue,
                score => score,
            },
        };
        sum += score * weight;
        weights += weight;
    }
    match args.strategy {
        _ if weights == 0 => 0,
        ScoringStrategy::RequestedToCapacityRatio(_) => (sum as f64 / weights as f64).round() as i64,
        _ => sum / weights,
    }
}
