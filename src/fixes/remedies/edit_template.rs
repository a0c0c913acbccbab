//! Changing a workload's template, or a pod itself.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{edit_words, patch};
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operation::{ObjectRef, Operation};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{PodTemplate, TemplateAccess, TemplateMeta, WorkloadId};
use crate::simulation::{Edit, Step, steps};
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct EditTemplate {
    pub target: WorkloadId,
    pub edits: Vec<Edit>,
}

impl Remedy for EditTemplate {
    fn steps(&self) -> Vec<Step> {
        self.edits
            .iter()
            .map(|edit| steps::EditPods { target: (&self.target).into(), edit: edit.clone() }.into())
            .collect()
    }

    fn operations(&self, cluster: &Cluster) -> Option<Vec<Operation>> {
        let patch = patch::of(&self.edits, &template_of(cluster, &self.target)?)?;
        let object = ObjectRef::Workload(self.target.clone());
        let works_in_place = |edit: &Edit| matches!(edit, Edit::Tolerate(_) | Edit::Label(_) | Edit::Ungate);
        let operation = match self.target.kind.template_access() {
            TemplateAccess::Itself if self.edits.iter().all(works_in_place) => Operation::Patch(object, patch),
            TemplateAccess::Itself => Operation::Recreate(object, patch),
            TemplateAccess::Patch(fields) => Operation::Patch(object, nested(fields, patch)),
            TemplateAccess::Recreate(fields) => Operation::Recreate(object, for_new_job(fields, patch)),
            TemplateAccess::None => return None,
        };
        Some(vec![operation])
    }

    fn clause(&self, setting: &Setting<'_>) -> String {
        let name = setting.name(&self.target);
        let changes = words::list(self.edits.iter().map(edit_words::change));
        // The pod's own spec is not the one to change.
        if self.target.kind.is_owning_pod() {
            format!("in the pods that {name} makes, {changes}")
        } else {
            format!("in {name}, {changes}")
        }
    }

    fn costs(&self, cluster: &Cluster, impact: Impact) -> Vec<String> {
        let target = &self.target;
        let mut costs =
            self.edits.iter().filter_map(|edit| edit_words::cost(edit, impact, target, cluster)).collect_vec();
        match target.kind.template_access() {
TemplateAccess::Recreate(_) => costs.push("A Job's template is fixed, so the Job is made anew and starts over.".to_owned()),
TemplateAccess::None => costs.push(format!("unpend knows no safe way to patch the pods of {}, so it gives no command: make the change where they are defined.", target.local_name())),
TemplateAccess::Itself | TemplateAccess::Patch(_) => {}
}
        costs
    }

    fn changed_workload(&self) -> Option<&WorkloadId> {
        Some(&self.target)
    }
}

impl EditTemplate {
    pub fn new(target: &WorkloadId, edit: Edit) -> Self {
        Self { target: target.clone(), edits: vec![edit] }
    }
}

/// Many dumps lack the controller, so one of its pods may have to stand in.
fn template_of(cluster: &Cluster, target: &WorkloadId) -> Option<PodTemplate> {
    if let Some(workload) = cluster.workload(target).filter(|workload| workload.has_template()) {
        return Some(workload.spec.template.clone());
    }
    let pod = cluster.pods_of(target).min_by_key(|pod| pod.node.is_some())?;
    Some(PodTemplate { metadata: TemplateMeta { labels: pod.labels.clone() }, spec: pod.spec.clone() })
}

fn nested(fields: &[&str], patch: Value) -> Value {
    fields.iter().rfold(patch, |inner, field| json!({ *field: inner }))
}

/// The new Job gets a uid of its own, and a selector and labels to match.
fn for_new_job(path: &[&str], mut template: Value) -> Value {
    const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
    for label in UID_LABELS {
        template["metadata"]["labels"][label] = Value::Null;
    }
    let mut job = nested(path, template);
    for label in UID_LABELS {
        job["metadata"]["labels"][label] = Value::Null;
    }
    job["spec"]["selector"] = Value::Null;
    job
}
