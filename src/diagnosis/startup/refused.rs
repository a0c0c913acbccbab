//! The kubelet turned the pod away on arrival.

use super::rule::{Placed, StartupRule};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    NUMA = "kubelet-numa",
        "The kubelet's topology policy wants all that it asks for from one NUMA node",
        "Lower its requests to what one NUMA node of {node|the node} has free, or free one, or relax the kubelet's \
         topologyManagerPolicy";
    SMT = "kubelet-whole-cores",
        "The kubelet gives out only whole physical cores",
        "Request a multiple of the node's threads per core, which is usually an even number of cpus";
    DEVICES = "kubelet-devices",
        "The kubelet can't allocate the devices that the node advertises",
        "Restart the device plugin on {node|the node} and check the health of the devices, then delete the failed \
         pods";
    SYSCTL = "kubelet-sysctl",
        "It sets a sysctl that the kubelet doesn't allow",
        "Add the sysctl to allowedUnsafeSysctls of the kubelet on {node|the node} and its like, or take it out of \
         the pod's securityContext";
    APP_ARMOR = "kubelet-apparmor",
        "The node lacks AppArmor, or the pod's profile",
        "Load the AppArmor profile on {node|the node}, or take it out of the template";
    OS = "kubelet-wrong-os",
        "It is for another operating system than its node's",
        "Add a kubernetes.io/os selector that matches spec.os, since the scheduler doesn't read that field";
    PRESSURE = "kubelet-under-pressure",
        "The kubelet takes no such pod while the node is short of disk, memory or process ids",
        "Free on {node|the node} what its condition says is short, and don't tolerate the taint for it";
    BYPASSED = "kubelet-node-name",
        "Its template sets nodeName, and it doesn't fit that node",
        "Replace nodeName in the template with a node selector, so that the scheduler checks the fit, or make room \
         on {node|that node}";
    REFUSED = "kubelet-refused",
        "The kubelet turned it away on arrival, for another reason",
        "Delete the failed pods, so that new ones are placed. If those fail too, compare the labels, static pods and \
         allocatable amounts of {node|the node} with what its kubelet has";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refused {
    reason: Text,
    message: Text,
    /// Its template names the node, so no scheduler checked it.
    bypassed: bool,
    node: Text,
    /// The first extended resource that it asks for.
    device: Option<Text>,
}

impl Rule for Refused {
    fn entry(&self) -> &'static Entry {
        match self.reason.as_str() {
            "TopologyAffinityError" => &NUMA,
            "SMTAlignmentError" => &SMT,
            "UnexpectedAdmissionError" if self.message.contains("device") => &DEVICES,
            "SysctlForbidden" => &SYSCTL,
            "AppArmor" => &APP_ARMOR,
            "PodOSNotSupported" => &OS,
            _ if self.message.contains("had condition") => &PRESSURE,
            _ if self.bypassed => &BYPASSED,
            _ => &REFUSED,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let step = self.entry().step(inquiry.describe(), &[("node", &self.node)]);
        vec![step.checking([inquiry.describe(), inquiry.lead_logs().unwrap_or_else(|| Check::node(&self.node))])]
    }

    fn lead(&self) -> Option<Lead> {
        let device = self.device.as_ref().filter(|_| *self.entry() == DEVICES)?;
        Some(Lead::Agent(Agent::device_plugin(device)?, Some(self.node.clone())))
    }
}

impl StartupRule for Refused {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let Placed { cluster, pod, .. } = *placed;
        if !pod.was_refused() {
            return None;
        }
        let workload = cluster.workload(&cluster.workload_of(pod));
        let bypassed = workload.is_some_and(|workload| !workload.spec.template.spec.node_name.is_empty());
        let mut requested = pod.spec.all_containers().flat_map(|container| container.resources.requests.keys());
        let device = requested.find(|name| name.contains('/')).cloned();
        Some(Self {
            reason: pod.status().reason.clone(),
            message: pod.status().message.clone(),
            bypassed,
            node: placed.node(),
            device,
        })
    }

    fn is_stuck(&self, placed: &Placed<'_>) -> bool {
        // A refused pod stays around as a record, and thousands can pile up. It only matters while it is its
        // controller's latest try, and until that has made up for it.
        let Placed { cluster, pod, .. } = *placed;
        let id = cluster.workload_of(pod);
        let wanted = cluster.workload(&id).map_or(1, |workload| workload.wanted(&id.kind));
        let superseded = cluster.pods_of(&id).any(|other| other.created > pod.created && other.was_refused());
        !superseded && cluster.pods_of(&id).filter(|other| !other.is_finished()).count() < wanted
    }

    fn words(&self, node: &str) -> Wording {
        let message = self.message.trim_start_matches("Pod was rejected: ");
        Wording::new(
            format!("the kubelet refused it ({})", self.reason),
            quote::after(&format!("The kubelet of {node} refused it with {}", self.reason), message),
        )
        .then_some(match self.entry() {
entry if *entry == NUMA => Some("Its topology policy wants all of the pod's cpus and devices from one NUMA node, while the scheduler counts only the node's total."),
entry if *entry == BYPASSED => Some("Its template sets nodeName, so no scheduler checked that it fits."),
entry if *entry == REFUSED => Some("It was created with nodeName, which bypasses the scheduler, or the node changed after it was placed."),
_ => None,
})
    }
}
