//! The causes that lie with a queue or a gang, and so come before whatever one pod would meet on the nodes.

use std::sync::Arc;

use super::words;
use crate::addons::queue_objects;
use crate::addons::queueing::{Bound, Cause, Group, Inactivity, Outlook};
use crate::diagnosis::agenda::{Agenda, ToSimulate};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Time;
use crate::words::Wording;

entries! {
    pub QUEUED = "job-queued",
        "A job waits until its queue admits it, or until its whole gang has room",
        "Wait for its turn in {queue|the queue}, or see there what holds the quota that it needs";
    MISSING = "queue-missing",
        "The job names a queue that doesn't exist",
        "Create {queue|the queue}, or submit the job to one that exists";
    STOPPED = "queue-stopped",
        "Its queue is stopped, closed or broken, and admits nothing",
        "Find out why {queue|the queue} admits nothing, and mend or open it";
    NAMESPACE = "queue-refuses-namespace",
        "Its queue takes no jobs from its namespace",
        "Have the namespaceSelector of {queue|the queue} take in the job's namespace, or submit the job to another";
    ABOVE_MAXIMUM = "above-queue-maximum",
        "The job asks for more than its queue can ever have",
        "Give {queue|the queue} a quota that the job fits into, or have the job ask for less";
    NO_FLAVOR = "no-flavor",
        "The job's tolerations and selectors suit none of its queue's flavors",
        "Have the job tolerate and select one of the flavors of {queue|the queue}, or submit it to another";
    TOO_LARGE = "gang-too-large",
        "The pods that must start together don't fit, even once the other jobs have ended",
        "Add nodes that the gang can use, or have it start with fewer or smaller pods";
    INCOMPLETE = "gang-incomplete",
        "Its gang has fewer pods than must start together, or its group doesn't exist",
        "Find out why the rest of the gang is not created, or lower its minimum";
    BLOCKED = "job-blocked",
        "It could run, but is kept out by another job that never starts either",
        "Mend or withdraw {others|the job that is in its way}";
    DEACTIVATED = "job-deactivated",
        "The job was taken out of its queue, by hand or after too many evictions",
        "See in its events why it was deactivated, then set spec.active to true";
    DOWN = "queue-controller-down",
        "The program that admits or places it doesn't run",
        "Get {system|that program} running again: its logs say what stops it";
    HELD = "gang-held",
        "Its queue or its scheduler holds it back, for a reason that unpend can't work out",
        "Act on what {system|that program} says about the group, or else read its logs";
}

#[derive(Clone, Debug, PartialEq)]
pub struct InQueue {
    pub group: Arc<Group>,
    now: Time,
}

impl InQueue {
    pub fn new(group: &Arc<Group>, now: Time) -> Self {
        Self { group: group.clone(), now }
    }

    pub fn words(&self) -> Wording {
        words::wording(&self.group, self.now)
    }

    pub(in crate::diagnosis) fn agenda(&self, inquiry: &Inquiry<'_>) -> Agenda {
        let has_model = matches!(self.group.outlook, Outlook::Turn | Outlook::Never(_) | Outlook::Blocked(_));
        let to_simulate = has_model.then(|| ToSimulate::Group(self.group.clone()));
        Agenda { to_simulate, ..Agenda::of_steps(self.group.job.clone(), self.next_steps(inquiry)) }
    }
}

impl Rule for InQueue {
    fn entry(&self) -> &'static Entry {
        match (&self.group.outlook, words::main_cause(&self.group)) {
            _ if !self.group.is_stuck() => &QUEUED,
            (Outlook::Blocked(_), _) => &BLOCKED,
            (Outlook::Never(_), Some(cause)) => entry_of(cause),
            _ => &HELD,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let group = &*self.group;
        let others = if let Outlook::Blocked(others) = &group.outlook { words::jobs(others) } else { String::new() };
        let queue = words::queue(group).unwrap_or_default();
        let queues = [STOPPED, NAMESPACE].contains(self.entry()).then(|| queue_objects(inquiry.cluster));
        let object = queues.into_iter().flatten().find(|own| Some(&own.name) == group.queue.as_ref());
        let check = Check::Describe(object.unwrap_or_else(|| group.object.clone()));
        vec![match group.deciding_causes() {
            [Cause::ClusterQueueInactive(Inactivity::FlavorMissing(flavor))] => {
                NextStep::new(&format!("Create flavor {flavor}, or take it out of {queue}"), check)
            }
            [Cause::Check { name, .. }, ..] => {
                NextStep::new(&format!("Wait for admission check {name}, or see what its controller reports"), check)
            }
            _ => self.entry().step(check, &[("queue", &queue), ("system", &group.system.name), ("others", &others)]),
        }]
    }

    fn lead(&self) -> Option<Lead> {
        match self.group.deciding_causes() {
            [Cause::ControllerDown(id)] => Some(Lead::Workload(id.clone(), "the program that admits it")),
            _ => None,
        }
    }

    fn shared_cause(&self) -> Option<String> {
        [MISSING, STOPPED, DOWN].contains(self.entry()).then(|| self.words().headline)
    }
}

fn entry_of(cause: &Cause) -> &'static Entry {
    match cause {
        Cause::Short(shortfall) => match shortfall.bound {
            Bound::Quota | Bound::Maximum | Bound::Capability | Bound::Share { is_capped: true } => &ABOVE_MAXIMUM,
            Bound::Overcommit | Bound::Share { is_capped: false } => &TOO_LARGE,
        },
        Cause::Uncovered(_) | Cause::Overused => &ABOVE_MAXIMUM,
        Cause::Taint { .. } | Cause::Affinity { .. } => &NO_FLAVOR,
        Cause::Nodes(_) | Cause::Topology { .. } => &TOO_LARGE,
        Cause::Namespace => &NAMESPACE,
        Cause::LocalQueueMissing(_) | Cause::ClusterQueueMissing | Cause::QueueMissing => &MISSING,
        Cause::LocalQueueStopped(_) | Cause::ClusterQueueInactive(_) | Cause::QueueClosed => &STOPPED,
        Cause::Deactivated => &DEACTIVATED,
        Cause::Members(_) | Cause::GroupMissing => &INCOMPLETE,
        Cause::ControllerDown(_) => &DOWN,
        Cause::Behind(..) | Cause::SetAside(_) => &BLOCKED,
        Cause::Check { .. } | Cause::Backoff(_) | Cause::ForeignQuota => &HELD,
    }
}
