//! The JSON of `queues`, and the groups in that of `explain`. Amounts are in millicores or whole units.

use serde::{Serialize, Serializer};

use crate::addons::queueing::{Cause, Group, Held, Holder, Idleness, Outlook, QuotaUse};
use crate::diagnosis::Caveat;
use crate::diagnosis::queueing::words;
use crate::model::{Resource, Text, Time};
use crate::report::json::{Envelope, Streamed};
use crate::report::trust;
use crate::runtime::Snapshot;
use crate::views::queues::Line;

/// A share, which is written as an integer where it is whole.
struct Amount(f64);

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const PRECISION: f64 = 1e5;

        let rounded = self.0.trunc() + (self.0.fract() * PRECISION).round() / PRECISION;
        if rounded.fract() == 0.0 {
            serializer.serialize_i64(rounded as i64)
        } else {
            serializer.serialize_f64(rounded)
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupJson<'a, Fix> {
    system: &'static str,
    namespace: &'a Text,
    name: &'a Text,
    workload: String,
    queue: Option<&'a Text>,
    state: &'static str,
    stuck: bool,
    since: Option<Time>,
    priority: i32,
    position: Option<usize>,
    size: usize,
    minimum: Option<usize>,
    placed: usize,
    would_fit: Option<usize>,
    summary: String,
    causes: Vec<CauseJson<'a>>,
    /// The jobs that are evicted for it, or that never start and are in its way.
    victims: Vec<String>,
    blocked_by: Vec<String>,
    holders: Vec<HolderJson<'a>>,
    holder_count: usize,
    message: Option<&'a Text>,
    uncertain: Vec<String>,
    fixes: Vec<Fix>,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    flavor: Option<&'a Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<&'a Text>,
    detail: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HolderJson<'a> {
    namespace: &'a Text,
    /// Its group's, unless it runs outside the queues.
    name: &'a Text,
    workload: String,
    queue: Option<&'a Text>,
    since: Option<Time>,
    holds: Vec<HeldJson<'a>>,
    borrows: bool,
    idle: bool,
    pending_pods: usize,
}

#[derive(Serialize)]
struct HeldJson<'a> {
    flavor: Option<&'a Text>,
    resource: &'a str,
    amount: i64,
}

impl<'a, Fix> GroupJson<'a, Fix> {
    pub fn new(group: &'a Group, fixes: Vec<Fix>, now: Time) -> Self {
        let (victims, blocked_by) = match &group.outlook {
            Outlook::Next(victims) => (&victims[..], &[][..]),
            Outlook::Blocked(others) => (&[][..], &others[..]),
            _ => Default::default(),
        };
        Self {
            system: group.system.id,
            namespace: &group.object.namespace,
            name: &group.object.name,
            workload: group.job.local_name(),
            queue: group.queue.as_ref(),
            state: if group.is_admitted { "admitted" } else { "waiting" },
            stuck: group.is_stuck(),
            since: group.since,
            priority: group.priority,
            position: group.place.map(|place| place.position),
            size: group.size,
            minimum: group.minimum,
            placed: group.placed,
            would_fit: group.would_fit,
            summary: words::gist(group, now),
            causes: group.causes.iter().map(|cause| CauseJson::new(cause, group, now)).collect(),
            victims: victims.iter().map(ToString::to_string).collect(),
            blocked_by: blocked_by.iter().map(ToString::to_string).collect(),
            holders: group.holders.first.iter().map(|holder| HolderJson::new(holder)).collect(),
            holder_count: group.holders.count,
            message: group.said.as_ref(),
            uncertain: Caveat::of_group(group).map(|caveat| trust::caveat(&caveat)).collect(),
            fixes,
        }
    }
}

impl<'a> CauseJson<'a> {
    fn new(cause: &'a Cause, group: &Group, now: Time) -> Self {
        let short = match cause {
            Cause::Members(lacking) => Some(*lacking as f64),
            _ => cause.shortfall().map(|own| own.short),
        };
        Self {
            kind: cause.kind(),
            flavor: cause.flavor(),
            resource: cause.resource().map(Resource::name),
            short: short.map(Amount),
            head: if let Cause::Behind(_, head) = cause { Some(head.to_string()) } else { None },
            check: if let Cause::Check { name, .. } = cause { Some(name) } else { None },
            detail: words::clause(cause, group, now),
        }
    }
}

impl<'a> HolderJson<'a> {
    fn new(holder: &'a Holder) -> Self {
        let held =
            |own: &'a Held| HeldJson { flavor: own.flavor.as_ref(), resource: own.resource.name(), amount: own.amount };
        Self {
            namespace: &holder.job.key.namespace,
            name: holder.object.as_ref().map_or(&holder.job.key.name, |object| &object.name),
            workload: holder.job.local_name(),
            queue: holder.queue.as_ref(),
            since: holder.since,
            holds: holder.held.iter().map(held).collect(),
            borrows: holder.borrows,
            idle: holder.idleness.is_some(),
            pending_pods: if let Some(Idleness::PendingPods(pods)) = holder.idleness { pods } else { 0 },
        }
    }
}

#[derive(Serialize)]
struct QueueJson<'a> {
    system: &'static str,
    name: Option<&'a Text>,
    exists: bool,
    cohort: Option<&'a Text>,
    fault: Option<String>,
    quotas: Vec<QuotaJson<'a>>,
    holders: Vec<HolderJson<'a>>,
    waiting: Vec<GroupJson<'a, ()>>,
}

#[derive(Serialize)]
struct QuotaJson<'a> {
    flavor: Option<&'a Text>,
    resource: &'a str,
    used: i64,
    nominal: Amount,
    borrowed: Amount,
    maximum: Amount,
}

pub fn json<'a>(snapshot: &Snapshot, lines: &'a [Line], now: Time) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Body<Queues> {
        queues: Queues,
    }

    let quota = |own: &'a QuotaUse| QuotaJson {
        flavor: own.flavor.as_ref(),
        resource: own.resource.name(),
        used: own.used,
        nominal: Amount(own.nominal),
        borrowed: Amount(own.borrowed()),
        maximum: Amount(own.most),
    };
    let queue = move |line: &'a Line| QueueJson {
        system: line.system.id,
        name: line.name.non_empty(),
        exists: line.load.is_some(),
        cohort: line.load.as_ref().and_then(|load| load.cohort.as_ref()),
        fault: line.load.as_ref().and_then(|load| load.fault.as_ref()).map(words::fault),
        quotas: line.load.iter().flat_map(|load| &load.quotas).map(quota).collect(),
        holders: line.holders().map(|holder| HolderJson::new(holder)).collect(),
        waiting: line.waiting.iter().map(|group| GroupJson::new(group, Vec::new(), now)).collect(),
    };
    Envelope::new(snapshot, Body { queues: Streamed(move || lines.iter().map(queue)) })
}
