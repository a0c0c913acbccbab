//! The table of plugins, and one file for each of the scheduler's plugins, under its upstream name.

mod balanced_allocation;
mod default_preemption;
mod dynamic_resources;
mod image_locality;
mod inter_pod_affinity;
mod node_affinity;
mod node_declared_features;
mod node_name;
mod node_ports;
mod node_resources_fit;
mod node_unschedulable;
mod node_volume_limits;
mod pod_topology_spread;
mod scoring;
mod taint_toleration;
mod volume_binding;
mod volume_restrictions;
mod volume_zone;
mod volumes;

pub use inter_pod_affinity::term_matches;
pub use node_affinity::node_checks;
pub use pod_topology_spread::spread_counts;

use std::fmt;

use super::context::Context;
use super::descriptor::{Descriptor, FilterScope, Filtering, Point, Topic};
use super::filter::Prepared;
use crate::cluster::NodeInfo;
use crate::model::Features;

/// Each row is a plugin's upstream name and its descriptor.
macro_rules! plugins {
    ($($name:ident => $descriptor:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Plugin {
            $($name,)*
        }

        impl Plugin {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            pub fn descriptor(self) -> &'static Descriptor {
                match self {
                    $(Self::$name => &$descriptor,)*
                }
            }
        }
    };
}

// In the order in which the default profile runs them.
plugins! {
    NodeUnschedulable => node_unschedulable::PLUGIN,
    NodeName => node_name::PLUGIN,
    TaintToleration => taint_toleration::PLUGIN,
    NodeAffinity => node_affinity::PLUGIN,
    NodePorts => node_ports::PLUGIN,
    NodeResourcesFit => node_resources_fit::PLUGIN,
    VolumeRestrictions => volume_restrictions::PLUGIN,
    EBSLimits => node_volume_limits::EBS_LIMITS,
    GCEPDLimits => node_volume_limits::GCE_LIMITS,
    NodeVolumeLimits => node_volume_limits::PLUGIN,
    AzureDiskLimits => node_volume_limits::AZURE_LIMITS,
    VolumeBinding => volume_binding::PLUGIN,
    VolumeZone => volume_zone::PLUGIN,
    PodTopologySpread => pod_topology_spread::PLUGIN,
    InterPodAffinity => inter_pod_affinity::PLUGIN,
    DynamicResources => dynamic_resources::PLUGIN,
    DefaultPreemption => default_preemption::PLUGIN,
    NodeResourcesBalancedAllocation => balanced_allocation::PLUGIN,
    ImageLocality => image_locality::PLUGIN,
    NodeDeclaredFeatures => node_declared_features::PLUGIN,
}

impl Plugin {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|plugin| plugin.name() == name)
    }

    pub fn implements(self, point: Point) -> bool {
        self.descriptor().implements(point)
    }

    pub fn is_available(self, features: Features) -> bool {
        (self.descriptor().is_available)(features)
    }

    /// `None` for a plugin that doesn't filter.
    pub fn filtering(self) -> Option<&'static Filtering> {
        self.descriptor().filter.as_ref()
    }

    pub fn has_scope(self, scope: FilterScope) -> bool {
        self.filtering().is_some_and(|filter| filter.scope == scope)
    }

    pub fn topic(self) -> Option<Topic> {
        self.filtering().map(|filter| filter.topic)
    }

    /// Of its column among the scores.
    pub fn score_title(self) -> &'static str {
        self.descriptor().score.as_ref().map_or(self.name(), |scoring| scoring.title)
    }

    pub(super) fn prepare<'a>(self, context: &Context<'a>) -> Prepared<'a> {
        self.filtering().map_or(Prepared::Skip, |filter| (filter.prepare)(context))
    }

    pub(super) fn score(self, context: &Context<'_>, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
        (self.descriptor().score.as_ref()?.score)(context, nodes)
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
