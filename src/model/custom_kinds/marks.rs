//! The annotations and labels by which other programs mark what they own, and by which they are steered.

pub const ARGO_TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const ARGO_SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
pub const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";
pub const HELM_RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const HELM_RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const FLEET_ID: &str = "objectset.rio.cattle.io/id";
pub const VPA_UPDATES: &str = "vpaUpdates";
pub const CNPG_RECONCILIATION: &str = "cnpg.io/reconciliationLoop";
pub const STRIMZI_PAUSE: &str = "strimzi.io/pause-reconciliation";
pub const ECK_PAUSE: &str = "eck.k8s.elastic.co/pause-orchestration";
/// A taint of Fargate nodes, and on a pod the annotation that keeps it off them.
pub const EKS_COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
pub const ECK_MANAGED: &str = "eck.k8s.elastic.co/managed";
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
/// On the cluster autoscaler's status, whatever that is called.
pub const STATUS_UPDATED: &str = "cluster-autoscaler.kubernetes.io/last-updated";

pub const GROUP_NAME: &str = "scheduling.k8s.io/group-name";
pub const TASK_SPEC: &str = "volcano.sh/task-spec";
pub const KAI_GROUP_NAME: &str = "pod-group-name";
pub const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
/// On a pod: those that tell of its gang.
pub const GANG_ANNOTATIONS: [&str; 4] = [GROUP_NAME, TASK_SPEC, KAI_GROUP_NAME, TASK_GROUPS];

/// On a pod template: whether it gets an injector's sidecar.
pub const ISTIO_INJECT: &str = "sidecar.istio.io/inject";
pub const LINKERD_INJECT: &str = "linkerd.io/inject";
pub const VAULT_INJECT: &str = "vault.hashicorp.com/agent-inject";
pub const DAPR_INJECT: &str = "dapr.io/enabled";

pub const ANNOTATIONS: &[&str] = &[
    ISTIO_INJECT,
    LINKERD_INJECT,
    VAULT_INJECT,
    DAPR_INJECT,
    ARGO_TRACKING_ID,
    ARGO_SKIP_RECONCILE,
    FLUX_RECONCILE,
    HELM_RELEASE_NAME,
    HELM_RELEASE_NAMESPACE,
    FLEET_ID,
    VPA_UPDATES,
    CNPG_RECONCILIATION,
    STRIMZI_PAUSE,
    ECK_PAUSE,
    ECK_MANAGED,
    EKS_COMPUTE_TYPE,
    DO_NOT_DISRUPT,
    STATUS_UPDATED,
];

/// On a pod template: an injected container's cpu request, memory request, cpu limit and memory limit.
pub type SidecarAmounts = [&'static str; 4];

pub const ISTIO_AMOUNTS: SidecarAmounts = [
    "sidecar.istio.io/proxyCPU",
    "sidecar.istio.io/proxyMemory",
    "sidecar.istio.io/proxyCPULimit",
    "sidecar.istio.io/proxyMemoryLimit",
];
pub const LINKERD_AMOUNTS: SidecarAmounts = [
    "config.linkerd.io/proxy-cpu-request",
    "config.linkerd.io/proxy-memory-request",
    "config.linkerd.io/proxy-cpu-limit",
    "config.linkerd.io/proxy-memory-limit",
];
pub const VAULT_AMOUNTS: SidecarAmounts = [
    "vault.hashicorp.com/agent-requests-cpu",
    "vault.hashicorp.com/agent-requests-mem",
    "vault.hashicorp.com/agent-limits-cpu",
    "vault.hashicorp.com/agent-limits-mem",
];
pub const DAPR_AMOUNTS: SidecarAmounts = [
    "dapr.io/sidecar-cpu-request",
    "dapr.io/sidecar-memory-request",
    "dapr.io/sidecar-cpu-limit",
    "dapr.io/sidecar-memory-limit",
];

pub const SIDECAR_AMOUNTS: [SidecarAmounts; 4] = [ISTIO_AMOUNTS, LINKERD_AMOUNTS, VAULT_AMOUNTS, DAPR_AMOUNTS];

/// An owner that its objects name in a label.
pub struct LabelledOwner {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The label that holds its name, and another that must be there too, with this value if it is not empty.
    pub name_label: &'static str,
    pub beside: (&'static str, &'static str),
}

pub const LABELLED_OWNERS: [LabelledOwner; 2] = [
    // Its StatefulSets have no owner reference.
    LabelledOwner {
        api_version: "acid.zalan.do/v1",
        kind: "postgresql",
        name_label: "cluster-name",
        beside: ("application", "spilo"),
    },
    // The Revision and the Configuration between the two add nothing.
    LabelledOwner {
        api_version: "serving.knative.dev/v1",
        kind: "Service",
        name_label: "serving.knative.dev/service",
        beside: ("serving.knative.dev/revision", ""),
    },
];
