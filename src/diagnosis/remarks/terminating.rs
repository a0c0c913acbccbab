//! Pods that are on their way out are all that stands between the pod and one node.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{Finding, Headline, RemarkRule};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::model::{Pod, Text, Time};
use crate::words::{self, agree};

/// The kubelet takes a moment after the deadline to kill a pod and report it.
const SLACK_SECONDS: i64 = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Terminating {
    pods: Vec<Arc<Pod>>,
    pub node: Text,
}

impl RemarkRule for Terminating {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Scene { context, last, .. } = finding.scene;
        let nominated = context.pod.status().nominated_node.iter();
        let nominated = nominated.filter_map(|name| last.iter().find(|judged| judged.node.name() == name));
        nominated.chain(last).find_map(|judged| {
            let pod_infos = || if judged.node.totals.terminating > 0 { judged.node.pod_infos() } else { &[] };
            let leaving = || pod_infos().iter().filter(|pod_info| pod_info.pod.is_terminating());
            let mut pods: Vec<&Arc<Pod>> = Vec::new();
            for reason in judged.reasons() {
                if let Reason::Short { resource, request, free, .. } = reason {
                    let holding = || leaving().filter(|pod_info| pod_info.resources.requests.get(resource) > 0);
                    let released = holding()
                        .fold(*free, |sum, pod_info| sum.saturating_add(pod_info.resources.requests.get(resource)));
                    if released < *request {
                        return None;
                    }
                    pods.extend(holding().map(|pod_info| &pod_info.pod));
                } else {
                    pods.push(reason.blocking_pod().filter(|blocking_pod| blocking_pod.is_terminating())?);
                }
            }
            let pods = pods.into_iter().unique_by(|pod| &pod.key).cloned().collect_vec();
            (!pods.is_empty()).then(|| Self { pods, node: judged.node.name().clone() })
        })
    }

    fn sentence(&self, now: Time) -> String {
        let Self { pods, node } = self;
        let names = words::some(pods.iter().map(|pod| &pod.key), 2);
        let are = agree(pods.len(), "is terminating but still counts", "are terminating but still count");
        let they_are = agree(pods.len(), "it is", "they are");
        let sentence = format!("{names} {are} on {node}; the pod fits there once {they_are} gone.");
        match pods.iter().filter_map(|pod| pod.deleted).min() {
            Some(deadline) if (now - deadline).num_seconds() > SLACK_SECONDS => {
                let age = words::age(Some(deadline), now);
                format!("{sentence} The grace period ended {age} ago: look for a finalizer or a kubelet that is stuck.")
            }
            _ => sentence,
        }
    }

    fn as_cause(&self) -> Option<Headline> {
        let holders = agree(self.pods.len(), "a terminating pod still holds", "terminating pods still hold");
        Some(Headline { code: "held-by-terminating-pod", text: format!("{holders} its place") })
    }
}
