//! The cause of a pod's wait, as one line and as a few sentences.

mod blockage;
mod neighbours;
mod outside;
mod room;
mod scope;

use itertools::Itertools;
pub use outside::uncreated;

use super::words::{self, agree, count};
use super::{Document, Span, Tone, trust};
use crate::analysis::diagnosis::{Cause, Diagnosis, Doubt, Verdict};
use crate::analysis::overview::Waiting;
use crate::cluster::Gap;
use crate::engine::{Preemption, filter_sentence};
use crate::model::Time;

/// One cause at two lengths.
pub struct Wording {
    /// Fits a table row, and starts in lower case.
    pub headline: String,
    pub story: String,
}

impl Wording {
    fn new(headline: impl Into<String>, story: impl Into<String>) -> Self {
        Self { headline: headline.into(), story: story.into() }
    }

    /// For a cause that needs no more than its headline.
    fn plain(headline: String) -> Self {
        let mut letters = headline.chars();
        let story: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        Self::new(headline, words::sentence(&story))
    }

    fn then(mut self, sentence: impl AsRef<str>) -> Self {
        if !sentence.as_ref().is_empty() {
            self.story = format!("{} {}", self.story, sentence.as_ref());
        }
        self
    }
}

pub fn of(diagnosis: &Diagnosis, now: Time) -> Wording {
    let pod = &diagnosis.pod;
    let fitting = diagnosis.judgement.as_ref().map_or(0, |judgement| judgement.fitting);
    let fits = format!("It fits {}", count(fitting, "node"));
    let mut wording = match &diagnosis.cause {
        Cause::Blocked => blocked(diagnosis),
        Cause::Queued => match &pod.notes().nominated_node {
            Some(node) => Wording::new(
                format!("fits; being bound to {node}"),
                format!("{fits}, and the scheduler has nominated {node}."),
            ),
            None => {
                Wording::new("fits; waiting for the scheduler", format!("{fits} and should be placed in a moment."))
            }
        },
        Cause::Neglected => Wording::new(
            "fits, but was never tried: is the scheduler down?",
            format!(
                "{fits}, yet the scheduler has not tried it in {}. The scheduler may be down or backed up.",
                words::age(pod.created, now)
            ),
        ),
        Cause::TurnedAway => outside::turned_away(diagnosis, &fits),
        Cause::Gated { gates, said } => {
            outside::gated(pod, gates, said.as_ref()).then(advice(diagnosis, "Once released, it"))
        }
        Cause::OtherScheduler { name, alive } => outside::other_scheduler(diagnosis, name, *alive)
            .then(advice(diagnosis, "By the default scheduler's rules, it")),
        Cause::Starting(startup) => outside::starting(pod, startup),
        Cause::Running => Wording::plain(format!("it runs on {}", pod.node.iter().join(""))),
        Cause::Unjudged => outside::unjudged(diagnosis),
    };
    if let Some(scale_up) = &diagnosis.scale_up {
        let said = outside::scale_up(scale_up, now);
        wording.headline = format!("{}; {}", wording.headline, said.headline);
        wording = wording.then(said.story);
    }
    wording
}

fn blocked(diagnosis: &Diagnosis) -> Wording {
    let Some(blockage) = diagnosis.blockage() else { return Wording::plain("no node fits".to_owned()) };
    let unlisted = diagnosis.doubts.iter().any(|doubt| matches!(doubt, Doubt::Gap(_, Gap::NotInFiles)));
    let mut wording = blockage::of(blockage, &diagnosis.pod, unlisted);
    match diagnosis.judgement.as_ref().map(|judgement| &judgement.preemption) {
        Some(Preemption::Possible(candidates)) => {
            let victims = candidates.first().map_or(0, |best| best.victims.len());
            wording.headline = format!("may preempt {}; {}", count(victims, "pod"), wording.headline);
        }
        Some(Preemption::AwaitingVictims(node)) => {
            wording.headline = format!("waiting for the pods it preempted to leave {node}")
        }
        _ => {}
    }
    wording
}

/// The engine's view of a pod that isn't in the default scheduler's queue.
fn advice(diagnosis: &Diagnosis, subject: &str) -> String {
    match (&diagnosis.judgement, diagnosis.blockage()) {
        (_, Some(blockage)) => {
            format!("{subject} would fit no node: {}.", blockage::of(blockage, &diagnosis.pod, false).headline)
        }
        (Some(judgement), None) if !diagnosis.doubts.iter().any(Doubt::is_about_data) => {
            format!("{subject} would fit {}.", count(judgement.fitting, "node"))
        }
        _ => String::new(),
    }
}

/// The one line for a workload.
pub fn of_workload(waiting: &Waiting, now: Time) -> String {
    let of_pod = waiting
        .pods
        .first()
        .filter(|diagnosis| diagnosis.stuck || waiting.uncreated.is_empty())
        .map(|diagnosis| of(diagnosis, now));
    of_pod.or_else(|| waiting.uncreated.first().map(uncreated)).map(|wording| wording.headline).unwrap_or_default()
}

/// Who would be evicted, or why that is no way out. Nothing where no pod has a lower priority anyway, unless `always`.
pub fn preemption(diagnosis: &Diagnosis, always: bool) -> Option<String> {
    Some(match &diagnosis.judgement.as_ref().filter(|_| diagnosis.cause == Cause::Blocked)?.preemption {
        Preemption::Off => return None,
        Preemption::PolicyNever => "It evicts no one: its preemptionPolicy is Never.".to_owned(),
        Preemption::AwaitingVictims(node) => {
            format!("It has already preempted pods on {node}, and waits for them to terminate.")
        }
        Preemption::Futile { nodes_with_lower_priority: 0, .. } => {
            return always.then(|| {
                format!("No pod has a priority below its {}, so none can be evicted for it.", diagnosis.pod.priority())
            });
        }
        Preemption::Futile { nodes_with_lower_priority: nodes, .. } => format!(
            "Doesn't help: {} {} pods below its priority of {}, but evicting them all would not let it in.",
            count(*nodes, "node"),
            agree(*nodes, "runs", "run"),
            diagnosis.pod.priority()
        ),
        Preemption::Possible(candidates) => {
            let best = candidates.first()?;
            let victims =
                words::some(best.victims.iter().map(|pod| format!("{} (priority {})", pod.key, pod.priority())), 4);
            let budget = if best.violations > 0 { ", breaking a disruption budget" } else { "" };
            let others = match candidates.len() - 1 {
                0 => String::new(),
                others => format!(" {} could serve too.", count(others, "other node")),
            };
            format!("The scheduler will likely evict {victims} from {}{budget}.{others}", best.node)
        }
    })
}

/// What follows the pod's name in a title: the verdict, and how it compares with the scheduler's.
pub fn standing(diagnosis: &Diagnosis) -> Vec<Span> {
    let verdict = match (&diagnosis.judgement, diagnosis.verdict, &diagnosis.pod.node) {
        (_, _, Some(node)) => format!("on {node}"),
        (_, Verdict::Gated, _) => "gated".to_owned(),
        (None, ..) | (_, Verdict::Unknown, _) => "no verdict".to_owned(),
        (Some(judgement), ..) => format!("fits {} of {}", judgement.fitting, count(judgement.nodes, "node")),
    };
    let uncertain = (!diagnosis.doubts.is_empty()).then(|| Tone::Warn.on("? uncertain"));
    [verdict.into()].into_iter().chain(uncertain).chain(trust::check_mark(&diagnosis.check)).collect()
}

/// The story, and whatever qualifies it.
pub fn account(diagnosis: &Diagnosis, now: Time, thorough: bool) -> Document {
    let mut document = Document::default();
    document.paragraph(of(diagnosis, now).story);
    if !diagnosis.doubts.is_empty() {
        document.labelled(
            Tone::Warn.on("Uncertain"),
            words::sentence(&diagnosis.doubts.iter().map(trust::doubt).join("; ")),
        );
    }
    if let Some(text) = preemption(diagnosis, thorough) {
        document.labelled(Tone::Accent.on("Preemption"), text);
    }
    match (&diagnosis.said, trust::discrepancy(&diagnosis.check)) {
        (Some(said), Some(why)) => {
            document.labelled(Tone::Warn.on("Scheduler"), format!("\"{}\" {why}", filter_sentence(said)));
            if let Some(ours) = diagnosis.judgement.as_ref().and_then(|judgement| judgement.message()) {
                document.labelled(Tone::Warn.on("unpend   "), format!("\"{ours}\""));
            }
        }
        (Some(said), None) if thorough => document.labelled(Tone::Dim.on("Scheduler"), Tone::Dim.on(said.as_str())),
        _ => {}
    }
    document
}
