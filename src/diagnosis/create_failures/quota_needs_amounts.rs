//! A ResourceQuota covers a resource for which the pod names no amount.

use itertools::Itertools;

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{Kind, Text};
use crate::words::{self, Wording, agree};

entries! {
    NEEDS = "quota-needs-amounts",
        "A ResourceQuota covers a resource for which the pod names no amount",
        "Set {amounts|those requests and limits} on {containers|each container} in the template, or add a LimitRange \
         with defaults to the namespace";
    INJECTED = "quota-needs-injected-amounts",
        "The container without those amounts is one that a webhook injects",
        "Add a LimitRange with default requests and limits to the namespace, or have the injector set resources on \
         {containers|its container}";
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaNeedsAmounts {
    name: Text,
    amounts: Vec<Text>,
    /// Old API servers don't name them.
    containers: Vec<Text>,
    /// Those of them that are not in the template.
    injected: Vec<Text>,
}

impl Rule for QuotaNeedsAmounts {
    fn entry(&self) -> &'static Entry {
        if !self.injected.is_empty() && self.injected == self.containers { &INJECTED } else { &NEEDS }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = Check::describe(Kind::Quota, &inquiry.workload.key.sibling(&self.name));
        vec![
            self.entry().step(
                check,
                &[("amounts", &words::list(&self.amounts)), ("containers", &words::list(&self.containers))],
            ),
        ]
    }
}

impl CreateFailureRule for QuotaNeedsAmounts {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        // `failed quota: NAME: must specify limits.cpu for: a,b; limits.memory for: a`
        let (name, missing) = shortage.reason()?.strip_prefix("failed quota: ")?.split_once(": must specify ")?;
        let parts = || missing.split("; ").map(|part| part.split_once(" for: ").unwrap_or((part, "")));
        let names = |lists: Vec<&str>| {
            lists
                .iter()
                .flat_map(|list| list.split(','))
                .filter(|name| !name.is_empty())
                .unique()
                .map(Text::new)
                .collect_vec()
        };
        let containers = names(parts().map(|(_, containers)| containers).collect());
        let injected = containers.iter().filter(|name| shortage.is_injected(name)).cloned().collect();
        Some(Self {
            name: name.into(),
            amounts: names(parts().map(|(amounts, _)| amounts).collect()),
            containers,
            injected,
        })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let Self { name, amounts, containers, injected } = self;
        let lacking = format!("{} {}.", words::list(containers), agree(containers.len(), "doesn't", "don't"));
        let is_not = agree(
            injected.len(),
            "is not in the template, so a webhook injects it",
            "are not in the template, so a webhook injects them",
        );
        Wording::new(
            "quota wants requests or limits",
            format!(
                "{}: quota {name} requires every container to specify {}.",
                subject.cant_create,
                words::list(amounts)
            ),
        )
        .then_some(
            (!containers.is_empty())
                .then(|| format!("{} {lacking}", agree(containers.len(), "Container", "Containers"))),
        )
        .then_some((!injected.is_empty()).then(|| format!("{} {is_not}.", words::list(injected))))
    }
}
