//! Nodes that are large enough have no room for the pod now.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::rule::{ObstacleRule, Telling};
use crate::cluster::{Cluster, NodeInfo, NodeSet};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::particulars::Lack;
use crate::diagnosis::phrases::scope;
use crate::diagnosis::rejected::{Cut, RejectedNode, names};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::shortfall::{Shortfall, shortfalls};
use crate::diagnosis::stage::{Stage, distance};
use crate::engine::{Context, Reason};
use crate::fixes::proposers::{idle, requests, room};
use crate::fixes::{Blocker, Candidate, Case, FilterFailure, Impact};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{ControllerType, Key, OrderedBy, Pod, Resource, Resources, Text};
use crate::simulation::Edit;
use crate::words::{self, Wording};

entries! {
    NO_ROOM = "no-room",
        "The nodes that are large enough have no room now",
        "Add a node, or lower the requests of this pod or of those that hold the room";
    POD_LIMIT = "pod-limit",
        "The nodes run as many pods as they may",
        "Raise the kubelets' maxPods as far as the network plugin has addresses for (on EKS, with prefix delegation \
         or larger instances), or run fewer pods there";
}

const MAX_ROOMIEST: usize = 4;
const MAX_HOLDERS: usize = 2;
/// With less than this share of a resource unrequested, nodes are simply full, whatever the crumbs add up to.
const FRAGMENTED_PERCENT: i64 = 10;
/// Below this share in use, a node that is full of requests is worth pointing out.
const IDLE_PERCENT: i64 = 60;
const NODES_TO_CLEAR: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoRoom {
    nodes: NodeSet,
    /// What the nearest of them lacks. Never empty. The amounts below are of the first one's resource.
    pub nearest: Vec<Shortfall>,
    /// The resources that all of them lack. Empty if some lack one and some another.
    lacking_everywhere: Vec<Resource>,
    lacking_somewhere: Vec<Resource>,
    /// The few nodes with the most unrequested, and how much.
    roomiest: Vec<(Text, i64)>,
    /// What is unrequested on all of them together, if that would be enough.
    scattered: Option<i64>,
    /// Whether that is a good share of what they have.
    fragmented: bool,
    /// The workloads that request the most on the nearest node.
    holders: Vec<(Key, i64)>,
    /// A pod that is not yet on the nearest node, and for which the scheduler keeps room there.
    promised_to: Option<Key>,
    /// How much is really in use on the nearest node, in percent.
    used_percent: Option<i64>,
}

impl Rule for NoRoom {
    fn entry(&self) -> &'static Entry {
        if self.lacking_somewhere == [Resource::Pods] { &POD_LIMIT } else { &NO_ROOM }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = self.nearest.first().map_or_else(|| inquiry.describe(), |short| Check::node(&short.node));
        let standing = if *self.entry() == POD_LIMIT { Standing::Among(Impact::Tighter) } else { Standing::Fallback };
        vec![self.entry().step(check, &[]).standing(standing)]
    }
}

impl ObstacleRule for NoRoom {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.reason_at(Stage::Room)?;
        let Scene { context, last, .. } = scene;
        let Context { cluster, pod, .. } = **context;
        let requested = || context.resources.requests.iter().map(|(resource, _)| resource);
        let lacking_everywhere =
            requested().filter(|resource| last.iter().all(|judged| lacks(judged, resource))).collect_vec();
        let closest = last.iter().min_by_key(|judged| distance(judged.rejections))?;
        // The pods that hold a node's GPUs hold much of its cpu and memory too, but the GPUs are the point.
        let rank = |short: &Shortfall| (!lacking_everywhere.contains(&short.resource), !short.resource.is_extended());
        let nearest = shortfalls(*closest).ordered_by(rank).collect_vec();
        let Shortfall { resource, request, allocatable, free, .. } = nearest.first()?;

        let frees = last.iter().map(|judged| {
            let short = shortfalls(*judged).find(|short| short.resource == *resource);
            (judged.node.name(), short.map_or_else(|| judged.node.free(resource), |short| short.free.max(0)))
        });
        let frees = frees.collect_vec();
        let total = frees.iter().fold(0_i64, |sum, (_, free)| sum.saturating_add(*free));
        let whole = last.iter().fold(0_i64, |sum, judged| sum.saturating_add(judged.allocatable(resource)));
        let scattered = (total >= *request && lacking_everywhere.contains(resource)).then_some(total);
        let roomiest = frees
            .into_iter()
            .filter(|(_, free)| *free > 0)
            .k_smallest_by_key(MAX_ROOMIEST, |(name, free)| (Reverse(*free), *name));

        let metrics = cluster.objects().node_metrics.named(closest.node.name());
        let used = metrics.map(|metrics| Resources::from(&metrics.usage).get(resource)).filter(|used| *used > 0);
        let is_promised = (*free).max(0) < closest.node.free(resource);
        Some(Self {
            nodes: names(last),
            roomiest: roomiest.map(|(name, free)| (name.clone(), free)).collect(),
            scattered,
            fragmented: scattered.is_some() && total >= whole / 100 * FRAGMENTED_PERCENT,
            holders: largest_holders(cluster, closest.node, resource),
            promised_to: is_promised.then(|| nominee(cluster, closest.node, pod)).flatten(),
            used_percent: used.and_then(|used| used.checked_mul(100)?.checked_div(*allocatable)),
            lacking_somewhere: requested()
                .filter(|resource| last.iter().any(|judged| lacks(judged, resource)))
                .collect(),
            lacking_everywhere,
            nearest,
        })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let Some(first) = self.nearest.first() else { return Wording::plain("no node has room") };
        let wording = Wording::new(headline(self, first, telling.cuts), story(self, first, telling.cuts));
        afterwords(self, first, telling).into_iter().fold(wording, Wording::then)
    }

    fn lack(&self, telling: &Telling<'_>) -> Option<Lack> {
        let first = self.nearest.first()?;
        let need =
            |short: &Shortfall| if short.resource == Resource::Pods { "a pod slot".to_owned() } else { short.needed() };
        let scattered = self.scattered.filter(|_| self.fragmented).map(|total| {
            let nodes = scope::remaining(self.nodes.count, telling.cuts);
            format!("There is {} unrequested on {nodes} together, but it is fragmented.", first.scale().named(total))
        });
        Some(Lack {
            needs: words::list(self.nearest.iter().map(need)),
            is_of_one_resource: self.nearest.len() == 1,
            closest: closest(self, first),
            detail: afterwords(self, first, telling).into_iter().chain(scattered).collect(),
        })
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        if *failure.blocker != Blocker::Room {
            return Vec::new();
        }
        let FilterFailure { case, group, blocker, node, .. } = *failure;
        let mut all = Vec::new();
        // With other blockers, the remedies for those are aimed at the first node.
        for index in group.nodes.iter().take(if group.blockers.len() == 1 { NODES_TO_CLEAR } else { 1 }) {
            let lacking = requests::lacks(case, *index, blocker);
            all.extend(room::moves(case, case.node(*index), &lacking));
            all.extend(idle::trim_neighbour(case, case.node(*index), &lacking));
        }
        all.extend(outrank(case, node));
        all.extend(requests::lowering(failure));
        all
    }
}

fn lacks(judged: &RejectedNode<'_>, wanted: &Resource) -> bool {
    judged.reasons().any(|reason| matches!(reason, Reason::Short { resource, .. } if resource == wanted))
}

fn largest_holders(cluster: &Cluster, node: &NodeInfo, resource: &Resource) -> Vec<(Key, i64)> {
    let mut held = BTreeMap::<Key, i64>::new();
    for pod_info in node.pod_infos() {
        let sum = held.entry(cluster.workload_of(&pod_info.pod).key).or_default();
        *sum = sum.saturating_add(pod_info.resources.requests.get(resource));
    }
    let holding = held.into_iter().filter(|(_, amount)| *amount > 0);
    holding.ordered_by(|(_, amount)| Reverse(*amount)).take(MAX_HOLDERS).collect()
}

fn nominee(cluster: &Cluster, node: &NodeInfo, pod: &Pod) -> Option<Key> {
    let mut nominees = cluster.nominated_to(node.name()).map(|own| &own.pod);
    let rival = nominees.find(|other| other.key != pod.key && other.priority() >= pod.priority())?;
    Some(rival.key.clone())
}

/// Whether the story says that the pod can evict no one. A pod with one node of its own has no other way in.
pub fn is_powerless(cuts: &[Cut], outranks_some: bool) -> bool {
    scope::is_pinned(cuts) && !outranks_some
}

/// To follow `with`.
fn state(short: &Shortfall) -> String {
    let (scale, whole) = (short.scale(), short.whole());
    match short.free {
        free @ 0.. => format!("{} of {whole} unrequested", scale.spoken(free)),
        free => format!("{} more than its {whole} already spoken for", scale.spoken(free.saturating_neg())),
    }
}

/// To follow the node's name.
fn lack(short: &Shortfall) -> String {
    let Shortfall { resource, free, allocatable, .. } = short;
    if *resource == Resource::Pods {
        return format!("runs {} of {allocatable} allowed pods", allocatable.saturating_sub(*free));
    }
    let request = short.scale().spoken(short.request);
    format!("is {} short of {resource} (needs {request}; {})", short.missing(), state(short))
}

fn headline(room: &NoRoom, first: &Shortfall, cuts: &[Cut]) -> String {
    let Shortfall { node, resource, .. } = first;
    let usable = scope::usable_node(cuts, Some(resource));
    let short_of = match resource {
        Resource::Pods => "no pod slot left".to_owned(),
        _ => format!("{} short of {resource}", first.missing()),
    };
    match (scope::disk(cuts), room.nodes.count) {
        _ if scope::is_cut_at(cuts, Stage::Spread) => "no room where its spread allows it".to_owned(),
        _ if scope::is_cut_at(cuts, Stage::AntiAffinity) => "no room where anti-affinity allows it".to_owned(),
        _ if scope::is_cut_at(cuts, Stage::Affinity) => "no room near the pods that it must join".to_owned(),
        (Some(disk), _) if disk.node().is_some() => format!("{short_of} on its disk's node, {node}"),
        (Some(disk), _) => format!("its disk is {}, where no node has room", disk.place),

        (_, 1) if scope::is_pinned(cuts) => format!("{short_of} on its node, {node}"),
        (_, 1) => format!("{short_of} on its only node, {node}"),
        _ if room.lacking_everywhere.is_empty() => {
            let names = room.lacking_somewhere.iter().map(noun);
            format!("no {usable} has the {} at once", words::list(names))
        }
        _ if *resource == Resource::Pods => format!("every {usable} is at its pod limit"),
        _ if room.fragmented => format!("fragmented: no {usable} has {} free", first.needed_alone()),
        _ => format!("no {usable} has {} free", first.needed_alone()),
    }
}

fn noun(resource: &Resource) -> &str {
    if *resource == Resource::Pods { "pod slot" } else { resource.name() }
}

fn story(room: &NoRoom, first: &Shortfall, cuts: &[Cut]) -> String {
    let Shortfall { node, resource, .. } = first;
    let scale = first.scale();
    let lacks = words::list(room.nearest.iter().map(lack));
    let usable = scope::remaining(room.nodes.count, cuts);
    // Where a disk leaves so few nodes, their sum is beside the point.
    match room.scattered.filter(|_| scope::disk(cuts).is_none()) {
        _ if room.nodes.count == 1 => format!("{node} {lacks}."),
        _ if room.lacking_everywhere.is_empty() => {
            let names = room.lacking_somewhere.iter().map(noun).join(" or the ");
            format!("Each of {usable} lacks the {names}. The closest, {node}, {lacks}.")
        }
        _ if *resource == Resource::Pods => format!("Each of {usable} is at its pod limit: {node} {lacks}."),
        Some(total) => {
            let pieces = room.roomiest.iter().map(|(name, free)| format!("{} on {name}", scale.spoken(*free)));
            let unlisted = room.nodes.count - room.roomiest.len();
            let rest = (unlisted > 0).then(|| "no more on any other".to_owned());
            let closest = if room.nearest.len() == 1 { format!("is {} short", first.missing()) } else { lacks };
            format!(
                "It needs {} on one node, and the {} unrequested on {usable} is fragmented: {}. The closest, {node}, \
                 {closest}.",
                first.needed(),
                scale.spoken(total),
                words::list(pieces.chain(rest)),
            )
        }
        None => {
            let short = format!("is {} short, with {}", first.missing(), state(first));
            let closest = if room.nearest.len() == 1 { short } else { lacks };
            let not_one = if room.nodes.count == 2 { "Neither" } else { "None" };
            format!("{not_one} of {usable} has {} free. The closest, {node}, {closest}.", first.needed())
        }
    }
}

fn closest(room: &NoRoom, first: &Shortfall) -> String {
    let node = &first.node;
    if room.nearest.len() > 1 || first.resource == Resource::Pods {
        let (slots, others): (Vec<_>, Vec<_>) = room.nearest.iter().partition(|short| short.resource == Resource::Pods);
        let amounts =
            words::list(others.iter().map(|short| format!("{} short of {}", short.missing(), short.resource)));
        let amounts = (!others.is_empty()).then(|| format!("is {amounts}"));
        return format!("{node} {}", words::list(amounts.into_iter().chain(slots.into_iter().map(lack))));
    }
    let requested = words::percent(first.allocatable.saturating_sub(first.free), first.allocatable);
    let load = match requested.zip(room.used_percent) {
        Some((requested, used)) if used <= requested / 2 => format!(" ({requested}% requested, only {used}% in use)"),
        _ => format!(", with {}", state(first)),
    };
    format!("{node} is {} short{load}", first.missing())
}

/// The sentences that follow the amounts.
fn afterwords(room: &NoRoom, first: &Shortfall, telling: &Telling<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    if room.lacking_somewhere == [Resource::Pods] {
        sentences.push("Cpu and memory are not the problem.".to_owned());
    }
    if !telling.is_clearing || room.promised_to.is_some() {
        sentences.extend(holders(room, first));
    }
    if is_powerless(telling.cuts, telling.outranks_some) {
        let priority = telling.pod.priority();
        sentences.push(format!("No pod there has a priority below its {priority}, so nothing is preempted."));
    }
    sentences
}

/// Who has the room on the nearest node, and whether they use it.
fn holders(room: &NoRoom, first: &Shortfall) -> Option<String> {
    let resource = Some(&first.resource).filter(|resource| **resource != Resource::Pods)?;
    if let Some(rival) = &room.promised_to {
        return Some(format!("The scheduler keeps room there for {rival}, which is nominated to that node."));
    }
    let mut held = room.holders.iter().map(|(key, held)| (key, first.scale().spoken(*held)));
    let (largest, share) = held.next()?;
    let next = held.map(|(key, held)| format!(" and {key} {held}")).join("");
    let idle = room
        .used_percent
        .filter(|used| *used < IDLE_PERCENT)
        .map(|used| format!("; only {used}% is in use, but the scheduler counts requests"));
    Some(format!("Of its {resource}, {largest} holds {share}{next}{}.", idle.unwrap_or_default()))
}

/// The lowest class that lets the pod preempt on the node.
fn outrank(case: &Case<'_>, node: &NodeInfo) -> Option<Candidate> {
    let floor = node.totals.lowest_priority.max(case.pod.priority());
    let classes = case.cluster.objects().priority_classes.iter();
    let own = classes
        .filter(|class| class.value > floor && !class.metadata.name.starts_with("system-"))
        .min_by_key(|class| class.value);
    let for_agents =
        (case.workload.controller_type() == ControllerType::DaemonSet).then(|| Text::constant("system-node-critical"));
    let class = own.map(|class| class.metadata.name.clone()).or(for_agents)?;
    Some(case.edit(Impact::Disruptive, Edit::Priority(class)))
}
