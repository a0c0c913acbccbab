//! Words for a cordon or a taint.

use crate::diagnosis::reasons::taint_state;
use crate::diagnosis::rejected::{Cut, Group};
use crate::diagnosis::stage::{Stage, is_passing};
use crate::engine::Reason;
use crate::words::{agree, count};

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

pub fn counted_state(nodes: usize, state: &str) -> String {
    format!("{} {} {state}", count(nodes, "node"), agree(nodes, "is", "are"))
}

/// For the end of a headline: nodes that would take the pod, were they not closed for now.
pub fn reopening(cuts: &[Cut]) -> Option<String> {
    let closed = cuts.iter().filter(|cut| cut.stage == Stage::Closed).flat_map(|cut| &cut.groups);
    let group = closed.filter(|group| is_passing(&group.reason)).find(|group| group.otherwise_fit > 0)?;
    Some(counted_state(group.otherwise_fit, &short_state(&group.reason)?))
}
