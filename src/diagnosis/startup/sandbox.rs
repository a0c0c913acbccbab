//! The pod's sandbox won't come up.

use core::net::Ipv4Addr;

use super::rule::{Placed, StartupRule, placed_but};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{Quantity, Text};
use crate::words::{Wording, quote};

entries! {
    SUBNET = "pod-addresses-exhausted",
        "The node's subnet or network interfaces have no IP address left for it",
        "Give {node|the node} more IP addresses: check the free addresses of its subnet and the limit of its \
         instance type, then add a subnet or a secondary range, turn on prefix delegation, or lower maxPods to what \
         it can serve";
    RANGE = "pod-range-exhausted",
        "The node's pod CIDR has no IP address left",
        "Lower maxPods on {node|the node} to what its pod CIDR holds, or give nodes a larger one. Check too that no \
         address is reserved for a pod that is gone";
    LEAKED = "pod-addresses-leaked",
        "The node's pod CIDR is used up by reservations of pods that are gone",
        "Clear the stale reservations on {node|the node}, which are files under /var/lib/cni/networks, and restart \
         its container runtime. Or replace the node";
    HANDLER = "runtime-handler-missing",
        "The node's container runtime lacks the handler of its RuntimeClass",
        "Install that runtime on {node|the node} and configure its handler in containerd or CRI-O, or give the \
         RuntimeClass a nodeSelector for the nodes that have it";
    PAUSE = "sandbox-image-missing",
        "The node can't pull the pause image",
        "Correct sandbox_image in the container runtime's settings on {node|the node}, or open the way to its \
         registry";
    ATTACHMENT = "network-attachment-missing",
        "A NetworkAttachmentDefinition that it names doesn't exist",
        "Create the NetworkAttachmentDefinition in the pod's namespace, or correct the pod's networks annotation";
    MEMORY = "sandbox-out-of-memory",
        "Its memory limit is too low even to start",
        "Raise the pod's memory limit, and check its unit: 512m is half a byte, not 512Mi";
    BRIDGE = "network-bridge-stale",
        "The node's bridge keeps the address of an earlier pod CIDR",
        "Delete the stale bridge on {node|the node} (ip link delete cni0), or reboot it";
    BINARY = "network-binary-missing",
        "A CNI binary is missing on the node",
        "Install the CNI plugin that the error names in the runtime's folder on {node|the node}, or remove the \
         leftover configuration that asks for it from /etc/cni/net.d";
    NETWORK = "pod-network-failing",
        "The network plugin on its node is not ready, or fails to set the pod up",
        "Restart the network plugin's pod on {node|the node}, and mend what its logs say";
    FAILING = "sandbox-failing",
        "Its sandbox won't come up, for another reason",
        "Mend what the error says of the container runtime on {node|the node} (journalctl -u containerd), or replace \
         the node";
}

/// Container runtimes need more than this for themselves.
const LEAST_MEMORY: i64 = 4 << 20;
const NO_ADDRESS: &str = "its node has no IP address for it";
const SIGNS: &Signs = &[
    (&["no ip addresses available in range"], &RANGE, NO_ADDRESS),
    (
        &[
            "failed to assign an ip",
            "no ip addresses",
            "no available address",
            "no more free",
            "range is full",
            "no ips available",
            "insufficientfreeaddresses",
            "not enough ips",
        ],
        &SUBNET,
        NO_ADDRESS,
    ),
    (&["no runtime for", "runtimehandler", "runtime handler"], &HANDLER, "its node lacks its RuntimeClass's handler"),
    (&["sandbox image", "pulling image", "pull image"], &PAUSE, "its node can't pull the pause image"),
    (&["network-attachment-definition"], &ATTACHMENT, "its extra network isn't defined"),
    (&["oom-killed", "memory limit too low", "minimum memory limit"], &MEMORY, "its memory limit is too low to start"),
    (&["already has an ip address different"], &BRIDGE, "its node's bridge has a stale address"),
    (&["failed to find plugin"], &BINARY, "its node lacks a CNI binary"),
    (
        &["cni plugin not initialized", "network is not ready", "cni config uninitialized"],
        &NETWORK,
        "its node's network plugin is not ready",
    ),
    (&["network for", "plugin type=", "networkplugin", "network sandbox"], &NETWORK, "its node's network plugin fails"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Sandbox {
    message: Text,
    node: Text,
    /// How many of the node's pods have an address of their own.
    addressed: usize,
    /// A memory limit with which nothing can start.
    tiny_limit: Option<Quantity>,
}

impl Sandbox {
    /// The size of the node's range, if it is used up though most of it has no pod.
    fn leaked_of(&self) -> Option<usize> {
        let (first, last) = quote::word_after(&self.message, "in range set: ")?.split_once('-')?;
        let [first, last] = [first, last].map(|address| address.parse::<Ipv4Addr>().ok().map(u32::from));
        let size = usize::try_from(last?.checked_sub(first?)?).ok()? + 1;
        (self.addressed < size / 2).then_some(size)
    }
}

impl Rule for Sandbox {
    fn entry(&self) -> &'static Entry {
        if self.tiny_limit.is_some() {
            return &MEMORY;
        }
        if self.leaked_of().is_some() {
            return &LEAKED;
        }
        classify(&self.message, SIGNS).map_or(&FAILING, |(entry, _)| entry)
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let is_gone = inquiry.found.is_some_and(|link| link.workload.is_none())
            && Agent::network_plugin_in(&self.message).is_some();
        if is_gone && *self.entry() == NETWORK {
            let summary = format!(
                "Remove that plugin's leftover file from /etc/cni/net.d on {} and its like, or install the plugin again",
                self.node
            );
            return vec![NextStep::new(&summary, Check::get_all("daemonsets", &["-A"]))];
        }
        let step = self.entry().step(inquiry.describe(), &[("node", &self.node)]);
        let of_node = self.shared_cause().map(|_| inquiry.lead_logs().unwrap_or_else(|| Check::node(&self.node)));
        vec![step.checking([inquiry.describe()].into_iter().chain(of_node))]
    }

    fn lead(&self) -> Option<Lead> {
        [NETWORK, BINARY, SUBNET].contains(self.entry()).then(|| {
            Lead::Agent(
                Agent::network_plugin_in(&self.message).unwrap_or_else(Agent::network_plugin),
                Some(self.node.clone()),
            )
        })
    }

    fn misses_absent_lead(&self) -> bool {
        *self.entry() != SUBNET
    }

    fn shared_cause(&self) -> Option<String> {
        let fault = match self.entry() {
            entry if [SUBNET, RANGE, LEAKED].contains(entry) => "has no IP address left",
            entry if [NETWORK, BINARY, BRIDGE].contains(entry) => "can't set up a pod's network",
            entry if *entry == PAUSE => "can't pull the pause image",
            _ => return None,
        };
        Some(format!("{} {fault}", self.node))
    }
}

impl StartupRule for Sandbox {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let message = placed.last_event(&["FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer"])?;
        let pods = placed.cluster.node_of(placed.pod).into_iter().flat_map(|node| node.pod_infos());
        let addressed = pods.filter(|own| !own.pod.spec.host_network && !own.pod.is_waiting()).count();
        let mut limits =
            placed.pod.spec.all_containers().filter_map(|container| container.resources.limits.get("memory"));
        let tiny_limit = limits.find(|limit| (1..LEAST_MEMORY).contains(&limit.units())).copied();
        Some(Self { message, node: placed.node(), addressed, tiny_limit })
    }

    fn words(&self, node: &str) -> Wording {
        if let Some(limit) = self.tiny_limit {
            return placed_but(
                node,
                format!("a memory limit of {limit} is too low to start"),
                "its sandbox won't come up",
                quote::gist(&self.message),
            )
            .then(format!("Its memory limit of {limit} is only {} bytes.", limit.as_f64()));
        }
        let headline = classify(&self.message, SIGNS)
            .map_or_else(|| format!("no sandbox: {}", quote::gist(&self.message)), |(_, own)| own.to_owned());
        placed_but(node, headline, "its sandbox won't come up", quote::without_wrappers(&self.message)).then_some(
            self.leaked_of().map(|size| {
                format!("Only {} of those {size} addresses belong to pods, so the rest have leaked.", self.addressed)
            }),
        )
    }
}
