//! A driver can't prepare the pod's devices.

use super::rule::{Placed, StartupRule, placed_but};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::Rule;
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    PREPARATION = "device-preparation",
        "A driver can't prepare its devices",
        "Get the kubelet plugin of the devices' driver running on the node, and mend what its logs say";
}

#[derive(Clone, Debug, PartialEq)]
pub struct DevicePreparation {
    message: Text,
    node: Text,
}

impl Rule for DevicePreparation {
    fn entry(&self) -> &'static Entry {
        &PREPARATION
    }

    fn lead(&self) -> Option<Lead> {
        let driver =
            ["plugin name ", "DRA driver "].into_iter().find_map(|lead| quote::word_after(&self.message, lead))?;
        Some(Lead::Agent(Agent::node_plugin(driver), Some(self.node.clone())))
    }
}

impl StartupRule for DevicePreparation {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.last_event(&["FailedPrepareDynamicResources"]).map(|message| Self { message, node: placed.node() })
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(
            node,
            format!("devices not ready: {}", quote::gist(&self.message)),
            "its devices can't be prepared",
            &self.message,
        )
    }
}
