//! `NodeName`: a pod that names its node.

use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Topic, reads_nothing_else};
use crate::engine::filter::Prepared;
use crate::engine::reason::Reason;
use crate::model::Kind;

pub const PLUGIN: Descriptor = Descriptor {
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::None,
        scope: FilterScope::Node,
        topic: Topic::Labels,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node],
        phrases: &["node name"],
    }),
    ..Descriptor::BLANK
};

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let Some(wanted) = &context.pod.node else { return Prepared::Skip };
    Prepared::check(move |node, reject| {
        if node.name() != wanted {
            reject(Reason::OtherNodeNamed(wanted.clone()));
        }
    })
}
