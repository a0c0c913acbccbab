//! What was seen to happen to a cluster: the changes that bear on scheduling, and the waits that have ended.

use std::sync::Arc;

use imbl::Vector;

use super::delta::Delta;
use crate::model::{Key, Kind, Text, Time, WorkloadId};

/// Of changes, and again of waits. Beyond that the oldest go.
const MAX_RECORDS: usize = 2000;

/// The kinds that say which pods may be made and where they may run, beside nodes and workloads.
pub const POLICY_KINDS: [Kind; 6] =
    [Kind::Quota, Kind::LimitRange, Kind::PriorityClass, Kind::RuntimeClass, Kind::StorageClass, Kind::NodePool];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// From when on it is whole. `None` if the cluster was never watched.
    pub since: Option<Time>,
    /// The oldest first.
    pub records: Vector<Arc<Record>>,
    pub waits: Vector<Arc<EndedWait>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// It happened between these two. They are the same for a change that a watch has brought.
    pub span: [Time; 2],
    pub delta: Delta,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EndedWait {
    pub pod: Key,
    pub workload: WorkloadId,
    pub since: Option<Time>,
    pub until: Time,
    /// `None` if it was deleted unplaced.
    pub node: Option<Text>,
    /// The scheduler's last.
    pub message: Text,
}

impl History {
    pub fn add_record(&mut self, record: Record) {
        self.records.push_back(Arc::new(record));
        if self.records.len() > MAX_RECORDS {
            self.since = self.records.pop_front().map(|oldest| oldest.span[1]);
        }
    }

    pub fn add_wait(&mut self, wait: EndedWait) {
        self.waits.push_back(Arc::new(wait));
        if self.waits.len() > MAX_RECORDS {
            self.waits.pop_front();
        }
    }
}
