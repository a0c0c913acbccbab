//! A volume won't mount.

use super::rule::{Placed, StartupRule, placed_but};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    DRIVER = "mount-driver-missing",
        "The volume's CSI driver has not registered with the kubelet of its node",
        "Install the node plugin of {driver|the CSI driver} on {node|the node}, set up for the directory that the \
         kubelet there uses";
    HELPER = "mount-helper-missing",
        "The node lacks the tools for that file system",
        "Install the client for that file system on {node|the node} and its like, such as nfs-common, nfs-utils, \
         cifs-utils or open-iscsi";
    HOST_PATH = "host-path-missing",
        "A hostPath or a local volume's path is not on the node, or is of another type",
        "Create that path on {node|the node}, or correct the volume's path or type, or keep the pod to nodes that \
         have it";
    STORE = "secret-store-failing",
        "The Secrets Store driver can't get what it mounts",
        "Create the SecretProviderClass in the pod's namespace, with its provider on the node, and give the pod's \
         identity access to each secret that it lists";
    CACHE = "kubelet-cache-stale",
        "The kubelet can't get a Secret or a ConfigMap from the API server",
        "Check that the kubelet of {node|the node} reaches the API server, and restart it. Deleting the pod has it \
         try afresh";
    DENIED = "mount-denied",
        "The storage server refuses the node",
        "Let {node|the node} mount the share: add its address to the export or the policy, and check the \
         credentials";
    FILE_SYSTEM = "mount-file-system-faulty",
        "The volume's file system is damaged, or is not the one that is asked for",
        "Take a snapshot of the volume, then run fsck on it, or correct its fsType and mount options";
    NO_EXPORT = "mount-export-missing",
        "The storage server has no such share",
        "Create the exported path on the server, or correct the volume's path";
    UNREACHABLE = "mount-unreachable",
        "The node can't reach the storage server",
        "Open the way from {node|the node} to the storage server: check its name, its firewall or security group \
         (2049 for NFS, 445 for SMB), and that it has a mount target in that zone";
    OWNERSHIP = "mount-changing-ownership",
        "The kubelet is giving each file of a large volume to its fsGroup",
        "Set fsGroupChangePolicy to OnRootMismatch in the pod's securityContext, and wait for this pass to end";
    FAILING = "volume-mount",
        "A volume won't mount, for another reason",
        "Read in the logs of the kubelet and of the volume's driver on {node|the node} why the mount fails, and mend \
         that";
}

const SIGNS: &Signs = &[
    (&["registered csi drivers", "csi.sock"], &DRIVER, "its CSI driver is not on its node"),
    (
        &["helper program", "unknown filesystem type", "executable file not found"],
        &HELPER,
        "its node lacks the mount helper",
    ),
    (&["hostpath type check", "newmounter initialization failed"], &HOST_PATH, "a path is missing on its node"),
    (&["secretproviderclass", "secrets store"], &STORE, "can't mount from its secrets store"),
    (
        &["failed to sync secret cache", "failed to sync configmap cache", "\" not registered"],
        &CACHE,
        "its kubelet can't get its config",
    ),
    (&["access denied", "permission denied", "not permitted"], &DENIED, "the storage server refuses its node"),
    (
        &["fsck", "bad superblock", "needs cleaning", "already contains"],
        &FILE_SYSTEM,
        "its volume's file system is faulty",
    ),
    (&["reason given by server: no such file"], &NO_EXPORT, "its share doesn't exist"),
    (
        &[
            "connection timed out",
            "failed to resolve",
            "no route to host",
            "connection refused",
            "could not resolve",
            "network is unreachable",
            "connection reset",
        ],
        &UNREACHABLE,
        "its storage server is unreachable",
    ),
    (&["setting volume ownership"], &OWNERSHIP, "its volume's files are changing owner"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    message: Text,
    node: Text,
    /// That of the volume, if it is known.
    driver: Option<Text>,
}

impl Rule for Mount {
    fn entry(&self) -> &'static Entry {
        classify(&self.message, SIGNS).map_or(&FAILING, |(entry, _)| entry)
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let runs = inquiry
            .found
            .filter(|link| link.pod.is_some() && *self.entry() == DRIVER)
            .and_then(|link| link.workload.as_ref());
        if let Some((plugin, logs)) = runs.zip(inquiry.lead_logs()) {
            let summary = format!(
                "Set the kubelet directory of {plugin} to the one that the kubelet of {} uses (its --root-dir), since the plugin runs and hasn't registered",
                self.node
            );
            return vec![NextStep::new(&summary, logs)];
        }
        let step = self
            .entry()
            .step(inquiry.describe(), &[("node", &self.node), ("driver", &self.driver.clone().unwrap_or_default())]);
        vec![step.checking([inquiry.describe()].into_iter().chain(inquiry.lead_logs()))]
    }

    fn lead(&self) -> Option<Lead> {
        let driver = self.driver.as_ref().filter(|_| [DRIVER, FAILING].contains(self.entry()))?;
        Some(Lead::Agent(Agent::node_plugin(driver), Some(self.node.clone())))
    }

    fn misses_absent_lead(&self) -> bool {
        *self.entry() == DRIVER
    }

    fn despite_sound_lead(&self) -> Option<&'static str> {
        (*self.entry() == DRIVER).then_some("So it probably registers in the wrong kubelet directory.")
    }

    fn shared_cause(&self) -> Option<String> {
        let driver = self.driver.as_ref().filter(|_| *self.entry() == DRIVER)?;
        Some(format!("CSI driver {driver} is not on {}", self.node))
    }
}

impl StartupRule for Mount {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        // The kubelet's summary of a timeout comes after the error, and names no cause.
        let message = placed
            .last_event_saying("FailedMount", "MountVolume.")
            .or_else(|| placed.last_event(&["FailedMapVolume", "VolumePermissionChangeInProgress"]))
            .or_else(|| placed.last_event(&["FailedMount"]))?;
        let named = quote::word_after(&message, "driver name ").map(Text::new);
        let driver = named.or_else(|| placed.volume_in(&message)?.1.driver().map(Text::new));
        Some(Self { message, node: placed.node(), driver })
    }

    fn words(&self, node: &str) -> Wording {
        let headline = classify(&self.message, SIGNS)
            .map_or_else(|| format!("can't mount: {}", quote::gist(&self.message)), |(_, own)| own.to_owned());
        // A failed command is given in full before its output.
        let said = match (self.message.split_once(" : "), self.message.split_once("Output: ")) {
            (Some((start, _)), Some((_, output))) => format!("{start}: {output}"),
            _ => self.message.to_string(),
        };
        let is_socket = *self.entry() == HOST_PATH && said.contains(".sock is not a") && !said.contains("not a socket");
        let why = is_socket.then_some("By its name that is a socket, which needs the type Socket.");
        placed_but(node, headline, "a volume won't mount", &said).then_some(why)
    }
}
