//! Changing what a workload's pods ask for, in the highest object that says it.

use std::sync::Arc;

use super::change::Change;
use super::in_resource;
use super::operation::{Awaited, ByHand, Operation, Operations};
use super::patch::{Patch, PatchType, merged};
use super::recreation::{Cascade, Recreation};
use super::template::{Edited, stand_in};
use crate::addons::owners::{Chain, Child};
use crate::cluster::{Cluster, unmerge_label_keys};
use crate::model::{
    CustomObject, OnChange, Pod, PodTemplate, Reference, Role, TemplateAccess, WorkloadId, WorkloadKind,
    is_built_in_group,
};
use crate::simulation::{Edit, allowance};

/// The edits are for the pods that are like `pod`.
pub fn edit_pods(cluster: &Cluster, target: &WorkloadId, pod: &Pod, edits: &[Edit]) -> Operations {
    if target.is_pod() {
        return edit_pod(cluster, target, pod, edits);
    }
    let lender = cluster.workload(target).and_then(|workload| workload.template_lender());
    let target = lender.as_ref().unwrap_or(target);
    let chain = Chain::of(cluster, target);
    let editing = Editing { cluster, pod, edits };
    match &chain.owners[..] {
        [own] if target.kind.template_access() != TemplateAccess::None => Ok(vec![editing.in_workload(own)?]),
        [own, schedule, ..] if schedule.as_workload().kind == WorkloadKind::CronJob => {
            editing.in_cron_job(own, schedule)
        }
        _ => editing.in_resource(target, chain.top()),
    }
}

fn edit_pod(cluster: &Cluster, target: &WorkloadId, pod: &Pod, edits: &[Edit]) -> Operations {
    let (object, stored) = (cluster.reference_to(target), PodTemplate::of(pod));
    if edits.iter().all(Edit::works_in_place) {
        return Ok(vec![Operation::OneWay(Patch::of(&Edited::new(&stored, pod, edits)?.change(&object, &[])))]);
    }
    let mut written = stored.clone();
    unmerge_label_keys(Arc::make_mut(&mut written.spec));
    let mut edited = pod.clone();
    let is_edited = edits.iter().all(|edit| edit.apply(&mut edited.labels, &mut edited.spec).is_ok());
    if is_edited && allowance(cluster, &edited).is_some_and(|(room, _)| room == 0) {
        return Err(ByHand::no_dry_run(&object));
    }
    let unmerging = Edited::between(&stored, &written).change(&object, &[]).differences();
    let change = Edited::new(&written, pod, edits)?.change(&object, &[]);
    Ok(vec![Operation::Recreate(Recreation::of_pod(change, merged(&unmerging, PatchType::Merge)["spec"].take()))])
}

struct Editing<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    edits: &'a [Edit],
}

impl Editing<'_> {
    fn edited(&self, id: &WorkloadId, role: Option<&Role>) -> Result<Edited, ByHand> {
        let workload = role.map(|role| &role.workload).or_else(|| self.cluster.workload(id));
        if let Some(workload) = workload.filter(|workload| workload.has_template()) {
            return Edited::new(&workload.spec.template, self.pod, self.edits);
        }
        let is_resized = self.edits.iter().any(|edit| matches!(edit, Edit::Resources(_)));
        match self.pod.spec.marks.vpa.non_empty().filter(|_| is_resized) {
            Some(name) => Err(ByHand(format!("VerticalPodAutoscaler {name} sets the requests, so cap them there"))),
            None => Edited::new(&stand_in(self.pod), self.pod, self.edits),
        }
    }

    fn in_workload(&self, object: &Reference) -> Result<Operation, ByHand> {
        let id = object.as_workload();
        let (TemplateAccess::Patch(path) | TemplateAccess::Recreate(path)) = id.kind.template_access() else {
            return Err(ByHand::unseen(self.cluster, object));
        };
        let change = self.edited(&id, None)?.change(object, path);
        // The model drops some volumes, so it doesn't know the index of the others.
        if Patch::of(&change).patch_type == PatchType::Json
            && self.edits.iter().any(|edit| matches!(edit, Edit::Pvc { .. }))
        {
            return Err(ByHand(format!("unpend can't name that volume of {} in a patch", object.title())));
        }
        if id.kind.template_access() == TemplateAccess::Patch(path) {
            return Ok(Operation::Change(change));
        }
        let selector = self.cluster.workload(&id).and_then(|job| job.spec.selector.as_ref());
        Ok(Operation::Recreate(Recreation::of_job(change, selector.map_or(&self.pod.labels, |own| &own.match_labels))))
    }

    /// A CronJob's template is only for later runs, and may have been changed since this one began.
    fn in_cron_job(&self, job: &Reference, schedule: &Reference) -> Operations {
        let of_template = |object: &Reference| {
            let differences = self.edited(&object.as_workload(), None)?.change(object, &[]).differences();
            Ok::<_, ByHand>(differences)
        };
        let is_alike = of_template(schedule) == of_template(job);
        // The Job goes first, so that nothing has changed if its dry run fails.
        let mut all = vec![self.in_workload(job)?];
        if is_alike {
            all.extend(edit_pods(self.cluster, &schedule.as_workload(), self.pod, self.edits)?);
        }
        Ok(all)
    }

    fn in_resource(&self, target: &WorkloadId, top: &Reference) -> Operations {
        if is_built_in_group(top.group()) {
            return Err(ByHand(format!("{} makes these pods, so make the change where it is set up", top.title())));
        }
        let resource = self.cluster.find_custom(top).ok_or_else(|| ByHand::unseen(self.cluster, top))?;
        let role = resource.role_of(&self.pod.labels);
        let own_role = self.cluster.custom_workload(target).and_then(|own| own.role_of(&self.pod.labels));
        let differences = self.edited(target, role.or(own_role))?.change(top, &[]).differences();
        let child = Child { name: &target.key.name, labels: &self.pod.labels };
        let after = in_resource::changed(resource, role.map(|role| role.template_at.as_str()), &child, differences)?;
        let change = Change::of_resource(top, resource, after);
        if resource.on_change() == Some(OnChange::MustBeRecreated) {
            expect_controller(resource)?;
            return Ok(vec![Operation::Recreate(Recreation::new(change, Cascade::Foreground))]);
        }
        Ok([Operation::Change(change)].into_iter().chain(self.handover(target)).collect())
    }

    /// A pod that is deleted before the operator has passed the change on comes back as it was.
    fn handover(&self, target: &WorkloadId) -> Option<Operation> {
        let generation =
            self.cluster.workload(target).filter(|_| target.kind == WorkloadKind::StatefulSet)?.metadata.generation;
        let next = Awaited::Generation(generation.saturating_add(1));
        (generation > 0).then(|| Operation::Await(self.cluster.reference_to(target), next))
    }
}

fn expect_controller(resource: &CustomObject) -> Result<(), ByHand> {
    if resource.has_status() {
        return Ok(());
    }
    let name = resource.reference().title();
    Err(ByHand(format!(
        "{name} has to be made anew, and has no status to show that a controller would make its pods again"
    )))
}
