//! What a pod asks of a new node, at each step of giving up its preferences.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::host::label_requirements;
use super::provider::canonical;
use super::topology::{NodeFilter, Rule};
use crate::addons::autoscaling::Affinity;
use crate::cluster::Cluster;
use crate::model::{
    Effect, HOSTNAME_LABEL, NodeTerm, OrderedBy, Pod, PodAffinity, PodResources, PodSpec, PodTerm, Pvc, RequirementSet,
    SpreadConstraint, Text, Toleration, TolerationOperator, ValueSet,
};

/// Several volumes with several terms each multiply.
const MAX_VOLUME_ALTERNATIVES: usize = 64;

pub struct Demand {
    pub pod: Arc<Pod>,
    pub resources: PodResources,
    /// Where its volumes can be: any one of these. Never empty.
    pub volumes: Vec<RequirementSet>,
    /// The first PVC that narrows them.
    pub claim: Option<Text>,
    /// The least relaxed first. Never empty.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone)]
pub struct Attempt {
    /// Its node selector and one required term.
    pub strict: RequirementSet,
    /// With its heaviest preferred term too.
    pub full: RequirementSet,
    pub tolerations: Arc<[Toleration]>,
    pub rules: Vec<Rule>,
}

/// What is left of a pod's wishes.
#[derive(Clone)]
struct Wishes<'a> {
    terms: &'a [RequirementSet],
    /// These three have the heaviest last.
    near: Vec<&'a PodTerm>,
    apart: Vec<&'a PodTerm>,
    preferred: Vec<&'a NodeTerm>,
    spreads: Vec<&'a SpreadConstraint>,
    tolerations: Arc<[Toleration]>,
}

fn of_term(term: &NodeTerm) -> RequirementSet {
    term.match_expressions.iter().map(|rule| (canonical(&rule.key), ValueSet::from(rule))).collect()
}

/// Each required term together with the node selector. Never empty.
pub fn required_terms(spec: &PodSpec) -> Vec<RequirementSet> {
    let selector = label_requirements(&spec.node_selector);
    let with_selector = |term: &NodeTerm| {
        let mut both = of_term(term);
        both.narrow_by(&selector);
        both
    };
    let terms = spec.affinity.node.required.iter().flat_map(|own| &own.terms).map(with_selector).collect_vec();
    if terms.is_empty() { vec![selector] } else { terms }
}

impl Demand {
    /// `has_soft_taints` if some pool has a `PreferNoSchedule` taint.
    pub fn new(cluster: &Cluster, pod: &Arc<Pod>, heeds_preferences: bool, has_soft_taints: bool) -> Self {
        let terms = required_terms(&pod.spec);
        let mut wishes = Wishes::new(&pod.spec, &terms);
        if !heeds_preferences {
            wishes.drop_preferences();
        }
        let mut attempts = vec![wishes.attempt(cluster, pod)];
        while wishes.relax() {
            attempts.push(wishes.attempt(cluster, pod));
        }
        if has_soft_taints {
            let soft = Toleration {
                operator: TolerationOperator::Exists,
                effect: Effect::PreferNoSchedule,
                ..Toleration::default()
            };
            wishes.tolerations = wishes.tolerations.iter().cloned().chain([soft]).collect();
            attempts.push(wishes.attempt(cluster, pod));
        }

        let mut volumes = vec![RequirementSet::default()];
        let mut claim = None;
        for own in pod.claims().filter_map(|key| cluster.objects().pvcs.get(&key)) {
            let places = places_of(cluster, own);
            if !places.is_empty() {
                let both = |(mut first, second): (RequirementSet, &RequirementSet)| {
                    first.narrow_by(second);
                    first
                };
                volumes =
                    volumes.into_iter().cartesian_product(&places).map(both).take(MAX_VOLUME_ALTERNATIVES).collect();
                claim.get_or_insert_with(|| own.metadata.name.clone());
            }
        }
        Self {
            pod: pod.clone(),
            resources: PodResources::incoming(&pod.spec, cluster.features()),
            volumes,
            claim,
            attempts,
        }
    }

    pub fn last_attempt(&self) -> &Attempt {
        &self.attempts[self.attempts.len() - 1]
    }

    /// The attempts that Karpenter never makes: a required term that it has dropped, without any preference.
    pub fn lost_attempts(&self) -> impl Iterator<Item = Attempt> {
        let last = self.last_attempt();
        let earlier = self.attempts.iter().map(|attempt| &attempt.strict).dedup().filter(|term| **term != last.strict);
        earlier.map(|term| Attempt { strict: term.clone(), full: term.clone(), ..last.clone() })
    }
}

/// Empty where it can be anywhere.
fn places_of(cluster: &Cluster, claim: &Pvc) -> Vec<RequirementSet> {
    let objects = cluster.objects();
    if let Some(name) = claim.spec.volume_name.non_empty() {
        let Some(volume) = objects.pvs.named(name) else { return Vec::new() };
        // Karpenter takes a local disk for one that a new node will have too.
        let is_kept = |key: &Text| volume.spec.csi.is_some() || key != HOSTNAME_LABEL;
        let kept = |term: &NodeTerm| {
            of_term(term)
                .iter()
                .filter(|(key, _)| is_kept(key))
                .map(|(key, values)| (key.clone(), values.clone()))
                .collect()
        };
        return volume.spec.node_affinity.required.iter().flat_map(|own| &own.terms).map(kept).collect();
    }
    let terms = claim.class().and_then(|class| objects.storage_classes.named(class)).into_iter();
    let terms = terms.flat_map(|class| &class.allowed_topologies).map(|term| &term.match_label_expressions);
    terms
        .map(|rules| rules.iter().map(|rule| (canonical(&rule.key), ValueSet::of(rule.values.clone()))).collect())
        .collect()
}

impl<'a> Wishes<'a> {
    fn new(spec: &'a PodSpec, terms: &'a [RequirementSet]) -> Self {
        let by_weight = |affinity: &'a PodAffinity| {
            affinity.preferred.iter().ordered_by(|own| Reverse(own.weight)).rev().map(|own| &*own.term).collect()
        };
        let preferred = spec.affinity.node.preferred.iter().ordered_by(|own| Reverse(own.weight));
        Self {
            terms,
            near: by_weight(&spec.affinity.pod_affinity),
            apart: by_weight(&spec.affinity.pod_anti_affinity),
            preferred: preferred.rev().map(|own| &own.preference).collect(),
            spreads: spec.topology_spread_constraints.iter().collect(),
            tolerations: spec.tolerations.clone(),
        }
    }

    fn drop_preferences(&mut self) {
        self.near.clear();
        self.apart.clear();
        self.preferred.clear();
        self.spreads.retain(|spread| spread.is_hard());
    }

    /// Gives up one thing. Returns whether there was any.
    fn relax(&mut self) -> bool {
        if self.terms.len() > 1 {
            self.terms = &self.terms[1..];
            return true;
        }
        self.near.pop().is_some()
            || self.apart.pop().is_some()
            || self.preferred.pop().is_some()
            || self.spreads.iter().position(|spread| !spread.is_hard()).map(|soft| self.spreads.remove(soft)).is_some()
    }

    fn attempt(&self, cluster: &Cluster, pod: &Pod) -> Attempt {
        let strict = self.terms.first().cloned().unwrap_or_default();
        let mut full = strict.clone();
        if let Some(preferred) = self.preferred.last() {
            full.narrow_by(&of_term(preferred));
        }
        let spreads = self.spreads.iter().map(|spread| {
            let filter = NodeFilter {
                terms: if spread.honors_affinity() { self.terms.to_vec() } else { Vec::new() },
                tolerations: spread.honors_taints().then(|| self.tolerations.clone()),
            };
            Rule::of_spread(pod, spread, filter)
        });
        let of_terms = |kind, own: &PodAffinity, preferred: &[&PodTerm]| {
            let terms = own.required.iter().map(|term| &**term).chain(preferred.iter().copied());
            terms.map(|term| Rule::of_term(cluster, pod.namespace(), kind, term)).collect_vec()
        };
        let affinity = &pod.spec.affinity;
        let rules = spreads.chain(of_terms(Affinity::Near, &affinity.pod_affinity, &self.near)).chain(of_terms(
            Affinity::Apart,
            &affinity.pod_anti_affinity,
            &self.apart,
        ));
        Attempt { strict, full, tolerations: self.tolerations.clone(), rules: rules.collect() }
    }
}
