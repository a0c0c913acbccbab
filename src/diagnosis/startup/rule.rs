//! What a rule about a pod that has a node, and isn't running yet, has to say.

use chrono::TimeDelta;
use itertools::Itertools;

use crate::cluster::Cluster;
use crate::diagnosis::rule::Rule;
use crate::model::{ARCH_LABEL, Event, Kind, OS_LABEL, PersistentVolume, Pod, Pvc, Text, Time};
use crate::words::{Wording, quote};

/// Longer than most images take to pull.
const STARTUP_TIMEOUT: TimeDelta = TimeDelta::minutes(5);

pub trait StartupRule: Rule {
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

    /// The same, of those that have this in their message.
    pub fn last_event_saying(&self, reason: &str, phrase: &str) -> Option<Text> {
        let is_wanted = |event: &Event| event.reason == reason && event.message.contains(phrase);
        Some(self.cluster.last_event(Kind::Pod, &self.pod.key, self.pod.uid, is_wanted)?.message.clone())
    }

    /// The pod's claim, with its volume, that a message names.
    pub fn volume_in(&self, message: &str) -> Option<(&Pvc, &PersistentVolume)> {
        let objects = self.cluster.objects();
        let name = quote::word_after(message, "for volume ")?;
        let claim =
            self.pod.claims().filter_map(|key| objects.pvcs.get(&key)).find(|claim| claim.spec.volume_name == name)?;
        Some((claim, objects.pvs.named(&claim.spec.volume_name)?))
    }

    /// That of its node, such as `linux/arm64`.
    pub fn platform(&self) -> String {
        let labels = self.cluster.node_of(self.pod).map(|node| node.labels());
        [OS_LABEL, ARCH_LABEL].into_iter().filter_map(|key| labels?.get(key)).join("/")
    }

    pub fn node(&self) -> Text {
        self.pod.node.clone().unwrap_or_default()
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
