//! Sorting the nodes by what stands between them and the pod, so that a few nodes can speak for thousands.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{Evaluation, Origin, Reason, Rejection};
use crate::model::{CORDON_TAINT, HOSTNAME_LABEL, NAME_FIELD, Resource, Taint, Text};

/// With more than this in the way, a node is not a near miss.
const MOST_HURDLES: usize = 4;

/// A reason without what differs from node to node. Reasons that one remedy removes together are one hurdle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hurdle<'a> {
    Cordon,
    Taint(&'a Taint),
    /// A taint that reports a passing state, by its key alone, as it often comes with both effects.
    Trouble(&'a Text),
    Label(Origin, &'a Text, Option<&'a Text>),
    /// Of anything that evicting a pod would free.
    Room,
    /// Above the whole allocatable amount.
    Size(&'a Resource),
    Apart,
    Other(std::mem::Discriminant<Reason>),
}

/// Nodes with the same hurdles.
pub struct Group<'a> {
    pub hurdles: Vec<Hurdle<'a>>,
    /// The nearest miss first.
    pub nodes: Vec<usize>,
}

pub fn hurdle(reason: &Reason) -> Hurdle<'_> {
    match reason {
        Reason::Cordoned => Hurdle::Cordon,
        Reason::Taint(taint) if taint.key == CORDON_TAINT => Hurdle::Cordon,
        Reason::Taint(taint) if taint.is_transient() => Hurdle::Trouble(&taint.key),
        Reason::Taint(taint) => Hurdle::Taint(taint),
        Reason::Label { origin, rule, found } => {
            Hurdle::Label(*origin, &rule.key, found.as_ref().filter(|_| rule.key != HOSTNAME_LABEL))
        }
        Reason::Short { resource, request, allocatable, .. } if request > allocatable => Hurdle::Size(resource),
        Reason::Short { .. } => Hurdle::Room,
        Reason::Avoids { .. } | Reason::RepelledBy { .. } => Hurdle::Apart,
        other => Hurdle::Other(std::mem::discriminant(other)),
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

/// The groups with the fewest hurdles come first.
pub fn groups(evaluation: &Evaluation) -> Vec<Group<'_>> {
    let (mut groups, mut positions, mut hurdles) = (Vec::new(), HashMap::<Vec<_>, usize>::default(), Vec::new());
    let names_another =
        |rejection: &Rejection| matches!(&rejection.reason, Reason::Label { rule, .. } if rule.key == NAME_FIELD);
    for (at, rejections) in evaluation.rejections.iter().enumerate() {
        hurdles.clear();
        for found in rejections.iter().map(|rejection| hurdle(&rejection.reason)) {
            if !hurdles.contains(&found) {
                hurdles.push(found);
            }
        }
        if hurdles.is_empty() || hurdles.len() > MOST_HURDLES || rejections.iter().any(names_another) {
            continue;
        }
        let position = positions.get(&hurdles).copied().unwrap_or_else(|| {
            positions.insert(hurdles.clone(), groups.len());
            groups.push(Group { hurdles: hurdles.clone(), nodes: Vec::new() });
            groups.len() - 1
        });
        groups[position].nodes.push(at);
    }
    for group in &mut groups {
        group.nodes.sort_by_cached_key(|at| shortage(&evaluation.rejections[*at]));
    }
    groups.into_iter().sorted_by_key(|group| group.hurdles.len()).collect()
}
