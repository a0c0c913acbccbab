//! Going back to the revision that ran.

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Edited, Operation, Operations, expect_unowned};
use crate::fixes::remedy::{Remedy, Setting};
use crate::history::{Rollout, between, revisions_between};
use crate::model::{Kind, WorkloadId};
use crate::simulation::{Step, steps};
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Rollback {
    pub target: WorkloadId,
    pub rollout: Rollout,
}

impl Rollback {
    /// `None` unless the revision may be to blame, and `kubectl rollout undo` would hold.
    pub fn of(cluster: &Cluster, target: &WorkloadId, rollout: Rollout) -> Option<Self> {
        let is_built_in =
            matches!(Kind::of_workload(&target.kind)?, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet);
        let is_free =
            !cluster.workload(target)?.spec.paused && expect_unowned(cluster, &cluster.reference_to(target)).is_ok();
        (is_built_in && is_free && rollout.from.number > 0 && rollout.bears_on_scheduling())
            .then(|| Self { target: target.clone(), rollout })
    }
}

impl Remedy for Rollback {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Rollback { target: (&self.target).into(), revision: Some(self.rollout.from.number) }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let Rollout { from, to, .. } = &self.rollout;
        let change = Edited::between(&to.template, &from.template)
            .change(&cluster.reference_to(&self.target), &["spec", "template"]);
        Ok(vec![Operation::RollBack { change, revisions: [to.number, from.number] }])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!("roll {} back to revision {}", setting.name(&self.target), self.rollout.from.number)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        let Rollout { from, to, .. } = &self.rollout;
        let others = between(&from.template, &to.template).into_iter().filter(|own| !own.bears_on_scheduling);
        let others = words::list(others.map(|own| own.clause));
        let such = if others.is_empty() { others } else { format!(", which also {others}") };
        vec![format!("It takes back all of {}{such}.", revisions_between(from, to))]
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}
