//! The `taints` report, and the words that the Taints pane shares with it.

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use super::heading::preamble;
use super::json::{Envelope, Streamed};
use crate::model::{Effect, OrderedBy, Taint, Text, Time};
use crate::runtime::Snapshot;
use crate::views::stances::Stance;
use crate::views::taints::{Eviction, TaintColumn, TaintMatrix, WorkloadTaints};
use crate::words::{self, count};

/// With more taints than this, a workload's row lists those that it has a toleration for.
const MAX_COLUMNS: usize = 40;
const MAX_NAMED: usize = 6;

pub const LEGEND: &str = "✓ tolerated  5m for a time  ✗ repelled  ~ avoided  ≈ nearly";

pub fn mark(stance: Stance) -> Span {
    match stance {
        Stance::Tolerated => Tone::Good.on("✓"),
        Stance::ToleratedFor(seconds) => Tone::Accent.on(words::duration(seconds)),
        Stance::Repelled => Tone::Dim.on("✗"),
        Stance::Avoided => Tone::Dim.on("~"),
        Stance::Nearly => Tone::Warn.on("≈"),
    }
}

/// One cell in full.
pub fn explanation(matrix: &TaintMatrix, workload: &WorkloadTaints, taint: &Taint) -> String {
    let (stance, toleration) = matrix.stance_in_full(workload, taint);
    let own = toleration.map(ToString::to_string).unwrap_or_default();
    match stance {
        Stance::Tolerated => format!(
            "Tolerates {taint}{}.",
            if own == taint.to_string() { String::new() } else { format!(" through {own}") }
        ),
        Stance::ToleratedFor(seconds) => {
            format!("Tolerates {taint} for {seconds} seconds; then its pods there are evicted.")
        }
        Stance::Repelled => format!("Kept off by {taint}: it has no toleration for it."),
        Stance::Avoided => format!("Avoids {taint} where it can, but may still be placed there."),
        Stance::Nearly => format!("Nearly tolerates {taint}, but its toleration is {own}."),
    }
}

pub fn pools(column: &TaintColumn) -> String {
    let pools = words::some(&column.pools, 4);
    match column.without_pool {
        _ if pools.is_empty() => "-".to_owned(),
        0 => pools,
        others => format!("{pools}; {} in no pool", words::count(others, "node")),
    }
}

fn when(eviction: &Eviction, now: Time) -> String {
    match eviction.at() {
        Some(at) if at > now => format!("in {}", words::age(Some(now), at)),
        None if eviction.grace_seconds > 0 => format!("within {}", words::duration(eviction.grace_seconds)),
        _ => "now".to_owned(),
    }
}

/// What deserves a look, the most urgent first.
pub fn remarks(matrix: &TaintMatrix, workload: &WorkloadTaints, now: Time) -> Vec<Span> {
    let taint = |index: usize| &matrix.columns[index].taint;
    let evicted = workload.evictions.first().map(|first| {
        Tone::Bad.on(format!(
            "{} evicted {} from {}",
            count(workload.evictions.len(), "pod"),
            when(first, now),
            first.pod.node.iter().join("")
        ))
    });
    let near = words::some(workload.stances.positions(Stance::Nearly).map(taint), MAX_NAMED);
    let near = (!near.is_empty()).then(|| Tone::Warn.on(format!("nearly tolerates {near}")));
    let tone = if workload.example.is_tied_to_node() { Tone::Dim } else { Tone::Warn };
    let everything = workload.tolerates_everything.then(|| tone.on("tolerates everything"));
    let pools = words::some(workload.unattracted.iter().map(|index| taint(*index)), MAX_NAMED);
    let stray = (!pools.is_empty()).then(|| Tone::Accent.on(format!("not drawn to {pools}, which it tolerates")));
    evicted.into_iter().chain(near).chain(everything).chain(stray).collect()
}

/// In the tone of the first.
pub fn joined(remarks: &[Span]) -> Span {
    remarks.first().map_or(Tone::Plain, |first| first.tone).on(remarks.iter().map(|span| &span.text).join("; "))
}

/// `✓ 3, ≈ 17`.
fn decided(workload: &WorkloadTaints) -> Span {
    let all = workload.stances.decided();
    let named = all.iter().take(MAX_NAMED).map(|(index, stance)| format!("{} {}", mark(*stance).text, index + 1));
    let more = (all.len() > MAX_NAMED).then(|| format!("{} more", all.len() - MAX_NAMED));
    if all.is_empty() { Tone::Dim.on("none") } else { named.chain(more).join(", ").into() }
}

pub fn document(snapshot: &Snapshot, matrix: &TaintMatrix) -> Document {
    let mut document = preamble(snapshot, &count(matrix.columns.len(), "distinct taint"));
    let now = snapshot.now();
    if matrix.columns.is_empty() {
        return document;
    }
    let mut taints = Table::new([">#", "TAINT", ">NODES", "POOLS"]);
    for (number, column) in (1..).zip(&matrix.columns) {
        taints.row([format!("{number}"), column.taint.to_string(), column.nodes.len().to_string(), pools(column)]);
    }
    document.table(taints);

    let is_grid = matrix.columns.len() <= MAX_COLUMNS;
    let titles = if is_grid {
        (1..=matrix.columns.len()).map(|number| format!("^{number}")).collect()
    } else {
        vec!["TOLERATIONS, BY #".to_owned()]
    };
    let mut workloads =
        Table::new(["WORKLOAD".to_owned(), ">PODS".to_owned()].into_iter().chain(titles).chain(["NOTES".to_owned()]));
    for workload in &matrix.workloads {
        let start = [workload.id.to_string(), workload.pods.to_string()].map(Span::from);
        let marks = if is_grid {
            (0..matrix.columns.len()).filter_map(|column| matrix.stance(workload, column)).map(mark).collect()
        } else {
            vec![decided(workload)]
        };
        workloads.row(start.into_iter().chain(marks).chain([joined(&remarks(matrix, workload, now))]));
    }
    document.table(workloads);
    document.paragraph(Tone::Dim.on(LEGEND));

    let mut evictions = Table::new(["POD", "NODE", "EVICTED", "BY"]);
    for eviction in
        matrix.workloads.iter().flat_map(|workload| &workload.evictions).ordered_by(|eviction| eviction.at())
    {
        evictions.row([
            eviction.pod.key.to_string(),
            eviction.pod.node.iter().join(""),
            when(eviction, now),
            eviction.taint.to_string(),
        ]);
    }
    document.table(evictions);
    document
}

#[derive(Serialize)]
struct TaintJson {
    key: Text,
    value: Text,
    effect: Effect,
    nodes: Vec<Text>,
    pools: Vec<Text>,
    #[serde(rename = "nodesWithoutPool")]
    nodes_without_pool: usize,
}

#[derive(Serialize)]
struct StanceJson {
    taint: String,
    stance: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadJson {
    namespace: Text,
    kind: Text,
    name: Text,
    pods: usize,
    taints: Vec<StanceJson>,
    tolerates_everything: bool,
    unattracted: Vec<String>,
}

#[derive(Serialize)]
struct EvictionJson {
    pod: String,
    node: Option<Text>,
    taint: String,
    at: Option<Time>,
}

pub fn json<'a>(snapshot: &Snapshot, matrix: &'a TaintMatrix) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Body<Workloads> {
        taints: Vec<TaintJson>,
        workloads: Workloads,
        evictions: Vec<EvictionJson>,
    }

    let taint = |TaintColumn { taint, nodes, pools, without_pool }: &TaintColumn| TaintJson {
        key: taint.key.clone(),
        value: taint.value.clone(),
        effect: taint.effect,
        nodes: nodes.iter().map(|node| node.name().clone()).collect(),
        pools: pools.iter().cloned().collect(),
        nodes_without_pool: *without_pool,
    };
    let stance = |workload: &WorkloadTaints, (index, column): (usize, &TaintColumn)| {
        let (stance, seconds) = match workload.stances.toward(index, &column.taint) {
            Stance::Tolerated => ("tolerated", None),
            Stance::ToleratedFor(seconds) => ("timed", Some(seconds)),
            Stance::Repelled => ("repelled", None),
            Stance::Avoided => ("avoided", None),
            Stance::Nearly => ("nearly", None),
        };
        StanceJson { taint: column.taint.to_string(), stance, seconds }
    };
    let workload = move |workload: &WorkloadTaints| WorkloadJson {
        namespace: workload.id.key.namespace.clone(),
        kind: workload.id.kind.name().into(),
        name: workload.id.key.name.clone(),
        pods: workload.pods,
        taints: matrix.columns.iter().enumerate().map(|column| stance(workload, column)).collect(),
        tolerates_everything: workload.tolerates_everything,
        unattracted: workload.unattracted.iter().map(|at| matrix.columns[*at].taint.to_string()).collect(),
    };
    let eviction = |eviction: &Eviction| EvictionJson {
        pod: eviction.pod.key.to_string(),
        node: eviction.pod.node.clone(),
        taint: eviction.taint.to_string(),
        at: eviction.at(),
    };
    let body = Body {
        taints: matrix.columns.iter().map(taint).collect(),
        workloads: Streamed(move || matrix.workloads.iter().map(workload)),
        evictions: matrix.workloads.iter().flat_map(|workload| &workload.evictions).map(eviction).collect(),
    };
    Envelope::new(snapshot, body)
}
