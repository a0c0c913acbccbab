//! A device claim, or a class that it names, is missing or can't be used.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::NO_NODE_AT_FAULT;
use crate::diagnosis::reasons::brief;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::{DeviceFault, Reason};
use crate::words::Wording;

entries! {
    DEVICE_CLAIM_UNUSABLE = "device-claim-unusable",
        "A ResourceClaim, or a class that it names, is missing or can't be used",
        "Create or correct the ResourceClaim, its template or its DeviceClass. A class comes with its driver, so \
         check that the driver is installed";
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeviceClaimUnusable(pub DeviceFault);

impl Rule for DeviceClaimUnusable {
    fn entry(&self) -> &'static Entry {
        &DEVICE_CLAIM_UNUSABLE
    }
}

impl ObstacleRule for DeviceClaimUnusable {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Device(fault) = scene.reason_at(Stage::Pod)? else { return None };
        Some(Self(fault.clone()))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let fault = &self.0;
        let wording = Wording::plain(brief(&Reason::Device(fault.clone())));
        let wording = match fault {
            DeviceFault::NotCreated { template, .. } => {
                Wording::new(format!("no device claim made yet from {template}"), wording.story)
            }
            _ => wording,
        };
        wording.then(if fault.holds_back() {
            "Until that changes, the scheduler doesn't even try the pod."
        } else {
            NO_NODE_AT_FAULT
        })
    }

    fn extent(&self) -> Extent {
        Extent::Pod
    }
}
