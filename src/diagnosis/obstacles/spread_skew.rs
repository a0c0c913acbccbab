//! A spread constraint allows only domains whose nodes the pod can't use.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::cluster::NodeInfo;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::node_state::{most_telling, short_state};
use crate::diagnosis::phrases::{PinnedDisk, scope};
use crate::diagnosis::rejected::{Group, groups};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::{Reason, SpreadCounts};
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::model::{InclusionPolicy, TEMPLATE_HASH_LABEL, Text, WhenUnsatisfiable};
use crate::simulation::{Edit, SpreadSetting};
use crate::words::{self, Wording, count, domain};

entries! {
    SPREAD_SKEW = "spread-skew",
        "A spread constraint allows only domains whose nodes it can't use",
        "Add or reopen a node in a domain that the spread allows, or loosen the constraint";
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpreadSkew {
    counts: Arc<SpreadCounts>,
    /// The domains that may take the pod.
    allowed: Vec<Text>,
    /// Why their nodes can't.
    closed: Vec<Group>,
}

impl Rule for SpreadSkew {
    fn entry(&self) -> &'static Entry {
        &SPREAD_SKEW
    }
}

impl ObstacleRule for SpreadSkew {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Skew { counts, .. } = scene.reason()? else { return None };
        let has_place =
            |domain: &Text| counts.domains.contains(domain) && counts.allows(counts.count(domain), counts.min());
        let allowed = counts.domains.listed.iter().filter(|domain| has_place(domain)).sorted().cloned().collect();
        let inside =
            scene.all.iter().filter(|judged| judged.label(&counts.constraint.topology_key).is_some_and(has_place));
        // Nodes that the pod doesn't even select only matter if the domain has no others.
        let closed = inside.max_set_by_key(|judged| judged.first_stage() > Some(Stage::Labels));
        Some(Self { counts: counts.clone(), allowed, closed: groups(closed) })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { counts, allowed, closed } = self;
        let rule = &counts.constraint;
        let start = scope::spread_so_far(counts);
        let unit = domain(&rule.topology_key);
        let Some(lead) = most_telling(closed) else { return nowhere(counts) };
        let places = words::some(allowed, 2);
        let headline = match (short_state(&lead.reason), PinnedDisk::of(&lead.reason)) {
            (Some(state), _) => format!("spread allows only {places}: {state}"),
            (_, Some(_)) => format!("its spread rules out its disk's {unit}"),
            _ => format!("spread allows only {places}, which it can't use"),
        };
        let is_closed_by = |stage| closed.iter().any(|group| Stage::of(&group.reason) == stage);
        let policy = if is_closed_by(Stage::Closed) && !rule.honors_taints() {
            Some("Such nodes still count, because nodeTaintsPolicy defaults to Ignore.")
        } else {
            (is_closed_by(Stage::Labels) && !rule.honors_affinity())
                .then_some("Such nodes still count, because nodeAffinityPolicy is Ignore.")
        };
        let others = counts.iter().map(|(_, count)| count).filter(|count| !counts.allows(*count, counts.min()));
        let skew = others.min().map_or(0, |count| count + counts.own - counts.min());
        let there = scope::groups(closed);
        Wording::new(
        headline,
        format!(
            "{start}, so only {places} may take the pod: any other {unit} makes the skew {skew} or more. There, {there}."
        ),
    )
    .then_some(policy)
    }

    fn extent(&self) -> Extent {
        Extent::LastAndClosedNodes
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::Skew { counts, count, min, .. } = failure.reason() else { return Vec::new() };
        let case = failure.case;
        // How far the node's domain is ahead of the emptiest.
        let lead = count - min;
        let rule = &counts.constraint;
        let relax = |impact, setting| case.edit(impact, Edit::Spread(rule.topology_key.clone(), vec![setting]));
        let mut all = Vec::new();
        if counts.lacks_domains() {
            all.push(relax(
                Impact::Tighter,
                SpreadSetting::MinDomains(counts.domain_count().max(1).try_into().unwrap_or(1)),
            ));
        }
        let is_closed =
            |node: &Arc<NodeInfo>| {
                node.node.spec.taints.iter().any(|taint| {
                    taint.repels() && !taint.is_tolerated(&case.pod.spec.tolerations, case.cluster.features())
                })
            };
        if !rule.honors_taints() && case.cluster.nodes().iter().any(is_closed) {
            all.push(relax(Impact::Brief, SpreadSetting::Taints(InclusionPolicy::Honor)));
        }
        if case.is_rolling() && rule.match_label_keys.is_empty() {
            all.push(relax(Impact::Routine, SpreadSetting::MatchLabelKey(TEMPLATE_HASH_LABEL.into())).tempting());
        }
        // The change starts a rollout, whose extra pod needs a place too.
        let waiting = i64::try_from(case.waiting.len()).unwrap_or(1);
        let skews = [lead + 1, lead + 2, lead + waiting]
            .into_iter()
            .sorted()
            .dedup()
            .filter_map(|skew| i32::try_from(skew).ok());
        all.extend(skews.map(|skew| relax(Impact::Tighter, SpreadSetting::MaxSkew(skew))));
        all.push(relax(Impact::Concession, SpreadSetting::When(WhenUnsatisfiable::ScheduleAnyway)));
        all
    }
}

fn nowhere(counts: &SpreadCounts) -> Wording {
    let rule = &counts.constraint;
    let start = scope::spread_so_far(counts);
    let unit = domain(&rule.topology_key);
    let found = counts.domain_count();
    match rule.min_domains.filter(|_| counts.lacks_domains()) {
        Some(least) => Wording::new(
            format!("spread needs {least} {unit}s (minDomains), has {found}"),
            format!(
                "{start}. With minDomains {least} and only {}, skew is measured from zero, so no {unit} may hold more \
                 than {}.",
                count(found, unit),
                rule.max_skew
            ),
        ),
        None => Wording::new(
            format!("its spread allows no {unit}"),
            format!("{start}, and one more pod anywhere would exceed the skew."),
        ),
    }
}
