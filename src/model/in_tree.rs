//! The disk types from before CSI, and how they read under the drivers that have taken them over.

use std::borrow::Cow;

use super::affinity::{NodeSelector, NodeTerm};
use super::annotations::MIGRATED_PLUGINS_ANNOTATION;
use super::labels::{BETA_ZONE_LABEL, Labels, Operator, REGION_LABEL, Requirement, ZONE_LABEL};
use super::storage::{CsiNode, Disk, Disks, PersistentVolume};
use super::text::Text;

const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";

pub struct InTree {
    pub plugin: &'static str,
    pub driver: &'static str,
    /// The label by which the driver names a node's zone, if volumes are rewritten to ask for that.
    zone_label: Option<&'static str>,
    disk: fn(&Disks) -> Option<&Disk>,
}

impl InTree {
    pub const EBS: Self = Self {
        plugin: "kubernetes.io/aws-ebs",
        driver: "ebs.csi.aws.com",
        zone_label: Some("topology.ebs.csi.aws.com/zone"),
        disk: |disks| disks.aws_elastic_block_store.as_deref(),
    };
    pub const GCE: Self = Self {
        plugin: "kubernetes.io/gce-pd",
        driver: "pd.csi.storage.gke.io",
        zone_label: Some("topology.gke.io/zone"),
        disk: |disks| disks.gce_persistent_disk.as_deref(),
    };
    pub const AZURE: Self = Self {
        plugin: "kubernetes.io/azure-disk",
        driver: "disk.csi.azure.com",
        zone_label: None,
        disk: |disks| disks.azure_disk.as_deref(),
    };
    const CINDER: Self = Self {
        plugin: "kubernetes.io/cinder",
        driver: "cinder.csi.openstack.org",
        zone_label: Some("topology.cinder.csi.openstack.org/zone"),
        disk: |disks| disks.cinder.as_deref(),
    };
    pub const PORTWORX: Self = Self {
        plugin: "kubernetes.io/portworx-volume",
        driver: "pxd.portworx.com",
        zone_label: None,
        disk: |disks| disks.portworx_volume.as_deref(),
    };
    const ALL: &[Self] = &[Self::EBS, Self::GCE, Self::AZURE, Self::CINDER, Self::PORTWORX];

    pub fn named(plugin: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|own| own.plugin == plugin)
    }

    pub fn of(disks: &Disks) -> Option<(&'static Self, &Disk)> {
        Self::ALL.iter().find_map(|own| Some((own, (own.disk)(disks)?)))
    }

    /// The driver that does a StorageClass's work, whatever provisioner it names.
    pub fn driver_behind(provisioner: &str) -> &str {
        match provisioner {
            "kubernetes.io/azure-file" => "file.csi.azure.com",
            "kubernetes.io/vsphere-volume" => "csi.vsphere.vmware.com",
            _ => Self::named(provisioner).map_or(provisioner, |own| own.driver),
        }
    }

    /// Whether the node's kubelet says that it hands these disks to the driver.
    pub fn is_migrated_on(&self, node: &CsiNode) -> bool {
        let plugins = node.metadata.annotation(MIGRATED_PLUGINS_ANNOTATION);
        plugins.is_some_and(|list| list.split(',').any(|plugin| plugin == self.plugin))
    }

    /// The driver's name for a disk. `zones` is its volume's zone label.
    pub fn handle<'a>(&self, id: &'a str, zones: Option<&Text>) -> Cow<'a, str> {
        if self.plugin == Self::GCE.plugin {
            let place = match zones.map(|zones| (zones, zones.split_once("__"))) {
                Some((_, Some((first, _)))) => format!("regions/{}", first.rsplit_once('-').unwrap_or_default().0),
                Some((zone, None)) => format!("zones/{zone}"),
                None => "zones/UNSPECIFIED".to_owned(),
            };
            return format!("projects/UNSPECIFIED/{place}/disks/{id}").into();
        }
        id.strip_prefix("aws://").and_then(|path| path.rsplit('/').next()).unwrap_or(id).into()
    }
}

impl PersistentVolume {
    pub fn zone_label(&self) -> Option<&Text> {
        self.metadata.labels.get(ZONE_LABEL).or_else(|| self.metadata.labels.get(BETA_ZONE_LABEL))
    }

    /// The CSI driver that serves it.
    pub fn driver(&self) -> Option<&str> {
        self.spec.csi.as_ref().map(|csi| csi.driver.as_str()).or_else(|| Some(InTree::of(&self.spec.disks)?.0.driver))
    }

    /// For an in-tree disk: its type, and the node affinity that holds on nodes which have migrated.
    pub fn migrated_affinity(&self) -> Option<(&'static InTree, NodeSelector)> {
        let (kind, _) = InTree::of(&self.spec.disks)?;
        let drivers_key = Text::constant(kind.zone_label?);
        let mut selector = self.spec.node_affinity.required.clone().unwrap_or_default();
        let has = |key: &&str| selector.expressions().any(|own| own.key == *key);
        let in_affinity = [ZONE_LABEL, BETA_ZONE_LABEL].into_iter().find(has);
        let labels: &Labels = &self.metadata.labels;
        let zone_key = in_affinity.or_else(|| [ZONE_LABEL, BETA_ZONE_LABEL].into_iter().find(|key| labels.has(key)))?;
        for rule in selector.terms.iter_mut().flat_map(|term| &mut term.match_expressions) {
            if rule.key == zone_key {
                rule.key = drivers_key.clone();
            } else if rule.key == BETA_REGION_LABEL && zone_key == BETA_ZONE_LABEL {
                rule.key = Text::constant(REGION_LABEL);
            }
        }
        if let (None, Some(zones)) = (in_affinity, labels.get(zone_key)) {
            let values = zones.split("__").map(|zone| zone.trim().into()).collect();
            let rule = Requirement { key: drivers_key, operator: Operator::In, values };
            if selector.terms.is_empty() {
                selector.terms.push(NodeTerm::default());
            }
            selector.terms.iter_mut().for_each(|term| term.match_expressions.push(rule.clone()));
        }
        Some((kind, selector))
    }
}
