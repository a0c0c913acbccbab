//! The request to create the pod runs out of time, as it does when webhooks that fail open wait for a dead server.

use itertools::Itertools;

use super::rule::{CreateFailureRule, Shortage, Subject};
use super::webhooks::{self, Configured};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Impact, NextStep, Standing};
use crate::model::{OrderedBy, Text};
use crate::words::{self, Wording, quote};

entries! {
    TIMED_OUT = "admission-timeout",
        "The request to create it times out, most often in webhooks that don't answer",
        "Shorten timeoutSeconds in {suspects|the webhook configurations whose server doesn't answer}, or remove \
         them. A failurePolicy of Ignore doesn't stop the wait";
}

#[derive(Clone, Debug, PartialEq)]
pub struct TimedOut {
    message: Text,
    /// The webhooks on new pods, those with the longest timeout first.
    suspects: Vec<Configured>,
}

impl TimedOut {
    fn names(&self) -> String {
        words::some(self.suspects.iter().map(|own| own.configuration.title()).unique(), 2)
    }
}

impl Rule for TimedOut {
    fn entry(&self) -> &'static Entry {
        &TIMED_OUT
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        vec![
            TIMED_OUT
                .step(webhooks::listing(), &[("suspects", &self.names())])
                .standing(Standing::Among(Impact::Routine)),
        ]
    }

    fn lead(&self) -> Option<Lead> {
        self.suspects.first()?.webhook.service().map(Lead::Webhook)
    }

    fn shared_cause(&self) -> Option<String> {
        Some("requests to create pods time out".to_owned())
    }
}

impl CreateFailureRule for TimedOut {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let phrases =
            ["did not complete within", "context deadline exceeded", "unable to return a response in the time"];
        let message = shortage
            .reason()
            .filter(|reason| phrases.iter().any(|phrase| reason.contains(phrase)) && !reason.contains("denied"))?;
        // One that fails closed would be named in the error.
        let silent = webhooks::all(shortage.cluster)
            .filter(|own| own.webhook.sees_new_pods() && own.webhook.failure_policy == "Ignore");
        Some(Self {
            message: message.into(),
            suspects: silent.ordered_by(|own| std::cmp::Reverse(own.webhook.timeout())).collect(),
        })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let suspects = self.suspects.first().map(|first| {
            format!(
                "The likely cause is {}, where a webhook may wait {}s before it is ignored.",
                self.names(),
                first.webhook.timeout()
            )
        });
        Wording::new("the request times out", quote::after(&subject.cant_create, &self.message)).then_some(suspects)
    }
}
