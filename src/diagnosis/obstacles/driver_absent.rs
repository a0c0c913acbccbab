//! The CSI driver of the pod's volume has registered on none of the nodes that are left.

use super::rule::{ObstacleRule, Telling};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::model::Text;
use crate::words::Wording;

entries! {
    ABSENT = "csi-driver-unregistered",
        "Its volume's CSI driver has registered on no node that it could use",
        "Get the driver's node plugin running on those nodes";
}

#[derive(Clone, Debug, PartialEq)]
pub struct DriverAbsent {
    driver: Text,
    node: Text,
}

impl Rule for DriverAbsent {
    fn entry(&self) -> &'static Entry {
        &ABSENT
    }

    fn lead(&self) -> Option<Lead> {
        Some(Lead::Agent(Agent::node_plugin(&self.driver), Some(self.node.clone())))
    }
}

impl ObstacleRule for DriverAbsent {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::DriverMissing(driver) = scene.reason()? else { return None };
        Some(Self { driver: driver.clone(), node: scene.groups.first()?.nodes.names.first()?.clone() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(format!("CSI driver {} is not on its nodes", self.driver))
    }
}
