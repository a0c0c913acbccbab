//! Sorting the nodes by what stands between them and the pod, so that a few nodes can speak for thousands.

use foldhash::HashMap;
use itertools::Itertools;

use crate::addons::is_transient;
use crate::engine::{Evaluation, Origin, PvcFault, Reason, Rejection, RejectionClass};
use crate::model::{CORDON_TAINT, HOSTNAME_LABEL, NAME_FIELD, OrderedBy, Resource, Taint, Text};

/// With more than this in the way, a node is not a near miss.
const MAX_BLOCKERS: usize = 4;

/// A reason without what differs from node to node. Reasons that one remedy removes together are one blocker.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blocker<'a> {
    Cordon,
    Taint(&'a Taint),
    /// A taint that reports a passing state, by its key alone, as it often comes with both effects.
    Trouble(&'a Text),
    Label(Origin, &'a Text, Option<&'a Text>),
    /// Of anything that evicting a pod would free.
    Room,
    /// Above the whole allocatable amount.
    Size(&'a Resource),
    AntiAffinity,
    Pvc(std::mem::Discriminant<PvcFault>),
    Other(std::mem::Discriminant<Reason>),
}

/// Nodes with the same blockers.
pub struct NearMiss<'a> {
    pub blockers: Vec<Blocker<'a>>,
    /// The nearest miss first.
    pub nodes: Vec<usize>,
}

pub fn blocker(reason: &Reason) -> Blocker<'_> {
    match reason {
        Reason::Cordoned => Blocker::Cordon,
        Reason::Taint(taint) if taint.key == CORDON_TAINT => Blocker::Cordon,
        Reason::Taint(taint) if is_transient(taint) => Blocker::Trouble(&taint.key),
        Reason::Taint(taint) => Blocker::Taint(taint),
        Reason::Label { origin, rule, found } => {
            Blocker::Label(*origin, &rule.key, found.as_ref().filter(|_| rule.key != HOSTNAME_LABEL))
        }
        Reason::Short { resource, request, allocatable, .. } if request > allocatable => Blocker::Size(resource),
        Reason::Short { .. } => Blocker::Room,
        Reason::Avoids { .. } | Reason::RepelledBy { .. } => Blocker::AntiAffinity,
        Reason::Pvc { fault, .. } => Blocker::Pvc(std::mem::discriminant(fault)),
        other => Blocker::Other(std::mem::discriminant(other)),
    }
}

/// The largest share of a request, in thousandths, that the node lacks.
fn shortage(rejections: &[Rejection]) -> i64 {
    let share = |rejection: &Rejection| match rejection.reason {
        Reason::Short { request, free, .. } => (1000.0 * (request as f64 - free as f64) / request as f64) as i64,
        _ => 0,
    };
    rejections.iter().map(share).max().unwrap_or(0)
}

/// The groups with the fewest blockers come first.
pub fn groups<'a>(evaluation: &'a Evaluation) -> Vec<NearMiss<'a>> {
    let mut groups = Vec::new();
    let mut positions = HashMap::<Vec<_>, usize>::default();
    let mut blockers = Vec::new();
    let names_another =
        |rejection: &Rejection| matches!(&rejection.reason, Reason::Label { rule, .. } if rule.key == NAME_FIELD);
    let group_of = |RejectionClass { rejections, .. }: &'a RejectionClass| {
        blockers.clear();
        for found in rejections.iter().map(|rejection| blocker(&rejection.reason)) {
            if !blockers.contains(&found) {
                blockers.push(found);
            }
        }
        if blockers.is_empty() || blockers.len() > MAX_BLOCKERS || rejections.iter().any(names_another) {
            return None;
        }
        let position = positions.get(&blockers).copied().unwrap_or_else(|| {
            positions.insert(blockers.clone(), groups.len());
            groups.push(NearMiss { blockers: blockers.clone(), nodes: Vec::new() });
            groups.len() - 1
        });
        Some((position, shortage(rejections)))
    };
    let of_class = evaluation.classes().iter().map(group_of).collect_vec();
    let nodes = evaluation.class_of().iter().enumerate().filter_map(|(index, class)| Some((of_class[*class]?, index)));
    for ((group, _), index) in nodes.ordered_by(|((_, shortage), _)| *shortage) {
        groups[group].nodes.push(index);
    }

    groups.into_iter().ordered_by(|group| group.blockers.len()).collect()
}
