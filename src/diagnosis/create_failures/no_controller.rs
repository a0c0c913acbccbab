//! kube-controller-manager is down, so that nothing makes pods or counts quotas.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::addons::Agent;
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::Rule;
use crate::model::{Key, Text};
use crate::words::{Wording, quote};

entries! {
    DOWN = "controller-manager-down",
        "kube-controller-manager is down, so nothing tries to create it",
        "Get kube-controller-manager running: its logs say why it fails";
    UNCOUNTED = "quota-uncounted",
        "A ResourceQuota has no usage yet, so that nothing is admitted",
        "Check that kube-controller-manager runs and can count each resource in the quota. A misspelt resource or a \
         broken API service stops it";
}

/// With the API server's answer, if it was asked.
#[derive(Clone, Debug, PartialEq)]
pub struct NoController(Option<Text>);

/// Only where it runs as pods that can be seen.
pub fn is_controller_manager_down(cluster: &Cluster) -> bool {
    let start = Key::new(&"kube-system".into(), &"kube-controller-manager".into());
    let mut pods = cluster.objects().pods.starting_with(start).peekable();
    pods.peek().is_some() && pods.all(|pod| !pod.ready)
}

impl Rule for NoController {
    fn entry(&self) -> &'static Entry {
        if self.0.is_some() { &UNCOUNTED } else { &DOWN }
    }

    fn lead(&self) -> Option<Lead> {
        Some(Lead::Agent(Agent::controller_manager(), None))
    }
}

impl CreateFailureRule for NoController {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let is_suspended = shortage.cluster.workload(&shortage.pods.controller).is_some_and(|own| own.spec.suspend);
        match shortage.reason() {
            Some(reason) => reason.starts_with("status unknown for quota").then(|| Self(Some(reason.into()))),
            None => (!is_suspended).then_some(Self(None)),
        }
    }

    fn words(&self, subject: &Subject) -> Wording {
        match &self.0 {
            Some(reason) => Wording::new("its quota has not been counted", quote::after(&subject.cant_create, reason)),
            None => Wording::new(
                "no controller acts",
                format!("{} has no pods, and nothing has tried to create one.", subject.controller),
            ),
        }
    }
}
