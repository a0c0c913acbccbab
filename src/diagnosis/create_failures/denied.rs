//! Any other answer of the API server, such as a webhook's.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    WEBHOOK = "webhook-denied",
        "A webhook, such as a policy engine's, denies it",
        "Change the template to meet what {judge|the webhook} asks for, or have the owner of that policy exempt the \
         workload";
    POLICY = "policy-denied",
        "A ValidatingAdmissionPolicy denies it",
        "Change the template to meet {judge|the policy}, or have its owner exempt the workload in the binding";
    NAMESPACE = "namespace-terminating",
        "Its namespace is being deleted",
        "Deploy it to another namespace, or let the deletion end and create the namespace anew. The namespace's \
         conditions say what that waits for";
    SELECTOR = "selector-conflict",
        "Its node selector conflicts with that of its namespace or its RuntimeClass",
        "Take the conflicting key out of the template's nodeSelector, or change the node-selector annotation of the \
         namespace, or the RuntimeClass";
    TOLERATION = "toleration-forbidden",
        "Its namespace doesn't allow one of its tolerations",
        "Take the toleration out of the template, or add it to the namespace's tolerationsWhitelist annotation";
    INVALID = "pod-invalid",
        "The pod that the controller makes is not valid, as with a mount of no volume or a name that is too long",
        "Correct the field that the error names, in the template or in the webhook that writes it";
    DENIED = "admission-denied",
        "The API server refused for another reason",
        "Mend what the API server's answer names. The controller tries again by itself, within 17 minutes";
}

const SIGNS: &Signs = &[
    (&["admission webhook \""], &WEBHOOK, "denied by"),
    (&["validatingadmissionpolicy '"], &POLICY, "denied by"),
    (&["because it is being terminated"], &NAMESPACE, "its namespace is being deleted"),
    (&["node label selector", "nodeselector["], &SELECTOR, "its node selector conflicts"),
    (&["pod tolerations"], &TOLERATION, "a toleration is not allowed"),
    (&["is invalid: "], &INVALID, "the pod is invalid"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Denied(Text);

impl Denied {
    fn judge(&self) -> Option<String> {
        let webhook = quote::word_after(&self.0, "admission webhook ").map(|name| format!("webhook {name}"));
        webhook
            .or_else(|| quote::word_after(&self.0, "ValidatingAdmissionPolicy ").map(|name| format!("policy {name}")))
    }
}

impl Rule for Denied {
    fn entry(&self) -> &'static Entry {
        classify(&self.0, SIGNS).map_or(&DENIED, |(entry, _)| entry)
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        vec![self.entry().step(inquiry.describe(), &[("judge", &self.judge().unwrap_or_default())])]
    }
}

impl CreateFailureRule for Denied {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        shortage.reason().map(|reason| Self(reason.into()))
    }

    fn words(&self, subject: &Subject) -> Wording {
        let gist = classify(&self.0, SIGNS).map_or_else(|| quote::gist(&self.0), |(_, gist)| gist);
        let headline = self.judge().map_or_else(|| gist.to_owned(), |judge| format!("{gist} {judge}"));
        Wording::new(headline, quote::after(&subject.cant_create, &self.0))
    }
}
