//! A NodePool, with all that follows from it before any pod is looked at.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::estimates::{implied, names_types};
use super::host::{Host, label_requirements};
use super::provider::{AWS, CAPACITY_TYPE_LABEL, POOL_LABEL, Provider, WellKnown, canonical};
use super::settings::Settings;
use crate::addons::autoscaling::{Daemon, Limit, Limited};
use crate::cluster::Cluster;
use crate::model::{
    Effect, Evidence, InstanceType, InstanceTypes, NodeClass, NodePool, Port, Quantity, RequirementSet, Resource,
    Resources, Taint, Text, Toleration, ValueSet, ZONE_LABEL,
};

const GI: i64 = 1 << 30;
const DEFAULT_DISK_ON_AWS: i64 = 20 * GI;

/// What all pools are read against.
pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub settings: Settings<'a>,
    pub types: &'a InstanceTypes,
    pub hosts: &'a [Host],
    /// Each with its required terms.
    pub daemons: Vec<(Daemon, Vec<RequirementSet>)>,
    /// Those that a node is in, or that a pool names.
    pub seen_zones: BTreeSet<Text>,
}

pub struct Pool<'a> {
    pub context: &'a Context<'a>,
    pub object: &'a NodePool,
    pub well_known: WellKnown<'a>,
    pub requirements: RequirementSet,
    /// Why it launches nothing, as a clause.
    pub unready: Option<String>,
    /// The zones in which its node class can launch.
    reach: ValueSet,
    /// What its node class says of each node's pod slots and disk.
    sizing: Resources,
    daemons: OnceCell<Daemons<'a>>,
    types: OnceCell<FixedBitSet>,
}

struct Daemons<'a> {
    all: Vec<&'a Daemon>,
    /// Of those that are charged to every type.
    overhead: Resources,
    by_type: Vec<&'a (Daemon, Vec<RequirementSet>)>,
}

pub fn node_class(cluster: &Cluster, pool: &NodePool) -> Option<NodeClass> {
    cluster.find_custom(&pool.node_class()).map(|class| class.as_node_class())
}

/// As a clause.
pub fn why_unready(cluster: &Cluster, pool: &NodePool) -> Option<String> {
    if pool.metadata.is_terminating() {
        return Some("it is being deleted".to_owned());
    }
    if pool.spec.replicas.is_some() {
        return Some("it has a fixed number of nodes".to_owned());
    }
    // A manifest has no status, and is meant as it will be once Karpenter has seen it.
    let is_stored = pool.metadata.uid.is_set();
    let Some(ready) = pool.condition("Ready") else {
        return is_stored.then(|| "Karpenter has never reported on it".into());
    };
    if ready.is_true() {
        return None;
    }
    let class = pool.node_class().title();
    let of_class = node_class(cluster, pool).into_iter().flat_map(|class| class.status.conditions);
    let of_class =
        of_class.filter(|own| !own.is_true() && !own.message.is_empty()).min_by_key(|own| own.kind == "Ready");
    let failed = |kind| pool.condition(kind).filter(|own| !own.is_true());
    Some(match (failed("NodeClassReady"), of_class) {
        (Some(_), Some(own)) => format!("its {class} is not ready ({})", own.message),
        (Some(own), None) if own.reason == "NodeClassNotFound" => format!("its {class} doesn't exist"),
        (Some(own), None) => format!("its {class} is not ready ({})", own.message.non_empty().unwrap_or(&own.reason)),
        (None, _) => format!("it is not ready ({})", failed("ValidationSucceeded").unwrap_or(ready).message),
    })
}

/// With what its nodes and those in flight use of them.
pub fn limits<'h>(pool: &NodePool, hosts: impl Iterator<Item = &'h Host>) -> Vec<Limit> {
    let limit = |(name, max): (&Text, _)| Limited::parse(name).map(|of| Limit { max: of.amount_of(max), used: 0, of });
    let mut limits = pool.spec.limits.iter().filter_map(|(name, max)| limit((name, *max))).collect_vec();
    for host in hosts.filter(|host| !host.is_leaving && host.pool.as_ref() == Some(pool.name())) {
        for limit in &mut limits {
            limit.used = limit.used.saturating_add(limit.of.share(&host.capacity));
        }
    }
    limits
}

/// The [`limits`] of each pool, in one pass over the hosts.
pub fn limits_of_each<'p, 'h>(
    pools: impl Iterator<Item = &'p NodePool>,
    hosts: impl Iterator<Item = &'h Host>,
) -> Vec<Vec<Limit>> {
    let by_pool = hosts.filter_map(|host| Some((host.pool.as_ref()?, host))).into_group_map();
    pools.map(|pool| limits(pool, by_pool.get(pool.name()).into_iter().flatten().copied())).collect()
}

/// Keeps the types of which one more node passes none of the limits.
pub fn keep_within<'l>(catalogue: &InstanceTypes, types: &mut FixedBitSet, limits: impl Iterator<Item = &'l Limit>) {
    for limit in limits {
        if limit.is_spent() {
            types.clear();
        }
        catalogue.retain(types, |own| limit.has_room_for(&own.capacity));
    }
}

fn sizing(class: &NodeClass, provider: Option<&Provider>) -> Resources {
    let spec = &class.spec;
    let largest = spec.block_device_mappings.iter().filter_map(|device| device.ebs.volume_size).max();
    let disk = largest.map(Quantity::units).or((provider == Some(&AWS)).then_some(DEFAULT_DISK_ON_AWS));
    let usable = disk.filter(|_| spec.instance_store_policy.is_none()).map(|disk| disk / 10 * 9 - GI);
    let amounts = [(Resource::Pods, spec.kubelet.max_pods), (Resource::EphemeralStorage, usable)];
    amounts.into_iter().filter_map(|(resource, amount)| Some((resource, amount?))).collect()
}

impl<'a> Pool<'a> {
    pub fn new(context: &'a Context<'a>, object: &'a NodePool) -> Self {
        let cluster = context.cluster;
        let class_ref = &object.template().node_class_ref;
        let mut requirements = label_requirements(&object.spec.template.metadata.labels);
        for row in &object.template().requirements {
            requirements.narrow(&canonical(&row.key), &row.allowed());
        }
        requirements.narrow(&POOL_LABEL.into(), &ValueSet::only(object.name().clone()));
        let class_label = format!("{}/{}", class_ref.group, class_ref.kind.to_lowercase());
        requirements.narrow(&class_label.into(), &ValueSet::only(class_ref.name.clone()));

        let provider = Provider::of(object);
        let class = node_class(cluster, object);
        let subnets = class.iter().flat_map(|class| &class.status.subnets).filter_map(|own| own.zone.non_empty());
        let subnets = Some(ValueSet::of(subnets.cloned())).filter(|zones| !zones.is_empty());
        let standing = ValueSet::all_but(cluster.autoscaling.lost_zones.iter().cloned());
        Self {
            context,
            object,
            well_known: WellKnown { provider, group: &class_ref.group, listed: context.types.well_known_labels() },
            requirements,
            unready: why_unready(cluster, object),
            reach: subnets.map_or_else(|| standing.clone(), |subnets| subnets.intersection(&standing)),
            sizing: class.map(|class| sizing(&class, provider)).unwrap_or_default(),
            daemons: OnceCell::new(),
            types: OnceCell::new(),
        }
    }

    pub fn name(&self) -> &'a Text {
        self.object.name()
    }

    pub fn taints(&self) -> &'a [Taint] {
        &self.object.template().taints
    }

    pub fn has_labels(&self, wanted: &RequirementSet) -> bool {
        self.requirements.meets(wanted, |key| self.well_known.has(key))
    }

    pub fn untolerated<'t>(&'t self, tolerations: &'t [Toleration]) -> impl Iterator<Item = &'a Taint> + use<'a, 't> {
        self.taints().iter().filter(|taint| !taint.is_tolerated(tolerations, self.context.cluster.features()))
    }

    fn daemons(&self) -> &Daemons<'a> {
        self.daemons.get_or_init(|| {
            let runs_here = |(daemon, terms): &&(Daemon, Vec<RequirementSet>)| {
                self.untolerated(&daemon.spec.tolerations).all(|taint| taint.effect == Effect::PreferNoSchedule)
                    && terms.iter().any(|term| self.has_labels(term))
            };
            let all = self.context.daemons.iter().filter(runs_here).collect_vec();
            let is_by_type = self.context.settings.charges_daemons_by_type();
            let (by_type, general): (Vec<_>, Vec<_>) = all
                .iter()
                .copied()
                .partition(|(_, terms)| is_by_type && terms.iter().all(|term| term.iter().next().is_some()));
            let overhead = general.iter().fold(Resources::default(), |sum, (own, _)| sum.plus(&own.resources.requests));
            Daemons { all: all.into_iter().map(|(daemon, _)| daemon).collect(), overhead, by_type }
        })
    }

    /// What DaemonSets take of a node of this type.
    pub fn overhead(&self, instance_type: &InstanceType) -> Resources {
        let Daemons { overhead, by_type, .. } = self.daemons();
        let runs = |terms: &[RequirementSet]| terms.iter().any(|term| instance_type.labels.meets(term, |_| true));
        let own = by_type.iter().filter(|(_, terms)| runs(terms));
        own.fold(overhead.clone(), |sum, (daemon, _)| sum.plus(&daemon.resources.requests))
    }

    /// With the DaemonSet that takes it.
    pub fn taken_port<'p>(&self, ports: &'p [Port]) -> Option<(&'p Port, &'a Text)> {
        let takes = |daemon: &&&Daemon, port: &Port| daemon.resources.ports.iter().any(|own| own.clashes_with(port));
        ports.iter().find_map(|port| Some((port, &self.daemons().all.iter().find(|own| takes(own, port))?.name)))
    }

    /// A catalogue's figures stand as they are.
    pub fn allocatable(&self, instance_type: &InstanceType) -> Resources {
        let sized = self.sizing.iter().filter(|_| instance_type.evidence > Evidence::Seen);
        instance_type.allocatable.iter().chain(sized).collect()
    }

    /// Keeps the types that hold these requests beside the DaemonSets.
    pub fn keep_holding(&self, types: &mut FixedBitSet, requests: &Resources) {
        let daemons = self.daemons();
        if daemons.by_type.is_empty() && self.sizing == Resources::default() {
            self.context.types.keep_covering(types, &requests.plus(&daemons.overhead));
        } else {
            self.context.types.retain(types, |own| self.allocatable(own).covers(&requests.plus(&self.overhead(own))));
        }
    }

    /// Keeps the types that are on offer where the node may be.
    pub fn keep_offered(&self, types: &mut FixedBitSet, node: &RequirementSet) {
        let capacity_types = node.get(CAPACITY_TYPE_LABEL).cloned().unwrap_or_else(ValueSet::any);
        self.context.types.keep_offered(types, &self.zones(node), &capacity_types);
    }

    pub fn zones(&self, node: &RequirementSet) -> ValueSet {
        node.get(ZONE_LABEL).map_or_else(|| self.reach.clone(), |zones| zones.intersection(&self.reach))
    }

    /// The types that its requirements are to choose from. Estimates make way where it names all of its own.
    pub fn candidates(&self) -> FixedBitSet {
        let catalogue = self.context.types;
        let mut types = catalogue.all();
        if self.context.cluster.autoscaling.instance_types.is_none() {
            let mut named =
                self.requirements.iter().filter(|(key, _)| names_types(key)).filter_map(|(_, own)| own.listed());
            if named.any(|names| names.iter().all(|name| catalogue.types().iter().any(|own| own.name == *name))) {
                catalogue.retain(&mut types, |own| !own.name.is_empty());
            }
        }
        types
    }

    /// Those of the candidates that meet these requirements.
    pub fn types_meeting(&self, node: &RequirementSet) -> FixedBitSet {
        let mut types = self.candidates();
        let implied = implied(node);
        for (key, values) in node.iter() {
            self.context.types.keep_labelled(&mut types, key, values);
        }
        for (key, values) in implied.iter() {
            let both = node.get(key).map_or_else(|| values.clone(), |own| own.intersection(values));
            self.context.types.keep_labelled(&mut types, key, &both);
            if both.is_empty() {
                types.clear();
            }
        }
        self.keep_offered(&mut types, node);
        types
    }

    /// Empty if Karpenter leaves the pool out for want of any.
    pub fn types(&self) -> &FixedBitSet {
        self.types.get_or_init(|| {
            let mut types = self.types_meeting(&self.requirements);
            if self.too_few_values(&types).is_some() {
                types.clear();
            }
            types
        })
    }

    /// A label of which the types have fewer values than `minValues` asks for, with both numbers.
    pub fn too_few_values(&self, types: &FixedBitSet) -> Option<(&'a Text, usize, usize)> {
        let Context { cluster, settings, types: catalogue, .. } = self.context;
        let mut rows = self.object.template().requirements.iter().filter_map(|row| Some((&row.key, row.min_values?)));
        rows.find_map(|(key, wanted)| {
            cluster.autoscaling.instance_types.as_ref().filter(|_| settings.insists_on_min_values())?;
            let found = catalogue.values_among(types, key)?.len();
            (found < wanted).then_some((key, wanted, found))
        })
    }

    /// The values that it adds to those of a topology key.
    pub fn domains(&self, key: &str) -> BTreeSet<Text> {
        let own = self.requirements.get(key).cloned().unwrap_or_else(ValueSet::any);
        if let Some(listed) = own.listed() {
            return listed.clone();
        }
        let catalogue = self.context.types;
        let of_types = catalogue.values_among(&catalogue.all(), key).unwrap_or_else(|| match key {
            ZONE_LABEL => self.reach.listed().unwrap_or(&self.context.seen_zones).clone(),
            CAPACITY_TYPE_LABEL => ["on-demand", "spot"].map(Text::constant).into(),
            _ => BTreeSet::new(),
        });
        let is_reached =
            |value: &Text| key != ZONE_LABEL || self.reach.listed().is_none_or(|zones| zones.contains(value));
        of_types.into_iter().filter(|value| own.contains(value) && is_reached(value)).collect()
    }
}
