//! A ResourceQuota is used up.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::operations::{Change, expect_unowned};
use crate::fixes::remedies::ChangeStrategy;
use crate::fixes::{Check, NextStep, Operation};
use crate::model::Text;
use crate::model::{Key, Kind, Pod, PodResources, Quantity, WorkloadKind};
use crate::simulation::{RolloutSetting, from_template, quota_amount};
use crate::words::{self, Wording};
use serde_json::Value;

entries! {
    EXCEEDED = "quota-exceeded",
        "A ResourceQuota is used up",
        "Raise {quota|the ResourceQuota}{amounts|}, or free some of it by lowering requests or removing what is no \
         longer needed";
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaExceeded {
    quota: Key,
    lines: Vec<QuotaLine>,
    missing: usize,
    /// Whether the pods are a rollout's, and would fit in place of the old ones.
    is_surge: bool,
}

/// Amounts as the API server wrote them.
#[derive(Clone, Debug, PartialEq, Eq)]
struct QuotaLine {
    resource: Text,
    requested: Text,
    used: Text,
    limit: Text,
}

impl QuotaLine {
    fn enough_for(&self, pods: usize) -> Option<String> {
        let [used, requested] = [&self.used, &self.requested].map(|text| text.parse::<Quantity>().ok());
        let total = used?.plus(requested?.times(Quantity::from_units(pods.try_into().ok()?)));
        Some(quota_amount(&self.resource, total))
    }
}

fn is_surge(&Shortage { cluster, pods }: &Shortage<'_>) -> bool {
    let Some(deployment) = cluster.workload(&pods.workload).filter(|own| own.rollout_bounds().1 == 0) else {
        return false;
    };
    let Some(next) =
        cluster.workload(&pods.controller).map(|set| from_template(cluster, &pods.controller, &set.spec.template))
    else {
        return false;
    };
    let asked = PodResources::incoming(&next.spec, cluster.features());
    let frees_enough = |old: &Arc<Pod>| {
        let held = cluster.pod_info(old).resources;
        old.controller().as_ref() != Some(&pods.controller)
            && asked.requests.iter().all(|(resource, amount)| held.requests.get(&resource) >= amount)
    };
    // With one replica, that would be an outage.
    deployment.wanted(&pods.workload.kind) > 1 && cluster.pods_of(&pods.workload).any(frees_enough)
}

impl Rule for QuotaExceeded {
    fn entry(&self) -> &'static Entry {
        &EXCEEDED
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let Inquiry { cluster, workload, .. } = inquiry;
        let object = Kind::Quota.reference(&self.quota);
        let check = Check::Describe(object.clone());
        let enough = self
            .lines
            .iter()
            .map(|line| Some((&line.resource, line.enough_for(self.missing)?)))
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default();
        let amounts = words::list(enough.iter().map(|(resource, amount)| format!("{resource}={amount}")));
        let amounts = if enough.is_empty() { amounts } else { format!(" to {amounts}") };
        let mut raise = EXCEEDED.step(check.clone(), &[("quota", &object.title()), ("amounts", &amounts)]);
        if !enough.is_empty() {
            let before = self.lines.iter().map(|line| (line.resource.as_str(), line.limit.as_str())).collect::<Value>();
            let after = enough.iter().map(|(resource, amount)| (resource.as_str(), amount.as_str())).collect::<Value>();
            let change = Change::of_field(object.clone(), &["spec", "hard"], [before, after]);
            raise.operations = expect_unowned(cluster, &object).map(|()| vec![Operation::Change(change)]);
            raise.costs = vec!["Someone set that quota on purpose, so ask them.".to_owned()];
        }
        let replace = self.is_surge.then(|| {
            let settings = vec![RolloutSetting::MaxUnavailable("1".into()), RolloutSetting::MaxSurge("0".into())];
            let summary = format!(
                "Set maxSurge=0 and maxUnavailable=1 on {}, so that an old pod frees the quota first",
                workload.local_name()
            );
            NextStep::new(&summary, check).done_by(&ChangeStrategy { target: workload.clone(), settings }, cluster)
        });
        replace.into_iter().chain([raise]).collect()
    }

    fn shared_cause(&self) -> Option<String> {
        Some(format!("ResourceQuota {} is used up", self.quota))
    }
}

impl CreateFailureRule for QuotaExceeded {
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
        let lines: Vec<_> = requested.split(',').map(line).collect::<Option<_>>()?;
        let pods = shortage.pods;
        let is_surge =
            pods.workload.kind == WorkloadKind::Deployment && pods.controller != pods.workload && is_surge(shortage);
        Some(Self { quota: pods.controller.key.sibling(&name.into()), lines, missing: pods.count, is_surge })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let numbers = |QuotaLine { resource, requested, used, limit }: &QuotaLine| {
            format!("{used} of {limit} {resource} used, and the next pod needs {requested}")
        };
        let full = words::list(self.lines.iter().map(|line| &line.resource));
        let numbers = self.lines.iter().map(numbers).join("; ");
        Wording::new(
            format!("over its {full} quota"),
            format!("{}: quota {} has {numbers}.", subject.cant_create, self.quota.name),
        )
        .then_some(
            self.is_surge.then_some(
                "The pods of the old revision still hold their share, and the rollout's surge comes on top.",
            ),
        )
    }
}
