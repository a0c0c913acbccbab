//! Karpenter's rounds: each pod goes to a node that exists, to one that is planned, or to a new one from some pool.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::demand::Demand;
use super::host::Host;
use super::plan::{Check, Plan, Request};
use super::pool::{Context, Pool, keep_within, limits_of_each};
use super::topology::Topology;
use crate::addons::autoscaling::{Affinity, Limit, Limited};
use crate::engine::{Plugin, Profiles, SchedulingCycle};
use crate::model::{OrderBy, Pod, Port, Resources, Text};

/// A round counts the largest type against a limit, so near one the nodes come a few at a time. From this round on each
/// is counted at the size that it gets, which comes to the same in one go.
const HURRIED_ROUND: usize = 8;
/// Where each new node turns out not to take its pod, Karpenter launches them without end.
const MAX_ROUNDS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// A position in the hosts.
    Host(usize),
    /// A position in the launches.
    Launch(usize),
}

#[derive(Clone, Copy)]
pub struct Placement {
    pub place: Place,
    /// How many times the pod was relaxed first.
    pub attempt: usize,
}

pub struct Launch<'a> {
    pub plan: Plan<'a>,
    pub host: Host,
}

pub struct Provisioner<'a> {
    context: &'a Context<'a>,
    pools: &'a [Pool<'a>],
    pub topology: Topology<'a>,
    pub launches: Vec<Launch<'a>>,
    /// For each pool.
    pub limits: Vec<Vec<Limit>>,
    round: Round<'a>,
    serial: usize,
}

#[derive(Default)]
struct Round<'a> {
    number: usize,
    rooms: Vec<Room>,
    plans: Vec<Plan<'a>>,
    /// Positions in the plans, with the fewest pods first.
    emptiest: Vec<usize>,
    /// For a demand and an attempt: how many rooms have turned such pods away for good.
    passed: HashMap<(usize, usize), usize>,
    /// For each demand: the groups that keep other pods away from its own.
    repels: Vec<Vec<usize>>,
}

/// What a node that exists has left in this round.
struct Room {
    place: Place,
    free: Resources,
    ports: Vec<Port>,
}

impl<'a> Provisioner<'a> {
    pub fn new(context: &'a Context<'a>, pools: &'a [Pool<'a>], pods: &'a [Arc<Pod>]) -> Self {
        let topology = Topology::new(context.cluster, pools, context.hosts, pods);
        Self { context, pools, topology, launches: Vec::new(), limits: Vec::new(), round: Round::default(), serial: 0 }
    }

    pub fn host(&self, place: Place) -> &Host {
        match place {
            Place::Host(position) => &self.context.hosts[position],
            Place::Launch(position) => &self.launches[position].host,
        }
    }

    /// Until a round launches nothing. `queue` has each pod's position in `demands`, in the order in which they go.
    pub fn run(&mut self, demands: &[Demand], queue: &[usize]) -> Vec<Option<Placement>> {
        loop {
            self.begin_round(demands);
            let placements = self.place_all(demands, queue);
            let is_last = self.round.plans.is_empty() || self.round.number == MAX_ROUNDS;
            let launch = |plan: Plan<'a>| Launch { host: plan.launched().unwrap_or_default(), plan };
            self.launches.extend(self.round.plans.drain(..).map(launch));
            if is_last {
                return placements;
            }
        }
    }

    fn begin_round(&mut self, demands: &[Demand]) {
        let hosts = self.context.hosts;
        let places = (0..hosts.len()).map(Place::Host).chain((0..self.launches.len()).map(Place::Launch));
        let room = |place| {
            let host = self.host(place);
            let holders = host.info.iter().flat_map(|info| &info.totals.port_holders);
            let ports = holders.flat_map(|holder| &holder.resources.ports).cloned().collect();
            (!host.is_leaving).then(|| Room { place, free: host.unrequested(), ports })
        };
        let mut rooms = places.filter_map(room).collect_vec();
        let first_starting = rooms.partition_point(|room| self.host(room.place).is_initialized);
        rooms[first_starting..].order_by(|room| self.host(room.place).name.clone());

        let managed = hosts.iter().chain(self.launches.iter().map(|launch| &launch.host));
        self.limits = limits_of_each(self.pools.iter().map(|pool| pool.object), managed);

        self.topology.begin_round();
        let repels = demands.iter().map(|demand| self.topology.enrol(&demand.pod, &demand.attempts[0].rules)).collect();
        self.round = Round { number: self.round.number + 1, rooms, repels, ..Round::default() };
    }

    /// A pod that fails goes to the back of the queue, until a whole pass places none.
    fn place_all(&mut self, demands: &[Demand], queue: &[usize]) -> Vec<Option<Placement>> {
        let mut placements = vec![None; queue.len()];
        let mut waiting: VecDeque<usize> = (0..queue.len()).collect();
        let mut placed = 0;
        // For each demand, how many pods had been placed when it last failed.
        let mut failed_at = vec![None; demands.len()];
        let mut failures = 0;
        while failures < waiting.len()
            && let Some(pod) = waiting.pop_front()
        {
            let demand = queue[pod];
            // Only a rule about other pods can come to be met later in the round.
            let has_rules = demands[demand].attempts.iter().any(|attempt| !attempt.rules.is_empty());
            if failed_at[demand].is_none_or(|then| has_rules && then < placed) {
                placements[pod] = self.place(demand, &demands[demand]);
                failed_at[demand] = placements[pod].is_none().then_some(placed);
            }
            if placements[pod].is_some() {
                (placed, failures) = (placed + 1, 0);
            } else {
                waiting.push_back(pod);
                failures += 1;
            }
        }
        placements
    }

    fn place(&mut self, position: usize, demand: &Demand) -> Option<Placement> {
        if self.context.settings.refuses_device_claims() && !demand.pod.spec.resource_claims.is_empty() {
            return None;
        }
        demand.attempts.iter().enumerate().find_map(|(number, attempt)| {
            let bonds = self.topology.bonds(&demand.pod, &attempt.rules, &attempt.tolerations);
            let request = Request { demand, attempt, bonds: &bonds };
            let place = self.in_a_room((position, number), request).or_else(|| {
                let plan = self.on_a_plan(request).or_else(|| self.on_a_new_plan(request))?;
                let Plan { pool, requirements, .. } = &self.round.plans[plan];
                self.topology.record(&demand.pod, &self.round.repels[position], pool.taints(), requirements);
                Some(Place::Launch(self.launches.len() + plan))
            })?;
            Some(Placement { place, attempt: number })
        })
    }

    fn in_a_room(&mut self, key: (usize, usize), request: Request<'_>) -> Option<Place> {
        let Request { demand, attempt, bonds } = request;
        let is_for_good =
            !self.topology.spans_nodes(bonds) && attempt.rules.iter().all(|rule| rule.kind != Affinity::Near);
        let start = self.round.passed.get(&key).copied().filter(|_| is_for_good).unwrap_or(0);
        let rooms = &self.round.rooms;
        let found = (start..rooms.len()).find(|position| self.takes(&rooms[*position], request));
        self.round.passed.insert(key, found.unwrap_or(rooms.len()));

        let room = &mut self.round.rooms[found?];
        room.free = room.free.less(&demand.resources.requests);
        room.ports.extend(demand.resources.ports.iter().cloned());
        let host = match room.place {
            Place::Host(position) => &self.context.hosts[position],
            Place::Launch(position) => &self.launches[position].host,
        };
        self.topology.record(&demand.pod, &self.round.repels[key.0], &host.taints, host.requirements());
        Some(room.place)
    }

    fn takes(&self, room: &Room, Request { demand, attempt, bonds }: Request<'_>) -> bool {
        let requests = &demand.resources.requests;
        if !room.free.covers(requests) {
            return false;
        }
        let (host, features) = (self.host(room.place), self.context.cluster.features());
        let meets = |wanted| host.meets(wanted);
        host.taints.iter().all(|taint| taint.is_tolerated(&attempt.tolerations, features))
            && self.topology.bars_host(bonds, host.hostname()).is_none()
            && meets(&attempt.full)
            && demand.volumes.iter().any(meets)
            && room.free.less(host.reserved(&self.context.daemons, features)).covers(requests)
            && !demand.resources.ports.iter().any(|port| room.ports.iter().any(|own| own.clashes_with(port)))
            && self.topology.narrow(bonds, &attempt.strict, host.requirements(), |_| false).is_ok()
            && !self.is_at_volume_limit(host, &demand.pod)
    }

    fn is_at_volume_limit(&self, host: &Host, pod: &Pod) -> bool {
        host.info.as_ref().filter(|info| info.csi.is_some() && pod.claims().next().is_some()).is_some_and(|info| {
            let profiles = Profiles::default();
            let rejections = SchedulingCycle::new(self.context.cluster, &profiles, pod).rejections(info);
            rejections.iter().any(|rejection| rejection.plugin == Plugin::NodeVolumeLimits)
        })
    }

    fn on_a_plan(&mut self, request: Request<'_>) -> Option<usize> {
        let Round { plans, emptiest, .. } = &mut self.round;
        emptiest.sort_by_key(|position| plans[*position].pods);
        emptiest.iter().copied().find(|position| {
            let plan = &mut plans[*position];
            if plan.is_plainly_closed_to(request, &self.topology) {
                return false;
            }
            match plan.with(request, &self.topology) {
                Ok(fuller) => *plan = fuller,
                Err(check) => {
                    if check == Check::InstanceType {
                        plan.measure_room();
                    }
                    return false;
                }
            }
            true
        })
    }

    fn on_a_new_plan(&mut self, request: Request<'_>) -> Option<usize> {
        // Most pools are ruled out by their labels, which is much quicker than by their types.
        let has_labels = |position: &usize| self.pools[*position].has_labels(&request.attempt.full);
        let (pool, mut plan) = (0..self.pools.len())
            .filter(has_labels)
            .find_map(|pool| Some((pool, self.new_plan(pool, request).ok()?)))?;
        if self.round.number >= HURRIED_ROUND {
            plan.keep_cheapest();
        }
        let mut largest = Resources::default();
        plan.instance_types().for_each(|own| largest.raise_to(&own.capacity));
        // A limit on nodes counts none that is only planned, so one round can overshoot it.
        for limit in self.limits[pool].iter_mut().filter(|limit| limit.of != Limited::Nodes) {
            limit.used = limit.used.saturating_add(limit.of.share(&largest));
        }
        self.serial = self.next_serial(plan.pool.name());
        self.round.plans.push(plan);
        self.round.emptiest.push(self.round.plans.len() - 1);
        Some(self.round.plans.len() - 1)
    }

    /// A simulation leaves nodes that are named in the same way.
    fn next_serial(&self, pool: &Text) -> usize {
        let mut serials = self.serial + 1..;
        serials.find(|serial| self.context.cluster.node(&name_of(pool, *serial)).is_none()).unwrap_or_default()
    }

    /// A node for this pod alone, or the first check that fails.
    pub fn new_plan(&self, position: usize, request: Request<'_>) -> Result<Plan<'a>, Check> {
        let pool = &self.pools[position];
        if pool.unready.is_some() {
            return Err(Check::NotReady);
        }
        let mut types = pool.types().clone();
        if types.is_clear() {
            return Err(Check::NoInstanceTypes);
        }
        let is_checked =
            |limit: &&Limit| limit.of != Limited::Nodes || limit.left() < 0 || self.context.settings.limits_nodes();
        keep_within(self.context.types, &mut types, self.limits[position].iter().filter(is_checked));
        if types.is_clear() {
            return Err(Check::Limits);
        }
        if pool.untolerated(&request.attempt.tolerations).next().is_some() {
            return Err(Check::Taint);
        }
        Plan::new(pool, name_of(pool.name(), self.next_serial(pool.name())), types).with(request, &self.topology)
    }
}

fn name_of(pool: &Text, serial: usize) -> Text {
    format!("{pool}-new-{serial}").into()
}
