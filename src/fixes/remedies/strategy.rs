//! Changing how a Deployment rolls out.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operation::{ObjectRef, Operation};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Text, WorkloadId};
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

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        let patch = json!({ "spec": { "strategy": strategy(&self.settings) } });
        Some(vec![Operation::Patch(ObjectRef::Workload(self.target.clone()), patch)])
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

fn strategy(settings: &[RolloutSetting]) -> Value {
    let bound = |text: &Text| text.parse::<u32>().map_or_else(|_| json!(text), |count| json!(count));
    let mut strategy = json!({ "type": "RollingUpdate" });
    for setting in settings {
        match setting {
            RolloutSetting::Recreate => strategy = json!({ "type": "Recreate", "rollingUpdate": null }),
            RolloutSetting::MaxSurge(max) => strategy["rollingUpdate"]["maxSurge"] = bound(max),
            RolloutSetting::MaxUnavailable(max) => strategy["rollingUpdate"]["maxUnavailable"] = bound(max),
        }
    }
    strategy
}
