//! Other pods hold the pod's host port.

use std::sync::Arc;

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::model::{Pod, Port};
use crate::simulation::Edit;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct HostPortTaken {
    port: Port,
    holder: Arc<Pod>,
}

impl ObstacleRule for HostPortTaken {
    fn code(&self) -> &'static str {
        "host-port-taken"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::PortTaken { port, holder } = scene.reason()? else { return None };
        Some(Self { port: port.clone(), holder: holder.clone() })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let holder = self.holder.owner.as_ref().map_or(self.holder.name(), |owner| &owner.name);
        telling.by_groups(format!("host port {} is taken by {holder}", self.port))
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::PortTaken { port, holder } = failure.reason() else { return Vec::new() };
        let case = failure.case;
        let mut all = Vec::from_iter(room::clear_away(case, failure.node, &[holder]));
        if !case.pod.spec.host_network {
            all.push(case.edit(Impact::Disruptive, Edit::DropHostPort(port.host_port)));
        }
        all
    }
}
