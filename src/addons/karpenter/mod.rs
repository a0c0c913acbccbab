//! Karpenter, also as EKS Auto Mode and AKS run it.

mod demand;
mod edit;
mod estimates;
mod forecast;
mod hardware;
mod host;
mod ignored;
mod plan;
mod pool;
mod provider;
mod provisioner;
mod refusal;
mod settings;
mod stalls;
mod topology;

pub use hardware::Hardware;
pub use host::CLAIM_STAGES;
pub use provider::CAPACITY_TYPE_LABEL;

use std::sync::Arc;

use provider::POOL_LABEL;

use super::addon::{Addon, Autoscaler, Growth};
use super::autoscaling::{InFlight, PoolLoad};
use crate::cluster::Cluster;
use crate::model::{Event, Kind, Node, NodePool, Object, Resources};

pub const ADDON: Addon = Addon {
    keeps_event: |event| [NOMINATED, stalls::NO_CAPACITY_EVENT].contains(&event.reason.as_str()),
    pool_label: Some(POOL_LABEL),
    grow_pool: Some(grow_pool),
    sets_label: |key| key.starts_with("karpenter.") && key.contains('/'),
    sets_taint: |key| key.starts_with("karpenter.sh/"),
    taint_states: &[
        (host::DISRUPTED_TAINT, "being removed by Karpenter"),
        ("karpenter.sh/disruption", "being removed by Karpenter"),
    ],
    autoscaler: Some(Autoscaler {
        identity: forecast::identity,
        kind: Kind::NodePool,
        shows_signs: |cluster| cluster.nodes().iter().any(|info| info.labels().has(POOL_LABEL)),
        forecast: forecast::forecast,
        pools,
        manages: |cluster, node| {
            node.labels().get(POOL_LABEL).is_some_and(|pool| cluster.objects().node_pools.named(pool).is_some())
        },
        edit: |cluster, name, edit| {
            let pool = cluster.objects().node_pools.named(name)?;
            Some(edit::edited(pool, edit).map(|pool| Object::NodePool(Arc::new(pool))))
        },
        count_arrival: |_, _| None,
        wrote,
        node_coming: NOMINATED,
        detail,
        refusals: &[
            ("exceed limits", "node pool at its limits"),
            ("limits have been exhausted", "node pool at its limits"),
            ("no instance type", "no instance type fits"),
            ("did not tolerate", "node pools are tainted"),
        ],
    }),
    ..Addon::named("Karpenter")
};

const NOMINATED: &str = "Nominated";

fn pools(cluster: &Cluster) -> Vec<PoolLoad> {
    let objects = cluster.objects();
    let hosts = if objects.node_pools.is_empty() { Vec::new() } else { host::hosts(cluster) };
    let load = |pool: &Arc<NodePool>| {
        let own = || hosts.iter().filter(|host| host.pool.as_ref() == Some(pool.name()) && !host.is_leaving);
        let claims =
            objects.node_claims.iter().filter(|claim| claim.metadata.labels.get(POOL_LABEL) == Some(pool.name()));
        let unlaunched = claims.filter(|claim| claim.status.provider_id.is_empty()).map(|claim| InFlight {
            name: claim.metadata.name.clone(),
            since: claim.metadata.creation_timestamp,
            stage: "not launched",
        });
        let failing = pool.condition(stalls::REGISTRATION_HEALTH).filter(|health| health.status == "False");
        PoolLoad {
            name: pool.name().clone(),
            nodes: own().filter(|host| host.info.is_some()).count(),
            limits: pool::limits(pool, own()),
            in_flight: own().filter_map(host::Host::in_flight).chain(unlaunched).collect(),
            trouble: pool::why_unready(cluster, pool)
                .or_else(|| failing.map(|_| "its last nodes never came up".to_owned())),
        }
    };
    objects.node_pools.iter().map(load).collect()
}

/// For a NodePool that can't be read. Nobody else can add a node to it, and Karpenter does while its limits allow.
fn grow_pool(pool: &str, like: &Node, count: usize) -> Growth {
    let cores = (Resources::from(&like.status.allocatable).cpu as f64 / 1000.0).ceil() * count as f64;
    let patch = r#"{"spec":{"limits":{"<RESOURCE>":"<LIMIT>"}}}"#;
    let command = ["kubectl", "patch", &format!("nodepools.karpenter.sh/{pool}"), "--type=merge", "-p", patch];
    let note = format!("Karpenter adds them itself if the NodePool's limits leave room, here for {cores} more cores.");
    Growth { command: command.map(str::to_owned).into(), note }
}

/// It reports under the scheduler's own reason, `FailedScheduling`, too.
fn wrote(event: &Event) -> bool {
    event.reporter().contains("karpenter") || event.reporter().starts_with("eks-auto-mode")
}

fn detail(message: &str, _is_node_coming: bool) -> String {
    let message = message.trim_start_matches("Failed to schedule pod, ");
    let has_preamble = message.starts_with("pod ") || message.starts_with("Pod should");
    message.split_once(": ").filter(|_| has_preamble).map_or(message, |(_, detail)| detail).to_owned()
}
