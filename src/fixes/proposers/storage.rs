//! Candidates for a claim that has no volume, or one that is out of reach.

use std::sync::Arc;

use itertools::Itertools;

use crate::fixes::candidate::Candidate;
use crate::fixes::case::Case;
use crate::fixes::impact::Impact;
use crate::fixes::remedies::{CopyClass, MakeDefault, ReplaceClaim, Retry, ReuseVolume, SetClass, SetTemplateClass};
use crate::model::{BindingMode, OrderedBy, Pvc, Text};
use crate::simulation::{default_class, nearest};

pub fn is_from_template(case: &Case<'_>, claim: &Text) -> bool {
    template_of(case, claim).is_some()
}

/// The name of the StatefulSet's claim template from which the pod's claim was made.
fn template_of<'a>(case: &'a Case<'_>, claim: &Text) -> Option<&'a Text> {
    let mut names = case.controller()?.spec.volume_claim_templates.iter().map(|template| &template.metadata.name);
    names.find(|name| *claim == format!("{name}-{}", case.pod.name()).as_str())
}

/// The classes that would make a volume, the likeliest first. Only of those that wait for the pod is the zone certain.
pub fn usable_classes<'a>(case: &Case<'a>, wanted: Option<&Text>) -> Vec<&'a Text> {
    let classes = case
        .cluster
        .objects()
        .storage_classes
        .iter()
        .filter(|class| class.provisions() && Some(&class.metadata.name) != wanted);
    let classes = classes.min_set_by_key(|class| class.volume_binding_mode != BindingMode::WaitForFirstConsumer);
    let meant = wanted.and_then(|wanted| nearest(wanted, classes.iter().map(|class| class.metadata.name.as_str())));
    let likeliest =
        classes.iter().ordered_by(|class| (Some(class.metadata.name.as_str()) != meant, !class.is_default()));
    likeliest.take(2).map(|class| &class.metadata.name).collect()
}

pub fn unbound(case: &Case<'_>, name: &Text) -> Vec<Candidate> {
    let objects = case.cluster.objects();
    let Some(claim) = objects.pvcs.get(&case.pod.key.sibling(name)) else { return Vec::new() };
    let released = objects.pvs.iter().filter(|volume| {
        volume.status.phase == "Released" && volume.class() == claim.class() && Some(volume.size()) >= claim.size()
    });
    let reuse = released.map(|volume| {
        let was_its_own = volume.spec.claim_ref.as_ref().is_some_and(|holder| holder.key() == claim.metadata.key());
        Candidate::new(
            if was_its_own { Impact::Routine } else { Impact::Disruptive },
            ReuseVolume(volume.metadata.name.clone()),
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
        let template = template_of(case, name).filter(|_| !is_classless);
        all.extend(
            template
                .is_none()
                .then(|| Candidate::new(impact, SetClass { claims: claims.clone(), class: class.clone() })),
        );
        if rank == 0 && is_classless && default_class(case.cluster).is_none() {
            all.push(Candidate::new(Impact::Brief, MakeDefault { class: class.clone() }));
        }
        let copy = unknown.filter(|_| rank == 0).map(|to| CopyClass { from: class.clone(), to: to.clone() });
        all.extend(copy.map(|copy| Candidate::new(Impact::Brief, copy)));
        all.extend(template.map(|template| {
            let is_its =
                |claim: &&Arc<Pvc>| claim.metadata.name.starts_with(&format!("{template}-{}-", case.workload.key.name));
            let claims = claims.iter().filter(is_its).cloned().collect();
            let remedy = SetTemplateClass {
                target: case.workload.clone(),
                template: template.clone(),
                class: class.clone(),
                claims,
            };
            Candidate::new(impact.max(Impact::Brief), remedy)
                .and(&Candidate::new(impact, Retry::new(case.workload, case.waiting)))
        }));
    }
    all
}

/// For a claim whose volume is gone, or where no node can reach it.
pub fn start_afresh(case: &Case<'_>, name: &Text) -> Vec<Candidate> {
    let retry = Retry::new(case.workload, case.waiting);
    let mut all = Vec::new();
    if let Some(claim) = case.cluster.objects().pvcs.get(&case.pod.key.sibling(name)) {
        let by_controller = is_from_template(case, name);
        let mut candidate = Candidate::new(Impact::LastResort, ReplaceClaim { claim: claim.clone(), by_controller });
        if by_controller {
            candidate.remedies.push(Arc::new(retry.clone()));
        }
        all.push(candidate);
    }
    if case.pod.owner.is_some() {
        all.push(Candidate::new(Impact::Brief, retry).tempting());
    }
    all
}
