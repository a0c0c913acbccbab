//! Words for labels that no node has, and for rules that no node meets together.

use itertools::Itertools;

use super::Wording;
use super::storage::PinnedDisk;
use crate::cluster::NodeSet;
use crate::diagnosis::{Clause, LabelHints, Stage};
use crate::engine::{DeviceFault, Origin, Reason};
use crate::model::{Operator, Requirement, Text, visible};
use crate::report::reasons::{self, brief};
use crate::words::{self, count, nodes};

const MAX_VALUES: usize = 4;
/// Beyond this, a headline has room for only one of two keys.
const ROOM_FOR_KEYS: usize = 24;

/// Without the key's domain, to save room in a headline.
fn short_rule(rule: &Requirement) -> String {
    Requirement { key: rule.key.rsplit('/').next().unwrap_or_default().into(), ..rule.clone() }.to_string()
}

pub fn no_such_label(origin: Origin, rule: &Requirement, hints: &LabelHints) -> Wording {
    let is_empty = matches!(&rule.values[..], [value] if value.is_empty());
    let wants = format!("Its {} wants {rule}{}", reasons::origin(origin), if is_empty { " (empty)" } else { "" });
    let (key, short) = (&rule.key, short_rule(rule));
    let near = hints.values.iter().find(|(value, _)| hints.near_value.as_ref() == Some(value));
    match (&hints.near_key, near, &hints.values[..]) {
        (Some(near), ..) => Wording::new(
            if key.len() + near.len() > ROOM_FOR_KEYS {
                format!("no such label; meant {near}?")
            } else {
                format!("no node has label {key}; meant {near}?")
            },
            format!("{wants}, but no node has that label. It probably means {near}."),
        ),
        (_, _, []) => Wording::new(format!("no node has label {key}"), format!("{wants}, but no node has that label.")),
        (_, Some((near, set)), _) => Wording::new(
            format!("no node has {short}; meant {}?", visible(near)),
            format!("{wants}, which no node has. It probably means \"{near}\", as on {}.", nodes(set)),
        ),
        (_, _, [(only, set)]) if rule.operator == Operator::In => Wording::new(
            format!("wants {short}, but nodes have {}", visible(only)),
            format!("{wants}, but the label is \"{only}\" on {}.", nodes(set)),
        ),
        (_, _, values) => {
            let values = values.iter().map(|(value, set)| format!("\"{value}\" on {}", count(set.count, "node")));
            Wording::new(
                format!("no node matches {short}"),
                format!("{wants}, which no node matches: the label is {}.", words::some(values, MAX_VALUES)),
            )
        }
    }
}

pub fn no_topology(stage: Stage, key: &Text, near_key: Option<&Text>) -> Wording {
    let rule = if stage == Stage::Spread { "spread" } else { "pod affinity" };
    Wording::new(
        format!("no node has the topologyKey of its {rule}"),
        format!("Its {rule} has topologyKey {key}, which rules out every node without that label, and none has it."),
    )
    .then_some(near_key.map(|near| format!("It probably means {near}.")))
}

/// What a clause is called in a headline, and what it says, to be followed by its nodes.
fn describe(clause: &Clause) -> (String, String) {
    let reason = match clause {
        Clause::Labels(origin, terms) => {
            let (origin, mut rules) =
                (reasons::origin(*origin), terms.iter().map(|term| term.requirements().join(",")));
            return (origin.to_owned(), format!("its {origin} {} matches", rules.join(" or ")));
        }
        Clause::Avoiding(reason) => reason,
    };
    if let Some(disk) = PinnedDisk::of(reason) {
        return ("disk".to_owned(), format!("claim {}, usable on", disk.binding()));
    }
    match reason {
        Reason::Short { resource, .. } => (resource.to_string(), format!("{resource} is offered by")),
        Reason::SpreadLabelMissing(key) => ("spread".to_owned(), format!("the {key} label that it spreads over is on")),
        Reason::NoVolume { claim, .. } | Reason::NoStorage { claim, .. } => {
            ("claim".to_owned(), format!("claim {claim} can get a volume on"))
        }
        Reason::Device(DeviceFault::TooFew { claim, .. }) => {
            ("devices".to_owned(), format!("devices for claim {claim} are on"))
        }
        Reason::DriverMissing(driver) => ("CSI driver".to_owned(), format!("CSI driver {driver} is installed on")),
        reason => ("other needs".to_owned(), format!("\"{}\" is true of all but", brief(reason))),
    }
}

pub fn contradiction(clauses: &[(Clause, NodeSet)]) -> Wording {
    let parties = clauses.iter().map(|(clause, _)| describe(clause).0).unique().collect_vec();
    let headline = match (&parties[..], clauses) {
        ([_], [(Clause::Labels(origin, _), _), ..]) => {
            format!("no node has all that its {} wants", reasons::origin(*origin))
        }
        ([_], [(Clause::Avoiding(reason), _), ..]) if reason.claim().is_some() => {
            "no node can reach all of its volumes".to_owned()
        }
        ([_], _) => "no node has all that it needs".to_owned(),
        (several, _) => format!("{} share no node", words::list(several)),
    };
    let parts = clauses.iter().map(|(clause, set)| format!("{} {}", describe(clause).1, nodes(set))).join("; ");
    let all = if clauses.len() == 2 { "both" } else { "all" };
    Wording::new(headline, format!("No node satisfies {all} of these: {parts}."))
}
