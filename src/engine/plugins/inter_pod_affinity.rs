//! `InterPodAffinity`: pods that must, or would rather, be near to or apart from other pods.

use std::iter::once;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::{Either, Itertools};

use super::scoring::MAX_SCORE;
use crate::cluster::{Cluster, NodeClass, NodeInfo};
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Reliance, Scoring, Topic};
use crate::engine::filter::{Filter, Prepared, Reject};
use crate::engine::reason::Reason;
use crate::engine::view::NodeView;
use crate::model::{Feature, Kind, Labels, Pod, PodAffinity, PodTerm, Text};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::Cluster,
        topic: Topic::Affinity,
        reads,
        wakes_on: &[Kind::Node, Kind::Pod],
        phrases: &["affinity rules"],
    }),
    score: Some(Scoring { score, title: "AFFINITY" }),
    weight: 2,
    ..Descriptor::BLANK
};

/// Whether a term of a placed pod in `namespace` matches `pod`.
pub fn term_matches(cluster: &Cluster, term: &PodTerm, namespace: &Text, pod: &Pod) -> bool {
    term.reaches(namespace, pod.namespace(), || cluster.namespace_labels(pod.namespace())) && term.selects(&pod.labels)
}

/// Whether one of the incoming pod's own terms reaches into a namespace.
fn own_term_reaches(context: &Context<'_>, term: &PodTerm, namespace: &Text) -> bool {
    let blank = || term.namespace_selector.as_ref().is_some_and(|selector| selector.matches(&Labels::default()));
    term.reaches(context.pod.namespace(), namespace, || context.cluster.namespace_labels(namespace))
        || (context.features.has(Feature::BlankNamespaceSelectorMatchesAll) && blank())
}

fn own_terms_match(context: &Context<'_>, terms: &[Arc<PodTerm>], other: &Pod) -> bool {
    terms.iter().all(|term| term.selects(&other.labels) && own_term_reaches(context, term, other.namespace()))
}

/// The placed pods that match all of the incoming pod's `terms` at once.
fn matching<'a>(context: &Context<'a>, terms: &'a [Arc<PodTerm>]) -> Vec<&'a Arc<Pod>> {
    let placed = context.cluster.placed();
    let Some((first, rest)) = terms.split_first() else { return Vec::new() };
    let Some(selector) = &first.label_selector else { return Vec::new() };
    let namespaces =
        if first.is_local() { Either::Left(once(context.pod.namespace())) } else { Either::Right(placed.namespaces()) };
    let reached = namespaces.filter(|namespace| terms.iter().all(|term| own_term_reaches(context, term, namespace)));
    let pods = reached.flat_map(|namespace| placed.selected(namespace, selector));
    pods.filter(|other| rest.iter().all(|term| term.selects(&other.labels))).collect()
}

fn domain_of<'a>(cluster: &'a Cluster, pod: &Pod, key: &str) -> Option<&'a Text> {
    cluster.node_of(pod)?.labels().get(key)
}

/// The pods in one domain that matter to a term, and one of them to name.
#[derive(Clone, Copy)]
struct Tally<'a> {
    count: i64,
    term: &'a Arc<PodTerm>,
    example: &'a Arc<Pod>,
}

/// Tallies by the value of one topology key.
#[derive(Default)]
struct Domains<'a>(HashMap<&'a Text, Tally<'a>>);

impl<'a> Domains<'a> {
    fn of(cluster: &'a Cluster, term: &'a Arc<PodTerm>, pods: &[&'a Arc<Pod>]) -> Self {
        let mut domains = Self::default();
        for pod in pods {
            domains.add(cluster, term, pod);
        }
        domains
    }

    fn add(&mut self, cluster: &'a Cluster, term: &'a Arc<PodTerm>, pod: &'a Arc<Pod>) {
        if let Some(domain) = domain_of(cluster, pod, &term.topology_key) {
            self.0.entry(domain).or_insert(Tally { count: 0, term, example: pod }).count += 1;
        }
    }

    fn count(&self, domain: &Text) -> i64 {
        self.0.get(domain).map_or(0, |tally| tally.count)
    }
}

struct Rules<'a> {
    context: Context<'a>,
    /// For each required affinity term: the pods that match all of those terms.
    wanted: Vec<(&'a Arc<PodTerm>, Domains<'a>)>,
    wanted_anywhere: i64,
    matches_itself: bool,
    /// For each required anti-affinity term: the pods that match it.
    avoided: Vec<(&'a Arc<PodTerm>, Domains<'a>)>,
    /// By topology key: the placed pods' anti-affinity terms that match the pod.
    repelling: Vec<(&'a Text, Domains<'a>)>,
    twins: Option<Twins<'a>>,
}

/// The pod's twins that are assumed to be placed: one to name, and by topology key the domains that they are in.
struct Twins<'a> {
    example: Arc<Pod>,
    domains: Vec<(&'a Text, HashSet<Text>)>,
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let Context { cluster, pod, .. } = *context;
    let pod_affinity = &pod.spec.affinity.pod_affinity.required;
    let pod_anti_affinity = &pod.spec.affinity.pod_anti_affinity.required;
    let selectors = pod_affinity
        .iter()
        .chain(pod_anti_affinity)
        .flat_map(|term| term.label_selector.iter().chain(&term.namespace_selector));
    if let Some(rule) = selectors.flat_map(|selector| &selector.match_expressions).find(|rule| !rule.is_valid()) {
        return Prepared::Reject(Reason::InvalidSelector(rule.clone()));
    }

    let mut repelling = Vec::new();
    for (rules, pods) in cluster.placed().with_rules_about(pod) {
        for term in
            rules.pod_anti_affinity.required.iter().filter(|term| term_matches(cluster, term, &rules.namespace, pod))
        {
            let domains: &mut Domains<'_> = entry(&mut repelling, &term.topology_key);
            for other in pods {
                domains.add(cluster, term, other);
            }
        }
    }
    repelling.retain(|(_, domains)| !domains.0.is_empty());
    if pod_affinity.is_empty() && pod_anti_affinity.is_empty() && repelling.is_empty() {
        return Prepared::Skip;
    }

    let neighbours = if pod_affinity.is_empty() { Vec::new() } else { matching(context, pod_affinity) };
    let wanted = pod_affinity.iter().map(|term| (term, Domains::of(cluster, term, &neighbours))).collect_vec();
    let avoid = |term| (term, Domains::of(cluster, term, &matching(context, std::slice::from_ref(term))));
    Prepared::Check(Box::new(Rules {
        wanted_anywhere: wanted.iter().flat_map(|(_, domains)| domains.0.values()).map(|tally| tally.count).sum(),
        wanted,
        matches_itself: own_terms_match(context, pod_affinity, pod),
        avoided: pod_anti_affinity.iter().map(avoid).collect(),
        repelling,
        twins: None,
        context: context.clone(),
    }))
}

/// There are only ever a few topology keys, so a list serves as the map.
fn entry<'m, 'k, V: Default>(by_key: &'m mut Vec<(&'k Text, V)>, key: &'k Text) -> &'m mut V {
    let index = by_key.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        by_key.push((key, V::default()));
        by_key.len() - 1
    });
    &mut by_key[index].1
}

impl Filter for Rules<'_> {
    fn treats_alike(&self, node_class: &NodeClass) -> bool {
        let own = self.wanted.iter().chain(&self.avoided).map(|(term, _)| &term.topology_key);
        own.chain(self.repelling.iter().map(|(key, _)| *key)).all(|key| node_class.agrees_on(key))
    }

    fn counts_twins(&self) -> bool {
        true
    }

    fn assume(&mut self, twin: &Arc<Pod>, node: &NodeInfo) {
        let twins = self.twins.get_or_insert_with(|| Twins { example: twin.clone(), domains: Vec::new() });
        for (term, _) in self.wanted.iter().chain(&self.avoided) {
            entry(&mut twins.domains, &term.topology_key).extend(node.labels().get(&term.topology_key).cloned());
        }
    }

    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        self.check_affinity(node, reject);
        self.check_anti_affinity(node, reject);
        self.check_placed_anti_affinity(node, reject);
    }
}

impl Rules<'_> {
    fn twin_in(&self, term: &PodTerm, domain: &Text) -> Option<&Arc<Pod>> {
        let twins = self.twins.as_ref()?;
        twins
            .domains
            .iter()
            .any(|(key, domains)| **key == term.topology_key && domains.contains(domain))
            .then_some(&twins.example)
    }

    fn check_affinity(&self, node: NodeView<'_>, reject: Reject<'_>) {
        if self.wanted.is_empty() {
            return;
        }
        let terms = &self.context.pod.spec.affinity.pod_affinity.required;
        let change: i64 = node
            .changes()
            .filter(|(other, _)| own_terms_match(&self.context, terms, &other.pod))
            .map(|(_, sign)| sign)
            .sum();
        let keys_here: i64 = terms.iter().map(|term| i64::from(node.labels().has(&term.topology_key))).sum();
        // The first of a group of pods that want each other has to be allowed somewhere.
        let is_first = self.matches_itself && self.twins.is_none() && self.wanted_anywhere + change * keys_here == 0;
        for (term, domains) in &self.wanted {
            let domain = node.info.labels().get(&term.topology_key);
            let has_twin = |domain| self.matches_itself && self.twin_in(term, domain).is_some();
            if !domain.is_some_and(|domain| is_first || domains.count(domain) + change > 0 || has_twin(domain)) {
                reject(Reason::NoNeighbour { term: Arc::clone(term), domain: domain.cloned() });
            }
        }
    }

    fn check_anti_affinity(&self, node: NodeView<'_>, reject: Reject<'_>) {
        for (term, domains) in &self.avoided {
            let Some(domain) = node.info.labels().get(&term.topology_key) else { continue };
            let changes = || {
                node.changes()
                    .filter(|(other, _)| own_terms_match(&self.context, std::slice::from_ref(term), &other.pod))
            };
            let twin = self
                .twin_in(term, domain)
                .filter(|twin| own_terms_match(&self.context, std::slice::from_ref(term), twin));
            if twin.is_some() || domains.count(domain) + changes().map(|(_, sign)| sign).sum::<i64>() > 0 {
                let other = domains
                    .0
                    .get(domain)
                    .map(|tally| tally.example)
                    .or(twin)
                    .or_else(|| Some(&changes().next()?.0.pod));
                if let Some(other) = other {
                    reject(Reason::Avoids { term: Arc::clone(term), domain: domain.clone(), other: other.clone() });
                }
            }
        }
    }

    fn check_placed_anti_affinity(&self, node: NodeView<'_>, reject: Reject<'_>) {
        let Context { cluster, pod, .. } = self.context;
        let changes = || {
            let terms = node.changes().flat_map(|(other, sign)| {
                other.pod.spec.affinity.pod_anti_affinity.required.iter().map(move |term| (term, &other.pod, sign))
            });
            terms.filter(|(term, other, _)| term_matches(cluster, term, other.namespace(), pod))
        };
        let mut repel = |term: &Arc<PodTerm>, other: &Arc<Pod>| {
            if let Some(domain) = node.labels().get(&term.topology_key) {
                reject(Reason::RepelledBy { term: term.clone(), domain: domain.clone(), other: other.clone() });
            }
        };
        for (key, domains) in &self.repelling {
            let Some(tally) = node.info.labels().get(key).and_then(|domain| domains.0.get(domain)) else { continue };
            let removed =
                changes().filter(|(term, _, sign)| *sign < 0 && term.topology_key == **key).map(|(_, _, sign)| sign);
            if tally.count + removed.sum::<i64>() > 0 {
                repel(tally.term, tally.example);
            }
        }
        changes().filter(|(_, _, sign)| *sign > 0).for_each(|(term, other, _)| repel(term, other));
    }
}

/// Preferred terms with their weights: positive for affinity, negative for anti-affinity.
fn preferences<'r>(
    pod_affinity: &'r PodAffinity,
    pod_anti_affinity: &'r PodAffinity,
) -> impl Iterator<Item = (&'r Arc<PodTerm>, i64)> {
    let signed = |rules: &'r PodAffinity, sign: i64| {
        rules.preferred.iter().map(move |entry| (&entry.term, sign * i64::from(entry.weight)))
    };
    signed(pod_affinity, 1).chain(signed(pod_anti_affinity, -1))
}

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let Context { cluster, pod, args, .. } = *context;
    let own = || preferences(&pod.spec.affinity.pod_affinity, &pod.spec.affinity.pod_anti_affinity);
    if args.ignore_preferences_of_placed_pods {
        own().next()?;
    }
    let mut weights: Vec<(&Text, HashMap<&Text, i64>)> = Vec::new();
    let mut add = |key, other: &Pod, weight| {
        if let Some(domain) = domain_of(cluster, other, Text::as_str(key)) {
            *entry(&mut weights, key).entry(domain).or_default() += weight;
        }
    };
    for (term, weight) in own() {
        for other in matching(context, std::slice::from_ref(term)) {
            add(&term.topology_key, other, weight);
        }
    }
    for (rules, pods) in cluster.placed().with_rules_about(pod) {
        let hard = rules
            .pod_affinity
            .required
            .iter()
            .map(|term| (term, args.hard_pod_affinity_weight))
            .filter(|(_, weight)| *weight > 0);
        for (term, weight) in preferences(&rules.pod_affinity, &rules.pod_anti_affinity).chain(hard) {
            if term_matches(cluster, term, &rules.namespace, pod) {
                for other in pods {
                    add(&term.topology_key, other, weight);
                }
            }
        }
    }
    if weights.is_empty() {
        return None;
    }

    let sum = |node: &&NodeInfo| weights.iter().filter_map(|(key, domains)| domains.get(node.labels().get(key)?)).sum();
    let raw: Vec<i64> = nodes.iter().map(sum).collect();
    let (min, max) = raw.iter().copied().minmax().into_option()?;
    let normalize =
        |raw: i64| if max == min { 0 } else { (MAX_SCORE as f64 * ((raw - min) as f64 / (max - min) as f64)) as i64 };
    Some(raw.into_iter().map(normalize).collect())
}

fn reads(_: &Cluster, pod: &Pod) -> Vec<(Kind, Reliance)> {
    let affinity = &pod.spec.affinity;
    let mut terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    if terms.any(|term| term.namespace_selector.is_some()) {
        vec![(Kind::Namespace, Reliance::Expected)]
    } else {
        Vec::new()
    }
}
