//! The table of the kinds that unpend reads.

use std::sync::Arc;

use super::api::{Api, Need, Scope, group_of};
use super::controller_revision::ControllerRevision;
use super::custom::argo;
use super::custom::cluster_queues::{
    ClusterQueue, Cohort, LocalQueue, QueuedWorkload, ResourceFlavor, V1ALPHA1, V1BETA1, V1BETA2, WorkloadPriorityClass,
};
use super::custom::node_groups::{AutoscalerStatus, ConfigMap};
use super::custom::node_pools::{self, NodeClaim, NodePool};
use super::custom::object::{CustomObject, WireObject};
use super::custom::pod_groups::{self, GangWorkload, PodGroup, Queue};
use super::custom::queue_config::{self, QueueConfig};
use super::devices::{DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice};
use super::event::Event;
use super::meta::{Key, Meta, Reference};
use super::metrics::{NodeMetrics, PodMetrics};
use super::node::Node;
use super::object_table::ObjectTable;
use super::pod::Pod;
use super::policy::{LimitRange, Namespace, Pdb, PriorityClass, Quota, RuntimeClass, Service};
use super::storage::{Attachment, CsiDriver, CsiNode, PersistentVolume, Pvc, StorageCapacity, StorageClass};
use super::webhooks::WebhookConfiguration;
use super::workload::{CronJob, Hpa, ReplicationController, Workload};
use super::workload_id::WorkloadId;
use super::workload_kind::WorkloadKind;

/// The type in which a kind is read and written: the one that the row names, or else the stored one.
macro_rules! wire_type {
    ($stored:ty) => {
        $stored
    };
    ($stored:ty, $wire:ty) => {
        $wire
    };
}

/// Makes `Kind`, `Object` and `Objects` from the table below. Pods stand apart, since they alone need the decoder's
/// help to take their shape.
macro_rules! declare_kinds {
    (
        Pod = $pod_versions:tt $pod_name:literal $pod_plural:literal $pod_scope:ident $pod_need:ident;
        $(
            $kind:ident = $versions:tt $name:literal $plural:literal $scope:ident $need:ident,
            $table:ident: $stored:ty $(as $workload:ident)? $(where wire = $wire:ty)?;
        )*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { Pod, $($kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[Self::Pod, $(Self::$kind,)*];

            pub const fn api(self) -> Api {
                match self {
                    Self::Pod => {
                        Api { versions: &$pod_versions, kind: $pod_name, plural: $pod_plural, scope: Scope::$pod_scope }
                    }
                    $(Self::$kind => Api { versions: &$versions, kind: $name, plural: $plural, scope: Scope::$scope },)*
                }
            }

            pub const fn need(self) -> Need {
                match self { Self::Pod => Need::$pod_need, $(Self::$kind => Need::$need,)* }
            }

            /// The kind under which workloads of this kind are read, if they are.
            pub fn of_workload(kind: &WorkloadKind) -> Option<Self> {
                match kind {
                    $($(WorkloadKind::$workload => Some(Self::$kind),)?)*
                    WorkloadKind::Pod | WorkloadKind::Other(_) => None,
                }
            }
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { Pod(Arc<Pod>), $($kind(Arc<$stored>),)* }

        impl Object {
            pub fn kind(&self) -> Kind {
                match self { Self::Pod(_) => Kind::Pod, $(Self::$kind(_) => Kind::$kind,)* }
            }

            pub fn key(&self) -> Key {
                if let Self::Custom(object) = self {
                    return object.key();
                }
                match self { Self::Pod(pod) => pod.key.clone(), $(Self::$kind(object) => object.metadata.key(),)* }
            }

            /// `None` for a pod.
            pub fn metadata(&self) -> Option<&Meta> {
                match self { Self::Pod(_) => None, $(Self::$kind(object) => Some(&object.metadata),)* }
            }

            /// `None` for a pod.
            pub fn metadata_mut(&mut self) -> Option<&mut Meta> {
                match self {
                    Self::Pod(_) => None,
                    $(Self::$kind(object) => Some(&mut Arc::make_mut(object).metadata),)*
                }
            }

            /// `None` for a kind that isn't read.
            pub fn of_workload(kind: &WorkloadKind, workload: Arc<Workload>) -> Option<Self> {
                match kind {
                    $($(WorkloadKind::$workload => Some(Self::$kind(workload)),)?)*
                    WorkloadKind::Pod | WorkloadKind::Other(_) => None,
                }
            }

            pub fn as_workload(&self) -> Option<(WorkloadKind, &Arc<Workload>)> {
                match self {
                    $($(Self::$kind(workload) => Some((WorkloadKind::$workload, workload)),)?)*
                    _ => None,
                }
            }

            pub fn workload_mut(&mut self) -> Option<&mut Workload> {
                match self {
                    $($(Self::$workload(workload) => Some(Arc::make_mut(workload)),)?)*
                    _ => None,
                }
            }

            /// Reads an object in the API's own shape. `pod` is called in place of that for a pod.
            pub fn deserialize<'de, D: serde::Deserializer<'de>>(
                kind: Kind,
                deserializer: D,
                pod: impl FnOnce(D) -> Result<Pod, D::Error>,
            ) -> Result<Self, D::Error> {
                match kind {
                    Kind::Pod => pod(deserializer).map(|pod| Self::Pod(Arc::new(pod))),
                    $(Kind::$kind => {
                        let wire: wire_type!($stored $(, $wire)?) = serde::Deserialize::deserialize(deserializer)?;
                        Ok(Self::$kind(Arc::new(<$stored>::from(wire))))
                    })*
                }
            }

            /// The reverse of [`Self::deserialize`].
            pub fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
                pod: impl FnOnce(&Pod, S) -> Result<S::Ok, S::Error>,
            ) -> Result<S::Ok, S::Error> {
                match self {
                    Self::Pod(object) => pod(object, serializer),
                    $(Self::$kind(object) => {
                        let wire = <wire_type!($stored $(, $wire)?)>::from(<$stored>::clone(object));
                        serde::Serialize::serialize(&wire, serializer)
                    })*
                }
            }
        }

        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Objects { pub pods: ObjectTable<Pod, Arc<Pod>>, $(pub $table: ObjectTable<$stored>,)* }

        impl Objects {
            /// Returns the object that it replaces.
            pub fn insert(&mut self, object: Object) -> Option<Object> {
                let key = object.key();
                match object {
                    Object::Pod(pod) => self.pods.insert(key, pod).map(Object::Pod),
                    $(Object::$kind(object) => self.$table.insert(key, object).map(Object::$kind),)*
                }
            }

            pub fn remove(&mut self, kind: Kind, key: &Key) -> Option<Object> {
                match kind {
                    Kind::Pod => self.pods.remove(key).map(Object::Pod),
                    $(Kind::$kind => self.$table.remove(key).map(Object::$kind),)*
                }
            }

            pub fn get(&self, kind: Kind, key: &Key) -> Option<Object> {
                match kind {
                    Kind::Pod => self.pods.get(key).cloned().map(Object::Pod),
                    $(Kind::$kind => self.$table.get(key).cloned().map(Object::$kind),)*
                }
            }

            pub fn of_kind(&self, kind: Kind) -> Box<dyn Iterator<Item = Object> + '_> {
                match kind {
                    Kind::Pod => Box::new(self.pods.iter().cloned().map(Object::Pod)),
                    $(Kind::$kind => Box::new(self.$table.iter().cloned().map(Object::$kind)),)*
                }
            }

            /// `None` for a pod.
            pub fn metadata(&self, kind: Kind, key: &Key) -> Option<&Meta> {
                match kind {
                    Kind::Pod => None,
                    $(Kind::$kind => self.$table.get(key).map(|object| &object.metadata),)*
                }
            }

            /// `None` for a kind that isn't read.
            pub fn workloads_of(&self, kind: &WorkloadKind) -> Option<&ObjectTable<Workload>> {
                match kind {
                    $($(WorkloadKind::$workload => Some(&self.$table),)?)*
                    WorkloadKind::Pod | WorkloadKind::Other(_) => None,
                }
            }
        }
    };
}

// Each row: the kind = [its candidate versions] its name and plural in the API, its scope, how much it is needed, and
// the table that holds it. `as` ties a kind to its row in the table of workloads, and `wire` is the type in which it is
// read and saved where that differs from the stored one.
declare_kinds! {
    Pod = ["v1"] "Pod" "pods" Namespaced Always;
    Node = ["v1"] "Node" "nodes" Cluster Always, nodes: Node;
    Namespace = ["v1"] "Namespace" "namespaces" Cluster IfUsed, namespaces: Namespace;
    Service = ["v1"] "Service" "services" Namespaced IfUsed, services: Service;
    ReplicationController = ["v1"] "ReplicationController" "replicationcontrollers" Namespaced IfUsed,
        replication_controllers: Workload as ReplicationController where wire = ReplicationController;
    Deployment = ["apps/v1"] "Deployment" "deployments" Namespaced IfUsed, deployments: Workload as Deployment;
    ReplicaSet = ["apps/v1"] "ReplicaSet" "replicasets" Namespaced IfUsed, replica_sets: Workload as ReplicaSet;
    StatefulSet = ["apps/v1"] "StatefulSet" "statefulsets" Namespaced IfUsed, stateful_sets: Workload as StatefulSet;
    DaemonSet = ["apps/v1"] "DaemonSet" "daemonsets" Namespaced IfUsed, daemon_sets: Workload as DaemonSet;
    Job = ["batch/v1"] "Job" "jobs" Namespaced IfUsed, jobs: Workload as Job;
    CronJob = ["batch/v1"] "CronJob" "cronjobs" Namespaced Never, cron_jobs: Workload as CronJob where wire = CronJob;
    Rollout = ["argoproj.io/v1alpha1"] "Rollout" "rollouts" Namespaced Never,
        rollouts: Workload as Rollout where wire = argo::Rollout;
    ControllerRevision = ["apps/v1"] "ControllerRevision" "controllerrevisions" Namespaced Never,
        controller_revisions: Workload where wire = ControllerRevision;
    Hpa = ["autoscaling/v2", "autoscaling/v1"] "HorizontalPodAutoscaler" "horizontalpodautoscalers" Namespaced IfUsed,
        hpas: Hpa;
    Pvc = ["v1"] "PersistentVolumeClaim" "persistentvolumeclaims" Namespaced IfUsed, pvcs: Pvc;
    Pv = ["v1"] "PersistentVolume" "persistentvolumes" Cluster IfUsed, pvs: PersistentVolume;
    StorageClass = ["storage.k8s.io/v1"] "StorageClass" "storageclasses" Cluster IfUsed, storage_classes: StorageClass;
    CsiNode = ["storage.k8s.io/v1"] "CSINode" "csinodes" Cluster IfUsed, csi_nodes: CsiNode;
    CsiDriver = ["storage.k8s.io/v1"] "CSIDriver" "csidrivers" Cluster IfUsed, csi_drivers: CsiDriver;
    StorageCapacity = ["storage.k8s.io/v1"] "CSIStorageCapacity" "csistoragecapacities" Namespaced IfUsed,
        storage_capacities: StorageCapacity;
    Attachment = ["storage.k8s.io/v1"] "VolumeAttachment" "volumeattachments" Cluster IfUsed, attachments: Attachment;
    Pdb = ["policy/v1"] "PodDisruptionBudget" "poddisruptionbudgets" Namespaced IfUsed, pdbs: Pdb;
    Quota = ["v1"] "ResourceQuota" "resourcequotas" Namespaced IfUsed, quotas: Quota;
    LimitRange = ["v1"] "LimitRange" "limitranges" Namespaced IfUsed, limit_ranges: LimitRange;
    PriorityClass = ["scheduling.k8s.io/v1"] "PriorityClass" "priorityclasses" Cluster IfUsed,
        priority_classes: PriorityClass;
    RuntimeClass = ["node.k8s.io/v1"] "RuntimeClass" "runtimeclasses" Cluster IfUsed, runtime_classes: RuntimeClass;
    DeviceClass = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2"] "DeviceClass" "deviceclasses" Cluster IfUsed,
        device_classes: DeviceClass;
    ResourceClaim = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2"]
        "ResourceClaim" "resourceclaims" Namespaced IfUsed, resource_claims: ResourceClaim;
    ResourceClaimTemplate = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2"]
        "ResourceClaimTemplate" "resourceclaimtemplates" Namespaced IfUsed,
        resource_claim_templates: ResourceClaimTemplate;
    ResourceSlice = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2"] "ResourceSlice" "resourceslices" Cluster IfUsed,
        resource_slices: ResourceSlice;
    DeviceTaintRule = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"]
        "DeviceTaintRule" "devicetaintrules" Cluster Never, device_taint_rules: DeviceTaintRule;
    MutatingWebhooks = ["admissionregistration.k8s.io/v1"]
        "MutatingWebhookConfiguration" "mutatingwebhookconfigurations" Cluster Never,
        mutating_webhooks: WebhookConfiguration;
    ValidatingWebhooks = ["admissionregistration.k8s.io/v1"]
        "ValidatingWebhookConfiguration" "validatingwebhookconfigurations" Cluster Never,
        validating_webhooks: WebhookConfiguration;
    NodePool = [node_pools::API_VERSION] "NodePool" "nodepools" Cluster Never, node_pools: NodePool;
    NodeClaim = [node_pools::API_VERSION] "NodeClaim" "nodeclaims" Cluster Never, node_claims: NodeClaim;
    QueuedWorkload = [V1BETA2, V1BETA1] "Workload" "workloads" Namespaced Never, queued_workloads: QueuedWorkload;
    LocalQueue = [V1BETA2, V1BETA1] "LocalQueue" "localqueues" Namespaced Never, local_queues: LocalQueue;
    ClusterQueue = [V1BETA2, V1BETA1] "ClusterQueue" "clusterqueues" Cluster Never, cluster_queues: ClusterQueue;
    Cohort = [V1BETA2, V1BETA1, V1ALPHA1] "Cohort" "cohorts" Cluster Never, cohorts: Cohort;
    ResourceFlavor = [V1BETA2, V1BETA1] "ResourceFlavor" "resourceflavors" Cluster Never, flavors: ResourceFlavor;
    WorkloadPriorityClass = [V1BETA2, V1BETA1] "WorkloadPriorityClass" "workloadpriorityclasses" Cluster Never,
        workload_priority_classes: WorkloadPriorityClass;
    PodGroup = [pod_groups::VERSION] "PodGroup" "podgroups" Namespaced Never, pod_groups: PodGroup;
    Queue = [pod_groups::VERSION] "Queue" "queues" Cluster Never, queues: Queue;
    CoschedulingGroup = [pod_groups::COSCHEDULING_VERSION] "PodGroup" "podgroups" Namespaced Never,
        coscheduling_groups: PodGroup;
    KaiGroup = [pod_groups::KAI_VERSION] "PodGroup" "podgroups" Namespaced Never, kai_groups: PodGroup;
    NativeGroup = ["scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha3", "scheduling.k8s.io/v1alpha2"]
        "PodGroup" "podgroups" Namespaced Never, native_groups: PodGroup;
    GangWorkload = ["scheduling.k8s.io/v1alpha1"] "Workload" "workloads" Namespaced Never, gang_workloads: GangWorkload;
    // These two are ConfigMaps, each fetched by its name.
    AutoscalerStatus = ["v1"] "ConfigMap" "configmaps" Namespaced Never,
        autoscaler_statuses: AutoscalerStatus where wire = ConfigMap;
    QueueConfig = ["v1"] "ConfigMap" "configmaps" Namespaced Never,
        queue_configs: QueueConfig where wire = queue_config::ConfigMap;
    Event = ["v1"] "Event" "events" Namespaced IfUsed, events: Event;
    NodeMetrics = ["metrics.k8s.io/v1beta1"] "NodeMetrics" "nodes" Cluster Never, node_metrics: NodeMetrics;
    PodMetrics = ["metrics.k8s.io/v1beta1"] "PodMetrics" "pods" Namespaced Never, pod_metrics: PodMetrics;
    // Every other custom resource. These are never listed as one kind, but looked up as they are needed.
    Custom = [""] "CustomResource" "custom resources" Namespaced Never, custom: CustomObject where wire = WireObject;
}

impl Kind {
    /// All but [`Self::Custom`].
    pub fn typed() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|kind| *kind != Self::Custom)
    }

    /// Whether it is one of the few ConfigMaps that are read, which are never listed.
    pub fn is_config_map(self) -> bool {
        matches!(self, Self::AutoscalerStatus | Self::QueueConfig)
    }

    /// The kind that an object's `apiVersion` and `kind` name. The group matters: other projects have a Service or a
    /// Job.
    pub fn recognize(api_version: Option<&str>, name: &str) -> Option<Self> {
        let is_in_group = |kind: Self, group: &str| match group {
            "events.k8s.io" => kind == Self::Event,
            // Where the workloads were before 1.16, in much the same shape.
            "extensions" => matches!(kind.api().group(), "apps" | "batch" | "autoscaling"),
            _ => group == kind.api().group(),
        };
        let mut named = Self::typed().filter(|kind| kind.api().kind == name);
        named.find(|kind| api_version.is_none_or(|version| is_in_group(*kind, group_of(version))))
    }

    pub fn named_by(reference: &Reference) -> Option<Self> {
        Self::typed().find(|kind| kind.is_named_by(reference))
    }

    pub fn reference(self, key: &Key) -> Reference {
        Reference::new(self.api().version(), self.api().kind, key)
    }

    /// Whether a reference is to an object of this kind. One that leaves out its `apiVersion` goes by the name alone.
    pub fn is_named_by(self, reference: &Reference) -> bool {
        let api = self.api();
        reference.kind == api.kind
            && (reference.api_version.is_empty() || group_of(&reference.api_version) == api.group())
    }
}

impl Objects {
    /// Every controller that is read, of any kind.
    pub fn workloads(&self) -> impl Iterator<Item = (WorkloadId, &Arc<Workload>)> {
        WorkloadKind::KNOWN.iter().flat_map(|kind| {
            let workloads = self.workloads_of(kind).into_iter().flat_map(ObjectTable::iter);
            workloads.map(|workload| (WorkloadId::new(kind.clone(), workload.metadata.key()), workload))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tables_give_a_workload_the_same_name_and_group() {
        for workload in WorkloadKind::KNOWN.iter().filter(|kind| **kind != WorkloadKind::Pod) {
            let api = Kind::of_workload(workload).unwrap().api();
            assert_eq!(WorkloadKind::of_owner(api.version(), api.kind), *workload);
        }
    }
}
