//! Why no node has the labels that a pod asks for.

use itertools::Itertools;

use crate::cluster::{Cluster, NodeClass, NodeInfo, NodeSet};
use crate::engine::{Context, Origin, Reason, node_checks};
use crate::model::{NodeTerm, Requirement};

/// One demand that a pod makes of its node.
#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    /// Any one of these terms.
    Labels(Origin, Vec<NodeTerm>),
    /// What the reason says that other nodes lack, such as being in a volume's zone.
    Avoiding(Reason),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LabelFault {
    /// No node meets this one requirement.
    Unmet(Origin, Requirement),
    /// Each holds on some nodes, but on none together.
    Apart(Vec<(Clause, NodeSet)>),
}

pub fn clause(context: &Context<'_>, origin: Origin) -> Clause {
    Clause::Labels(
        origin,
        node_checks(context).into_iter().filter(|(of, _)| *of == origin).map(|(_, term)| term).collect(),
    )
}

fn matching(cluster: &Cluster, terms: &[NodeTerm]) -> NodeSet {
    let agrees = |node_class: &NodeClass| terms.iter().all(|term| node_class.agrees_on_term(term));
    cluster.nodes_where(agrees, |node| terms.iter().any(|term| term.matches(&node.node))).map(NodeInfo::name).collect()
}

pub fn label_fault(context: &Context<'_>) -> Option<LabelFault> {
    let cluster = context.cluster;
    let mut clauses = Vec::new();
    for (origin, terms) in &node_checks(context).into_iter().chunk_by(|(origin, _)| *origin) {
        let terms = terms.map(|(_, term)| term).collect_vec();
        let nodes = matching(cluster, &terms);
        if nodes.count == 0 {
            return terms.iter().find_map(|term| unmatched_term(cluster, origin, term));
        }
        clauses.push((Clause::Labels(origin, terms), nodes));
    }
    (clauses.len() > 1).then_some(LabelFault::Apart(clauses))
}

/// Either one of the term's requirements holds nowhere, or they only hold on different nodes.
fn unmatched_term(cluster: &Cluster, origin: Origin, term: &NodeTerm) -> Option<LabelFault> {
    let labels = term
        .match_expressions
        .iter()
        .map(|rule| (rule, NodeTerm { match_expressions: vec![rule.clone()], ..NodeTerm::default() }));
    let fields = term
        .match_fields
        .iter()
        .map(|rule| (rule, NodeTerm { match_fields: vec![rule.clone()], ..NodeTerm::default() }));
    let mut clauses = Vec::new();
    for (rule, alone) in labels.chain(fields) {
        let nodes = matching(cluster, std::slice::from_ref(&alone));
        if nodes.count > 0 {
            clauses.push((Clause::Labels(origin, vec![alone]), nodes));
            continue;
        }
        return Some(LabelFault::Unmet(origin, rule.clone()));
    }
    // A requirement that every node meets is no party to the contradiction.
    clauses.retain(|(_, nodes)| nodes.count < cluster.nodes().len());
    (clauses.len() > 1).then_some(LabelFault::Apart(clauses))
}
