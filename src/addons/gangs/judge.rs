//! Whether a gang's minimum fits at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashSet;
use itertools::Itertools;

use super::schedulers::{Scheduler, Terms, membership};
use crate::addons::autoscaling::Depth;
use crate::addons::queueing::placement::{Trial, end_jobs, node_holders, runs_of};
use crate::addons::queueing::{Cause, Doubt, Group, Holders, NoRoom, Outlook, job_of};
use crate::cluster::Cluster;
use crate::engine::{Profiles, can_judge};
use crate::model::{Key, Kind, Object, OrderBy, Pod, Reference, Text, Time};

/// A scheduler that is going to place a gang does so within this time, and a controller makes its pods.
const GANG_TIMEOUT: TimeDelta = TimeDelta::seconds(30);

pub struct Gang {
    pub scheduler: &'static Scheduler,
    pub key: Key,
    pub placed: Vec<Arc<Pod>>,
    pub unplaced: Vec<Arc<Pod>>,
}

/// Those that have pods, but for the ones that are gated.
pub fn gangs(cluster: &Cluster) -> Vec<Gang> {
    let mut all = BTreeMap::<(&str, Key), Gang>::new();
    let is_live = |pod: &&Arc<Pod>| !pod.is_finished() && !pod.is_terminating() && pod.spec.scheduling_gates.is_empty();
    for pod in cluster.objects().pods.iter().filter(is_live) {
        let Some((scheduler, key)) = membership(cluster, pod) else { continue };
        let new = || Gang { scheduler, key: key.clone(), placed: Vec::new(), unplaced: Vec::new() };
        let gang = all.entry((scheduler.system.id, key.clone())).or_insert_with(new);
        if pod.node.is_some() { &mut gang.placed } else { &mut gang.unplaced }.push(pod.clone());
    }
    all.into_values().collect()
}

pub fn has_waiting_members(cluster: &Cluster) -> bool {
    cluster.waiting_pods().any(|pod| pod.node.is_none() && membership(cluster, pod).is_some())
}

impl Gang {
    pub fn reference(&self) -> Reference {
        let application = || Reference::new("yunikorn.apache.org/", "Application", &self.key);
        self.scheduler.kind.map_or_else(application, |kind| kind.reference(&self.key))
    }

    pub fn terms(&self, cluster: &Cluster) -> Option<Terms> {
        self.scheduler.terms(cluster, self.unplaced.iter().chain(&self.placed).next()?, &self.key)
    }

    /// Places up to `wanted` of its pods, and says why the first that gets no node doesn't.
    pub fn place(&self, trial: &mut Trial<'_>, wanted: usize) -> Option<NoRoom> {
        let mut pods = self.unplaced.clone();
        pods.order_by(|pod| pod.spec.clone());
        let (mut left, mut refusal) = (wanted, None);
        for alike in runs_of(&pods) {
            let alike = &alike[..alike.len().min(left)];
            let placed = trial.place(alike);
            left -= placed;
            refusal = refusal.or_else(|| alike.get(placed).map(|pod| trial.no_room(pod)));
        }
        refusal.filter(|_| left > 0)
    }
}

pub struct Judge<'a> {
    pub cluster: &'a Cluster,
    pub gangs: &'a [Gang],
    pub now: Time,
    pub depth: Depth,
}

impl Judge<'_> {
    /// `None` if its pods go one by one: it is no gang after all, or it has its minimum.
    pub fn group(&self, gang: &Gang) -> Option<Group> {
        let cluster = self.cluster;
        let Gang { scheduler, placed, unplaced, .. } = gang;
        let terms = gang.terms(cluster);
        let lacking = match &terms {
            Some(terms) => Some(terms.minimum?.checked_sub(placed.len()).filter(|lacking| *lacking > 0)?),
            None => None,
        };
        let object = scheduler.object(cluster, &gang.key);
        let owner = object.as_ref().and_then(Object::metadata).and_then(|metadata| metadata.owner());
        let job = job_of(cluster, &gang.reference(), owner, unplaced.iter().chain(placed));
        let since = unplaced.iter().filter_map(|pod| pod.created).min();
        let of_pods = unplaced.iter().find_map(|pod| pod.status().scheduled.as_ref()?.message.non_empty());
        let Terms { minimum, queue, said, not_modelled } = terms.unwrap_or_default();
        let queues = (!scheduler.has_no_queues && lacking.is_some()).then_some("its queue");
        let mut group = Group {
            size: placed.len() + unplaced.len(),
            placed: placed.len(),
            unplaced: unplaced.clone(),
            said: said.or(of_pods.cloned()),
            doubts: not_modelled.into_iter().chain(queues).map(|own| Doubt::NotModelled(Text::constant(own))).collect(),
            minimum,
            queue,
            since,
            ..Group::new(scheduler.system, gang.reference(), job)
        };
        group.doubts.extend([Kind::Pod, Kind::Node].into_iter().filter_map(|kind| Doubt::gap(cluster, kind)));
        let newest = unplaced.iter().map(|pod| pod.created).max().flatten();
        let is_overdue = newest.is_none_or(|created| self.now - created > GANG_TIMEOUT);
        let never =
            |cause: Cause| (vec![cause.clone()], if is_overdue { Outlook::Never(vec![cause]) } else { Outlook::Turn });
        let unknown = Outlook::Unknown { is_stuck: is_overdue || group.said.is_some() };
        let gap = scheduler.kind.and_then(|kind| Doubt::gap(cluster, kind));
        (group.causes, group.outlook) = match lacking {
            None if gap.is_none() && scheduler.kind.is_some() => never(Cause::GroupMissing),
            Some(lacking) if lacking > unplaced.len() && scheduler.kind.is_some() => {
                never(Cause::Members(lacking - unplaced.len()))
            }
            _ if group.said.as_deref().is_some_and(tells_of_quota) => (vec![Cause::ForeignQuota], Outlook::Turn),
            Some(lacking) if can_judge(cluster) => match self.by_room(gang, lacking, &mut group) {
                Some(verdict) => verdict,
                None if is_overdue => (Vec::new(), unknown),
                None => (Vec::new(), Outlook::Next(Vec::new())),
            },
            _ => (Vec::new(), unknown),
        };
        group.doubts.extend(gap.filter(|_| lacking.is_none()));
        Some(group)
    }

    /// `None` if so many of its pods fit.
    fn by_room(&self, gang: &Gang, lacking: usize, group: &mut Group) -> Option<(Vec<Cause>, Outlook)> {
        let profiles = Profiles::default();
        let mut trial = Trial::new(self.cluster, &profiles);
        let refusal = gang.place(&mut trial, lacking);
        group.would_fit = Some(trial.placed.len());
        let cause = Cause::Nodes(Some(refusal?));
        if self.depth == Depth::Outcomes {
            return Some((vec![cause], Outlook::Turn));
        }
        let own: HashSet<&Key> = gang.placed.iter().map(|pod| &pod.key).collect();
        if let Some(resource) = cause.resource() {
            let holders = node_holders(self.cluster, resource, |key| own.contains(key));
            group.holders = Arc::new(Holders::among(holders.iter(), &[(None, resource.clone())]));
        }
        // Only Jobs, and other gangs that have started, are taken to end by themselves.
        let has_started = |other: &&Gang| other.key != gang.key && other.unplaced.is_empty();
        let mut idle = self.cluster.clone();
        end_jobs(&mut idle, |key| own.contains(key));
        let ending = self.gangs.iter().filter(has_started).flat_map(|other| &other.placed);
        for pod in ending.filter(|pod| !self.cluster.workload_of(pod).kind.rolls()).collect_vec() {
            idle.delete(Kind::Pod, &pod.key);
        }
        let lasting = gang.place(&mut Trial::new(&idle, &profiles), lacking);
        Some((vec![cause], lasting.map_or(Outlook::Turn, |own| Outlook::Never(vec![Cause::Nodes(Some(own))]))))
    }
}

fn tells_of_quota(message: &str) -> bool {
    const PHRASES: [&str; 4] = ["queue quota has been exceed", "quota has reached", "over quota", "quota insufficient"];

    let message = message.to_lowercase();
    PHRASES.iter().any(|phrase| message.contains(phrase))
}
