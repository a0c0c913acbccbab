//! A LimitRange forbids the pod's amounts.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct OutOfRange(Text);

impl CreateFailureRule for OutOfRange {
    fn code(&self) -> &'static str {
        "limit-range"
    }

    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let reason = shortage.reason()?;
        let phrases = ["usage per Container", "usage per Pod", "limit to request ratio"];
        phrases.iter().any(|phrase| reason.contains(phrase)).then(|| Self(reason.into()))
    }

    fn words(&self, subject: &Subject) -> Wording {
        let lead = format!("{}, as a LimitRange forbids it", subject.cant_create);
        Wording::new("outside its LimitRange", quote::after(&lead, &self.0))
    }
}
