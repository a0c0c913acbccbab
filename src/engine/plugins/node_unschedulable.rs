//! `NodeUnschedulable`: cordoned nodes.

use super::Prepared;
use crate::engine::cycle::Context;
use crate::engine::reason::Reason;
use crate::model::Taint;

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    if Taint::CORDON.is_tolerated(&context.pod.spec.tolerations, context.features) {
        return Prepared::Skip;
    }
    Prepared::check_per_class(|node, reject| {
        if node.node.spec.unschedulable {
            reject(Reason::Cordoned);
        }
    })
}
