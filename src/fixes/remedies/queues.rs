//! Changing a queue, a job's place in it, or who else is there.

use itertools::Itertools;

use crate::addons::queueing::{Amendment, GroupEdit, QueueEdit, QuotaField, Rewrite};
use crate::addons::{edit_group, edit_queue, members};
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{ByHand, Change, Operation, Operations, expect_unowned};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Key, Kind, Reference, WorkloadId};
use crate::simulation::{Name, Step, steps};
use crate::words::{self, count};

fn change(amendment: Result<Amendment, String>) -> Result<Change, ByHand> {
    let Rewrite { object, before, after } = amendment.and_then(|own| own.rewrite).map_err(ByHand)?;
    Ok(Change { object, before, after })
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeQueue {
    pub queue: Key,
    pub edits: Vec<QueueEdit>,
}

impl ChangeQueue {
    /// With each of the later edits in place of one to the same field.
    pub fn then(&self, later: &Self) -> Self {
        let is_same = |a: &QueueEdit, b: &QueueEdit| match (a, b) {
            (QueueEdit::Quota { resource: a, .. }, QueueEdit::Quota { resource: b, .. }) => a == b,
            _ => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        let kept = self.edits.iter().filter(|own| !later.edits.iter().any(|other| is_same(own, other)));
        Self { queue: self.queue.clone(), edits: kept.chain(&later.edits).cloned().collect() }
    }
}

impl Remedy for ChangeQueue {
    fn steps(&self) -> Vec<Step> {
        self.edits
            .iter()
            .map(|edit| steps::EditQueue { queue: self.queue.clone(), edit: edit.clone() }.into())
            .collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let (mut after, mut whole) = (cluster.clone(), None::<Change>);
        for edit in &self.edits {
            let edited = edit_queue(&after, &self.queue, edit).unwrap_or_else(|| Err("the queue is gone".to_owned()));
            for object in edited.iter().flat_map(|own| &own.objects) {
                after.put(object.clone());
            }
            let next = change(edited)?;
            expect_unowned(cluster, &next.object)?;
            whole = Some(Change { before: whole.map_or(next.before, |own| own.before), ..next });
        }
        Ok(whole.map(Operation::Change).into_iter().collect())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let name = if self.queue.namespace.is_empty() { self.queue.name.to_string() } else { self.queue.to_string() };
        let clause = |edit: &QueueEdit| match edit {
            QueueEdit::Quota { field, flavor, resource, amount } => {
                let flavor = flavor.as_ref().map(|flavor| format!(" in {flavor}")).unwrap_or_default();
                let amount = amount.map_or_else(|| "any amount".to_owned(), |own| words::quantity(resource, own));
                format!("raise the {} of {resource}{flavor} to {amount}", field.word().replace('-', " "))
            }
            QueueEdit::Weight(weight) => format!("raise the weight to {weight}"),
            QueueEdit::Strategy(_) => "let a job that fits pass one that doesn't".to_owned(),
            QueueEdit::Preempt(_) => "let jobs evict those of lower priority".to_owned(),
            QueueEdit::Reclaim(_) => "let jobs take back the quota that others have borrowed".to_owned(),
            QueueEdit::Open => "admit jobs again".to_owned(),
            QueueEdit::Hold => "stop admitting jobs".to_owned(),
        };
        format!("in queue {name}, {}", words::list(self.edits.iter().map(clause)))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        let cost = |edit: &QueueEdit| match edit {
            QueueEdit::Quota { field: QuotaField::BorrowingLimit, .. } => {
                Some("The queue can take more of what others lend.")
            }
            QueueEdit::Quota { .. } => Some("It goes for every job in the queue, from now on."),
            QueueEdit::Weight(_) => Some("The other queues' shares shrink."),
            QueueEdit::Strategy(_) => Some("Small jobs can then keep a large one waiting without end."),
            QueueEdit::Preempt(_) | QueueEdit::Reclaim(_) => Some("Every later job in the queue may evict too."),
            QueueEdit::Open => Some("Someone may have stopped it on purpose."),
            QueueEdit::Hold => None,
        };
        self.edits.iter().filter_map(cost).unique().map(str::to_owned).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeGroup {
    pub group: Reference,
    pub job: WorkloadId,
    pub edit: GroupEdit,
}

impl Remedy for ChangeGroup {
    fn steps(&self) -> Vec<Step> {
        // A service has a group for each pod.
        let job = if self.job.kind.rolls() { Name::from(&self.group.as_workload()) } else { Name::from(&self.job) };
        vec![steps::Requeue { job, edit: self.edit.clone() }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        Ok(vec![Operation::Change(change(edit_group(cluster, &self.group, &self.edit))?)])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        let job = setting.name(&self.job);
        match &self.edit {
            GroupEdit::Queue(name) => format!("move {job} to queue {name}"),
            GroupEdit::Priority(priority) => format!("raise the priority of {job} to {priority}"),
            GroupEdit::Size(size) => format!("let {job} start with {}", count(*size, "pod")),
            GroupEdit::Activate => format!("activate {job} again"),
            GroupEdit::Deactivate => format!("stop {job}"),
        }
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        let cost = match &self.edit {
            GroupEdit::Queue(_) => Some("It then counts against that queue's quota."),
            GroupEdit::Priority(_) => Some("It passes the jobs that were ahead of it."),
            GroupEdit::Size(_) => Some("That suits only a job whose pods don't all need each other."),
            GroupEdit::Activate => Some("What had it deactivated may happen again."),
            GroupEdit::Deactivate => None,
        };
        cost.map(str::to_owned).into_iter().collect()
    }
}

/// For a job that its queue has no way to stop.
#[derive(Clone, Debug, PartialEq)]
pub struct EndJob {
    pub job: WorkloadId,
    pub group: Option<Reference>,
}

impl Remedy for EndJob {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Finish(Name::from(&self.job)).into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        // The pods of a group that nothing owns don't go with it.
        let Some(group) = self.group.as_ref().filter(|group| group.as_workload() == self.job) else {
            return Ok(vec![Operation::Delete(cluster.reference_to(&self.job))]);
        };
        let pods = members(cluster, group).into_iter().map(|pod| Kind::Pod.reference(&pod.key));
        Ok(pods.chain(Kind::named_by(group).map(|_| group.clone())).map(Operation::Delete).collect())
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        format!("end {}", setting.name(&self.job))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("{} is deleted, with any work that it has not saved.", self.job)]
    }
}
