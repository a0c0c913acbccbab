//! Fixes in words and commands.

use itertools::Itertools;
use serde::Serialize;

use super::commands::Kubectl;
use super::{costs, trace};
use crate::cluster::Cluster;
use crate::fixes::{Advice, DeadEnd, Fix, Impact, Remedy};
use crate::model::{ControllerType, Node, Pod, Resource, Text, WorkloadId, visible};
use crate::report::document::{Document, Tone};
use crate::simulation::{Amount, Edit, LabelChange, NodeRule, Relation, Summary, TermChange};
use crate::words::{self, agree, count};

/// One fix, as the JSON report has it and ready for a screen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FixText {
    pub summary: String,
    /// None for a fix outside kubectl, such as a new node.
    pub commands: Vec<String>,
    pub frees: usize,
    pub side_effects: Vec<String>,
    /// For `unpend whatif`.
    pub steps: Vec<String>,
}

impl FixText {
    /// `context` is the kubeconfig context that the commands should name.
    pub fn new(fix: &Fix, cluster: &Cluster, context: Option<&Text>) -> Self {
        Self {
            summary: summary(fix),
            commands: Kubectl { cluster, context }.commands(&fix.remedies).unwrap_or_default(),
            frees: fix.frees,
            side_effects: costs::side_effects(fix, cluster),
            steps: fix.steps.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn document(&self, label: &str) -> Document {
        let mut document = Document::default();
        let frees = if self.frees == 0 { String::new() } else { format!(" Frees {}.", count(self.frees, "pod")) };
        document.labelled(Tone::Good.on(label), format!("{}.{frees}", self.summary));
        if !self.side_effects.is_empty() {
            document.labelled(Tone::Warn.on(format!("{:1$}", "Cost", label.len())), self.side_effects.join(" "));
        }
        if !self.commands.is_empty() {
            document.commands(self.commands.clone());
        }
        document
    }
}

/// The first `most` fixes, and what won't help.
pub fn document(advice: &Advice, cluster: &Cluster, context: Option<&Text>, most: usize) -> Document {
    let mut document = Document::default();
    for (number, fix) in (1..).zip(advice.fixes.iter().take(most)) {
        document.append(FixText::new(fix, cluster, context).document(&format!("Fix {number}")));
    }
    for entry in &advice.dead_ends {
        document.labelled(Tone::Dim.on("Won't help"), dead_end(entry));
    }
    document
}

/// One line, without a full stop.
pub fn summary(fix: &Fix) -> String {
    let text = describe(&fix.remedies, &fix.workload, Some(&fix.outcome));
    if fix.impact == Impact::LastResort { format!("As a last resort, {text}") } else { capitalized(&text) }
}

/// A sentence on what doesn't help, and why.
pub fn dead_end(entry: &DeadEnd) -> String {
    let why = match &entry.outcome {
        Err(error) => error.to_string(),
        Ok(outcome) => match (outcome.blocked.first(), outcome.stalled.first(), &entry.remedies[..]) {
            (Some((_, obstacle)), ..) => trace::obstacle(obstacle),
            (_, Some((_, done, of)), _) if *done > 0 => format!("the rollout stalls again, at {done} of {of}"),
            (_, Some(_), [Remedy::Edit { edits, .. }, ..])
                if matches!(edits[..], [Edit::Neighbours(Relation::AntiAffinity, _)]) =>
            {
                "the old pods keep the rule, and still repel the new ones".to_owned()
            }
            (.., [Remedy::AddNodes { .. }]) if entry.workload.controller_type() == ControllerType::DaemonSet => {
                "the pod is meant for its own node alone".to_owned()
            }
            _ => "the pod stays stuck".to_owned(),
        },
    };
    format!("{}: {why}.", capitalized(&describe(&entry.remedies, &entry.workload, None)))
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn describe(remedies: &[Remedy], workload: &WorkloadId, outcome: Option<&Summary>) -> String {
    let is_ungating = |remedy: &Remedy| matches!(remedy, Remedy::Edit { edits, .. } if *edits == [Edit::Ungate]);
    if remedies.len() > 1 && remedies.iter().all(is_ungating) {
        return format!("remove the scheduling gates from the {} waiting pods", remedies.len());
    }
    remedies.iter().map(|remedy| clause(remedy, workload, outcome)).join(", then ")
}

fn clause(remedy: &Remedy, workload: &WorkloadId, outcome: Option<&Summary>) -> String {
    let name =
        |id: &WorkloadId| if id.key.namespace == workload.key.namespace { id.local_name() } else { id.to_string() };
    match remedy {
        Remedy::Edit { target, edits } => format!("in {}, {}", name(target), words::list(edits.iter().map(change))),
        Remedy::Retry { pods, .. } => {
            let names = words::some(pods.iter().map(|key| &key.name), 2);
            format!("delete {names} so that {} made anew", agree(pods.len(), "it is", "they are"))
        }
        Remedy::Strategy { target, settings } => {
            format!("set the rollout strategy of {} to {}", name(target), words::list(settings))
        }
        Remedy::Scale { target, replicas } => format!("scale {} down to {}", name(target), count(*replicas, "replica")),
        Remedy::Move { node, pods, frees } => {
            let moves = outcome
                .into_iter()
                .flat_map(|outcome| &outcome.moved)
                .filter(|pair| pair.before.node.as_ref() == Some(node.name()));
            let landings = moves.filter_map(|pair| pair.after.node.as_ref()).unique().collect_vec();
            let lands = (!landings.is_empty())
                .then(|| format!("; {} {}", agree(pods.len(), "it fits", "they fit"), words::list(landings)));
            let frees = frees
                .as_ref()
                .map(|(resource, amount)| format!(" ({})", words::spoken(resource, words::amount(resource, *amount))));
            let names = pod_names(pods.iter().map(|pod| &**pod));
            format!("move {names}{} off {}{}", frees.unwrap_or_default(), node.name(), lands.unwrap_or_default())
        }
        Remedy::ForceDelete(pods) => {
            format!("force-delete {}, still terminating", pod_names(pods.iter().map(|pod| &**pod)))
        }
        Remedy::Uncordon(nodes) => format!("uncordon {}", words::some(nodes, 3)),
        Remedy::Untaint { node, taint } => format!("remove the taint {taint} from {node}"),
        Remedy::Heal { node, taint } if taint.marks_node_down() => format!("get {node} back to Ready"),
        Remedy::Heal { node, taint } => format!("clear up what has {node} tainted {}", taint.key),
        Remedy::LabelNode { node, change } => format!("label {node} {}", label(change)),
        Remedy::Advertise { node, resource, plugin: Some(plugin), .. } => {
            format!("repair {plugin} on {node}, so that the node offers {resource}")
        }
        Remedy::Advertise { node, resource, .. } => format!("run the device plugin for {resource} on {node}"),
        Remedy::AddNodes { count, like, zone, larger, worker } => {
            new_nodes(*count, like, zone.as_ref(), larger, *worker)
        }
        Remedy::RestoreNode { name, .. } => format!("bring node {name} back, with its disk"),
        Remedy::ClaimClass { claims, class } => {
            let names = words::some(claims.iter().map(|claim| &claim.metadata.name), 2);
            format!("give {} {names} the storage class {class}", agree(claims.len(), "claim", "claims"))
        }
        Remedy::DefaultClass(class) => format!("mark {class} as the default storage class"),
        Remedy::CopyClass { from, to } => format!("create storage class {to} as a copy of {from}"),
        Remedy::CreateClaim { claim, class, .. } => format!("create claim {} with storage class {class}", claim.name),
        Remedy::ReuseVolume(volume) => format!("make the released volume {volume} available again"),
        Remedy::ReplaceClaim { claim, .. } => {
            format!("give up the data of claim {} for a new, empty volume", claim.metadata.name)
        }
    }
}

fn pod_names<'p>(pods: impl Iterator<Item = &'p Pod>) -> String {
    words::list(pods.map(|pod| &pod.key))
}

fn new_nodes(number: usize, like: &Node, zone: Option<&Text>, larger: &[(Resource, i64)], worker: bool) -> String {
    let sort = match like.pool() {
        _ if worker => String::new(),
        Some(pool) => format!(" to pool {pool}"),
        None => format!(" like {}", like.name()),
    };
    let zone = zone.or(like.zone()).map(|zone| format!(" in {zone}")).unwrap_or_default();
    let sizes = words::list(
        larger.iter().map(|(resource, amount)| format!("{} of {resource}", words::amount(resource, *amount))),
    );
    let size = if larger.is_empty() { String::new() } else { format!(", but with at least {sizes}") };
    format!("add {}{sort}{zone}{size}", count(number, if worker { "worker node" } else { "node" }))
}

fn label(change: &LabelChange) -> String {
    change.value.as_ref().map_or_else(|| change.key.to_string(), |value| format!("{}={}", change.key, visible(value)))
}

fn amount(amount: &Amount) -> String {
    let written = Resource::parse(&amount.resource)
        .map_or_else(|| amount.quantity.to_string(), |resource| words::quantity(&resource, amount.quantity));
    let container = amount.container.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    format!("the {} {}{container} to {written}", amount.resource, if amount.is_limit { "limit" } else { "request" })
}

fn change(edit: &Edit) -> String {
    let rule = |relation| if relation == Relation::Affinity { "pod affinity" } else { "anti-affinity" };
    let selection = |change: &LabelChange| match change.value {
        Some(_) => format!("select {}", label(change)),
        None => format!("drop the node selector on {}", change.key),
    };
    match edit {
        Edit::Resources(amounts) => format!("lower {}", words::list(amounts.iter().map(amount))),
        Edit::Tolerate(added) => format!("tolerate {}", words::list(added)),
        Edit::Untolerate(key) => format!("stop tolerating {key}"),
        Edit::Select(changes) => words::list(changes.iter().map(selection)),
        Edit::Label(change) => {
            format!("{} the label {}", if change.value.is_some() { "set" } else { "remove" }, label(change))
        }
        Edit::Affinity(NodeRule::Require(wanted)) => format!("have the node affinity ask for {wanted}"),
        Edit::Affinity(NodeRule::Drop(key)) => format!("drop the node affinity on {key}"),
        Edit::Affinity(NodeRule::DropAll) => "drop the required node affinity".to_owned(),
        Edit::Neighbours(relation, TermChange::Soften) => format!("make the {} a preference", rule(*relation)),
        Edit::Neighbours(relation, TermChange::Drop) => format!("drop the required {}", rule(*relation)),
        Edit::Neighbours(relation, TermChange::Over(key)) => {
            format!("apply the {} by {}", rule(*relation), words::domain(key))
        }
        Edit::Neighbours(relation, TermChange::Match(key, value)) => {
            format!("aim the {} at {key}={}", rule(*relation), visible(value))
        }
        Edit::Spread(key, settings) => format!("set {} on the {} spread", words::list(settings), words::domain(key)),
        Edit::Unspread(key) => format!("drop the {} spread", words::domain(key)),
        Edit::Priority(class) => format!("use priority class {class}"),
        Edit::Scheduler(name) => format!("use {name}"),
        Edit::Pvc { from, to } => format!("mount claim {to} in place of {from}"),
        Edit::DropHostPort(port) => format!("give up host port {port}"),
        Edit::Ungate => "remove the scheduling gates".to_owned(),
    }
}
