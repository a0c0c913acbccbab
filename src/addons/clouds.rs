//! The clouds' own commands that add nodes to a pool, or raise its maximum.

use itertools::Itertools;

use super::addon::Growth;
use crate::cluster::Cluster;
use crate::model::{Node, REGION_LABEL, Text};

const CLUSTER: &str = "<CLUSTER>";
pub const EKS_POOL_LABEL: &str = "eks.amazonaws.com/nodegroup";
pub const EKSCTL_POOL_LABEL: &str = "alpha.eksctl.io/nodegroup-name";
const EKSCTL_CLUSTER_LABEL: &str = "alpha.eksctl.io/cluster-name";
const GKE_POOL_LABEL: &str = "cloud.google.com/gke-nodepool";
const AKS_POOL_LABEL: &str = "kubernetes.azure.com/agentpool";

struct Pool<'a> {
    name: &'a str,
    like: &'a Node,
    /// How many nodes it has in each of its zones.
    zones: Vec<usize>,
    more: usize,
    needs_zone: bool,
}

type Resize = fn(&Pool<'_>) -> Vec<String>;

/// The label that names a pool, and the command for it.
const CLOUDS: [(&str, Resize); 4] =
    [(EKSCTL_POOL_LABEL, eksctl), (EKS_POOL_LABEL, aws), (GKE_POOL_LABEL, gcloud), (AKS_POOL_LABEL, az)];

/// For `more` nodes like this one. They must be in one zone if `needs_zone`.
pub fn growth(cluster: &Cluster, like: &Node, more: usize, needs_zone: bool) -> Option<Growth> {
    let label = |key: &str| like.labels().get(key);
    let (key, name, command) = CLOUDS.iter().find_map(|(key, command)| Some((key, label(key)?, command)))?;
    let nodes = cluster.objects().nodes.iter().filter(|node| node.labels().get(key) == Some(name));
    let pool =
        Pool { name, like, zones: nodes.counts_by(|node| node.zone()).into_values().collect(), more, needs_zone };
    let spans_zones = needs_zone && pool.zones.len() > 1;
    let zones = if spans_zones { " It spans zones, so it grows in each to be sure of the right one." } else { "" };
    Some(Growth {
        command: command(&pool),
        note: format!("If an autoscaler sizes the pool, raise its maximum instead.{zones}"),
    })
}

/// For an autoscaled group, of which `like` is a node.
pub fn maximum(group: &str, like: &Node, min: usize, max: i64) -> Option<Growth> {
    let label = |key: &str| like.labels().get(key).map(Text::as_str);
    let region = ("--region", label(REGION_LABEL).unwrap_or("<REGION>"));
    let (min, max) = (&min.to_string(), &max.to_string());
    let mut note = "If Terraform or the like defines the group, change it there too.".to_owned();
    let command = if let Some(name) = label(EKS_POOL_LABEL) {
        let cluster = ("--cluster-name", label(EKSCTL_CLUSTER_LABEL).unwrap_or(CLUSTER));
        let options = [cluster, region, ("--nodegroup-name", name), ("--scaling-config", &format!("maxSize={max}"))];
        words("aws eks update-nodegroup-config", &options)
    } else if let Some(name) = label(GKE_POOL_LABEL) {
        note += " The maximum holds for each of the pool's zones.";
        let place = [("--cluster", CLUSTER), ("--project", project(like)), ("--location", "<LOCATION>")];
        let options = [&place[..], &[("--min-nodes", min), ("--max-nodes", max)]].concat();
        [
            words("gcloud container node-pools update", &[]),
            vec![name.to_owned()],
            words("--enable-autoscaling", &options),
        ]
        .concat()
    } else if let Some(name) = label(AKS_POOL_LABEL) {
        let place = [("--resource-group", "<RESOURCE-GROUP>"), ("--cluster-name", CLUSTER), ("--name", name)];
        let options = [&place[..], &[("--min-count", min), ("--max-count", max)]].concat();
        words("az aks nodepool update --update-cluster-autoscaler", &options)
    } else if like.spec.provider_id.starts_with("aws:") {
        words(
            "aws autoscaling update-auto-scaling-group",
            &[region, ("--auto-scaling-group-name", group), ("--max-size", max)],
        )
    } else {
        return None;
    };
    Some(Growth { command, note })
}

fn project(node: &Node) -> &str {
    node.spec.provider_id.strip_prefix("gce://").and_then(|path| path.split('/').next()).unwrap_or("<PROJECT>")
}

impl Pool<'_> {
    fn size(&self) -> usize {
        self.zones.iter().sum::<usize>() + self.more * if self.needs_zone { self.zones.len() } else { 1 }
    }

    fn label<'s>(&'s self, key: &str, placeholder: &'s str) -> &'s str {
        self.like.labels().get(key).map_or(placeholder, Text::as_str)
    }
}

fn words(start: &str, options: &[(&str, &str)]) -> Vec<String> {
    start.split(' ').chain(options.iter().flat_map(|(name, value)| [*name, *value])).map(str::to_owned).collect()
}

fn eksctl(pool: &Pool<'_>) -> Vec<String> {
    let options = [
        ("--cluster", pool.label(EKSCTL_CLUSTER_LABEL, CLUSTER)),
        ("--region", pool.label(REGION_LABEL, "<REGION>")),
        ("--name", pool.name),
        ("--nodes", &pool.size().to_string()),
    ];
    words("eksctl scale nodegroup", &options)
}

fn aws(pool: &Pool<'_>) -> Vec<String> {
    let options = [
        ("--cluster-name", CLUSTER),
        ("--region", pool.label(REGION_LABEL, "<REGION>")),
        ("--nodegroup-name", pool.name),
        ("--scaling-config", &format!("desiredSize={}", pool.size())),
    ];
    words("aws eks update-nodegroup-config", &options)
}

/// Its size is that of each of its zones.
fn gcloud(pool: &Pool<'_>) -> Vec<String> {
    let options = [
        ("--project", project(pool.like)),
        ("--location", "<LOCATION>"),
        ("--node-pool", pool.name),
        ("--num-nodes", &pool.size().div_ceil(pool.zones.len().max(1)).to_string()),
    ];
    words(&format!("gcloud container clusters resize {CLUSTER}"), &options)
}

fn az(pool: &Pool<'_>) -> Vec<String> {
    let options = [
        ("--resource-group", "<RESOURCE-GROUP>"),
        ("--cluster-name", CLUSTER),
        ("--name", pool.name),
        ("--node-count", &pool.size().to_string()),
    ];
    words("az aks nodepool scale", &options)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::cluster::Change;
    use crate::model::{Features, Meta, Object, Version, ZONE_LABEL};

    /// For 3 more nodes in a pool that has one in each of two zones.
    fn command(label: &str, needs_zone: bool) -> Option<String> {
        let node = |zone: &str| {
            let labels = [(label, "web"), (ZONE_LABEL, zone), (REGION_LABEL, "north")]
                .map(|(key, value)| (key.into(), value.into()));
            Node {
                metadata: Meta { name: zone.into(), labels: labels.into_iter().collect(), ..Meta::default() },
                ..Node::default()
            }
        };
        let mut cluster = Cluster::new(Features::new(Version::new(1, 34, 0), &[]));
        for zone in ["a", "b"] {
            cluster.apply(Change::Put(Object::Node(Arc::new(node(zone)))));
        }
        growth(&cluster, &node("a"), 3, needs_zone).map(|growth| growth.command.join(" "))
    }

    #[test]
    fn each_cloud_gets_the_size_as_it_counts_it() {
        let aws = "aws eks update-nodegroup-config --cluster-name <CLUSTER> --region north --nodegroup-name web --scaling-config";
        assert_eq!(command("eks.amazonaws.com/nodegroup", false), Some(format!("{aws} desiredSize=5")));
        assert_eq!(command("eks.amazonaws.com/nodegroup", true), Some(format!("{aws} desiredSize=8")));
        assert!(command("cloud.google.com/gke-nodepool", true).unwrap().ends_with("--node-pool web --num-nodes 4"));
        assert!(command("kubernetes.azure.com/agentpool", false).unwrap().ends_with("--name web --node-count 5"));
        assert_eq!(command("pool", false), None);
    }
}
