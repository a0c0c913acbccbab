//! The API server can't get an answer from a webhook that fails closed.

use super::rule::{CreateFailureRule, Shortage, Subject};
use super::webhooks::{self, Configured};
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::operations::expect_unowned;
use crate::fixes::{Check, Impact, NextStep, Operation, Standing};
use crate::model::{Key, Kind, Text};
use crate::words::{Wording, quote};

entries! {
    ORPHANED = "webhook-orphaned",
        "A webhook's Service no longer exists",
        "Delete the leftover configuration of {webhook|the webhook}, or install the program behind it again";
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
    NO_CA = "webhook-ca-missing",
        "A webhook's configuration has no caBundle",
        "Put the CA of its server into the caBundle of {webhook|the webhook}. If cert-manager's cainjector or a Helm \
         hook is to do that, find out why it hasn't";
}

#[derive(Clone, Debug, PartialEq)]
pub struct WebhookDown {
    entry: &'static Entry,
    name: Text,
    service: Option<Key>,
    error: Text,
    configured: Option<Box<Configured>>,
}

impl WebhookDown {
    fn title(&self) -> String {
        let place =
            self.configured.as_ref().map(|own| format!(" in {}", own.configuration.title())).unwrap_or_default();
        format!("webhook {}{place}", self.name)
    }

    fn check(&self) -> Check {
        self.configured.as_ref().map_or_else(webhooks::listing, |own| Check::Describe(own.configuration.clone()))
    }

    fn bypass(&self, cluster: &Cluster) -> NextStep {
        let summary = format!(
            "Set failurePolicy to Ignore on {} until its server answers. Exempt kube-system and its own namespace for good",
            self.title()
        );
        NextStep {
            operations: self.configured.as_ref().map_or(Ok(Vec::new()), |own| own.failing_open(cluster)),
            costs: vec!["Meanwhile pods are admitted without its checks and changes.".to_owned()],
            ..NextStep::new(&summary, self.check())
        }
    }
}

impl Rule for WebhookDown {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let service = self.service.as_ref().map(|key| Check::describe(Kind::Service, key));
        let checks = [self.check()].into_iter().chain(service).chain(inquiry.lead_logs());
        let mut step =
            self.entry.step(self.check(), &[("webhook", &self.title())]).checking(checks).standing(Standing::First);
        if *self.entry != ORPHANED {
            return vec![step, self.bypass(inquiry.cluster).standing(Standing::Among(Impact::Disruptive))];
        }
        if let Some(Configured { configuration, speaks_for_all: true, .. }) = self.configured.as_deref() {
            step.operations = expect_unowned(inquiry.cluster, configuration)
                .map(|()| vec![Operation::Discard(configuration.clone())]);
        }
        vec![step]
    }

    fn lead(&self) -> Option<Lead> {
        self.service.clone().filter(|_| [UNSERVED, UNREACHABLE].contains(self.entry)).map(Lead::Webhook)
    }

    fn despite_sound_lead(&self) -> Option<&'static str> {
        (*self.entry == UNREACHABLE)
            .then_some("So the call is probably dropped on its way, by a firewall or a NetworkPolicy.")
    }

    fn shared_cause(&self) -> Option<String> {
        Some(format!("webhook {} doesn't answer", self.name))
    }

    fn way_out_of_circle(&self, inquiry: &Inquiry<'_>) -> Option<NextStep> {
        Some(self.bypass(inquiry.cluster))
    }
}

impl CreateFailureRule for WebhookDown {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let (_, rest) = shortage.pods.refusal.as_ref()?.split_once("failed calling webhook \"")?;
        let (name, error) = rest.split_once("\": ")?;
        let host = quote::between(error, "https://", ".svc").and_then(|host| host.split_once('.'));
        let service = host.map(|(name, namespace)| Key::new(&namespace.into(), &name.into()));
        let is_it = |own: &Configured| {
            own.webhook.name == name
                && own.webhook.failure_policy != "Ignore"
                && (service.is_none() || own.webhook.service() == service)
        };
        let configured = webhooks::all(shortage.cluster).find(is_it).map(Box::new);
        let lacks_ca = configured.as_ref().is_some_and(|own| own.webhook.client_config.ca_bundle.is_empty());
        let entry = if error.contains("service \"") && error.contains("\" not found") {
            &ORPHANED
        } else if error.contains("x509") && lacks_ca {
            &NO_CA
        } else if error.contains("x509") || error.contains("tls:") {
            &CERTIFICATE
        } else if error.contains("no endpoints available") || error.contains("connection refused") {
            &UNSERVED
        } else {
            &UNREACHABLE
        };
        Some(Self {
            configured,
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
            entry if *entry == NO_CA => format!("no caBundle for webhook {name}"),
            entry if *entry == CERTIFICATE => format!("bad certificate of webhook {name}"),
            _ => format!("can't reach webhook {name}"),
        };
        Wording::new(
            headline,
            quote::after(&format!("{}, as the call to webhook {name} fails", subject.cant_create), &self.error),
        )
        .then_some((*self.entry == NO_CA).then_some("Its configuration has no caBundle."))
    }
}
