//! A volume won't attach.

use super::rule::{Placed, StartupRule, placed_but};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{Kind, Text};
use crate::words::{Wording, quote};

entries! {
    DRIVER = "attach-driver-missing",
        "The volume's CSI driver has not registered its node",
        "Install the node plugin of {driver|the CSI driver} on {node|the node}";
    DENIED = "attach-denied",
        "The provider refuses the driver the attachment, or the volume's key",
        "Give the controller of {driver|the driver} the permissions that the error names, also for the key that \
         encrypts the volume";
    LIMIT = "attach-limit",
        "The machine can attach no more disks, though the scheduler takes it that it can",
        "Lower the volume limit that {driver|the driver} reports for {node|the node} to what the machine can attach. \
         Meanwhile, cordon the node and delete the pod";
    ZONE = "attach-wrong-zone",
        "The disk is in another zone than the node, and its PersistentVolume doesn't say so",
        "Give the PersistentVolume a nodeAffinity for the zone of its disk, then delete the pod";
    IN_USE = "attach-in-use",
        "The provider has the disk attached to another machine",
        "Make sure that the other machine no longer uses the disk, then detach it at the provider";
    GONE = "attach-disk-gone",
        "The provider has no such disk",
        "Restore the disk from a snapshot or a backup and point a PersistentVolume at it. If its data can go, delete \
         the claim and the pod for a new one";
    FAILING = "volume-attach",
        "A volume won't attach, for another reason",
        "Read in the VolumeAttachment, and in the logs of the controller of {driver|its driver}, why it doesn't \
         attach. If that controller isn't installed, install it";
    UNDECLARED = "attach-driver-undeclared",
        "Nothing attaches the volume, and its driver has no CSIDriver object to say that nothing need",
        "If {driver|the driver} runs no attacher, create its CSIDriver object with attachRequired false, then delete \
         the pod";
}

const SIGNS: &Signs = &[
    (&["does not contain driver"], &DRIVER, "its CSI driver is not on its node"),
    (
        &["unauthorized", "not authorized", "accessdenied", "permission", "authorizationfailed", "credential", "kms"],
        &DENIED,
        "attaching its volume is denied",
    ),
    (
        &["limitexceeded", "maximum number", "max number", "resourceexhausted", "limit exceeded", "exceeded limit"],
        &LIMIT,
        "its node can attach no more disks",
    ),
    (&["zonemismatch", "same availability zone", "same zone"], &ZONE, "its disk is in another zone"),
    (
        &["volumeinuse", "already attached", "already being used", "in_use"],
        &IN_USE,
        "its disk is attached to another machine",
    ),
    (&["notfound", "not found", "does not exist", "could not be found"], &GONE, "its disk no longer exists"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Attach {
    message: Text,
    node: Text,
    driver: Option<Text>,
    /// Whether the wait timed out, and the driver runs without a CSIDriver object.
    is_undeclared: bool,
}

impl Rule for Attach {
    fn entry(&self) -> &'static Entry {
        classify(&self.message, SIGNS)
            .map_or(if self.is_undeclared { &UNDECLARED } else { &FAILING }, |(entry, _)| entry)
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = Check::get_all("volumeattachments", &[]);
        let step = self
            .entry()
            .step(check.clone(), &[("node", &self.node), ("driver", &self.driver.clone().unwrap_or_default())]);
        vec![step.checking([check].into_iter().chain(inquiry.lead_logs()))]
    }

    fn lead(&self) -> Option<Lead> {
        let driver = self.driver.as_ref()?;
        if *self.entry() == DRIVER {
            return Some(Lead::Agent(Agent::node_plugin(driver), Some(self.node.clone())));
        }
        [FAILING, UNDECLARED].contains(self.entry()).then(|| Lead::Agent(Agent::provisioner(driver), None))
    }
}

impl StartupRule for Attach {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let event = placed.last_event(&["FailedAttachVolume"])?;
        let node = placed.node();
        let volume = placed.volume_in(&event).map(|(_, volume)| volume);
        // The event may only say that the wait timed out.
        let mut attachments = placed.cluster.attachments_on(&node).iter();
        let attachment = volume
            .and_then(|volume| attachments.find(|own| own.spec.source.persistent_volume_name == volume.metadata.name));
        let error = attachment.and_then(|own| own.status.attach_error.as_ref()?.message.non_empty());
        let driver = quote::word_after(&event, "does not contain driver ").or_else(|| volume?.driver()).map(Text::new);
        let cluster = placed.cluster;
        let is_undeclared = driver.as_ref().is_some_and(|driver| {
            let is_registered = cluster.node(&node).and_then(|own| own.csi.as_ref()?.driver(driver)).is_some();
            let has_no_object =
                cluster.objects().csi_drivers.named(driver).is_none() && !cluster.coverage.is_blind_to(Kind::CsiDriver);
            error.is_none() && event.contains("timed out") && has_no_object && is_registered
        });
        Some(Self { is_undeclared, message: error.unwrap_or(&event).clone(), node, driver })
    }

    fn words(&self, node: &str) -> Wording {
        let headline = classify(&self.message, SIGNS)
            .map_or_else(|| format!("can't attach: {}", quote::gist(&self.message)), |(_, own)| own.to_owned());
        placed_but(node, headline, "a volume won't attach", &self.message).then_some(
            (*self.entry() == UNDECLARED).then_some(
                "The driver has no CSIDriver object in sight, and without one Kubernetes waits for an attacher.",
            ),
        )
    }
}
