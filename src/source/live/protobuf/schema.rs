//! The fields that the model reads: for each its number in protobuf, its name in JSON and its type.
//!
//! A field that is added to the model must be added here, or it stays unset for the kinds that come as protobuf.
//! Kubernetes never renumbers a field.

use FieldType::{Bool, Inline, Int, IntOrText, Json, List, Map, Message, Quantity, Text, TextEvenIfEmpty, Time};

use crate::model::Kind;

pub type Schema = &'static [(u64, &'static str, FieldType)];

#[derive(Clone, Copy)]
pub enum FieldType {
    Text,
    /// Where empty and unset mean different things.
    TextEvenIfEmpty,
    Int,
    Bool,
    Time,
    Quantity,
    IntOrText,
    /// A message whose one field holds it.
    Json,
    Message(Schema),
    /// A message whose fields are, in JSON, those of the one around it. It can't hold another.
    Inline(Schema),
    List(&'static FieldType),
    /// From text to this.
    Map(&'static FieldType),
}

/// `None` for the kinds that are few or small enough for JSON.
pub fn schema(kind: Kind) -> Option<Schema> {
    Some(match kind {
        Kind::Pod => POD,
        Kind::Node => NODE,
        Kind::Service => SERVICE,
        Kind::Deployment => DEPLOYMENT,
        Kind::ReplicaSet => REPLICA_SET,
        Kind::StatefulSet => STATEFUL_SET,
        Kind::Job => JOB,
        Kind::Pvc => CLAIM,
        Kind::Pv => VOLUME,
        Kind::CsiNode => CSI_NODE,
        Kind::Attachment => ATTACHMENT,
        Kind::Event => EVENT,
        _ => return None,
    })
}

const TEXTS: FieldType = List(&Text);
const TEXT_MAP: FieldType = Map(&Text);
const AMOUNTS: FieldType = Map(&Quantity);
const PRESENT: FieldType = Message(&[]);

// Replies

pub const HEADER: Schema =
    &[(1, "metadata", Message(&[(1, "name", Text), (3, "namespace", Text), (6, "resourceVersion", Text)]))];
pub const LIST_META: Schema = &[(2, "resourceVersion", Text), (3, "continue", Text), (4, "remainingItemCount", Int)];
pub const STATUS: Schema = &[(3, "message", Text), (6, "code", Int)];

// Common parts

const META: Schema = &[
    (1, "name", Text),
    (3, "namespace", Text),
    (5, "uid", Text),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", TEXT_MAP),
    (12, "annotations", TEXT_MAP),
    (13, "ownerReferences", List(&Message(OWNER))),
    (14, "finalizers", TEXTS),
];
/// Pods are too many to read more of than is needed.
const EDITED_META: Schema = &[
    (1, "name", Text),
    (3, "namespace", Text),
    (5, "uid", Text),
    (7, "generation", Int),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", TEXT_MAP),
    (12, "annotations", TEXT_MAP),
    (13, "ownerReferences", List(&Message(OWNER))),
    (17, "managedFields", MANAGERS),
];
const MANAGERS: FieldType =
    List(&Message(&[(1, "manager", Text), (4, "time", Time), (7, "fieldsV1", Json), (8, "subresource", Text)]));
const OWNER: Schema =
    &[(1, "kind", Text), (3, "name", Text), (4, "uid", Text), (5, "apiVersion", Text), (6, "controller", Bool)];
const REFERENCE: Schema =
    &[(1, "kind", Text), (2, "namespace", Text), (3, "name", Text), (4, "uid", Text), (5, "apiVersion", Text)];
const SELECTOR: Schema = &[(1, "matchLabels", TEXT_MAP), (2, "matchExpressions", List(&Message(REQUIREMENT)))];
const REQUIREMENT: Schema = &[(1, "key", Text), (2, "operator", Text), (3, "values", TEXTS)];
const REQUIREMENTS: Schema = &[(1, "limits", AMOUNTS), (2, "requests", AMOUNTS)];
/// Of a pod, a node or a job.
const CONDITION: Schema = &[
    (1, "type", Text),
    (2, "status", Text),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
];
const PHASE: Schema = &[(1, "phase", Text)];

// Pods

const POD: Schema =
    &[(1, "metadata", Message(META)), (2, "spec", Message(POD_SPEC)), (3, "status", Message(POD_STATUS))];
const POD_SPEC: Schema = &[
    (1, "volumes", List(&Message(POD_VOLUME))),
    (2, "containers", List(&Message(CONTAINER))),
    (5, "activeDeadlineSeconds", Int),
    (7, "nodeSelector", TEXT_MAP),
    (10, "nodeName", Text),
    (11, "hostNetwork", Bool),
    (18, "affinity", Message(AFFINITY)),
    (19, "schedulerName", Text),
    (20, "initContainers", List(&Message(CONTAINER))),
    (22, "tolerations", List(&Message(TOLERATION))),
    (24, "priorityClassName", Text),
    (25, "priority", Int),
    (29, "runtimeClassName", Text),
    (31, "preemptionPolicy", Text),
    (32, "overhead", AMOUNTS),
    (33, "topologySpreadConstraints", List(&Message(SPREAD))),
    (37, "hostUsers", Bool),
    (38, "schedulingGates", List(&Message(&[(1, "name", Text)]))),
    (39, "resourceClaims", List(&Message(DEVICE_CLAIM))),
    (40, "resources", Message(REQUIREMENTS)),
    (42, "workloadRef", Message(&[(1, "name", Text), (2, "podGroup", Text), (3, "podGroupReplicaKey", Text)])),
    (43, "schedulingGroup", Message(&[(1, "podGroupName", Text)])),
];
const CONTAINER: Schema = &[
    (1, "name", Text),
    (2, "image", Text),
    (6, "ports", List(&Message(PORT))),
    (8, "resources", Message(REQUIREMENTS)),
    (9, "volumeMounts", List(&Message(&[(8, "bindMountOptions", TEXTS)]))),
    (24, "restartPolicy", Text),
    (25, "restartPolicyRules", List(&Message(&[(1, "action", Text)]))),
];
const PORT: Schema = &[(2, "hostPort", Int), (3, "containerPort", Int), (4, "protocol", Text), (5, "hostIP", Text)];
const TOLERATION: Schema =
    &[(1, "key", Text), (2, "operator", Text), (3, "value", Text), (4, "effect", Text), (5, "tolerationSeconds", Int)];
const DEVICE_CLAIM: Schema =
    &[(1, "name", Text), (3, "resourceClaimName", Text), (4, "resourceClaimTemplateName", Text)];
const POD_STATUS: Schema = &[
    (1, "phase", Text),
    (2, "conditions", List(&Message(CONDITION))),
    (3, "message", Text),
    (4, "reason", Text),
    (7, "startTime", Time),
    (8, "containerStatuses", List(&Message(CONTAINER_STATUS))),
    (10, "initContainerStatuses", List(&Message(CONTAINER_STATUS))),
    (11, "nominatedNodeName", Text),
    (14, "resize", Text),
    (15, "resourceClaimStatuses", List(&Message(&[(1, "name", Text), (2, "resourceClaimName", Text)]))),
    (19, "allocatedResources", AMOUNTS),
    (20, "resources", Message(REQUIREMENTS)),
];
const CONTAINER_STATUS: Schema = &[
    (1, "name", Text),
    (2, "state", Message(CONTAINER_STATE)),
    (3, "lastState", Message(CONTAINER_STATE)),
    (5, "restartCount", Int),
    (10, "allocatedResources", AMOUNTS),
    (11, "resources", Message(REQUIREMENTS)),
];
const CONTAINER_STATE: Schema = &[
    (1, "waiting", Message(&[(1, "reason", Text), (2, "message", Text)])),
    (2, "running", PRESENT),
    (3, "terminated", Message(&[(1, "exitCode", Int), (3, "reason", Text)])),
];

// Affinity and spread

const AFFINITY: Schema = &[
    (1, "nodeAffinity", Message(NODE_AFFINITY)),
    (2, "podAffinity", Message(POD_AFFINITY)),
    (3, "podAntiAffinity", Message(POD_AFFINITY)),
];
const NODE_AFFINITY: Schema = &[
    (1, "requiredDuringSchedulingIgnoredDuringExecution", Message(NODE_SELECTOR)),
    (2, "preferredDuringSchedulingIgnoredDuringExecution", List(&Message(WEIGHTED_NODE_TERM))),
];
const NODE_SELECTOR: Schema = &[(1, "nodeSelectorTerms", List(&Message(NODE_TERM)))];
const NODE_TERM: Schema =
    &[(1, "matchExpressions", List(&Message(REQUIREMENT))), (2, "matchFields", List(&Message(REQUIREMENT)))];
const WEIGHTED_NODE_TERM: Schema = &[(1, "weight", Int), (2, "preference", Message(NODE_TERM))];
const POD_AFFINITY: Schema = &[
    (1, "requiredDuringSchedulingIgnoredDuringExecution", List(&Message(POD_TERM))),
    (2, "preferredDuringSchedulingIgnoredDuringExecution", List(&Message(WEIGHTED_POD_TERM))),
];
const POD_TERM: Schema = &[
    (1, "labelSelector", Message(SELECTOR)),
    (2, "namespaces", TEXTS),
    (3, "topologyKey", Text),
    (4, "namespaceSelector", Message(SELECTOR)),
    (5, "matchLabelKeys", TEXTS),
    (6, "mismatchLabelKeys", TEXTS),
];
const WEIGHTED_POD_TERM: Schema = &[(1, "weight", Int), (2, "podAffinityTerm", Message(POD_TERM))];
const SPREAD: Schema = &[
    (1, "maxSkew", Int),
    (2, "topologyKey", Text),
    (3, "whenUnsatisfiable", Text),
    (4, "labelSelector", Message(SELECTOR)),
    (5, "minDomains", Int),
    (6, "nodeAffinityPolicy", Text),
    (7, "nodeTaintsPolicy", Text),
    (8, "matchLabelKeys", TEXTS),
];

// Nodes

const NODE: Schema = &[
    (1, "metadata", Message(EDITED_META)),
    (2, "spec", Message(&[(3, "providerID", Text), (4, "unschedulable", Bool), (5, "taints", List(&Message(TAINT)))])),
    (3, "status", Message(NODE_STATUS)),
];
const TAINT: Schema = &[(1, "key", Text), (2, "value", Text), (3, "effect", Text), (4, "timeAdded", Time)];
const NODE_STATUS: Schema = &[
    (1, "capacity", AMOUNTS),
    (2, "allocatable", AMOUNTS),
    (4, "conditions", List(&Message(CONDITION))),
    (7, "nodeInfo", Message(&[(7, "kubeletVersion", Text)])),
    (8, "images", List(&Message(&[(1, "names", TEXTS), (2, "sizeBytes", Int)]))),
    (14, "declaredFeatures", TEXTS),
];

// Workloads

const TEMPLATE: Schema = &[
    (1, "metadata", Message(&[(11, "labels", TEXT_MAP), (12, "annotations", TEXT_MAP)])),
    (2, "spec", Message(POD_SPEC)),
];
const DEPLOYMENT: Schema = &[
    (1, "metadata", Message(EDITED_META)),
    (2, "spec", Message(DEPLOYMENT_SPEC)),
    (3, "status", Message(&[(6, "conditions", List(&Message(DEPLOYMENT_CONDITION)))])),
];
const DEPLOYMENT_SPEC: Schema = &[
    (1, "replicas", Int),
    (2, "selector", Message(SELECTOR)),
    (3, "template", Message(TEMPLATE)),
    (4, "strategy", Message(&[(1, "type", Text), (2, "rollingUpdate", Message(DEPLOYMENT_ROLLOUT))])),
    (7, "paused", Bool),
];
/// The second reading of a Deployment.
pub const INVOCATION: Schema = &[(2, "spec", Message(&[(3, "template", Message(&[(2, "spec", Message(PROGRAMS))]))]))];
const PROGRAMS: Schema = &[(2, "containers", List(&Message(PROGRAM)))];
const PROGRAM: Schema =
    &[(3, "command", TEXTS), (4, "args", TEXTS), (7, "env", List(&Message(&[(1, "name", Text), (2, "value", Text)])))];
const DEPLOYMENT_ROLLOUT: Schema = &[(1, "maxUnavailable", IntOrText), (2, "maxSurge", IntOrText)];
const DEPLOYMENT_CONDITION: Schema = &[
    (1, "type", Text),
    (2, "status", Text),
    (4, "reason", Text),
    (5, "message", Text),
    (7, "lastTransitionTime", Time),
];
const REPLICA_SET: Schema = &[
    (1, "metadata", Message(EDITED_META)),
    (
        2,
        "spec",
        Message(&[(1, "replicas", Int), (2, "selector", Message(SELECTOR)), (3, "template", Message(TEMPLATE))]),
    ),
    (3, "status", Message(&[(6, "conditions", List(&Message(SET_CONDITION)))])),
];
const SET_CONDITION: Schema = &[
    (1, "type", Text),
    (2, "status", Text),
    (3, "lastTransitionTime", Time),
    (4, "reason", Text),
    (5, "message", Text),
];
const STATEFUL_SET: Schema = &[
    (1, "metadata", Message(EDITED_META)),
    (2, "spec", Message(STATEFUL_SET_SPEC)),
    (3, "status", Message(&[(7, "updateRevision", Text), (10, "conditions", List(&Message(SET_CONDITION)))])),
];
const STATEFUL_SET_SPEC: Schema = &[
    (1, "replicas", Int),
    (2, "selector", Message(SELECTOR)),
    (3, "template", Message(TEMPLATE)),
    (4, "volumeClaimTemplates", List(&Message(CLAIM_TEMPLATE))),
    (6, "podManagementPolicy", Text),
    (7, "updateStrategy", Message(&[(1, "type", Text), (2, "rollingUpdate", Message(STATEFUL_SET_ROLLOUT))])),
    (10, "persistentVolumeClaimRetentionPolicy", Message(&[(2, "whenScaled", Text)])),
    (11, "ordinals", Message(&[(1, "start", Int)])),
];
const STATEFUL_SET_ROLLOUT: Schema = &[(1, "partition", Int), (2, "maxUnavailable", IntOrText)];
const JOB: Schema = &[
    (1, "metadata", Message(EDITED_META)),
    (2, "spec", Message(JOB_SPEC)),
    (3, "status", Message(&[(1, "conditions", List(&Message(CONDITION))), (5, "succeeded", Int), (6, "failed", Int)])),
];
const JOB_SPEC: Schema = &[
    (1, "parallelism", Int),
    (2, "completions", Int),
    (4, "selector", Message(SELECTOR)),
    (6, "template", Message(TEMPLATE)),
    (7, "backoffLimit", Int),
    (10, "suspend", Bool),
    (11, "podFailurePolicy", Message(&[(1, "rules", List(&Message(POD_FAILURE_RULE)))])),
    (12, "backoffLimitPerIndex", Int),
    (14, "podReplacementPolicy", Text),
];
const POD_FAILURE_RULE: Schema =
    &[(1, "action", Text), (3, "onPodConditions", List(&Message(&[(1, "type", Text), (2, "status", Text)])))];
const SERVICE: Schema = &[(1, "metadata", Message(META)), (2, "spec", Message(&[(2, "selector", TEXT_MAP)]))];

// Storage

const POD_VOLUME: Schema = &[(1, "name", Text), (2, "volumeSource", Inline(POD_VOLUME_SOURCE))];
const POD_VOLUME_SOURCE: Schema = &[
    (2, "emptyDir", PRESENT),
    (3, "gcePersistentDisk", Message(GCE_DISK)),
    (4, "awsElasticBlockStore", Message(AWS_DISK)),
    (8, "iscsi", Message(ISCSI_DISK)),
    (10, "persistentVolumeClaim", Message(&[(1, "claimName", Text)])),
    (11, "rbd", Message(RBD_DISK)),
    (13, "cinder", Message(DISK_BY_ID)),
    (22, "azureDisk", Message(AZURE_DISK)),
    (24, "portworxVolume", Message(DISK_BY_ID)),
    (29, "ephemeral", Message(&[(1, "volumeClaimTemplate", Message(CLAIM_TEMPLATE))])),
    (30, "image", Message(&[(1, "reference", Text)])),
];
const GCE_DISK: Schema = &[(1, "pdName", Text), (4, "readOnly", Bool)];
const AWS_DISK: Schema = &[(1, "volumeID", Text), (4, "readOnly", Bool)];
const AZURE_DISK: Schema = &[(1, "diskName", Text), (5, "readOnly", Bool)];
const ISCSI_DISK: Schema = &[(2, "iqn", Text), (6, "readOnly", Bool)];
const RBD_DISK: Schema = &[(1, "monitors", TEXTS), (2, "image", Text), (4, "pool", Text), (8, "readOnly", Bool)];
const DISK_BY_ID: Schema = &[(1, "volumeID", Text), (3, "readOnly", Bool)];
const CLAIM: Schema =
    &[(1, "metadata", Message(META)), (2, "spec", Message(CLAIM_SPEC)), (3, "status", Message(PHASE))];
const CLAIM_TEMPLATE: Schema = &[(1, "metadata", Message(META)), (2, "spec", Message(CLAIM_SPEC))];
const CLAIM_SPEC: Schema = &[
    (1, "accessModes", TEXTS),
    (2, "resources", Message(REQUIREMENTS)),
    (3, "volumeName", Text),
    (4, "selector", Message(SELECTOR)),
    (5, "storageClassName", TextEvenIfEmpty),
    (6, "volumeMode", Text),
    (9, "volumeAttributesClassName", Text),
];
const VOLUME: Schema =
    &[(1, "metadata", Message(META)), (2, "spec", Message(VOLUME_SPEC)), (3, "status", Message(PHASE))];
const VOLUME_SPEC: Schema = &[
    (1, "capacity", AMOUNTS),
    (2, "persistentVolumeSource", Inline(VOLUME_SOURCE)),
    (3, "accessModes", TEXTS),
    (4, "claimRef", Message(REFERENCE)),
    (5, "persistentVolumeReclaimPolicy", Text),
    (6, "storageClassName", Text),
    (8, "volumeMode", Text),
    (9, "nodeAffinity", Message(&[(1, "required", Message(NODE_SELECTOR))])),
    (10, "volumeAttributesClassName", Text),
];
const VOLUME_SOURCE: Schema = &[
    (1, "gcePersistentDisk", Message(GCE_DISK)),
    (2, "awsElasticBlockStore", Message(AWS_DISK)),
    (6, "rbd", Message(RBD_DISK)),
    (7, "iscsi", Message(ISCSI_DISK)),
    (8, "cinder", Message(DISK_BY_ID)),
    (16, "azureDisk", Message(AZURE_DISK)),
    (18, "portworxVolume", Message(DISK_BY_ID)),
    (22, "csi", Message(&[(1, "driver", Text), (2, "volumeHandle", Text)])),
];
const CSI_NODE: Schema =
    &[(1, "metadata", Message(META)), (2, "spec", Message(&[(1, "drivers", List(&Message(CSI_NODE_DRIVER)))]))];
const CSI_NODE_DRIVER: Schema = &[(1, "name", Text), (4, "allocatable", Message(&[(1, "count", Int)]))];
const ATTACHMENT: Schema =
    &[(1, "metadata", Message(META)), (2, "spec", Message(ATTACHMENT_SPEC)), (3, "status", Message(ATTACHMENT_STATUS))];
const ATTACHMENT_STATUS: Schema = &[(3, "attachError", Message(&[(2, "message", Text)]))];
const ATTACHMENT_SPEC: Schema =
    &[(1, "attacher", Text), (2, "source", Message(&[(1, "persistentVolumeName", Text)])), (3, "nodeName", Text)];

// Events

const EVENT: Schema = &[
    (1, "metadata", Message(META)),
    (2, "involvedObject", Message(REFERENCE)),
    (3, "reason", Text),
    (4, "message", Text),
    (5, "source", Message(&[(1, "component", Text)])),
    (7, "lastTimestamp", Time),
    (10, "eventTime", Time),
    (11, "series", Message(&[(2, "lastObservedTime", Time)])),
    (14, "reportingComponent", Text),
];
