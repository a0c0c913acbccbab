//! Deleting an object and creating it again, for a field that can't be changed.

use serde::Serialize;
use serde_json::{Value, json};

use super::change::Change;
use crate::addons::owners::resource_name;
use crate::cluster::Cluster;
use crate::model::{BETA_CLASS_ANNOTATION, BIND_COMPLETED_ANNOTATION, Kind, Labels, SELECTED_NODE_ANNOTATION};

/// The object is saved to a file first, and its new form must pass a dry run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recreation {
    pub change: Change,
    /// A merge patch that takes out what the cluster has written into it, and would refuse in a new one.
    pub cleanup: Value,
    pub cascade: Cascade,
    /// Whether creating it from the file brings back what there was.
    pub can_be_restored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    Background,
    /// Its pods are gone before their successors are made.
    Foreground,
    Orphan,
}

impl Recreation {
    pub fn new(change: Change, cascade: Cascade) -> Self {
        let metadata = nulls(&["creationTimestamp", "generation", "resourceVersion", "uid"]);
        Self { change, cleanup: json!({ "metadata": metadata, "status": null }), cascade, can_be_restored: true }
    }

    /// The dry run counts against a quota on the number of such objects, while the old one still does too.
    pub fn has_room_for_dry_run(&self, cluster: &Cluster) -> bool {
        let object = &self.change.object;
        let typed = Kind::named_by(object).map(|kind| format!("{}.{}", kind.api().plural, object.group()));
        let entry = format!("count/{}", typed.unwrap_or_else(|| resource_name(object)).trim_end_matches('.'));
        let mut quotas = cluster.objects().quotas.in_namespace(&object.namespace);
        quotas.all(|quota| {
            quota.spec.hard.get(&entry).zip(quota.status.used.get(&entry)).is_none_or(|(hard, used)| used < hard)
        })
    }

    /// `spec` is a merge patch for what else admission has written.
    pub fn of_pod(change: Change, spec: Value) -> Self {
        let mut recreation = Self::new(change, Cascade::Background);
        recreation.cleanup["spec"] = spec;
        for field in ["ephemeralContainers", "overhead", "preemptionPolicy", "priority"] {
            recreation.cleanup["spec"][field] = Value::Null;
        }
        recreation
    }

    /// The new Job gets a uid of its own, so a selector and labels that were made from the old one must go.
    pub fn of_job(change: Change, selected: &Labels) -> Self {
        const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
        const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

        let mut recreation = Self::new(change, Cascade::Foreground);
        if UID_LABELS.iter().any(|label| selected.has(label)) {
            let labels = nulls([UID_LABELS, NAME_LABELS].as_flattened());
            let template = json!({ "metadata": { "labels": labels } });
            recreation.cleanup["spec"] = json!({ "manualSelector": null, "selector": null, "template": template });
            recreation.cleanup["metadata"]["labels"] = labels;
        }
        recreation
    }

    pub fn of_claim(change: Change) -> Self {
        let mut recreation = Self::new(change, Cascade::Background);
        recreation.cleanup["metadata"]["annotations"] = nulls(&[
            BETA_CLASS_ANNOTATION,
            BIND_COMPLETED_ANNOTATION,
            SELECTED_NODE_ANNOTATION,
            "pv.kubernetes.io/bound-by-controller",
            "volume.beta.kubernetes.io/storage-provisioner",
            "volume.kubernetes.io/storage-provisioner",
        ]);
        recreation
    }
}

fn nulls(fields: &[&str]) -> Value {
    fields.iter().map(|field| (*field, Value::Null)).collect()
}
