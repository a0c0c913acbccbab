//! The room is held by pods that do no work: they never start, they crash, or they are runs that pile up.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use super::rule::{Finding, RemarkRule};
use crate::cluster::{Cluster, PodInfo};
use crate::diagnosis::agent_faults::crash;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rejected::RejectedNode;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::engine::{Context, Reason};
use crate::fixes::operations::{Change, expect_unowned};
use crate::fixes::{Check, Impact, NextStep, Operation, Operations, Standing};
use crate::model::{COMPLETED, ControllerType, Key, Kind, Phase, Pod, Text, Time, WorkloadId, WorkloadKind};
use crate::words::{self, agree, count};

entries! {
    PILE_UP = "held-by-piled-up-runs",
        "The runs of a CronJob fail or hang without ending, pile up, and hold the room",
        "Suspend {holder|the CronJob} and delete its stuck Jobs. Before you resume it, mend its runs, and set \
         concurrencyPolicy Forbid or activeDeadlineSeconds";
    SICK = "held-by-failing-pods",
        "The room is held by pods that don't start, or keep crashing",
        "Repair {holder|their workload} or scale it down, since its pods hold room without doing any work";
    OVERLAP = "held-by-overlapping-runs",
        "The runs of a CronJob take longer than its schedule allows, and hold the room",
        "Set concurrencyPolicy Forbid on {holder|the CronJob}, and find out why its runs take so long. If they hang, \
         suspend it and delete the oldest Jobs";
}

/// Looking at each pod of each node would cost more than the verdict did, and such pods are seldom on one node only.
const MAX_NODES: usize = 30;
/// Fewer can be chance.
const PILE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct SickHolders {
    holder: WorkloadId,
    /// How many of its pods are placed and do no work.
    pods: usize,
    example: Arc<Pod>,
    /// One on which the pod would fit without them.
    node: Text,
}

impl SickHolders {
    fn is_pile_up(&self) -> bool {
        self.holder.kind == WorkloadKind::CronJob && self.pods >= PILE
    }

    /// One crashing pod on a full cluster is not why it is full.
    fn is_cause(&self) -> bool {
        self.pods >= PILE || self.example.phase == Phase::Pending
    }

    fn suspension(&self, cluster: &Cluster) -> Operations {
        let object = cluster.reference_to(&self.holder);
        expect_unowned(cluster, &object)?;
        let is_suspended = cluster.workload(&self.holder).is_some_and(|own| own.spec.suspend);
        let is_idle = |job: &Key| {
            let pods = cluster.owned_by(&WorkloadId::new(WorkloadKind::Job, job.clone()));
            pods.iter().all(|pod| pod.node.is_none() || is_sick(pod))
        };
        let suspend = Change::of_field(object, &["spec", "suspend"], [false, true].map(Value::from));
        let suspend = (!is_suspended).then_some(Operation::Change(suspend));
        Ok(suspend
            .into_iter()
            .chain([Operation::DeleteJobs(runs(cluster, &self.holder).filter(is_idle).collect())])
            .collect())
    }
}

impl Rule for SickHolders {
    fn entry(&self) -> &'static Entry {
        match (self.is_pile_up(), is_sick(&self.example)) {
            (true, true) => &PILE_UP,
            (true, false) => &OVERLAP,
            (false, _) => &SICK,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let standing = if self.is_cause() { Standing::First } else { Standing::Among(Impact::Provision) };
        let mut step = self.entry().step(Check::describe(Kind::Pod, &self.example.key), &[("holder", &self.holder)]);
        if *self.entry() == PILE_UP {
            step.operations = self.suspension(inquiry.cluster);
            step.costs =
                vec!["The runs that are deleted don't finish, and no new one starts while it is suspended.".to_owned()];
        }
        vec![step.standing(standing)]
    }

    fn shared_cause(&self) -> Option<String> {
        self.headline()
    }
}

impl RemarkRule for SickHolders {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Obstacle::NoRoom(room) = finding.obstacle else { return None };
        let Context { cluster, pod, .. } = *finding.scene.context;
        let last = &finding.scene.last;
        let nearest =
            last.iter().filter(|judged| room.nearest.first().is_some_and(|short| short.node == *judged.node.name()));
        let own = cluster.workload_of(pod);
        let mut all = nearest.chain(last.iter().take(MAX_NODES)).flat_map(|judged| on_node(cluster, judged));
        all.find(|sick| sick.holder != own)
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        let Self { holder, pods, example, node } = self;
        let state = match example.troubled_container() {
            Some(container) if container.reason.contains("Image") => {
                let image =
                    example.spec.container(&container.container).map(|own| own.image.as_str()).unwrap_or_default();
                format!("{} can't pull the image {image}", agree(*pods, "it", "they"))
            }
            Some(container) if container.reason == COMPLETED => {
                format!("container {} has finished, but a sidecar keeps each pod running", container.container)
            }
            Some(container) => crash(container),
            None => {
                return format!(
                    "{pods} runs of {} {} are going at once, as each outlasts its schedule. Without them, the pod fits {node}.",
                    holder.kind, holder.key
                );
            }
        };
        let held = if holder.is_pod() {
            format!("pod {}", holder.key)
        } else {
            format!("{} of {} {}", count(*pods, "pod"), holder.kind, holder.key)
        };
        format!(
            "{} {} room without doing any work: {state}. Without {}, the pod fits {node}.",
            words::capitalised(&held),
            agree(*pods, "holds", "hold"),
            agree(*pods, "it", "them")
        )
    }

    fn headline(&self) -> Option<String> {
        let name = self.holder.local_name();
        self.is_cause().then(|| {
            if self.is_pile_up() {
                format!("runs of {name} pile up and hold the room")
            } else {
                format!("failing pods of {name} hold the room")
            }
        })
    }
}

pub fn is_sick(pod: &Pod) -> bool {
    !pod.ready && !pod.is_terminating() && pod.troubled_container().is_some()
}

fn schedule_of(cluster: &Cluster, job: &WorkloadId) -> Option<WorkloadId> {
    let owner = cluster.workload(job)?.metadata.controller()?;
    Some(WorkloadId::of_owner(&job.key.namespace, owner)).filter(|id| id.kind == WorkloadKind::CronJob)
}

/// The CronJob's Jobs that have yet to end.
fn runs<'a>(cluster: &'a Cluster, schedule: &'a WorkloadId) -> impl Iterator<Item = Key> + 'a {
    let jobs =
        cluster.objects().jobs.starting_with(schedule.key.clone()).filter(|job| job.wanted(&WorkloadKind::Job) > 0);
    let is_its = move |key: &Key| {
        schedule_of(cluster, &WorkloadId::new(WorkloadKind::Job, key.clone())).as_ref() == Some(schedule)
    };
    jobs.map(|job| job.metadata.key()).filter(is_its)
}

/// Each workload whose idle pods are all that is in the way on the node.
fn on_node(cluster: &Cluster, judged: &RejectedNode<'_>) -> Vec<SickHolders> {
    let mut by_holder = BTreeMap::<WorkloadId, Vec<&PodInfo>>::new();
    for pod_info in judged.node.pod_infos() {
        let pod = &pod_info.pod;
        let job = pod.is_managed_by(ControllerType::Job).then(|| cluster.workload_of(pod));
        let holder = job.and_then(|job| schedule_of(cluster, &job));
        if let Some(holder) =
            holder.or_else(|| (is_sick(pod) && !pod.is_tied_to_node()).then(|| cluster.workload_of(pod)))
        {
            by_holder.entry(holder).or_default().push(pod_info);
        }
    }
    let describe = |(holder, held): (WorkloadId, Vec<&PodInfo>)| {
        let is_freed = |reason: &Reason| match reason {
            Reason::Short { resource, request, free, .. } => {
                held.iter().fold(*free, |sum, own| sum.saturating_add(own.resources.requests.get(resource))) >= *request
            }
            _ => false,
        };
        // While any run there is at work, the runs are not to be deleted.
        let example = held
            .iter()
            .map(|own| &own.pod)
            .min_by_key(|pod| is_sick(pod))
            .filter(|_| judged.reasons().all(is_freed))?;
        let pods = if holder.kind == WorkloadKind::CronJob {
            let jobs = runs(cluster, &holder).map(|key| WorkloadId::new(WorkloadKind::Job, key)).collect_vec();
            jobs.iter().filter(|job| cluster.owned_by(job).iter().any(|pod| pod.node.is_some())).count()
        } else {
            cluster.pods_of(&holder).filter(|pod| is_sick(pod)).count()
        };
        (is_sick(example) || pods >= PILE).then(|| SickHolders {
            holder,
            pods,
            example: example.clone(),
            node: judged.node.name().clone(),
        })
    };
    by_holder.into_iter().filter_map(describe).collect()
}
