//! What a rule about pods that were never created has to say.

use crate::cluster::{Cluster, MissingPods};
use crate::diagnosis::rule::Rule;
use crate::model::Text;
use crate::words::Wording;

pub trait CreateFailureRule: Rule {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self>
    where
        Self: Sized;

    /// Whether it needs someone's attention, as opposed to waiting its turn.
    fn is_stuck(&self) -> bool {
        true
    }

    /// The headline follows "not created:".
    fn words(&self, subject: &Subject) -> Wording;
}

pub struct Shortage<'a> {
    pub cluster: &'a Cluster,
    pub pods: &'a MissingPods,
}

impl Shortage<'_> {
    /// Whether a container that the API server names is not the template's.
    pub fn is_injected(&self, container: &str) -> bool {
        let workload = self.cluster.workload(&self.pods.controller).filter(|own| own.has_template());
        workload.is_some_and(|own| own.spec.template.spec.container(container).is_none())
    }

    pub fn namespace(&self) -> &Text {
        &self.pods.controller.key.namespace
    }

    /// The API server's answer, without what the controller puts before it.
    pub fn reason(&self) -> Option<&str> {
        let message = self.pods.refusal.as_ref()?;
        let after = |lead: &str| Some(message.split_once(lead)?.1);
        Some(["is forbidden: ", "failed error: ", "Error creating: "].into_iter().find_map(after).unwrap_or(message))
    }
}

/// Starts of a sentence.
pub struct Subject {
    /// `Job nightly`.
    pub controller: String,
    /// `Job nightly can't create 2 pods`.
    pub cant_create: String,
}
