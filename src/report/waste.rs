//! The `waste` report.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Span, Table, Tone};
use super::heading::preamble;
use super::json::Envelope;
use crate::addons::pool_of;
use crate::cluster::Cluster;
use crate::fixes::sizing::{Basis, Cut, HEADROOM_PERCENT, Sizing};
use crate::model::{Resource, Resources, Text};
use crate::runtime::Snapshot;
use crate::views::capacity::MEASURED;
use crate::views::waste::{Row, Saving, Totals, Waste};
use crate::words::{self, Scale, agree, compact, count};

const MAX_ROWS: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum By {
    #[default]
    Workload,
    Namespace,
}

/// `3.5 cores and 6Gi`.
fn both(amounts: &Resources) -> String {
    words::list(MEASURED.iter().map(|own| words::spoken(own, compact(own, amounts.get(own)))))
}

pub fn headline(waste: &Waste) -> String {
    format!("{} idle, of {} requested", both(&waste.whole.idle()), both(&waste.whole.requested))
}

/// For cpu and then memory: used of requested, and idle.
pub fn figures(totals: &Totals) -> Vec<Span> {
    let of_resource = |own: &Resource| {
        let amounts = [&totals.used, &totals.requested, &totals.idle()].map(|all| all.get(own));
        let scale = Scale::of_largest(own, amounts);
        let [used, requested, idle] = amounts.map(|amount| scale.number(amount));
        [format!("{used}/{requested}").into(), Tone::Strong.on(idle)]
    };
    MEASURED.iter().flat_map(of_resource).collect()
}

/// `cpu 2 → 500m`, for each pod.
pub fn suggestion(row: &Row) -> String {
    let Some(Sizing { basis, cuts }) = &row.sizing else { return String::new() };
    let is_one = cuts.iter().map(|cut| &cut.container).all_equal();
    let cut = |Cut { container, resource, requested, suggested, .. }: &Cut| {
        let owner = if is_one { String::new() } else { format!("{container} ") };
        format!("{owner}{resource} {} → {}", words::amount(resource, *requested), words::amount(resource, *suggested))
    };
    let marks = [(*basis != Basis::Sample, " (VPA)"), (row.has_hpa, " (has an HPA)")];
    cuts.iter().map(cut).join(", ") + &marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).join("")
}

/// For a namespace.
pub fn total_suggestion(totals: &Totals) -> String {
    if totals.suggested == totals.requested { String::new() } else { format!("{} in all", both(&totals.suggested)) }
}

pub fn saving(cluster: &Cluster, Saving { nodes, as_is }: &Saving) -> String {
    if nodes.is_empty() {
        return "Packed again with the suggested requests, the pods still need every node.".to_owned();
    }
    let pools = nodes.iter().filter_map(|name| pool_of(&cluster.node(name)?.node)).counts();
    let pools = words::some(pools.iter().sorted().map(|(pool, nodes)| format!("{nodes} in {pool}")), 6);
    format!(
        "Packed again with the suggested requests, {} of {} could go{}. With today's requests, {} could.",
        nodes.len(),
        count(cluster.nodes().len(), "node"),
        if pools.is_empty() { pools } else { format!(": {pools}") },
        if *as_is == 0 { "none".to_owned() } else { as_is.to_string() },
    )
}

pub fn notes(waste: &Waste) -> Vec<String> {
    let sized = || waste.workloads.iter().filter(|row| row.sizing.is_some());
    let basis = format!(
        "Usage is one sample, not a peak: look at a workload's history before you cut it. A suggestion is {HEADROOM_PERCENT}% \
         above its busiest pod, or a VPA's recommendation where there is one."
    );
    let scaled = sized()
        .any(|row| row.has_hpa)
        .then(|| "An HPA that goes by utilisation adds replicas once requests are lower.".to_owned());
    let unmeasured = (waste.unmeasured > 0).then(|| {
        format!(
            "{} no usage, and {} left out.",
            agree(waste.unmeasured, "1 pod has", &format!("{} pods have", waste.unmeasured)),
            agree(waste.unmeasured, "is", "are")
        )
    });
    let blind = waste
        .saving
        .is_none()
        .then(|| "The nodes that could go are unknown, as not all nodes and pods are in sight.".to_owned());
    [Some(basis), scaled, unmeasured, blind].into_iter().flatten().collect()
}

/// Unless it `is_whole`, only the idlest are listed.
pub fn document(snapshot: &Snapshot, waste: &Waste, by: By, is_whole: bool) -> Document {
    let mut document = preamble(snapshot, &headline(waste));
    if let Some(own) = &waste.saving {
        document.paragraph(Tone::Good.on(saving(&snapshot.cluster, own)));
    }
    let (title, rows) = match by {
        By::Workload => (
            "WORKLOAD",
            waste.workloads.iter().map(|row| (row.id.to_string(), &row.totals, suggestion(row))).collect_vec(),
        ),
        By::Namespace => (
            "NAMESPACE",
            waste.namespaces.iter().map(|(name, own)| (name.to_string(), own, total_suggestion(own))).collect(),
        ),
    };
    let mut table = Table::new([title, ">PODS", ">CPU USED/REQ", ">IDLE", ">MEMORY USED/REQ", ">IDLE", "SUGGESTED"]);
    let more = if is_whole { 0 } else { rows.len().saturating_sub(MAX_ROWS) };
    for (name, totals, suggestion) in rows.into_iter().dropping_back(more) {
        table.row(
            [name.into(), totals.pods.to_string().into()].into_iter().chain(figures(totals)).chain([suggestion.into()]),
        );
    }
    document.table(table);
    if more > 0 {
        document.paragraph(Tone::Dim.on(format!("{more} more; -o wide shows all.")));
    }
    for note in notes(waste) {
        document.labelled(Tone::Warn.on("Note"), note);
    }
    document
}

type Amounts = BTreeMap<&'static str, i64>;

#[derive(Serialize)]
struct TotalsJson {
    pods: usize,
    requested: Amounts,
    used: Amounts,
    idle: Amounts,
    suggested: Amounts,
}

impl From<&Totals> for TotalsJson {
    fn from(totals: &Totals) -> Self {
        let [requested, used, idle, suggested] = [&totals.requested, &totals.used, &totals.idle(), &totals.suggested]
            .map(|all| [("cpu", all.get(&Resource::Cpu)), ("memory", all.get(&Resource::Memory))].into());
        Self { pods: totals.pods, requested, used, idle, suggested }
    }
}

#[derive(Serialize)]
struct RowJson<'a> {
    namespace: &'a Text,
    kind: &'a str,
    name: &'a Text,
    #[serde(flatten)]
    totals: TotalsJson,
    basis: Option<&'static str>,
    cuts: Vec<CutJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CutJson<'a> {
    container: &'a Text,
    resource: &'a str,
    requested: i64,
    used: Option<i64>,
    suggested: i64,
    headroom_percent: Option<i64>,
}

pub fn json<'a>(snapshot: &Snapshot, waste: &'a Waste, by: By) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Body<'a> {
        rows: Vec<RowJson<'a>>,
        total: TotalsJson,
        nodes_saved: Option<usize>,
        nodes_saved_as_is: Option<usize>,
        spare_nodes: &'a [Text],
        notes: Vec<String>,
    }

    let cut = |Cut { container, resource, requested, used, suggested }: &'a Cut| CutJson {
        container,
        resource: resource.name(),
        requested: *requested,
        used: *used,
        suggested: *suggested,
        headroom_percent: used.and_then(|used| words::percent(suggested.saturating_sub(used), used)),
    };
    let of_workload = |Row { id, totals, sizing, .. }: &'a Row| RowJson {
        namespace: &id.key.namespace,
        kind: id.kind.name(),
        name: &id.key.name,
        totals: totals.into(),
        basis: sizing.as_ref().map(|own| if own.basis == Basis::Sample { "sample" } else { "vpa" }),
        cuts: sizing.iter().flat_map(|own| &own.cuts).map(cut).collect(),
    };
    let of_namespace = |(name, totals): &'a (Text, Totals)| RowJson {
        namespace: name,
        kind: "Namespace",
        name,
        totals: totals.into(),
        basis: None,
        cuts: Vec::new(),
    };
    let saving = waste.saving.as_ref();
    let body = Body {
        rows: match by {
            By::Workload => waste.workloads.iter().map(of_workload).collect(),
            By::Namespace => waste.namespaces.iter().map(of_namespace).collect(),
        },
        total: (&waste.whole).into(),
        nodes_saved: saving.map(|own| own.nodes.len()),
        nodes_saved_as_is: saving.map(|own| own.as_is),
        spare_nodes: saving.map_or(&[], |own| &own.nodes),
        notes: notes(waste),
    };
    Envelope::new(snapshot, body)
}
