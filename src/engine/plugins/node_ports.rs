//! `NodePorts`: host ports.

use super::Prepared;
use crate::cluster::PodInfo;
use crate::engine::cycle::Context;
use crate::engine::reason::Reason;

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let resources = context.resources.clone();
    if resources.ports.is_empty() {
        return Prepared::Skip;
    }
    Prepared::check(move |node, reject| {
        for port in &resources.ports {
            let holds = |other: &&PodInfo| other.resources.ports.iter().any(|held| held.clashes_with(port));
            if let Some(holder) = node.present(&node.info.totals.port_holders).find(holds) {
                reject(Reason::PortTaken { port: port.clone(), holder: holder.pod.clone() });
            }
        }
    })
}
