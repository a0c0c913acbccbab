//! The self-check: our verdict, held against what the real scheduler wrote on the pod.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::caveats::Caveat;
use super::fit_result::FitResult;
use crate::addons;
use crate::cluster::Cluster;
use crate::engine::{Outcome, filter_sentence, kinds_behind, parse_histogram};
use crate::model::{Event, Kind, Pod, Text, Time};

/// The scheduler retries a rejected pod after five minutes at the latest, so older changes are in its message.
const LONGEST_RETRY: TimeDelta = TimeDelta::minutes(6);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelfCheck {
    Agrees,
    /// The cluster has changed since the scheduler looked, in a way that would explain the difference.
    Stale,
    Differs(Suspect),
    /// The scheduler has said nothing, or is not one that unpend models.
    None,
}

/// The likely cause of a difference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Suspect {
    /// A reason that no built-in plugin gives: an extender or an out-of-tree plugin.
    ForeignReason(Text),
    PartialView,
    Profile,
}

pub struct LastAttempt {
    pub message: Text,
    time: Option<Time>,
}

impl LastAttempt {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let is_schedulers =
            |event: &Event| event.reason == "FailedScheduling" && addons::autoscaler_behind(event).is_none();
        let event = cluster.last_event(Kind::Pod, &pod.key, pod.uid, is_schedulers);
        let condition = pod
            .status()
            .scheduled
            .as_ref()
            .filter(|condition| !condition.is_true() && condition.reason != "SchedulingGated");
        // An event's text may be cut short, but only events tell when the message last changed.
        let message = condition.map(|condition| &condition.message).or(event.map(|event| &event.message))?.clone();
        let time = condition
            .and_then(|condition| condition.last_transition_time)
            .max(event.and_then(|event| event.last_seen()));
        Some(Self { message, time })
    }
}

/// Wordings that changed between releases, or in patches that providers backport.
fn canonical(reason: &str) -> &str {
    let drifting = [
        ("taint", "taint"),
        ("volume node affinity", "PersistentVolume's node affinity"),
        ("ReadWriteOncePod", "ReadWriteOncePod"),
    ];
    drifting.into_iter().find(|(old, new)| reason.contains(old) || reason.contains(new)).map_or(reason, |(_, new)| new)
}

impl SelfCheck {
    pub(super) fn of(cluster: &Cluster, fit_result: &FitResult, attempt: &LastAttempt, now: Time) -> Self {
        let ours = match &fit_result.outcome {
            Outcome::Fits => "",
            Outcome::Unschedulable(message) | Outcome::Aborted(message) => message,
        };
        if !ours.is_empty() && filter_sentence(&attempt.message) == ours {
            return Self::Agrees;
        }
        let Some((their_nodes, theirs)) = parse_histogram(&attempt.message) else {
            return match &fit_result.outcome {
                // With several failing nodes the scheduler reports any one of their errors.
                Outcome::Aborted(_) if attempt.message.starts_with("running ") => Self::Agrees,
                _ if attempt.message.starts_with("no nodes available") => Self::Stale,
                // The filters passed for the scheduler too, and binding failed afterwards.
                Outcome::Fits if attempt.message.contains("Bind plugin") => Self::Agrees,
                _ => Self::Differs(Suspect::ForeignReason(attempt.message.clone())),
            };
        };
        let mut difference = BTreeMap::<&str, [usize; 2]>::new();
        for (side, entries) in [theirs, parse_histogram(ours).unwrap_or_default().1].into_iter().enumerate() {
            for (count, reason) in entries {
                let sum = &mut difference.entry(canonical(reason)).or_default()[side];
                *sum = sum.saturating_add(count);
            }
        }
        difference.retain(|_, [theirs, ours]| theirs != ours);
        if difference.is_empty() && their_nodes == fit_result.nodes && !ours.is_empty() {
            return Self::Agrees;
        }
        if let Some(reason) = difference.keys().find(|reason| kinds_behind(reason).next().is_none()) {
            return Self::Differs(Suspect::ForeignReason((*reason).into()));
        }
        if difference.iter().any(|(reason, [_, ours])| reason.contains("scheduler-enforced") && *ours == 0) {
            return Self::Differs(Suspect::Profile);
        }
        let since = attempt.time.max(now.checked_sub_signed(LONGEST_RETRY));
        let changed = |kind: Kind| cluster.coverage.last_change(kind).is_some_and(|time| Some(time) >= since);
        if their_nodes != fit_result.nodes || difference.keys().flat_map(|reason| kinds_behind(reason)).any(changed) {
            return Self::Stale;
        }
        Self::Differs(if fit_result.caveats.iter().any(Caveat::is_about_data) {
            Suspect::PartialView
        } else {
            Suspect::Profile
        })
    }
}
