//! Deleting the waiting pods of a controller that won't replace them by itself.

use std::sync::Arc;

use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{Deletion, Operation, Operations};
use crate::fixes::remedy::{Remedy, Setting};
use crate::model::{ControllerType, Key, Pod, WorkloadId};
use crate::simulation::{Step, steps};
use crate::words::{self, agree};

#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    pub target: WorkloadId,
    pub pods: Vec<Key>,
}

impl Remedy for Retry {
    fn steps(&self) -> Vec<Step> {
        vec![steps::Retry((&self.target).into()).into()]
    }

    fn operations(&self, _: &Cluster) -> Operations {
        let keeps_names =
            matches!(self.target.controller_type(), ControllerType::StatefulSet | ControllerType::Unknown);
        let deletion = if keeps_names { Deletion::IfUnplaced } else { Deletion::IfPresent };
        Ok(vec![Operation::DeletePods(self.pods.clone(), deletion)])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let names = words::some(self.pods.iter().map(|key| &key.name), 2);
        format!("delete {names} so that {} made anew", agree(self.pods.len(), "it is", "they are"))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        Vec::new()
    }
}

impl Retry {
    pub fn new(target: &WorkloadId, waiting: &[Arc<Pod>]) -> Self {
        Self { target: target.clone(), pods: waiting.iter().map(|pod| pod.key.clone()).collect() }
    }
}
