//! A scheduler profile: which plugins run where, and with which arguments.

use std::fmt;

use crate::model::{DEFAULT_SCHEDULER, Feature, Features, NodeAffinity, Pod, Resource, SpreadConstraint, Text};

/// The extension points that bear on a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    PreFilter,
    Filter,
    PostFilter,
    Score,
}

/// Each row is a plugin, its default score weight and its extension points, in the scheduler's default order.
macro_rules! plugins {
    ($($name:ident $weight:literal [$($point:ident)*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Plugin { $($name,)* }

        impl Plugin {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            pub fn default_weight(self) -> i64 {
                match self { $(Self::$name => $weight,)* }
            }

            fn points(self) -> &'static [Point] {
                match self { $(Self::$name => &[$(Point::$point),*],)* }
            }
        }
    };
}

plugins! {
    NodeUnschedulable 1 [Filter],
    NodeName 1 [Filter],
    TaintToleration 3 [Filter Score],
    NodeAffinity 2 [PreFilter Filter Score],
    NodePorts 1 [PreFilter Filter],
    NodeResourcesFit 1 [PreFilter Filter Score],
    VolumeRestrictions 1 [PreFilter Filter],
    EBSLimits 1 [PreFilter Filter],
    GCEPDLimits 1 [PreFilter Filter],
    NodeVolumeLimits 1 [PreFilter Filter],
    AzureDiskLimits 1 [PreFilter Filter],
    VolumeBinding 1 [PreFilter Filter Score],
    VolumeZone 1 [PreFilter Filter],
    PodTopologySpread 2 [PreFilter Filter Score],
    InterPodAffinity 2 [PreFilter Filter Score],
    DynamicResources 2 [PreFilter Filter PostFilter Score],
    DefaultPreemption 1 [PostFilter],
    NodeResourcesBalancedAllocation 1 [Score],
    ImageLocality 1 [Score],
    NodeDeclaredFeatures 1 [PreFilter Filter],
}

impl Plugin {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|plugin| plugin.name() == name)
    }

    pub fn implements(self, point: Point) -> bool {
        self.points().contains(&point)
    }

    pub fn is_available(self, features: Features) -> bool {
        match self {
            Self::EBSLimits | Self::GCEPDLimits | Self::AzureDiskLimits => features.has(Feature::InTreeLimitPlugins),
            Self::DynamicResources => features.has(Feature::Devices),
            Self::NodeDeclaredFeatures => features.has(Feature::DeclaredFeatures),
            _ => true,
        }
    }

    pub fn is_about_volumes(self) -> bool {
        (Self::VolumeRestrictions..=Self::VolumeZone).contains(&self)
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A broken line from utilisation in percent to a score out of 10, rising in utilisation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UtilizationShape(pub Vec<(i64, i64)>);

impl UtilizationShape {
    /// The score out of 100.
    pub fn at(&self, utilization: i64) -> i64 {
        let after = self.0.iter().position(|(corner, _)| utilization <= *corner);
        match after.map(|index| (index.checked_sub(1).map(|before| self.0[before]), self.0[index])) {
            Some((Some((u0, s0)), (u1, s1))) => s0 * 10 + (s1 - s0) * 10 * (utilization - u0) / (u1 - u0),
            Some((None, (_, first))) => first * 10,
            None => self.0.last().map_or(0, |(_, last)| last * 10),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScoringStrategy {
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio(UtilizationShape),
}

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

    pub strategy: ScoringStrategy,
    pub scored_resources: Vec<(Resource, i64)>,
    pub ignored_resources: Vec<Text>,
    pub ignored_resource_groups: Vec<Text>,
    pub balanced_resources: Vec<Resource>,
    pub added_affinity: NodeAffinity,
    pub hard_pod_affinity_weight: i64,
    pub ignore_preferences_of_placed_pods: bool,
    /// `None` for the system's defaults.
    pub default_constraints: Option<Vec<SpreadConstraint>>,
    /// `None` for the version's default.
    pub volume_shape: Option<UtilizationShape>,
}

impl Default for Profile {
    fn default() -> Self {
        let index = |point| Plugin::ALL.iter().copied().filter(move |plugin| plugin.implements(point));
        Self {
            name: Text::constant(DEFAULT_SCHEDULER),
            pre_filters: index(Point::PreFilter).collect(),
            filters: index(Point::Filter).collect(),
            post_filters: index(Point::PostFilter).collect(),
            scores: index(Point::Score).map(|plugin| (plugin, plugin.default_weight())).collect(),
            unseen: Vec::new(),
            strategy: ScoringStrategy::LeastAllocated,
            scored_resources: vec![(Resource::Cpu, 1), (Resource::Memory, 1)],
            ignored_resources: Vec::new(),
            ignored_resource_groups: Vec::new(),
            balanced_resources: vec![Resource::Cpu, Resource::Memory],
            added_affinity: NodeAffinity::default(),
            hard_pod_affinity_weight: 1,
            ignore_preferences_of_placed_pods: false,
            default_constraints: None,
            volume_shape: None,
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
