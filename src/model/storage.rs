//! Claims, volumes, classes and what CSI drivers publish.

use super::affinity::NodeSelector;
use super::annotations::{
    BETA_CLASS_ANNOTATION, BIND_COMPLETED_ANNOTATION, DEFAULT_CLASS_ANNOTATION, SELECTED_NODE_ANNOTATION,
};
use super::labels::{LabelSelector, Labels};
use super::macros::{api_enums, api_structs};
use super::meta::{Meta, Reference};
use super::quantity::Quantity;
use super::resources::{Requirements, ResourceList};
use super::text::Text;

api_enums! {
    pub enum AccessMode {
        #[default]
        ReadWriteOnce,
        ReadOnlyMany,
        ReadWriteMany,
        ReadWriteOncePod,
        #[serde(other)]
        Unknown,
    }

    pub enum VolumeMode {
        #[default]
        Filesystem,
        Block,
    }

    pub enum BindingMode {
        #[default]
        Immediate,
        WaitForFirstConsumer,
    }
}

api_structs! {
    pub struct Pvc {
        pub metadata: Meta,
        pub spec: PvcSpec,
        pub status: PhaseStatus,
    }

    pub struct PvcSpec {
        pub access_modes: Vec<AccessMode>,
        pub resources: Requirements,
        pub selector: Option<LabelSelector>,
        /// `None` asks for the default class, and an empty name for no class.
        pub storage_class_name: Option<Text>,
        pub volume_attributes_class_name: Text,
        pub volume_mode: VolumeMode,
        pub volume_name: Text,
    }

    pub struct PhaseStatus {
        pub phase: Text,
    }

    pub struct PersistentVolume {
        pub metadata: Meta,
        pub spec: VolumeSpec,
        pub status: PhaseStatus,
    }

    pub struct VolumeSpec {
        pub access_modes: Vec<AccessMode>,
        pub capacity: ResourceList,
        pub claim_ref: Option<Reference>,
        pub csi: Option<CsiSource>,
        pub node_affinity: VolumeNodeAffinity,
        pub persistent_volume_reclaim_policy: Text,
        pub storage_class_name: Text,
        pub volume_attributes_class_name: Text,
        pub volume_mode: VolumeMode,
        #[serde(flatten)]
        pub disks: Disks,
    }

    pub struct CsiSource {
        pub driver: Text,
        pub volume_handle: Text,
    }

    pub struct VolumeNodeAffinity {
        pub required: Option<NodeSelector>,
    }

    /// The disk types from before CSI that the scheduler still knows. At most one is set.
    pub struct Disks {
        pub aws_elastic_block_store: Option<Box<Disk>>,
        pub gce_persistent_disk: Option<Box<Disk>>,
        pub azure_disk: Option<Box<Disk>>,
        pub cinder: Option<Box<Disk>>,
        pub portworx_volume: Option<Box<Disk>>,
        pub iscsi: Option<Box<Disk>>,
        pub rbd: Option<Box<Disk>>,
    }

    /// The identifying fields of all those types together.
    pub struct Disk {
        #[serde(rename = "volumeID")]
        pub volume_id: Text,
        pub pd_name: Text,
        pub disk_name: Text,
        pub iqn: Text,
        pub image: Text,
        pub pool: Text,
        pub monitors: Vec<Text>,
        pub read_only: bool,
    }

    pub struct StorageClass {
        pub metadata: Meta,
        pub provisioner: Text,
        pub volume_binding_mode: BindingMode,
        pub allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        pub match_label_expressions: Vec<TopologyRule>,
    }

    pub struct TopologyRule {
        pub key: Text,
        pub values: Vec<Text>,
    }

    pub struct CsiNode {
        pub metadata: Meta,
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<CsiNodeDriver>,
    }

    pub struct CsiNodeDriver {
        pub name: Text,
        pub allocatable: VolumeAllowance,
    }

    pub struct VolumeAllowance {
        pub count: Option<i64>,
    }

    pub struct CsiDriver {
        pub metadata: Meta,
        pub spec: CsiDriverSpec,
    }

    pub struct CsiDriverSpec {
        pub storage_capacity: bool,
        pub prevent_pod_scheduling_if_missing: bool,
    }

    pub struct StorageCapacity {
        pub metadata: Meta,
        pub storage_class_name: Text,
        pub node_topology: Option<LabelSelector>,
        pub capacity: Option<Quantity>,
        pub maximum_volume_size: Option<Quantity>,
    }

    pub struct Attachment {
        pub metadata: Meta,
        pub spec: AttachmentSpec,
        pub status: AttachmentStatus,
    }

    pub struct AttachmentStatus {
        pub attach_error: Option<VolumeError>,
    }

    pub struct VolumeError {
        pub message: Text,
    }

    pub struct AttachmentSpec {
        pub attacher: Text,
        pub node_name: Text,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Text,
    }
}

impl Pvc {
    pub fn class(&self) -> Option<&Text> {
        self.metadata.annotation(BETA_CLASS_ANNOTATION).or(self.spec.storage_class_name.as_ref())?.non_empty()
    }

    /// The scheduler goes by the binder's annotation, not by the phase.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty() && self.metadata.annotation(BIND_COMPLETED_ANNOTATION).is_some()
    }

    pub fn selected_node(&self) -> Option<&Text> {
        self.metadata.annotation(SELECTED_NODE_ANNOTATION)
    }

    pub fn size(&self) -> Option<Quantity> {
        self.spec.resources.requests.get("storage").copied()
    }
}

impl PersistentVolume {
    pub fn class(&self) -> Option<&Text> {
        self.metadata.annotation(BETA_CLASS_ANNOTATION).unwrap_or(&self.spec.storage_class_name).non_empty()
    }

    pub fn size(&self) -> Quantity {
        self.spec.capacity.get("storage").copied().unwrap_or_default()
    }

    pub fn reaches(&self, node_labels: &Labels) -> bool {
        self.spec.node_affinity.required.as_ref().is_none_or(|selector| selector.matches_labels(node_labels))
    }
}

impl CsiNode {
    /// `None` if it has not registered there.
    pub fn driver(&self, name: &str) -> Option<&CsiNodeDriver> {
        self.spec.drivers.iter().find(|own| own.name == name)
    }
}

impl Disk {
    pub fn id(&self) -> &Text {
        let ids = [&self.volume_id, &self.pd_name, &self.disk_name, &self.iqn];
        ids.into_iter().find_map(Text::non_empty).unwrap_or(&self.image)
    }
}

impl StorageClass {
    pub fn is_default(&self) -> bool {
        self.metadata.annotation(DEFAULT_CLASS_ANNOTATION).is_some_and(|value| *value == "true")
    }

    pub fn provisions(&self) -> bool {
        !self.provisioner.is_empty() && self.provisioner != "kubernetes.io/no-provisioner"
    }

    pub fn allows(&self, node_labels: &Labels) -> bool {
        let met = |rule: &TopologyRule| node_labels.get(&rule.key).is_some_and(|value| rule.values.contains(value));
        let matches = |term: &TopologyTerm| {
            !term.match_label_expressions.is_empty() && term.match_label_expressions.iter().all(met)
        };
        self.allowed_topologies.is_empty() || self.allowed_topologies.iter().any(matches)
    }
}
