//! `NodeDeclaredFeatures`: kubelet abilities that the pod needs.

use super::Prepared;
use crate::engine::cycle::Context;
use crate::engine::reason::Reason;
use crate::model::{Feature, Text};

pub fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
    let spec = &context.pod.spec;
    let restarts_all = spec
        .all_containers()
        .flat_map(|container| &container.restart_policy_rules)
        .any(|rule| rule.action == "RestartAllContainers");
    let bind_mounts = spec
        .all_containers()
        .flat_map(|container| &container.volume_mounts)
        .any(|mount| !mount.bind_mount_options.is_empty());
    let needs = [
        ("RestartAllContainersOnContainerExits", restarts_all),
        ("UserNamespacesHostNetworkSupport", spec.host_network && spec.host_users == Some(false)),
        ("VolumeBindMountOptions", bind_mounts && context.features.has(Feature::BindMountOptions)),
    ];
    let needed: Vec<Text> =
        needs.into_iter().filter(|(_, needed)| *needed).map(|(name, _)| Text::constant(name)).collect();
    if needed.is_empty() {
        return Prepared::Skip;
    }
    Prepared::check(move |node, reject| {
        let missing: Vec<_> =
            needed.iter().filter(|name| !node.node.status.declared_features.contains(name)).cloned().collect();
        if !missing.is_empty() {
            reject(Reason::FeaturesMissing(missing));
        }
    })
}
