//! The causes that lie with the autoscaler, and so come before whatever stops the pod on today's nodes.

use std::sync::Arc;

use super::steps::{about_autoscaler, about_pool};
use super::words;
use crate::addons::Agent;
use crate::addons::autoscaling::{Obstacle, Prospect, Stall};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Key, Kind, Text};

entries! {
    COMING = "node-coming",
        "An autoscaler is adding a node for it",
        "Wait. A node is usually ready in one to three minutes";
    POOL_LIMIT = "pool-limit",
        "The pool that would give it a node is at its limit or its maximum",
        "Raise the limit of {pool|the pool} by a whole node, or free one of its nodes";
    CLUSTER_LIMIT = "cluster-limit",
        "One more node would pass a limit that the autoscaler has for the whole cluster",
        "Raise {flag|that flag} in the autoscaler's Deployment";
    POOL_NOT_READY = "pool-not-ready",
        "The pool that would give it a node launches nothing",
        "Mend what keeps {pool|the pool} from being ready: its conditions, and those of its node class, say what";
    BACKOFF = "pool-backoff",
        "The cloud failed to add a node to the pool, and the autoscaler leaves it alone for up to 30 minutes",
        "Mend the cloud's error for {pool|the pool}, such as a quota, a subnet without addresses or a type without \
         stock. The autoscaler then tries again by itself";
    DOWN = "autoscaler-down",
        "The autoscaler doesn't run, or has stopped its loop",
        "Get the autoscaler running again: its logs say what stops it. On a managed control plane, check that \
         autoscaling is on, or ask the provider";
    UNHEALTHY = "autoscaler-paused",
        "So many nodes are unready that the autoscaler does nothing",
        "Repair or delete the unready nodes. The autoscaler goes on once no more than 45% are";
    LAUNCH_FAILED = "node-launch-failed",
        "The cloud doesn't launch the machine that was asked for",
        "Mend the cloud's error for {what|that machine}, such as a quota, a permission or a type without stock; \
         allowing more types and zones gets round the last";
    NOT_REGISTERED = "node-not-registered",
        "The machine was launched, and has not joined the cluster",
        "Find out why machines of {pool|the pool} don't join: check that their role has access to the cluster, that \
         their subnet and security groups reach the API server, and their boot script's log";
    NOT_INITIALIZED = "new-node-stuck",
        "The node that is counted on has joined and doesn't get ready, so no other is launched",
        "Get {what|what it still lacks} on {node|the node}. If that can't be done, delete the node to have it replaced";
    UNDECLARED = "startup-taint-undeclared",
        "New nodes get a taint that their pool doesn't declare, so the autoscaler launches one after another",
        "List {taint|the taint} in the startupTaints of {pool|the pool}, and see that its agent takes it off";
    MISLED = "autoscaler-misled",
        "The autoscaler counts on a node that the scheduler refuses",
        "Clear what keeps the pod off {node|that node}, or delete the node so that the autoscaler stops counting on it";
    OVERDUE = "node-overdue",
        "A node should have come by now, and nothing says why it hasn't",
        "Read the autoscaler's logs and events. On a managed control plane, they are with the provider";
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleUp {
    entry: &'static Entry,
    pub prospect: Arc<Prospect>,
}

impl ScaleUp {
    /// `None` where the pod itself is what no pool takes, so that its own obstacle stays the cause.
    pub fn recognise(prospect: &Arc<Prospect>) -> Option<Self> {
        let entry = match &prospect.stall {
            None if prospect.is_coming() => &COMING,
            None => match prospect.closest().filter(|pool| pool.would_do())?.obstacles.first()? {
                Obstacle::NotReady(_) => &POOL_NOT_READY,
                Obstacle::Backoff(_) => &BACKOFF,
                Obstacle::ClusterLimit(_) => &CLUSTER_LIMIT,
                _ => &POOL_LIMIT,
            },
            Some(Stall::ControllerDown(_) | Stall::ControllerSilent(_)) => &DOWN,
            Some(Stall::ClusterUnhealthy) => &UNHEALTHY,
            Some(Stall::LaunchFailed { .. } | Stall::NoCapacity { .. }) => &LAUNCH_FAILED,
            Some(Stall::NotRegistered { .. } | Stall::PoolFailing { .. }) => &NOT_REGISTERED,
            Some(Stall::NotReady { .. } | Stall::StartupTaint { .. } | Stall::ResourceMissing { .. }) => {
                &NOT_INITIALIZED
            }
            Some(Stall::UndeclaredTaint { .. }) => &UNDECLARED,
            Some(Stall::NodeRefused(_)) => &MISLED,
            Some(Stall::Overdue(_)) => &OVERDUE,
            Some(Stall::WrongNode(_)) => return None,
        };
        Some(Self { entry, prospect: prospect.clone() })
    }

    /// Whether what stops the pod on today's nodes is beside the point, or only this over again.
    pub fn stands_alone(&self) -> bool {
        [COMING, NOT_INITIALIZED, UNDECLARED].contains(self.entry)
    }

    /// Whether a simulation has a fix for it, whatever is wrong with today's nodes.
    pub fn has_remedy(&self) -> bool {
        [POOL_LIMIT, UNDECLARED].contains(self.entry)
    }

    fn step_for_stall(&self, stall: &Stall, inquiry: &Inquiry<'_>) -> NextStep {
        let (entry, prospect) = (self.entry, &*self.prospect);
        let claim = |name| Check::describe(Kind::NodeClaim, &Key::global(name));
        let of_pool = |pool| about_pool(inquiry.cluster, pool);
        match stall {
            Stall::ClusterUnhealthy => entry.step(Check::get_all("nodes", &[]), &[]),
            Stall::LaunchFailed { claim: name, .. } => {
                entry.step(claim(name), &[("what", &format!("NodeClaim {name}"))])
            }
            Stall::NoCapacity { pool, .. } => entry.step(of_pool(pool), &[("what", &prospect.title(pool))]),
            Stall::NotRegistered { claim: Some(name), pool, .. } => {
                entry.step(claim(name), &[("pool", &prospect.title(pool))])
            }
            Stall::NotRegistered { pool, .. } | Stall::PoolFailing { pool, .. } => {
                entry.step(of_pool(pool), &[("pool", &prospect.title(pool))])
            }
            Stall::NotReady { node, .. } => {
                entry.step(Check::node(node), &[("node", node), ("what", &"the kubelet and the network plugin ready")])
            }
            Stall::StartupTaint { node, taint, .. } => {
                let what = format!("the agent that takes off {} running", taint.key);
                entry.step(Check::node(node), &[("node", node), ("what", &what)])
            }
            Stall::ResourceMissing { node, resource, .. } => {
                let what = format!("the device plugin for {resource} running");
                entry.step(Check::node(node), &[("node", node), ("what", &what)])
            }
            Stall::UndeclaredTaint { pool, node, taint } => {
                entry.step(Check::node(node), &[("taint", &taint.key), ("pool", &prospect.title(pool))])
            }
            Stall::NodeRefused(node) => entry.step(Check::node(node), &[("node", node)]),
            Stall::ControllerDown(id) => entry.step(Check::Describe(inquiry.cluster.reference_to(id)), &[]),
            Stall::ControllerSilent(_) | Stall::Overdue(_) | Stall::WrongNode(_) => {
                entry.step(about_autoscaler(prospect, inquiry), &[])
            }
        }
    }
}

impl Rule for ScaleUp {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let prospect = &*self.prospect;
        let step = match (&prospect.stall, prospect.closest()) {
            (Some(stall), _) => self.step_for_stall(stall, inquiry),
            (None, Some(pool)) => {
                let flag =
                    if let Some(Obstacle::ClusterLimit(flag)) = pool.obstacles.first() { flag.as_str() } else { "" };
                let check = if flag.is_empty() {
                    about_pool(inquiry.cluster, &pool.name)
                } else {
                    about_autoscaler(prospect, inquiry)
                };
                self.entry.step(check, &[("pool", &prospect.title(&pool.name)), ("flag", &flag)])
            }
            (None, None) => self.entry.step(inquiry.describe(), &[]),
        };
        let standing = match self.entry {
            entry if *entry == NOT_INITIALIZED => Standing::Alone,
            entry if self.has_remedy() || *entry == MISLED => Standing::Fallback,
            _ => Standing::First,
        };
        vec![step.standing(standing)]
    }

    fn lead(&self) -> Option<Lead> {
        let on = |agent: Option<Agent>, node: &Text| Some(Lead::Agent(agent?, Some(node.clone())));
        match self.prospect.stall.as_ref()? {
            Stall::ControllerDown(id) => Some(Lead::Workload(id.clone(), "the autoscaler")),
            Stall::NotReady { node, .. } => on(Some(Agent::network_plugin()), node),
            Stall::StartupTaint { node, taint, .. } | Stall::UndeclaredTaint { node, taint, .. } => {
                on(Agent::clearing(taint), node)
            }
            Stall::ResourceMissing { node, resource, .. } => on(Agent::device_plugin(resource.name()), node),
            _ => None,
        }
    }

    fn has_way_round_lead(&self) -> bool {
        *self.entry != NOT_INITIALIZED
    }

    /// Each workload that a limit stops needs a raise of its own size, so that is no cause to share.
    fn shared_cause(&self) -> Option<String> {
        (![COMING, POOL_LIMIT, MISLED].contains(self.entry)).then(|| words::headline(&self.prospect))?
    }
}
