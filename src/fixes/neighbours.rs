//! Candidates for spread constraints, pod affinity and anti-affinity.

use std::sync::Arc;

use itertools::Itertools;

use super::candidates::{Candidate, Case, both_ways};
use super::remedy::{Impact, Remedy};
use super::{labels, room};
use crate::cluster::NodeInfo;
use crate::engine::{Reason, SpreadCounts};
use crate::model::{
    HOSTNAME_LABEL, InclusionPolicy, LabelSelector, Operator, Pod, PodTerm, TEMPLATE_HASH_LABEL, TemplateAccess, Text,
    WhenUnsatisfiable, ZONE_LABEL,
};
use crate::simulation::{Edit, LabelChange, Relation, SpreadSetting, TermChange, nearest};

fn spread(case: &Case<'_>, impact: Impact, key: &Text, setting: SpreadSetting) -> Candidate {
    case.edit(impact, Edit::Spread(key.clone(), vec![setting]))
}

/// For a node that lacks the topology key.
pub fn respread(case: &Case<'_>, node: &NodeInfo, key: &Text) -> Vec<Candidate> {
    let meant = labels::meant_key(node, key)
        .map(|meant| spread(case, Impact::Correction, key, SpreadSetting::TopologyKey(meant.clone())));
    meant
        .into_iter()
        .chain([spread(case, Impact::Concession, key, SpreadSetting::When(WhenUnsatisfiable::ScheduleAnyway))])
        .collect()
}

/// `lead` is how far the node's domain is ahead of the emptiest.
pub fn relax_spread(case: &Case<'_>, counts: &SpreadCounts, lead: i64) -> Vec<Candidate> {
    let rule = &counts.constraint;
    let relax = |impact, setting| spread(case, impact, &rule.topology_key, setting);
    let mut all = Vec::new();
    if counts.lacks_domains() {
        all.push(relax(
            Impact::Tighter,
            SpreadSetting::MinDomains(counts.domains.len().max(1).try_into().unwrap_or(1)),
        ));
    }
    let is_closed = |node: &Arc<NodeInfo>| {
        node.node
            .spec
            .taints
            .iter()
            .any(|taint| taint.repels() && !taint.is_tolerated(&case.pod.spec.tolerations, case.cluster.features()))
    };
    if !rule.honors_taints() && case.cluster.nodes().iter().any(is_closed) {
        all.push(relax(Impact::Brief, SpreadSetting::Taints(InclusionPolicy::Honor)));
    }
    if case.is_rolling() && rule.match_label_keys.is_empty() {
        all.push(relax(Impact::Routine, SpreadSetting::MatchLabelKey(TEMPLATE_HASH_LABEL.into())).tempting());
    }
    // The change starts a rollout, whose extra pod needs a place too.
    let waiting = i64::try_from(case.waiting.len()).unwrap_or(1);
    let skews =
        [lead + 1, lead + 2, lead + waiting].into_iter().sorted().dedup().filter_map(|skew| i32::try_from(skew).ok());
    all.extend(skews.map(|skew| relax(Impact::Tighter, SpreadSetting::MaxSkew(skew))));
    all.push(relax(Impact::Concession, SpreadSetting::When(WhenUnsatisfiable::ScheduleAnyway)));
    all
}

/// For a required pod affinity that nothing in the node's domain meets.
pub fn satisfy_affinity(case: &Case<'_>, term: &PodTerm) -> Vec<Candidate> {
    let change = |impact, change| case.edit(impact, Edit::Neighbours(Relation::Affinity, change));
    let mut all = Vec::new();
    let placed = || case.cluster.placed_pods(case.pod.namespace(), |_| true);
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
            let meant = rule.values.first().and_then(|wanted| nearest(wanted, values).filter(|meant| wanted != meant));
            all.extend(
                meant.map(|meant| change(Impact::Correction, TermChange::Match(rule.key.clone(), meant.into()))),
            );
        }
    }
    all.push(change(Impact::Concession, TermChange::Soften));
    all
}

/// For the anti-affinity on one node: the pod's own, that of others, or both.
pub fn relax_anti_affinity(case: &Case<'_>, node: &NodeInfo, reasons: &[&Reason]) -> Vec<Candidate> {
    let others = reasons.iter().filter_map(|reason| reason.blocking_pod()).unique_by(|other| &other.key).collect_vec();
    let ways = reasons.iter().filter_map(|reason| match reason {
        Reason::Avoids { term, other, .. } => Some(stop_avoiding(case, term, other)),
        // Its own rule, on its own older pods, goes with the same edit.
        Reason::RepelledBy { other, .. } if case.is_own(other) => None,
        Reason::RepelledBy { term, other, .. } => Some(stop_repelling(case, term, other)),
        _ => None,
    });
    let here = others.iter().all(|other| other.node.as_ref() == Some(node.name()));
    let moved = room::clear_away(case, node, &others).filter(|_| here);
    moved.into_iter().chain(ways.reduce(both_ways).unwrap_or_default()).collect()
}

/// A label that sets `own` apart from `other`, and that all of its replicas share.
fn distinction(own: &Pod, other: &Pod, case: &Case<'_>) -> Option<TermChange> {
    let controller = case.cluster.workload(&case.cluster.workload_of(own));
    let labels = controller.map_or(&own.labels, |controller| &controller.spec.template.metadata.labels);
    let (key, value) =
        labels.iter().find(|(key, value)| *key != TEMPLATE_HASH_LABEL && other.labels.get(key) != Some(value))?;
    Some(TermChange::Match(key.clone(), value.clone()))
}

fn stop_avoiding(case: &Case<'_>, term: &PodTerm, other: &Pod) -> Vec<Candidate> {
    let change = |impact, change| case.edit(impact, Edit::Neighbours(Relation::AntiAffinity, change));
    let mut all = Vec::new();
    if !case.is_own(other) && term.selects(&case.pod.labels) {
        all.extend(distinction(case.pod, other, case).map(|narrower| change(Impact::Tighter, narrower)));
    }
    if term.topology_key != HOSTNAME_LABEL {
        all.push(change(Impact::Tighter, TermChange::Over(HOSTNAME_LABEL.into())));
    }
    all.push(change(Impact::Concession, TermChange::Soften).tempting());
    all
}

fn stop_repelling(case: &Case<'_>, term: &PodTerm, other: &Pod) -> Vec<Candidate> {
    let keys = term.label_selector.iter().flat_map(LabelSelector::requirements).map(|rule| rule.key);
    let relabel = keys.filter_map(|key| {
        let value = format!("{}-{}", case.pod.labels.get(&key)?, case.workload.key.name);
        let value = if case.pod.labels.get(&key) == Some(&case.workload.key.name) {
            value.into()
        } else {
            case.workload.key.name.clone()
        };
        Some(case.edit(Impact::Tighter, Edit::Label(LabelChange::set(&key, &value))).tempting())
    });
    let culprit = case.cluster.workload_of(other);
    let change = |change| {
        Candidate::new(Impact::Concession, Remedy::edit(&culprit, Edit::Neighbours(Relation::AntiAffinity, change)))
    };
    let narrower =
        distinction(other, case.pod, case).filter(|_| term.selects(&other.labels)).unwrap_or(TermChange::Soften);
    let has_template =
        case.cluster.workload(&culprit).is_some() && matches!(culprit.kind.template_access(), TemplateAccess::Patch(_));
    relabel.take(1).chain(has_template.then(|| change(narrower))).collect()
}
