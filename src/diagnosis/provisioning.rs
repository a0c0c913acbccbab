//! Why a provisioner has not made a claim's volume.

use super::entry::{Entry, Signs, classify, entries};
use super::lead::Lead;
use super::rule::{Inquiry, Rule};
use crate::addons::Agent;
use crate::cluster::Cluster;
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{InTree, Key, Kind, Pvc, Resource, Text, VolumeMode};
use crate::words::{self, quote};

entries! {
    WAITING = "volume-provisioning",
        "A provisioner has yet to make its volume, and reports no failure",
        "Install {driver|the provisioner that the StorageClass names}, or if it runs, read its logs and check that \
         it goes by exactly that name";
    DRIVER_MISSING = "storage-driver-missing",
        "The CSI driver behind the PVC's StorageClass is not installed",
        "Install the CSI driver {driver|that the StorageClass needs}, with the rights that it needs at the provider. \
         Or use a StorageClass whose driver is there";
    DENIED = "provisioning-denied",
        "The storage backend refuses the provisioner's credentials",
        "Give the controller of {driver|the driver} working credentials and the permissions that the error names, \
         through its IAM role, identity or Secret";
    EXHAUSTED = "provisioning-exhausted",
        "The storage backend is out of space or quota",
        "Free up storage or raise the quota that the error names at the backend of {driver|the driver}, or ask for a \
         smaller volume";
    UNSUPPORTED = "provisioning-unsupported",
        "The driver can't make what the PVC or the StorageClass asks for, such as ReadWriteMany on a disk",
        "Make {claim|the PVC} anew with an access mode, size and parameters that {driver|the driver} supports. For \
         ReadWriteMany, use a StorageClass of shared file storage";
    TOPOLOGY = "provisioning-topology",
        "The provisioner can't tell where the pod's node is, or can't make a volume there",
        "Get the node plugin of {driver|the driver} registered on the node, and check the allowedTopologies of the \
         StorageClass";
    SOURCE = "provisioning-source",
        "The snapshot or PVC that it is to be copied from is missing or not ready",
        "Make the dataSource of {claim|the PVC} exist and be ready, or make the PVC anew without it";
    UNREACHABLE = "provisioning-unreachable",
        "The provisioner gets no answer from the storage backend",
        "Check that the backend of {driver|the driver} is healthy, and that the driver's controller can reach it";
    FAILED = "provisioning-failed",
        "The provisioner fails for another reason",
        "Mend what {driver|the provisioner} reports on {claim|the PVC}, in the StorageClass's parameters or at the \
         backend";
    TOO_SMALL = "provisioning-smaller-than-source",
        "The PVC asks for less than the snapshot or PVC that it is copied from",
        "Make {claim|the PVC} anew with a request of at least the size of its source, which the error gives";
}

/// Each claim that waits asks, so the search among the waiting pods has to be bounded.
const MAX_SEARCHED: usize = 200;

const SIGNS: &Signs = &[
    (&["is less than the size", "greater than or equal in size"], &TOO_SMALL, "its PVC is smaller than its source"),
    (
        &["no topology key found", "accessibility requirements", "topology", "csinode"],
        &TOPOLOGY,
        "its provisioner can't place the volume",
    ),
    (&["datasource", "volumesnapshot", "snapshot "], &SOURCE, "its volume's source is not ready"),
    (
        &[
            "unauthorized",
            "not authorized",
            "accessdenied",
            "access denied",
            "permission",
            "credential",
            "authorizationfailed",
            "authenticat",
            "webidentity",
            "secret",
        ],
        &DENIED,
        "its provisioner is denied access",
    ),
    (
        &[
            "quota",
            "limitexceeded",
            "limit exceeded",
            "resourceexhausted",
            "insufficient",
            "not enough",
            "no space",
            "out of space",
            "no available",
        ],
        &EXHAUSTED,
        "the storage backend is full or over quota",
    ),
    (
        &[
            "not supported",
            "unsupported",
            "only support",
            "invalid",
            "accessmode",
            "access mode",
            "multi_node",
            "multi node",
        ],
        &UNSUPPORTED,
        "its driver can't make such a volume",
    ),
    (
        &["deadline", "timeout", "timed out", "connection refused", "no such host", "already exists"],
        &UNREACHABLE,
        "the storage backend doesn't answer",
    ),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Provisioning {
    claim: Key,
    /// As the class has it. Empty if the class can't be seen.
    provisioner: Text,
    node: Option<Text>,
    pub failure: Option<Text>,
    is_driver_missing: bool,
    /// A waiting pod that is to make or fill the volume.
    helper: Option<Key>,
    /// What the claim asks for, to follow "asks for".
    asked: String,
}

/// What the storage controllers last had against the claim.
pub fn last_failure(cluster: &Cluster, claim: &Pvc) -> Option<Text> {
    let event = cluster.last_event(Kind::Pvc, &claim.metadata.key(), claim.metadata.uid, |event| {
        matches!(event.reason.as_str(), "ProvisioningFailed" | "VolumeMismatch")
    })?;
    Some(event.message.clone())
}

/// Provisioners and populators name such a pod after the claim's uid, and run it in a namespace of their own.
fn helper(cluster: &Cluster, claim: &Pvc) -> Option<Key> {
    let uid = Some(claim.metadata.uid).filter(|uid| uid.is_set())?.to_string();
    let mut bare = cluster.waiting_pods().take(MAX_SEARCHED).filter(|pod| pod.owner.is_none());
    bare.find(|pod| pod.name().contains(&uid)).map(|pod| pod.key.clone())
}

fn asked(claim: &Pvc) -> String {
    let size = claim.size().map(|size| words::quantity(&Resource::EphemeralStorage, size));
    let modes = claim.spec.access_modes.iter().map(|mode| format!("access mode {mode:?}"));
    let block = (claim.spec.volume_mode == VolumeMode::Block).then(|| "volumeMode Block".to_owned());
    words::list(size.into_iter().chain(modes).chain(block))
}

impl Provisioning {
    pub fn of(cluster: &Cluster, claim: &Pvc) -> Self {
        let objects = cluster.objects();
        let class = claim.class().and_then(|name| objects.storage_classes.named(name));
        let provisioner = class.map(|class| class.provisioner.clone()).unwrap_or_default();
        let driver = InTree::driver_behind(&provisioner);
        let is_registered = || {
            objects.csi_drivers.named(&driver.into()).is_some()
                || objects.csi_nodes.iter().any(|node| node.driver(driver).is_some())
        };
        // A provisioner that is no CSI driver registers nowhere.
        let would_show =
            driver.contains("csi") && !objects.csi_nodes.is_empty() && !cluster.coverage.is_blind_to(Kind::CsiDriver);
        Self {
            claim: claim.metadata.key(),
            node: claim.selected_node().cloned(),
            failure: last_failure(cluster, claim),
            is_driver_missing: would_show && !is_registered(),
            asked: asked(claim),
            helper: helper(cluster, claim),
            provisioner,
        }
    }

    fn driver(&self) -> &str {
        Some(InTree::driver_behind(&self.provisioner)).filter(|name| !name.is_empty()).unwrap_or("its provisioner")
    }

    pub fn headline(&self) -> String {
        match &self.failure {
            Some(failure) => classify(failure, SIGNS).map_or_else(
                || format!("provisioning fails: {}", quote::gist(failure)),
                |(_, headline)| headline.to_owned(),
            ),
            None if self.is_driver_missing => format!("CSI driver {} is not installed", self.driver()),
            None => format!("waiting for a volume from {}", self.driver()),
        }
    }

    /// `lead` comes before "has not made the volume", with the driver's name between.
    pub fn story(&self, lead: &str) -> String {
        let driver = self.driver();
        let start = format!("{lead} {driver} has not made the volume of PVC {}", self.claim.name);
        let mut story = quote::after(&start, self.failure.as_deref().unwrap_or_default());
        if !self.provisioner.is_empty() && self.provisioner != driver {
            story =
                format!("{story} Its StorageClass names {}, which Kubernetes hands to that driver.", self.provisioner);
        }
        if [UNSUPPORTED, EXHAUSTED].contains(self.entry()) {
            story = format!("{story} The PVC asks for {}.", self.asked);
        }
        if *self.entry() == DRIVER_MISSING {
            story += " The driver is not installed: it has no CSIDriver, and no node lists it.";
        }
        story
    }
}

impl Rule for Provisioning {
    fn entry(&self) -> &'static Entry {
        match &self.failure {
            Some(failure) => classify(failure, SIGNS).map_or(&FAILED, |(entry, _)| entry),
            None if self.is_driver_missing => &DRIVER_MISSING,
            None => &WAITING,
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = Check::describe(Kind::Pvc, &self.claim);
        let claim = format!("PVC {}", self.claim.name);
        let mut step = self.entry().step(check.clone(), &[("driver", &self.driver()), ("claim", &claim)]);
        if let Some(running) = inquiry.found.filter(|link| link.pod.is_some() && *self.entry() == WAITING) {
            let names = running.workload.iter().map(ToString::to_string).collect::<String>();
            step.summary = format!(
                "Read in the logs of {names} why it doesn't take {claim}, and check that it goes by the name {}",
                self.driver()
            );
        }
        vec![step.checking([check].into_iter().chain(inquiry.lead_logs())).standing(Standing::First)]
    }

    fn lead(&self) -> Option<Lead> {
        if let Some(helper) = &self.helper {
            return Some(Lead::Pod(helper.clone(), "the provisioner's helper"));
        }
        let name = self.provisioner.non_empty()?;
        if *self.entry() == TOPOLOGY {
            return Some(Lead::Agent(Agent::node_plugin(self.driver()), self.node.clone()));
        }
        [WAITING, UNREACHABLE].contains(self.entry()).then(|| Lead::Agent(Agent::provisioner(name), None))
    }

    fn shared_cause(&self) -> Option<String> {
        let is_own = [UNSUPPORTED, SOURCE, TOO_SMALL, FAILED].contains(self.entry());
        (!is_own).then(|| {
            if self.is_driver_missing { self.headline() } else { format!("{} makes no volumes", self.driver()) }
        })
    }
}
