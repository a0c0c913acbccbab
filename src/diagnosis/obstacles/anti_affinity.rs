//! Anti-affinity, the pod's own or that of the pods in its way.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::scope;
use crate::diagnosis::reasons::selection;
use crate::diagnosis::rejected::{Group, distinct};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::{Likeness, Stage};
use crate::engine::{Context, Reason};
use crate::fixes::proposers::room;
use crate::fixes::remedies::EditTemplate;
use crate::fixes::{Blocker, Candidate, Case, FilterFailure, Impact, both_ways};
use crate::model::{HOSTNAME_LABEL, LabelSelector, OnChange, Pod, PodTerm, TEMPLATE_HASH_LABEL, Text, WorkloadId};
use crate::simulation::{Edit, LabelChange, Relation, TermChange};
use crate::words::{self, Wording, agree, capitalised, count, domain};

entries! {
    ANTI_AFFINITY = "anti-affinity",
        "Its own anti-affinity, or that of other pods, keeps it away",
        "Add a node or a zone that has none of the pods it must avoid, or make the rule a preference";
}

const MAX_NAMED_PODS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct AntiAffinity {
    by: WorkloadId,
    own_workload: bool,
    /// How many the first group's nodes lie in.
    domains: usize,
    /// The first few pods that close them.
    pods: Vec<Text>,
}

impl Rule for AntiAffinity {
    fn entry(&self) -> &'static Entry {
        &ANTI_AFFINITY
    }
}

impl ObstacleRule for AntiAffinity {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Context { cluster, pod, .. } = *scene.context;
        let first = scene.reason_at(Stage::AntiAffinity)?;
        let by = cluster.workload_of(first.blocking_pod()?);
        let alike = distinct(&scene.last).filter_map(|judged| match judged.at(Stage::AntiAffinity).next()? {
            reason @ (Reason::Avoids { domain, other, .. } | Reason::RepelledBy { domain, other, .. }) => {
                (Likeness::of(reason) == Likeness::of(first)).then_some((domain, other))
            }
            _ => None,
        });
        let closed = alike.unique_by(|(domain, _)| *domain).collect_vec();
        Some(Self {
            own_workload: by == cluster.workload_of(pod),
            by,
            domains: closed.len(),
            pods: closed.iter().take(MAX_NAMED_PODS).map(|(_, other)| other.name().clone()).collect(),
        })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let Self { ref by, own_workload, domains, ref pods } = *self;
        let Some((
            Group { reason: reason @ (Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. }), .. },
            others,
        )) = telling.groups.split_first()
        else {
            return Wording::plain("anti-affinity rules out every node");
        };
        let selector = selection(term);
        let unit = domain(&term.topology_key);
        let each = match (domains, others) {
            (1, []) => format!("the only {unit} it can use has"),
            (_, []) => format!("each of the {} it can use has", count(domains, unit)),
            _ => format!("{} that it could use {}", count(domains, unit), agree(domains, "has", "have")),
        };
        let examples =
            if pods.len() == domains { words::list(pods) } else { format!("such as {}", words::list(pods.first())) };
        let wording = match reason {
            _ if own_workload => Wording::new(
                match domains {
                    1 => format!("one replica per {unit}, and only one {unit}"),
                    2 => format!("one replica per {unit}, and both have one"),
                    _ => format!("one replica per {unit}, and all {domains} have one"),
                },
                format!(
                    "Required anti-affinity to {selector} allows one such pod per {unit}, and {each} a replica already."
                ),
            ),
            Reason::Avoids { .. } => Wording::new(
                format!("its anti-affinity to {} leaves no {unit}", by.local_name()),
                format!(
                    "Its anti-affinity keeps it off any {unit} with a pod that has {selector}, and {each} one ({examples})."
                ),
            ),
            _ => Wording::new(
                format!("repelled by the anti-affinity of {}", by.local_name()),
                format!(
                    "The rule to blame is in {} {}: it allows no other pod with {selector} on the same {unit}, and this \
                 pod matches that. {} one of its pods ({examples}).",
                    by.kind,
                    by.key,
                    capitalised(&each),
                ),
            ),
        };
        wording.then_some((!others.is_empty()).then(|| format!("Besides, {}.", scope::groups(others))))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        if *failure.blocker != Blocker::AntiAffinity {
            return Vec::new();
        }
        let FilterFailure { case, node, ref reasons, .. } = *failure;
        let others =
            reasons.iter().filter_map(|reason| reason.blocking_pod()).unique_by(|other| &other.key).collect_vec();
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

fn stop_repelling(case: &Case<'_>, term: &PodTerm, other: &Arc<Pod>) -> Vec<Candidate> {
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
        Candidate::new(
            Impact::Concession,
            EditTemplate::new(case.cluster, other, vec![Edit::Neighbours(Relation::AntiAffinity, change)]),
        )
    };
    let narrower =
        distinction(other, case.pod, case).filter(|_| term.selects(&other.labels)).unwrap_or(TermChange::Soften);
    let has_template = case.cluster.workload(&culprit).is_some() && case.cluster.on_change(&culprit) == OnChange::Rolls;
    relabel.take(1).chain(has_template.then(|| change(narrower))).collect()
}
