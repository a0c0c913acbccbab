//! A ResourceQuota is used up.

use itertools::Itertools;

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::model::Text;
use crate::words::{self, Wording};

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaExceeded {
    name: Text,
    lines: Vec<QuotaLine>,
}

/// Amounts as the API server wrote them.
#[derive(Clone, Debug, PartialEq, Eq)]
struct QuotaLine {
    resource: Text,
    requested: Text,
    used: Text,
    limit: Text,
}

impl CreateFailureRule for QuotaExceeded {
    fn code(&self) -> &'static str {
        "quota-exceeded"
    }

    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        // `exceeded quota: NAME, requested: a=1,b=2, used: a=…, limited: a=…`
        let (name, rest) = shortage.reason()?.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?;
        let (requested, rest) = rest.split_once(", used: ")?;
        let (used, limited) = rest.split_once(", limited: ")?;
        let line = |pair: &str| {
            let (resource, requested) = pair.split_once('=')?;
            let find = |list: &str| {
                list.split(',').find_map(|pair| pair.strip_prefix(resource)?.strip_prefix('=')).map(Text::new)
            };
            Some(QuotaLine {
                resource: resource.into(),
                requested: requested.into(),
                used: find(used)?,
                limit: find(limited)?,
            })
        };
        Some(Self { name: name.into(), lines: requested.split(',').map(line).collect::<Option<_>>()? })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let numbers = |QuotaLine { resource, requested, used, limit }: &QuotaLine| {
            format!("{used} of {limit} {resource} used, and the next pod needs {requested}")
        };
        let full = words::list(self.lines.iter().map(|line| &line.resource));
        let numbers = self.lines.iter().map(numbers).join("; ");
        Wording::new(
            format!("over its {full} quota"),
            format!("{}: quota {} has {numbers}.", subject.cant_create, self.name),
        )
    }
}
