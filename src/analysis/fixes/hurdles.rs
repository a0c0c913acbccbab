//! Sorting the nodes by what stands between them and the pod, so that a few nodes can speak for thousands.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{Class, Evaluation, Origin, Reason, Rejection};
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
pub fn groups<'a>(evaluation: &'a Evaluation) -> Vec<Group<'a>> {
    let (mut groups, mut positions, mut hurdles) = (Vec::new(), HashMap::<Vec<_>, usize>::default(), Vec::new());
    let names_another =
        |rejection: &Rejection| matches!(&rejection.reason, Reason::Label { rule, .. } if rule.key == NAME_FIELD);
    let group_of = |Class { rejections, .. }: &'a Class| {
        hurdles.clear();
        for found in rejections.iter().map(|rejection| hurdle(&rejection.reason)) {
            if !hurdles.contains(&found) {
                hurdles.push(found);
            }
        }
        if hurdles.is_empty() || hurdles.len() > MOST_HURDLES || rejections.iter().any(names_another) {
            return None;
        }
        let position = positions.get(&hurdles).copied().unwrap_or_else(|| {
            positions.insert(hurdles.clone(), groups.len());
            groups.push(Group { hurdles: hurdles.clone(), nodes: Vec::new() });
            groups.len() - 1
        });
        Some((position, shortage(rejections)))
    };
    let of_class = evaluation.classes().iter().map(group_of).collect_vec();
    let nodes = evaluation.class_of().iter().enumerate().filter_map(|(at, class)| Some((of_class[*class]?, at)));
    for ((group, _), at) in nodes.sorted_by_key(|((_, shortage), _)| *shortage) {
        groups[group].nodes.push(at);
    }

    groups.into_iter().sorted_by_key(|group| group.hurdles.len()).collect()
}
