//! No node has the devices that the pod claims.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::reasons::brief;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::{DeviceFault, Reason};
use crate::words::{Wording, agree, quote};

entries! {
    DEVICES_UNAVAILABLE = "devices-unavailable",
        "No node has the devices that it claims",
        "Free or add such devices, or loosen the claim's selectors. If no ResourceSlice lists them, check the driver \
         that should publish them";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoDevice(DeviceFault);

impl Rule for NoDevice {
    fn entry(&self) -> &'static Entry {
        &DEVICES_UNAVAILABLE
    }
}

impl ObstacleRule for NoDevice {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::Device(fault) = scene.reason()? else { return None };
        Some(Self(fault.clone()))
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let headline = match &self.0 {
            DeviceFault::TooFew { class, matching: 0, .. } => format!("no device matches its {class} claim"),
            DeviceFault::TooFew { class, wanted, free, .. } if free < wanted => {
                format!("no node has {wanted} free {class} {}", agree(*wanted, "device", "devices"))
            }
            DeviceFault::TooFew { .. } => "no node's devices meet its whole claim".to_owned(),
            DeviceFault::Undecided(why) => {
                let story = quote::after("unpend can't tell whether any device suits its claim", why);
                return Wording::new("can't tell whether any device suits it", story);
            }
            fault => brief(&Reason::Device(fault.clone())),
        };
        telling.by_groups(headline)
    }
}
