//! Running the model, and putting what it finds in the terms that all autoscalers share.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;

use super::flags::Flags;
use super::groups::{Group, groups, short_name, status};
use super::scale_up::{Loops, Place};
use super::template::{is_starting, stall};
use crate::addons::autoscaling::{
    Depth, Doubt, Forecast, Identity, InFlight, NewNode, Obstacle, Outcome, PoolVerdict, Prospect, Shape, Stall,
};
use crate::cluster::{Cluster, Gap};
use crate::model::custom::settings::CLUSTER_AUTOSCALER;
use crate::model::{Kind, MAX_NODES, Pod, StatusReport, Time};

pub const IDENTITY: Identity = Identity {
    id: CLUSTER_AUTOSCALER,
    name: "the cluster autoscaler",
    short_name: "autoscaler",
    pool_noun: "node group",
};

/// It writes its status every ten seconds, unless a loop is slow.
const SILENCE_TIMEOUT: TimeDelta = TimeDelta::minutes(5);
/// A status this old, with no Deployment in sight, was left behind when the autoscaler was taken out.
const ABANDONED: TimeDelta = TimeDelta::days(1);
/// By then it has had a few loops to grow a group that can't be seen.
const DECISION_TIME: TimeDelta = TimeDelta::minutes(1);

pub fn forecast(cluster: &Cluster, waiting: &[Arc<Pod>], now: Time, depth: Depth) -> Forecast {
    let flags = Flags::of(cluster);
    let Some((_, report)) = status(cluster) else { return Forecast::default() };
    let Some(written) = report.timestamp else {
        let doubt = Doubt::Gap(Kind::AutoscalerStatus, Gap::Failed("the autoscaler's status can't be made out".into()));
        return Forecast::for_all(
            waiting,
            Prospect { doubts: vec![doubt], ..Prospect::new(IDENTITY, Outcome::Unknown) },
        );
    };
    if flags.0.is_none() && now - written > ABANDONED {
        return Forecast::default();
    }
    if let Some(stall) = blockage(cluster, report, flags, now) {
        return Forecast::for_all(waiting, Prospect::blocked(IDENTITY, stall));
    }
    let cutoff = flags.priority_cutoff();
    let (expendable, mut pods): (Vec<_>, Vec<_>) = waiting.iter().cloned().partition(|pod| pod.priority() < cutoff);
    let ignored = Outcome::Ignored(format!("its priority is below {cutoff}, the cut-off for expendable pods"));
    let of_flags = || flags.0.is_none().then_some(Doubt::Flags);
    let mut forecast = Forecast::for_all(
        &expendable,
        Prospect { doubts: Vec::from_iter(of_flags()), ..Prospect::new(IDENTITY, ignored) },
    );

    let groups = groups(cluster, report);
    let mut loops = Loops::new(cluster, &groups, flags);
    loops.run(&pods);
    let reading = Reading { groups: &groups, loops, flags, now };
    forecast.nodes = reading.new_nodes();
    pods.retain(|pod| depth == Depth::Reasons || reading.loops.places.contains_key(&pod.key));
    let refused = pods
        .iter()
        .filter(|pod| !reading.loops.places.contains_key(&pod.key))
        .unique_by(|pod| Shape::of(pod))
        .collect_vec();
    let verdicts: HashMap<_, _> =
        refused.iter().map(|pod| Shape::of(pod)).zip(reading.loops.verdicts(&refused)).collect();
    let mut known = HashMap::default();
    for pod in &pods {
        let place = reading.loops.places.get(&pod.key);
        let prospect = known.entry((Shape::of(pod), place)).or_insert_with_key(|(shape, _)| {
            Arc::new(match place {
                Some(Place::Node(node)) => Prospect {
                    stall: Some(Stall::NodeRefused(node.clone())),
                    ..Prospect::new(IDENTITY, Outcome::HasRoom(node.clone()))
                },
                Some(Place::Copy(position)) => reading.on_copy(*position, &forecast.nodes[*position]),
                None => reading.refusal(pod, verdicts.get(shape).cloned().unwrap_or_default()),
            })
        });
        forecast.prospects.insert(pod.key.clone(), prospect.clone());
    }
    forecast.nodes.retain(|node| node.pods > 0);
    forecast
}

/// What keeps it from running its loop.
fn blockage(cluster: &Cluster, report: &StatusReport, flags: Flags<'_>, now: Time) -> Option<Stall> {
    const TOLERATED_NODES: usize = 3;
    const TOLERATED_PERCENT: usize = 45;

    let silent = cluster.nodes().iter().filter(|info| info.node.is_silent()).count();
    let is_unhealthy = report.cluster_wide.health.status == "Unhealthy"
        || (silent > TOLERATED_NODES && silent * 100 > cluster.nodes().len() * TOLERATED_PERCENT);
    let down =
        flags.0.filter(|controller| controller.is_down()).map(|controller| Stall::ControllerDown(controller.id()));
    let silence = report.timestamp.filter(|written| now - *written > SILENCE_TIMEOUT).map(Stall::ControllerSilent);
    down.or(silence).or(is_unhealthy.then_some(Stall::ClusterUnhealthy))
}

/// Those that have joined first.
pub fn in_flight<'a>(group: &'a Group<'_>, flags: Flags<'a>) -> impl Iterator<Item = InFlight> + 'a {
    let starting = group.nodes.iter().filter(move |info| is_starting(info, flags) && !info.node.is_silent());
    let starting = starting.map(|info| InFlight {
        name: info.name().clone(),
        since: info.node.metadata.creation_timestamp,
        stage: "starting",
    });
    let booting = InFlight { name: "".into(), since: group.status.scale_up.last_transition_time, stage: "booting" };
    starting.chain(std::iter::repeat(booting)).take(group.status.upcoming().min(MAX_NODES))
}

/// The model after its last loop.
struct Reading<'a> {
    groups: &'a [Group<'a>],
    loops: Loops<'a>,
    flags: Flags<'a>,
    now: Time,
}

impl Reading<'_> {
    /// One for each copy.
    fn new_nodes(&self) -> Vec<Arc<NewNode>> {
        let counts = self.loops.places.values().counts();
        let mut stages = self.groups.iter().map(|group| in_flight(group, self.flags)).collect_vec();
        let nodes = self.loops.copies.iter().enumerate().map(|(position, copy)| NewNode {
            pool: self.groups[copy.group].status.name.clone(),
            node: copy.node.clone(),
            sibling: self.loops.templates[copy.group].as_ref().map(|template| template.model.name().clone()),
            zones: self.groups[copy.group]
                .nodes
                .iter()
                .filter_map(|info| info.node.zone())
                .unique()
                .sorted()
                .cloned()
                .collect(),
            instance_types: copy.node.instance_type().map(|name| vec![name.clone()]),
            pods: counts.get(&Place::Copy(position)).copied().unwrap_or(0),
            in_flight: if copy.is_upcoming { stages[copy.group].next() } else { None },
        });
        nodes.map(Arc::new).collect()
    }

    fn doubt_about_template(&self, group: usize) -> Option<Doubt> {
        let name = self.groups[group].status.name.clone();
        match &self.loops.templates[group] {
            None => Some(Doubt::Template(name)),
            Some(template) => template.is_one_of_several.then_some(Doubt::MixedPool(name)),
        }
    }

    fn on_copy(&self, position: usize, node: &Arc<NewNode>) -> Prospect {
        let group = self.loops.copies[position].group;
        let mut doubts = Vec::from_iter(self.doubt_about_template(group));
        let outcome = if node.in_flight.is_some() {
            Outcome::Waits(node.clone())
        } else {
            doubts.extend(self.flags.0.is_none().then_some(Doubt::Flags));
            doubts.extend((self.loops.had_choice && !self.flags.picks_least_waste()).then_some(Doubt::Choice));
            Outcome::Launch(node.clone())
        };
        Prospect { autoscaler: IDENTITY, outcome, stall: stall(&self.groups[group], self.flags, self.now), doubts }
    }

    fn refusal(&self, pod: &Pod, pools: Vec<PoolVerdict>) -> Prospect {
        let open = (0..self.groups.len())
            .filter(|group| self.loops.skip(*group).is_none() || self.groups[*group].status.upcoming() > 0);
        let mut doubts = open.filter_map(|group| self.doubt_about_template(group)).collect_vec();
        let is_on_gke = self
            .groups
            .iter()
            .any(|group| ["gke-", "gk3-"].iter().any(|own| short_name(group.status).starts_with(own)));
        doubts.extend((is_on_gke || self.flags.makes_groups()).then_some(Doubt::NewPools));

        let may_grow_unseen = doubts.iter().any(|doubt| matches!(doubt, Doubt::Template(_) | Doubt::NewPools));
        let is_undecided = may_grow_unseen
            && !pools.iter().any(PoolVerdict::would_do)
            && pod.created.is_some_and(|created| self.now - created < DECISION_TIME);
        let is_unseen_on_its_way = |verdict: &PoolVerdict| {
            let mut groups = self.groups.iter().filter(|group| group.status.name == verdict.name);
            verdict.obstacles.contains(&Obstacle::Unseen) && groups.any(|group| group.status.upcoming() > 0)
        };
        let is_open = is_undecided || pools.iter().any(is_unseen_on_its_way);
        let outcome = if is_open { Outcome::Unknown } else { Outcome::Refused { pools, loses_term: false } };
        Prospect { autoscaler: IDENTITY, outcome, stall: None, doubts }
    }
}
