//! What was seen while watching, as a snapshot has it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::object::to_json;
use crate::cluster::{Delta, EndedWait, History, Record};
use crate::model::{Key, Kind, Object, Owner, Text, Time, WorkloadId};
use crate::source::wire::Decoder;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedHistory {
    since: Option<Time>,
    records: Vec<SavedRecord>,
    waits: Vec<SavedWait>,
}

#[derive(Serialize, Deserialize)]
struct SavedRecord {
    since: Time,
    until: Time,
    before: Option<Value>,
    after: Option<Value>,
}

#[derive(Serialize, Deserialize)]
struct SavedWait {
    namespace: Text,
    name: Text,
    workload: Owner,
    since: Option<Time>,
    until: Time,
    node: Option<Text>,
    message: Text,
}

impl SavedHistory {
    pub fn new(history: &History) -> serde_json::Result<Self> {
        let record = |Record { span: [since, until], delta }: &Record| {
            let [before, after] = [&delta.before, &delta.after].map(|own| own.as_ref().map(to_json).transpose());
            Ok(SavedRecord { since: *since, until: *until, before: before?, after: after? })
        };
        let wait = |wait: &EndedWait| {
            let EndedWait { pod: Key { namespace, name }, workload, since, until, node, message } = wait.clone();
            SavedWait { namespace, name, workload: workload.as_owner(), since, until, node, message }
        };
        Ok(Self {
            since: history.since,
            records: history.records.iter().map(|own| record(own)).collect::<serde_json::Result<_>>()?,
            waits: history.waits.iter().map(|own| wait(own)).collect(),
        })
    }

    /// A record of a kind that only a later release knows is left out.
    pub fn restore(self) -> History {
        let mut history = History { since: self.since, ..History::default() };
        let mut decoder = Decoder::default();
        let mut decode = |value: Value| {
            let kind = Kind::recognize(value["apiVersion"].as_str(), value["kind"].as_str()?)?;
            decoder.decode_value(kind, value).ok()?
        };
        for SavedRecord { since, until, before, after } in self.records {
            let [before, after] = [before, after].map(|value| value.and_then(&mut decode));
            if let Some(kind) = before.as_ref().or(after.as_ref()).map(Object::kind) {
                history.add_record(Record { span: [since, until], delta: Delta { kind, before, after } });
            }
        }
        for SavedWait { namespace, name, workload, since, until, node, message } in self.waits {
            let pod = Key { namespace, name };
            let is_bare = workload.kind == Kind::Pod.api().kind && workload.name == pod.name;
            let workload =
                if is_bare { WorkloadId::pod(&pod) } else { WorkloadId::of_owner(&pod.namespace, &workload) };
            history.add_wait(EndedWait { pod, workload, since, until, node, message });
        }
        history
    }
}
