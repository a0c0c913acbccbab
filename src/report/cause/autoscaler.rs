//! Words for what a node autoscaler last said.

use itertools::Itertools;

use super::{Wording, quote};
use crate::diagnosis::ScaleUp;
use crate::engine::parse_entries;
use crate::model::Time;
use crate::words::{self, count};

/// By default, both autoscalers give up on a node after this long.
const LONGEST_START_SECONDS: i64 = 15 * 60;

const REFUSALS: [(&str, &str); 8] = [
    ("max node group size reached", "at max size"),
    ("max total nodes", "cluster at max size"),
    ("backoff", "backing off after a failure"),
    ("exceeded quota", "over quota"),
    ("exceed limits", "node pool at its limits"),
    ("limits have been exhausted", "node pool at its limits"),
    ("no instance type", "no instance type fits"),
    ("did not tolerate", "node pools are tainted"),
];

/// Adds the autoscaler's word to the cause. A node that is on its way comes first, as there may be nothing to do.
pub fn added_to(cause: Wording, scale_up: &ScaleUp, now: Time) -> Wording {
    let (name, short_name) =
        if scale_up.karpenter { ("Karpenter", "Karpenter") } else { ("The cluster autoscaler", "autoscaler") };
    let message = scale_up.message.trim_start_matches("Failed to schedule pod, ");
    let has_lead = message.starts_with("pod ") || message.starts_with("Pod should");
    let detail = message.split_once(": ").filter(|_| has_lead).map_or(message, |(_, detail)| detail);
    let when = scale_up.at.map(|at| format!(" ({} ago)", words::age(Some(at), now))).unwrap_or_default();
    let own = &cause.headline;

    let (headline, story) = if scale_up.coming {
        let detail = growth(detail).unwrap_or_else(|| detail.to_owned());
        if scale_up.at.is_some_and(|at| (now - at).num_seconds() > LONGEST_START_SECONDS) {
            let lead = format!("{name} asked for a node{when}, which should be here by now");
            (format!("{own}; {short_name}: new node overdue"), quote::after(&lead, &detail))
        } else {
            (format!("a node is on its way; {own}"), quote::after(&format!("{name} is adding a node{when}"), &detail))
        }
    } else {
        let gist = quote::meaning(message, &REFUSALS).unwrap_or("won't add a node");
        let detail = if scale_up.karpenter { detail.to_owned() } else { node_groups(detail) };
        (format!("{own}; {short_name}: {gist}"), quote::after(&format!("{name} won't add a node{when}"), &detail))
    };
    Wording { headline, ..cause }.then(story)
}

/// From `[{GROUP 3->4 (max: 10)}]`.
fn growth(detail: &str) -> Option<String> {
    let group = |text: &str| {
        let (name, sizes) = text.split_once(' ')?;
        let (from, rest) = sizes.split_once("->")?;
        let (to, most) = rest.strip_suffix(')')?.split_once(" (max: ")?;
        Some(format!("{} from {from} to {to} nodes, of at most {most}", name.rsplit('/').next()?))
    };
    let groups = detail.strip_prefix("[{")?.strip_suffix("}]")?.split("} {");
    groups.map(group).collect::<Option<Vec<_>>>().map(|groups| groups.join("; "))
}

/// Its counts read like the scheduler's, but are of node groups. Its own reasons go first.
fn node_groups(detail: &str) -> String {
    let describe = |(groups, reason): (Option<usize>, &str)| {
        let own = quote::meaning(reason, &REFUSALS[..1]).map(str::to_owned);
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
