//! A ResourceQuota covers a resource for which the pod names no amount.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Kind;
use crate::model::Text;
use crate::words::{Wording, sentence};

entries! {
    NEEDS = "quota-needs-amounts",
        "A ResourceQuota covers a resource for which the pod names no amount",
        "Set {amounts|those requests and limits} in the template, on init containers and sidecars too, or add a \
         LimitRange with defaults to the namespace";
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaNeedsAmounts {
    name: Text,
    missing: Text,
}

impl Rule for QuotaNeedsAmounts {
    fn entry(&self) -> &'static Entry {
        &NEEDS
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        vec![NEEDS.step(
            Check::describe(Kind::Quota, &inquiry.workload.key.sibling(&self.name)),
            &[("amounts", &self.missing)],
        )]
    }
}

impl CreateFailureRule for QuotaNeedsAmounts {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let (name, missing) = shortage.reason()?.strip_prefix("failed quota: ")?.split_once(": must specify ")?;
        Some(Self { name: name.into(), missing: missing.into() })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let Self { name, missing } = self;
        let story = format!("{}: quota {name} requires every container to specify {missing}", subject.cant_create);
        Wording::new("quota wants requests or limits", sentence(&story))
    }
}
