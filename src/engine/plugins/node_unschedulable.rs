//! `NodeUnschedulable`: cordoned nodes.

use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Topic, reads_nothing_else};
use crate::engine::filter::Prepared;
use crate::engine::reason::Reason;
use crate::model::{Kind, Taint};

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::None,
        scope: FilterScope::Node,
        topic: Topic::Cordon,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node],
        phrases: &["unschedulable"],
    }),
    ..Descriptor::BLANK
};

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    if Taint::CORDON.is_tolerated(&context.pod.spec.tolerations, context.features) {
        return Prepared::Skip;
    }
    Prepared::check_per_class(|node, reject| {
        if node.node.spec.unschedulable {
            reject(Reason::Cordoned);
        }
    })
}
