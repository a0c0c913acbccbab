//! Kubernetes versions, and the one table of what the scheduler does differently in each.

use std::fmt;
use std::str::FromStr;

use super::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u16,
    minor: u16,
    /// `LATEST_PATCH` where only the minor version is known.
    patch: u16,
}

const LATEST_PATCH: u16 = u16::MAX;

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" is not a Kubernetes version such as 1.34 or v1.34.3")]
pub struct VersionError(Text);

impl Version {
    pub const OLDEST: Self = Self::new(1, 29, 0);
    pub const NEWEST: Self = Self::new(1, 37, LATEST_PATCH);

    pub const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self { major, minor, patch }
    }

    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }

    fn since(self, minor: u16) -> bool {
        self.minor >= minor
    }

    /// Before the fixes that went into late patches of 1.29 to 1.31. The bounds are the first releases known to have
    /// them.
    fn is_early_patch(self) -> bool {
        matches!((self.minor, self.patch), (29, ..14) | (30, ..10) | (31, ..3))
    }
}

/// Takes a provider's suffix too, as in `v1.31.4-eks-2d5f260` and `v1.30.2+k3s1`.
impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let core = text.trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        match core.split('.').map(str::parse::<u16>).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok(&[major, minor]) => Ok(Self::new(major, minor, LATEST_PATCH)),
            Ok(&[major, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(VersionError(text.into())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch == LATEST_PATCH { Ok(()) } else { write!(f, ".{}", self.patch) }
    }
}

/// Each row is a behaviour and the versions that have it. `or GATE from MINOR` names the gate that switches it.
macro_rules! differences {
    (|$v:ident| $($(#[$doc:meta])* $name:ident: $default:expr $(, or $gate:literal from $minor:literal)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $name,)* }

        const GATES: &[(&str, u16, Feature)] = &[$($(($gate, $minor, Feature::$name),)*)*];

        fn defaults($v: Version) -> u64 {
            0 $(| u64::from($default) << Feature::$name as u8)*
        }
    };
}

differences! { |v|
    // Requests
    /// A placed pod takes the largest of what its spec and its status say.
    ResizeCounts: v.since(33), or "InPlacePodVerticalScaling" from 29;
    /// That largest amount is chosen for the pod's total, not for each container.
    ResizeComparesTotals: v.since(37);
    PodLevelResources: v.since(34), or "PodLevelResources" from 32;
    PodLevelHugepages: v.since(33);
    PodLevelResize: v.since(36), or "InPlacePodLevelResourcesVerticalScaling" from 35;
    /// `NodeResourcesFit` scores the incoming pod by its pod-level requests.
    PodLevelScored: !v.since(33);
    SidecarsScoredWhenPlaced: v.since(32);
    SidecarPorts: v >= Version::new(1, 33, 6);

    // Messages and narrowing
    TaintReasonNamesKey: v < Version::new(1, 34, 2);
    NewVolumeAffinityReason: v.since(33);
    NewSinglePodClaimReason: v.since(34);
    /// A request above a node's whole allocatable amount rules out preemption there.
    OversizeIsUnresolvable: v.since(34);
    NarrowedNodesNamePlugin: v.since(32);
    NarrowedNodesAreFilteredOut: v.minor == 30 && v.patch < 3;
    /// Preemption tries nodes that narrowing removed, and a named node that doesn't exist is an error.
    NarrowedNodesAreTried: v.minor == 29 && v.is_early_patch();
    EmptyNarrowingIsResolvable: v.minor == 29;

    // Filters
    TolerationComparisons: false, or "TaintTolerationComparisonOperators" from 35;
    AffinityLabelKeys: v.since(31), or "MatchLabelKeysInPodAffinity" from 29;
    /// In the incoming pod's terms, a namespace selector that matches no labels at all matches every namespace.
    BlankNamespaceSelectorMatchesAll: v.since(34) && !v.since(37);
    DeclaredFeatures: v.since(36), or "NodeDeclaredFeatures" from 35;
    BindMountOptions: v.since(37);
    GatedPodsHoldNominations: v.since(37);

    // Volumes
    LocalVolumesNarrow: v.is_early_patch();
    InTreeLimitPlugins: !v.since(31);
    CsiLimitsInAllocatable: !v.since(32);
    AttachmentsCount: v.since(32);
    PortworxMigrates: v.since(31);
    PortworxAlwaysMigrates: v.since(36);
    AttributesClassMustMatch: v.since(31);
    MissingCsiDriverRejects: v.since(37), or "VolumeLimitScaling" from 35;
    MissingCsiDriverIsOptIn: v.since(36);
    VolumeScoring: v.since(37), or "VolumeCapacityPriority" from 29, or "StorageCapacityScoring" from 33;
    /// Volume scoring favours the most free space, and counts claims that are yet to be provisioned.
    VolumeScoringSpreads: v.since(33);

    // Devices
    Devices: v.since(34), or "DynamicResourceAllocation" from 33;
    /// A pool is judged by its slices on all nodes, and one that is incomplete or invalid is passed over.
    BrokenPoolsArePassedOver: v.since(35);
    SubrequestFaultsFixed: v.since(36);
    DeviceScoring: v.since(35);
    DeviceTaints: v.since(36), or "DRADeviceTaints" from 33;
    DeviceTaintRules: v.since(37), or "DRADeviceTaintRules" from 35;
    /// 1.37.0 alone reads a rule without a selector as one for all devices.
    BareTaintRuleMatchesAll: v == Version::new(1, 37, 0);
    DevicePartitions: v.since(36), or "DRAPartitionableDevices" from 35;
    DeviceSharing: v.since(36), or "DRAConsumableCapacity" from 34;
    /// `distinctAttribute` covers all devices of a request, and `All` fails on a shared device with too little left.
    SharingFaultsFixed: v.since(37);
    DeviceBindingConditions: v.since(36), or "DRADeviceBindingConditions" from 34;
    MissingKeyHasHint: v.since(37);
    DevicesBackExtendedResources: v.since(36), or "DRAExtendedResource" from 34;

    // Scores and preemption
    InitImagesScored: v.since(30);
    ImageVolumesScored: v.since(36);
    ImageVolumesCountAsContainers: v.since(37);
    BalanceSkipsEmptyRequests: v.since(33);
    BalanceScoresTheChange: v.since(36);
    VictimsResorted: !v.is_early_patch() || (v.minor == 30 && v.patch >= 7);
}

/// One entry of `--feature-gates`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    name: Text,
    enabled: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" should be NAME=true or NAME=false")]
pub struct GateError(Text);

impl FromStr for Gate {
    type Err = GateError;

    fn from_str(text: &str) -> Result<Self, GateError> {
        let parts =
            text.trim().split_once('=').and_then(|(name, value)| Some((name, value.to_lowercase().parse().ok()?)));
        parts.map(|(name, enabled)| Self { name: name.into(), enabled }).ok_or_else(|| GateError(text.into()))
    }
}

impl Gate {
    pub fn name(&self) -> &Text {
        &self.name
    }

    /// The behaviours that it switches in this version: none for a gate that has no bearing on the model.
    pub fn features(&self, version: Version) -> impl Iterator<Item = Feature> {
        let applies =
            move |(name, minor, _): &&(&str, u16, Feature)| self.name == *name && version.nearest_known().since(*minor);
        GATES.iter().filter(applies).map(|(_, _, feature)| *feature)
    }
}

/// The behaviours of one scheduler: its version's defaults, with feature gates applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    version: Version,
    enabled: u64,
}

impl Features {
    pub fn new(version: Version, gates: &[Gate]) -> Self {
        let mut enabled = defaults(version.nearest_known());
        for gate in gates {
            for feature in gate.features(version) {
                enabled = enabled & !(1 << feature as u8) | u64::from(gate.enabled) << feature as u8;
            }
        }
        Self { version, enabled }
    }

    pub fn has(self, feature: Feature) -> bool {
        self.enabled >> feature as u8 & 1 == 1
    }

    /// The cluster's real version, even where a nearer known one stands in for it.
    pub fn version(self) -> Version {
        self.version
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(version: &str, gates: &[&str], feature: Feature) -> bool {
        let gates: Vec<Gate> = gates.iter().map(|gate| gate.parse().unwrap()).collect();
        Features::new(version.parse().unwrap(), &gates).has(feature)
    }

    #[test]
    fn patch_releases_and_provider_suffixes_are_told_apart() {
        assert!(has("v1.34.1-eks-2d5f260", &[], Feature::TaintReasonNamesKey));
        assert!(!has("v1.34.3+k3s1", &[], Feature::TaintReasonNamesKey));
        assert!(!has("1.34", &[], Feature::TaintReasonNamesKey));
    }

    #[test]
    fn an_unknown_version_behaves_as_the_nearest_known() {
        assert!(has("1.24.3", &[], Feature::NarrowedNodesAreTried));
        assert!(has("2.0.0", &[], Feature::VolumeScoring));
    }

    #[test]
    fn a_gate_works_only_in_versions_that_have_it() {
        assert!(has("1.32.0", &["PodLevelResources=true"], Feature::PodLevelResources));
        assert!(!has("1.31.0", &["PodLevelResources=true"], Feature::PodLevelResources));
        assert!(!has("1.34.0", &["PodLevelResources=false"], Feature::PodLevelResources));
    }
}
