//! Other pods hold the pod's host port.

use std::sync::Arc;

use super::rule::{ObstacleRule, Telling};
use crate::addons::service_behind;
use crate::diagnosis::entry::{Entry, Particulars, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::room;
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Kind, Pod, Port};
use crate::simulation::Edit;
use crate::words::{self, Wording};

entries! {
    TAKEN = "host-port-taken",
        "Other pods hold its host port",
        "Use other host ports, or add a node on which they are free";
    HOST_NETWORK = "host-network-port-taken",
        "It has hostNetwork, which makes each container port a host port, and other pods hold one",
        "Turn hostNetwork off or move every port that clashes ({ports|all of them}), or keep {holder|the pods that \
         hold them} off one node";
    OF_SERVICE = "load-balancer-port-taken",
        "It serves a LoadBalancer Service on a host port that another holds",
        "Give {service|the Service} another port than {port|the one that is taken}, or make it ClusterIP behind the \
         ingress that has the port. An edit of the generated DaemonSet doesn't last";
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostPortTaken {
    port: Port,
    holder: Arc<Pod>,
    /// All of its ports that clash, if they are host ports only through `hostNetwork`.
    by_host_network: Vec<Port>,
    is_for_service: bool,
}

impl Rule for HostPortTaken {
    fn entry(&self) -> &'static Entry {
        if self.is_for_service {
            &OF_SERVICE
        } else if self.by_host_network.is_empty() {
            &TAKEN
        } else {
            &HOST_NETWORK
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let holder = inquiry.cluster.workload_of(&self.holder);
        let check = Check::describe(Kind::Pod, &self.holder.key);
        if let Some(service) = inquiry.pod.and_then(|pod| service_behind(&pod.labels)) {
            let particulars: &Particulars<'_> = &[("service", &format!("Service {service}")), ("port", &self.port)];
            return vec![OF_SERVICE.step(Check::get_all("services", &["-A"]), particulars).standing(Standing::Alone)];
        }
        // Its own replicas need a node each.
        if self.by_host_network.is_empty() || holder == inquiry.workload {
            return vec![TAKEN.step(check, &[])];
        }
        let step = HOST_NETWORK.step(check, &[("ports", &words::list(&self.by_host_network)), ("holder", &holder)]);
        vec![step.standing(Standing::Among(Impact::Provision))]
    }
}

impl ObstacleRule for HostPortTaken {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let Reason::PortTaken { port, holder } = scene.reason()? else { return None };
        let spec = &scene.context.pod.spec;
        let is_held = |own: &&Port| {
            holder.spec.all_containers().flat_map(|other| &other.ports).any(|other| other.clashes_with(own))
        };
        let ports = spec.all_containers().flat_map(|container| &container.ports).filter(|_| spec.host_network);
        Some(Self {
            is_for_service: service_behind(&scene.context.pod.labels).is_some(),
            port: port.clone(),
            holder: holder.clone(),
            by_host_network: ports.filter(is_held).cloned().collect(),
        })
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        let holder = self.holder.owner.as_ref().map_or(self.holder.name(), |owner| &owner.name);
        let why = (!self.by_host_network.is_empty()).then(|| {
            format!(
                "With hostNetwork each containerPort is a host port, and it clashes on {}.",
                words::list(&self.by_host_network)
            )
        });
        telling.by_groups(format!("host port {} is taken by {holder}", self.port)).then_some(why)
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
