//! Words for what narrows a pod down to some nodes, and for the nodes that fell away.

use itertools::Itertools;

use super::node_state::{state, without_effect};
use super::storage::PinnedDisk;
use crate::cluster::NodeSet;
use crate::diagnosis::reasons::{self, brief, domain_counts};
use crate::diagnosis::rejected::{Cut, Group};
use crate::diagnosis::stage::{Stage, is_passing};
use crate::engine::{DeviceFault, Reason, SpreadCounts};
use crate::model::{ControllerType, NAME_FIELD, Operator, OrderedBy, Pod, Resource};
use crate::words::{self, agree, count, domain, nodes};

const MAX_GROUPS: usize = 3;

fn reasons_of(cuts: &[Cut]) -> impl Iterator<Item = &Reason> {
    cuts.iter().flat_map(|cut| &cut.groups).map(|group| &group.reason)
}

/// Whether the pod names its one node, as a `DaemonSet`'s does.
pub fn is_pinned(cuts: &[Cut]) -> bool {
    let is_pin = |group: &Group| match &group.reason {
        Reason::Label { rule, .. } => rule.key == NAME_FIELD && rule.operator == Operator::In,
        _ => false,
    };
    cuts.iter().any(|cut| cut.left.count == 1 && cut.groups.iter().any(is_pin))
}

/// Whether that stage ruled some nodes out.
pub fn is_cut_at(cuts: &[Cut], stage: Stage) -> bool {
    cuts.iter().any(|cut| cut.stage == stage)
}

/// The disk that ties the pod to some nodes, if one does.
pub fn disk(cuts: &[Cut]) -> Option<PinnedDisk<'_>> {
    reasons_of(cuts).find_map(PinnedDisk::of)
}

/// What to call the nodes that are left. A claim about every node holds only if the others lack `resource` too.
pub fn usable_node(cuts: &[Cut], resource: Option<&Resource>) -> &'static str {
    let is_lack = |reason: &Reason| matches!(reason, Reason::Short { resource: short, .. } if Some(short) == resource);
    if reasons_of(cuts).all(is_lack) { "node" } else { "usable node" }
}

/// For a stage that says where the pod must be.
pub fn narrowing(cut: &Cut, pod: &Pod) -> Option<String> {
    let reason = &cut.groups.first()?.reason;
    let left = nodes(&cut.left);
    if let Some(disk) = PinnedDisk::of(reason) {
        let is_obvious = cut.left.count == 1 && disk.node() == Some(&left);
        let rest = if is_obvious { String::new() } else { format!(", which leaves {left}") };
        return Some(format!("PVC {}{rest}.", disk.binding()));
    }
    Some(match reason {
        _ if is_pinned(std::slice::from_ref(cut)) => {
            let why = if pod.is_managed_by(ControllerType::DaemonSet) { "As a DaemonSet's pod it" } else { "It" };
            format!("{why} is meant for {left} alone.")
        }
        Reason::Label { .. } => {
            let rules = cut.groups.iter().filter_map(|group| match &group.reason {
                Reason::Label { rule, .. } => Some(rule),
                _ => None,
            });
            format!("It asks for {}, which leaves {left}.", words::some(rules, MAX_GROUPS))
        }
        Reason::NoVolume { claim, .. } | Reason::NoStorage { claim, .. } => {
            format!("PVC {claim} can only get a volume on {left}.")
        }
        Reason::NarrowedOut => format!("Its local volume leaves {left}."),
        _ if cut.stage == Stage::Capabilities => {
            let needed = match reason {
                Reason::Short { resource, .. } => resource.to_string(),
                Reason::Device(_) => "the devices that it claims".to_owned(),
                Reason::SpreadLabelMissing(key) => format!("the {key} label that it spreads over"),
                Reason::DriverMissing(driver) => format!("CSI driver {driver}"),
                Reason::Lacks(capability, _) => format!("the {} that it needs", capability.plural),
                _ => "what it needs".to_owned(),
            };
            format!("Only {left} {} {needed}.", agree(cut.left.count, "has", "have"))
        }
        Reason::NoNeighbour { term, .. } => format!(
            "It must share a {} with a pod that has {}, which leaves {left}.",
            words::domain(&term.topology_key),
            reasons::selection(term)
        ),
        Reason::Avoids { term, .. } => {
            format!("Its anti-affinity to {} leaves only {left}.", reasons::selection(term))
        }
        Reason::RepelledBy { term, other, .. } => format!(
            "The anti-affinity of pods such as {} to {} leaves only {left}.",
            other.key,
            reasons::selection(term)
        ),
        Reason::Skew { counts, .. } => format!("{}, which allows only {left}.", spread_so_far(counts)),
        _ => return None,
    })
}

/// A sentence that starts by naming the nodes just spoken of, or one of them, in words that refer back to them.
pub fn referring_back(sentence: &str, left: &NodeSet) -> Option<String> {
    let after = |name: &str| sentence.strip_prefix(name)?.strip_prefix(' ');
    match after(&nodes(left)) {
        Some(rest) => Some(format!("{} {rest}", agree(left.count, "That node", "Those nodes"))),
        None => left.names.iter().any(|name| after(name).is_some()).then(|| format!("Of those, {sentence}")),
    }
}

/// The nodes that reach the obstacle, in the middle of a sentence.
pub fn remaining(number: usize, cuts: &[Cut]) -> String {
    match cuts.last().map(|cut| cut.stage) {
        None => format!("the {number} nodes"),
        Some(Stage::Closed) => format!("the {number} open nodes"),
        Some(Stage::Size | Stage::Taken) => format!("the {number} nodes it can use"),
        Some(_) => format!("those {number} nodes"),
    }
}

/// For the stages that only take some nodes away.
pub fn rest(cuts: &[Cut]) -> Option<String> {
    let asides = cuts.iter().rev().filter(|cut| matches!(cut.stage, Stage::Closed | Stage::Size | Stage::Taken));
    let asides = asides.flat_map(|cut| cut.groups.iter().cloned()).collect_vec();
    (!asides.is_empty()).then(|| format!("Of the rest, {}.", groups(&asides)))
}

/// Like [`groups`], at the start of a sentence.
pub fn opening(all: &[Group]) -> String {
    let text = groups(all);
    text.strip_prefix("on ").map_or_else(|| text.clone(), |rest| format!("On {rest}"))
}

/// `a is cordoned; 3 nodes are tainted x`. Nodes that are closed only for now, or would otherwise fit, come first.
pub fn groups(all: &[Group]) -> String {
    let ordered = all.iter().ordered_by(|group| (!is_passing(&group.reason), group.otherwise_fit == 0));
    let (reserved, others): (Vec<_>, Vec<_>) =
        ordered.partition(|group| matches!(group.reason, Reason::Taint(_)) && !is_passing(&group.reason));
    let unnamed: usize = others.iter().skip(MAX_GROUPS).map(|group| group.nodes.count).sum();
    let unnamed = (unnamed > 0).then(|| format!("{unnamed} more {} ruled out too", agree(unnamed, "is", "are")));
    let taints = if reserved.len() < MAX_GROUPS {
        reserved.iter().map(|group| clause(group)).collect()
    } else {
        let total = reserved.iter().map(|group| group.nodes.count + group.unlisted.nodes).sum();
        let listed = reserved.iter().map(|group| without_effect(&brief(&group.reason)).to_owned());
        let unlisted = std::iter::repeat_n(String::new(), reserved.iter().map(|group| group.unlisted.taints).sum());
        let taints = words::some(listed.chain(unlisted), MAX_GROUPS);
        vec![format!("{} are tainted ({taints})", count(total, "node"))]
    };
    others.iter().take(MAX_GROUPS).map(|group| clause(group)).chain(unnamed).chain(taints).join("; ")
}

fn clause(group: &Group) -> String {
    let names = nodes(&group.nodes);
    let number = group.nodes.count;
    let is = agree(number, "is", "are");
    let has = agree(number, "has", "have");
    let such_as = agree(number, "", "pods such as ");
    if let Some(state) = state(&group.reason) {
        let is_control_plane = matches!(&group.reason, Reason::Taint(taint) if taint.marks_control_plane());
        let would_fit = group.otherwise_fit == number && !is_control_plane;
        return format!("{names} {}{is} {state}", if would_fit { "would fit but " } else { "" });
    }
    match &group.reason {
        Reason::Short { resource, allocatable: 0, .. } => format!("{names} {has} no {resource}"),
        Reason::Short { resource, .. } if *resource != Resource::Pods => {
            format!("{names} {has} too little {resource} even when empty")
        }
        Reason::Label { rule, .. } => format!("{names} {} match {rule}", agree(number, "doesn't", "don't")),
        Reason::PortTaken { port, holder } => {
            format!("on {names}, host port {port} is held by {such_as}{}", holder.key)
        }
        Reason::VolumeLimit { driver, limit, .. } => {
            format!("{names} {is} at the limit of {limit} attached {driver} volumes")
        }
        Reason::SpreadLabelMissing(key) => format!("{names} {has} no {key} label to spread over"),
        Reason::VolumeElsewhere { claim, .. } | Reason::VolumeInOtherZone { claim, .. } => {
            format!("{names} can't reach PVC {claim}, whose {}", brief(&group.reason))
        }
        Reason::Skew { counts, .. } => {
            format!("{names} would break its spread over {}s", words::domain(&counts.constraint.topology_key))
        }
        Reason::NoNeighbour { term, .. } => format!("{names} {is} not near a pod with {}", reasons::selection(term)),
        Reason::Avoids { other, .. } => format!("on {names} it must avoid {such_as}{}", other.key),
        Reason::RepelledBy { other, .. } => format!("on {names} it is repelled by {such_as}{}", other.key),
        Reason::Device(DeviceFault::TooFew { claim, class, matching: 0, .. }) => {
            format!("{names} {has} no {class} device that matches claim {claim}")
        }
        Reason::Device(DeviceFault::TooFew { claim, class, wanted, free, matching }) if free < wanted => format!(
            "{names} {has} too few free {class} devices for claim {claim}, which needs {wanted} ({}{free} of {matching} free)",
            group.nodes.names.first().filter(|_| number > 1).map(|first| format!("{first}: ")).unwrap_or_default()
        ),
        reason => format!("on {names}, {}", brief(reason)),
    }
}

/// The start of a sentence.
pub fn spread_so_far(counts: &SpreadCounts) -> String {
    let rule = &counts.constraint;
    format!(
        "Its spread over {}s (maxSkew {}) counts {}",
        domain(&rule.topology_key),
        rule.max_skew,
        domain_counts(counts)
    )
}
