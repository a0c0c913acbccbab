//! Finding the workload behind a lead, and the state that it is in.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::lead::Lead;
use crate::addons::{Agent, Presence};
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{ControllerType, Key, OrderedBy, Pod, PodSpec, Text, WorkloadId};

pub struct Suspect {
    pub workload: WorkloadId,
    pub state: State,
}

/// The likeliest to be at fault first.
pub enum State {
    Waiting(Arc<Pod>),
    /// It has started, and is not ready.
    Failing(Arc<Pod>),
    /// It has no pod where one is needed, and its controller may be refused one.
    Podless,
    Healthy(Arc<Pod>),
}

pub struct Suspects<'a> {
    cluster: &'a Cluster,
    /// Each workload with its name and its images, in lower case.
    directory: OnceCell<Vec<(WorkloadId, String)>>,
    matches: HashMap<Agent, Vec<WorkloadId>>,
}

impl<'a> Suspects<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, directory: OnceCell::new(), matches: HashMap::default() }
    }

    pub fn behind(&mut self, lead: &Lead) -> Option<Suspect> {
        let cluster = self.cluster;
        match lead {
            Lead::Pod(key, _) => {
                cluster.pod(key).map(|pod| Suspect { workload: cluster.workload_of(pod), state: State::of(pod) })
            }
            Lead::Workload(id, _) => any_replica(cluster, std::slice::from_ref(id)),
            Lead::Webhook(service) => any_replica(cluster, &behind_service(cluster, service)),
            Lead::Agent(agent, node) => {
                let workloads = self.matching(agent);
                match agent.presence {
                    Presence::OnEachNode => each_part(cluster, workloads, node.as_ref()),
                    Presence::MayBeHidden => any_replica(cluster, workloads),
                }
            }
        }
    }

    /// In the order of the agent's parts.
    fn matching(&mut self, agent: &Agent) -> &[WorkloadId] {
        let directory = self.directory.get_or_init(|| directory(self.cluster));
        self.matches.entry(agent.clone()).or_insert_with(|| {
            let is_daemon = |id: &WorkloadId| id.controller_type() == ControllerType::DaemonSet;
            let is_on_each = agent.presence == Presence::OnEachNode;
            let candidates = directory.iter().filter(|(id, _)| !is_on_each || is_daemon(id)).collect_vec();
            let mut ranked = candidates.iter().filter_map(|(id, text)| Some((id, agent.rank(text)?))).collect_vec();
            // A chart may name the pods after its release. With only one driver, they can't be another's.
            if ranked.is_empty() && agent.driver.as_ref().is_some_and(|driver| is_only_driver(self.cluster, driver)) {
                ranked.extend(candidates.iter().filter(|(_, text)| text.contains("csi")).map(|(id, _)| (id, (0, 0))));
            }
            // A driver's node plugin shares its name, and only stands in for a controller that isn't there.
            let best = ranked.into_iter().min_set_by_key(|(id, (missed, _))| (*missed, is_daemon(id) != is_on_each));
            best.into_iter().ordered_by(|(_, rank)| *rank).map(|(id, _)| id.clone()).collect()
        })
    }
}

impl State {
    fn of(pod: &Arc<Pod>) -> Self {
        if pod.is_waiting() {
            Self::Waiting(pod.clone())
        } else if pod.ready {
            Self::Healthy(pod.clone())
        } else {
            Self::Failing(pod.clone())
        }
    }

    fn order(&self) -> u8 {
        match self {
            Self::Waiting(_) | Self::Failing(_) => 0,
            Self::Healthy(_) => 1,
            Self::Podless => 2,
        }
    }
}

fn directory(cluster: &Cluster) -> Vec<(WorkloadId, String)> {
    let text = |id: &WorkloadId, spec: &PodSpec| {
        let images = spec.containers.iter().filter_map(|container| container.image.rsplit('/').next());
        format!("{} {}", id.key, images.format(" ")).to_lowercase()
    };
    let declared = cluster.objects().workloads().filter(|(id, _)| cluster.parent_of(id.clone()) == *id);
    let declared = declared.map(|(id, workload)| (id, &workload.spec.template.spec));
    let running = cluster.workloads().into_iter().filter_map(|(id, pods)| Some((id, &pods.first()?.spec)));
    // An installer's Job is named after what it installs.
    let lasts = |id: &WorkloadId| !matches!(id.controller_type(), ControllerType::Job | ControllerType::CronJob);
    let all = running.chain(declared).filter(|(id, _)| lasts(id)).unique_by(|(id, _)| id.clone());
    all.map(|(id, spec)| (id.clone(), text(&id, spec))).collect()
}

fn is_only_driver(cluster: &Cluster, driver: &Text) -> bool {
    let objects = cluster.objects();
    let registered = objects.csi_nodes.iter().flat_map(|node| &node.spec.drivers).map(|own| &own.name);
    objects.csi_drivers.iter().map(|own| &own.metadata.name).chain(registered).all_equal_value() == Ok(driver)
}

fn behind_service(cluster: &Cluster, key: &Key) -> Vec<WorkloadId> {
    let objects = cluster.objects();
    let Some(selector) = objects.services.get(key).map(|own| &own.spec.selector).filter(|own| !own.is_empty()) else {
        return Vec::new();
    };
    let pods = objects.pods.in_namespace(&key.namespace).filter(|pod| pod.labels.contains_all(selector));
    let declared = objects.workloads().filter(|(id, workload)| {
        id.key.namespace == key.namespace && workload.spec.template.metadata.labels.contains_all(selector)
    });
    pods.map(|pod| cluster.workload_of(pod)).chain(declared.map(|(id, _)| cluster.parent_of(id))).unique().collect()
}

fn live_pods<'a>(cluster: &'a Cluster, id: &'a WorkloadId) -> impl Iterator<Item = &'a Arc<Pod>> {
    cluster.pods_of(id).filter(|pod| !pod.is_finished() && !pod.is_terminating())
}

/// One ready pod is enough.
fn any_replica(cluster: &Cluster, workloads: &[WorkloadId]) -> Option<Suspect> {
    let pods = workloads.iter().flat_map(|id| live_pods(cluster, id).map(move |pod| (id, pod)));
    match pods.min_by_key(|(_, pod)| (!pod.ready, pod.node.is_none())) {
        Some((id, pod)) => Some(Suspect { workload: id.clone(), state: State::of(pod) }),
        None => Some(Suspect { workload: workloads.first()?.clone(), state: State::Podless }),
    }
}

/// Any part that is there can be at fault. One that isn't may be meant for other nodes.
fn each_part(cluster: &Cluster, workloads: &[WorkloadId], node: Option<&Text>) -> Option<Suspect> {
    let node = node.and_then(|name| cluster.node(name));
    let examine = |id: &WorkloadId| {
        let pod = match node {
            Some(node) => pod_for(cluster, id, node),
            None => live_pods(cluster, id).min_by_key(|pod| pod.ready).cloned(),
        };
        Suspect { workload: id.clone(), state: pod.as_ref().map_or(State::Podless, State::of) }
    };
    let is_refused =
        |suspect: &Suspect| matches!(suspect.state, State::Podless) && cluster.is_refused_pods(&suspect.workload);
    // Of parts that are all in order, the last is the one that does the work.
    let all = workloads.iter().map(examine).collect_vec();
    let mut worst =
        all.into_iter().min_set_by_key(|suspect| if is_refused(suspect) { 0 } else { suspect.state.order() });
    if worst.first().is_some_and(|first| first.state.order() == 0) { worst.into_iter().next() } else { worst.pop() }
}

fn pod_for(cluster: &Cluster, daemon_set: &WorkloadId, node: &NodeInfo) -> Option<Arc<Pod>> {
    let placed = node.pod_infos().iter().map(|pod_info| &pod_info.pod);
    let mut placed = placed.filter(|pod| !pod.is_terminating() && pod.controller().as_ref() == Some(daemon_set));
    placed.next().or_else(|| cluster.unplaced_of(daemon_set).iter().find(|pod| pod.spec.admits(&node.node))).cloned()
}
