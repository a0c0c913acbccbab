//! All that keeps one pool from giving a pod a node, and what would change that. Karpenter names only the first thing.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::demand::{Attempt, Demand};
use super::plan::{Check, Request};
use super::pool::{Pool, keep_within};
use super::provider::{POOL_LABEL, canonical};
use super::topology::{Group, Topology};
use crate::addons::agents::is_accelerator;
use crate::addons::autoscaling::{Affinity, Headroom, Limit, Limited, Obstacle, PoolEdit, PoolVerdict};
use crate::model::{ARCH_LABEL, Evidence, InstanceType, RequirementSet, Resource, Text, ValueSet};

/// With this many in the way, a pool is plainly not meant for the pod.
const MAX_OBSTACLES: usize = 3;

struct Inquiry<'a, 'p> {
    pool: &'a Pool<'p>,
    request: Request<'a>,
    /// The node's labels, with each obstacle so far taken as cleared.
    node: RequirementSet,
    verdict: PoolVerdict,
}

pub fn explain(
    pool: &Pool<'_>,
    failed: Check,
    request: Request<'_>,
    topology: &Topology<'_>,
    limits: &[Limit],
) -> PoolVerdict {
    let is_built_in = pool.well_known.provider.is_some_and(|own| own.built_in.contains(&pool.name().as_str()));
    let verdict = PoolVerdict {
        edits: Some(Vec::new()),
        fixed: is_built_in.then_some("it is built in, and can't be edited"),
        ..PoolVerdict::new(pool.name(), failed.name(), Vec::new())
    };
    if request.attempt.full.get(POOL_LABEL).is_some_and(|chosen| !chosen.contains(pool.name())) {
        return PoolVerdict::new(pool.name(), failed.name(), vec![Obstacle::NotChosen]);
    }
    let mut inquiry = Inquiry { pool, request, node: pool.requirements.clone(), verdict };
    if let Some(why) = &pool.unready {
        inquiry.note(Obstacle::NotReady(why.clone()), None);
    }
    inquiry.check_pod();
    inquiry.check_topology(topology);
    if inquiry.verdict.obstacles.len() < MAX_OBSTACLES {
        inquiry.check_types(limits);
    } else {
        inquiry.verdict.edits = None;
    }
    if inquiry.verdict.obstacles.is_empty() {
        inquiry.note(Obstacle::NoInstanceType(Vec::new()), None);
    }
    inquiry.verdict
}

/// Whether the pool refuses the pod whichever instance types there are.
pub fn refuses_any_type(pool: &Pool<'_>, demand: &Demand, attempt: &Attempt, limits: &[Limit]) -> bool {
    let is_spent = |limit: &Limit| {
        !limit.has_room_for(&demand.resources.requests)
            && (limit.of != Limited::Nodes || pool.context.settings.limits_nodes())
    };
    let is_too_small = || {
        let mut types = pool.types().clone();
        let are_all_seen =
            pool.context.types.among(&types).all(|own| own.evidence == Evidence::Seen) && !types.is_clear();
        pool.keep_holding(&mut types, &demand.resources.requests);
        are_all_seen && types.is_clear()
    };
    pool.unready.is_some()
        || pool.untolerated(&attempt.tolerations).next().is_some()
        || pool.taken_port(&demand.resources.ports).is_some()
        || !pool.has_labels(&attempt.full)
        || !demand.volumes.iter().any(|place| pool.has_labels(place))
        || limits.iter().any(is_spent)
        || is_too_small()
}

/// The values to add to a requirement, if there are few enough to name.
fn nameable(values: &ValueSet) -> Option<Vec<Text>> {
    match values.listed() {
        Some(listed) => Some(listed.iter().cloned().collect_vec()).filter(|all| !all.is_empty()),
        None => values.example().filter(|_| !values.contains("")).map(|bounded| vec![bounded]),
    }
}

impl<'a> Inquiry<'a, '_> {
    fn note(&mut self, obstacle: Obstacle, edits: Option<Vec<PoolEdit>>) {
        self.verdict.obstacles.push(obstacle);
        self.verdict.edits = self.verdict.edits.take().zip(edits).map(|(known, more)| [known, more].concat());
    }

    /// A pool's labels say what it is for, so only its requirements are widened.
    fn widening(&self, key: &Text, values: &ValueSet) -> Option<Vec<PoolEdit>> {
        let is_label = self.pool.object.spec.template.metadata.labels.keys().any(|own| canonical(own) == *key);
        let value = nameable(values).filter(|_| !is_label)?.into_iter().next()?;
        Some(vec![PoolEdit::Allow(key.clone(), vec![value])])
    }

    fn check_pod(&mut self) {
        let (pool, Request { demand, attempt, .. }) = (self.pool, self.request);
        for taint in pool.untolerated(&attempt.tolerations) {
            self.note(Obstacle::Taint(taint.clone(), None), Some(Vec::new()));
        }
        if let Some((port, daemon)) = pool.taken_port(&demand.resources.ports) {
            self.note(Obstacle::HostPort { port: port.clone(), daemon: daemon.clone() }, None);
        }
        self.check_labels(&attempt.full, None);
        let conflicts = |place: &&RequirementSet| self.node.conflicts(place, |key| pool.well_known.has(key)).count();
        if let Some(place) = demand.volumes.iter().min_by_key(conflicts) {
            self.check_labels(place, demand.claim.as_ref());
        }
    }

    fn check_labels(&mut self, wanted: &RequirementSet, claim: Option<&Text>) {
        let node = self.node.clone();
        let pool = self.pool;
        for (key, values) in node.conflicts(wanted, |key| pool.well_known.has(key)) {
            let is_pods_own =
                claim.is_some() && !self.request.attempt.full.get(key).is_none_or(|own| own.overlaps(values));
            let edits = self.widening(key, values).filter(|_| !is_pods_own);
            let offered = node.get(key).cloned();
            self.note(
                Obstacle::Label { key: key.clone(), wanted: values.clone(), offered, claim: claim.cloned() },
                edits,
            );
            self.node.replace(key, values.clone());
        }
        self.node.narrow_by(wanted);
    }

    fn check_topology(&mut self, topology: &Topology<'_>) {
        let Request { attempt, bonds, .. } = self.request;
        let pool = self.pool;
        let narrow =
            |node: &RequirementSet| topology.narrow(bonds, &attempt.strict, node, |key| pool.well_known.has(key));
        let obstacle = |group: &Group, node: &RequirementSet| Obstacle::Topology {
            rule: group.rule.kind,
            key: group.rule.key.clone(),
            counts: group.counts.iter().map(|(domain, count)| (domain.clone(), *count)).collect(),
            offered: node.get(&group.rule.key).cloned(),
        };
        if let Some(group) = topology.bars_host(bonds, "") {
            self.note(obstacle(group, &self.node), None);
        }
        match narrow(&self.node) {
            Ok(domains) => self.node.narrow_by(&domains),
            Err(group) => {
                let (key, found) = (&group.rule.key, obstacle(group, &self.node));
                let mut wider = self.node.clone();
                wider.replace(key, attempt.strict.get(key).cloned().unwrap_or_else(ValueSet::any));
                let domains = narrow(&wider).ok().and_then(|domains| domains.get(key).cloned());
                let is_worth_it = group.rule.kind != Affinity::Near || self.node.get(key).is_some();
                self.note(found, domains.as_ref().filter(|_| is_worth_it).and_then(|own| self.widening(key, own)));
                if let Some(domains) = domains {
                    self.node.replace(key, domains);
                }
            }
        }
    }

    fn check_types(&mut self, limits: &[Limit]) {
        let (pool, requests) = (self.pool, &self.request.demand.resources.requests);
        let catalogue = pool.context.types;
        let matching = pool.types_meeting(&self.node);
        let mut fitting = matching.clone();
        pool.keep_holding(&mut fitting, requests);
        let mut chosen = catalogue.ascending(&fitting).next();
        if chosen.is_none() {
            let wider = self.nearest_type(&matching);
            chosen = wider.as_ref().map(|(own, _)| *own);
            self.note(self.lack_of_type(&matching), wider.map(|(_, edits)| edits));
        } else if let Some((key, wanted, found)) = pool.too_few_values(&fitting) {
            self.note(
                Obstacle::MinValues { key: key.clone(), wanted, found },
                Some(vec![PoolEdit::MinValues(key.clone(), found)]),
            );
        }

        let has_room = |own: &InstanceType| limits.iter().all(|limit| limit.has_room_for(&own.capacity));
        let mut within = fitting.clone();
        keep_within(catalogue, &mut within, limits.iter());
        if !within.is_clear()
            && pool.too_few_values(&fitting).is_none()
            && let Some((key, wanted, found)) = pool.too_few_values(&within)
        {
            self.note(
                Obstacle::MinValues { key: key.clone(), wanted, found },
                Some(vec![PoolEdit::MinValues(key.clone(), found)]),
            );
        }
        self.verdict.headroom = chosen.map(|own| Headroom { limits: limits.to_vec(), capacity: own.capacity.clone() });
        if within.is_clear() && chosen.is_some_and(|own| !has_room(own)) {
            self.note(Obstacle::Limit, Some(Vec::new()));
        }
    }

    fn lack_of_type(&self, matching: &FixedBitSet) -> Obstacle {
        let (pool, requests) = (self.pool, &self.request.demand.resources.requests);
        if matching.is_clear() {
            let is_pods = |(key, values): &(&Text, &ValueSet)| {
                pool.requirements.get(key) != Some(values) && pool.well_known.has(key)
            };
            let own = self.node.iter().filter(is_pods).filter(|_| !pool.types().is_clear());
            return Obstacle::NoInstanceType(own.map(|(key, values)| (key.clone(), values.clone())).collect());
        }
        let types = pool.context.types.among(matching).map(|own| (own, pool.allocatable(own))).collect_vec();
        let too_large = |(resource, request): (Resource, i64)| {
            let (largest, allocatable) = types.iter().max_by_key(|(_, allocatable)| allocatable.get(&resource))?;
            let (allocatable, daemons) = (allocatable.get(&resource), pool.overhead(largest).get(&resource));
            let instance_type = largest.name.clone();
            (request.saturating_add(daemons) > allocatable).then_some(Obstacle::TooLarge {
                resource,
                request,
                daemons,
                allocatable,
                instance_type,
            })
        };
        let all = requests.iter().filter_map(too_large);
        all.min_by_key(|own| !matches!(own, Obstacle::TooLarge { allocatable: 0, .. })).unwrap_or(Obstacle::WrongShape)
    }

    /// Of the types that would hold the pod, the one that the fewest of the pool's requirements rule out.
    fn nearest_type(&self, matching: &FixedBitSet) -> Option<(&'a InstanceType, Vec<PoolEdit>)> {
        let (pool, Request { demand, attempt, .. }) = (self.pool, self.request);
        let catalogue = pool.context.types;
        self.verdict.edits.as_ref()?;
        let mut wanted = attempt.full.clone();
        wanted.narrow_by(
            &pool
                .object
                .spec
                .template
                .metadata
                .labels
                .iter()
                .map(|(key, value)| (key.clone(), ValueSet::only(value.clone())))
                .collect(),
        );
        // An image is built for an architecture, so that stays as it is.
        pool.requirements.get(ARCH_LABEL).into_iter().for_each(|own| wanted.narrow(&ARCH_LABEL.into(), own));
        let mut types = pool.types_meeting(&wanted);
        pool.keep_offered(&mut types, &self.node);
        pool.keep_holding(&mut types, &demand.resources.requests);
        // Costly devices belong in a pool of their own.
        let has_devices = |own: &InstanceType| own.capacity.iter().any(|(resource, _)| is_accelerator(resource.name()));
        let is_for_devices = catalogue.among(matching).any(has_devices);
        catalogue.retain(&mut types, |own| has_devices(own) == is_for_devices);

        let allowed_by = |(key, values): (&'a Text, &ValueSet)| {
            let mut allowed = types.clone();
            catalogue.keep_labelled(&mut allowed, key, values);
            (key, allowed)
        };
        let rows = pool.requirements.iter().map(allowed_by).filter(|(_, allowed)| *allowed != types).collect_vec();
        let against =
            |position: usize| rows.iter().filter(move |(_, allowed)| !allowed.contains(position)).map(|(key, _)| *key);
        let cost = |position: &usize| (against(*position).count(), catalogue.types()[*position].bulk());
        let nearest = types.ones().filter(|position| against(*position).next().is_some()).min_by_key(cost)?;
        let own = &catalogue.types()[nearest];
        let edit = |key: &Text| Some(PoolEdit::Allow(key.clone(), nameable(own.labels.get(key)?)?));
        Some((own, against(nearest).map(edit).collect::<Option<_>>()?))
    }
}
