//! What a rule about a pod that has a node, and isn't running yet, has to say.

use chrono::TimeDelta;

use crate::cluster::Cluster;
use crate::model::{Event, Kind, Pod, Text, Time, Unfinished};
use crate::words::{Wording, quote};

/// Longer than most images take to pull.
const STARTUP_TIMEOUT: TimeDelta = TimeDelta::minutes(5);

pub trait StartupRule {
    /// Stable, and listed in `docs/causes.md`.
    fn code(&self) -> &'static str;

    fn recognise(placed: &Placed<'_>) -> Option<Self>
    where
        Self: Sized;

    /// Whether it needs someone's attention, as opposed to being on its way.
    fn is_stuck(&self, _placed: &Placed<'_>) -> bool {
        true
    }

    fn words(&self, node: &str) -> Wording;
}

pub struct Placed<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub now: Time,
}

impl Placed<'_> {
    /// The message of the pod's last event with one of these reasons.
    pub fn last_event(&self, reasons: &[&str]) -> Option<Text> {
        let is_wanted = |event: &Event| reasons.contains(&event.reason.as_str());
        Some(self.cluster.last_event(Kind::Pod, &self.pod.key, self.pod.uid, is_wanted)?.message.clone())
    }

    /// The first container for which the kubelet reports more than that it is on its way.
    pub fn troubled_container(&self) -> Option<&Unfinished> {
        let is_calm = |reason: &str| matches!(reason, "" | "ContainerCreating" | "PodInitializing");
        self.pod.status().unfinished.iter().find(|container| !is_calm(&container.reason))
    }

    pub fn is_overdue(&self) -> bool {
        let scheduled = self.pod.status().scheduled.as_ref().and_then(|condition| condition.last_transition_time);
        scheduled.or(self.pod.created).is_some_and(|since| self.now - since > STARTUP_TIMEOUT)
    }
}

/// `clause` follows "but", and `message` is quoted after it.
pub fn placed_but(node: &str, headline: impl Into<String>, clause: &str, message: &str) -> Wording {
    Wording::new(headline, quote::after(&format!("It is placed on {node}, but {clause}"), message))
}
