//! A fix as the API server would get it. A renderer makes commands of these.

use serde_json::Value;

use crate::model::{Key, Kind, Text, WorkloadId};
use crate::simulation::LabelChange;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ObjectRef {
    Workload(WorkloadId),
    Object(Kind, Key),
}

impl ObjectRef {
    pub fn key(&self) -> &Key {
        match self {
            Self::Workload(id) => &id.key,
            Self::Object(_, key) => key,
        }
    }
}

/// Each patch is a strategic merge patch.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Patch(ObjectRef, Value),
    /// Deletes the object and creates it again with the patch, for a field that is fixed.
    Recreate(ObjectRef, Value),
    /// Creates another object from this one and the patch.
    Copy(ObjectRef, Value),
    Create {
        namespace: Text,
        object: Value,
    },
    Delete(ObjectRef),
    DeletePods(Vec<Key>, Deletion),
    Annotate {
        object: ObjectRef,
        key: &'static str,
        value: &'static str,
    },
    Scale(WorkloadId, usize),
    /// Waits until all of its replicas are ready.
    AwaitRollout(WorkloadId),
    Cordon(Text),
    Uncordon(Vec<Text>),
    Untaint {
        node: Text,
        key: Text,
    },
    LabelNode(Text, LabelChange),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Plain,
    /// Its controller may have replaced it meanwhile.
    IfPresent,
    /// Without waiting for the kubelet.
    Forced,
}
