//! `NodeName`: a pod that names its node.

use super::Prepared;
use crate::engine::cycle::Context;
use crate::engine::reason::Reason;

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let Some(wanted) = &context.pod.node else { return Prepared::Skip };
    Prepared::check(move |node, reject| {
        if node.name() != wanted {
            reject(Reason::OtherNodeNamed(wanted.clone()));
        }
    })
}
