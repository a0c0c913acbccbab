//! A pod's cause, with what qualifies it.

use super::document::{Document, Span, Tone};
use super::{pools, trust};
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{Caveat, Diagnosis, Verdict};
use crate::engine::{Preemption, PreemptionCandidate, SURELY_WEIGHED};
use crate::model::Time;
use crate::views::overview::Waiting;
use crate::words::{self, count};

/// The one line for a workload.
pub fn of_workload(waiting: &Waiting, now: Time) -> String {
    let of_pod = waiting.example().map(|diagnosis| diagnosis.words(now));
    of_pod
        .or_else(|| waiting.uncreated.first().map(Uncreated::words))
        .map(|wording| wording.headline)
        .unwrap_or_default()
}

/// Who would be evicted, or why that is no way out. Nothing where no one would expect it to be one, unless `always`.
pub fn preemption(diagnosis: &Diagnosis, always: bool) -> Option<String> {
    let fit_result = diagnosis.fit_result.as_ref().filter(|_| diagnosis.is_blocked())?;
    let root_cause = fit_result.root_cause.as_ref()?;
    let priority = diagnosis.pod.priority();
    let could_help = root_cause.stage.is_about_other_pods();
    let is_told = root_cause.tells_of_no_victims();
    // Nearly every cluster has a few pods of low priority, so a pod of no special priority raises no hopes.
    let is_expected = could_help && root_cause.outranks_some && priority > 0;
    match &fit_result.preemption {
        Preemption::Possible { candidates, nodes } => eviction(candidates.first()?, *nodes).into(),
        Preemption::Off | Preemption::AwaitingVictims(_) => None,
        _ if !always && !is_expected => None,
        Preemption::PolicyNever => Some("It evicts no one: its preemptionPolicy is Never.".to_owned()),
        Preemption::Futile { .. } if is_told => None,
        Preemption::Futile { .. } if !could_help => {
            Some("Evicting pods of lower priority can't change this.".to_owned())
        }
        Preemption::Futile { .. } if root_cause.outranks_some => {
            Some(format!("Even evicting every pod with a priority below its {priority} would not let it in."))
        }
        Preemption::Futile { .. } => {
            Some(format!("No pod on the nodes it can use has a priority below its {priority}, so none is evicted."))
        }
    }
}

fn eviction(best: &PreemptionCandidate, nodes: usize) -> String {
    const MAX_VICTIMS: usize = 4;

    let victims = best.victims.iter().map(|pod| format!("{} (priority {})", pod.key, pod.priority()));
    let victims = words::some(victims, MAX_VICTIMS);
    let budget = if best.violations > 0 { ", breaking a PDB" } else { "" };
    let evict = format!("evict {victims} from {}{budget}", best.node);
    match nodes {
        ..=1 => format!("The scheduler will likely {evict}."),
        2..=SURELY_WEIGHED => {
            format!("The scheduler will likely {evict}. {} could serve too.", count(nodes - 1, "other node"))
        }
        _ => format!("{} could serve, of which the scheduler weighs a sample. It may {evict}.", count(nodes, "node")),
    }
}

/// What follows the pod's name in a title: the verdict, and how it compares with the scheduler's.
pub fn standing(diagnosis: &Diagnosis) -> Vec<Span> {
    let verdict = match (&diagnosis.fit_result, diagnosis.verdict, &diagnosis.pod.node) {
        (_, _, Some(node)) => format!("on {node}"),
        (_, Verdict::Gated, _) => "gated".to_owned(),
        _ if diagnosis.waiting_group().is_some() => "waits with its group".to_owned(),
        (None, ..) | (_, Verdict::Unknown, _) => "no verdict".to_owned(),
        (Some(fit_result), ..) => format!("fits {} of {}", fit_result.fitting, count(fit_result.nodes, "node")),
    };
    let uncertain = (!diagnosis.caveats.is_empty()).then(|| Tone::Warn.on("? uncertain"));
    [verdict.into()].into_iter().chain(uncertain).chain(trust::check_mark(&diagnosis.check)).collect()
}

pub fn new_node(diagnosis: &Diagnosis, now: Time) -> Document {
    diagnosis.telling_prospect().map(|prospect| pools::new_node_line(prospect, now)).unwrap_or_default()
}

pub fn doubts(caveats: impl Iterator<Item = Caveat>) -> Document {
    let mut document = Document::default();
    if let Some(text) = trust::doubts(caveats) {
        document.labelled(Tone::Warn.on("Uncertain"), text);
    }
    document
}
