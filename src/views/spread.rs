//! Workloads against topology domains.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::capacity::{Capacity, Grouping};
use super::overview::{Running, running};
use crate::addons::is_transient;
use crate::cluster::{Cluster, NodeSet};
use crate::engine::{Profiles, SpreadCounts, spread_counts, term_matches};
use crate::model::{Node, OrderBy, Pod, REVISION_ANNOTATION, SpreadConstraint, TEMPLATE_HASH_LABEL, Text, WorkloadId};

/// With more domains than this, as with hostnames, only those that hold pods are listed.
const MAX_EMPTY_DOMAINS: usize = 32;

/// One constraint, as the scheduler counts it.
#[derive(Clone, Debug)]
pub struct ConstraintState {
    pub constraint: SpreadConstraint,
    pub counts: Vec<(Text, i64)>,
    pub domains: usize,
    pub skew: i64,
    pub lacks_domains: bool,
    /// Domains that exist but that its policies leave out.
    pub excluded: NodeSet,
    /// Where one more replica keeps within `maxSkew`.
    pub next: NodeSet,
}

impl ConstraintState {
    fn of(counts: &SpreadCounts) -> Self {
        let listed = if counts.domain_count() <= MAX_EMPTY_DOMAINS {
            counts.sorted()
        } else {
            counts.occupied.iter().map(|(domain, count)| (domain, *count)).sorted().collect()
        };
        Self {
            constraint: counts.constraint.clone(),
            counts: listed.into_iter().map(|(domain, count)| (domain.clone(), count)).collect(),
            domains: counts.domain_count(),
            skew: counts.skew(),
            lacks_domains: counts.lacks_domains(),
            excluded: counts.domains.excluded.clone(),
            next: counts.open(),
        }
    }

    pub fn is_exceeded(&self) -> bool {
        self.skew > self.constraint.max_skew.into()
    }
}

fn distinct<'a>(values: impl Iterator<Item = &'a Text>) -> impl Iterator<Item = &'a Text> {
    let mut seen = HashSet::default();
    values.filter(move |value| seen.insert(*value))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpreadFlag {
    OneNode(Text),
    OneZone(Text),
    /// The scheduler never moves pods back. `rollout`: the constraint counted the old revision while the new one was
    /// placed.
    Skewed {
        key: Text,
        skew: i64,
        max_skew: i32,
        rollout: bool,
    },
    /// Required anti-affinity to its own pods allows one in each of `domains`.
    Capped {
        key: Text,
        domains: usize,
    },
}

#[derive(Clone, Debug)]
pub struct WorkloadSpread {
    pub id: WorkloadId,
    pub example: Arc<Pod>,
    pub placed: usize,
    pub unplaced: usize,
    /// Its placed pods by domain; under `None` those on nodes without the label.
    pub counts: BTreeMap<Option<Text>, usize>,
    pub constraints: Vec<ConstraintState>,
    pub flags: Vec<SpreadFlag>,
}

impl WorkloadSpread {
    fn of(
        cluster: &Cluster,
        profiles: &Profiles,
        by: &Grouping,
        zones: usize,
        Running { id, pods, example }: Running<'_>,
    ) -> Self {
        let nodes = pods.iter().filter_map(|pod| cluster.node_of(pod)).collect_vec();
        let mut counts = BTreeMap::new();
        for node in &nodes {
            *counts.entry(by.value(&node.node)).or_default() += 1;
        }
        let context = profiles.judging(example).context(cluster, example);
        // Nearly every workload gets the default soft constraints, which would only be noise here.
        let soft = if example.spec.topology_spread_constraints.is_empty() {
            Vec::new()
        } else {
            spread_counts(&context, false)
        };
        let constraints = spread_counts(&context, true).iter().chain(&soft).map(ConstraintState::of).collect_vec();

        let one_node =
            nodes.iter().map(|node| node.name()).all_equal_value().ok().filter(|_| cluster.nodes().len() > 1);
        let one_zone = nodes.iter().map(|node| node.node.zone()).all_equal_value().ok().flatten().filter(|_| zones > 1);
        let huddled = one_node
            .cloned()
            .map(SpreadFlag::OneNode)
            .or_else(|| one_zone.cloned().map(SpreadFlag::OneZone))
            .filter(|_| nodes.len() > 1);
        let was_rolled_out = || {
            let set = example
                .owner
                .as_ref()
                .and_then(|owner| cluster.objects().replica_sets.get(&example.key.sibling(&owner.name)));
            set.and_then(|set| set.metadata.annotation(REVISION_ANNOTATION)).is_some_and(|revision| *revision != "1")
        };
        let skewed = constraints.iter().filter(|state| state.is_exceeded()).map(|state| {
            let rule = &state.constraint;
            let rollout = was_rolled_out() && !rule.match_label_keys.iter().any(|key| key == TEMPLATE_HASH_LABEL);
            SpreadFlag::Skewed { key: rule.topology_key.clone(), skew: state.skew, max_skew: rule.max_skew, rollout }
        });
        let flags = huddled.into_iter().chain(skewed).chain(cap(cluster, example, pods.len())).collect();
        Self {
            id,
            example: example.clone(),
            placed: nodes.len(),
            unplaced: pods.len() - nodes.len(),
            counts,
            constraints,
            flags,
        }
    }

    /// Whether moving some of its pods might spread it better.
    pub fn is_lopsided(&self) -> bool {
        self.flags.iter().any(|flag| !matches!(flag, SpreadFlag::Capped { .. })) && self.unplaced == 0
    }

    /// The constraint on the key that the report is about, if it has one.
    pub fn constraint_on(&self, by: &Grouping) -> Option<&ConstraintState> {
        let is_about = |key: &Text| if *by == Grouping::Zone { key.ends_with("/zone") } else { key == by.name() };
        self.constraints.iter().find(|state| is_about(&state.constraint.topology_key))
    }
}

/// The tightest cap that the pod's anti-affinity sets on its own replicas, if they are anywhere near it.
fn cap(cluster: &Cluster, pod: &Pod, replicas: usize) -> Option<SpreadFlag> {
    let far_off = replicas.saturating_mul(2) + 1;
    let takes_it = |node: &&Node| {
        pod.spec.admits(node)
            && node.spec.taints.iter().all(|taint| {
                !taint.repels() || is_transient(taint) || taint.is_tolerated(&pod.spec.tolerations, cluster.features())
            })
    };
    let against_itself = pod
        .spec
        .affinity
        .pod_anti_affinity
        .required
        .iter()
        .filter(|term| term_matches(cluster, term, pod.namespace(), pod));
    let caps = against_itself.map(|term| {
        let domains = cluster
            .nodes()
            .iter()
            .map(|info| &*info.node)
            .filter(takes_it)
            .filter_map(|node| node.labels().get(&term.topology_key));
        (distinct(domains).take(far_off).count(), &term.topology_key)
    });
    caps.filter(|(domains, _)| *domains < far_off)
        .min()
        .map(|(domains, key)| SpreadFlag::Capped { key: key.clone(), domains })
}

#[derive(Clone, Debug)]
pub struct Spread {
    /// The domains, with their own capacity.
    pub capacity: Capacity,
    /// The flagged ones first, then the largest.
    pub workloads: Vec<WorkloadSpread>,
}

impl Spread {
    pub fn of(cluster: &Cluster, profiles: &Profiles, namespace: Option<&Text>, by: &Grouping) -> Self {
        let zones = distinct(cluster.nodes().iter().filter_map(|info| info.node.zone())).count();
        let spreadable =
            running(cluster, namespace).filter(|workload| !workload.example.is_tied_to_node()).collect_vec();
        let mut workloads: Vec<_> = spreadable
            .into_par_iter()
            .map(|workload| WorkloadSpread::of(cluster, profiles, by, zones, workload))
            .collect();
        workloads.order_by(|workload| {
            (workload.flags.is_empty(), workload.constraints.is_empty(), std::cmp::Reverse(workload.placed))
        });
        Self { capacity: Capacity::of(cluster, by), workloads }
    }
}
