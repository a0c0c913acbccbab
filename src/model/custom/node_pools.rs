//! Karpenter's NodePools, NodeClaims and node classes.

use crate::model::labels::Labels;
use crate::model::macros::api_structs;
use crate::model::meta::{Condition, Key, Meta, Reference};
use crate::model::quantity::Quantity;
use crate::model::resources::ResourceList;
use crate::model::taints::Taint;
use crate::model::text::Text;
use crate::model::value_set::ValueSet;

pub const API_VERSION: &str = "karpenter.sh/v1";

api_structs! {
    pub struct NodePool {
        pub metadata: Meta,
        pub spec: NodePoolSpec,
        pub status: NodePoolStatus,
    }

    pub struct NodePoolSpec {
        pub weight: i32,
        pub limits: ResourceList,
        /// Set on a pool of a fixed size.
        pub replicas: Option<i64>,
        pub template: NodeClaimTemplate,
    }

    pub struct NodePoolStatus {
        pub conditions: Vec<Condition>,
        pub resources: ResourceList,
    }

    pub struct NodeClaimTemplate {
        pub metadata: NodeClaimMeta,
        pub spec: NodeClaimTemplateSpec,
    }

    pub struct NodeClaimMeta {
        pub labels: Labels,
    }

    pub struct NodeClaimTemplateSpec {
        pub node_class_ref: NodeClassRef,
        pub requirements: Vec<PoolRequirement>,
        pub taints: Vec<Taint>,
        pub startup_taints: Vec<Taint>,
    }

    pub struct NodeClassRef {
        pub group: Text,
        pub kind: Text,
        pub name: Text,
    }

    pub struct PoolRequirement {
        pub key: Text,
        /// Those of a node selector, `Gte` or `Lte`.
        pub operator: Text,
        pub values: Vec<Text>,
        pub min_values: Option<usize>,
    }

    pub struct NodeClaim {
        pub metadata: Meta,
        pub spec: NodeClaimSpec,
        pub status: NodeClaimStatus,
    }

    /// Its requirements are left out: they can list 600 instance types, and its labels say which it got.
    pub struct NodeClaimSpec {
        pub taints: Vec<Taint>,
        pub startup_taints: Vec<Taint>,
    }

    pub struct NodeClaimStatus {
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        pub node_name: Text,
        pub capacity: ResourceList,
        pub allocatable: ResourceList,
        pub conditions: Vec<Condition>,
    }

    /// Each cloud has a kind of its own for it.
    pub struct NodeClass {
        pub spec: NodeClassSpec,
        pub status: NodeClassStatus,
    }

    pub struct NodeClassSpec {
        pub kubelet: KubeletSettings,
        pub block_device_mappings: Vec<BlockDevice>,
        pub instance_store_policy: Option<Text>,
    }

    pub struct KubeletSettings {
        pub max_pods: Option<i64>,
    }

    pub struct BlockDevice {
        pub ebs: BlockVolume,
    }

    pub struct BlockVolume {
        pub volume_size: Option<Quantity>,
    }

    pub struct NodeClassStatus {
        pub conditions: Vec<Condition>,
        pub subnets: Vec<Subnet>,
    }

    pub struct Subnet {
        pub zone: Text,
    }
}

impl NodePool {
    pub fn name(&self) -> &Text {
        &self.metadata.name
    }

    pub fn template(&self) -> &NodeClaimTemplateSpec {
        &self.spec.template.spec
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// In whichever version is served.
    pub fn node_class(&self) -> Reference {
        let NodeClassRef { group, kind, name } = &self.template().node_class_ref;
        Reference::new(&format!("{group}/"), kind, &Key::global(name))
    }
}

impl NodeClaim {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }
}

impl NodeClass {
    pub fn is_kind(kind: &str) -> bool {
        kind.ends_with("NodeClass")
    }
}

impl PoolRequirement {
    pub fn allowed(&self) -> ValueSet {
        let bound = self.values.first().and_then(|value| value.parse::<i64>().ok());
        match (self.operator.as_str(), bound) {
            ("In", _) => ValueSet::of(self.values.iter().cloned()),
            ("NotIn", _) => ValueSet::all_but(self.values.iter().cloned()),
            ("Exists", _) => ValueSet::any(),
            ("Gt", Some(bound)) => ValueSet::between(Some(bound.saturating_add(1)), None),
            ("Lt", Some(bound)) => ValueSet::between(None, Some(bound.saturating_sub(1))),
            ("Gte", Some(_)) => ValueSet::between(bound, None),
            ("Lte", Some(_)) => ValueSet::between(None, bound),
            _ => ValueSet::default(),
        }
    }
}
