//! The world and its actors: the controllers, the queues, the scheduler and the node autoscaler take turns until none has
//! anything left to do.

use std::collections::VecDeque;
use std::slice::from_ref;
use std::sync::Arc;

use super::admitters;
use super::autoscaler::NodeAutoscaler;
use super::cancel::{CancelToken, Cancelled};
use super::controllers::ControllerManager;
use super::decision::RemovalCause;
use super::journal::Journal;
use super::refusal::Refusal;
use super::scheduler::Scheduler;
use super::world::{Ties, World};
use crate::addons::registrations;
use crate::cluster::{Cluster, Gap};
use crate::engine::{Profiles, can_judge};
use crate::model::{Kind, Pod, Text, WorkloadId};

/// A simulation may touch any pod, its controller and its budget, so it waits for every kind.
pub fn can_simulate(cluster: &Cluster) -> bool {
    can_judge(cluster) && !cluster.coverage.is_loading()
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub(super) world: World,
    pub(super) controllers: ControllerManager,
    pub(super) scheduler: Scheduler,
    pub(super) autoscaler: NodeAutoscaler,
}

impl Simulation {
    /// Starts with an empty queue.
    pub fn new(cluster: &Cluster, profiles: &Profiles, token: &CancelToken) -> Self {
        let mut cluster = cluster.clone();
        // The replacement of a running pod must not get stuck on volumes that a dump merely left out.
        for kind in [Kind::Pvc, Kind::Pv] {
            if cluster.has_claims_in_use() && cluster.coverage.gap(kind) == Some(&Gap::NotInFiles) {
                cluster.coverage.set_gap(kind, Some(Gap::Failed("not in the files, though pods use them".into())));
            }
        }
        Self {
            autoscaler: NodeAutoscaler::new(&cluster),
            world: World::new(cluster, profiles, token.clone()),
            controllers: ControllerManager::default(),
            scheduler: Scheduler::new(profiles),
        }
    }

    /// Trades the fineness of scoring for speed on large clusters.
    pub fn hurried(mut self) -> Self {
        self.scheduler.hurried = true;
        self
    }

    pub fn break_ties(&mut self, ties: Ties) {
        self.world.ties = ties;
    }

    pub fn stop_autoscaler(&mut self) {
        self.world.autoscaling_mut().is_off = true;
    }

    /// Whether the real autoscaler gives such a pod no node, though its model would.
    pub fn defies_autoscaler_model(&self, pod: &Pod) -> bool {
        self.autoscaler.is_known_to_fail(pod)
    }

    pub fn report_to(&mut self, token: &CancelToken) {
        self.world.token = token.clone();
    }

    pub fn token(&self) -> &CancelToken {
        &self.world.token
    }

    pub fn cluster(&self) -> &Cluster {
        self.world.cluster()
    }

    pub fn profiles(&self) -> &Profiles {
        &self.scheduler.profiles
    }

    /// Queues the pods that already wait.
    pub fn admit_waiting<'p>(&mut self, pods: impl Iterator<Item = &'p Arc<Pod>>) -> Result<(), Cancelled> {
        self.scheduler.admit_waiting(&mut self.world, pods)
    }

    /// Whether a waiting pod was found not to fit.
    pub fn is_stuck(&self, pod: &Pod) -> bool {
        self.world.queue.is_unschedulable(pod)
    }

    /// The next replica, without anything that would be its own.
    pub fn next_replica(&self, id: &WorkloadId) -> Option<Pod> {
        self.controllers.next_replica(self.cluster(), id)
    }

    /// With how many pods each workload lacks for it.
    pub fn refusals(&self) -> impl Iterator<Item = (WorkloadId, usize, Refusal)> {
        self.controllers.refusals(self.cluster())
    }

    /// Lets happen what is about to, and returns the record of all since the last call.
    pub fn run(&mut self) -> Result<Journal, Cancelled> {
        self.settle()?;
        Ok(std::mem::take(&mut self.world.journal))
    }

    pub(super) fn settle(&mut self) -> Result<(), Cancelled> {
        let Self { world, controllers, scheduler, autoscaler } = self;
        let (mut served, mut waves) = (Vec::new(), VecDeque::new());
        loop {
            admitters::take_in(world, controllers);
            controllers.run(world)?;
            if admitters::take_turn(world, controllers) {
                world.token.check()?;
                continue;
            }
            scheduler.retry_unschedulable(world)?;
            if world.queue.is_empty() {
                if waves.is_empty() {
                    let clients = autoscaler.clients(world);
                    // If the last new nodes have taken none of their pods, more wouldn't either.
                    if !clients.is_empty() && clients != served {
                        waves = NodeAutoscaler::order(world.cluster(), &clients);
                        served = clients;
                    }
                }
                let Some(wave) = waves.pop_front() else {
                    admitters::give_up(world);
                    return Ok(());
                };
                NodeAutoscaler::deliver(world, controllers, wave);
                // A node's DaemonSet pods are made as it joins, before it is ready for any other pod.
                controllers.run(world)?;
            }
            scheduler.run(world, controllers)?;
        }
    }

    /// Leaves the job alone in the queues, as it would be at best.
    pub fn finish_all_but(&mut self, job: &WorkloadId) {
        let all = registrations(self.cluster());
        admitters::finish_all_but(&mut self.world, &mut self.controllers, &all, job);
    }

    pub(super) fn disrupt(&mut self, pod: &Arc<Pod>, cause: &RemovalCause) {
        self.controllers.disrupt(&mut self.world, pod, cause);
    }

    pub(super) fn alert_daemon_sets(&mut self, node: &Text) {
        self.controllers.alert_daemon_sets(&mut self.world, from_ref(node), None);
    }
}
