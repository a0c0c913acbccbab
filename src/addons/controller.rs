//! An add-on's own Deployment, where it runs in the cluster.

use crate::cluster::Cluster;
use crate::model::custom::settings::runs;
use crate::model::{Text, Version, Workload, WorkloadId, WorkloadKind};

#[derive(Clone, Copy)]
pub struct Controller<'a> {
    cluster: &'a Cluster,
    deployment: &'a Workload,
}

impl<'a> Controller<'a> {
    /// Of several, one that runs.
    pub fn find(cluster: &'a Cluster, program: &str) -> Option<Self> {
        let deployments = cluster.objects().deployments.iter().filter(|deployment| runs(deployment, program));
        deployments.map(|deployment| Self { cluster, deployment }).min_by_key(|own| own.is_down())
    }

    pub fn id(self) -> WorkloadId {
        WorkloadId::new(WorkloadKind::Deployment, self.deployment.metadata.key())
    }

    /// False where its pods may merely be out of sight.
    pub fn is_down(self) -> bool {
        !self.cluster.coverage.lacks_pods() && !self.cluster.pods_of(&self.id()).any(|pod| pod.ready)
    }

    pub fn values(self, flag: &str) -> impl Iterator<Item = &'a Text> {
        self.deployment.settings.iter().filter(move |setting| setting.flag == flag).map(|setting| &setting.value)
    }

    pub fn value(self, flag: &str) -> Option<&'a Text> {
        self.values(flag).last()
    }

    pub fn version(self) -> Option<Version> {
        let template = &self.deployment.spec.template;
        let images = template.spec.containers.iter().filter_map(|container| container.image.split('@').next());
        let tags = images.filter_map(|image| Some(image.rsplit_once(':')?.1));
        let labels = [&template.metadata.labels, &self.deployment.metadata.labels];
        let labelled = labels.into_iter().filter_map(|labels| labels.get("app.kubernetes.io/version"));
        labelled.map(Text::as_str).chain(tags).find_map(|text| text.parse().ok())
    }
}
