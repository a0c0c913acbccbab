//! The pod-by-node matrix and the ranking, as rows of cells.

use foldhash::HashSet;
use itertools::Itertools;

use super::document::{Span, Table, Tone};
use crate::diagnosis::reasons::{self, brief, detail};
use crate::engine::{Plugin, Reason, Rejection, Topic};
use crate::model::{CORDON_TAINT, NAME_FIELD, Resource, Resources, Text, visible};
use crate::views::matrix::{Column, Matrix, NodeRow};
use crate::words::{self, Scale};

pub fn resource_title(resource: &Resource) -> String {
    let name = if *resource == Resource::EphemeralStorage { "disk" } else { resource.name() };
    name.rsplit('/').next().unwrap_or_default().to_uppercase()
}

pub fn column_title(column: &Column) -> String {
    match &column.resource {
        Some(resource) => resource_title(resource),
        None => column.topic.map_or("other", topic_title).to_uppercase(),
    }
}

fn topic_title(topic: Topic) -> &'static str {
    match topic {
        Topic::Cordon => "cordon",
        Topic::Taint => "taint",
        Topic::Labels => "labels",
        Topic::Port => "port",
        Topic::Resources => "resources",
        Topic::Volume => "volume",
        Topic::Spread => "spread",
        Topic::Affinity => "affinity",
        Topic::Device => "device",
        Topic::Feature => "feature",
    }
}

/// Blank where it rejects some of the nodes, but something else rules them out for good.
pub fn mark(rows: &[NodeRow], column: &Column) -> Span {
    let is_own = |rejection: &Rejection| Column::of(rejection) == *column;
    match rows.first() {
        Some(row) if row.telling().any(is_own) => Tone::Bad.on("✗"),
        _ if column.resource.is_some() && rows.iter().flat_map(|row| &row.rejections).any(is_own) => Span::default(),
        _ => Tone::Dim.on("·"),
    }
}

/// Shortens zone names by what they all share, so that `eu-west-1b` becomes `1b`.
pub struct Zones {
    shared: usize,
    pub any: bool,
}

impl Zones {
    pub fn of<'a>(zones: impl Iterator<Item = &'a Text>) -> Self {
        let zones = zones.unique().collect_vec();
        let stems = zones
            .first()
            .into_iter()
            .flat_map(|first| first.rmatch_indices('-').map(move |(index, _)| &first[..=index]));
        let shared = stems
            .filter(|stem| zones.iter().all(|zone| zone.starts_with(stem) && zone.len() > stem.len() + 1))
            .map(str::len)
            .next();
        Self { shared: shared.unwrap_or(0), any: !zones.is_empty() }
    }

    pub fn short<'a>(&self, zone: Option<&'a Text>) -> &'a str {
        zone.and_then(|zone| zone.get(self.shared..)).unwrap_or("-")
    }

    pub fn of_rows(&self, rows: &[NodeRow]) -> String {
        let zones = rows
            .iter()
            .map(|row| row.zone.as_ref())
            .dedup()
            .collect::<HashSet<_>>()
            .into_iter()
            .map(|zone| self.short(zone))
            .sorted()
            .collect_vec();
        if zones.len() > 3 { words::count(zones.len(), "zone") } else { zones.join(",") }
    }
}

/// A node's reasons without those that only repeat another.
pub fn distinct(row: &NodeRow) -> Vec<&Reason> {
    let cordoned = row.rejections.iter().any(|rejection| rejection.reason == Reason::Cordoned);
    let repeats = |reason: &&Reason| cordoned && matches!(reason, Reason::Taint(taint) if taint.key == CORDON_TAINT);
    let reasons = row.telling().map(|rejection| &rejection.reason).filter(|reason| !repeats(reason));
    reasons.unique_by(|reason| brief(reason)).collect()
}

/// Why one node, or a group of like nodes, is rejected.
pub fn why(matrix: &Matrix, rows: &[NodeRow]) -> String {
    match rows {
        [] => String::new(),
        [row] => match distinct(row)[..] {
            [only @ Reason::Short { resource, allocatable, .. }] => {
                let metrics = matrix.cluster.objects().node_metrics.named(row.node.name());
                let used = metrics
                    .and_then(|metrics| words::percent(Resources::from(&metrics.usage).get(resource), *allocatable));
                detail(only)
                    + &used
                        .filter(|used| (1..60).contains(used))
                        .map(|used| format!(" (only {used}% in use)"))
                        .unwrap_or_default()
            }
            [only @ Reason::Skew { .. }] => detail(only),
            ref several => several.iter().map(|reason| brief(reason)).join("; "),
        },
        [first, ..] => distinct(first).into_iter().map(|reason| shared(reason, rows)).unique().join("; "),
    }
}

/// One reason of a group's first node, worded for all of them.
fn shared(reason: &Reason, rows: &[NodeRow]) -> String {
    let all = || rows.iter().flat_map(|row| &row.rejections).map(|rejection| &rejection.reason);
    match reason {
        Reason::Short { resource: Resource::Pods, .. } => "at their pod limit".to_owned(),
        Reason::Short { resource, allocatable: 0, .. } => format!("no {resource}"),
        Reason::Short { resource, .. } => {
            let shortfalls = all().filter_map(|other| match other {
                Reason::Short { resource: of, request, free, .. } if of == resource => {
                    Some(request.saturating_sub(*free))
                }
                _ => None,
            });
            let (least, most) = shortfalls.minmax().into_option().unwrap_or_default();
            let scale = Scale::of(resource, [least, most]);
            format!(
                "{} short of {resource}",
                [least, most].map(|short| scale.number(short)).iter().dedup().join(" to ")
            )
        }
        Reason::Label { rule, .. } if rule.key != NAME_FIELD => {
            let found = rows
                .iter()
                .filter_map(|row| row.node.labels().get(&rule.key))
                .unique()
                .map(|value| visible(value))
                .collect_vec();
            if found.is_empty() {
                format!("lack {rule}")
            } else {
                format!("wants {rule}, have {}", words::some(found, 3))
            }
        }
        Reason::PortTaken { port, .. } => format!("port {port} is taken"),
        Reason::Avoids { term, .. } => format!("must avoid pods with {}", reasons::selection(term)),
        Reason::RepelledBy { term, .. } => format!("pods there repel {}", reasons::selection(term)),
        Reason::NoNeighbour { term, .. } => format!("no pod with {} nearby", reasons::selection(term)),
        _ => brief(reason),
    }
}

pub fn group_name(rows: &[NodeRow]) -> String {
    if let [only] = rows { only.node.name().to_string() } else { words::count(rows.len(), "node") }
}

pub fn zones(matrix: &Matrix) -> Zones {
    Zones::of(matrix.rows().filter_map(|row| row.zone.as_ref()).dedup())
}

fn rejection_table(zones: &Zones, columns: &[Column]) -> Table {
    let marks = columns.iter().map(|column| format!("^{}", column_title(column)));
    let zone = zones.any.then(|| "ZONE".to_owned());
    Table::new(["NODE".to_owned()].into_iter().chain(zone).chain(marks).chain(["WHY".to_owned()]))
}

fn rejection_row(zones: &Zones, rows: &[NodeRow], marks: impl Iterator<Item = Span>, why: String) -> Vec<Span> {
    let zone = zones.any.then(|| zones.of_rows(rows).into());
    [group_name(rows).into()].into_iter().chain(zone).chain(marks).chain([why.into()]).collect()
}

/// The nearest `max` groups of like nodes.
pub fn rejections(matrix: &Matrix, max: usize) -> Table {
    let zones = zones(matrix);
    let mut table = rejection_table(&zones, &matrix.columns);
    for rows in matrix.rejected.iter().take(max) {
        let marks = matrix.columns.iter().map(|column| mark(rows, column));
        table.row(rejection_row(&zones, rows, marks, why(matrix, rows)));
    }
    let hidden: usize = matrix.rejected.iter().skip(max).map(Vec::len).sum();
    if hidden > 0 {
        table.row([Tone::Dim.on(format!("{hidden} more"))]);
    }
    table
}

/// Each node on its own, with a mark for all that rejects the pod there.
pub fn every_rejection(matrix: &Matrix) -> Table {
    let zones = zones(matrix);
    let columns = Column::all_of(matrix.rows().flat_map(|row| &row.rejections));
    let mut table = rejection_table(&zones, &columns);
    for row in matrix.rejected.iter().flatten() {
        let rejects = |column: &Column| row.rejections.iter().any(|rejection| Column::of(rejection) == *column);
        let marks = columns.iter().map(|column| if rejects(column) { Tone::Bad.on("✗") } else { Tone::Dim.on("·") });
        let rows = std::slice::from_ref(row);
        table.row(rejection_row(&zones, rows, marks, why(matrix, rows)));
    }
    table
}

pub fn score_plugins(matrix: &Matrix) -> Vec<Plugin> {
    matrix
        .ranking
        .first()
        .and_then(|row| row.score.as_ref())
        .into_iter()
        .flat_map(|score| &score.by_plugin)
        .map(|(plugin, _)| *plugin)
        .collect()
}

/// The total, then each plugin's share.
pub fn score_cells(row: &NodeRow) -> impl Iterator<Item = Span> {
    row.score.iter().flat_map(|score| {
        let parts = score
            .by_plugin
            .iter()
            .map(|(_, part)| (if *part == 0 { Tone::Dim } else { Tone::Plain }).on(part.to_string()));
        [Tone::Strong.on(score.total.to_string())].into_iter().chain(parts)
    })
}

/// Marks the nodes that the scheduler would choose among.
pub fn rank_remark(matrix: &Matrix, row: &NodeRow, placed_on: Option<&Text>) -> Span {
    let total = |row: &NodeRow| row.score.as_ref().map(|score| score.total);
    let best = matrix.ranking.first().and_then(total);
    let tied = matrix.ranking.get(1).is_some_and(|second| total(second) == best);
    let standing = (total(row) == best).then_some(if tied { "likely (tied)" } else { "likely" });
    Tone::Good.on(standing.into_iter().chain((placed_on == Some(row.node.name())).then_some("placed here")).join(", "))
}

pub fn ranking(matrix: &Matrix, max: Option<usize>, placed_on: Option<&Text>) -> Table {
    let parts = score_plugins(matrix).into_iter().map(|plugin| format!(">{}", plugin.score_title()));
    let mut table =
        Table::new(["NODE".to_owned(), ">SCORE".to_owned()].into_iter().chain(parts).chain([String::new()]));
    let shown =
        |(rank, row): &(usize, &NodeRow)| max.is_none_or(|max| *rank < max) || placed_on == Some(row.node.name());
    for (_, row) in matrix.ranking.iter().enumerate().filter(shown) {
        table.row(
            [row.node.name().as_str().into()]
                .into_iter()
                .chain(score_cells(row))
                .chain([rank_remark(matrix, row, placed_on)]),
        );
    }
    table
}
