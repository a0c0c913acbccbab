//! The programs that ready a node, advertise its devices or make volumes, and how to know their pods.

use crate::model::{DEFAULT_SCHEDULER, InTree, Taint, Text};

/// A program that has to act before a pod can start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Agent {
    /// In the middle of a sentence.
    pub title: String,
    /// Its workload's name or image has one of these. Where it has several parts, the one that the others need is first.
    names: Vec<String>,
    /// And one of these too, unless there are none.
    marks: &'static [&'static str],
    /// Each of these that it has makes a match likelier.
    hints: Vec<String>,
    pub presence: Presence,
    /// The storage driver that it is a part of.
    pub driver: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    /// As a DaemonSet.
    OnEachNode,
    /// In one place, which on a managed control plane may be out of sight.
    MayBeHidden,
}

/// Network plugins by a word of their messages, with the names of their DaemonSets.
const NETWORK_PLUGINS: &[(&str, &[&str])] = &[
    ("cilium", &["cilium", "anetd"]),
    ("calico", &["calico-node", "canal"]),
    ("flannel", &["flannel", "canal"]),
    ("aws-cni", &["aws-node", "amazon-k8s-cni"]),
    ("weave", &["weave-net"]),
    ("antrea", &["antrea-agent"]),
    ("kube-router", &["kube-router"]),
    ("ovn", &["ovnkube-node", "kube-ovn-cni"]),
    ("kindnet", &["kindnet"]),
    ("azure-vnet", &["azure-cns"]),
    ("netd", &["netd"]),
    ("terway", &["terway"]),
    // Last, since its messages wrap those of the others.
    ("multus", &["multus"]),
];
/// Node labels by the start of their keys, with the name of what sets them and the names of its DaemonSet.
const LABELLERS: &[(&str, &str, &[&str])] = &[
    ("feature.node.kubernetes.io/", "Node Feature Discovery", &["nfd-worker", "node-feature-discovery"]),
    ("nvidia.com/gpu.product", "GPU Feature Discovery", &["gpu-feature-discovery"]),
    ("kubevirt.io/schedulable", "KubeVirt's handler", &["virt-handler"]),
    ("katacontainers.io/", "Kata's installer", &["kata-deploy"]),
];
/// Names that have one of an agent's words in them, and are something else.
const LOOK_ALIKES: &[&str] =
    &["termination-handler", "exporter", "cilium-envoy", "cilium-node-init", "validator", "windows"];

/// Resources by the start of their names, with the parts of whatever advertises them.
const DEVICE_PLUGINS: &[(&str, &[&str])] = &[
    (
        "nvidia.com/",
        &["nvidia-driver", "nvidia-container-toolkit", "nvidia-device-plugin", "nvidia-gpu-device-plugin", "nvdp"],
    ),
    ("amd.com/", &["amdgpu", "amd-gpu"]),
    ("gpu.intel.com/", &["intel-gpu-plugin"]),
    ("aws.amazon.com/neuron", &["neuron-device-plugin"]),
    ("vpc.amazonaws.com/efa", &["efa-k8s-device-plugin"]),
    ("google.com/tpu", &["tpu-device-plugin"]),
    ("habana.ai/", &["habana"]),
    ("devices.kubevirt.io/", &["virt-handler"]),
    ("rdma/", &["rdma-shared", "k8s-rdma"]),
    ("intel.com/", &["sriov-device-plugin", "sriovdp"]),
    ("openshift.io/", &["sriov-device-plugin", "sriovdp"]),
    ("mellanox.com/", &["sriov-device-plugin", "sriovdp"]),
    ("smarter-devices/", &["smarter-device-manager"]),
    ("squat.ai/", &["generic-device-plugin"]),
];

/// Resources that no device plugin advertises, with what has a node offer them.
const NODE_SETTINGS: &[(&str, &str)] = &[
    (
        "hugepages-",
        "Reserve huge pages of that size on the nodes (vm.nr_hugepages, or the kernel's command line), then restart their kubelets, which count them only at their start",
    ),
    (
        "vpc.amazonaws.com/pod-eni",
        "Set ENABLE_POD_ENI=true on DaemonSet kube-system/aws-node, give the cluster's role AmazonEKSVPCResourceController, and use instance types that support ENI trunking, which the t family doesn't. Or take the pod out of its SecurityGroupPolicy",
    ),
    (
        "vpc.amazonaws.com/PrivateIPv4Address",
        "Turn Windows support on: set enable-windows-ipam to \"true\" in ConfigMap kube-system/amazon-vpc-cni, and give the cluster's role AmazonEKSVPCResourceController",
    ),
    ("networking.gke.io.networks/", "Add a node pool that is attached to that pod network"),
];

impl Agent {
    fn new(title: impl Into<String>, names: &[&str], presence: Presence) -> Self {
        let names = names.iter().map(|name| (*name).to_owned()).collect();
        Self { title: title.into(), names, marks: &[], hints: Vec::new(), presence, driver: None }
    }

    pub fn network_plugin() -> Self {
        let names: Vec<_> = NETWORK_PLUGINS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        Self::new("the network plugin (CNI)", &names, Presence::OnEachNode)
    }

    /// The one that a message is from, which need not be the one that is installed.
    pub fn network_plugin_in(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let (word, names) = NETWORK_PLUGINS.iter().find(|(word, _)| message.contains(word))?;
        Some(Self::new(format!("the network plugin {word}"), names, Presence::OnEachNode))
    }

    /// The one that puts this label on nodes.
    pub fn labeller(key: &str) -> Option<Self> {
        let (_, title, names) = LABELLERS.iter().find(|(start, ..)| key.starts_with(start))?;
        Some(Self::new(*title, names, Presence::OnEachNode))
    }

    pub fn cloud_controller() -> Self {
        let names = ["cloud-controller", "cloud-node-manager", "cloud-provider", "vsphere-cpi", "-ccm"];
        Self::new("the cloud-controller-manager", &names, Presence::MayBeHidden)
    }

    pub fn controller_manager() -> Self {
        Self::new("the controller manager", &["kube-controller-manager"], Presence::MayBeHidden)
    }

    pub fn scheduler(name: &str) -> Self {
        let name = if name == DEFAULT_SCHEDULER { "kube-scheduler" } else { name };
        Self { hints: vec!["scheduler".to_owned()], ..Self::new("its scheduler", &[name], Presence::MayBeHidden) }
    }

    /// The part of a storage driver that makes and attaches volumes.
    pub fn provisioner(name: &str) -> Self {
        let driver = InTree::driver_behind(name);
        Self {
            marks: &["csi", "provisioner"],
            ..Self::of_driver(format!("provisioner {driver}"), driver, Presence::MayBeHidden)
        }
    }

    /// The part of a driver that registers with each kubelet.
    pub fn node_plugin(driver: &str) -> Self {
        let title = format!("the node plugin of {driver}");
        Self { marks: &["csi", "kubelet-plugin", "dra-"], ..Self::of_driver(title, driver, Presence::OnEachNode) }
    }

    /// Drivers name their pods after the most particular word of their own name: `ebs` for `ebs.csi.aws.com`.
    fn of_driver(title: String, driver: &str, presence: Presence) -> Self {
        const COMMON: [&str; 9] = ["csi", "com", "io", "k8s", "org", "net", "storage", "driver", "cloud"];
        let name = if driver.ends_with("minikube-hostpath") {
            "storage-provisioner"
        } else {
            driver.rsplit('/').next().unwrap_or(driver)
        };
        let mut words = name.split('.').filter(|word| !word.is_empty() && !COMMON.contains(word)).map(str::to_owned);
        Self {
            title,
            names: words.next().into_iter().collect(),
            marks: &[],
            hints: words.collect(),
            presence,
            driver: Some(driver.into()),
        }
    }

    /// `None` for a resource that a setting of the node gives.
    pub fn device_plugin(resource: &str) -> Option<Self> {
        let title = format!("the device plugin for {resource}");
        if let Some((_, names)) = DEVICE_PLUGINS.iter().find(|(start, _)| resource.starts_with(start)) {
            let mut plugin = Self::new(title, names, Presence::OnEachNode);
            plugin.names.extend(resource.rsplit('/').next().map(|device| format!("{device}-device-plugin")));
            return Some(plugin);
        }
        let (domain, name) = resource.split_once('/').filter(|_| node_setting(resource).is_none())?;
        let names = [domain.split('.').next().unwrap_or(domain), name];
        Some(Self { marks: &["plugin", "device"], ..Self::new(title, &names, Presence::OnEachNode) })
    }

    /// The one that takes a start-up taint off a node, once it has readied it.
    pub fn clearing(taint: &Taint) -> Option<Self> {
        let on_each_node = |title: &str, names: &[&str]| Some(Self::new(title, names, Presence::OnEachNode));
        match taint.key.as_str() {
            "node.cloudprovider.kubernetes.io/uninitialized" => Some(Self::cloud_controller()),
            "node.cluster.x-k8s.io/uninitialized" => {
                Some(Self::new("Cluster API's controller", &["capi-controller"], Presence::MayBeHidden))
            }
            "karpenter.sh/unregistered" => Some(Self::new("Karpenter", &["karpenter"], Presence::MayBeHidden)),
            "cni.istio.io/not-ready" => on_each_node("Istio's CNI agent", &["istio-cni"]),
            key if key.contains("cilium") => on_each_node("Cilium's agent", &["cilium", "anetd"]),
            key => {
                let (domain, _) = key.split_once("/agent-not-ready")?;
                let own = Self::of_driver(
                    format!("the node agent of {domain}"),
                    domain.trim_start_matches("node."),
                    Presence::OnEachNode,
                );
                Some(if domain.contains("csi") { Self::node_plugin(domain) } else { own })
            }
        }
    }

    /// How well a workload matches, by its namespace, name and images in lower case. Lower is better.
    pub fn rank(&self, text: &str) -> Option<(usize, usize)> {
        let part = self.names.iter().position(|name| text.contains(name.as_str()))?;
        let is_marked = self.marks.is_empty() || self.marks.iter().any(|mark| text.contains(mark));
        let is_other = LOOK_ALIKES.iter().any(|word| text.split(' ').next().is_some_and(|name| name.contains(word)));
        let missed = self.hints.iter().filter(|hint| !text.contains(hint.as_str())).count();
        (is_marked && !is_other).then_some((missed, part))
    }
}

/// What to check where a resource's plugin runs and finds no device.
pub fn device_hint(resource: &str) -> &'static str {
    if resource.ends_with("/kvm") {
        "the node needs /dev/kvm, so turn on hardware or nested virtualization, or use emulation"
    } else if resource.contains("sriov") {
        "check that the virtual functions exist, and that the selectors in its configuration match them"
    } else {
        "check the node's driver, and that the container runtime gives it the devices"
    }
}

/// What has nodes offer a resource that no device plugin advertises, in the imperative.
pub fn node_setting(resource: &str) -> Option<&'static str> {
    NODE_SETTINGS.iter().find(|(start, _)| resource.starts_with(start)).map(|(_, step)| *step)
}

/// Whether a node has the taint from its start, until some agent has readied it.
pub fn is_startup_taint(taint: &Taint) -> bool {
    const STARTS: [&str; 3] = [
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "ignore-taint.cluster-autoscaler.kubernetes.io/",
        "readiness.k8s.io/",
    ];
    const ENDS: [&str; 4] = ["agent-not-ready", "/uninitialized", "/unregistered", "istio.io/not-ready"];
    let key: &Text = &taint.key;
    STARTS.iter().any(|start| key.starts_with(start)) || ENDS.iter().any(|end| key.ends_with(end))
}

/// Whether a resource, or a taint that is named after it, is a device that makes its node costly.
pub fn is_accelerator(name: &str) -> bool {
    let words = || name.split(|c: char| !c.is_ascii_alphanumeric());
    words().any(|word| ["gpu", "gpus", "tpu", "mig", "neuron", "neuroncore", "gaudi", "fpga"].contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_is_known_by_its_most_particular_word() {
        let ebs = Agent::provisioner("kubernetes.io/aws-ebs");
        assert!(ebs.rank("kube-system/ebs-csi-controller aws-ebs-csi-driver").is_some());
        assert!(ebs.rank("kube-system/efs-csi-controller aws-efs-csi-driver").is_none());
        assert!(ebs.rank("shop/webserver nginx").is_none());
        let rbd = Agent::provisioner("rook-ceph.rbd.csi.ceph.com");
        assert!(rbd.rank("rook-ceph/csi-rbdplugin-provisioner") < rbd.rank("rook-ceph/csi-cephfsplugin-provisioner"));
        assert!(Agent::network_plugin().rank("kube-system/aws-node-termination-handler").is_none());
    }
}
