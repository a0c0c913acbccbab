//! Lowering the requests of another workload to what it uses.

use std::sync::Arc;

use itertools::Itertools;

use super::edit_template::EditTemplate;
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::Operations;
use crate::fixes::remedy::{Remedy, Setting};
use crate::fixes::sizing::{Basis, HEADROOM_PERCENT, Sizing};
use crate::model::{Pod, Resource, WorkloadId};
use crate::simulation::Step;
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct TrimIdle {
    edit: EditTemplate,
    sizing: Sizing,
    pods: i64,
}

impl TrimIdle {
    /// For the workload of `pod`.
    pub fn new(cluster: &Cluster, pod: &Arc<Pod>, sizing: Sizing) -> Self {
        let edit = EditTemplate::new(cluster, pod, vec![sizing.edit(pod)]);
        let pods = cluster.pods_of(&edit.target).count().try_into().unwrap_or(1);
        Self { edit, sizing, pods }
    }
}

impl Remedy for TrimIdle {
    fn steps(&self) -> Vec<Step> {
        self.edit.steps()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        self.edit.operations(cluster)
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        let idle = |resource: &Resource| {
            words::spoken(resource, words::compact(resource, self.sizing.saving(resource).saturating_mul(self.pods)))
        };
        let idle = words::list(self.sizing.cuts.iter().map(|cut| &cut.resource).unique().map(idle));
        format!("{}, as it asks for {idle} that it doesn't use", self.edit.clause(setting))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![match &self.sizing.basis {
            Basis::Sample => format!(
                "That is {HEADROOM_PERCENT}% above one sample of its usage, which is no peak: look at its history first."
            ),
            Basis::Recommended(name) => format!("That is what VerticalPodAutoscaler {name} recommends."),
        }]
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.edit.target)
    }
}
