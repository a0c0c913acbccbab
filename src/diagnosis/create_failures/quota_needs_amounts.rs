//! A ResourceQuota covers a resource for which the pod names no amount.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::model::Text;
use crate::words::{Wording, sentence};

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaNeedsAmounts {
    name: Text,
    missing: Text,
}

impl CreateFailureRule for QuotaNeedsAmounts {
    fn code(&self) -> &'static str {
        "quota-needs-amounts"
    }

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
