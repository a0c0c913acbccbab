//! A passing state of a node: who sets its taint, and who clears it.

use super::agent_faults::tolerating;
use super::entry::{Entry, entries};
use super::lead::Lead;
use super::reasons::taint_state;
use super::rule::{Inquiry, Rule};
use crate::addons::{self, Agent};
use crate::cluster::{Cluster, NodeInfo};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{CORDON_TAINT, Effect, Event, Key, Kind, NOT_READY_TAINT, Taint, Text, UNREACHABLE_TAINT, Uid};
use crate::simulation::Edit;
use crate::words::quote;

entries! {
    LEAVING = "nodes-leaving",
        "The nodes that it could use are being removed, repaired or reclaimed",
        "Have {node|the node} replaced, and leave its taint on: if no new node is coming, find out why from whatever \
         provides the nodes";
    SHUT_DOWN = "node-shut-down",
        "Their machines are off, or marked out of service",
        "Start the machine of {node|the node} again or replace it. An out-of-service taint is set by hand, so take \
         that off once the node is back";
    UNREACHABLE = "node-unreachable",
        "Their kubelets have stopped reporting",
        "Bring {node|the node} back: check that the machine is up, that its kubelet runs (journalctl -u kubelet), \
         and that it reaches the API server with a valid certificate. Or replace the node";
    UNINITIALIZED = "node-uninitialized",
        "No cloud-controller-manager has set them up",
        "Install the cloud-controller-manager of your provider, or if there is to be none, take \
         --cloud-provider=external off the kubelets and register the nodes anew";
    DISK = "node-disk-pressure",
        "Their disks are over the eviction threshold",
        "Free disk space on {node|the node}: prune unused images, and clean up logs and emptyDirs (df -h and df -i \
         show where), or give it a larger disk. The kubelet takes the taint off five minutes later";
    MEMORY = "node-memory-pressure",
        "They are short of memory, which keeps out pods without requests",
        "Free memory on {node|the node} by limiting or moving the pods that use far more than they request, or give \
         this pod a memory request, with which it may go there";
    PIDS = "node-pid-pressure",
        "They are running out of process ids",
        "Find and stop what leaks processes on {node|the node}, and set podPidsLimit on its kubelet";
    NO_CNI = "node-network-not-ready",
        "They are not ready for want of a network plugin",
        "Install a network plugin (CNI), such as Cilium, Calico or Flannel, for the pod CIDR of the cluster";
    NOT_READY = "node-not-ready",
        "Their kubelets report that they are not ready",
        "Repair {node|the node}: check its container runtime and its kubelet (systemctl status containerd, \
         journalctl -u kubelet) for what its Ready condition says, and restart them. Or replace the node";
    NO_ROUTE = "node-network-unavailable",
        "They have no route or pod CIDR yet",
        "Get {node|the node} its pod network: the network plugin or the route controller of the \
         cloud-controller-manager sets that up, so read their logs, and check the quota of routes and the size of the \
         cluster CIDR";
    STARTING = "node-startup-taint",
        "They still have a taint that some agent takes off once it has readied them",
        "Get {agent|the agent that takes the taint off} running on {node|the node}. If there is no such agent any \
         more, take {taint|the taint} out of the settings of the node pool, and off the nodes";
    OTHER = "nodes-unavailable",
        "They are in some other passing state",
        "Find out who set {taint|the taint} on {node|the node}, which its managed fields show, and let that program \
         finish or repair it";
}

/// Where a node is in several states, the first of these is the cause of the others.
const PRECEDENCE: &[Entry] = ENTRIES;

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    entry: &'static Entry,
    node: Text,
    taint: Taint,
    /// By the condition or the event behind the taint.
    said: Option<Text>,
}

impl Trouble {
    /// The state behind these taints of the node, other than a cordon.
    pub fn of<'a>(cluster: &Cluster, node: &NodeInfo, taints: impl Iterator<Item = &'a Taint>) -> Option<Self> {
        let passing = taints.filter(|taint| addons::is_transient(taint) && taint.key != CORDON_TAINT);
        let all = passing.map(|taint| Self::of_taint(cluster, node, taint));
        all.min_by_key(|trouble| PRECEDENCE.iter().position(|entry| entry == trouble.entry))
    }

    /// By its Ready condition, which comes before the taint.
    pub fn of_unready(cluster: &Cluster, node: &NodeInfo) -> Option<Self> {
        node.node.unready()?;
        let key = if node.node.is_silent() { UNREACHABLE_TAINT } else { NOT_READY_TAINT };
        Some(Self::of_taint(cluster, node, &Taint { key: key.into(), effect: Effect::NoSchedule, ..Taint::default() }))
    }

    fn of_taint(cluster: &Cluster, node: &NodeInfo, taint: &Taint) -> Self {
        let said = |kind: &str| {
            let condition = node.node.status.conditions.iter().find(|condition| condition.kind == kind)?;
            condition.message.non_empty().cloned()
        };
        let of_network = || {
            let is_wanted = |event: &Event| matches!(event.reason.as_str(), "FailedToCreateRoute" | "CIDRNotAvailable");
            Some(cluster.last_event(Kind::Node, &Key::global(node.name()), Uid::default(), is_wanted)?.message.clone())
        };
        let is_network = |message: Text| ["network", "cni"].iter().any(|word| message.to_lowercase().contains(word));
        let (entry, said) = match taint.key.rsplit('/').next().unwrap_or_default() {
            _ if addons::is_going_away(taint) => (&LEAVING, None),
            "uninitialized" if taint.key.starts_with("node.cloudprovider.") => (&UNINITIALIZED, None),
            _ if addons::is_startup_taint(taint) => (&STARTING, None),
            "shutdown" | "out-of-service" => (&SHUT_DOWN, None),
            "unreachable" => (&UNREACHABLE, said("Ready")),
            "disk-pressure" => (&DISK, None),
            "memory-pressure" => (&MEMORY, None),
            "pid-pressure" => (&PIDS, None),
            "not-ready" if said("Ready").is_some_and(is_network) => (&NO_CNI, said("Ready")),
            "not-ready" => (&NOT_READY, said("Ready")),
            "network-unavailable" => (&NO_ROUTE, of_network().or_else(|| said("NetworkUnavailable"))),
            _ => (&OTHER, None),
        };
        Self { entry, node: node.name().clone(), taint: taint.clone(), said }
    }

    pub fn is_leaving(&self) -> bool {
        *self.entry == LEAVING
    }

    /// Whether a new node would be in the same state.
    fn is_general(&self) -> bool {
        [UNINITIALIZED, NO_CNI, NO_ROUTE, STARTING].contains(self.entry)
    }

    /// The network plugin that has marked the network as unavailable. No other would clear that.
    fn setter(&self) -> Option<Agent> {
        Agent::network_plugin_in(self.said.as_ref().filter(|_| *self.entry == NO_ROUTE)?)
    }

    fn agent(&self) -> Option<Agent> {
        if let Some(setter) = self.setter() {
            Some(setter)
        } else if [NO_CNI, NO_ROUTE].contains(self.entry) {
            Some(Agent::network_plugin())
        } else {
            Agent::clearing(&self.taint)
        }
    }

    /// What the taint alone doesn't tell.
    pub fn sentence(&self) -> Option<String> {
        let Self { node, taint, said, entry } = self;
        if let Some(said) = said {
            let lead = if **entry == NO_ROUTE {
                format!("NetworkUnavailable holds for {node}")
            } else {
                format!("The Ready condition of {node} says")
            };
            return Some(quote::after(&lead, said));
        }
        if [DISK, MEMORY, PIDS].contains(entry) {
            return Some("The kubelet reports that, so the taint comes back if it is taken off.".to_owned());
        }
        let agent = Agent::clearing(taint)?;
        Some(format!("The taint {} stays until {} has readied the node.", taint.key, agent.title))
    }
}

impl Rule for Trouble {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let Self { entry, node, taint, .. } = self;
        let agent = self.agent().map(|agent| agent.title).unwrap_or_default();
        let check = if **entry == OTHER {
            Check::Managers(Kind::Node.reference(&Key::global(node)))
        } else {
            Check::node(node)
        };
        let step = match (inquiry.found.and_then(|link| link.workload.as_ref()), inquiry.lead_logs()) {
            (Some(workload), Some(logs)) if **entry != NO_ROUTE => {
                let summary = if **entry == NO_CNI {
                    format!(
                        "Find out why {workload} has not readied {node}: the container runtime must find its configuration and its binaries where it puts them, and may need a restart"
                    )
                } else if inquiry
                    .found
                    .and_then(|link| link.pod.as_ref())
                    .is_some_and(|pod| pod.node.as_ref() == Some(node))
                    && **entry == STARTING
                {
                    format!(
                        "Restart {workload}, which may take the taint off only as it starts. If the taint stays, it lacks the right to patch nodes, or looks for another key"
                    )
                } else {
                    format!(
                        "Find out why {workload} has not readied {node}: its logs say what it lacks, such as rights, credentials or the node's providerID"
                    )
                };
                NextStep::new(&summary, logs.clone()).checking([logs, check])
            }
            (None, _) if inquiry.found.is_some() && self.setter().is_some() => {
                let summary = format!(
                    "Remove the stale NetworkUnavailable condition from the status of {node}, as {agent} set it and is gone. The taint goes with it"
                );
                NextStep::new(&summary, check)
            }
            _ => entry.step(check, &[("node", node), ("taint", &taint.key), ("agent", &agent)]),
        };
        let standing = if self.is_general() {
            Standing::Alone
        } else if self.is_leaving() {
            Standing::Fallback
        } else {
            Standing::First
        };
        vec![step.standing(standing)]
    }

    fn lead(&self) -> Option<Lead> {
        let agent = self.agent()?;
        let node = (agent.presence == addons::Presence::OnEachNode).then(|| self.node.clone());
        Some(Lead::Agent(agent, node))
    }

    fn shared_cause(&self) -> Option<String> {
        let state = taint_state(&self.taint);
        Some(if self.is_general() { format!("nodes are {state}") } else { format!("{} is {state}", self.node) })
    }

    fn way_out_of_circle(&self, inquiry: &Inquiry<'_>) -> Option<NextStep> {
        let pod = inquiry.pod.filter(|pod| pod.node.is_none())?;
        let needs_network = *self.entry == NO_CNI && !pod.spec.host_network;
        let also = if needs_network { " and use hostNetwork" } else { "" };
        let summary = format!(
            "Have {} tolerate {}{also}, since the node can't get ready without it",
            inquiry.workload, self.taint.key
        );
        let step = NextStep::new(&summary, inquiry.describe()).standing(Standing::First);
        let toleration = tolerating(&Taint { effect: Effect::Any, ..self.taint.clone() });
        Some(if needs_network { step } else { inquiry.by_edit(step, Edit::Tolerate(vec![toleration])) })
    }
}
