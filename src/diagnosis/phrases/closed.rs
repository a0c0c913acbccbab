//! Words for a pod whose every node is tainted or cordoned.

use super::node_state::{counted_state, most_telling, short_state};
use super::scope;
use crate::diagnosis::rejected::{Cut, Group};
use crate::diagnosis::stage::is_passing;
use crate::words::{Wording, agree, sentence};

pub fn words(groups: &[Group], cuts: &[Cut]) -> Wording {
    let Some((lead, state)) = most_telling(groups).and_then(|lead| Some((lead, short_state(&lead.reason)?))) else {
        return Wording::plain("no node fits");
    };
    let number = lead.nodes.count;
    let is_whole = groups.len() == 1;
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
