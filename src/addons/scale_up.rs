//! What a node autoscaler last said about a pod.

use chrono::TimeDelta;

use super::addon::Autoscaler;
use super::table::ADDONS;
use crate::cluster::Cluster;
use crate::model::{Event, Kind, Pod, Text, Time};
use crate::words::{self, Wording, quote};

/// By default, autoscalers give up on a node after this long.
const NODE_TIMEOUT: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleUp {
    pub autoscaler: &'static Autoscaler,
    pub is_node_coming: bool,
    pub message: Text,
    pub time: Option<Time>,
}

/// The autoscaler whose word on a new node this event is.
pub fn autoscaler_behind(event: &Event) -> Option<&'static Autoscaler> {
    ADDONS.iter().filter_map(|addon| addon.autoscaler.as_ref()).find(|autoscaler| (autoscaler.wrote)(event))
}

impl ScaleUp {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let event = cluster.last_event(Kind::Pod, &pod.key, pod.uid, |event| autoscaler_behind(event).is_some())?;
        let autoscaler = autoscaler_behind(event)?;
        Some(Self {
            autoscaler,
            is_node_coming: event.reason == autoscaler.node_coming,
            message: event.message.clone(),
            time: event.last_seen(),
        })
    }

    /// Adds the autoscaler's word to a cause. A node that is on its way comes first, as there may be nothing to do.
    pub fn added_to(&self, cause: Wording, now: Time) -> Wording {
        let Autoscaler { subject, short_name, refusals, .. } = self.autoscaler;
        let when = self.time.map(|time| format!(" ({} ago)", words::age(Some(time), now))).unwrap_or_default();
        let own = &cause.headline;
        let (headline, lead) = if !self.is_node_coming {
            let gist = quote::meaning(&self.message, refusals).unwrap_or("won't add a node");
            (format!("{own}; {short_name}: {gist}"), format!("{subject} won't add a node{when}"))
        } else if self.time.is_some_and(|time| now - time > NODE_TIMEOUT) {
            let lead = format!("{subject} asked for a node{when}, which should be here by now");
            (format!("{own}; {short_name}: new node overdue"), lead)
        } else {
            (format!("a node is on its way; {own}"), format!("{subject} is adding a node{when}"))
        };
        let detail = (self.autoscaler.detail)(&self.message, self.is_node_coming);
        Wording { headline, ..cause }.then(quote::after(&lead, &detail))
    }
}
