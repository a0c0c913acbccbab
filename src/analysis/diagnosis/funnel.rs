//! Finds a blockage by ruling nodes out in stages, from where a pod could ever run to where there is room right now.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Blockage, Clause, Cut, Group, Note, Obstacle, claims, labels, neighbours, room};
use crate::analysis::NodeSet;
use crate::cluster::NodeInfo;
use crate::engine::{Context, DeviceFault, Evaluation, Outcome, Reason, Rejection};
use crate::model::{CORDON_TAINT, HOSTNAME_LABEL, Pod, PodTerm, Port, Requirement, Resource, Taint, Text};

/// Kinds of rejection, the most fundamental first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A fault of the pod's that holds on every node.
    Pod,
    Labels,
    Volumes,
    /// Hardware, drivers and labels that the node doesn't have at all.
    Equipment,
    /// Taints and cordons.
    Closed,
    Size,
    Affinity,
    AntiAffinity,
    Spread,
    /// Ports, disks, attachment slots and devices that others hold.
    Taken,
    Room,
}

impl Stage {
    pub fn of(reason: &Reason) -> Self {
        match reason {
            Reason::Claim { .. } | Reason::ClaimInUse { .. } | Reason::VolumeGone { .. } => Self::Pod,
            Reason::NamesConflict | Reason::NoTerms(_) | Reason::InvalidSelector(_) => Self::Pod,
            Reason::Label { .. } | Reason::OtherNodeNamed(_) => Self::Labels,
            Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. } | Reason::NarrowedOut => Self::Volumes,
            Reason::NoVolume { .. } | Reason::NoStorage { .. } => Self::Volumes,
            Reason::Short { resource: Resource::Scalar(_), allocatable: 0, .. }
            | Reason::Device(DeviceFault::TooFew { matching: 0, .. } | DeviceFault::AllocatedElsewhere(_))
            | Reason::SpreadLabelMissing(_)
            | Reason::FeaturesMissing(_)
            | Reason::DriverMissing(_) => Self::Equipment,
            Reason::Cordoned | Reason::Taint(_) => Self::Closed,
            Reason::Short { resource, request, allocatable, .. }
                if request > allocatable && *resource != Resource::Pods =>
            {
                Self::Size
            }
            Reason::NoNeighbour { .. } => Self::Affinity,
            Reason::Avoids { .. } | Reason::RepelledBy { .. } => Self::AntiAffinity,
            Reason::Skew { .. } => Self::Spread,
            Reason::PortTaken { .. } | Reason::DiskInUse { .. } | Reason::VolumeLimit { .. } | Reason::Error(_) => {
                Self::Taken
            }
            Reason::Device(DeviceFault::TooFew { .. } | DeviceFault::Undecided(_)) => Self::Taken,
            Reason::Device(_) => Self::Pod,
            Reason::Short { .. } => Self::Room,
        }
    }
}

/// What two rejections must share for their nodes to be spoken of together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Likeness<'a> {
    Taint(&'a Taint),
    Label(&'a Requirement),
    Port(&'a Port),
    Resource(&'a Resource, bool),
    Term(std::mem::Discriminant<Reason>, &'a PodTerm),
    Named(std::mem::Discriminant<Reason>, &'a str),
    Devices { none: bool },
}

impl<'a> Likeness<'a> {
    pub fn of(reason: &'a Reason) -> Self {
        let kind = std::mem::discriminant(reason);
        match reason {
            Reason::Cordoned => Self::Taint(&CORDON),
            Reason::Taint(taint) => Self::Taint(taint),
            Reason::Label { rule, .. } => Self::Label(rule),
            Reason::PortTaken { port, .. } => Self::Port(port),
            Reason::Short { resource, allocatable, .. } => Self::Resource(resource, *allocatable == 0),
            Reason::NoNeighbour { term, .. } | Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. } => {
                Self::Term(kind, term)
            }
            Reason::Skew { counts, .. } if counts.constraint.topology_key == HOSTNAME_LABEL => {
                Self::Named(kind, HOSTNAME_LABEL)
            }
            Reason::Skew { domain: name, .. }
            | Reason::SpreadLabelMissing(name)
            | Reason::VolumeElsewhere { claim: name, .. }
            | Reason::VolumeInOtherZone { claim: name, .. }
            | Reason::NoVolume { claim: name, .. }
            | Reason::NoStorage { claim: name, .. } => Self::Named(kind, name),
            Reason::Device(DeviceFault::TooFew { matching, .. }) => Self::Devices { none: *matching == 0 },
            _ => Self::Named(kind, ""),
        }
    }
}

static CORDON: Taint = Taint::CORDON;

/// How far a node is from fitting. Lower is nearer: it gets further through the stages, fails less, lacks less.
pub fn distance(rejections: &[Rejection]) -> impl Ord + use<> {
    let reasons = || rejections.iter().map(|rejection| &rejection.reason);
    let lack = |reason: &Reason| match reason {
        Reason::Short { request, free, .. } => {
            (i128::from(*request) - i128::from(*free)) * 1_000_000 / i128::from(*request).max(1)
        }
        _ => 0,
    };
    let first_stage = reasons().map(Stage::of).min();
    let faults =
        reasons().filter(|reason| !matches!(reason, Reason::Taint(taint) if taint.key == CORDON_TAINT)).count();
    (first_stage.map(std::cmp::Reverse), faults, reasons().map(lack).sum::<i128>())
}

/// A node with its rejections.
#[derive(Clone, Copy)]
pub(super) struct Judged<'a> {
    pub node: &'a NodeInfo,
    pub rejections: &'a [Rejection],
}

impl<'a> Judged<'a> {
    pub fn reasons(self) -> impl Iterator<Item = &'a Reason> {
        self.rejections.iter().map(|rejection| &rejection.reason)
    }

    pub fn at(self, stage: Stage) -> impl Iterator<Item = &'a Reason> {
        self.reasons().filter(move |reason| Stage::of(reason) == stage)
    }

    pub fn first_stage(self) -> Option<Stage> {
        self.reasons().map(Stage::of).min()
    }
}

pub(super) fn names<'a>(nodes: impl IntoIterator<Item = &'a Judged<'a>>) -> NodeSet {
    nodes.into_iter().map(|judged| judged.node.name()).collect()
}

/// Each node goes under the first reason of its first stage.
pub(super) fn groups<'a>(nodes: impl IntoIterator<Item = &'a Judged<'a>>) -> Vec<Group> {
    let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::default());
    for judged in nodes {
        let Some(reason) = judged.reasons().min_by_key(|reason| Stage::of(reason)) else { continue };
        let at = *positions.entry(Likeness::of(reason)).or_insert_with(|| {
            groups.push(Group { reason: reason.clone(), nodes: NodeSet::default(), otherwise_fit: 0 });
            groups.len() - 1
        });
        groups[at].nodes.add(judged.node.name());
        groups[at].otherwise_fit += usize::from(judged.reasons().all(|other| Stage::of(other) == Stage::of(reason)));
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.nodes.count));
    groups
}

pub(super) fn blockage(context: &Context<'_>, evaluation: &Evaluation) -> Blockage {
    let alone = |obstacle| Blockage { cuts: Vec::new(), obstacle, notes: Vec::new() };
    if let Outcome::Aborted(error) = &evaluation.outcome {
        return alone(Obstacle::Aborted(error.as_str().into()));
    }
    let all = context
        .cluster
        .nodes()
        .iter()
        .zip(&evaluation.rejections)
        .map(|(node, rejections)| Judged { node, rejections })
        .collect_vec();
    let mut by_stage = std::collections::BTreeMap::<Stage, Vec<Judged<'_>>>::new();
    for judged in &all {
        by_stage.entry(judged.first_stage().unwrap_or(Stage::Room)).or_default().push(*judged);
    }
    let Some((stage, last)) = by_stage.pop_last() else { return alone(Obstacle::NoNodes) };

    let (mut cuts, mut left) = (Vec::new(), names(&last));
    for (stage, ruled_out) in by_stage.iter().rev() {
        cuts.insert(0, Cut { stage: *stage, groups: groups(ruled_out), left: left.clone() });
        ruled_out.iter().for_each(|judged| left.add(judged.node.name()));
    }
    let obstacle = obstacle(context, stage, &last, &all, &cuts);
    let closed = by_stage.get(&Stage::Closed).or((stage == Stage::Closed).then_some(&last));
    let mut notes = Vec::from_iter(closed.and_then(|closed| near_toleration(context.pod, closed)));
    notes.extend(room::request_note(context, &obstacle));
    notes.extend(terminating(&last));
    notes.extend(neighbours::rollout(context, stage, &last, &cuts).map(Note::Rollout));
    Blockage { cuts, obstacle, notes }
}

/// What stops the pod on `last`, the nodes that got furthest.
fn obstacle(context: &Context<'_>, stage: Stage, last: &[Judged<'_>], all: &[Judged<'_>], cuts: &[Cut]) -> Obstacle {
    let groups = groups(last);
    let Some(first) = groups.first().map(|group| group.reason.clone()) else { return Obstacle::NoNodes };
    let specific = match stage {
        Stage::Pod => Some(claims::obstacle(context, first)),
        Stage::Labels => labels::obstacle(context),
        Stage::Volumes | Stage::Equipment => missing_or_contradictory(context, stage, last, all, cuts),
        Stage::Size => room::too_large(context, last, all),
        Stage::Affinity => neighbours::no_neighbour(context, &first),
        Stage::AntiAffinity => neighbours::repelled(context, last, &groups),
        Stage::Spread => neighbours::skewed(&first, all),
        Stage::Room => room::no_room(context, last).map(Obstacle::NoRoom),
        Stage::Closed | Stage::Taken => None,
    };
    specific.unwrap_or(Obstacle::Rejected(stage, groups))
}

/// The pod needs something of its node that no node has, or that only nodes have which its other demands rule out.
fn missing_or_contradictory(
    context: &Context<'_>,
    stage: Stage,
    last: &[Judged<'_>],
    all: &[Judged<'_>],
    cuts: &[Cut],
) -> Option<Obstacle> {
    let needs = last.iter().flat_map(|judged| judged.at(stage)).unique_by(|reason| Likeness::of(reason));
    let having = |need: &Reason| {
        names(all.iter().filter(|judged| !judged.reasons().any(|reason| Likeness::of(reason) == Likeness::of(need))))
    };
    let needs = needs.take(8).map(|need| (need, having(need))).collect_vec();
    if let Some((need, _)) = needs.iter().find(|(_, having)| having.count == 0) {
        return match need {
            Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. } => {
                Some(Obstacle::VolumeStranded((*need).clone()))
            }
            Reason::Short { resource, .. } => Some(room::not_advertised(context, resource)),
            _ => None,
        };
    }
    let earlier = cuts.iter().filter_map(|cut| match &cut.groups.first()?.reason {
        Reason::Label { origin, .. } => Some((labels::clause(context, *origin), cut.left.clone())),
        reason => Some((Clause::Avoiding(reason.clone()), having(reason))),
    });
    let clauses = needs.iter().map(|(need, having)| (Clause::Avoiding((*need).clone()), having.clone()));
    Some(clauses.chain(earlier).collect_vec()).filter(|clauses| clauses.len() > 1).map(Obstacle::Contradiction)
}

fn near_toleration(pod: &Pod, closed: &[Judged<'_>]) -> Option<Note> {
    let taints = closed.iter().flat_map(|judged| judged.reasons()).filter_map(|reason| match reason {
        // Every pod has tolerations for a node going down, which are no attempt to be scheduled onto one.
        Reason::Taint(taint) if !taint.is_transient() => Some(taint),
        _ => None,
    });
    let (taint, toleration) =
        taints.cartesian_product(pod.spec.tolerations.iter()).find(|(taint, own)| own.nearly_tolerates(taint))?;
    Some(Note::NearToleration { toleration: toleration.clone(), taint: taint.clone() })
}

/// Pods that are on their way out and that are all that stands between the pod and one node.
fn terminating(last: &[Judged<'_>]) -> Option<Note> {
    last.iter().find_map(|judged| {
        let leaving = || judged.node.residents().iter().filter(|resident| resident.pod.is_terminating());
        let mut pods: Vec<&Arc<Pod>> = Vec::new();
        for reason in judged.reasons() {
            if let Reason::Short { resource, request, free, .. } = reason {
                let holding = || leaving().filter(|resident| resident.demand.requests.get(resource) > 0);
                let released =
                    holding().fold(*free, |sum, resident| sum.saturating_add(resident.demand.requests.get(resource)));
                (released >= *request).then(|| pods.extend(holding().map(|resident| &resident.pod)))?;
            } else {
                pods.push(reason.blocker().filter(|blocker| blocker.is_terminating())?);
            }
        }
        let pods = pods.into_iter().unique_by(|pod| &pod.key).cloned().collect_vec();
        (!pods.is_empty()).then(|| Note::Terminating { pods, node: Text::clone(judged.node.name()) })
    })
}
