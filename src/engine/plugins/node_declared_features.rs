//! `NodeDeclaredFeatures`: kubelet abilities that the pod needs.

use crate::engine::context::Context;
use crate::engine::descriptor::{Descriptor, FilterScope, Filtering, PreFilter, Topic, reads_nothing_else};
use crate::engine::filter::Prepared;
use crate::engine::reason::{Capability, Reason};
use crate::model::{Feature, Kind, Text};

pub const PLUGIN: Descriptor = Descriptor {
    is_available: |features| features.has(Feature::DeclaredFeatures),
    filter: Some(Filtering {
        prepare,
        pre_filter: PreFilter::Required,
        scope: FilterScope::Node,
        topic: Topic::Feature,
        reads: reads_nothing_else,
        wakes_on: &[Kind::Node],
        phrases: &["required features"],
    }),
    ..Descriptor::BLANK
};

const FEATURES: Capability = Capability {
    scheduler_text: "node(s) didn't match Pod's required features",
    holder: "kubelet",
    plural: "kubelet features",
};

fn prepare<'a>(context: &Context<'a>) -> Prepared<'a> {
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
            reject(Reason::Lacks(&FEATURES, missing));
        }
    })
}
