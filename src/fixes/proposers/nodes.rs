//! Candidates that bring in new nodes.

use std::sync::Arc;

use crate::addons::{is_autoscaled, is_transient};
use crate::engine::Reason;
use crate::fixes::blockers::NearMiss;
use crate::fixes::candidate::Candidate;
use crate::fixes::case::Case;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::{AddNodes, RestoreNode};
use crate::model::{ControllerType, HOSTNAME_LABEL, Operator, PersistentVolume, Resource, Text};

/// The first value that the volume asks for under a key of which `is_key` holds.
fn pinned_to(volume: &PersistentVolume, is_key: impl Fn(&str) -> bool) -> Option<&Text> {
    let rules = volume.spec.node_affinity.required.as_ref()?.expressions();
    rules.filter(|rule| rule.operator == Operator::In && is_key(&rule.key)).find_map(|rule| rule.values.first())
}

/// A new node like one that would do if it were empty, larger or elsewhere. The search works out how many.
fn addition(case: &Case<'_>, index: usize) -> Option<Candidate> {
    let model = case.node(index);
    let mut zone = None;
    let mut larger = Vec::new();
    let mut worker = false;
    for reason in case.reasons(index) {
        match reason {
            Reason::Short { resource, request, allocatable, .. } => {
                let agents = model.pod_infos().iter().filter(|pod_info| pod_info.pod.is_tied_to_node());
                let needed =
                    agents.fold(*request, |sum, agent| sum.saturating_add(agent.resources.requests.get(resource)));
                if needed > *allocatable {
                    larger.push((resource.clone(), needed));
                }
            }
            Reason::Taint(taint) if taint.marks_control_plane() => worker = true,
            Reason::Taint(taint) if is_transient(taint) => {}
            Reason::VolumeElsewhere { volume, .. } => match pinned_to(volume, |key| key == HOSTNAME_LABEL) {
                Some(host)
                    if case.cluster.nodes().iter().any(|node| volume.reaches(node.labels()))
                        || case.cluster.node(host).is_some() =>
                {
                    return None;
                }
                Some(host) => {
                    return Some(Candidate::new(
                        Impact::Provision,
                        RestoreNode { name: host.clone(), like: model.name().clone() },
                    ));
                }
                None => zone = Some(pinned_to(volume, |key| key.ends_with("zone"))?.clone()),
            },
            Reason::VolumeInOtherZone { zones, .. } => zone = zones.split("__").next().map(Text::new),
            Reason::Label { rule, .. } if rule.key.ends_with("zone") && rule.operator == Operator::In => {
                zone = rule.values.first().cloned();
            }
            Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. } if term.topology_key == HOSTNAME_LABEL => {}
            Reason::Skew { counts, .. } if counts.constraint.topology_key == HOSTNAME_LABEL => {}
            Reason::Cordoned | Reason::PortTaken { .. } | Reason::VolumeLimit { .. } => {}
            _ => return None,
        }
    }
    // A request far beyond any node is a slip, not a call for a machine that nobody sells.
    let is_plausible =
        |(resource, needed): &(Resource, i64)| resource.is_extended() || *needed / 4 <= model.allocatable.get(resource);
    let impact = if larger.is_empty() && !worker { Impact::Provision } else { Impact::Concession };
    let is_plausible = larger.iter().all(is_plausible);
    is_plausible.then(|| {
        Candidate::new(
            impact,
            AddNodes { count: 1, like: model.node.clone(), zone, needs_zone: needs_zone(case), larger, worker },
        )
    })
}

/// Whether any node is ruled out by where it is.
fn needs_zone(case: &Case<'_>) -> bool {
    let mut rejections = case.evaluation.classes().iter().flat_map(|class| class.rejections.iter());
    rejections.any(|rejection| match &rejection.reason {
        Reason::VolumeElsewhere { .. } | Reason::VolumeInOtherZone { .. } => true,
        Reason::Skew { counts, .. } => counts.constraint.topology_key != HOSTNAME_LABEL,
        Reason::Avoids { term, .. } | Reason::RepelledBy { term, .. } => term.topology_key != HOSTNAME_LABEL,
        Reason::Label { rule, .. } => rule.key.ends_with("zone"),
        _ => false,
    })
}

pub fn additions(case: &Case<'_>, groups: &[NearMiss<'_>]) -> Vec<Candidate> {
    let plain = |model: &Arc<_>| {
        let remedy = AddNodes {
            count: 1,
            like: Arc::clone(model),
            zone: None,
            needs_zone: true,
            larger: Vec::new(),
            worker: false,
        };
        Candidate::new(Impact::Provision, remedy).tempting()
    };
    if case.workload.controller_type() == ControllerType::DaemonSet {
        return groups.first().map(|group| plain(&case.node(group.nodes[0]).node)).into_iter().collect();
    }
    let is_far_fetched = |candidate: &Candidate| match candidate.only() {
        Some(AddNodes { zone, larger, worker, .. }) => (*worker, larger.len(), zone.is_some()),
        None => (false, 0, false),
    };
    // Nobody adds a node to a pool that an autoscaler sizes.
    let is_possible =
        |candidate: &Candidate| candidate.only::<AddNodes>().is_none_or(|own| !is_autoscaled(case.cluster, &own.like));
    let best =
        groups.iter().filter_map(|group| addition(case, group.nodes[0])).filter(is_possible).min_by_key(is_far_fetched);
    let is_elsewhere = |reason: &Reason| match reason {
        Reason::Skew { counts, .. } => counts.constraint.topology_key != HOSTNAME_LABEL,
        Reason::VolumeElsewhere { volume, .. } => pinned_to(volume, |key| key.ends_with("zone")).is_some(),
        _ => false,
    };
    let elsewhere = groups.iter().map(|group| group.nodes[0]).find(|index| case.reasons(*index).all(is_elsewhere));
    best.into_iter().chain(elsewhere.map(|index| plain(&case.node(index).node)).filter(is_possible)).collect()
}
