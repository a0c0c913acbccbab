//! What a node autoscaler last said about a pod.

use super::addon::Autoscaler;
use super::autoscaling::LastWord;
use super::table::autoscalers;
use crate::cluster::Cluster;
use crate::model::{Event, Kind, Pod};
use crate::words::quote;

/// The autoscaler whose word on a new node this event is.
pub fn autoscaler_behind(event: &Event) -> Option<&'static Autoscaler> {
    autoscalers().find(|autoscaler| (autoscaler.wrote)(event))
}

pub fn last_word(cluster: &Cluster, pod: &Pod) -> Option<LastWord> {
    let event = cluster.last_event(Kind::Pod, &pod.key, pod.uid, |event| autoscaler_behind(event).is_some())?;
    let autoscaler = autoscaler_behind(event)?;
    let is_node_coming = event.reason == autoscaler.node_coming;
    Some(LastWord {
        autoscaler: (autoscaler.identity)(cluster),
        is_node_coming,
        message: event.message.clone(),
        detail: (autoscaler.detail)(&event.message, is_node_coming),
        gist: quote::meaning(&event.message, autoscaler.refusals),
        first_time: event.metadata.creation_timestamp.or(event.last_seen()),
        time: event.last_seen(),
    })
}
