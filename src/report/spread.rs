//! The `spread` report, and the words that the Spread pane shares with it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use super::heading::preamble;
use super::json::Envelope;
use super::{nodes, taints};
use crate::cluster::NodeSet;
use crate::model::{Text, WhenUnsatisfiable};
use crate::runtime::Snapshot;
use crate::views::capacity::MEASURED;
use crate::views::spread::{ConstraintState, Spread, SpreadFlag, WorkloadSpread};
use crate::words::{self, count, domain};

/// More domains than this don't get a column each.
pub const MAX_COLUMNS: usize = 6;

fn flag(flag: &SpreadFlag) -> Span {
    match flag {
        SpreadFlag::OneNode(node) => Tone::Bad.on(format!("all on {node}")),
        SpreadFlag::OneZone(zone) => Tone::Warn.on(format!("all in {zone}")),
        SpreadFlag::Skewed { key, skew, max_skew, rollout } => Tone::Warn.on(format!(
            "{} skew {skew} > {max_skew}{}",
            domain(key),
            if *rollout { ", likely left by a rollout" } else { "" }
        )),
        SpreadFlag::Capped { key, domains } => {
            Tone::Accent.on(format!("capped at {domains}: anti-affinity allows one per {}", domain(key)))
        }
    }
}

pub fn flags(workload: &WorkloadSpread) -> Span {
    taints::joined(&workload.flags.iter().map(flag).collect_vec())
}

/// Against `maxSkew` where a constraint is about these domains, else the plain difference.
pub fn skew(spread: &Spread, workload: &WorkloadSpread) -> Span {
    match workload.constraint_on(&spread.capacity.grouping) {
        Some(state) => (if state.is_exceeded() { Tone::Warn } else { Tone::Good })
            .on(format!("{}/{}", state.skew, state.constraint.max_skew)),
        None => Tone::Dim.on(plain_skew(spread, workload).to_string()),
    }
}

pub fn plain_skew(spread: &Spread, workload: &WorkloadSpread) -> usize {
    let held = || workload.counts.iter().filter(|(name, _)| name.is_some()).map(|(_, count)| *count);
    let domains = spread.capacity.groups.len()
        - usize::from(spread.capacity.groups.last().is_some_and(|group| group.name.is_none()));
    let least = if held().count() < domains { 0 } else { held().min().unwrap_or(0) };
    held().max().unwrap_or(0) - least
}

/// For domains that are too many to list.
pub fn summary(workload: &WorkloadSpread) -> String {
    format!("in {}, at most {} each", workload.counts.len(), workload.counts.values().max().unwrap_or(&0))
}

pub fn pods(workload: &WorkloadSpread) -> String {
    if workload.unplaced == 0 {
        workload.placed.to_string()
    } else {
        format!("{}+{}", workload.placed, workload.unplaced)
    }
}

fn domains(set: &NodeSet, unit: &str) -> String {
    if set.count == set.names.len() { words::list(&set.names) } else { count(set.count, unit) }
}

/// Each of a workload's constraints, spelled out.
pub fn constraints(workload: &WorkloadSpread) -> Document {
    let mut document = Document::default();
    for state in &workload.constraints {
        let ConstraintState { constraint: rule, skew, .. } = state;
        let unit = domain(&rule.topology_key);
        let counts = words::some(state.counts.iter().map(|(name, count)| format!("{name}={count}")), 8);
        let mut text = format!(
            "skew {skew} of at most {} ({:?}), counting {}.",
            rule.max_skew,
            rule.when_unsatisfiable,
            if counts.is_empty() { "no pods" } else { &counts }
        );
        if let Some(least) = rule.min_domains {
            let effect = if state.lacks_domains { ", so skew is measured from zero" } else { "" };
            text = format!("{text} minDomains is {least}, with {} found{effect}.", state.domains);
        }
        if state.excluded.count > 0 {
            text = format!("{text} Left out by its policies: {}.", domains(&state.excluded, unit));
        }
        let next = match (state.next.count, rule.is_hard()) {
            (0, true) => "The next replica may go nowhere.".to_owned(),
            (_, true) => format!("The next replica may go to {}.", domains(&state.next, unit)),
            (_, false) => format!("The next replica may go anywhere, but prefers {}.", domains(&state.next, unit)),
        };
        let tone = if state.is_exceeded() || state.next.count == 0 { Tone::Warn } else { Tone::Good };
        document.labelled(tone.on(format!("By {unit}")), format!("{text} {next}"));
    }
    document
}

pub fn document(snapshot: &Snapshot, spread: &Spread) -> Document {
    let groups = &spread.capacity.groups;
    let by = spread.capacity.grouping.name();
    let mut document = preamble(snapshot, &format!("{} by {by}", count(groups.len(), "domain")));
    let in_columns = groups.len() <= MAX_COLUMNS;

    let mut capacity =
        Table::new([&by.to_uppercase(), ">NODES", ">CPU REQ", ">USED", ">MEMORY REQ", ">USED", "FREE", "LARGEST POD"]);
    for group in groups {
        let shares = MEASURED
            .iter()
            .map(|resource| group.gauge(resource))
            .flat_map(|gauge| [format!("{}%", gauge.requested_percent()), nodes::used_percent(gauge)]);
        capacity.row(
            [nodes::group_name(group), group.nodes.len().to_string()]
                .into_iter()
                .chain(shares)
                .chain([nodes::free(group), nodes::largest_pod(group)]),
        );
    }
    document.table(capacity);

    let titles = if in_columns {
        groups.iter().map(|group| format!(">{}", nodes::group_name(group))).collect()
    } else {
        vec!["DOMAINS".to_owned()]
    };
    let mut table = Table::new(
        ["WORKLOAD".to_owned(), ">PODS".to_owned()]
            .into_iter()
            .chain(titles)
            .chain([">SKEW".to_owned(), "NOTES".to_owned()]),
    );
    for workload in &spread.workloads {
        let counts = if in_columns {
            groups.iter().map(|group| workload.counts.get(&group.name).unwrap_or(&0).to_string()).collect()
        } else {
            vec![summary(workload)]
        };
        let cells = [workload.id.to_string(), pods(workload)].into_iter().chain(counts).map(Span::from);
        table.row(cells.chain([skew(spread, workload), flags(workload)]));
    }
    document.table(table);
    for workload in spread.workloads.iter().filter(|workload| !workload.constraints.is_empty()) {
        document.heading(workload.id.to_string());
        document.append(constraints(workload));
    }
    document
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConstraintJson {
    topology_key: Text,
    when_unsatisfiable: WhenUnsatisfiable,
    max_skew: i32,
    min_domains: Option<i32>,
    skew: i64,
    domains: usize,
    counts: BTreeMap<Text, i64>,
    excluded: DomainsJson,
    next: DomainsJson,
}

/// How many, and the first few by name.
#[derive(Serialize)]
struct DomainsJson {
    count: usize,
    first: Vec<Text>,
}

#[derive(Serialize)]
struct WorkloadJson {
    namespace: Text,
    kind: Text,
    name: Text,
    placed: usize,
    unplaced: usize,
    counts: BTreeMap<Text, usize>,
    constraints: Vec<ConstraintJson>,
    flags: Vec<String>,
}

pub fn json(snapshot: &Snapshot, spread: &Spread) -> impl Serialize + use<> {
    #[derive(Serialize)]
    struct Body<Domain> {
        by: String,
        domains: Vec<Domain>,
        workloads: Vec<WorkloadJson>,
    }

    let set = |set: &NodeSet| DomainsJson { count: set.count, first: set.names.clone() };
    let constraint = |state: &ConstraintState| ConstraintJson {
        topology_key: state.constraint.topology_key.clone(),
        when_unsatisfiable: state.constraint.when_unsatisfiable,
        max_skew: state.constraint.max_skew,
        min_domains: state.constraint.min_domains,
        skew: state.skew,
        domains: state.domains,
        counts: state.counts.iter().cloned().collect(),
        excluded: set(&state.excluded),
        next: set(&state.next),
    };
    let workload = |workload: &WorkloadSpread| WorkloadJson {
        namespace: workload.id.key.namespace.clone(),
        kind: workload.id.kind.name().into(),
        name: workload.id.key.name.clone(),
        placed: workload.placed,
        unplaced: workload.unplaced,
        counts: workload.counts.iter().filter_map(|(name, count)| Some((name.clone()?, *count))).collect(),
        constraints: workload.constraints.iter().map(constraint).collect(),
        flags: workload.flags.iter().map(|each| flag(each).text).collect(),
    };
    let domains = spread.capacity.groups.iter().map(nodes::group_json).collect();
    Envelope::new(
        snapshot,
        Body {
            by: spread.capacity.grouping.name().to_owned(),
            domains,
            workloads: spread.workloads.iter().map(workload).collect(),
        },
    )
}
