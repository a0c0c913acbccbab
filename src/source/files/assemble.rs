//! From the objects in the files to a cluster, with what is known about its time, its version and its gaps.

use std::sync::Arc;

use chrono::Utc;

use super::Recording;
use super::collect::Contents;
use crate::cluster::{Change, Cluster, Gap};
use crate::model::{Kind, Object, Pod, Time, Version};
use crate::source::Assumptions;

pub fn recording(contents: Contents, assumptions: &Assumptions) -> Recording {
    let Contents { mut changes, newest, facts } = contents;
    let mut cluster = Cluster::new(assumptions.features(facts.version.or_else(|| newest_kubelet(&changes))));
    // Pods go last, so that each finds its node. The sort is stable: of two copies, the later still wins.
    changes.sort_by_key(|change| matches!(change, Change::Put(Object::Pod(_)) | Change::Delete(Kind::Pod, _)));
    let (mut at, saved_at) = (newest, facts.snapshot.as_ref().map(|header| header.saved_at));
    for change in changes {
        let change = match change {
            Change::Put(Object::Pod(pod)) if is_manifest(&pod) => {
                Change::Put(Object::Pod(Arc::new(cluster.admitted(&pod))))
            }
            other => other,
        };
        if let Change::Put(object) = &change {
            let changed = changed_at(object);
            at = at.max(changed).max(measured_at(object));
            // A snapshot knows better when things changed, up to its own time.
            if let Some(time) = changed.filter(|_| changed > saved_at) {
                cluster.coverage.note_change(object.kind(), time);
            }
        }
        cluster.apply(change);
    }
    for kind in Kind::ALL.iter().filter(|kind| !facts.kinds.contains(kind)) {
        cluster.coverage.set_gap(*kind, Some(Gap::NotInFiles));
    }
    let context = facts.snapshot.as_ref().and_then(|header| header.context.clone());
    match facts.snapshot {
        Some(header) => header.restore(&mut cluster.coverage),
        None => cluster.coverage.doubts = facts.signs.doubt(&cluster).into_iter().collect(),
    }
    Recording { cluster, at: saved_at.or(at).unwrap_or_else(Utc::now), context }
}

/// The API server gives every pod that it stores a uid.
fn is_manifest(pod: &Pod) -> bool {
    !pod.uid.is_set()
}

/// A kubelet is never newer than the control plane, so the newest comes closest.
fn newest_kubelet(changes: &[Change]) -> Option<Version> {
    let version = |change: &Change| match change {
        Change::Put(Object::Node(node)) => node.status.node_info.kubelet_version.parse().ok(),
        _ => None,
    };
    changes.iter().filter_map(version).max()
}

/// When the object last changed in a way that could change a verdict, as far as it shows.
fn changed_at(object: &Object) -> Option<Time> {
    match object {
        Object::Pod(pod) => pod.node.as_ref().and(pod.started),
        Object::Node(node) => {
            node.spec.taints.iter().filter_map(|taint| taint.time_added).chain(node.metadata.creation_timestamp).max()
        }
        other => other.metadata()?.creation_timestamp,
    }
}

fn measured_at(object: &Object) -> Option<Time> {
    match object {
        Object::NodeMetrics(metrics) => metrics.timestamp,
        Object::PodMetrics(metrics) => metrics.timestamp,
        _ => None,
    }
}
