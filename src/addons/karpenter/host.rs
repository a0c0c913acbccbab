//! The nodes that exist or are in flight, as Karpenter sees them.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::provider::{ALIASES, INITIALIZED_LABEL, POOL_LABEL, REGISTERED_LABEL, canonical};
use crate::addons::autoscaling::{Daemon, InFlight};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{
    Condition, Effect, Features, HOSTNAME_LABEL, Labels, Meta, NOT_READY_TAINT, Node, NodeClaim, NodeSpec, NodeStatus,
    OrderBy, RequirementSet, Resources, Taint, Text, Time, UNREACHABLE_TAINT, ValueSet,
};

/// The conditions of a NodeClaim, in the order in which they turn true.
pub const CLAIM_STAGES: [&str; 3] = ["Launched", "Registered", "Initialized"];
pub const DISRUPTED_TAINT: &str = "karpenter.sh/disrupted";

#[derive(Default)]
pub struct Host {
    /// The node's, and until there is one the NodeClaim's.
    pub name: Text,
    pub info: Option<Arc<NodeInfo>>,
    pub claim: Option<Arc<NodeClaim>>,
    pub pool: Option<Text>,
    pub labels: Labels,
    /// Without those that are overlooked while it starts.
    pub taints: Vec<Taint>,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub is_initialized: bool,
    pub is_leaving: bool,
    pub(super) requirements: OnceCell<RequirementSet>,
    pub(super) reserved: OnceCell<Resources>,
}

/// In the order in which they are tried. A NodeClaim that isn't launched yet is none.
pub fn hosts(cluster: &Cluster) -> Vec<Host> {
    let claims = || cluster.objects().node_claims.iter().filter(|claim| !claim.status.provider_id.is_empty());
    let by_machine: HashMap<_, _> = claims().map(|claim| (&claim.status.provider_id, claim)).collect();
    let of_node =
        |info: &Arc<NodeInfo>| Host::of_node(cluster, info, by_machine.get(&info.node.spec.provider_id).copied());
    let mut all: Vec<Host> = cluster.nodes().iter().map(of_node).collect();
    let joined: HashSet<_> = cluster.nodes().iter().map(|info| &info.node.spec.provider_id).collect();
    // One whose node has come and gone is about to go too.
    let is_in_flight =
        |claim: &&Arc<NodeClaim>| !joined.contains(&claim.status.provider_id) && claim.status.node_name.is_empty();
    all.extend(claims().filter(is_in_flight).map(Host::of_claim));
    all.order_by(|host| (!host.is_initialized, host.name.clone()));
    all
}

/// Whether it goes by itself once the node is up.
pub fn is_ephemeral(taint: &Taint) -> bool {
    const OTHERS: [&str; 2] = ["node.cloudprovider.kubernetes.io/uninitialized", "karpenter.sh/unregistered"];

    taint.key == NOT_READY_TAINT
        || (taint.key == UNREACHABLE_TAINT && taint.effect == Effect::NoSchedule)
        || OTHERS.contains(&taint.key.as_str())
        || taint.key.starts_with("readiness.k8s.io/")
}

pub fn is_among(taint: &Taint, others: &[Taint]) -> bool {
    others.iter().any(|other| other.key == taint.key && other.effect == taint.effect)
}

impl Host {
    fn of_claim(claim: &Arc<NodeClaim>) -> Self {
        Self {
            name: claim.metadata.name.clone(),
            pool: claim.metadata.labels.get(POOL_LABEL).cloned(),
            labels: claim.metadata.labels.clone(),
            taints: claim.spec.taints.clone(),
            capacity: Resources::from(&claim.status.capacity),
            allocatable: Resources::from(&claim.status.allocatable),
            is_leaving: claim.metadata.is_terminating(),
            claim: Some(claim.clone()),
            ..Self::default()
        }
    }

    fn of_node(cluster: &Cluster, info: &Arc<NodeInfo>, claim: Option<&Arc<NodeClaim>>) -> Self {
        let node = &info.node;
        let is_managed = claim.is_some() || node.labels().has(REGISTERED_LABEL);
        let mut host = Self {
            name: info.name().clone(),
            info: Some(info.clone()),
            claim: claim.cloned(),
            pool: node.labels().get(POOL_LABEL).cloned(),
            labels: node.labels().clone(),
            taints: node.spec.taints.clone(),
            capacity: node.capacity(),
            allocatable: info.allocatable.clone(),
            is_initialized: !is_managed || node.labels().has(INITIALIZED_LABEL),
            is_leaving: node.metadata.is_terminating()
                || claim.is_some_and(|claim| claim.metadata.is_terminating())
                || node.spec.taints.iter().any(|taint| taint.key == DISRUPTED_TAINT),
            ..Self::default()
        };
        if host.is_initialized {
            return host;
        }
        let of_pool = || Some(&cluster.objects().node_pools.named(host.pool.as_ref()?)?.template().startup_taints);
        let startup = claim.map(|claim| &claim.spec.startup_taints).or_else(of_pool).cloned().unwrap_or_default();
        host.taints.retain(|taint| !is_ephemeral(taint) && !is_among(taint, &startup));
        if let Some(promised) = claim.map(Self::of_claim) {
            let filled = |own: &Resources, promised: &Resources| promised.iter().chain(own.iter()).collect();
            host.capacity = filled(&host.capacity, &promised.capacity);
            host.allocatable = filled(&host.allocatable, &promised.allocatable);
            if !node.labels().has(REGISTERED_LABEL) {
                host.labels = promised.labels.or(&host.labels);
                host.taints = promised.taints;
                host.pool = promised.pool;
            }
        }
        host
    }

    /// `hosts` are in their order.
    pub fn named<'h>(hosts: &'h [Self], name: &Text) -> Option<&'h Self> {
        let among =
            |is_starting| hosts.binary_search_by_key(&(is_starting, name), |host| (!host.is_initialized, &host.name));
        among(false).or_else(|_| among(true)).ok().map(|position| &hosts[position])
    }

    pub fn hostname(&self) -> &Text {
        self.labels.get(HOSTNAME_LABEL).unwrap_or(&self.name)
    }

    /// As its [`Self::requirements`] would, without making them.
    pub fn meets(&self, wanted: &RequirementSet) -> bool {
        let by_alias =
            |key: &Text| ALIASES.iter().filter(|(_, own)| key == own).find_map(|(alias, _)| self.labels.get(alias));
        wanted.iter().all(|(key, values)| {
            let value = if key == HOSTNAME_LABEL {
                Some(self.hostname())
            } else {
                self.labels.get(key).or_else(|| by_alias(key))
            };
            value.map_or_else(|| values.allows_absence(), |value| values.contains(value))
        })
    }

    pub fn requirements(&self) -> &RequirementSet {
        self.requirements
            .get_or_init(|| label_requirements(&self.labels.with(HOSTNAME_LABEL.into(), self.hostname().clone())))
    }

    pub fn unrequested(&self) -> Resources {
        self.info.as_ref().map_or_else(|| self.allocatable.clone(), |info| self.allocatable.less(&info.totals.requests))
    }

    /// For the DaemonSet pods that it should have and doesn't yet.
    pub fn reserved(&self, daemons: &[(Daemon, Vec<RequirementSet>)], features: Features) -> &Resources {
        self.reserved.get_or_init(|| {
            let mut expected = Resources::default();
            for (daemon, terms) in daemons {
                let tolerates = self.taints.iter().all(|taint| taint.is_tolerated(&daemon.spec.tolerations, features));
                if tolerates && terms.first().is_some_and(|term| self.requirements().meets(term, |_| false)) {
                    expected.add(&daemon.resources.requests);
                }
            }
            let pods = self.info.iter().flat_map(|info| info.pod_infos());
            pods.filter(|own| own.pod.is_tied_to_node()).fold(expected, |left, own| left.less(&own.resources.requests))
        })
    }

    pub fn stage(&self, kind: &str) -> Option<&Condition> {
        self.claim.as_ref()?.condition(kind)
    }

    /// When it reached its present stage.
    pub fn since(&self) -> Option<Time> {
        let reached = CLAIM_STAGES.iter().rev().filter_map(|kind| self.stage(kind)).find(|stage| stage.is_true());
        let created =
            || self.info.as_ref().map(|info| &info.node.metadata).or(self.claim.as_ref().map(|own| &own.metadata));
        reached.and_then(|stage| stage.last_transition_time).or_else(|| created()?.creation_timestamp)
    }

    pub fn in_flight(&self) -> Option<InFlight> {
        let stage = if self.info.is_some() { "starting" } else { "booting" };
        (!self.is_initialized).then(|| InFlight { name: self.name.clone(), since: self.since(), stage })
    }

    /// As it will be once it is up.
    pub fn ready_node(&self) -> Node {
        let own = [(HOSTNAME_LABEL, self.hostname().as_str()), (REGISTERED_LABEL, "true"), (INITIALIZED_LABEL, "true")];
        let aliases = ALIASES.iter().filter_map(|(alias, key)| Some((*alias, self.labels.get(key)?.as_str())));
        let added: Labels = aliases.chain(own).map(|(key, value)| (Text::constant(key), value.into())).collect();
        Node {
            metadata: Meta { name: self.name.clone(), labels: self.labels.or(&added), ..Meta::default() },
            spec: NodeSpec {
                provider_id: self.claim.as_ref().map(|claim| claim.status.provider_id.clone()).unwrap_or_default(),
                unschedulable: false,
                taints: self.taints.clone(),
            },
            status: NodeStatus {
                allocatable: self.allocatable.to_list(),
                capacity: self.capacity.to_list(),
                ..NodeStatus::default()
            },
        }
    }
}

pub fn label_requirements(labels: &Labels) -> RequirementSet {
    labels.iter().map(|(key, value)| (canonical(key), ValueSet::only(value.clone()))).collect()
}
