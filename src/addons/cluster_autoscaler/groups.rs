//! The node groups of the status, joined to their nodes. It names none, so they are joined by how clouds name both.

use std::sync::Arc;

use itertools::Itertools;

use crate::addons::clouds::{EKS_POOL_LABEL, EKSCTL_POOL_LABEL};
use crate::addons::controller::Controller;
use crate::cluster::{Cluster, NodeInfo};
use crate::model::custom::settings::CLUSTER_AUTOSCALER;
use crate::model::{AutoscalerStatus, Key, Node, NodeGroup, StatusReport, Text};

pub struct Group<'a> {
    pub status: &'a NodeGroup,
    pub nodes: Vec<&'a Arc<NodeInfo>>,
}

/// Where the status is, by the autoscaler's flags.
pub fn status_key(cluster: &Cluster) -> Key {
    let Key { namespace, name } = AutoscalerStatus::default_key();
    let controller = Controller::find(cluster, CLUSTER_AUTOSCALER);
    let is_name = |value: &&Text| !value.is_empty() && !value.contains("$(");
    let flag = |flag| controller.and_then(|own| own.value(flag)).filter(is_name).cloned();
    Key { namespace: flag("namespace").unwrap_or(namespace), name: flag("status-config-map-name").unwrap_or(name) }
}

/// Of several in a dump, the one that was written last.
pub fn status(cluster: &Cluster) -> Option<(&Arc<AutoscalerStatus>, &StatusReport)> {
    let all = cluster.objects().autoscaler_statuses.iter().filter_map(|own| Some((own, own.report.as_ref()?)));
    all.max_by_key(|(_, report)| report.timestamp)
}

pub fn groups<'a>(cluster: &'a Cluster, report: &'a StatusReport) -> Vec<Group<'a>> {
    let mut members =
        cluster.nodes().iter().filter_map(|info| Some((group_of(report, &info.node)?, info))).into_group_map();
    let group = |(position, status)| Group { status, nodes: members.remove(&position).unwrap_or_default() };
    report.node_groups.iter().enumerate().map(group).collect()
}

/// Without the address that some clouds put before it.
pub fn short_name(group: &NodeGroup) -> &str {
    group.name.rsplit('/').next().unwrap_or_default()
}

pub fn group_of(report: &StatusReport, node: &Node) -> Option<usize> {
    let names = || report.node_groups.iter().map(short_name).enumerate();
    // On GKE and AKS, and under Cluster API, a node is named after its group.
    let is_named_after =
        |group: &str| node.name().starts_with(group.strip_suffix("grp").unwrap_or(group)) && !group.is_empty();
    let by_name = names().filter(|(_, group)| is_named_after(group)).max_by_key(|(_, group)| group.len());

    let pool = node.providers_pool();
    let is_of_pool = |group: &str| {
        let follows = |label, lead: &str| {
            let rest = node.labels().get(label).and_then(|pool| group.split_once(lead)?.1.strip_prefix(pool.as_str()));
            rest.is_some_and(|rest| rest.starts_with('-'))
        };
        follows(EKS_POOL_LABEL, "eks-")
            || follows(EKSCTL_POOL_LABEL, "-nodegroup-")
            || pool.as_deref() == group.split('.').next()
    };
    // Group `eks-web-a-ID` starts like that of pool `web` too, and has more parts.
    let by_label = || names().filter(|(_, group)| is_of_pool(group)).min_by_key(|(_, group)| group.split('-').count());
    by_name.or_else(by_label).map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Meta;

    #[test]
    fn nodes_join_their_groups_on_each_cloud() {
        let groups = [
            "eks-web-a-4ec5a1f2-77",
            "eks-web-4ec5a1f2-77",
            "eksctl-shop-nodegroup-spot-NodeGroup-1X",
            "aks-web-123-vmss",
            "https://cloud/zones/b/instanceGroups/gke-shop-web-1f-grp",
            "nodes.shop.example",
        ];
        let node_groups = groups.map(|name| NodeGroup { name: name.into(), ..NodeGroup::default() }).into();
        let report = StatusReport { node_groups, ..StatusReport::default() };
        let group = |name: &str, key: &str, pool: &str| {
            let labels = [(key.into(), pool.into())].into_iter().collect();
            group_of(
                &report,
                &Node { metadata: Meta { name: name.into(), labels, ..Meta::default() }, ..Node::default() },
            )
        };
        assert_eq!(group("ip-1", EKS_POOL_LABEL, "web-a"), Some(0));
        assert_eq!(group("ip-1", EKS_POOL_LABEL, "web"), Some(1));
        assert_eq!(group("ip-1", EKSCTL_POOL_LABEL, "spot"), Some(2));
        assert_eq!(group("aks-web-123-vmss00000a", "agentpool", "web"), Some(3));
        assert_eq!(group("gke-shop-web-1f-x9z2", "cloud.google.com/gke-nodepool", "web"), Some(4));
        assert_eq!(group("i-0abc", "kops.k8s.io/instancegroup", "nodes"), Some(5));
        assert_eq!(group("ip-1", EKS_POOL_LABEL, "system"), None);
    }
}
