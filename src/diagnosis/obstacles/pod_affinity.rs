//! The pod must be near other pods, and can't be.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{ObstacleRule, Telling};
use crate::cluster::NodeSet;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::reasons::selection;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{Context, Reason, term_matches};
use crate::fixes::{Candidate, FilterFailure, Impact, NextStep, Standing};
use crate::model::{HOSTNAME_LABEL, LabelSelector, Operator, Pod, PodTerm, Text, ZONE_LABEL};
use crate::simulation::{Edit, Relation, TermChange, nearest};
use crate::words::{Wording, domain, nodes};

entries! {
    OTHER_NAMESPACE = "pod-affinity-other-namespace",
        "The pods that it must be near run in a namespace that its term leaves out",
        "Add {namespace|their namespace} to the namespaces of the pod affinity term, or give the term a \
         namespaceSelector";
    UNMET = "pod-affinity-unmet",
        "It must be near other pods, and can't be",
        "Start the pods that it must be near, make room beside them, or correct the term";
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodAffinityUnmet {
    term: Arc<PodTerm>,
    /// Where such pods run.
    matching: NodeSet,
    /// If no pod counts: one that has the labels, but is unplaced or in a namespace that the term leaves out.
    nearly: Option<Arc<Pod>>,
}

impl PodAffinityUnmet {
    /// The namespace in which such pods run, if the term leaves it out.
    fn elsewhere(&self) -> Option<&Text> {
        self.nearly.as_ref().filter(|other| other.node.is_some()).map(|other| other.namespace())
    }
}

impl Rule for PodAffinityUnmet {
    fn entry(&self) -> &'static Entry {
        if self.elsewhere().is_some() { &OTHER_NAMESPACE } else { &UNMET }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        vec![match self.elsewhere() {
            Some(namespace) => {
                OTHER_NAMESPACE.step(inquiry.describe(), &[("namespace", namespace)]).standing(Standing::First)
            }
            None => UNMET.step(inquiry.describe(), &[]),
        }]
    }

    fn lead(&self) -> Option<Lead> {
        self.nearly
            .as_ref()
            .filter(|other| other.node.is_none())
            .map(|other| Lead::Pod(other.key.clone(), "that pod's workload"))
    }
}

impl ObstacleRule for PodAffinityUnmet {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::NoNeighbour { term, .. } = scene.reason()? else { return None };
        let Context { cluster, pod, .. } = *scene.context;

        let labelled = || {
            let searches = cluster.placed().namespaces().cartesian_product(&term.label_selector);
            searches.flat_map(|(namespace, selector)| cluster.placed().selected(namespace, selector))
        };
        let counts = |other: &Pod| term_matches(cluster, term, pod.namespace(), other);
        let hosts = labelled().filter(|other| counts(other)).filter_map(|other| other.node.as_ref());
        let matching: NodeSet = hosts.unique().collect();
        let nearly = (matching.count == 0).then(|| {
            let unplaced =
                cluster.waiting_pods().find(|other| other.node.is_none() && other.key != pod.key && counts(other));
            unplaced.or_else(|| labelled().min_by_key(|other| &other.key)).cloned()
        });
        Some(Self { term: term.clone(), matching, nearly: nearly.flatten() })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { term, matching, nearly } = self;
        if term.label_selector.is_none() {
            return Wording::plain("its pod affinity has no labelSelector")
                .then("Such a term matches no pod, so no node.");
        }
        let wanted = selection(term);
        let unit = domain(&term.topology_key);
        let rule = format!("Its pod affinity requires a pod with {wanted} on the same {unit}");
        if matching.count > 0 {
            return Wording::new(
                format!("can't get near a pod with {wanted}"),
                format!(
                    "{rule}. Such pods run only on {}, and it can use no node that counts as near them.",
                    nodes(matching)
                ),
            );
        }
        let is_local = term.namespaces.is_empty() && term.namespace_selector.is_none();
        let searched = if is_local { "its own namespace" } else { "the namespaces that it names" };
        match nearly {
            Some(other) if other.node.is_none() => Wording::new(
                format!("waits for {}, which is Pending too", other.name()),
                format!("{rule}. {} is such a pod, but has no node yet itself.", other.key),
            ),
            Some(other) => Wording::new(
                "its pod affinity looks in the wrong namespace",
                format!("{rule}, and only looks in {searched}. Such pods run elsewhere, as {} does.", other.key),
            ),
            None => Wording::new(
                format!("no pod with {wanted} to run beside"),
                format!("{rule}, but no such pod is placed in {searched}."),
            ),
        }
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::NoNeighbour { term, .. } = failure.reason() else { return Vec::new() };
        let case = failure.case;
        let change = |impact, change| case.edit(impact, Edit::Neighbours(Relation::Affinity, change));
        let mut all = Vec::new();
        let placed = || case.cluster.placed().selected(case.pod.namespace(), &LabelSelector::default());
        if placed().any(|other| term.selects(&other.labels)) {
            if term.topology_key == HOSTNAME_LABEL {
                all.push(change(Impact::Tighter, TermChange::Over(ZONE_LABEL.into())));
            }
        } else {
            for rule in term
                .label_selector
                .iter()
                .flat_map(LabelSelector::requirements)
                .filter(|rule| rule.operator == Operator::In)
            {
                let values = placed().filter_map(|other| other.labels.get(&rule.key)).map(Text::as_str).dedup();
                let meant =
                    rule.values.first().and_then(|wanted| nearest(wanted, values).filter(|meant| wanted != meant));
                all.extend(
                    meant.map(|meant| change(Impact::Correction, TermChange::Match(rule.key.clone(), meant.into()))),
                );
            }
        }
        all.push(change(Impact::Concession, TermChange::Soften));
        all
    }
}
