//! `NodePorts`: host ports.

use super::Prepared;
use crate::cluster::Resident;
use crate::engine::{Context, Reason};

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let demand = context.demand.clone();
    if demand.ports.is_empty() {
        return Prepared::Skip;
    }
    Prepared::check(move |node, reject| {
        for port in &demand.ports {
            let holds = |other: &&Resident| other.demand.ports.iter().any(|held| held.clashes_with(port));
            if let Some(holder) = node.present(&node.info.totals.port_holders).find(holds) {
                reject(Reason::PortTaken { port: port.clone(), holder: holder.pod.clone() });
            }
        }
    })
}
