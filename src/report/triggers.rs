//! The changes that are to blame for a wait: the *Changed* lines, and their JSON.

use itertools::Itertools;
use serde::Serialize;

use crate::history::{Change, Role, Trigger, What, author, summary, summary_of_all};
use crate::model::{Text, Time, WorkloadId};
use crate::words::{age, capitalised, duration};

/// Of one change to many nodes.
const MAX_LISTED_NODES: usize = 50;

pub fn sentence(trigger: &Trigger, has_others: bool, workload: &WorkloadId, now: Time) -> String {
    let Some(first) = trigger.changes.first() else { return String::new() };
    let when =
        first.time.map_or_else(|| "At an unknown time".to_owned(), |time| format!("{} ago", age(Some(time), now)));
    let what = summary_of_all(&trigger.changes.iter().collect_vec(), Some(workload));
    let by = trigger.release.as_ref().map(|release| format!("when {}", summary(release)));
    let by = by
        .or_else(|| first.by.as_ref().map(|by| format!("by {}", author(by))))
        .map(|by| format!(" ({by})"))
        .unwrap_or_default();
    let remarks = remarks(trigger, first, has_others).map(|remark| format!(" {}.", capitalised(&remark))).join("");
    format!("{when}, {what}{by}.{remarks}")
}

/// Each a clause.
fn remarks(trigger: &Trigger, change: &Change, has_others: bool) -> impl Iterator<Item = String> {
    let standing = match (trigger.doubt(), trigger.role) {
        (Some(doubt), _) => Some(format!("only a suspect: {doubt}")),
        (None, Role::JointCause) => Some("to blame only together with the others".to_owned()),
        (None, Role::Occasion) if has_others => Some("that only brought it to light".to_owned()),
        (None, Role::Occasion) if change.what != What::Created => Some("that only had the pod made".to_owned()),
        _ => None,
    };
    let delay = trigger.shown_at.zip(change.time).map(|(shown, time)| duration((shown - time).num_seconds()));
    standing.into_iter().chain(delay.map(|delay| format!("nothing showed until a pod was replaced {delay} later")))
}

#[derive(Clone, Serialize)]
pub struct ChangeJson {
    time: Option<Time>,
    kind: Text,
    namespace: Option<Text>,
    name: Text,
    by: Option<Text>,
    summary: String,
    doubt: Option<&'static str>,
}

impl From<&Change> for ChangeJson {
    fn from(change: &Change) -> Self {
        Self {
            time: change.time,
            kind: change.object.kind.clone(),
            namespace: change.object.namespace.non_empty().cloned(),
            name: change.object.name.clone(),
            by: change.by.clone(),
            summary: summary(change),
            doubt: change.doubt,
        }
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TriggerJson {
    #[serde(flatten)]
    change: ChangeJson,
    role: &'static str,
    shown_at: Option<Time>,
    release: Option<ChangeJson>,
}

/// One for each object.
pub fn json(triggers: &[Trigger]) -> Vec<TriggerJson> {
    let one = |trigger: &Trigger, change: &Change| {
        let role = match trigger.role {
            Role::Occasion => "occasion",
            Role::Cause if change.doubt.is_none() => "cause",
            Role::JointCause if change.doubt.is_none() => "joint-cause",
            _ => "suspect",
        };
        let mut own = ChangeJson::from(change);
        own.summary = [own.summary].into_iter().chain(remarks(trigger, change, triggers.len() > 1)).join("; ");
        TriggerJson { change: own, role, shown_at: trigger.shown_at, release: trigger.release.as_ref().map(Into::into) }
    };
    let pairs =
        triggers.iter().flat_map(|own| own.changes.iter().take(MAX_LISTED_NODES).map(move |change| (own, change)));
    pairs.map(|(trigger, change)| one(trigger, change)).collect()
}
