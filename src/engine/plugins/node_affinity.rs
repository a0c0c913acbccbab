//! `NodeAffinity`: the node selector and node affinity.

use std::collections::BTreeSet;

use super::scoring::relative_to_largest;
use crate::cluster::{NodeClass, NodeInfo};
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Scoring, Topic, reads_nothing_else};
use crate::engine::filter::{PerNodeClass, Prepared, Reject, intersection};
use crate::engine::reason::{Origin, Reason};
use crate::engine::view::NodeView;
use crate::model::{Kind, NAME_FIELD, Node, NodeSelector, NodeTerm, Operator, Requirement, RequirementCheck, Text};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Optional,
        scope: FilterScope::Node,
        topic: Topic::Labels,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node],
        phrases: &["node affinity", "satisfy plugin", "prefilter result", "terms conflict"],
    }),
    score: Some(Scoring { score, title: "LABELS" }),
    weight: 2,
    ..Descriptor::BLANK
};

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let spec = &context.pod.spec;
    let own = spec.affinity.node.required.as_ref();
    let added = context.args.added_affinity.required.as_ref();
    if spec.node_selector.is_empty() && own.is_none() && added.is_none() {
        return Prepared::Skip;
    }
    let names = own.and_then(named_nodes);
    if names.as_ref().is_some_and(BTreeSet::is_empty) {
        return Prepared::Reject(Reason::NamesConflict);
    }
    let pairs: Vec<Requirement> = spec.node_selector.requirements().collect();
    let agrees =
        move |node_class: &NodeClass| node_class.agrees_on_selection(spec) && node_class.agrees_on_terms(added);
    let check = move |node: NodeView<'_>, reject: Reject<'_>| {
        check_terms(added, Origin::Profile, &node.node, reject);
        reject_unmet(
            pairs.iter().map(|rule| RequirementCheck::of_label(rule, &node.node)),
            Origin::NodeSelector,
            reject,
        );
        check_terms(own, Origin::Affinity, &node.node, reject);
    };
    Prepared::narrowed(names, PerNodeClass(agrees, check))
}

/// Reports the unmet requirements of the term that comes nearest.
fn check_terms(selector: Option<&NodeSelector>, origin: Origin, node: &Node, reject: Reject<'_>) {
    let Some(selector) = selector else { return };
    let usable = selector.terms.iter().filter(|term| !term.is_empty());
    match usable.min_by_key(|term| term.checks(node).filter(|check| !check.met).count()) {
        Some(nearest) => reject_unmet(nearest.checks(node), origin, reject),
        None => reject(Reason::NoTerms(origin)),
    }
}

fn reject_unmet<'c>(checks: impl Iterator<Item = RequirementCheck<'c>>, origin: Origin, reject: Reject<'_>) {
    for check in checks.filter(|check| !check.met) {
        reject(Reason::Label { origin, rule: check.rule.clone(), found: check.found.cloned() });
    }
}

/// The only nodes that can match, if every term names some.
fn named_nodes(selector: &NodeSelector) -> Option<BTreeSet<Text>> {
    let of_term = |term: &NodeTerm| {
        let naming = term.match_fields.iter().filter(|rule| rule.key == NAME_FIELD && rule.operator == Operator::In);
        intersection(naming.map(|rule| rule.values.iter().cloned().collect()))
    };
    let sets: Vec<_> = selector.terms.iter().map(of_term).collect::<Option<_>>()?;
    (!sets.is_empty()).then(|| sets.into_iter().flatten().collect())
}

/// Every hard requirement on a node's labels, grouped as written: each group is one term, or the whole node selector.
pub fn node_checks(context: &Context<'_>) -> Vec<(Origin, NodeTerm)> {
    let spec = &context.pod.spec;
    let pairs = NodeTerm { match_expressions: spec.node_selector.requirements().collect(), match_fields: Vec::new() };
    let terms = |origin, selector: &Option<NodeSelector>| {
        selector.iter().flat_map(|selector| &selector.terms).map(|term| (origin, term.clone())).collect::<Vec<_>>()
    };
    let selector = (!pairs.is_empty()).then_some((Origin::NodeSelector, pairs));
    let affinities =
        [(Origin::Affinity, &spec.affinity.node.required), (Origin::Profile, &context.args.added_affinity.required)];
    selector.into_iter().chain(affinities.into_iter().flat_map(|(origin, selector)| terms(origin, selector))).collect()
}

fn score(context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let preferences = || context.pod.spec.affinity.node.preferred.iter().chain(&context.args.added_affinity.preferred);
    preferences().next()?;
    let weight = |node: &&NodeInfo| {
        preferences().filter(|term| term.preference.matches(&node.node)).map(|term| i64::from(term.weight)).sum()
    };
    Some(relative_to_largest(nodes.iter().map(weight).collect()))
}
