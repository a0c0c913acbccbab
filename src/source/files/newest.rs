//! The newest time in raw JSON. The model drops the freshest ones, such as heartbeats and routine events.

use memchr::{memchr, memmem};

use crate::model::Time;

/// The fields that tell of the past. A `deletionTimestamp` doesn't: it is when a grace period will end.
const PAST_TIMES: [&str; 11] = [
    "creationTimestamp",
    "lastTransitionTime",
    "lastHeartbeatTime",
    "lastUpdateTime",
    "startTime",
    "startedAt",
    "finishedAt",
    "timeAdded",
    "lastTimestamp",
    "eventTime",
    "lastObservedTime",
];

#[derive(Default)]
pub struct Newest {
    pub time: Option<Time>,
    /// The newest that was written in UTC. Those sort as text, which saves parsing nearly all of them.
    in_utc: Vec<u8>,
}

impl Newest {
    pub fn scan(&mut self, json: &[u8]) {
        for quote in memmem::find_iter(json, b"\"20") {
            let rest = &json[quote + 1..];
            let text = &rest[..memchr(b'"', rest).unwrap_or(0)];
            let is_utc = text.ends_with(b"Z");
            if (!is_utc || *text > *self.in_utc)
                && is_past_field(&json[..quote])
                && let Some(time) = str::from_utf8(text).ok().and_then(|text| text.parse().ok())
            {
                self.time = self.time.max(Some(time));
                if is_utc {
                    text.clone_into(&mut self.in_utc);
                }
            }
        }
    }
}

fn is_past_field(before: &[u8]) -> bool {
    let key = before.trim_ascii_end().strip_suffix(b":").and_then(|key| key.trim_ascii_end().strip_suffix(b"\""));
    let is =
        |name: &&str| key.and_then(|key| key.strip_suffix(name.as_bytes())).is_some_and(|rest| rest.ends_with(b"\""));
    PAST_TIMES.iter().any(is)
}
