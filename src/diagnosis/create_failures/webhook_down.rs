//! The API server can't get an answer from a webhook that fails closed.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, Impact, NextStep, Standing};
use crate::model::{Key, Kind, Text};
use crate::words::{Wording, quote};

entries! {
    ORPHANED = "webhook-orphaned",
        "A webhook's Service no longer exists",
        "Delete the leftover webhook configuration that holds {webhook|the webhook}, or install the program behind \
         it again";
    CERTIFICATE = "webhook-certificate",
        "The API server doesn't accept a webhook's certificate",
        "Renew the serving certificate of {webhook|the webhook}, and bring the caBundle in its webhook configuration \
         into line. Restarting its server often does both";
    UNSERVED = "webhook-unserved",
        "No ready pod serves a webhook",
        "Get the server of {webhook|the webhook} running, or if it was uninstalled, delete its webhook \
         configuration";
    UNREACHABLE = "webhook-unreachable",
        "The API server gets no answer from a webhook",
        "Open the way from the control plane to the port of the pods behind {webhook|the webhook}: check the \
         firewall or security group, NetworkPolicies, and the Service's targetPort. On an overlay network they may \
         need hostNetwork";
}

#[derive(Clone, Debug, PartialEq)]
pub struct WebhookDown {
    entry: &'static Entry,
    name: Text,
    service: Option<Key>,
    error: Text,
}

fn configurations() -> Check {
    Check::get_all("mutatingwebhookconfigurations,validatingwebhookconfigurations", &[])
}

impl WebhookDown {
    fn bypass(&self) -> NextStep {
        let summary = format!(
            "Set failurePolicy to Ignore on webhook {}, or delete its configuration, until its server runs. Exempt kube-system and its own namespace for good",
            self.name
        );
        NextStep {
            costs: vec!["Meanwhile pods are admitted without its checks and changes.".to_owned()],
            ..NextStep::new(&summary, configurations())
        }
    }
}

impl Rule for WebhookDown {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let step = self.entry.step(configurations(), &[("webhook", &format!("webhook {}", self.name))]);
        let service = self.service.as_ref().map(|key| Check::describe(Kind::Service, key));
        let step = step
            .checking([configurations()].into_iter().chain(service).chain(inquiry.lead_logs()))
            .standing(Standing::First);
        let bypass = (*self.entry != ORPHANED).then(|| self.bypass().standing(Standing::Among(Impact::Disruptive)));
        [step].into_iter().chain(bypass).collect()
    }

    fn lead(&self) -> Option<Lead> {
        self.service.clone().filter(|_| [UNSERVED, UNREACHABLE].contains(self.entry)).map(Lead::Webhook)
    }

    fn shared_cause(&self) -> Option<String> {
        Some(format!("webhook {} doesn't answer", self.name))
    }

    fn way_out_of_circle(&self, _: &Inquiry<'_>) -> Option<NextStep> {
        Some(self.bypass())
    }
}

impl CreateFailureRule for WebhookDown {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let (_, rest) = shortage.pods.refusal.as_ref()?.split_once("failed calling webhook \"")?;
        let (name, error) = rest.split_once("\": ")?;
        let host = quote::between(error, "https://", ".svc").and_then(|host| host.split_once('.'));
        let entry = if error.contains("service \"") && error.contains("\" not found") {
            &ORPHANED
        } else if error.contains("x509") || error.contains("tls:") {
            &CERTIFICATE
        } else if error.contains("no endpoints available") || error.contains("connection refused") {
            &UNSERVED
        } else {
            &UNREACHABLE
        };
        let service = host.map(|(name, namespace)| Key::new(&namespace.into(), &name.into()));
        Some(Self {
            entry,
            name: name.into(),
            service,
            error: error.trim_start_matches("failed to call webhook: ").into(),
        })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let name = &self.name;
        let headline = match self.entry {
            entry if *entry == ORPHANED => format!("leftover webhook {name}"),
            entry if *entry == CERTIFICATE => format!("bad certificate of webhook {name}"),
            _ => format!("can't reach webhook {name}"),
        };
        Wording::new(
            headline,
            quote::after(&format!("{}, as the call to webhook {name} fails", subject.cant_create), &self.error),
        )
    }
}
