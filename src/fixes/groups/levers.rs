//! What might get a group started, by what is held against it.

use std::sync::Arc;

use itertools::Itertools;

use crate::addons::queueing::{Bound, Cause, Group, GroupEdit, Inactivity, Outlook, QueueEdit, QuotaField, Shortfall};
use crate::addons::{Queues, edit_group, is_autoscaled, queue_setting, queues_for, registrations};
use crate::cluster::Cluster;
use crate::fixes::candidate::Candidate;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::{AddNodes, ChangeGroup, ChangeQueue, EditTemplate, EndJob};
use crate::model::custom::cluster_queues::{Preemptible, QueueingStrategy};
use crate::model::{Key, Labels, Resource, Text, Toleration, WorkloadId};
use crate::simulation::{Edit, LabelChange, from_template, nearest};

const MAX_OTHER_QUEUES: usize = 4;
const MEBIBYTE: i64 = 1 << 20;

/// One that is pulled too little can be pulled further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lever {
    Quota(QuotaField, Option<Text>),
    Weight,
    Nodes,
    Holders,
    /// The largest size that works is searched for.
    Size,
    Once,
}

/// A waiting group, with the others as they stand at the same time.
pub struct Standing<'a> {
    pub cluster: &'a Cluster,
    pub queues: &'a Queues,
    pub group: &'a Group,
}

impl Standing<'_> {
    pub fn candidates(&self) -> Vec<(Lever, Candidate)> {
        let causes = || self.group.deciding_causes().iter();
        let once = causes().filter_map(|cause| self.past(cause)).chain(self.other_queues()).chain(self.by_rank());
        let mut all = once.map(|candidate| (Lever::Once, candidate)).collect_vec();
        all.extend(self.raises());
        all.extend(self.weight().map(|candidate| (Lever::Weight, candidate)));
        all.extend(self.new_nodes().map(|candidate| (Lever::Nodes, candidate)));
        all.extend(self.next_to_end().map(|candidate| (Lever::Holders, candidate)));
        let is_about_size = causes().any(|cause| cause.resource().is_some() || matches!(cause, Cause::Members(_)));
        all.extend(self.sized(1).filter(|_| is_about_size).map(|candidate| (Lever::Size, candidate)));
        all
    }

    fn queue(&self) -> Key {
        Key::global(&self.group.queue.clone().unwrap_or_default())
    }

    fn of_queue(&self, impact: Impact, edits: Vec<QueueEdit>) -> Candidate {
        Candidate::new(impact, ChangeQueue { queue: self.queue(), edits })
    }

    fn of_group(&self, impact: Impact, edit: GroupEdit) -> Option<Candidate> {
        let Group { object, job, .. } = self.group;
        edit_group(self.cluster, object, &edit).ok()?;
        Some(Candidate::new(impact, ChangeGroup { group: object.clone(), job: job.clone(), edit }))
    }

    /// `None` unless that is fewer pods than it needs now.
    pub fn sized(&self, size: usize) -> Option<Candidate> {
        let is_smaller = size < self.group.minimum.unwrap_or(self.group.size) && !self.group.is_admitted;
        self.of_group(Impact::Concession, GroupEdit::Size(size)).filter(|_| is_smaller)
    }

    fn past(&self, cause: &Cause) -> Option<Candidate> {
        match cause {
            Cause::ClusterQueueInactive(Inactivity::Stopped) | Cause::QueueClosed => {
                Some(self.of_queue(Impact::Routine, vec![QueueEdit::Open]))
            }
            Cause::LocalQueueStopped(name) => {
                let queue = self.group.object.key().sibling(name);
                Some(Candidate::new(Impact::Routine, ChangeQueue { queue, edits: vec![QueueEdit::Open] }))
            }
            Cause::Deactivated => self.of_group(Impact::Routine, GroupEdit::Activate),
            Cause::Behind(..) => {
                Some(self.of_queue(Impact::Concession, vec![QueueEdit::Strategy(QueueingStrategy::BestEffort)]))
            }
            Cause::Taint { taint, .. } => self.of_template(|_| Some(Edit::Tolerate(vec![Toleration::of(taint)]))),
            Cause::Affinity { labels, .. } => self.of_template(|selector| {
                let differing = labels.iter().filter(|(key, value)| selector.get(key).is_some_and(|own| own != *value));
                let changes = differing.map(|(key, value)| LabelChange::set(key, value)).collect_vec();
                (!changes.is_empty()).then_some(Edit::Select(changes))
            }),
            _ => None,
        }
    }

    /// `edit` is given the template's node selector.
    fn of_template(&self, edit: impl FnOnce(&Labels) -> Option<Edit>) -> Option<Candidate> {
        let job = &self.group.job;
        let template = &self.cluster.workload(job).filter(|own| own.has_template())?.spec.template;
        let pod = Arc::new(from_template(self.cluster, job, template));
        let edits = vec![edit(&template.spec.node_selector)?];
        Some(Candidate::new(Impact::Concession, EditTemplate::new(self.cluster, &pod, edits)))
    }

    fn other_queues(&self) -> Vec<Candidate> {
        let names = queues_for(self.cluster, &self.group.object);
        let missing = self.group.causes.iter().find_map(|cause| match cause {
            Cause::LocalQueueMissing(name) => Some(name),
            Cause::QueueMissing => self.group.queue.as_ref(),
            _ => None,
        });
        let meant = missing.and_then(|name| nearest(name, names.iter().map(Text::as_str))).map(Text::new);
        let impact = |name: &Text| if meant.as_ref() == Some(name) { Impact::Correction } else { Impact::Concession };
        let all = meant.iter().chain(&names).unique().take(MAX_OTHER_QUEUES);
        all.filter_map(|name| self.of_group(impact(name), GroupEdit::Queue(name.clone()))).collect()
    }

    /// A higher priority, and the rules by which that evicts.
    fn by_rank(&self) -> Vec<Candidate> {
        let group = self.group;
        let in_line = self.queues.groups.iter().filter(|other| other.queue == group.queue && other.job != group.job);
        let rivals = in_line.map(|other| other.priority).chain(group.holders.first.iter().map(|own| own.priority));
        let top = rivals.max().filter(|_| !matches!(group.outlook, Outlook::Never(_)));
        let Some(top) = top else { return Vec::new() };
        let higher = self.of_group(Impact::Concession, GroupEdit::Priority(top.saturating_add(1)));
        let Some(higher) = higher else { return Vec::new() };
        let higher = (top >= group.priority).then_some(higher);

        let preempt = self.of_queue(Impact::Disruptive, vec![QueueEdit::Preempt(Preemptible::LowerPriority)]);
        let preempt = higher.iter().fold(preempt, Candidate::and);
        let holders = || group.holders.first.iter();
        let preempt = holders().any(|own| own.queue == group.queue).then_some(preempt);
        let reclaim = holders().any(|own| own.borrows && own.queue != group.queue);
        let reclaim = reclaim.then(|| self.of_queue(Impact::Disruptive, vec![QueueEdit::Reclaim(Preemptible::Any)]));
        [higher.map(Candidate::tempting), reclaim, preempt].into_iter().flatten().collect()
    }

    /// For each flavor and each field, all the resources that are short there at once.
    fn raises(&self) -> Vec<(Lever, Candidate)> {
        let shortfalls = self.group.distinct_causes().filter_map(Cause::shortfall).collect_vec();
        let mut all = Vec::new();
        for flavor in shortfalls.iter().map(|own| &own.flavor).unique() {
            for field in [QuotaField::BorrowingLimit, QuotaField::Nominal, QuotaField::Capability] {
                let short = shortfalls.iter().filter(|own| own.flavor == *flavor);
                let edits = short.filter_map(|own| self.raise(field, own)).collect_vec();
                if !edits.is_empty() {
                    let candidate = self.of_queue(Impact::Tighter, edits);
                    let candidate = if field == QuotaField::BorrowingLimit { candidate } else { candidate.tempting() };
                    all.push((Lever::Quota(field, flavor.clone()), candidate));
                }
            }
        }
        all
    }

    fn raise(&self, field: QuotaField, shortfall: &Shortfall) -> Option<QueueEdit> {
        let Shortfall { bound, flavor, resource, short, .. } = shortfall;
        let more = match (bound, field) {
            (Bound::Quota | Bound::Maximum, QuotaField::Nominal | QuotaField::BorrowingLimit)
            | (Bound::Capability, QuotaField::Capability) => short.ceil() as i64,
            // That is only what the first pod to be refused lacks.
            (Bound::Share { is_capped: true }, QuotaField::Capability) => {
                (short.ceil() as i64).saturating_add(self.request_of_rest(resource, 1))
            }
            _ => return None,
        };
        let edit = |amount| QueueEdit::Quota { field, flavor: flavor.clone(), resource: resource.clone(), amount };
        let amount = queue_setting(self.cluster, &self.queue(), &edit(None))?.saturating_add(more);
        let unit = if resource.is_bytes() { MEBIBYTE } else { 1 };
        Some(edit(Some(resource.quantity_of(amount.saturating_add(unit - 1) / unit * unit))))
    }

    /// What the pods of its minimum that don't fit ask for, but for the first `skipped`.
    fn request_of_rest(&self, resource: &Resource, skipped: usize) -> i64 {
        let group = self.group;
        let needed =
            group.minimum.filter(|_| !group.is_admitted).map_or(usize::MAX, |own| own.saturating_sub(group.placed));
        let rest = group.unplaced.iter().take(needed).skip(group.would_fit.unwrap_or(0) + skipped);
        rest.fold(0, |sum, pod| sum.saturating_add(self.cluster.pod_info(pod).resources.requests.get(resource)))
    }

    fn weight(&self) -> Option<Candidate> {
        let is_share = |cause: &Cause| {
            *cause == Cause::Overused
                || cause.shortfall().is_some_and(|own| own.bound == Bound::Share { is_capped: false })
        };
        let could_help = self.group.causes.iter().any(is_share) && !matches!(self.group.outlook, Outlook::Never(_));
        let weight = queue_setting(self.cluster, &self.queue(), &QueueEdit::Weight(0)).filter(|_| could_help)?;
        Some(self.of_queue(Impact::Concession, vec![QueueEdit::Weight(weight.saturating_mul(2))]))
    }

    fn new_nodes(&self) -> Option<Candidate> {
        let causes = self.group.deciding_causes().iter().filter(|_| self.group.lacks_nodes());
        let cause = causes.min_by_key(|cause| !cause.resource().is_some_and(Resource::is_extended))?;
        let resource = cause.resource()?;
        let named = cause.no_room().and_then(|own| self.cluster.node(own.example.as_ref()?));
        let like =
            named.or_else(|| self.cluster.nodes().iter().rev().max_by_key(|own| own.allocatable.get(resource)))?;
        let offered = u64::try_from(like.allocatable.get(resource)).ok().filter(|amount| *amount > 0)?;
        let lacking = match cause.shortfall() {
            Some(own) if own.bound == Bound::Overcommit => own.short.ceil() as i64,
            _ => self.request_of_rest(resource, 0),
        };
        let count = usize::try_from(lacking.unsigned_abs().div_ceil(offered)).ok()?.max(1);
        let like = like.node.clone();
        let remedy = AddNodes { count, like, zone: None, needs_zone: false, larger: Vec::new(), worker: false };
        (!is_autoscaled(self.cluster, &remedy.like)).then(|| Candidate::new(Impact::Provision, remedy))
    }

    /// The first job in its way: one that never starts, or else the most telling holder.
    fn next_to_end(&self) -> Option<Candidate> {
        let (job, object) = match &self.group.outlook {
            Outlook::Blocked(others) => {
                let other = registrations(self.cluster).into_iter().find(|own| Some(&own.job) == others.first())?;
                (other.job, Some(other.object))
            }
            outlook
                if *outlook == Outlook::Turn
                    || self.group.deciding_causes().iter().any(|own| own.no_room().is_some()) =>
            {
                let ends = |job: &WorkloadId| !job.kind.rolls() && *job != self.group.job;
                let holder = self.group.holders.first.iter().find(|holder| ends(&holder.job))?;
                (holder.job.clone(), holder.object.clone())
            }
            _ => return None,
        };
        Some(match object {
            Some(group) if edit_group(self.cluster, &group, &GroupEdit::Deactivate).is_ok() => {
                Candidate::new(Impact::Disruptive, ChangeGroup { group, job, edit: GroupEdit::Deactivate })
            }
            group => Candidate::new(Impact::LastResort, EndJob { job, group }),
        })
    }
}
