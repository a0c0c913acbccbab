//! Changing what admission gives a workload's pods, at whoever gives it.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::edit_words;
use crate::addons::vpa;
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{ByHand, Change, Operation, Operations, expect_unowned};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Key, Kind, LimitRange, Pod, Text, WorkloadId};
use crate::simulation::mutations::Mutator;
use crate::simulation::{Amount, Edit, LabelChange, Step, steps};

#[derive(Clone, Debug, PartialEq)]
pub struct Readmit {
    pub target: WorkloadId,
    pub pod: Arc<Pod>,
    pub by: Mutator,
    /// Of one amount, or of one key of the node selector.
    pub edit: Edit,
}

impl Readmit {
    pub fn affects_others(&self) -> bool {
        matches!(self.by, Mutator::LimitRange(_) | Mutator::RuntimeClass(_) | Mutator::Namespace(_))
    }

    fn change(&self, cluster: &Cluster) -> Option<Result<Change, ByHand>> {
        let objects = cluster.objects();
        Some(Ok(match (&self.by, &self.edit) {
            (Mutator::Vpa(name), Edit::Resources(amounts)) => return self.cap(cluster, name, amounts.first()?),
            (Mutator::LimitRange(Some(name)), Edit::Resources(amounts)) => {
                lower_default(objects.limit_ranges.get(&self.pod.key.sibling(name))?, amounts.first()?)?
            }
            (Mutator::RuntimeClass(name), Edit::Select(changes)) => {
                let before = &objects.runtime_classes.named(name)?.scheduling.node_selector;
                let after = changes.first()?.apply(before).ok()?;
                let object = Kind::RuntimeClass.reference(&Key::global(name));
                Change::of_field(object, &["scheduling", "nodeSelector"], [json!(before), json!(after)])
            }
            (Mutator::Namespace(key), Edit::Select(changes)) => {
                let before = objects.namespaces.named(self.pod.namespace())?.metadata.annotation(key)?;
                let after = with_pair(before, changes.first()?);
                let object = Kind::Namespace.reference(&Key::global(self.pod.namespace()));
                Change::of_field(object, &["metadata", "annotations", key], [json!(before), json!(after)])
            }
            _ => return None,
        }))
    }

    fn cap(&self, cluster: &Cluster, name: &Text, amount: &Amount) -> Option<Result<Change, ByHand>> {
        let object = vpa::reference(&self.pod, name);
        let Some(own) = vpa::find(cluster, &self.pod, name) else {
            return Some(Err(ByHand::unseen(cluster, &object)));
        };
        let mut after = own.body.clone();
        vpa::cap(
            &mut after,
            amount.container.as_ref().filter(|_| !amount.is_limit)?,
            &amount.resource,
            amount.quantity,
        )?;
        Some(Ok(Change::of_resource(&object, own, after)))
    }
}

fn lower_default(range: &LimitRange, amount: &Amount) -> Option<Change> {
    let document = |range: &LimitRange| {
        let rules =
            range.spec.limits.iter().map(|rule| json!({ "type": rule.scope, "defaultRequest": rule.default_request }));
        json!({ "spec": { "limits": rules.collect::<Value>() } })
    };
    let mut after = range.clone();
    after.set_default_request(&amount.resource, amount.quantity);
    let object = Kind::LimitRange.reference(&range.metadata.key());
    (!amount.is_limit).then(|| Change { object, before: document(range), after: document(&after) })
}

/// An empty annotation stays, since without one the cluster's default selector would apply.
fn with_pair(pairs: &str, change: &LabelChange) -> String {
    let others =
        pairs.split(',').map(str::trim).filter(|pair| pair.split('=').next().map(str::trim) != Some(&change.key));
    others.map(str::to_owned).chain(change.value.is_some().then(|| change.to_string())).join(",")
}

impl Remedy for Readmit {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Admission { target: (&self.target).into(), edit: self.edit.clone() }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let elsewhere = || ByHand(format!("{} sets this on each new pod, so no patch to the workload helps", self.by));
        let change = self.change(cluster).ok_or_else(elsewhere)??;
        expect_unowned(cluster, &change.object)?;
        Ok(vec![Operation::Change(change)])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let place =
            if self.by == Mutator::Webhook { "the webhook that sets it".to_owned() } else { self.by.to_string() };
        let change = edit_words::change(&self.edit);
        match &self.by {
            Mutator::Vpa(_) => format!("in {place}, use maxAllowed to {change}"),
            _ => format!("in {place}, {change}"),
        }
    }

    fn costs(&self, cluster: &Cluster, impact: Impact) -> Vec<String> {
        let reach = match &self.by {
            Mutator::Vpa(_) => {
                "The VerticalPodAutoscaler gives no pod more from then on, whatever it recommends.".to_owned()
            }
            Mutator::RuntimeClass(name) => {
                format!("It applies to every new pod of RuntimeClass {name}, so check that the nodes have its runtime.")
            }
            Mutator::LimitRange(_) | Mutator::Namespace(_) => {
                format!("It applies to new pods all over namespace {}.", self.pod.namespace())
            }
            Mutator::Injector(_) | Mutator::Webhook => "It may apply to other workloads too.".to_owned(),
        };
        edit_words::cost(&self.edit, impact, &self.target, cluster).into_iter().chain([reach]).collect()
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}
