//! Changing how a workload rolls out.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Awaited, ByHand, Change, Operation, Operations, Patch, expect_unowned};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Strategy, Text, WorkloadId};
use crate::simulation::{RolloutSetting, Step, steps};
use crate::words::{self, count};

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeStrategy {
    pub target: WorkloadId,
    pub settings: Vec<RolloutSetting>,
}

impl Remedy for ChangeStrategy {
    fn steps(&self) -> Vec<Step> {
        vec![steps::SetStrategy { target: (&self.target).into(), settings: self.settings.clone() }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let object = cluster.reference_to(&self.target);
        expect_unowned(cluster, &object)?;
        let before = &cluster.workload(&self.target).ok_or_else(|| ByHand::unseen(cluster, &object))?.spec.strategy;
        let after = steps::SetStrategy::applied_to(&self.settings, before);
        Ok(vec![Operation::Change(Change::of_field(object, &["spec", "strategy"], [before, &after].map(document)))])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!("set the rollout strategy of {} to {}", setting.name(&self.target), words::list(&self.settings))
    }

    fn costs(&self, cluster: &Cluster, _: Impact) -> Vec<String> {
        let replicas = cluster.workload(&self.target).map(|workload| workload.wanted(&self.target.kind));
        let cost = match self.settings.first() {
            Some(RolloutSetting::MaxUnavailable(max)) if max.parse::<usize>().ok() < replicas => {
                format!(
                    "In this and later rollouts, up to {max} of {} may be down.",
                    count(replicas.unwrap_or(0), "replica")
                )
            }
            _ => format!("{} is down during this and later rollouts.", self.target.local_name()),
        };
        vec![cost]
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}

fn document(strategy: &Strategy) -> Value {
    if strategy.kind == "Recreate" {
        return json!({ "type": "Recreate" });
    }
    let bound = |text: &Text| text.parse::<u32>().map_or_else(|_| json!(text.non_empty()), Value::from);
    let bounds = &strategy.rolling_update;
    let bounds = json!({ "maxSurge": bound(&bounds.max_surge), "maxUnavailable": bound(&bounds.max_unavailable) });
    json!({ "type": "RollingUpdate", "rollingUpdate": bounds })
}

/// Keeps a StatefulSet from replacing any pod by itself, or lets it again once so many are ready.
#[derive(Clone, Debug, PartialEq)]
pub enum RolloutBrake {
    On(WorkloadId),
    Off(WorkloadId, usize),
}

impl Remedy for RolloutBrake {
    fn steps(&self) -> Vec<Step> {
        let (target, setting) = match self {
            Self::On(target) => (target, RolloutSetting::OnDelete),
            Self::Off(target, _) => (target, RolloutSetting::RollingUpdate),
        };
        vec![steps::SetStrategy { target: target.into(), settings: vec![setting] }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let (Self::On(target) | Self::Off(target, _)) = self;
        let object = cluster.reference_to(target);
        let set = |strategy| {
            Operation::Steer(Patch::merge(object.clone(), json!({ "spec": { "updateStrategy": strategy } })))
        };
        Ok(match self {
            Self::On(_) => vec![set(json!({ "type": "OnDelete", "rollingUpdate": null }))],
            Self::Off(_, ready) => vec![
                Operation::Await(object.clone(), Awaited::ReadyReplicas(*ready)),
                set(json!({ "type": "RollingUpdate", "rollingUpdate": { "partition": 0 } })),
            ],
        })
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        match self {
            Self::On(_) => "hold the rollout, which would take a ready pod first".to_owned(),
            Self::Off(..) => "let the rollout go on".to_owned(),
        }
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResumeRollout(pub WorkloadId);

impl Remedy for ResumeRollout {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Resume((&self.0).into()).into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let object = cluster.reference_to(&self.0);
        expect_unowned(cluster, &object)?;
        Ok(vec![Operation::Change(Change::of_field(object, &["spec", "paused"], [true, false].map(Value::from)))])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        "resume its paused rollout".to_owned()
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec!["Whatever else was changed while it was paused rolls out too.".to_owned()]
    }
}
