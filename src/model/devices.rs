//! Dynamic resource allocation: device classes, claims and the slices in which drivers publish devices.

use std::fmt;

use super::affinity::NodeSelector;
use super::labels::TextMap;
use super::macros::{api_enums, api_structs};
use super::meta::{Condition, Meta, Uid};
use super::pod_spec::Present;
use super::quantity::Quantity;
use super::taints::{Taint, Toleration};
use super::text::Text;

api_enums! {
    pub enum AllocationMode {
        #[default]
        #[serde(alias = "")]
        ExactCount,
        All,
    }
}

api_structs! {
    pub struct DeviceClass {
        pub metadata: Meta,
        pub spec: DeviceClassSpec,
    }

    pub struct DeviceClassSpec {
        pub selectors: Vec<DeviceSelector>,
        pub extended_resource_name: Text,
    }

    pub struct DeviceSelector {
        pub cel: CelSelector,
    }

    pub struct CelSelector {
        /// Not a [`Text`], since line breaks end comments in it.
        pub expression: String,
    }

    pub struct ResourceClaim {
        pub metadata: Meta,
        pub spec: ResourceClaimSpec,
        pub status: ResourceClaimStatus,
    }

    pub struct ResourceClaimTemplate {
        pub metadata: Meta,
        pub spec: ResourceClaimTemplateSpec,
    }

    pub struct ResourceClaimTemplateSpec {
        pub spec: ResourceClaimSpec,
    }

    pub struct ResourceClaimSpec {
        pub devices: DeviceClaim,
    }

    pub struct DeviceClaim {
        pub requests: Vec<DeviceRequest>,
        pub constraints: Vec<DeviceConstraint>,
    }

    pub struct DeviceRequest {
        pub name: Text,
        pub exactly: Option<DeviceAsk>,
        pub first_available: Vec<DeviceAsk>,
    }

    /// An exact request, or one named alternative of a request.
    pub struct DeviceAsk {
        pub name: Text,
        pub device_class_name: Text,
        pub selectors: Vec<DeviceSelector>,
        pub allocation_mode: AllocationMode,
        pub count: i64,
        pub admin_access: bool,
        pub tolerations: Vec<Toleration>,
        pub capacity: CapacityRequests,
    }

    pub struct CapacityRequests {
        pub requests: TextMap<Quantity>,
    }

    pub struct DeviceConstraint {
        pub requests: Vec<Text>,
        pub match_attribute: Text,
        pub distinct_attribute: Text,
    }

    pub struct ResourceClaimStatus {
        pub allocation: Option<Allocation>,
        pub reserved_for: Vec<Consumer>,
        pub devices: Vec<DeviceStatus>,
    }

    pub struct DeviceStatus {
        pub driver: Text,
        pub pool: Text,
        pub device: Text,
        pub conditions: Vec<Condition>,
    }

    pub struct Consumer {
        pub name: Text,
        pub uid: Uid,
    }

    pub struct Allocation {
        pub devices: AllocatedDevices,
        pub node_selector: Option<NodeSelector>,
    }

    pub struct AllocatedDevices {
        pub results: Vec<AllocatedDevice>,
    }

    pub struct AllocatedDevice {
        pub driver: Text,
        pub pool: Text,
        pub device: Text,
        /// `REQUEST`, or `REQUEST/ALTERNATIVE`.
        pub request: Text,
        pub admin_access: bool,
        /// Set if it holds only a share of the device.
        #[serde(rename = "shareID")]
        pub share_id: Uid,
        pub consumed_capacity: TextMap<Quantity>,
        pub binding_conditions: Vec<Text>,
        pub binding_failure_conditions: Vec<Text>,
    }

    pub struct ResourceSlice {
        pub metadata: Meta,
        pub spec: SliceSpec,
    }

    pub struct SliceSpec {
        pub driver: Text,
        pub pool: Pool,
        pub node_name: Text,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub per_device_node_selection: bool,
        pub devices: Vec<Device>,
        pub shared_counters: Vec<CounterSet>,
    }

    /// What a pool has of something that its devices share, or what one device takes of that.
    pub struct CounterSet {
        #[serde(alias = "counterSet")]
        pub name: Text,
        pub counters: TextMap<Counter>,
    }

    pub struct Counter {
        pub value: Quantity,
    }

    pub struct Pool {
        pub name: Text,
        pub generation: i64,
        pub resource_slice_count: usize,
    }

    pub struct Device {
        pub name: Text,
        pub attributes: TextMap<Attribute>,
        pub capacity: TextMap<DeviceCapacity>,
        pub taints: Vec<Taint>,
        pub consumes_counters: Vec<CounterSet>,
        pub binding_conditions: Vec<Text>,
        pub allow_multiple_allocations: bool,
        /// These three count in a slice with `perDeviceNodeSelection`.
        pub node_name: Text,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub node_allocatable_resource_mappings: Option<Present>,
    }

    /// None is set for a type that unpend doesn't know, such as a list.
    pub struct Attribute {
        pub int: Option<i64>,
        pub bool: Option<bool>,
        pub string: Option<Text>,
        pub version: Option<Text>,
    }

    pub struct DeviceCapacity {
        pub value: Quantity,
        pub request_policy: Option<RequestPolicy>,
    }

    pub struct RequestPolicy {
        pub default: Option<Quantity>,
        pub valid_values: Vec<Quantity>,
        pub valid_range: Option<ValidRange>,
    }

    pub struct ValidRange {
        pub min: Quantity,
        pub max: Option<Quantity>,
        pub step: Option<Quantity>,
    }

    pub struct DeviceTaintRule {
        pub metadata: Meta,
        pub spec: TaintRuleSpec,
    }

    pub struct TaintRuleSpec {
        pub device_selector: Option<TaintSelector>,
        pub taint: Taint,
    }

    /// An empty field matches every device.
    pub struct TaintSelector {
        pub driver: Text,
        pub pool: Text,
        pub device: Text,
    }
}

impl DeviceRequest {
    /// What may satisfy it, in order of preference.
    pub fn alternatives(&self) -> &[DeviceAsk] {
        if self.first_available.is_empty() { self.exactly.as_slice() } else { &self.first_available }
    }
}

impl ResourceClaim {
    /// What it holds, if it is allocated.
    pub fn results(&self) -> impl Iterator<Item = &AllocatedDevice> {
        self.status.allocation.iter().flat_map(|allocation| &allocation.devices.results)
    }

    /// Whether the driver reports this condition of one of its devices as true.
    pub fn reports(&self, result: &AllocatedDevice, condition: &Text) -> bool {
        let is_its = |own: &&DeviceStatus| {
            (&own.driver, &own.pool, &own.device) == (&result.driver, &result.pool, &result.device)
        };
        let mut conditions = self.status.devices.iter().filter(is_its).flat_map(|own| &own.conditions);
        conditions.any(|own| own.kind == *condition && own.is_true())
    }
}

impl Device {
    /// The attribute called `domain/name`. One that is published without a domain belongs to the driver's.
    pub fn attribute(&self, driver: &str, qualified: &str) -> Option<&Attribute> {
        let own = || self.attributes.get(qualified.strip_prefix(driver)?.strip_prefix('/')?);
        self.attributes.get(qualified).or_else(own)
    }
}

impl fmt::Display for AllocatedDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.driver, self.pool, self.device)
    }
}
