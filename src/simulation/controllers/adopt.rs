//! Taking over a workload as the snapshot has it.

use std::sync::Arc;

use itertools::Itertools;

use super::controller::{Controller, Revision, has_role};
use super::template::{as_model, follows, from_template_like};
use super::{daemon_set, deployment};
use crate::cluster::Cluster;
use crate::model::{ControllerType, Pod, PodTemplate, Role, Text, Workload, WorkloadId};
use crate::simulation::pods::{is_live, live_pods};

fn inferred(id: &WorkloadId, pods: &[Arc<Pod>]) -> Option<Workload> {
    let newest = pods.iter().max_by_key(|pod| pod.created)?;
    let largest_revision = pods.iter().counts_by(|pod| pod.owner.clone()).into_values().max()?;
    let mut workload = Workload::default();
    workload.metadata.namespace = id.key.namespace.clone();
    workload.metadata.name = id.key.name.clone();
    workload.spec.replicas = largest_revision.try_into().ok();
    workload.spec.parallelism = workload.spec.replicas;
    let model = match id.controller_type() {
        ControllerType::DaemonSet => daemon_set::unpinned(newest, None),
        _ => as_model(newest),
    };
    workload.spec.template = PodTemplate::of(&model);
    // A set may start counting above zero.
    if id.controller_type() == ControllerType::StatefulSet {
        let lowest = pods.iter().filter_map(|pod| pod.ordinal()).min().unwrap_or(0);
        workload.spec.ordinals.start = lowest.try_into().unwrap_or(0);
    }
    Some(workload)
}

/// The workload with the template that it uses, which may be that of another.
pub fn with_template(cluster: &Cluster, workload: &Arc<Workload>) -> Arc<Workload> {
    let lender = workload.template_lender().and_then(|id| cluster.workload(&id));
    let mut workload = workload.clone();
    if let Some(lender) = lender {
        Arc::make_mut(&mut workload).spec.template = lender.spec.template.clone();
    }
    workload
}

/// Each new node wakes every DaemonSet, so this looks at no more of its thousands of pods than it must.
fn of_daemon_set(cluster: &Cluster, id: &WorkloadId, set: &Arc<Workload>) -> Controller {
    let template = &set.spec.template;
    let pods = cluster.owned_by(id);
    let live = || pods.iter().filter(|pod| is_live(pod));
    let is_outdated = |pod: &Pod| set.has_made(pod) == Some(false);
    let up_to_date = || live().filter(|pod| !is_outdated(pod));
    let model = match up_to_date().find(|pod| follows(pod, template)).or_else(|| up_to_date().next()) {
        Some(pod) => daemon_set::unpinned(pod, Some(template)),
        None => from_template_like(cluster, id, template, live().next()),
    };
    let is_rolling = set.status.updated_number_scheduled < set.status.desired_number_scheduled;
    let outdated = live().take_while(|_| is_rolling).filter(|pod| is_outdated(pod)).map(|pod| pod.key.clone());
    // A node that is still refused its pod holds the rollout up.
    let unserved = (is_rolling && cluster.is_refused_pods(id)).then(|| cluster.nodes()).into_iter().flatten();
    Controller {
        outdated: outdated.collect(),
        nodes_to_check: unserved.map(|node| node.name().clone()).collect(),
        ..Controller::new(cluster, id, set.clone(), Revision { model, replicas: pods.len() })
    }
}

/// None for a workload with neither a template nor a live pod.
pub fn adopt(cluster: &Cluster, id: &WorkloadId) -> Vec<Controller> {
    if id.kind.custom().is_some() {
        return of_roles(cluster, id);
    }
    let listed = cluster.workload(id).map(|workload| with_template(cluster, workload));
    match listed.filter(|workload| workload.has_template()) {
        Some(set) if id.controller_type() == ControllerType::DaemonSet => vec![of_daemon_set(cluster, id, &set)],
        listed => of_pods(cluster, id, listed, &live_pods(cluster, id)).into_iter().collect(),
    }
}

fn of_roles(cluster: &Cluster, id: &WorkloadId) -> Vec<Controller> {
    let pods = live_pods(cluster, id);
    let listed = cluster.custom_workload(id).map(|object| object.roles.clone()).filter(|roles| !roles.is_empty());
    let is_listed = listed.is_some();
    let roles = listed.unwrap_or_else(|| {
        let label = |pod: &Arc<Pod>| pod.labels.get(id.kind.custom()?.role_label).cloned();
        pods.iter().map(label).sorted().dedup().map(Role::known_by_label).collect()
    });
    let has_parts = !cluster.parts_of(id).is_empty();
    let of_role = |role: Role| {
        let own = pods.iter().filter(|pod| has_role(cluster, id, pod, &role)).cloned().collect_vec();
        let mut controller = of_pods(cluster, id, is_listed.then(|| role.workload.clone()), &own)?;
        if let Some(key) = id.kind.custom().map(|kind| kind.role_label).filter(|key| !key.is_empty() && own.is_empty())
        {
            let model = &mut controller.current.model;
            let value = role.label.as_ref().unwrap_or(&role.name).to_lowercase();
            model.labels = model.labels.with(Text::constant(key), value.into());
        }
        // Without pods of its own it has ended, or it has others make them.
        if has_parts || own.is_empty() {
            controller.current.replicas = own.len();
        }
        Some(Controller { role: Some(role), ..controller })
    };
    roles.into_iter().filter_map(of_role).collect()
}

fn of_pods(cluster: &Cluster, id: &WorkloadId, listed: Option<Arc<Workload>>, pods: &[Arc<Pod>]) -> Option<Controller> {
    let is_listed = listed.is_some();
    let workload = listed.or_else(|| inferred(id, pods).map(Arc::new))?;
    let template = &workload.spec.template;
    let controller_type = id.controller_type();
    let may_keep_old_pods = matches!(controller_type, ControllerType::StatefulSet | ControllerType::ReplicaSet)
        || id.kind.custom().is_some();
    let is_outdated = |pod: &Pod| match workload.has_made(pod) {
        Some(is_current) => !is_current,
        None => is_listed && may_keep_old_pods && !follows(pod, template),
    };
    let (outdated, up_to_date): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| is_outdated(pod));
    let model = match up_to_date.iter().find(|pod| follows(pod, template)).or(up_to_date.first()) {
        Some(pod) if controller_type == ControllerType::DaemonSet => daemon_set::unpinned(pod, Some(template)),
        Some(pod) => as_model(pod),
        None => from_template_like(cluster, id, template, pods.first()),
    };
    // A gap between a set's size and its pods has a cause that a simulation can't see, so it is left as it is.
    let is_short_of_pods = cluster.is_refused_pods(id);
    let replicas = match controller_type {
        // The runs that are under way belong to Jobs of their own.
        ControllerType::CronJob => 0,
        ControllerType::StatefulSet => workload.wanted(&id.kind),
        _ if pods.is_empty() || is_short_of_pods => workload.wanted(&id.kind),
        _ => pods.len(),
    };
    let mut controller = Controller {
        is_listed,
        outdated: outdated.iter().map(|pod| pod.key.clone()).collect(),
        ..Controller::new(cluster, id, workload.clone(), Revision { model, replicas })
    };
    match controller_type {
        ControllerType::Deployment => deployment::find_revisions(cluster, &mut controller, pods),
        ControllerType::StatefulSet => {
            let lowest = outdated.iter().min_by_key(|pod| pod.ordinal());
            controller.earlier.extend(lowest.map(|pod| Revision { model: as_model(pod), replicas: 0 }));
        }
        _ => {}
    }
    Some(controller)
}
