//! Signs that the node which Karpenter counts on will never do.

use chrono::TimeDelta;
use itertools::Itertools;

use super::demand::Demand;
use super::host::{Host, is_among, is_ephemeral};
use super::pool::Pool;
use super::settings::Settings;
use crate::addons::agents::is_startup_taint;
use crate::addons::autoscaling::{STARTUP_TIMEOUT, Stall};
use crate::cluster::Cluster;
use crate::model::{HOSTNAME_LABEL, Key, Node, NodeClaim, Pod, Taint, Text, Time};

pub const REGISTRATION_HEALTH: &str = "NodeRegistrationHealthy";
pub const NO_CAPACITY_EVENT: &str = "InsufficientCapacityError";

/// A cloud answers a launch within seconds.
const LAUNCH_TIMEOUT: TimeDelta = TimeDelta::minutes(1);
/// A machine boots and joins in a minute or two. Karpenter itself waits for 15.
const REGISTRATION_TIMEOUT: TimeDelta = TimeDelta::minutes(5);
/// Bare metal and Windows are slower.
const SLOW_REGISTRATION_TIMEOUT: TimeDelta = TimeDelta::minutes(12);
/// How long an offering without stock is avoided, and a little more.
const NO_CAPACITY_MEMORY: TimeDelta = TimeDelta::minutes(4);

fn is_older(since: Option<Time>, age: TimeDelta, now: Time) -> bool {
    since.is_some_and(|since| now - since > age)
}

/// What keeps it from running any round.
pub fn of_controller(cluster: &Cluster, settings: Settings<'_>, now: Time) -> Option<Stall> {
    if let Some(controller) = settings.0.filter(|controller| controller.is_down()) {
        return Some(Stall::ControllerDown(controller.id()));
    }
    let failed = |claim: &NodeClaim| {
        let failure =
            claim.condition("Launched").filter(|own| !own.is_true() && own.reason != "AwaitingReconciliation");
        (failure.is_some() || is_older(claim.metadata.creation_timestamp, LAUNCH_TIMEOUT, now)).then(|| {
            Stall::LaunchFailed {
                claim: claim.metadata.name.clone(),
                said: failure.map(|own| own.message.non_empty().unwrap_or(&own.reason).clone()).unwrap_or_default(),
            }
        })
    };
    let claims = cluster.objects().node_claims.iter();
    claims
        .filter(|claim| claim.status.provider_id.is_empty() && !claim.metadata.is_terminating())
        .find_map(|own| failed(own))
}

pub fn of_host(host: &Host, demand: &Demand, cluster: &Cluster, now: Time) -> Option<Stall> {
    let since = host.since();
    let Some(info) = &host.info else {
        let is_slow = host.labels.iter().any(|(_, value)| value.contains("metal") || value == "windows");
        let timeout = if is_slow { SLOW_REGISTRATION_TIMEOUT } else { REGISTRATION_TIMEOUT };
        let pool = host.pool.clone().unwrap_or_default();
        return is_older(since, timeout, now).then(|| Stall::NotRegistered {
            claim: Some(host.name.clone()),
            pool,
            since,
        });
    };
    if !is_older(since, STARTUP_TIMEOUT, now) {
        return None;
    }
    let node = host.name.clone();
    let bars = |taint: &&Taint| taint.repels() && !taint.is_tolerated(&demand.pod.spec.tolerations, cluster.features());
    let taint = info.node.spec.taints.iter().filter(bars).min_by_key(|taint| is_ephemeral(taint));
    let missing =
        demand.resources.requests.iter().map(|(resource, _)| resource).find(|own| info.allocatable.get(own) == 0);
    Some(match (info.node.unready(), taint, missing) {
        (Some(_), ..) => Stall::NotReady { node, since },
        (_, Some(taint), _) => Stall::StartupTaint { node, taint: taint.clone(), since },
        (_, _, Some(resource)) => Stall::ResourceMissing { node, resource, since },
        _ => Stall::NodeRefused(node),
    })
}

/// For a node of the pool that has not joined yet.
pub fn of_pool(pool: &Pool<'_>, pod: &Pod, now: Time) -> Option<Stall> {
    let name = pool.name().clone();
    if let Some(health) = pool.object.condition(REGISTRATION_HEALTH).filter(|own| own.status == "False") {
        return Some(Stall::PoolFailing {
            pool: name,
            said: health.message.non_empty().unwrap_or(&health.reason).clone(),
        });
    }
    undeclared_taint(pool, pod, now)
}

/// The cloud may have stock for the next try, so this counts only for a pod that has waited through a few.
pub fn of_stock(pool: &Pool<'_>, pod: &Pod, now: Time) -> Option<Stall> {
    // The events of an object without a namespace are in this one, and are named after it.
    let prefix = Key::new(&Text::constant("default"), &format!("{}-", pool.name()).into());
    let events = pool.context.cluster.objects().events.starting_with(prefix).filter(|event| {
        let is_pools = event.involved_object.name.rsplit_once('-').is_some_and(|(start, _)| pool.name() == start);
        event.reason == NO_CAPACITY_EVENT && is_pools && !is_older(event.last_seen(), NO_CAPACITY_MEMORY, now)
    });
    let last = events.max_by_key(|event| event.last_seen()).filter(|_| is_older(pod.created, LAUNCH_TIMEOUT, now))?;
    Some(Stall::NoCapacity { pool: pool.name().clone(), said: last.message.clone() })
}

/// The newest node has kept a taint that its pool doesn't name, and that is an agent's or on all of several nodes.
fn undeclared_taint(pool: &Pool<'_>, pod: &Pod, now: Time) -> Option<Stall> {
    let (cluster, template) = (pool.context.cluster, pool.object.template());
    let is_settled = |host: &&Host| host.is_initialized && !host.is_leaving && host.pool.as_ref() == Some(pool.name());
    let settled =
        pool.context.hosts.iter().filter(is_settled).filter_map(|host| Some((host, host.info.as_ref()?))).collect_vec();
    let has = |node: &Node, taint: &Taint| node.spec.taints.iter().any(|own| own.key == taint.key);
    let is_undeclared = |taint: &&Taint| {
        let is_general =
            settled.len() > 1 && !taint.reports_node_state() && settled.iter().all(|(_, info)| has(&info.node, taint));
        taint.repels()
            && !is_ephemeral(taint)
            && (is_startup_taint(taint) || is_general)
            && ![&template.taints, &template.startup_taints].iter().any(|own| is_among(taint, own))
            && !taint.is_tolerated(&pod.spec.tolerations, cluster.features())
    };
    let (newest, info) = settled.iter().max_by_key(|(host, _)| host.since())?;
    let taint = info.node.spec.taints.iter().find(is_undeclared)?;
    // Each new node has a fresh taint, so it is the oldest with it that shows that it doesn't go.
    let mut tainted = settled.iter().filter(|(_, info)| has(&info.node, taint));
    let is_unused = info.pod_infos().iter().all(|own| own.pod.is_tied_to_node());
    (is_unused && tainted.any(|(host, _)| is_older(host.since(), STARTUP_TIMEOUT, now))).then(|| {
        Stall::UndeclaredTaint { pool: pool.name().clone(), node: newest.name.clone(), taint: taint.timeless() }
    })
}

/// Karpenter reads a contradiction as a label that must be absent, and takes a local disk to be on any node.
pub fn of_fit(cluster: &Cluster, demand: &Demand, node: &Node) -> Option<Stall> {
    let pod = &demand.pod;
    if let Some((key, _)) = demand.last_attempt().strict.iter().find(|(_, values)| values.is_empty())
        && !pod.spec.admits(node)
    {
        return Some(Stall::WrongNode(key.clone()));
    }
    let objects = cluster.objects();
    let mut volumes = pod.claims().filter_map(|key| objects.pvs.named(&objects.pvcs.get(&key)?.spec.volume_name));
    volumes.any(|volume| !volume.reaches(node.labels())).then(|| Stall::WrongNode(Text::constant(HOSTNAME_LABEL)))
}
