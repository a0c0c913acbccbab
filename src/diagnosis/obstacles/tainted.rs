//! The nodes that the pod could use are reserved for other pods.

use super::rule::{ObstacleRule, Telling};
use crate::addons::{Virtual, is_accelerator, pool_of};
use crate::cluster::{Cluster, NodeInfo};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::closed;
use crate::diagnosis::phrases::node_state::most_telling;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::Reason;
use crate::fixes::remedies::Untaint;
use crate::fixes::{Blocker, Candidate, Case, FilterFailure, Impact, NextStep, Standing, blocker};
use crate::model::{NodeSelector, Operator, PodSpec, Taint, Toleration};
use crate::simulation::Edit;
use crate::words::Wording;

entries! {
    UNTOLERATED = "taint-untolerated",
        "They are reserved for other pods by a taint",
        "Tolerate the taint if the pod is meant for those nodes, or else add a node that doesn't have it";
    CONTROL_PLANE = "control-plane-only",
        "Only control plane nodes are left to it",
        "Join a worker node, or on a cluster of one node take the control plane's taint off";
    PLATFORM = "platform-taint",
        "They are tainted for their operating system or architecture",
        "If the image is built for that platform, select it and tolerate the taint. Else add a node of the image's \
         platform";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tainted(&'static Entry);

impl Rule for Tainted {
    fn entry(&self) -> &'static Entry {
        self.0
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let step = self.0.step(inquiry.describe(), &[]);
        vec![if *self.0 == PLATFORM { step.standing(Standing::Among(Impact::Provision)) } else { step }]
    }
}

impl ObstacleRule for Tainted {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let lead = most_telling(&scene.groups).filter(|_| scene.stage == Stage::Closed)?;
        Some(Self(match &lead.reason {
            Reason::Taint(taint) if taint.marks_control_plane() => &CONTROL_PLANE,
            Reason::Taint(taint) if taint.platform().is_some() => &PLATFORM,
            _ => &UNTOLERATED,
        }))
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts)
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Blocker::Taint(taint) = *failure.blocker else { return Vec::new() };
        let case = failure.case;

        let tolerate = |impact| case.edit(impact, Edit::Tolerate(vec![Toleration::of(taint)]));
        if taint.marks_control_plane() && !case.pod.spec.tolerations.iter().any(|own| own.nearly_tolerates(taint)) {
            // A cluster of one node is meant to run everything there.
            let untaint = Untaint { node: failure.node.name().clone(), taint: taint.clone() };
            let is_alone = case.cluster.nodes().len() == 1;
            return vec![if is_alone {
                Candidate::new(Impact::Concession, untaint)
            } else {
                tolerate(Impact::LastResort)
            }];
        }
        let spec = &case.pod.spec;
        let is_meant_for_it = spec.tolerations.iter().any(|own| own.nearly_tolerates(taint))
            || spec.node_selector.iter().any(|(_, value)| *value == taint.value && !value.is_empty())
            || selects_its_sort(spec, taint)
            || spec
                .all_containers()
                .flat_map(|container| container.resources.requests.keys())
                .any(|resource| *resource == taint.key || (is_accelerator(resource) && is_accelerator(&taint.key)));
        if Virtual::of_taint(taint) == Some(Virtual::Fargate) {
            return Vec::new();
        }
        let is_reserved = is_reserved(failure.node, taint);
        if !is_meant_for_it && (is_reserved || has_nodes_of_its_own(case)) {
            return Vec::new();
        }
        let impact = if is_meant_for_it { Impact::Correction } else { Impact::Concession };
        let untaint = (!is_reserved && !is_on_whole_pool(case.cluster, failure.node, taint))
            .then(|| Untaint { node: failure.node.name().clone(), taint: taint.clone() });
        [tolerate(impact)]
            .into_iter()
            .chain(untaint.map(|untaint| Candidate::new(Impact::Disruptive, untaint)))
            .collect()
    }
}

/// Whether the pod asks for the platform, or the virtual node, that the taint marks.
fn selects_its_sort(spec: &PodSpec, taint: &Taint) -> bool {
    let label = taint.platform().or_else(|| Virtual::of_taint(taint).map(|sort| sort.label().0));
    let rules = spec.affinity.node.required.iter().flat_map(NodeSelector::expressions);
    let required = rules.filter(|rule| rule.operator == Operator::In);
    spec.node_selector.keys().chain(required.map(|rule| &rule.key)).any(|key| Some(key.as_str()) == label)
}

/// Nobody wants other pods on a node that has costly devices, is of another platform, or keeps the cluster going.
fn is_reserved(node: &NodeInfo, taint: &Taint) -> bool {
    let has_device = node.allocatable.iter().any(|(resource, amount)| amount > 0 && is_accelerator(resource.name()));
    let is_unlike = taint.platform().is_some() || Virtual::of_taint(taint).is_some();
    has_device
        || is_unlike
        || is_accelerator(&taint.key)
        || is_accelerator(&taint.value)
        || taint.key == "CriticalAddonsOnly"
}

/// Whether there are nodes for it that are merely full, so that the tainted ones are meant for others.
fn has_nodes_of_its_own(case: &Case<'_>) -> bool {
    let mut classes = case.evaluation.classes().iter();
    classes.any(|class| class.rejections.iter().all(|rejection| blocker(&rejection.reason) == Blocker::Room))
}

/// Then the pool sets it, and the next node has it again.
fn is_on_whole_pool(cluster: &Cluster, node: &NodeInfo, taint: &Taint) -> bool {
    let Some(pool) = pool_of(&node.node) else { return false };
    let mut members = cluster.objects().nodes.iter().filter(|other| pool_of(other).as_ref() == Some(&pool));
    members.all(|member| member.spec.taints.iter().any(|own| own.key == taint.key))
}
