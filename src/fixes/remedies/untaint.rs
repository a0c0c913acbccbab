//! Taking a taint off one node.

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Operation, Operations};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{Taint, Text};
use crate::simulation::{Step, steps};

#[derive(Clone, Debug, PartialEq)]
pub struct Untaint {
    pub node: Text,
    pub taint: Taint,
}

impl Remedy for Untaint {
    fn steps(&self) -> Vec<Step> {
        vec![steps::SetTaint::Remove { nodes: (&self.node).into(), key: self.taint.key.clone() }.into()]
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        Ok(Operation::untaint(cluster, &self.node, &self.taint.key).into_iter().collect())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("remove the taint {} from {}", self.taint, self.node)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Any pod can land on {} from then on.", self.node)]
    }
}
