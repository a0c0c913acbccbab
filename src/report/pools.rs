//! An autoscaler's pools: why each gives a pod no node, and what each uses of its limits.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use crate::addons::autoscaling::{InFlight, Limit, NewNode, Obstacle, Outcome, PoolLoad, PoolVerdict, Prospect};
use crate::diagnosis::scale_up::words::{self as scale_up, Answer};
use crate::model::{OrderedBy, Text, Time};
use crate::words::{self, age, count};

const NEARLY_FULL_PERCENT: i64 = 90;

pub fn new_node_line(prospect: &Prospect, now: Time) -> Document {
    let tone = if prospect.is_coming() { Tone::Good } else { Tone::Warn };
    let mut document = Document::default();
    document.labelled(tone.on("New node"), Answer::of(prospect, now).line());
    document
}

fn short_name(pool: &Text) -> &str {
    pool.rsplit('/').next().unwrap_or(pool)
}

/// The nearest first. Empty for a single pool, of which the line says all.
pub fn refusals(prospect: &Prospect, max: usize) -> Table {
    let mut table = Table::new(["POOL", "WHY NO NODE"]);
    let pools = prospect.pools();
    for pool in pools.iter().ordered_by(|pool| pool.distance()).take(max).filter(|_| pools.len() > 1) {
        table.row([short_name(&pool.name).to_owned(), scale_up::detail(pool)]);
    }
    if pools.len() > max {
        table.row([Tone::Dim.on(format!("{} more", pools.len() - max)), Span::default()]);
    }
    table
}

fn usage(limit: &Limit) -> String {
    format!("{}/{} {}", limit.of.compact(limit.used), limit.of.compact(limit.max), limit.of.name())
}

fn flight(node: &InFlight, now: Time) -> String {
    let age = node.since.map(|since| format!(" {}", age(Some(since), now))).unwrap_or_default();
    format!("{} {}{age}", node.name, node.stage).trim_start().to_owned()
}

fn is_full(pool: &PoolLoad) -> bool {
    pool.limits.iter().any(|limit| limit.left() <= 0)
}

/// One line for all, if each has only the same to say.
pub fn all_full(pools: &[PoolLoad]) -> Option<String> {
    let is_only_full = |pool: &PoolLoad| is_full(pool) && pool.trouble.is_none() && pool.in_flight.is_empty();
    let entry = |pool: &PoolLoad| {
        let reached = pool.limits.iter().filter(|limit| limit.left() <= 0);
        format!("{} {}", short_name(&pool.name), reached.map(usage).join(" and "))
    };
    (pools.len() > 1 && pools.iter().all(is_only_full)).then(|| pools.iter().map(entry).sorted().join(", "))
}

/// Those that can't grow first.
pub fn loads(pools: &[PoolLoad], now: Time) -> Table {
    let mut table = Table::new(["POOL", ">NODES", "USE/LIMIT", "NOTES"]);
    for pool in pools.iter().ordered_by(|pool| (pool.trouble.is_none(), pool.in_flight.is_empty(), !is_full(pool))) {
        let fullest = pool.limits.iter().filter_map(|limit| words::percent(limit.used, limit.max)).max();
        let tone = if is_full(pool) || fullest >= Some(NEARLY_FULL_PERCENT) { Tone::Warn } else { Tone::Plain };
        let limits = if pool.limits.is_empty() {
            Tone::Dim.on("no limit")
        } else {
            tone.on(pool.limits.iter().map(usage).join(", "))
        };
        let coming = Some(&pool.in_flight).filter(|all| !all.is_empty()).map(|all| {
            format!(
                "{} in flight: {}",
                count(all.len(), "node"),
                words::some(all.iter().map(|own| flight(own, now)), 2)
            )
        });
        let notes = pool
            .trouble
            .iter()
            .cloned()
            .chain(is_full(pool).then(|| "at its limit".to_owned()))
            .chain((!is_full(pool) && tone == Tone::Warn).then(|| "near its limit".to_owned()))
            .chain(coming)
            .join("; ");
        let notes = if pool.trouble.is_some() { Tone::Bad } else { tone }.on(notes);
        table.row([short_name(&pool.name).into(), pool.nodes.to_string().into(), limits, notes]);
    }
    table
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScaleUpJson {
    autoscaler: &'static str,
    outcome: Option<&'static str>,
    certain: bool,
    uncertain: Vec<String>,
    summary: String,
    pool: Option<Text>,
    node: Option<Text>,
    since: Option<Time>,
    stalled: Option<String>,
    pools: Vec<VerdictJson>,
}

#[derive(Serialize)]
struct VerdictJson {
    name: Text,
    reason: &'static str,
    detail: String,
}

impl ScaleUpJson {
    pub fn new(prospect: &Prospect, now: Time) -> Self {
        let outcome = match &prospect.outcome {
            Outcome::Launch(_) => Some("launch"),
            Outcome::Waits(_) | Outcome::HasRoom(_) => Some("waits"),
            Outcome::Said(word) if word.is_node_coming => Some("waits"),
            Outcome::Refused { .. } | Outcome::Said(_) => Some("refused"),
            Outcome::Ignored(_) => Some("ignored"),
            Outcome::Blocked => Some("blocked"),
            Outcome::Unknown => None,
        };
        let in_flight = prospect.new_node().and_then(|node| node.in_flight.as_ref());
        let with_room = if let Outcome::HasRoom(node) = &prospect.outcome { Some(node) } else { None };
        let detail = |pool: &PoolVerdict| format!("{} {}", prospect.title(&pool.name), scale_up::detail(pool));
        let backoff = prospect.closest().filter(|pool| matches!(pool.obstacles[..], [Obstacle::Backoff(_)]));
        let verdict =
            |pool: &PoolVerdict| VerdictJson { name: pool.name.clone(), reason: pool.reason, detail: detail(pool) };
        Self {
            autoscaler: prospect.autoscaler.id,
            outcome,
            certain: prospect.doubts.is_empty() && outcome.is_some() && !matches!(prospect.outcome, Outcome::Said(_)),
            uncertain: scale_up::doubts(prospect),
            summary: Answer::of(prospect, now).sentence(),
            pool: prospect.new_node().map(|node| node.pool.clone()),
            node: in_flight.and_then(|own| own.name.non_empty()).or(with_room).cloned(),
            since: in_flight.and_then(|own| own.since),
            stalled: prospect
                .stall
                .as_ref()
                .map(|own| scale_up::stall(prospect, own, now))
                .or_else(|| backoff.map(detail)),
            pools: prospect.pools().iter().map(verdict).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewNodeJson<'a> {
    pool: &'a Text,
    zones: &'a [Text],
    instance_types: Option<&'a [Text]>,
    pods: usize,
}

impl<'a> From<&'a NewNode> for NewNodeJson<'a> {
    fn from(node: &'a NewNode) -> Self {
        Self { pool: &node.pool, zones: &node.zones, instance_types: node.instance_types.as_deref(), pods: node.pods }
    }
}

/// Cpu in millicores, all else in whole units.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolJson {
    name: Text,
    nodes: usize,
    limits: BTreeMap<String, i64>,
    used: BTreeMap<String, i64>,
    in_flight: Vec<InFlightJson>,
    trouble: Option<String>,
}

#[derive(Serialize)]
struct InFlightJson {
    name: Option<Text>,
    stage: &'static str,
    since: Option<Time>,
}

impl From<&PoolLoad> for PoolJson {
    fn from(pool: &PoolLoad) -> Self {
        let amounts = |pick: fn(&Limit) -> i64| {
            pool.limits.iter().map(|limit| (limit.of.name().to_owned(), pick(limit))).collect()
        };
        let flight =
            |own: &InFlight| InFlightJson { name: own.name.non_empty().cloned(), stage: own.stage, since: own.since };
        Self {
            name: pool.name.clone(),
            nodes: pool.nodes,
            limits: amounts(|limit| limit.max),
            used: amounts(|limit| limit.used),
            in_flight: pool.in_flight.iter().map(flight).collect(),
            trouble: pool.trouble.clone(),
        }
    }
}
