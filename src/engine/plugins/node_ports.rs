//! `NodePorts`: host ports.

use crate::cluster::PodInfo;
use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Topic, reads_nothing_else};
use crate::engine::filter::Prepared;
use crate::engine::reason::Reason;
use crate::model::Kind;

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::NodeAndItsPods,
        topic: Topic::Port,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node, Kind::Pod],
        phrases: &["free ports"],
    }),
    ..Descriptor::BLANK
};

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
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
