//! The kinds that unpend reads, and a table for each.

use std::sync::Arc;

use imbl::OrdMap;

use super::devices::{DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice};
use super::event::Event;
use super::meta::{Key, Meta};
use super::metrics::{NodeMetrics, PodMetrics};
use super::node::Node;
use super::pod::Pod;
use super::policy::{LimitRange, Namespace, Pdb, PriorityClass, Quota, RuntimeClass, Selecting};
use super::storage::{Attachment, CsiDriver, CsiNode, PersistentVolume, Pvc, StorageCapacity, StorageClass};
use super::text::Text;
use super::workload::{Hpa, Workload};

/// The objects of one kind, by key. A clone shares all that neither side changes.
#[derive(Debug, PartialEq)]
pub struct ObjectTable<T>(OrdMap<Key, Arc<T>>);

impl<T> ObjectTable<T> {
    pub fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.0.get(key)
    }

    /// For a cluster-wide kind.
    pub fn named(&self, name: &Text) -> Option<&Arc<T>> {
        self.0.get(&Key::global(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.0.values()
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a Arc<T>> {
        let from = Key::new(namespace, &Text::default());
        self.0.range(from..).take_while(move |(key, _)| key.namespace == *namespace).map(|(_, object)| object)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Clone for ObjectTable<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for ObjectTable<T> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

/// Each row is `Kind table: Type`. Pods are added apart, since they alone are not kept in the shape of the API.
macro_rules! declare_kinds {
    ($($kind:ident $table:ident: $type:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { Pod, $($kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[Self::Pod, $(Self::$kind,)*];
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { Pod(Arc<Pod>), $($kind(Arc<$type>),)* }

        impl Object {
            pub fn kind(&self) -> Kind {
                match self { Self::Pod(_) => Kind::Pod, $(Self::$kind(_) => Kind::$kind,)* }
            }

            pub fn key(&self) -> Key {
                match self { Self::Pod(pod) => pod.key.clone(), $(Self::$kind(object) => object.metadata.key(),)* }
            }

            /// `None` for a pod.
            pub fn metadata(&self) -> Option<&Meta> {
                match self { Self::Pod(_) => None, $(Self::$kind(object) => Some(&object.metadata),)* }
            }

            /// `None` for a pod.
            pub fn metadata_mut(&mut self) -> Option<&mut Meta> {
                match self { Self::Pod(_) => None, $(Self::$kind(object) => Some(&mut Arc::make_mut(object).metadata),)* }
            }

            /// Reads an object in the API's own shape. `pod` is called in place of that for a pod.
            pub fn deserialize<'de, D: serde::Deserializer<'de>>(
                kind: Kind,
                deserializer: D,
                pod: impl FnOnce(D) -> Result<Pod, D::Error>,
            ) -> Result<Self, D::Error> {
                match kind {
                    Kind::Pod => pod(deserializer).map(|pod| Self::Pod(Arc::new(pod))),
                    $(Kind::$kind => serde::Deserialize::deserialize(deserializer).map(Self::$kind),)*
                }
            }

            /// The reverse of [`Self::deserialize`].
            pub fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
                pod: impl FnOnce(&Pod, S) -> Result<S::Ok, S::Error>,
            ) -> Result<S::Ok, S::Error> {
                match self {
                    Self::Pod(object) => pod(object, serializer),
                    $(Self::$kind(object) => serde::Serialize::serialize(object, serializer),)*
                }
            }
        }

        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Objects { pub pods: ObjectTable<Pod>, $(pub $table: ObjectTable<$type>,)* }

        impl Objects {
            /// Returns the object that it replaces.
            pub fn insert(&mut self, object: Object) -> Option<Object> {
                let key = object.key();
                match object {
                    Object::Pod(pod) => self.pods.0.insert(key, pod).map(Object::Pod),
                    $(Object::$kind(object) => self.$table.0.insert(key, object).map(Object::$kind),)*
                }
            }

            pub fn remove(&mut self, kind: Kind, key: &Key) -> Option<Object> {
                match kind {
                    Kind::Pod => self.pods.0.remove(key).map(Object::Pod),
                    $(Kind::$kind => self.$table.0.remove(key).map(Object::$kind),)*
                }
            }

            pub fn get(&self, kind: Kind, key: &Key) -> Option<Object> {
                match kind {
                    Kind::Pod => self.pods.get(key).cloned().map(Object::Pod),
                    $(Kind::$kind => self.$table.get(key).cloned().map(Object::$kind),)*
                }
            }

            pub fn of_kind(&self, kind: Kind) -> Box<dyn Iterator<Item = Object> + '_> {
                match kind {
                    Kind::Pod => Box::new(self.pods.iter().cloned().map(Object::Pod)),
                    $(Kind::$kind => Box::new(self.$table.iter().cloned().map(Object::$kind)),)*
                }
            }
        }
    };
}

declare_kinds! {
    Node nodes: Node,
    Namespace namespaces: Namespace,
    Service services: Selecting,
    ReplicationController replication_controllers: Selecting,
    Deployment deployments: Workload,
    ReplicaSet replica_sets: Workload,
    StatefulSet stateful_sets: Workload,
    DaemonSet daemon_sets: Workload,
    Job jobs: Workload,
    Hpa hpas: Hpa,
    Pvc pvcs: Pvc,
    Pv pvs: PersistentVolume,
    StorageClass storage_classes: StorageClass,
    CsiNode csi_nodes: CsiNode,
    CsiDriver csi_drivers: CsiDriver,
    StorageCapacity storage_capacities: StorageCapacity,
    Attachment attachments: Attachment,
    Pdb pdbs: Pdb,
    Quota quotas: Quota,
    LimitRange limit_ranges: LimitRange,
    PriorityClass priority_classes: PriorityClass,
    RuntimeClass runtime_classes: RuntimeClass,
    DeviceClass device_classes: DeviceClass,
    ResourceClaim resource_claims: ResourceClaim,
    ResourceClaimTemplate resource_claim_templates: ResourceClaimTemplate,
    ResourceSlice resource_slices: ResourceSlice,
    Event events: Event,
    NodeMetrics node_metrics: NodeMetrics,
    PodMetrics pod_metrics: PodMetrics,
}

impl Objects {
    /// The tables of controllers, by the kind's name in the API.
    pub fn workload_tables(&self) -> [(&'static str, &ObjectTable<Workload>); 5] {
        [
            ("Deployment", &self.deployments),
            ("ReplicaSet", &self.replica_sets),
            ("StatefulSet", &self.stateful_sets),
            ("DaemonSet", &self.daemon_sets),
            ("Job", &self.jobs),
        ]
    }
}
