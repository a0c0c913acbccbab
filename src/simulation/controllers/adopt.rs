//! Taking over a workload as the snapshot has it.

use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, REVISION_LABEL, Revision};
use super::template::{as_model, follows, from_template};
use super::{daemon_set, deployment};
use crate::cluster::Cluster;
use crate::model::{ControllerType, Pod, PodTemplate, TemplateMeta, Workload, WorkloadId, WorkloadKind};
use crate::simulation::pods::{is_live, live_pods};

fn inferred(id: &WorkloadId, pods: &[Arc<Pod>]) -> Option<Workload> {
    let newest = pods.iter().max_by_key(|pod| pod.created)?;
    let largest_revision = pods.iter().counts_by(|pod| pod.owner.clone()).into_values().max()?;
    let mut workload = Workload::default();
    workload.metadata.namespace = id.key.namespace.clone();
    workload.metadata.name = id.key.name.clone();
    workload.spec.replicas = largest_revision.try_into().ok();
    workload.spec.parallelism = workload.spec.replicas;
    let model = if id.controller_type() == ControllerType::DaemonSet {
        daemon_set::unpinned(newest, None)
    } else {
        as_model(newest)
    };
    workload.spec.template = PodTemplate { metadata: TemplateMeta { labels: model.labels }, spec: model.spec };
    Some(workload)
}

/// The workload with the template that it uses, which may be that of another.
pub fn with_template(cluster: &Cluster, workload: &Arc<Workload>) -> Arc<Workload> {
    let lender = workload.spec.template_ref.as_ref().and_then(|reference| {
        let kind = WorkloadKind::of_owner(&reference.api_version, &reference.kind);
        cluster.workload(&WorkloadId::new(kind, workload.metadata.key().sibling(&reference.name)))
    });
    let mut workload = workload.clone();
    if let Some(lender) = lender.filter(|_| !workload.has_template()) {
        Arc::make_mut(&mut workload).spec.template = lender.spec.template.clone();
    }
    workload
}

/// Each new node wakes every DaemonSet, so this looks at no more of its thousands of pods than it must.
fn of_daemon_set(cluster: &Cluster, id: &WorkloadId, set: &Arc<Workload>) -> Controller {
    let template = &set.spec.template;
    let pods = cluster.owned_by(id);
    let live = || pods.iter().filter(|pod| is_live(pod));
    let example = live().find(|pod| follows(pod, template)).or_else(|| live().next());
    let model =
        example.map_or_else(|| from_template(cluster, id, template), |pod| daemon_set::unpinned(pod, Some(template)));
    Controller::new(id, set.clone(), Revision { model, replicas: pods.len() })
}

/// `None` for a workload with neither a template nor a live pod.
pub fn adopt(cluster: &Cluster, id: &WorkloadId) -> Option<Controller> {
    let listed = cluster.workload(id).map(|workload| with_template(cluster, workload));
    let listed = listed.as_ref().filter(|workload| workload.has_template());
    if let Some(set) = listed.filter(|_| id.controller_type() == ControllerType::DaemonSet) {
        return Some(of_daemon_set(cluster, id, set));
    }
    let pods = live_pods(cluster, id);
    let workload = listed.cloned().or_else(|| inferred(id, &pods).map(Arc::new))?;
    let template = &workload.spec.template;
    let is_outdated = |pod: &Pod| match (workload.status.update_revision.non_empty(), pod.labels.get(REVISION_LABEL)) {
        (Some(latest), Some(own)) => latest != own,
        _ => {
            listed.is_some()
                && matches!(id.controller_type(), ControllerType::StatefulSet | ControllerType::ReplicaSet)
                && !follows(pod, template)
        }
    };
    let up_to_date = || pods.iter().filter(|pod| !is_outdated(pod));
    let model = match up_to_date().find(|pod| follows(pod, template)).or_else(|| up_to_date().next()) {
        Some(pod) if id.controller_type() == ControllerType::DaemonSet => daemon_set::unpinned(pod, Some(template)),
        Some(pod) => as_model(pod),
        None => from_template(cluster, id, template),
    };
    // A gap between a set's size and its pods has a cause that a simulation can't see, so it is left as it is.
    let replicas = match id.controller_type() {
        // The runs that are under way belong to Jobs of their own.
        ControllerType::CronJob => 0,
        ControllerType::StatefulSet => workload.wanted(&id.kind),
        _ if pods.is_empty() => workload.wanted(&id.kind),
        _ => pods.len(),
    };
    let outdated = pods.iter().filter(|pod| is_outdated(pod)).map(|pod| pod.key.clone()).collect();
    let mut controller = Controller {
        is_listed: listed.is_some(),
        outdated,
        ..Controller::new(id, workload, Revision { model, replicas })
    };
    if id.controller_type() == ControllerType::Deployment {
        deployment::find_revisions(cluster, &mut controller, &pods);
    }
    Some(controller)
}
