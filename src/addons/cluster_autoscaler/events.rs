//! What the cluster autoscaler says about a pod.

use itertools::Itertools;

use crate::engine::parse_entries;
use crate::model::Event;
use crate::words::{count, quote};

pub const REFUSALS: &[(&str, &str)] = &[
    AT_MAX_SIZE,
    ("max total nodes", "cluster at max size"),
    ("backoff", "backing off after a failure"),
    ("exceeded quota", "over quota"),
    ("quota exceeded", "over quota"),
    ("out of resources", "no capacity in the cloud"),
];

pub const TRIGGERED: &str = "TriggeredScaleUp";
const AT_MAX_SIZE: (&str, &str) = ("max node group size reached", "at max size");

pub fn wrote(event: &Event) -> bool {
    matches!(event.reason.as_str(), TRIGGERED | "NotTriggerScaleUp" | "FailedScaleUp")
}

pub fn detail(message: &str, is_node_coming: bool) -> String {
    // GKE's own word on a failure has no preamble.
    let Some((_, detail)) = message.split_once(": ").filter(|_| message.starts_with("pod ")) else {
        return message.to_owned();
    };
    if is_node_coming { growth(detail).unwrap_or_else(|| detail.to_owned()) } else { node_groups(detail) }
}

/// From `[{GROUP 3->4 (max: 10)}]`.
fn growth(detail: &str) -> Option<String> {
    let group = |text: &str| {
        let (name, sizes) = text.split_once(' ')?;
        let (from, rest) = sizes.split_once("->")?;
        let (to, max) = rest.strip_suffix(')')?.split_once(" (max: ")?;
        Some(format!("{} from {from} to {to} nodes, of at most {max}", name.rsplit('/').next()?))
    };
    let groups = detail.strip_prefix("[{")?.strip_suffix("}]")?.split("} {");
    groups.map(group).collect::<Option<Vec<_>>>().map(|groups| groups.join("; "))
}

/// Its counts read like the scheduler's, but are of node groups. Its own reasons go first.
fn node_groups(detail: &str) -> String {
    let describe = |(groups, reason): (Option<usize>, &str)| {
        let own = quote::meaning(reason, &[AT_MAX_SIZE]).map(str::to_owned);
        let (is_filters, state) = match quote::plain_reason(reason) {
            Some(state) => (true, state),
            None => (false, own.unwrap_or_else(|| reason.to_owned())),
        };
        (
            is_filters,
            groups.map_or_else(|| reason.to_owned(), |groups| format!("{} {state}", count(groups, "node group"))),
        )
    };
    parse_entries(detail).map(describe).sorted().map(|(_, text)| text).join(", ")
}
