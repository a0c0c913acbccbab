//! Candidates for claims that have no volume, or one that is out of reach.

use std::sync::Arc;

use itertools::Itertools;

use super::candidates::{Candidate, Case, retry};
use super::remedy::{Impact, Remedy};
use crate::engine::{PvcFault, Reason};
use crate::model::{BindingMode, Pvc, Quantity, Text};
use crate::simulation::{Edit, default_class, nearest};

/// Nothing says how large a missing claim was meant to be.
const PLACEHOLDER_SIZE: Quantity = Quantity::from_units(1 << 30);

pub fn mend(case: &Case<'_>, reason: &Reason) -> Vec<Candidate> {
    let find = |name| case.cluster.objects().pvcs.get(&case.pod.key.sibling(name));
    match reason {
        Reason::Pvc { claim, fault: PvcFault::Missing } => missing(case, claim),
        Reason::Pvc { claim, fault: PvcFault::Unbound }
        | Reason::NoVolume { claim, .. }
        | Reason::NoStorage { claim, .. } => find(claim).map(|claim| unbound(case, claim)).unwrap_or_default(),
        Reason::VolumeElsewhere { volume, .. }
            if case.cluster.nodes().iter().any(|node| volume.reaches(node.labels())) =>
        {
            Vec::new()
        }
        Reason::VolumeElsewhere { claim, .. }
        | Reason::VolumeGone { claim, .. }
        | Reason::Pvc { claim, fault: PvcFault::Lost { .. } | PvcFault::VolumeMissing { .. } } => {
            let just_the_pod = Candidate::new(Impact::Brief, retry(case.workload, case.waiting)).tempting();
            find(claim)
                .map(|claim| start_afresh(case, claim))
                .into_iter()
                .chain(case.pod.owner.as_ref().map(|_| just_the_pod))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn is_from_template(case: &Case<'_>, claim: &Text) -> bool {
    let mut templates = case.controller().into_iter().flat_map(|set| &set.spec.volume_claim_templates);
    templates.any(|template| *claim == format!("{}-{}", template.metadata.name, case.pod.name()).as_str())
}

/// The classes that would make a volume, the likeliest first. Only of those that wait for the pod is the zone certain.
fn usable_classes<'a>(case: &Case<'a>, wanted: Option<&Text>) -> Vec<&'a Text> {
    let classes = case
        .cluster
        .objects()
        .storage_classes
        .iter()
        .filter(|class| class.provisions() && Some(&class.metadata.name) != wanted);
    let classes = classes.min_set_by_key(|class| class.volume_binding_mode != BindingMode::WaitForFirstConsumer);
    let meant = wanted.and_then(|wanted| nearest(wanted, classes.iter().map(|class| class.metadata.name.as_str())));
    let likeliest =
        classes.iter().sorted_by_key(|class| (Some(class.metadata.name.as_str()) != meant, !class.is_default()));
    likeliest.take(2).map(|class| &class.metadata.name).collect()
}

fn missing(case: &Case<'_>, name: &Text) -> Vec<Candidate> {
    if is_from_template(case, name) {
        return vec![Candidate::new(Impact::Routine, retry(case.workload, case.waiting))];
    }
    let unused = case
        .cluster
        .objects()
        .pvcs
        .in_namespace(case.pod.namespace())
        .filter(|claim| case.cluster.users_of(&claim.metadata.key()).is_empty());
    let meant = nearest(name, unused.map(|claim| claim.metadata.name.as_str()));
    let meant = meant.map(|to| case.edit(Impact::Correction, Edit::Pvc { from: name.clone(), to: to.into() }));
    let create = usable_classes(case, None).into_iter().take(1).map(|class| {
        Candidate::new(
            Impact::Tighter,
            Remedy::CreateClaim { claim: case.pod.key.sibling(name), size: PLACEHOLDER_SIZE, class: class.clone() },
        )
    });
    meant.into_iter().chain(create).collect()
}

fn unbound(case: &Case<'_>, claim: &Arc<Pvc>) -> Vec<Candidate> {
    let objects = case.cluster.objects();
    let released = objects.pvs.iter().filter(|volume| {
        volume.status.phase == "Released" && volume.class() == claim.class() && Some(volume.size()) >= claim.size()
    });
    let reuse = released.map(|volume| {
        let was_its_own = volume.spec.claim_ref.as_ref().is_some_and(|holder| holder.key() == claim.metadata.key());
        Candidate::new(
            if was_its_own { Impact::Routine } else { Impact::Disruptive },
            Remedy::ReuseVolume(volume.metadata.name.clone()),
        )
    });
    let mut all = reuse.min_by_key(|candidate| candidate.impact).into_iter().collect_vec();
    if !claim.spec.volume_name.is_empty() {
        return all;
    }

    let of_waiting = case.waiting.iter().flat_map(|pod| pod.claims()).unique().filter_map(|key| objects.pvcs.get(&key));
    let claims = of_waiting.filter(|other| !other.is_bound() && other.class() == claim.class()).cloned().collect_vec();
    let unknown = claim.class().filter(|name| objects.storage_classes.named(name).is_none());
    let is_classless = claim.spec.storage_class_name.is_none();
    for (rank, class) in usable_classes(case, claim.class()).into_iter().enumerate() {
        let impact =
            if rank == 0 && (is_classless || unknown.is_some()) { Impact::Routine } else { Impact::Concession };
        all.push(Candidate::new(impact, Remedy::ClaimClass { claims: claims.clone(), class: class.clone() }));
        if rank == 0 && is_classless && default_class(case.cluster).is_none() {
            all.push(Candidate::new(Impact::Brief, Remedy::DefaultClass(class.clone())));
        }
        let copy = unknown.filter(|_| rank == 0).map(|to| Remedy::CopyClass { from: class.clone(), to: to.clone() });
        all.extend(copy.map(|copy| Candidate::new(Impact::Brief, copy)));
    }
    all
}

fn start_afresh(case: &Case<'_>, claim: &Arc<Pvc>) -> Candidate {
    let by_controller = is_from_template(case, &claim.metadata.name);
    let mut candidate =
        Candidate::new(Impact::LastResort, Remedy::ReplaceClaim { claim: claim.clone(), by_controller });
    candidate.remedies.extend(by_controller.then(|| retry(case.workload, case.waiting)));
    candidate
}
