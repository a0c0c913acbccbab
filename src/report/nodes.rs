//! The `nodes` report, and the words that the Nodes pane shares with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use super::heading::preamble;
use super::json::Envelope;
use super::matrix::resource_title;
use super::pools::{self, PoolJson};
use super::trust;
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{OrderedBy, Resource, Text, visible};
use crate::runtime::Snapshot;
use crate::views::capacity::{Capacity, Flag, Gauge, LoadGroup, MEASURED, NodeLoad};
use crate::words::{self, compact};

const WARNING_PERCENT: i64 = 90;

pub fn flag(flag: &Flag) -> Span {
    match flag {
        Flag::NotReady => Tone::Bad.on("not ready"),
        Flag::Cordoned => Tone::Warn.on("cordoned"),
        Flag::Pressure(kind) => Tone::Bad.on(kind.replace("Pressure", " pressure").to_lowercase()),
        Flag::FullButIdle(resource) => Tone::Accent.on(format!("{resource} full but idle")),
        Flag::UsesMoreThanRequested(resource) => Tone::Warn.on(format!("{resource} over requests")),
    }
}

/// In the tone of the most serious.
pub fn flags(load: &NodeLoad) -> Span {
    flags_but(load, &[])
}

/// The flags that most nodes carry, with how many do. On each row they would only hide the others.
pub fn common_flags(nodes: &[NodeLoad]) -> Vec<(Flag, usize)> {
    const FEWEST_NODES: usize = 4;

    let mut counts = Vec::<(Flag, usize)>::new();
    for own in nodes.iter().flat_map(NodeLoad::flags).filter(|own| matches!(own, Flag::FullButIdle(_))) {
        match counts.iter_mut().find(|(known, _)| *known == own) {
            Some((_, count)) => *count += 1,
            None => counts.push((own, 1)),
        }
    }
    counts.retain(|(_, count)| *count >= FEWEST_NODES && *count * 2 >= nodes.len());
    counts
}

/// `14 of 22 nodes: cpu full but idle`.
pub fn said_once(common: &[(Flag, usize)], nodes: usize) -> Option<Span> {
    let text = common.iter().map(|(own, count)| format!("{count} of {nodes} nodes: {}", flag(own).text)).join("; ");
    (!text.is_empty()).then(|| Tone::Accent.on(text))
}

/// A share of a node, with a mark from where it is worth a look.
pub fn with_warning(text: &str, percent: Option<i64>, alarm: Tone) -> Span {
    if percent >= Some(WARNING_PERCENT) { alarm.on(format!("{text}!")) } else { format!("{text} ").into() }
}

/// As [`flags`], without those that are said once for all.
pub fn flags_but(load: &NodeLoad, common: &[(Flag, usize)]) -> Span {
    let own = load.flags().into_iter().filter(|own| common.iter().all(|(other, _)| other != own));
    let all = own.map(|own| flag(&own)).collect_vec();
    all.first().map_or(Tone::Plain, |first| first.tone).on(all.iter().map(|span| &span.text).join(", "))
}

/// The answer to "the node is at 30%, so why is my pod Pending?".
pub fn verdict(load: &NodeLoad) -> Option<String> {
    load.flags().into_iter().find_map(|flag| {
        let (Flag::FullButIdle(resource) | Flag::UsesMoreThanRequested(resource)) = &flag else { return None };
        let gauge = load.gauge(resource);
        let used = gauge.used_percent()?;
        let requested = gauge.requested_percent();
        let free = words::spoken(resource, words::rounded(resource, load.info.free(resource)));
        Some(if used < requested {
            format!("Only {used}% of its {resource} is in use, but {requested}% is requested. The scheduler counts requests, so {free} is left.")
        } else {
            format!("It uses {used}% of its {resource} with only {requested}% requested, so the scheduler still sees {free} free.")
        })
    })
}

pub fn used_percent(gauge: Gauge) -> String {
    gauge.used_percent().map_or_else(|| "n/a".to_owned(), |used| format!("{used}%"))
}

pub fn group_name(group: &LoadGroup) -> String {
    group.name.as_ref().map_or_else(|| "(none)".to_owned(), |name| visible(name).to_owned())
}

fn cpu_and_memory(amount: impl Fn(&Resource) -> i64) -> String {
    format!(
        "{} cpu, {}",
        compact(&Resource::Cpu, amount(&Resource::Cpu)),
        compact(&Resource::Memory, amount(&Resource::Memory))
    )
}

pub fn free(group: &LoadGroup) -> String {
    cpu_and_memory(|resource| group.free.get(resource))
}

pub fn largest_pod(group: &LoadGroup) -> String {
    group.roomiest.as_ref().map_or_else(|| "none".to_owned(), |node| cpu_and_memory(|resource| node.free(resource)))
}

/// What qualifies the figures: sums that are only lower bounds, and usage that is missing or old.
pub fn caveats(snapshot: &Snapshot) -> Vec<String> {
    let partial = snapshot
        .cluster
        .coverage
        .lacks_pods()
        .then(|| "requests are lower bounds: not all pods can be seen".to_owned());
    partial.into_iter().chain(trust::missing_usage(&snapshot.cluster, snapshot.now())).collect()
}

/// `≥` before a sum over pods of which some can't be seen.
pub fn at_least(cluster: &Cluster) -> &'static str {
    if cluster.coverage.lacks_pods() { "≥" } else { "" }
}

fn figures(resources: &[Resource], bound: &str, gauge: impl Fn(&Resource) -> Gauge) -> Vec<Span> {
    let cells = |resource: &Resource| {
        let gauge = gauge(resource);
        let share = format!("{bound}{}/{}", compact(resource, gauge.requested), compact(resource, gauge.allocatable));
        if MEASURED.contains(resource) {
            let requested = gauge.requested_percent();
            vec![
                share.into(),
                with_warning(&format!("{bound}{requested}%"), Some(requested), Tone::Warn),
                with_warning(&used_percent(gauge), gauge.used_percent(), Tone::Bad),
                format!("{bound}{}%", gauge.limits_percent()).into(),
            ]
        } else {
            vec![if gauge == Gauge::default() { "-".into() } else { share.into() }]
        }
    };
    resources.iter().flat_map(cells).collect()
}

/// If it `is_wide`, it says where and what each node is.
pub fn document(snapshot: &Snapshot, capacity: &Capacity, is_wide: bool) -> Document {
    let whole = &capacity.whole;
    let mut document =
        preamble(snapshot, &format!("free: {} · largest pod that fits: {}", free(whole), largest_pod(whole)));
    for caveat in caveats(snapshot) {
        document.labelled(Tone::Warn.on("Note"), caveat);
    }
    let common = if is_wide { Vec::new() } else { common_flags(&whole.nodes) };
    if let Some(text) = said_once(&common, whole.nodes.len()) {
        document.labelled(Tone::Accent.on("Note"), text.text);
    }
    let resources = whole.resources();
    let bound = at_least(&snapshot.cluster);
    let titles = |first: &str, last: &[&str]| {
        let of_resource = |resource: &Resource| {
            let more =
                [">REQ ", ">USED ", ">LIMIT"].into_iter().filter(|_| MEASURED.contains(resource)).map(str::to_owned);
            [format!(">{}", resource_title(resource))].into_iter().chain(more).collect_vec()
        };
        Table::new(
            [first.to_owned()]
                .into_iter()
                .chain(resources.iter().flat_map(of_resource))
                .chain(last.iter().map(|title| (*title).to_owned())),
        )
    };

    let mut groups = titles(&capacity.grouping.name().to_uppercase(), &[">NODES", "FREE", "LARGEST POD"]);
    for group in &capacity.groups {
        let rest = [group.nodes.len().to_string(), free(group), largest_pod(group)].map(Span::from);
        groups.row(
            [group_name(group).into()]
                .into_iter()
                .chain(figures(&resources, bound, |resource| group.gauge(resource)))
                .chain(rest),
        );
    }
    document.table(pools::loads(&capacity.pools, snapshot.now()));
    document.table(groups);
    let mut nodes = titles("NODE", if is_wide { &["POOL", "ZONE", "TYPE", "NOTES"] } else { &["NOTES"] });
    for load in whole.nodes.iter().ordered_by(|load| std::cmp::Reverse(load.fullness())) {
        let facts = [load.pool.as_ref(), load.info.node.zone(), load.info.node.instance_type()];
        nodes.row(
            [load.info.name().as_str().into()]
                .into_iter()
                .chain(figures(&resources, bound, |resource| load.gauge(resource)))
                .chain(facts.into_iter().filter(|_| is_wide).map(|fact| fact.map_or("-", Text::as_str).into()))
                .chain([flags_but(load, &common)]),
        );
    }
    document.table(nodes);
    document
}

type Amounts = BTreeMap<String, i64>;

/// Cpu in millicores, all else in whole units.
#[derive(Serialize)]
struct Figures {
    allocatable: Amounts,
    requested: Amounts,
    limits: Amounts,
    used: Option<Amounts>,
}

impl Figures {
    fn new(resources: &[Resource], gauge: impl Fn(&Resource) -> Gauge) -> Self {
        let amounts = |pick: fn(&Resource, Gauge) -> Option<i64>| -> Amounts {
            resources
                .iter()
                .filter_map(|resource| Some((resource.name().to_owned(), pick(resource, gauge(resource))?)))
                .collect()
        };
        Self {
            allocatable: amounts(|_, gauge| Some(gauge.allocatable).filter(|amount| *amount > 0)),
            requested: amounts(|resource, gauge| {
                Some(gauge.requested).filter(|amount| *amount > 0 || MEASURED.contains(resource))
            }),
            limits: amounts(|_, gauge| Some(gauge.limits).filter(|amount| *amount > 0)),
            used: Some(amounts(|_, gauge| gauge.used.map(|(used, _)| used))).filter(|used| !used.is_empty()),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeJson {
    name: Text,
    pool: Option<Text>,
    zone: Option<Text>,
    instance_type: Option<Text>,
    #[serde(flatten)]
    figures: Figures,
    flags: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GroupJson {
    name: Option<Text>,
    nodes: usize,
    #[serde(flatten)]
    figures: Figures,
    free: Amounts,
    largest_pod: Option<Amounts>,
}

pub fn group_json(group: &LoadGroup) -> impl Serialize + use<> {
    let room = |node: &Arc<NodeInfo>| {
        MEASURED.iter().map(|resource| (resource.name().to_owned(), node.free(resource))).collect()
    };
    GroupJson {
        name: group.name.clone(),
        nodes: group.nodes.len(),
        figures: Figures::new(&group.resources(), |resource| group.gauge(resource)),
        free: group.free.iter().map(|(resource, amount)| (resource.name().to_owned(), amount)).collect(),
        largest_pod: group.roomiest.as_ref().map(room),
    }
}

pub fn json(snapshot: &Snapshot, capacity: &Capacity) -> impl Serialize + use<> {
    #[derive(Serialize)]
    struct Body<Group> {
        notes: Vec<String>,
        total: Group,
        groups: Vec<Group>,
        nodes: Vec<NodeJson>,
        pools: Vec<PoolJson>,
    }

    let resources = capacity.whole.resources();
    let node = |load: &NodeLoad| NodeJson {
        name: load.info.name().clone(),
        pool: load.pool.clone(),
        zone: load.info.node.zone().cloned(),
        instance_type: load.info.node.instance_type().cloned(),
        figures: Figures::new(&resources, |resource| load.gauge(resource)),
        flags: load.flags().iter().map(|each| flag(each).text).collect(),
    };
    let groups = capacity.groups.iter().map(group_json).collect();
    let nodes = capacity.whole.nodes.iter().map(node).collect();
    Envelope::new(
        snapshot,
        Body {
            notes: caveats(snapshot),
            total: group_json(&capacity.whole),
            groups,
            nodes,
            pools: capacity.pools.iter().map(PoolJson::from).collect(),
        },
    )
}
