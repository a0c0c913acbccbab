//! A driver can't prepare the pod's devices.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct DevicePreparation(Text);

impl StartupRule for DevicePreparation {
    fn code(&self) -> &'static str {
        "device-preparation"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.last_event(&["FailedPrepareDynamicResources"]).map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(
            node,
            format!("devices not ready: {}", quote::gist(&self.0)),
            "its devices can't be prepared",
            &self.0,
        )
    }
}
