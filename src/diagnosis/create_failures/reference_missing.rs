//! The template names a ServiceAccount or a class that doesn't exist.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_hints::likeliest;
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Text;
use crate::words::Wording;
use crate::words::quote::{between, word_after};

entries! {
    ACCOUNT = "service-account-missing",
        "Its ServiceAccount doesn't exist",
        "Create {object|the ServiceAccount} in {namespace|the namespace}, with the roles that it needs, or correct \
         serviceAccountName in the template";
    PRIORITY = "priority-class-missing",
        "Its PriorityClass doesn't exist",
        "Create {object|the PriorityClass}, or correct or drop priorityClassName in the template";
    RUNTIME = "runtime-class-missing",
        "Its RuntimeClass doesn't exist",
        "Create {object|the RuntimeClass} for a handler that the nodes have, or correct or drop runtimeClassName in \
         the template";
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReferenceMissing {
    entry: &'static Entry,
    kind: &'static str,
    name: Text,
    namespace: Text,
    near: Option<Text>,
}

impl ReferenceMissing {
    fn fault(&self) -> String {
        let place = if *self.entry == ACCOUNT { format!(" in namespace {}", self.namespace) } else { String::new() };
        format!("{} {} doesn't exist{place}", self.kind, self.name)
    }
}

impl Rule for ReferenceMissing {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let Self { entry, kind, name, namespace, .. } = self;
        let check = if **entry == ACCOUNT {
            Check::get(namespace, "serviceaccounts")
        } else if **entry == PRIORITY {
            Check::get_all("priorityclasses", &[])
        } else {
            Check::get_all("runtimeclasses", &[])
        };
        vec![
            entry.step(
                check,
                &[("object", &format!("{kind} {name}")), ("namespace", &format!("namespace {namespace}"))],
            ),
        ]
    }

    /// A controller makes the default account of each namespace.
    fn lead(&self) -> Option<Lead> {
        (*self.entry == ACCOUNT && self.name == "default").then(|| Lead::Agent(Agent::controller_manager(), None))
    }

    fn shared_cause(&self) -> Option<String> {
        Some(self.fault())
    }
}

impl CreateFailureRule for ReferenceMissing {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let reason = shortage.reason()?;
        let objects = shortage.cluster.objects();
        let (entry, kind, name, near) = if let Some(name) = between(reason, "serviceaccount \"", "\" not found") {
            (&ACCOUNT, "ServiceAccount", name, None)
        } else if let Some(name) = word_after(reason, "no PriorityClass with name ") {
            (
                &PRIORITY,
                "PriorityClass",
                name,
                likeliest(name, objects.priority_classes.iter().map(|own| &own.metadata.name)),
            )
        } else {
            let name = between(reason, "RuntimeClass \"", "\" not found")?;
            (
                &RUNTIME,
                "RuntimeClass",
                name,
                likeliest(name, objects.runtime_classes.iter().map(|own| &own.metadata.name)),
            )
        };
        Some(Self { entry, kind, name: name.into(), namespace: shortage.namespace().clone(), near: near.cloned() })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let created = self
            .near
            .as_ref()
            .filter(|near| **near == self.name)
            .map(|_| "It has been created since, so the next try should pass.".to_owned());
        Wording::new(format!("no {} {}", self.kind, self.name), format!("{}: {}.", subject.cant_create, self.fault()))
            .then_some(created.or_else(|| self.near.as_ref().map(|near| format!("It probably means {near}."))))
    }
}
