//! Running the model, and putting what it finds in the terms that all autoscalers share.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::demand::{Attempt, Demand, required_terms};
use super::estimates::estimate;
use super::host::{Host, hosts};
use super::ignored::why_ignored;
use super::plan::Request;
use super::pool::{Context, Pool, limits_of_each};
use super::provider::Provider;
use super::provisioner::{Place, Placement, Provisioner};
use super::refusal::{explain, refuses_any_type};
use super::settings::Settings;
use super::stalls;
use crate::addons::autoscaling::{
    Depth, Doubt, Forecast, Identity, Limit, NewNode, Obstacle, Outcome, PoolVerdict, Prospect, Shape, Stall, daemons,
};
use crate::addons::controller::Controller;
use crate::cluster::{Cluster, Gap};
use crate::model::custom::settings::KARPENTER;
use crate::model::{Effect, Evidence, Kind, OrderBy, OrderedBy, Pod, Resources, Text, Time, ZONE_LABEL};

/// As many as a NodeClaim lists.
const MAX_LISTED_TYPES: usize = 600;

pub fn identity(cluster: &Cluster) -> Identity {
    let provider = cluster.objects().node_pools.iter().find_map(|pool| Provider::of(pool));
    // A cloud's own name is for the service, and not for a controller that its user runs.
    let hosted = provider.filter(|_| Controller::find(cluster, KARPENTER).is_none());
    let name = hosted.map_or("Karpenter", |provider| provider.name);
    Identity { id: KARPENTER, name, short_name: name, pool_noun: "NodePool" }
}

pub fn forecast(cluster: &Cluster, waiting: &[Arc<Pod>], now: Time, depth: Depth) -> Forecast {
    let identity = identity(cluster);
    let settings = Settings(Controller::find(cluster, KARPENTER));
    if let Some(stall) = stalls::of_controller(cluster, settings, now) {
        return Forecast::for_all(waiting, Prospect::blocked(identity, stall));
    }
    let hosts = hosts(cluster);
    let objects = cluster
        .objects()
        .node_pools
        .iter()
        .ordered_by(|pool| Reverse((pool.spec.weight, pool.name().clone())))
        .collect_vec();
    let real_limits = limits_of_each(objects.iter().copied().map(Arc::as_ref), hosts.iter());
    let only_launches_matter = depth == Depth::Outcomes && hosts.iter().all(|host| host.is_initialized);
    if only_launches_matter && real_limits.iter().all(|limits| limits.iter().any(Limit::is_spent)) {
        return Forecast::default();
    }
    let types = cluster.autoscaling.instance_types.clone().unwrap_or_else(|| estimate(cluster, &hosts));
    let daemons = daemons(cluster).into_iter().map(|daemon| (required_terms(&daemon.spec), daemon));
    let daemons = daemons.map(|(terms, daemon)| (daemon, terms)).collect();
    let context =
        Context { cluster, settings, types: &types, hosts: &hosts, daemons, seen_zones: seen_zones(cluster, &hosts) };
    let pools = objects.into_iter().map(|object| Pool::new(&context, object)).collect_vec();

    let mut forecast = Forecast::default();
    let pods = waiting.iter().cloned().chain(movable_pods(&hosts)).collect_vec();
    let (mut demands, mut queue) = line_up(&context, &pools, &pods, |pod, why| {
        forecast.prospects.insert(pod.key.clone(), Arc::new(Prospect::new(identity, Outcome::Ignored(why))));
    });
    if only_launches_matter {
        keep_hopeful(&mut demands, &mut queue, &pools, &real_limits);
        if queue.is_empty() {
            return forecast;
        }
    }
    let mut provisioner = Provisioner::new(&context, &pools, &pods);
    let placements = provisioner.run(&demands, &queue.iter().map(|(_, demand)| *demand).collect_vec());
    let placed = queue.iter().zip(placements).filter(|((pod, _), _)| pod.node.is_none()).collect_vec();

    let mut reading = Reading {
        context: &context,
        pools: &pools,
        provisioner,
        real_limits,
        doubt_about_claims: doubt_about_claims(&context, &pools),
        identity,
        now,
        nodes: HashMap::default(),
    };
    let counts = placed.iter().filter_map(|(_, placement)| Some(placement.as_ref()?.place)).counts();
    let launches = (0..reading.provisioner.launches.len()).map(Place::Launch);
    let awaited = (0..hosts.len()).map(Place::Host).filter(|place| counts.contains_key(place));
    for place in launches.chain(awaited) {
        let node = reading.new_node(place, counts.get(&place).copied().unwrap_or(0), depth).map(Arc::new);
        forecast.nodes.extend(node.clone());
        reading.nodes.extend(node.map(|node| (place, node)));
    }
    let mut known = HashMap::default();
    for ((pod, demand), placement) in placed {
        if placement.is_none() && depth == Depth::Outcomes {
            continue;
        }
        let prospect = known
            .entry((*demand, placement.map(|own| (own.place, own.attempt))))
            .or_insert_with(|| Arc::new(reading.prospect(&demands[*demand], placement)));
        forecast.prospects.insert(pod.key.clone(), prospect.clone());
    }
    forecast
}

fn seen_zones(cluster: &Cluster, hosts: &[Host]) -> BTreeSet<Text> {
    let rows = cluster.objects().node_pools.iter().flat_map(|pool| &pool.template().requirements);
    let named = rows.filter(|row| row.key == ZONE_LABEL && row.operator == "In").flat_map(|row| &row.values);
    hosts.iter().filter_map(|host| host.labels.get(ZONE_LABEL)).chain(named).unique().cloned().collect()
}

/// Those on nodes that are being removed need new room too.
fn movable_pods(hosts: &[Host]) -> impl Iterator<Item = Arc<Pod>> {
    let nodes =
        hosts.iter().filter(|host| host.is_leaving && host.pool.is_some()).filter_map(|host| host.info.as_ref());
    let pods = nodes.flat_map(|info| info.pod_infos()).map(|own| &own.pod);
    pods.filter(|pod| !pod.is_tied_to_node() && !pod.is_terminating() && !pod.spec.marks.is_pinned).cloned()
}

/// One demand for each shape, and the pods in Karpenter's order, each with the position of its own.
fn line_up<'p>(
    context: &Context<'_>,
    pools: &[Pool<'_>],
    pods: &'p [Arc<Pod>],
    mut ignore: impl FnMut(&Pod, String),
) -> (Vec<Demand>, Vec<(&'p Arc<Pod>, usize)>) {
    let Context { cluster, settings, .. } = *context;
    let mut taints = pools.iter().filter(|pool| pool.unready.is_none()).flat_map(Pool::taints);
    let has_soft_taints = taints.any(|taint| taint.effect == Effect::PreferNoSchedule);
    let (mut demands, mut queue, mut positions) = (Vec::new(), Vec::new(), HashMap::default());
    for pod in pods {
        let position = positions.entry(Shape::of(pod)).or_insert_with(|| {
            if let Some(why) = pools.first().and_then(|pool| why_ignored(cluster, pod, &pool.well_known, settings)) {
                return Err(why);
            }
            demands.push(Demand::new(cluster, pod, settings.heeds_preferences(), has_soft_taints));
            Ok(demands.len() - 1)
        });
        match position {
            Ok(position) => queue.push((pod, *position)),
            Err(why) if pod.node.is_none() => ignore(pod, why.clone()),
            Err(_) => {}
        }
    }
    queue.order_by(|(pod, demand)| {
        let Resources { cpu, memory, .. } = demands[*demand].resources.requests;
        (Reverse((cpu, memory)), pod.created, pod.uid)
    });
    (demands, queue)
}

/// Leaves out the pods that each pool plainly refuses, which in a simulation are most.
fn keep_hopeful(
    demands: &mut Vec<Demand>,
    queue: &mut Vec<(&Arc<Pod>, usize)>,
    pools: &[Pool<'_>],
    limits: &[Vec<Limit>],
) {
    let open = pools
        .iter()
        .zip(limits)
        .filter(|(_, limits)| !limits.iter().any(Limit::is_spent))
        .map(|(pool, _)| pool)
        .collect_vec();
    let has_hope =
        |demand: &Demand| demand.attempts.iter().any(|own| open.iter().any(|pool| pool.has_labels(&own.full)));
    let mut kept = 0;
    let mut positions = Vec::new();
    demands.retain(|demand| {
        let stays = has_hope(demand);
        positions.push(stays.then_some(kept));
        kept += usize::from(stays);
        stays
    });
    *queue = queue.iter().filter_map(|(pod, demand)| Some((*pod, positions[*demand]?))).collect();
}

/// Files without NodeClaims are whole enough if the pools count no more nodes than there are.
fn doubt_about_claims(context: &Context<'_>, pools: &[Pool<'_>]) -> Option<Doubt> {
    let gap = context.cluster.coverage.gap(Kind::NodeClaim)?;
    let has_unseen = |pool: &Pool<'_>| {
        let seen = || context.hosts.iter().filter(|host| host.pool.as_ref() == Some(pool.name())).count();
        let counted = pool.object.status.resources.get("nodes").and_then(|own| usize::try_from(own.units()).ok());
        counted.is_some_and(|counted| counted > seen())
    };
    (*gap != Gap::NotInFiles || pools.iter().any(has_unseen)).then(|| Doubt::Gap(Kind::NodeClaim, gap.clone()))
}

/// The model after its last round.
struct Reading<'a> {
    context: &'a Context<'a>,
    pools: &'a [Pool<'a>],
    provisioner: Provisioner<'a>,
    /// For each pool, without what the model has launched.
    real_limits: Vec<Vec<Limit>>,
    doubt_about_claims: Option<Doubt>,
    identity: Identity,
    now: Time,
    nodes: HashMap<Place, Arc<NewNode>>,
}

impl Reading<'_> {
    /// `None` for a node that is up.
    fn new_node(&self, place: Place, pods: usize, depth: Depth) -> Option<NewNode> {
        let host = Some(self.provisioner.host(place)).filter(|host| !host.is_initialized)?;
        let is_sibling = |other: &&Host| other.is_initialized && other.pool == host.pool;
        let node = NewNode {
            pool: host.pool.clone().unwrap_or_default(),
            node: Arc::new(host.ready_node()),
            sibling: self.context.hosts.iter().find(is_sibling).map(|other| other.name.clone()),
            zones: Vec::from_iter(host.labels.get(ZONE_LABEL).cloned()),
            instance_types: None,
            pods,
            in_flight: host.in_flight(),
        };
        let Place::Launch(position) = place else { return Some(node) };
        if depth == Depth::Outcomes {
            return Some(NewNode { in_flight: None, ..node });
        }
        let plan = &self.provisioner.launches[position].plan;
        let is_known = self.context.cluster.autoscaling.instance_types.is_some()
            || plan.instance_types().all(|own| !own.name.is_empty());
        let names = || plan.by_price().into_iter().take(MAX_LISTED_TYPES).map(|own| own.name.clone()).collect();
        Some(NewNode { zones: plan.zones(), instance_types: is_known.then(names), in_flight: None, ..node })
    }

    fn prospect(&mut self, demand: &Demand, placement: Option<Placement>) -> Prospect {
        let (outcome, stall) = match placement {
            Some(Placement { place, .. }) => self.awaited(demand, place),
            None => (self.refusal(demand), None),
        };
        let failed = &demand.attempts[..placement.map_or(demand.attempts.len(), |own| own.attempt)];
        let is_sure = !matches!(outcome, Outcome::Launch(_))
            && failed.iter().all(|attempt| self.is_surely_refused(demand, attempt))
            && !demand
                .attempts
                .iter()
                .flat_map(|attempt| &attempt.rules)
                .any(|rule| !rule.is_by_host() && placement.is_some());
        let doubts =
            self.doubt_about_types().filter(|_| !is_sure).into_iter().chain(self.doubt_about_claims.clone()).collect();
        Prospect { autoscaler: self.identity, outcome, stall, doubts }
    }

    fn is_surely_refused(&self, demand: &Demand, attempt: &Attempt) -> bool {
        self.pools.iter().zip(&self.real_limits).all(|(pool, limits)| refuses_any_type(pool, demand, attempt, limits))
    }

    fn doubt_about_types(&self) -> Option<Doubt> {
        match &self.context.cluster.autoscaling.instance_types {
            None => Some(Doubt::InstanceTypes),
            Some(given) => given
                .types()
                .iter()
                .any(|own| own.evidence != Evidence::Listed || own.offerings.is_empty())
                .then_some(Doubt::Offerings),
        }
    }

    fn awaited(&self, demand: &Demand, place: Place) -> (Outcome, Option<Stall>) {
        let (cluster, pod, now) = (self.context.cluster, &*demand.pod, self.now);
        let host = self.provisioner.host(place);
        let Some(node) = self.nodes.get(&place) else {
            return (Outcome::HasRoom(host.name.clone()), Some(Stall::NodeRefused(host.name.clone())));
        };
        let pool = self.pools.iter().find(|pool| *pool.name() == node.pool).filter(|_| host.info.is_none());
        let stall = stalls::of_fit(cluster, demand, &node.node)
            .or_else(|| stalls::of_host(host, demand, cluster, now))
            .or_else(|| stalls::of_pool(pool?, pod, now));
        match place {
            Place::Host(_) => (Outcome::Waits(node.clone()), stall),
            Place::Launch(_) => (Outcome::Launch(node.clone()), stall.or_else(|| stalls::of_stock(pool?, pod, now))),
        }
    }

    fn refusal(&mut self, demand: &Demand) -> Outcome {
        if self.context.settings.refuses_device_claims() && !demand.pod.spec.resource_claims.is_empty() {
            let verdict =
                |pool: &Pool<'_>| PoolVerdict::new(pool.name(), "device-claims", vec![Obstacle::DeviceClaims]);
            return Outcome::Refused { pools: self.pools.iter().map(verdict).collect(), loses_term: false };
        }
        let attempt = demand.last_attempt();
        let bonds = self.provisioner.topology.bonds(&demand.pod, &attempt.rules, &attempt.tolerations);
        let (request, provisioner) = (Request { demand, attempt, bonds: &bonds }, &self.provisioner);
        let verdict = |(position, pool)| {
            let failed = provisioner.new_plan(position, request).err()?;
            Some(explain(pool, failed, request, &provisioner.topology, &provisioner.limits[position]))
        };
        let would_launch = |attempt: Attempt| {
            (0..self.pools.len())
                .any(|pool| provisioner.new_plan(pool, Request { attempt: &attempt, ..request }).is_ok())
        };
        let pools = self.pools.iter().enumerate().filter_map(verdict).collect();
        Outcome::Refused { pools, loses_term: demand.lost_attempts().any(would_launch) }
    }
}
