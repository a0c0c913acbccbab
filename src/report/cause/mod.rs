//! The cause of a pod's wait, as one line and as a few sentences.

mod autoscaler;
mod labels;
mod neighbours;
mod queue;
mod quote;
mod requests;
mod room;
mod root_cause;
mod scope;
mod startup;
mod storage;
mod taints;
mod uncreated;

pub use uncreated::uncreated;

use itertools::Itertools;

use super::document::{Document, Span, Tone};
use super::trust;
use crate::cluster::Gap;
use crate::diagnosis::{Cause, Caveat, Diagnosis, Obstacle, Remark, RootCause, Verdict};
use crate::engine::{Preemption, PreemptionCandidate, filter_sentence};
use crate::model::{Text, Time};
use crate::views::overview::Waiting;
use crate::words::{self, count};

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
    let fitting = diagnosis.fit_result.as_ref().map_or(0, |fit_result| fit_result.fitting);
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
    let (Some(fit_result), Some(root_cause)) = (&diagnosis.fit_result, diagnosis.root_cause()) else {
        return Wording::plain("no node fits");
    };
    let unlisted = diagnosis.caveats.iter().any(|caveat| matches!(caveat, Caveat::Gap(_, Gap::NotInFiles)));
    let wording = root_cause::of(root_cause, &diagnosis.pod, unlisted, now);
    let is_leaving = root_cause.notes.iter().any(|note| matches!(note, Remark::Terminating { .. }));
    let wording = match &fit_result.preemption {
        Preemption::Possible(candidates) if !is_leaving => {
            let victims = candidates.first().map_or(0, |best| best.victims.len());
            Wording { headline: format!("may preempt {}; {}", count(victims, "pod"), wording.headline), ..wording }
        }
        Preemption::AwaitingVictims(node) => awaiting_victims(root_cause, node, now),
        _ => wording,
    };
    let untried = diagnosis.untried.then(|| {
        format!("The scheduler has not tried it in {}, and may be down too.", words::age(diagnosis.pod.created, now))
    });
    wording.then_some(untried)
}

fn awaiting_victims(root_cause: &RootCause, node: &Text, now: Time) -> Wording {
    let victims = root_cause.notes.iter().find_map(|note| match note {
        Remark::Terminating { pods, node: host } if host == node => {
            Some(root_cause::terminating(pods, host, now).story)
        }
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
    let fit_result = diagnosis.fit_result.as_ref()?;
    match &fit_result.root_cause {
        Some(root_cause) => {
            let why = root_cause::of(root_cause, &diagnosis.pod, false, now).story;
            Some(format!("{subject} would fit no node. {why}"))
        }
        None if diagnosis.caveats.iter().any(Caveat::is_about_data) => None,
        None => Some(format!("{subject} would fit {}.", count(fit_result.fitting, "node"))),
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
    let fit_result = diagnosis.fit_result.as_ref().filter(|_| diagnosis.cause == Cause::Blocked)?;
    let (root_cause, priority) = (fit_result.root_cause.as_ref()?, diagnosis.pod.priority());
    let could_help = root_cause.stage.is_about_other_pods();
    let is_told = matches!(root_cause.obstacle, Obstacle::NoRoom(_)) && room::is_powerless(root_cause);
    // Nearly every cluster has a few pods of low priority, so a pod of no special priority raises no hopes.
    let is_expected = could_help && root_cause.outranks_some && priority > 0;
    match &fit_result.preemption {
        Preemption::Possible(candidates) => eviction(candidates),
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

fn eviction(candidates: &[PreemptionCandidate]) -> Option<String> {
    const MAX_VICTIMS: usize = 4;

    let (best, others) = candidates.split_first()?;
    let victims = best.victims.iter().map(|pod| format!("{} (priority {})", pod.key, pod.priority()));
    let victims = words::some(victims, MAX_VICTIMS);
    let budget = if best.violations > 0 { ", breaking a disruption budget" } else { "" };
    let others = (!others.is_empty()).then(|| format!(" {} could serve too.", count(others.len(), "other node")));
    Some(format!("The scheduler will likely evict {victims} from {}{budget}.{}", best.node, others.unwrap_or_default()))
}

/// What follows the pod's name in a title: the verdict, and how it compares with the scheduler's.
pub fn standing(diagnosis: &Diagnosis) -> Vec<Span> {
    let verdict = match (&diagnosis.fit_result, diagnosis.verdict, &diagnosis.pod.node) {
        (_, _, Some(node)) => format!("on {node}"),
        (_, Verdict::Gated, _) => "gated".to_owned(),
        (None, ..) | (_, Verdict::Unknown, _) => "no verdict".to_owned(),
        (Some(fit_result), ..) => format!("fits {} of {}", fit_result.fitting, count(fit_result.nodes, "node")),
    };
    let uncertain = (!diagnosis.caveats.is_empty()).then(|| Tone::Warn.on("? uncertain"));
    [verdict.into()].into_iter().chain(uncertain).chain(trust::check_mark(&diagnosis.check)).collect()
}

/// The story, and whatever qualifies it.
pub fn account(diagnosis: &Diagnosis, now: Time, thorough: bool) -> Document {
    let mut document = Document::default();
    document.paragraph(of(diagnosis, now).story);
    if !diagnosis.caveats.is_empty() {
        document.labelled(
            Tone::Warn.on("Uncertain"),
            words::sentence(&diagnosis.caveats.iter().map(trust::caveat).join("; ")),
        );
    }
    if let Some(text) = preemption(diagnosis, thorough) {
        document.labelled(Tone::Accent.on("Preemption"), text);
    }
    match (&diagnosis.said, trust::discrepancy(&diagnosis.check)) {
        (Some(said), Some(why)) => {
            document.labelled(Tone::Warn.on("Scheduler"), format!("\"{}\" {why}", filter_sentence(said)));
            if let Some(ours) = diagnosis.fit_result.as_ref().and_then(|fit_result| fit_result.message()) {
                document.labelled(Tone::Warn.on("unpend   "), format!("\"{ours}\""));
            }
        }
        (Some(said), None) if thorough => document.labelled(Tone::Dim.on("Scheduler"), Tone::Dim.on(said.as_str())),
        _ => {}
    }
    document
}
