//! What the storage controllers last said about a claim.

use crate::cluster::Cluster;
use crate::model::{Kind, Pvc, Text};

pub fn last_failure(cluster: &Cluster, claim: &Pvc) -> Option<Text> {
    let event = cluster.last_event(Kind::Pvc, &claim.metadata.key(), claim.metadata.uid, |event| {
        matches!(event.reason.as_str(), "ProvisioningFailed" | "VolumeMismatch")
    })?;
    Some(event.message.clone())
}
