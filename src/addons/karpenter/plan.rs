//! A node that Karpenter plans, which narrows with each pod that it takes.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::demand::{Attempt, Demand};
use super::estimates::implied;
use super::host::Host;
use super::pool::Pool;
use super::provider::CAPACITY_TYPE_LABEL;
use super::topology::{Bonds, Topology};
use crate::model::{
    ARCH_LABEL, Evidence, HOSTNAME_LABEL, InstanceType, Labels, OS_LABEL, Offering, OrderedBy, Port, REGION_LABEL,
    RequirementSet, Resource, Resources, Text, ValueSet, ZONE_LABEL,
};

/// The checks of a pool, in Karpenter's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    NotReady,
    NoInstanceTypes,
    Limits,
    Taint,
    HostPort,
    Requirements,
    Volume,
    Topology,
    InstanceType,
    MinValues,
}

/// One pod, at one step of its relaxation.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub demand: &'a Demand,
    pub attempt: &'a Attempt,
    pub bonds: &'a Bonds,
}

#[derive(Clone)]
pub struct Plan<'a> {
    pub pool: &'a Pool<'a>,
    pub name: Text,
    pub requirements: RequirementSet,
    pub types: FixedBitSet,
    /// Of its pods, without the DaemonSets.
    requests: Resources,
    /// No more than this fits on any of its types.
    room: Option<Resources>,
    ports: Vec<Port>,
    pub pods: usize,
}

impl Check {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotReady => "not-ready",
            Self::NoInstanceTypes => "no-instance-types",
            Self::Limits => "limits",
            Self::Taint => "taint",
            Self::HostPort => "host-port",
            Self::Requirements => "requirements",
            Self::Volume => "volume",
            Self::Topology => "topology",
            Self::InstanceType => "instance-type",
            Self::MinValues => "min-values",
        }
    }
}

impl<'a> Plan<'a> {
    pub fn new(pool: &'a Pool<'a>, name: Text, types: FixedBitSet) -> Self {
        let mut requirements = pool.requirements.clone();
        requirements.replace(&Text::constant(HOSTNAME_LABEL), ValueSet::only(name.clone()));
        Self { pool, name, requirements, types, requests: Resources::default(), room: None, ports: Vec::new(), pods: 0 }
    }

    /// Far quicker than [`Self::with`], and true for most nodes that are planned already.
    pub fn is_plainly_closed_to(&self, request: Request<'_>, topology: &Topology<'_>) -> bool {
        self.room.as_ref().is_some_and(|room| !room.covers(&request.demand.resources.requests))
            || topology.bars_host(request.bonds, &self.name).is_some()
    }

    /// The plan with the pod on it, or the first check that fails.
    pub fn with(&self, request: Request<'_>, topology: &Topology<'_>) -> Result<Self, Check> {
        let Request { demand, attempt, .. } = request;
        let ports = &demand.resources.ports;
        if self.pool.untolerated(&attempt.tolerations).next().is_some() {
            return Err(Check::Taint);
        }
        if self.pool.taken_port(ports).is_some()
            || ports.iter().any(|port| self.ports.iter().any(|own| own.clashes_with(port)))
        {
            return Err(Check::HostPort);
        }
        if !self.requirements.meets(&attempt.full, |key| self.pool.well_known.has(key)) {
            return Err(Check::Requirements);
        }
        let mut outcome = Err(Check::Volume);
        for place in &demand.volumes {
            outcome = self.with_volumes_in(place, request, topology);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn with_volumes_in(
        &self,
        place: &RequirementSet,
        request: Request<'_>,
        topology: &Topology<'_>,
    ) -> Result<Self, Check> {
        let Request { demand, attempt, bonds } = request;
        let pool = self.pool;
        let is_open = |key: &str| pool.well_known.has(key);
        let mut requirements = self.requirements.clone();
        requirements.narrow_by(&attempt.full);
        if !requirements.meets(place, is_open) {
            return Err(Check::Volume);
        }
        requirements.narrow_by(place);
        if topology.bars_host(bonds, &self.name).is_some() {
            return Err(Check::Topology);
        }
        let domains = topology.narrow(bonds, &attempt.strict, &requirements, is_open).map_err(|_| Check::Topology)?;
        requirements.narrow_by(&domains);

        let catalogue = pool.context.types;
        let mut types = self.types.clone();
        for (key, values) in requirements.iter().filter(|(key, values)| self.requirements.get(key) != Some(values)) {
            catalogue.keep_labelled(&mut types, key, values);
        }
        pool.keep_offered(&mut types, &requirements);
        let requests = self.requests.plus(&demand.resources.requests);
        pool.keep_holding(&mut types, &requests);
        if types.is_clear() {
            return Err(Check::InstanceType);
        }
        if pool.too_few_values(&types).is_some() {
            return Err(Check::MinValues);
        }
        let ports = [&self.ports[..], &demand.resources.ports].concat();
        Ok(Self {
            pool,
            name: self.name.clone(),
            requirements,
            types,
            requests,
            room: None,
            ports,
            pods: self.pods + 1,
        })
    }

    /// Worth doing once it has turned a pod away, since it is then likely to turn away many.
    pub fn measure_room(&mut self) {
        if self.room.is_none() {
            let mut room = Resources::default();
            for own in self.instance_types() {
                room.raise_to(&self.pool.allocatable(own).less(&self.pool.overhead(own)));
            }
            self.room = Some(room.less(&self.requests));
        }
    }

    pub fn keep_cheapest(&mut self) {
        let cheapest = self.cheapest();
        self.pool
            .context
            .types
            .retain(&mut self.types, |own| cheapest.is_some_and(|cheapest| std::ptr::eq(own, cheapest)));
    }

    pub fn instance_types(&self) -> impl Iterator<Item = &'a InstanceType> {
        self.pool.context.types.among(&self.types)
    }

    fn offering_filter(&self) -> impl Fn(&&Offering) -> bool {
        let (zones, capacity_types) = (self.pool.zones(&self.requirements), self.requirements.get(CAPACITY_TYPE_LABEL));
        move |offering| {
            zones.contains(&offering.zone) && capacity_types.is_none_or(|own| own.contains(&offering.capacity_type))
        }
    }

    fn price_key(&self) -> impl Fn(&&InstanceType) -> (Option<i64>, i64, Evidence) {
        let is_allowed = self.offering_filter();
        move |own| {
            (own.offerings.iter().filter(&is_allowed).map(|offering| offering.price).min(), own.bulk(), own.evidence)
        }
    }

    pub fn by_price(&self) -> Vec<&'a InstanceType> {
        self.instance_types().ordered_by(self.price_key()).collect()
    }

    fn cheapest(&self) -> Option<&'a InstanceType> {
        self.instance_types().min_by_key(self.price_key())
    }

    /// Those that it may be in.
    pub fn zones(&self) -> Vec<Text> {
        if self.instance_types().all(|own| !own.offerings.is_empty()) {
            let offered = self.instance_types().flat_map(|own| &own.offerings).filter(self.offering_filter());
            return offered.map(|offering| &offering.zone).unique().sorted().cloned().collect();
        }
        let allowed = self.pool.zones(&self.requirements);
        let known = allowed.listed().cloned().unwrap_or_else(|| self.pool.domains(ZONE_LABEL));
        known.into_iter().filter(|zone| allowed.contains(zone)).collect()
    }

    /// The NodeClaim that it becomes, of the cheapest offering.
    pub fn launched(&self) -> Option<Host> {
        let pool = self.pool;
        let chosen = self.cheapest()?;
        let mut labels = self.requirements.clone();
        labels.narrow_by(&implied(&self.requirements));
        for (key, values) in chosen.labels.iter().filter(|(key, _)| pool.well_known.has(key)) {
            if values.listed().is_some() || labels.get(key).is_some() {
                labels.narrow(key, values);
            }
        }
        let offering = chosen.offerings.iter().filter(self.offering_filter()).min_by_key(|offering| offering.price);
        let sibling = pool.context.hosts.iter().find_map(|host| host.labels.get(REGION_LABEL));
        let usual = [
            (ZONE_LABEL, offering.map(|own| own.zone.clone()).or_else(|| self.zones().into_iter().next())),
            (CAPACITY_TYPE_LABEL, offering.map(|own| own.capacity_type.clone())),
            (CAPACITY_TYPE_LABEL, Some("on-demand".into())),
            (CAPACITY_TYPE_LABEL, Some("spot".into())),
            (ARCH_LABEL, Some("amd64".into())),
            (ARCH_LABEL, Some("arm64".into())),
            (OS_LABEL, Some("linux".into())),
            (REGION_LABEL, sibling.cloned()),
        ];
        for (key, value) in usual {
            if let Some(value) = value.filter(|value| labels.allows(key, value)) {
                labels.replace(&Text::constant(key), ValueSet::only(value));
            }
        }
        let labels: Labels = labels.example_labels();

        // An estimate offers every sort of device, and a real type only the one that is asked for.
        let is_real = |resource: &Resource| {
            chosen.evidence != Evidence::Estimated || !resource.is_extended() || self.requests.get(resource) > 0
        };
        let real = |amounts: &Resources| amounts.iter().filter(|(resource, _)| is_real(resource)).collect();
        Some(Host {
            name: self.name.clone(),
            pool: Some(pool.name().clone()),
            labels,
            taints: pool.taints().to_vec(),
            capacity: real(&chosen.capacity),
            allocatable: real(&pool.allocatable(chosen)),
            ..Host::default()
        })
    }
}
