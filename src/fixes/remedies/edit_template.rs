//! Changing a workload's template, or a pod itself.

use std::sync::Arc;

use itertools::Itertools;

use super::edit_words;
use crate::addons::owners::{Chain, Operator};
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Operations, edit_pods};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{OnChange, Pod, Reference, WorkloadId, WorkloadKind};
use crate::simulation::{Edit, Name, Step, steps};
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct EditTemplate {
    pub target: WorkloadId,
    pub edits: Vec<Edit>,
    /// One of the pods that are to be different.
    pod: Arc<Pod>,
    /// The highest owner, unless that is the target and an ordinary workload.
    top: Option<Reference>,
    /// What a step has to name to reach all the pods that are made from the same template.
    maker: Name,
}

impl EditTemplate {
    /// For the workload of `pod`.
    pub fn new(cluster: &Cluster, pod: &Arc<Pod>, edits: Vec<Edit>) -> Self {
        let target = cluster.workload_of(pod);
        let above = cluster.owners_above(&target).map(|owner| owner.reference(pod.namespace())).collect_vec();
        let owners = [target.clone()].into_iter().chain(above.iter().map(Reference::as_workload));
        let makers = owners.filter_map(|id| {
            let object = cluster.custom_workload(&id)?;
            let role = object.role_of(&pod.labels)?;
            Some(Name::from(&id).in_role(role.name.non_empty().filter(|_| object.roles.len() > 1)))
        });
        let maker = makers.last().unwrap_or_else(|| Name::from(&target));
        let top = above
            .last()
            .cloned()
            .or_else(|| Some(cluster.reference_to(&target)).filter(|own| Operator::of(own).is_some()));
        Self { edits, pod: pod.clone(), top, maker, target }
    }

    /// For this pod alone, whatever owns it.
    pub fn of_pod(pod: &Arc<Pod>, edit: Edit) -> Self {
        let target = WorkloadId::pod(&pod.key);
        Self { edits: vec![edit], pod: pod.clone(), top: None, maker: Name::from(&target), target }
    }

    pub fn with_edits(&self, edits: Vec<Edit>) -> Self {
        Self { edits, ..self.clone() }
    }

    pub fn costs_of_edits(&self, cluster: &Cluster, impact: Impact) -> Vec<String> {
        self.edits.iter().filter_map(|edit| edit_words::cost(edit, impact, &self.target, cluster)).collect()
    }

    /// What the change does to the pods that run, if that is more than a rollout.
    fn restart(&self, cluster: &Cluster) -> Option<String> {
        let chain = Chain::of(cluster, &self.target);
        let maker =
            chain.owners.iter().rfind(|owner| owner.as_workload().kind.custom().is_some()).unwrap_or(&chain.owners[0]);
        let id = maker.as_workload();
        match cluster.on_change(&id) {
            _ if let Some(warning) = Operator::of(chain.top()).and_then(|operator| operator.warning) => {
                Some(warning.to_owned())
            }
            _ if id.is_pod() => None,
            OnChange::MustBeRecreated => {
                Some(format!("A {0}'s template is fixed, so the {0} is made anew and starts over.", maker.kind))
            }
            OnChange::StartsOver => Some(format!("{} ends all of its pods, and starts over.", maker.title())),
            OnChange::Rolls | OnChange::KeepsPods => None,
        }
    }
}

impl Remedy for EditTemplate {
    fn steps(&self) -> Vec<Step> {
        self.edits
            .iter()
            .map(|edit| steps::EditPods { target: self.maker.clone(), edit: edit.clone() }.into())
            .collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        edit_pods(cluster, &self.target, &self.pod, &self.edits)
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        let name = setting.name(&self.target);
        let place = match &self.top {
            Some(top) if top.as_workload().kind == WorkloadKind::CronJob => format!("{name} and its CronJob"),
            Some(top) => top.title(),
            // The pod's own spec is not the one to change.
            None if self.target.kind.is_owning_pod() => format!("the pods that {name} makes"),
            None => name,
        };
        let role = self.maker.role().map(|role| format!(", for {role}")).unwrap_or_default();
        format!("in {place}{role}, {}", words::list(self.edits.iter().map(edit_words::change)))
    }

    fn costs(&self, cluster: &Cluster, impact: Impact) -> Vec<String> {
        self.costs_of_edits(cluster, impact).into_iter().chain(self.restart(cluster)).collect()
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}
