//! Naming a workload.

use std::fmt;

use super::meta::{Key, Owner, Reference};
use super::text::Text;
use super::workload_kind::{ControllerType, WorkloadKind};

/// Names a controller of any kind, or a pod that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkloadId {
    pub key: Key,
    pub kind: WorkloadKind,
}

impl WorkloadId {
    pub fn new(kind: WorkloadKind, key: Key) -> Self {
        Self { key, kind }
    }

    pub fn pod(key: &Key) -> Self {
        Self::new(WorkloadKind::Pod, key.clone())
    }

    /// The owner of an object in this namespace.
    pub fn of_owner(namespace: &Text, owner: &Owner) -> Self {
        Self::new(WorkloadKind::of_owner(&owner.api_version, &owner.kind), Key::new(namespace, &owner.name))
    }

    /// A reference by which an object names this as its controller.
    pub fn as_owner(&self) -> Owner {
        // Only the group is ever read back, and the scheduler knows each built-in controller by its `v1`.
        let group = self.kind.group();
        let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1").into() };
        Owner {
            api_version,
            kind: self.kind.name().into(),
            name: self.key.name.clone(),
            controller: true,
            ..Owner::default()
        }
    }

    pub fn is_pod(&self) -> bool {
        self.kind == WorkloadKind::Pod
    }

    pub fn controller_type(&self) -> ControllerType {
        self.kind.controller_type()
    }

    /// Such as `deploy/web`, as kubectl takes it.
    pub fn local_name(&self) -> String {
        format!("{}/{}", self.kind.short_name(), self.key.name)
    }

    /// Among several that a name could mean, lower is likelier. As for kubectl, `job` is the built-in kind before it is
    /// a namesake. A CronJob has no pods of its own, so a bare name is hardly ever meant for one.
    pub fn unlikeliness(&self) -> impl Ord + use<> {
        (self.kind == WorkloadKind::CronJob, self.kind.is_namesake())
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.key.namespace, self.local_name())
    }
}

impl Reference {
    pub fn as_workload(&self) -> WorkloadId {
        WorkloadId::new(WorkloadKind::of_owner(&self.api_version, &self.kind), self.key())
    }
}
