//! `PodTopologySpread`: keeps like pods evenly spread over zones, nodes or any other domain.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::scoring::MAX_SCORE;
use super::taint_toleration;
use crate::cluster::{NodeClass, NodeInfo};
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Scoring, Topic, reads_nothing_else};
use crate::engine::filter::{Filter, Prepared, Reject};
use crate::engine::reason::Reason;
use crate::engine::spread_counts::SpreadCounts;
use crate::engine::spread_domains::{Criteria, Domains};
use crate::engine::view::NodeView;
use crate::model::{
    HOSTNAME_LABEL, Kind, LabelSelector, Labels, Operator, Pod, SpreadConstraint, Taint, Text, WhenUnsatisfiable,
    WorkloadKind, ZONE_LABEL,
};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::Cluster,
        topic: Topic::Spread,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node, Kind::Pod],
        phrases: &["topology spread"],
    }),
    score: Some(Scoring { score, title: "SPREAD" }),
    weight: 2,
    ..Descriptor::BLANK
};

fn selects(constraint: &SpreadConstraint, labels: &Labels) -> bool {
    constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
}

/// The constraints of one kind that apply to the pod: its own, or if it has none of either kind, the profile's
/// defaults.
fn constraints(context: &Context<'_>, hard: bool) -> Vec<SpreadConstraint> {
    let Context { pod, args, .. } = *context;
    let of_kind = |all: &[SpreadConstraint]| all.iter().filter(|rule| rule.is_hard() == hard).cloned().collect_vec();
    let mut rules = of_kind(&pod.spec.topology_spread_constraints);
    for rule in &mut rules {
        if let Some(selector) = &mut rule.label_selector {
            selector.narrow_by_keys(&rule.match_label_keys, Operator::In, &pod.labels);
        }
    }
    if !pod.spec.topology_spread_constraints.is_empty() {
        return rules;
    }
    let defaults =
        of_kind(&args.default_constraints.as_deref().map_or_else(|| system_defaults().into(), Cow::Borrowed));
    let selector = if defaults.is_empty() { LabelSelector::default() } else { default_selector(context) };
    let with_selector = |rule| SpreadConstraint { label_selector: Some(selector.clone()), ..rule };
    defaults.into_iter().filter(|_| !selector.is_empty()).map(with_selector).collect()
}

fn system_defaults() -> Vec<SpreadConstraint> {
    let soft = |(key, max_skew)| SpreadConstraint {
        topology_key: Text::constant(key),
        max_skew,
        when_unsatisfiable: WhenUnsatisfiable::ScheduleAnyway,
        ..SpreadConstraint::default()
    };
    [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)].map(soft).into()
}

/// Matches the pods that share the pod's services and its controller.
fn default_selector(context: &Context<'_>) -> LabelSelector {
    let pod = context.pod;
    let mut pairs = context.cluster.services_of(pod).fold(Labels::default(), |all, own| all.or(&own.spec.selector));
    let mut match_expressions = Vec::new();
    if let Some(owner) = pod.controller()
        && let Some(selector) = context.cluster.workload(&owner).and_then(|set| set.spec.selector.as_ref())
    {
        match owner.kind {
            WorkloadKind::ReplicaSet | WorkloadKind::StatefulSet => match_expressions.extend(selector.requirements()),
            WorkloadKind::ReplicationController => pairs = selector.match_labels.or(&pairs),
            _ => {}
        }
    }
    LabelSelector { match_labels: pairs, match_expressions }
}

fn has_all_keys(rules: &[SpreadConstraint], node: &NodeInfo) -> bool {
    rules.iter().all(|rule| node.labels().has(&rule.topology_key))
}

fn policies_include(context: &Context<'_>, rule: &SpreadConstraint, node: &NodeInfo) -> bool {
    (!rule.honors_affinity() || context.pod.spec.admits(&node.node))
        && !(rule.honors_taints() && taint_toleration::untolerated(context, node).any(Taint::repels))
}

/// An empty selector matches every pod, yet the scheduler counts none for it.
fn counts_any(rule: &SpreadConstraint) -> bool {
    rule.label_selector.as_ref().is_some_and(|selector| !selector.is_empty())
}

/// The node of each pod that the constraint counts.
fn counted<'a>(context: &Context<'a>, rule: &'a SpreadConstraint) -> impl Iterator<Item = &'a NodeInfo> + use<'a> {
    let cluster = context.cluster;
    let selector = rule.label_selector.as_ref().filter(|_| counts_any(rule));
    let pods = selector.map(|own| cluster.placed().selected(context.pod.namespace(), own)).into_iter().flatten();
    pods.filter(|pod| !pod.is_terminating()).filter_map(|pod| cluster.node_of(pod)).map(|node| &**node)
}

/// The counts for the pod's hard constraints, or for its soft ones.
pub fn spread_counts(context: &Context<'_>, hard: bool) -> Vec<SpreadCounts> {
    let rules = constraints(context, hard);
    let tally = |rule: &SpreadConstraint| {
        let domain_of = |node| domain_if_counted(context, &rules, rule, node);
        let spec = &context.pod.spec;
        let criteria = Criteria {
            key: rule.topology_key.clone(),
            required_keys: rules.iter().map(|own| own.topology_key.clone()).collect(),
            selection: rule
                .honors_affinity()
                .then(|| (spec.node_selector.clone(), spec.affinity.node.required.clone())),
            tolerations: rule.honors_taints().then(|| spec.tolerations.clone()),
        };
        let domains =
            Domains::of(context.cluster, criteria, |node| domain_if_counted(context, &rules, rule, node).is_some());
        let mut occupied = HashMap::default();
        for domain in counted(context, rule).filter_map(domain_of) {
            *occupied.entry(domain.clone()).or_default() += 1;
        }
        let own = selects(rule, &context.pod.labels).into();
        SpreadCounts::new(rule.clone(), domains, occupied, own)
    };
    rules.iter().map(tally).collect()
}

fn domain_if_counted<'n>(
    context: &Context<'_>,
    all: &[SpreadConstraint],
    rule: &SpreadConstraint,
    node: &'n NodeInfo,
) -> Option<&'n Text> {
    let domain = node.labels().get(&rule.topology_key)?;
    ((all.len() == 1 || has_all_keys(all, node)) && policies_include(context, rule, node)).then_some(domain)
}

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let all: Vec<_> = spread_counts(context, true).into_iter().map(Arc::new).collect();
    if all.is_empty() {
        return Prepared::Skip;
    }
    let rules = all.iter().map(|counts| counts.constraint.clone()).collect_vec();
    Prepared::Check(Box::new(Spread { context: context.clone(), rules, all }))
}

struct Spread<'a> {
    context: Context<'a>,
    rules: Vec<SpreadConstraint>,
    all: Vec<Arc<SpreadCounts>>,
}

impl Filter for Spread<'_> {
    fn treats_alike(&self, node_class: &NodeClass) -> bool {
        self.rules.iter().all(|rule| node_class.agrees_on(&rule.topology_key))
    }

    fn rules_out(&self, node_class: &NodeClass) -> bool {
        let is_closed = |counts: &Arc<SpreadCounts>| {
            let key = &counts.constraint.topology_key;
            let is_open = |domain| counts.allows(counts.count(domain), counts.min());
            node_class.agrees_on(key) && !node_class.example().labels().get(key).is_some_and(is_open)
        };
        self.all.iter().any(is_closed)
    }

    fn counts_twins(&self) -> bool {
        true
    }

    fn check(&self, node: NodeView<'_>, reject: Reject<'_>) {
        for counts in &self.all {
            let rule = &counts.constraint;
            let Some(domain) = node.info.labels().get(&rule.topology_key) else {
                reject(Reason::SpreadLabelMissing(rule.topology_key.clone()));
                continue;
            };
            let (count, min) = counts.after(domain, change(&self.context, &self.rules, rule, node));
            if !counts.allows(count, min) {
                reject(Reason::Skew { counts: counts.clone(), domain: domain.clone(), count, min });
            }
        }
    }

    fn assume(&mut self, _twin: &Arc<Pod>, node: &NodeInfo) {
        for (counts, rule) in
            self.all.iter_mut().zip(&self.rules).filter(|(counts, rule)| counts.own == 1 && counts_any(rule))
        {
            if let Some(domain) = domain_if_counted(&self.context, &self.rules, rule, node) {
                Arc::make_mut(counts).add_pod(domain);
            }
        }
    }
}

/// Unlike the counts themselves, this makes no exception for terminating pods or an empty selector.
fn change(context: &Context<'_>, all: &[SpreadConstraint], rule: &SpreadConstraint, node: NodeView<'_>) -> i64 {
    let matches = |pod: &Pod| pod.namespace() == context.pod.namespace() && selects(rule, &pod.labels);
    let change = node.changes().filter(|(other, _)| matches(&other.pod)).map(|(_, sign)| sign).sum();
    if change != 0 && domain_if_counted(context, all, rule, node.info).is_some() { change } else { 0 }
}

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let rules = constraints(context, false);
    if rules.is_empty() {
        return None;
    }
    // The system's defaults must work on clusters without zones, so they alone put up with a missing label.
    let strict = !context.pod.spec.topology_spread_constraints.is_empty() || context.args.default_constraints.is_some();
    let takes_part = |node: &NodeInfo| !strict || has_all_keys(&rules, node);
    let mut crowding: Vec<Option<f64>> = nodes.iter().map(|node| takes_part(node).then_some(0.0)).collect();

    for rule in &rules {
        let by_node = rule.topology_key == HOSTNAME_LABEL;
        let domain_of = |node| domain_for_scoring(node, rule);
        let mut counts = HashMap::<&str, i32>::default();
        for node in
            counted(context, rule).filter(|node| by_node || (takes_part(node) && policies_include(context, rule, node)))
        {
            *counts.entry(domain_of(node)).or_default() += 1;
        }
        let scored = nodes.iter().zip(&crowding).filter(|(_, sum)| sum.is_some());
        let domains = if by_node {
            scored.count()
        } else {
            scored.map(|(node, _)| domain_of(node)).collect::<HashSet<_>>().len()
        };
        let weight = ((domains + 2) as f64).ln();
        for (node, sum) in nodes.iter().zip(&mut crowding) {
            if let Some(sum) = sum.as_mut().filter(|_| node.labels().has(&rule.topology_key)) {
                *sum += f64::from(counts.get(domain_of(node)).copied().unwrap_or(0)) * weight
                    + (f64::from(rule.max_skew) - 1.0);
            }
        }
    }

    let raw = crowding.into_iter().map(|sum| sum.map(|sum| sum.round() as i64)).collect_vec();
    let (min, max) = raw.iter().flatten().copied().minmax().into_option().unwrap_or_default();
    let normalize = |raw: i64| if max <= 0 { MAX_SCORE } else { MAX_SCORE * (max + min - raw) / max };
    Some(raw.into_iter().map(|raw| raw.map_or(0, normalize)).collect())
}

fn domain_for_scoring<'n>(node: &'n NodeInfo, rule: &SpreadConstraint) -> &'n str {
    if rule.topology_key == HOSTNAME_LABEL {
        node.name()
    } else {
        node.labels().get(&rule.topology_key).map_or("", Text::as_str)
    }
}
