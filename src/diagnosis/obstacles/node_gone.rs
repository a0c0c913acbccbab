//! The pod may only run on a node that doesn't exist.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_fault::LabelFault;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::model::{HOSTNAME_LABEL, NAME_FIELD, Operator, Text};
use crate::words::Wording;

entries! {
    PINNED_NODE_GONE = "pinned-node-gone",
        "The pod may only run on a node that doesn't exist",
        "Name a node that exists in its selector or affinity, or bring that node back. A DaemonSet's pod can just be \
         deleted";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeGone(Text);

impl Rule for NodeGone {
    fn entry(&self) -> &'static Entry {
        &PINNED_NODE_GONE
    }
}

impl ObstacleRule for NodeGone {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let LabelFault::Unmet(_, rule) = scene.label_fault.as_ref()? else { return None };
        match (rule.key.as_str(), rule.operator, &*rule.values) {
            (NAME_FIELD | HOSTNAME_LABEL, Operator::In, [name]) if scene.context.cluster.node(name).is_none() => {
                Some(Self(name.clone()))
            }
            _ => None,
        }
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let node = &self.0;
        Wording::new(
            format!("pinned to a node that is gone: {node}"),
            format!("It may only run on {node}, and no such node exists."),
        )
    }
}
