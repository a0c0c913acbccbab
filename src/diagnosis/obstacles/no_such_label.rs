//! No node meets one requirement of the node selector or node affinity.

use super::rule::{ObstacleRule, Telling};
use crate::addons::{self, Agent};
use crate::cluster::{Cluster, NodeInfo};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_fault::LabelFault;
use crate::diagnosis::label_hints::LabelHints;
use crate::diagnosis::lead::Lead;
use crate::diagnosis::reasons;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{Origin, Reason};
use crate::fixes::proposers::labels::meant_key;
use crate::fixes::remedies::{EditTemplate, label};
use crate::fixes::{Candidate, Case, FilterFailure, Impact, Operation, Operations, Remedy, Setting};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{ControllerType, Operator, Requirement, Text, visible};
use crate::simulation::{Edit, LabelChange, NodeRule, Step, nearest, steps};
use crate::words::{self, Wording, count, nodes};

entries! {
    UNMATCHED = "label-unmatched",
        "No node meets one requirement of the node selector or node affinity",
        "Label or add a node to match, or correct the selector";
    PLATFORM = "platform-unmatched",
        "No node has the operating system or the architecture that it selects",
        "Add a node with {wanted|that platform}. Only if the image is built for the present nodes too, select those";
}

const MAX_VALUES: usize = 4;
/// Beyond this, a headline has room for only one of two keys.
const ROOM_FOR_KEYS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct NoSuchLabel {
    pub origin: Origin,
    pub rule: Requirement,
    pub hints: LabelHints,
}

impl Rule for NoSuchLabel {
    fn entry(&self) -> &'static Entry {
        if is_platform(&self.rule.key) { &PLATFORM } else { &UNMATCHED }
    }

    fn lead(&self) -> Option<Lead> {
        Agent::labeller(&self.rule.key).filter(|_| self.hints.values.is_empty()).map(|agent| Lead::Agent(agent, None))
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let step = self.entry().step(Check::get_all("nodes", &["--show-labels"]), &[("wanted", &self.rule)]);
        vec![if is_platform(&self.rule.key) {
            NextStep { adds_node: true, ..step.standing(Standing::Among(Impact::Provision)) }
        } else {
            step
        }]
    }
}

impl ObstacleRule for NoSuchLabel {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let LabelFault::Unmet(origin, rule) = scene.label_fault.as_ref()? else { return None };
        Some(Self { origin: *origin, rule: rule.clone(), hints: LabelHints::of(scene.context.cluster, rule) })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { origin, rule, hints } = self;
        let is_empty = matches!(&rule.values[..], [value] if value.is_empty());
        let wants = format!("Its {} wants {rule}{}", reasons::origin(*origin), if is_empty { " (empty)" } else { "" });
        let key = &rule.key;
        let short = short_rule(rule);
        let near = hints.values.iter().find(|(value, _)| hints.near_value.as_ref() == Some(value));
        match (&hints.near_key, near, &hints.values[..]) {
            (Some(near), ..) => Wording::new(
                if key.len() + near.len() > ROOM_FOR_KEYS {
                    format!("no such label; meant {near}?")
                } else {
                    format!("no node has label {key}; meant {near}?")
                },
                format!("{wants}, but no node has that label. It probably means {near}."),
            ),
            (_, _, []) => {
                Wording::new(format!("no node has label {key}"), format!("{wants}, but no node has that label."))
            }
            (_, Some((near, set)), _) => Wording::new(
                format!("no node has {short}; meant {}?", visible(near)),
                format!("{wants}, which no node has. It probably means \"{near}\", as on {}.", nodes(set)),
            ),
            (_, _, [(only, set)]) if rule.operator == Operator::In => Wording::new(
                format!("wants {short}, but nodes have {}", visible(only)),
                format!("{wants}, but the label is \"{only}\" on {}.", nodes(set)),
            ),
            (_, _, values) => {
                let values = values.iter().map(|(value, set)| format!("\"{value}\" on {}", count(set.count, "node")));
                Wording::new(
                    format!("no node matches {short}"),
                    format!("{wants}, which no node matches: the label is {}.", words::some(values, MAX_VALUES)),
                )
            }
        }
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::Label { origin, rule, found } = failure.reason() else { return Vec::new() };
        let FilterFailure { case, node, .. } = *failure;
        let found = found.as_ref();
        // Changing where a DaemonSet runs would give up on its node, not get the pod onto it.
        let may_edit = *origin != Origin::Profile && case.workload.controller_type() != ControllerType::DaemonSet;
        if let Some(meant) = slip(case, rule, found).filter(|_| may_edit) {
            return vec![case.edit(Impact::Correction, ask_for(*origin, &rule.key, vec![meant.clone()]))];
        }
        let mut all = if may_edit { edits(failure, *origin, rule, found) } else { Vec::new() };
        all.extend(labelling(node, rule, found));
        all
    }
}

/// Without the key's domain, to save room in a headline.
fn short_rule(rule: &Requirement) -> String {
    Requirement { key: rule.key.rsplit('/').next().unwrap_or_default().into(), ..rule.clone() }.to_string()
}

/// Whether the label states a fact about the machine, which writing it by hand would falsify.
fn is_fact(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_control_plane = key.ends_with("/control-plane") || key.ends_with("/master");
    is_control_plane
        || (domain.ends_with("kubernetes.io") && !domain.starts_with("node-role."))
        || domain == "nvidia.com"
        || addons::sets_label(key)
}

fn is_platform(key: &str) -> bool {
    key.ends_with("/arch") || key.ends_with("/os")
}

fn wanted(rule: &Requirement) -> Option<&Text> {
    rule.values.first().filter(|_| rule.operator == Operator::In)
}

fn is_met_nowhere(case: &Case<'_>, rule: &Requirement) -> bool {
    !case.cluster.nodes().iter().any(|node| rule.matches(node.labels()))
}

/// The node's value, if the wanted one is a typo of it, or another way to say yes.
fn slip<'a>(case: &Case<'_>, rule: &Requirement, found: Option<&'a Text>) -> Option<&'a Text> {
    let (wanted, found) = wanted(rule).zip(found)?;
    let is_flag = |value: &Text| ["", "true", "yes", "1"].contains(&value.to_lowercase().as_str());
    let is_typo = nearest(wanted, [found.as_str()]).is_some() && !wanted.ends_with(|c: char| c.is_ascii_digit());
    let is_alike = is_typo || (is_flag(wanted) && is_flag(found));
    (is_alike && !rule.key.ends_with("zone") && is_met_nowhere(case, rule)).then_some(found)
}

fn ask_for(origin: Origin, key: &Text, values: Vec<Text>) -> Edit {
    match values.last() {
        Some(value) if origin == Origin::NodeSelector => Edit::Select(vec![LabelChange::set(key, value)]),
        _ => Edit::Affinity(NodeRule::Require(Requirement {
            key: key.clone(),
            operator: Operator::In,
            values: values.into(),
        })),
    }
}

fn edits(failure: &FilterFailure<'_>, origin: Origin, rule: &Requirement, found: Option<&Text>) -> Vec<Candidate> {
    let FilterFailure { case, node, .. } = *failure;
    let key = &rule.key;
    let drop = if origin == Origin::NodeSelector {
        Edit::Select(vec![LabelChange::remove(key)])
    } else {
        Edit::Affinity(NodeRule::Drop(key.clone()))
    };
    // An image built for one kind of machine won't start on another.
    let concession = if is_platform(key) { Impact::LastResort } else { Impact::Concession };

    let mut all = Vec::new();
    match (wanted(rule), found) {
        (Some(_), Some(found)) => {
            let values = rule.values.iter().chain([found]).cloned().collect();
            all.push(case.edit(concession, ask_for(origin, key, values)));
        }
        (Some(_), None) if is_met_nowhere(case, rule) => {
            let meant = meant_key(node, key).and_then(|meant| Some((meant, node.labels().get(meant)?)));
            if let Some((meant, value)) = meant.filter(|(_, value)| rule.values.contains(value)) {
                let edits = vec![drop.clone(), ask_for(origin, meant, vec![value.clone()])];
                all.push(Candidate::new(Impact::Correction, EditTemplate::new(case.cluster, case.pod, edits)));
            }
        }
        _ => {}
    }
    all.push(case.edit(concession, drop));
    all
}

fn labelling(node: &NodeInfo, rule: &Requirement, found: Option<&Text>) -> Option<Candidate> {
    if is_fact(&rule.key) {
        return None;
    }
    let value = if rule.operator == Operator::Exists { &Text::default() } else { wanted(rule)? };
    let impact = if found.is_some() { Impact::Disruptive } else { Impact::Concession };
    Some(Candidate::new(impact, LabelNode { node: node.name().clone(), change: LabelChange::set(&rule.key, value) }))
}

#[derive(Clone, Debug, PartialEq)]
struct LabelNode {
    node: Text,
    change: LabelChange,
}

impl LabelNode {
    fn old<'a>(&self, cluster: &'a Cluster) -> Option<&'a Text> {
        cluster.node(&self.node)?.labels().get(&self.change.key)
    }
}

impl Remedy for LabelNode {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Label::Node(self.node.clone(), self.change.clone()).into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        Ok(vec![Operation::LabelNode {
            node: self.node.clone(),
            change: self.change.clone(),
            old: self.old(cluster).cloned(),
        }])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("label {} {}", self.node, label(&self.change))
    }

    fn costs(&self, cluster: &Cluster, _: Impact) -> Vec<String> {
        let key = &self.change.key;
        vec![match self.old(cluster) {
            Some(old) => format!("Pods that select {key}={old} lose this node."),
            None => {
                "The node attracts every pod that selects this label, and a replacement node won't have it.".to_owned()
            }
        }]
    }
}
