//! The clouds that Karpenter runs on, and the labels that each gives its instance types.

use crate::model::{
    ARCH_LABEL, BETA_REGION_LABEL, BETA_ZONE_LABEL, INSTANCE_TYPE_LABEL, NodePool, OS_LABEL, REGION_LABEL, Text,
    ZONE_LABEL,
};

pub const POOL_LABEL: &str = "karpenter.sh/nodepool";
pub const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
pub const REGISTERED_LABEL: &str = "karpenter.sh/registered";
pub const INITIALIZED_LABEL: &str = "karpenter.sh/initialized";

const WELL_KNOWN: [&str; 8] = [
    ARCH_LABEL,
    OS_LABEL,
    ZONE_LABEL,
    REGION_LABEL,
    INSTANCE_TYPE_LABEL,
    "node.kubernetes.io/windows-build",
    POOL_LABEL,
    CAPACITY_TYPE_LABEL,
];

/// Other names for well-known labels.
pub const ALIASES: [(&str, &str); 7] = [
    ("beta.kubernetes.io/arch", ARCH_LABEL),
    ("beta.kubernetes.io/os", OS_LABEL),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL),
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
    ("topology.ebs.csi.aws.com/zone", ZONE_LABEL),
    ("topology.disk.csi.azure.com/zone", ZONE_LABEL),
];

#[derive(PartialEq, Eq)]
pub struct Provider {
    pub name: &'static str,
    /// That of its node class.
    pub group: &'static str,
    /// Of the labels that describe an instance type.
    pub prefix: &'static str,
    /// The starts of its other well-known labels.
    others: &'static [&'static str],
    /// Labels that no pod may select.
    restricted: &'static [&'static str],
    /// The pools that it keeps as they are.
    pub built_in: &'static [&'static str],
}

pub const AWS: Provider = Provider {
    name: "Karpenter",
    group: "karpenter.k8s.aws",
    prefix: "karpenter.k8s.aws/instance-",
    others: &["karpenter.k8s.aws/capacity-reservation-", "topology.k8s.aws/zone-id"],
    restricted: &[],
    built_in: &[],
};

pub const EKS_AUTO_MODE: Provider = Provider {
    name: "EKS Auto Mode",
    group: "eks.amazonaws.com",
    prefix: "eks.amazonaws.com/instance-",
    others: &["eks.amazonaws.com/compute-type", "eks.amazonaws.com/capacity-reservation-", "topology.k8s.aws/zone-id"],
    restricted: &[],
    built_in: &["general-purpose", "system"],
};

pub const AZURE: Provider = Provider {
    name: "AKS node auto-provisioning",
    group: "karpenter.azure.com",
    prefix: "karpenter.azure.com/sku-",
    others: &[
        "kubernetes.azure.com/cluster",
        "kubernetes.azure.com/mode",
        "kubernetes.azure.com/priority",
        "kubernetes.azure.com/scalesetpriority",
        "kubernetes.azure.com/os-sku",
        "kubernetes.azure.com/sku-",
        "kubernetes.azure.com/fips_enabled",
    ],
    restricted: &["agentpool", "kubernetes.azure.com/agentpool"],
    built_in: &[],
};

pub const PROVIDERS: [&Provider; 3] = [&AWS, &EKS_AUTO_MODE, &AZURE];

impl Provider {
    pub fn of(pool: &NodePool) -> Option<&'static Self> {
        PROVIDERS.into_iter().find(|provider| pool.template().node_class_ref.group == provider.group)
    }

    pub fn label(&self, name: &str) -> Text {
        format!("{}{name}", self.prefix).into()
    }

    fn sets(&self, key: &str) -> bool {
        key.starts_with(self.prefix) || self.others.iter().any(|start| key.starts_with(start))
    }
}

/// The labels that a new node has whether its pool names them or not.
pub struct WellKnown<'a> {
    /// For a cloud that isn't known, any may be the one that it takes after.
    pub provider: Option<&'static Provider>,
    pub group: &'a str,
    pub listed: &'a [Text],
}

impl WellKnown<'_> {
    pub fn has(&self, key: &str) -> bool {
        let of_cloud = match self.provider {
            Some(provider) => provider.sets(key),
            None => PROVIDERS.iter().any(|provider| provider.sets(key)) || is_under(key, self.group),
        };
        WELL_KNOWN.contains(&key) || of_cloud || self.listed.iter().any(|listed| listed == key)
    }

    /// Whether selecting it has a pod ignored.
    pub fn restricts(&self, key: &str) -> bool {
        let of_cloud = self.provider.is_some_and(|provider| {
            provider.restricted.contains(&key) || (*provider != EKS_AUTO_MODE && is_under(key, provider.group))
        });
        (is_under(key, "karpenter.sh") || of_cloud) && !self.has(key)
    }
}

pub fn is_under(key: &str, domain: &str) -> bool {
    let start = key.split_once('/').and_then(|(own, _)| own.strip_suffix(domain));
    !domain.is_empty() && start.is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

pub fn canonical(key: &Text) -> Text {
    ALIASES.iter().find(|(alias, _)| key == alias).map_or_else(|| key.clone(), |(_, key)| Text::constant(key))
}
