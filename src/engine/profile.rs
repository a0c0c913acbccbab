//! A scheduler profile: which plugins run where, and with which arguments.

use super::args::PluginArgs;
use super::context::Context;
use super::descriptor::Point;
use super::plugins::Plugin;
use crate::cluster::Cluster;
use crate::model::{DEFAULT_SCHEDULER, Node, Pod, Text};

/// Plugins that a version lacks may be listed: the engine passes over them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub name: Text,
    pub pre_filters: Vec<Plugin>,
    pub filters: Vec<Plugin>,
    pub post_filters: Vec<Plugin>,
    pub scores: Vec<(Plugin, i64)>,
    /// Configured parts that decide verdicts out of unpend's sight: extenders and out-of-tree plugins.
    pub unseen: Vec<Text>,

    pub args: PluginArgs,
}

impl Default for Profile {
    fn default() -> Self {
        let implementing = |point| Plugin::ALL.iter().copied().filter(move |plugin| plugin.implements(point));
        Self {
            name: Text::constant(DEFAULT_SCHEDULER),
            pre_filters: implementing(Point::PreFilter).collect(),
            filters: implementing(Point::Filter).collect(),
            post_filters: implementing(Point::PostFilter).collect(),
            scores: implementing(Point::Score).map(|plugin| (plugin, plugin.descriptor().weight)).collect(),
            unseen: Vec::new(),
            args: PluginArgs::default(),
        }
    }
}

/// The profiles of one scheduler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profiles {
    pub configured: Vec<Profile>,
    /// Judges, as advice only, the pods that name no configured profile.
    pub fallback: Profile,
}

impl Default for Profiles {
    fn default() -> Self {
        Self::new(vec![Profile::default()])
    }
}

impl Profiles {
    pub fn new(configured: Vec<Profile>) -> Self {
        Self { configured, fallback: Profile::default() }
    }

    pub fn serving(&self, pod: &Pod) -> Option<&Profile> {
        self.configured.iter().find(|profile| profile.name == pod.spec.scheduler())
    }

    pub fn judging(&self, pod: &Pod) -> &Profile {
        self.serving(pod).unwrap_or(&self.fallback)
    }
}

impl Profile {
    /// False only where the pod's own selector or affinity rules the node out.
    pub fn may_select(&self, pod: &Pod, node: &Node) -> bool {
        !self.filters.contains(&Plugin::NodeAffinity) || pod.spec.admits(node)
    }

    /// What its plugins may read while they judge the pod.
    pub fn context<'a>(&'a self, cluster: &'a Cluster, pod: &'a Pod) -> Context<'a> {
        Context::new(cluster, &self.args, pod)
    }
}
