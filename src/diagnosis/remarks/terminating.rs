//! Pods that are on their way out are all that stands between the pod and one node.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{JOB_TRACKING_FINALIZER, Kind};
use crate::model::{Pod, Text, Time};
use crate::words::{self, agree};

entries! {
    ENDING = "held-by-terminating-pod",
        "Only terminating pods are in the way on some node",
        "Wait for {pod|them} to end{when|}";
    FINALIZER = "held-by-finalizer",
        "A finalizer keeps a terminating pod in its way",
        "Get the controller behind the finalizer {finalizer|on that pod} to let {pod|it} go. If that controller is \
         gone for good, remove the finalizer";
}

/// The kubelet takes a moment after the deadline to kill a pod and report it.
const SLACK_SECONDS: i64 = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Terminating {
    pods: Vec<Arc<Pod>>,
    pub node: Text,
}

impl Terminating {
    /// A pod that stays whatever the kubelet does, with the finalizer that keeps it.
    fn finalized(&self) -> Option<(&Pod, &Text)> {
        let lasting = |own: &&Text| *own != JOB_TRACKING_FINALIZER;
        self.pods.iter().find_map(|pod| Some((&**pod, pod.status().finalizers.iter().find(lasting)?)))
    }
}

impl Rule for Terminating {
    fn entry(&self) -> &'static Entry {
        if self.finalized().is_some() { &FINALIZER } else { &ENDING }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let Some(last) = self.pods.iter().max_by_key(|pod| pod.deleted) else { return Vec::new() };
        let check = |pod: &Pod| Check::describe(Kind::Pod, &pod.key);
        let step = match (self.finalized(), last.deleted) {
            (Some((pod, finalizer)), _) => FINALIZER.step(check(pod), &[("pod", &pod.key), ("finalizer", finalizer)]),
            (None, Some(deadline)) if (inquiry.now - deadline).num_seconds() > SLACK_SECONDS => {
                let summary = format!(
                    "Find out why the kubelet of {} has not ended {}, and force-delete that pod once its containers are gone",
                    self.node, last.key
                );
                NextStep::new(&summary, check(last))
            }
            (None, deadline) => {
                let when = deadline
                    .map(|deadline| format!(", in {} at the latest", words::age(Some(inquiry.now), deadline)))
                    .unwrap_or_default();
                ENDING.step(check(last), &[("pod", &last.key), ("when", &when)])
            }
        };
        vec![step.standing(Standing::First)]
    }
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

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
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
                let why = self
                    .finalized()
                    .map(|(_, finalizer)| format!(", and the finalizer {finalizer} keeps it"))
                    .unwrap_or_default();
                format!("{sentence} The grace period ended {age} ago{why}.")
            }
            _ => sentence,
        }
    }

    fn headline(&self) -> Option<String> {
        let holders = agree(self.pods.len(), "a terminating pod still holds", "terminating pods still hold");
        Some(format!("{holders} its place"))
    }
}
