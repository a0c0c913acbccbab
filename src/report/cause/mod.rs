//! The cause of a pod's wait, as one line and as a few sentences.

mod autoscaler;
mod blockage;
mod labels;
mod neighbours;
mod queue;
mod quote;
mod requests;
mod room;
mod scope;
mod startup;
mod storage;
mod taints;
mod uncreated;

use itertools::Itertools;
pub use uncreated::uncreated;

use super::words::{self, count};
use super::{Document, Span, Tone, trust};
use crate::analysis::diagnosis::{Blockage, Cause, Diagnosis, Doubt, Note, Obstacle, Verdict};
use crate::analysis::overview::Waiting;
use crate::cluster::Gap;
use crate::engine::{Candidate, Preemption, filter_sentence};
use crate::model::{Text, Time};

/// One cause at two lengths.
pub struct Wording {
    /// For a table row, which may cut it at about 45 columns: the most important words first, in lower case.
    pub headline: String,
    pub story: String,
}

impl Wording {
    fn new(headline: impl Into<String>, story: impl Into<String>) -> Self {
        Self { headline: headline.into(), story: story.into() }
    }

    /// For a cause that needs no more than its headline.
    fn plain(headline: impl Into<String>) -> Self {
        let headline = headline.into();
        Self { story: words::sentence(&capitalised(&headline)), headline }
    }

    fn then(self, sentence: impl AsRef<str>) -> Self {
        Self { story: format!("{} {}", self.story, sentence.as_ref()), ..self }
    }

    fn then_some(self, sentence: Option<impl AsRef<str>>) -> Self {
        sentence.into_iter().fold(self, Self::then)
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn of(diagnosis: &Diagnosis, now: Time) -> Wording {
    let pod = &diagnosis.pod;
    let fitting = diagnosis.judgement.as_ref().map_or(0, |judgement| judgement.fitting);
    let fits = format!("It fits {}", count(fitting, "node"));
    let wording = match &diagnosis.cause {
        Cause::Blocked => blocked(diagnosis, now),
        Cause::Queued => queue::queued(pod, &fits),
        Cause::Neglected => queue::neglected(pod, &fits, now),
        Cause::TurnedAway => queue::turned_away(diagnosis, &fits),
        Cause::Provisioning(volume) => storage::provisioning(volume, &fits),
        Cause::Gated { gates, said } => {
            queue::gated(pod, gates, said.as_ref()).then_some(advice(diagnosis, "Once released, it", now))
        }
        Cause::OtherScheduler { name, alive } => queue::other_scheduler(diagnosis, name, *alive).then_some(advice(
            diagnosis,
            "By the default scheduler's rules, it",
            now,
        )),
        Cause::Starting(stage) => startup::of(pod, stage),
        Cause::Running => Wording::plain(format!("it runs on {}", pod.node.iter().join(""))),
        Cause::Unjudged => queue::unjudged(diagnosis),
    };
    // What an autoscaler said is old news once the pod fits.
    match diagnosis.scale_up.as_ref().filter(|_| diagnosis.verdict != Verdict::Fits) {
        Some(scale_up) => autoscaler::added_to(wording, scale_up, now),
        None => wording,
    }
}

fn blocked(diagnosis: &Diagnosis, now: Time) -> Wording {
    let (Some(judgement), Some(blockage)) = (&diagnosis.judgement, diagnosis.blockage()) else {
        return Wording::plain("no node fits");
    };
    let unlisted = diagnosis.doubts.iter().any(|doubt| matches!(doubt, Doubt::Gap(_, Gap::NotInFiles)));
    let wording = blockage::of(blockage, &diagnosis.pod, unlisted, now);
    let is_leaving = blockage.notes.iter().any(|note| matches!(note, Note::Terminating { .. }));
    let wording = match &judgement.preemption {
        Preemption::Possible(candidates) if !is_leaving => {
            let victims = candidates.first().map_or(0, |best| best.victims.len());
            Wording { headline: format!("may preempt {}; {}", count(victims, "pod"), wording.headline), ..wording }
        }
        Preemption::AwaitingVictims(node) => awaiting_victims(blockage, node, now),
        _ => wording,
    };
    let untried = diagnosis.untried.then(|| {
        format!("The scheduler has not tried it in {}, and may be down too.", words::age(diagnosis.pod.created, now))
    });
    wording.then_some(untried)
}

fn awaiting_victims(blockage: &Blockage, node: &Text, now: Time) -> Wording {
    let victims = blockage.notes.iter().find_map(|note| match note {
        Note::Terminating { pods, node: host } if host == node => Some(blockage::terminating(pods, host, now).story),
        _ => None,
    });
    Wording::new(
        format!("waiting for preempted pods to leave {node}"),
        format!("No node had room, so the scheduler is evicting pods of lower priority from {node} for it."),
    )
    .then_some(victims)
}

/// The engine's view of a pod that isn't in the default scheduler's queue.
fn advice(diagnosis: &Diagnosis, subject: &str, now: Time) -> Option<String> {
    let judgement = diagnosis.judgement.as_ref()?;
    match &judgement.blockage {
        Some(blockage) => {
            let why = blockage::of(blockage, &diagnosis.pod, false, now).story;
            Some(format!("{subject} would fit no node. {why}"))
        }
        None if diagnosis.doubts.iter().any(Doubt::is_about_data) => None,
        None => Some(format!("{subject} would fit {}.", count(judgement.fitting, "node"))),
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

/// Who would be evicted, or why that is no way out. Nothing where no one would expect it to be one, unless `always`.
pub fn preemption(diagnosis: &Diagnosis, always: bool) -> Option<String> {
    let judgement = diagnosis.judgement.as_ref().filter(|_| diagnosis.cause == Cause::Blocked)?;
    let (blockage, priority) = (judgement.blockage.as_ref()?, diagnosis.pod.priority());
    let could_help = blockage.stage.is_about_other_pods();
    let is_told = matches!(blockage.obstacle, Obstacle::NoRoom(_)) && room::is_powerless(blockage);
    // Nearly every cluster has a few pods of low priority, so a pod of no special priority raises no hopes.
    let is_expected = could_help && blockage.outranks_some && priority > 0;
    match &judgement.preemption {
        Preemption::Possible(candidates) => eviction(candidates),
        Preemption::Off | Preemption::AwaitingVictims(_) => None,
        _ if !always && !is_expected => None,
        Preemption::PolicyNever => Some("It evicts no one: its preemptionPolicy is Never.".to_owned()),
        Preemption::Futile { .. } if is_told => None,
        Preemption::Futile { .. } if !could_help => {
            Some("Evicting pods of lower priority can't change this.".to_owned())
        }
        Preemption::Futile { .. } if blockage.outranks_some => {
            Some(format!("Even evicting every pod with a priority below its {priority} would not let it in."))
        }
        Preemption::Futile { .. } => {
            Some(format!("No pod on the nodes it can use has a priority below its {priority}, so none is evicted."))
        }
    }
}

fn eviction(candidates: &[Candidate]) -> Option<String> {
    const MOST_VICTIMS: usize = 4;

    let (best, others) = candidates.split_first()?;
    let victims = best.victims.iter().map(|pod| format!("{} (priority {})", pod.key, pod.priority()));
    let victims = words::some(victims, MOST_VICTIMS);
    let budget = if best.violations > 0 { ", breaking a disruption budget" } else { "" };
    let others = (!others.is_empty()).then(|| format!(" {} could serve too.", count(others.len(), "other node")));
    Some(format!("The scheduler will likely evict {victims} from {}{budget}.{}", best.node, others.unwrap_or_default()))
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
