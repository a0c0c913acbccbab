//! A LimitRange forbids the pod's amounts.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    OUT_OF_RANGE = "limit-range",
        "A LimitRange forbids the pod's amounts",
        "Bring the requests and limits in the template within the LimitRange, or have the LimitRange widened";
    ABOVE_DEFAULT = "request-above-default-limit",
        "A request is above the limit that a LimitRange fills in",
        "Set a limit in the template that is at least the request, or raise the LimitRange's default";
}

/// A template like that would have been refused itself, so the limit came later.
const ABOVE_LIMIT: &str = "must be less than or equal to";

#[derive(Clone, Debug, PartialEq)]
pub struct OutOfRange(Text);

impl Rule for OutOfRange {
    fn entry(&self) -> &'static Entry {
        if self.0.contains(ABOVE_LIMIT) { &ABOVE_DEFAULT } else { &OUT_OF_RANGE }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = Check::Get {
            namespace: inquiry.object.namespace.clone(),
            resource: "limitranges",
            options: &["-o", "yaml"],
        };
        vec![self.entry().step(check, &[])]
    }
}

impl CreateFailureRule for OutOfRange {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let reason = shortage.reason()?;
        let phrases = [
            "usage per Container",
            "usage per Pod",
            "limit to request ratio",
            "usage per PersistentVolumeClaim",
            ABOVE_LIMIT,
        ];
        phrases.iter().any(|phrase| reason.contains(phrase)).then(|| Self(reason.into()))
    }

    fn words(&self, subject: &Subject) -> Wording {
        let why =
            if *self.entry() == ABOVE_DEFAULT { "gives it a default limit below its request" } else { "forbids it" };
        let lead = format!("{}, as a LimitRange {why}", subject.cant_create);
        Wording::new("outside its LimitRange", quote::after(&lead, &self.0))
    }
}
