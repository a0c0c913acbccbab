//! Where each kind lives in the API.

use k8s_openapi::api::{apps, autoscaling, batch, core, node, policy, resource, scheduling, storage};
use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, Resource};

use crate::model::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Api {
    /// Such as `apps/v1`.
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

trait Scope {
    const NAMESPACED: bool;
}

impl Scope for NamespaceResourceScope {
    const NAMESPACED: bool = true;
}

impl Scope for ClusterResourceScope {
    const NAMESPACED: bool = false;
}

const fn api<R: Resource<Scope: Scope>>() -> Api {
    Api { version: R::API_VERSION, kind: R::KIND, plural: R::URL_PATH_SEGMENT, namespaced: R::Scope::NAMESPACED }
}

const METRICS: &str = "metrics.k8s.io/v1beta1";

impl Api {
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Pod => api::<core::v1::Pod>(),
            Kind::Node => api::<core::v1::Node>(),
            Kind::Namespace => api::<core::v1::Namespace>(),
            Kind::Service => api::<core::v1::Service>(),
            Kind::ReplicationController => api::<core::v1::ReplicationController>(),
            Kind::Deployment => api::<apps::v1::Deployment>(),
            Kind::ReplicaSet => api::<apps::v1::ReplicaSet>(),
            Kind::StatefulSet => api::<apps::v1::StatefulSet>(),
            Kind::DaemonSet => api::<apps::v1::DaemonSet>(),
            Kind::Job => api::<batch::v1::Job>(),
            Kind::Hpa => api::<autoscaling::v2::HorizontalPodAutoscaler>(),
            Kind::Pvc => api::<core::v1::PersistentVolumeClaim>(),
            Kind::Pv => api::<core::v1::PersistentVolume>(),
            Kind::StorageClass => api::<storage::v1::StorageClass>(),
            Kind::CsiNode => api::<storage::v1::CSINode>(),
            Kind::CsiDriver => api::<storage::v1::CSIDriver>(),
            Kind::StorageCapacity => api::<storage::v1::CSIStorageCapacity>(),
            Kind::Attachment => api::<storage::v1::VolumeAttachment>(),
            Kind::Pdb => api::<policy::v1::PodDisruptionBudget>(),
            Kind::Quota => api::<core::v1::ResourceQuota>(),
            Kind::LimitRange => api::<core::v1::LimitRange>(),
            Kind::PriorityClass => api::<scheduling::v1::PriorityClass>(),
            Kind::RuntimeClass => api::<node::v1::RuntimeClass>(),
            Kind::DeviceClass => api::<resource::v1::DeviceClass>(),
            Kind::ResourceClaim => api::<resource::v1::ResourceClaim>(),
            Kind::ResourceClaimTemplate => api::<resource::v1::ResourceClaimTemplate>(),
            Kind::ResourceSlice => api::<resource::v1::ResourceSlice>(),
            Kind::Event => api::<core::v1::Event>(),
            Kind::NodeMetrics => Self { version: METRICS, kind: "NodeMetrics", plural: "nodes", namespaced: false },
            Kind::PodMetrics => Self { version: METRICS, kind: "PodMetrics", plural: "pods", namespaced: true },
        }
    }

    /// The kind that an object's `apiVersion` and `kind` name. The group matters: Knative has a Service, Volcano a Job.
    pub fn recognize(api_version: Option<&str>, name: &str) -> Option<Kind> {
        let group = |version: &str| version.rsplit_once('/').map_or("", |(group, _)| group).to_owned();
        let kind = *Kind::ALL.iter().find(|kind| Self::of(**kind).kind == name)?;
        let in_group = |version: &str| {
            version == Self::of(kind).version
                || group(version) == group(Self::of(kind).version)
                || (kind == Kind::Event && group(version) == "events.k8s.io")
        };
        api_version.is_none_or(in_group).then_some(kind)
    }

    /// As kubectl and RBAC rules name it, unambiguously.
    pub fn resource_name(self) -> String {
        if self.version == METRICS { format!("{}.metrics.k8s.io", self.plural) } else { self.plural.to_owned() }
    }
}
