//! Kueue's own installation.

use crate::addons::controller::Controller;
use crate::addons::queueing::System;
use crate::cluster::Cluster;
use crate::model::custom::queue_config::{QueueProgram, QueueSettings};
use crate::model::{Key, Text};

pub const SYSTEM: System = System { id: "kueue", name: "Kueue", places_pods: false };
pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

pub fn is_in_use(cluster: &Cluster) -> bool {
    !(cluster.objects().cluster_queues.is_empty() && cluster.objects().queued_workloads.is_empty())
}

pub fn controller(cluster: &Cluster) -> Option<Controller<'_>> {
    Controller::find(cluster, "kueue")
}

pub fn settings(cluster: &Cluster) -> Option<&QueueSettings> {
    let all = cluster.objects().queue_configs.iter().filter_map(|config| config.settings.as_ref());
    all.into_iter().find(|settings| settings.kind == QueueProgram::Kueue)
}

/// Its chart gives the Deployment and the ConfigMap one prefix.
pub fn config_key(cluster: &Cluster) -> Key {
    let beside =
        |key: Key| Some(key.sibling(&format!("{}manager-config", key.name.strip_suffix("controller-manager")?).into()));
    let found = controller(cluster).and_then(|own| beside(own.id().key));
    found.unwrap_or_else(|| Key::new(&Text::constant("kueue-system"), &Text::constant("kueue-manager-config")))
}
