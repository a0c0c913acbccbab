//! Words for taints, cordons and tolerations.

use std::cmp::Ordering;

use super::{Wording, scope};
use crate::diagnosis::{Cut, Group, Stage, is_passing};
use crate::engine::Reason;
use crate::model::{Effect, Taint, Toleration, TolerationOperator};
use crate::report::reasons::taint_state;
use crate::words::{agree, count, sentence};

/// To follow `is` or `are`.
pub fn state(reason: &Reason) -> Option<String> {
    match reason {
        Reason::Cordoned => Some("cordoned".to_owned()),
        Reason::Taint(taint) => Some(taint_state(taint)),
        _ => None,
    }
}

pub fn without_effect(taint: &str) -> &str {
    taint.trim_end_matches(":NoSchedule").trim_end_matches(":NoExecute")
}

/// [`state`] for a headline, without the taint's effect.
pub fn short_state(reason: &Reason) -> Option<String> {
    match reason {
        Reason::Taint(taint) if taint.marks_control_plane() => Some("tainted as control plane".to_owned()),
        _ => state(reason).map(|state| without_effect(&state).to_owned()),
    }
}

/// The nodes whose state most likely keeps the pod waiting: those closed only for now, and the control plane last.
pub fn most_telling(groups: &[Group]) -> Option<&Group> {
    groups.iter().min_by_key(|group| {
        let is_control_plane = matches!(&group.reason, Reason::Taint(taint) if taint.marks_control_plane());
        (is_control_plane, group.otherwise_fit == 0, !is_passing(&group.reason))
    })
}

/// Every node that is left is tainted or cordoned.
pub fn closed(groups: &[Group], cuts: &[Cut]) -> Wording {
    let Some((lead, state)) = most_telling(groups).and_then(|lead| Some((lead, short_state(&lead.reason)?))) else {
        return Wording::plain("no node fits");
    };
    let (number, is_whole) = (lead.nodes.count, groups.len() == 1);
    let subject = match (number, is_whole, cuts.is_empty()) {
        (1, true, true) => "the only node is".to_owned(),
        (1, true, false) => "its only node is".to_owned(),
        (2, true, true) => "both nodes are".to_owned(),
        (_, true, true) => format!("all {number} nodes are"),
        (_, true, false) => format!("its {number} nodes are"),
        (_, false, _) => format!("no open node: {number} {}", agree(number, "is", "are")),
    };
    let headline = match scope::disk(cuts) {
        Some(disk) if disk.node().is_some() => format!("its disk's node is {state}"),
        Some(disk) => format!("its disk is {}, where {}", disk.place, counted_state(number, &state)),
        None => format!("{subject} {state}"),
    };
    let has_lasting = groups.iter().any(|group| !is_passing(&group.reason));
    let story = scope::opening(groups);
    Wording::new(
        headline,
        sentence(&if has_lasting { format!("{story}, which the pod doesn't tolerate") } else { story }),
    )
}

fn counted_state(nodes: usize, state: &str) -> String {
    format!("{} {} {state}", count(nodes, "node"), agree(nodes, "is", "are"))
}

/// For the end of a headline: nodes that would take the pod, were they not closed for now.
pub fn reopening(cuts: &[Cut]) -> Option<String> {
    let closed = cuts.iter().filter(|cut| cut.stage == Stage::Closed).flat_map(|cut| &cut.groups);
    let group = closed.filter(|group| is_passing(&group.reason)).find(|group| group.otherwise_fit > 0)?;
    Some(counted_state(group.otherwise_fit, &short_state(&group.reason)?))
}

pub fn near_toleration(own: &Toleration, taint: &Taint) -> Wording {
    let Taint { key, value, effect, .. } = taint;
    let is_comparison = matches!(own.operator, TolerationOperator::Gt | TolerationOperator::Lt);
    let is_other_effect = own.effect != Effect::Any && own.effect != *effect;
    let (headline, fault) = if own.key != *key {
        (format!("tolerates {}; meant {key}?", own.key), format!("its key is not {key}"))
    } else if is_other_effect && (own.value == *value || own.operator != TolerationOperator::Equal) {
        (format!("tolerates {key}, but not for {effect:?}"), format!("the taint's effect is {effect:?}"))
    } else if is_comparison {
        let wanted = if own.operator == TolerationOperator::Gt { Ordering::Greater } else { Ordering::Less };
        let numbers = value.parse::<i64>().ok().zip(own.value.parse::<i64>().ok());
        let fault = if numbers.is_some_and(|(value, bound)| value.cmp(&bound) == wanted) {
            "comparing needs the feature gate TaintTolerationComparisonOperators".to_owned()
        } else {
            format!("the taint's value is {value}")
        };
        (format!("its toleration doesn't cover {key}={value}"), fault)
    } else if own.value.is_empty() {
        let fault = format!("it needs the value \"{value}\" or operator Exists");
        (format!("its {key} toleration lacks a value"), fault)
    } else if value.is_empty() {
        (format!("tolerates {key}={}, but the taint has no value", own.value), "the taint has no value".to_owned())
    } else {
        (format!("tolerates {key}={}; meant {value}?", own.value), format!("the taint's value is \"{value}\""))
    };
    let is_value_too = own.operator == TolerationOperator::Equal && own.value != *value;
    let more = if is_other_effect && is_value_too { format!(", and the effect is {effect:?}") } else { String::new() };
    Wording::new(headline, format!("Its toleration {own} just misses: {fault}{more}."))
}
