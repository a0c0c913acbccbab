//! What a plugin is given.

use std::sync::Arc;

use super::args::PluginArgs;
use crate::cluster::Cluster;
use crate::model::{Features, Pod, PodResources};

/// What every plugin may read.
#[derive(Clone)]
pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub args: &'a PluginArgs,
    pub pod: &'a Pod,
    pub resources: Arc<PodResources>,
    pub features: Features,
}

impl<'a> Context<'a> {
    pub fn new(cluster: &'a Cluster, args: &'a PluginArgs, pod: &'a Pod) -> Self {
        let features = cluster.features();
        Self { cluster, args, pod, resources: Arc::new(PodResources::incoming(&pod.spec, features)), features }
    }
}
