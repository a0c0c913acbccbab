//! The report of `plan rebalance`.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::commands::{Command, commands, script};
use super::trace;
use crate::engine::SpreadCounts;
use crate::model::Text;
use crate::report::document::{Document, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::Envelope;
use crate::runtime::{Access, Snapshot};
use crate::views::rebalance::{Halt, Rebalance, Rebalanced, Shift};
use crate::words::{self, agree, count};

/// With more domains, only the skew is given.
const MAX_DOMAINS: usize = 6;

fn why(halt: &Halt) -> String {
    match halt {
        Halt::Unmovable => "only the pods of a ReplicaSet or a StatefulSet are safe to evict for this".to_owned(),
        Halt::Unready(pods) => {
            format!("{} not ready, and that comes first", agree(*pods, "one of its pods is", "some of its pods are"))
        }
        Halt::Denied(denial) => trace::obstacle(denial),
        Halt::Volumes => "its volumes keep its pods where they are".to_owned(),
        Halt::NoRoom => "a replacement would find no room where it should go".to_owned(),
        Halt::LandsBadly => "a replacement would not be sure to land where it should".to_owned(),
        Halt::TooMany => "this plan is long enough; run it, and plan again".to_owned(),
    }
}

fn tally(counts: &SpreadCounts) -> String {
    if counts.domain_count() > MAX_DOMAINS {
        return format!("skew {}", counts.skew());
    }
    counts.sorted().iter().map(|(domain, pods)| format!("{domain} {pods}")).join(", ")
}

fn of_moves<'a>(moves: impl Iterator<Item = &'a Shift>, access: &Access) -> Vec<Command> {
    moves.flat_map(|own| commands(&own.operations, access)).collect()
}

/// The lines to paste.
pub fn whole_script(plan: &Rebalance, access: &Access) -> Vec<String> {
    script(&of_moves(plan.moves(), access))
}

pub fn headline(plan: &Rebalance) -> String {
    let left = plan.workloads.iter().filter(|own| own.halt.is_some()).count();
    let left = if left > 0 { format!(" · {left} {} skewed", agree(left, "stays", "stay")) } else { String::new() };
    match plan.workloads.len() {
        0 => "no spread is beyond its maxSkew".to_owned(),
        all => format!("{} · {}{left}", count(all, "skewed workload"), count(plan.moves().count(), "eviction")),
    }
}

pub fn document(snapshot: &Snapshot, plan: &Rebalance) -> Document {
    let mut document = preamble(snapshot, &headline(plan));
    document.append(body(plan, &snapshot.access));
    document
}

pub fn body(plan: &Rebalance, access: &Access) -> Document {
    let mut document = Document::default();
    for own in &plan.workloads {
        let rule = &own.before.constraint;
        let by = words::domain(&rule.topology_key);
        document.heading(format!(
            "{} · by {by} · skew {} → {}, maxSkew {}",
            own.id,
            own.before.skew(),
            own.after.skew(),
            rule.max_skew
        ));
        if own.is_assumed {
            document.paragraph(
                Tone::Dim.on("It has no spread constraint, so an even spread over zones is taken to be meant."),
            );
        }
        document.labelled(Tone::Dim.on("Now  "), tally(&own.before));
        if !own.moves.is_empty() {
            document.labelled(Tone::Good.on("After"), tally(&own.after));
        }
        if let Some(halt) = &own.halt {
            document.labelled(Tone::Warn.on("Left "), format!("It stays skewed: {}.", why(halt)));
        }
        let mut table = Table::new(["EVICT", "FROM", "TO", "LIKELY NODE"]);
        for Shift { pod, to, domains, .. } in &own.moves {
            let [from, into] = domains.each_ref().map(|domain| domain.as_deref().unwrap_or("-"));
            table.row([pod.name().as_str(), from, into, to]);
        }
        document.table(table);
    }
    let lines = whole_script(plan, access);
    if !lines.is_empty() {
        document.heading("Commands");
        document.paragraph(
            "Each eviction keeps to the budgets, and waits for its replacement. They stop at the first failure.",
        );
        if !plan.new_nodes.is_empty() {
            document
                .paragraph(Tone::Warn.on(format!("This counts on {}.", words::list(trace::arrivals(&plan.new_nodes)))));
        }
        document.commands(lines);
    }
    document
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MoveJson<'a> {
    pod: String,
    from: Option<&'a Text>,
    to: &'a Text,
    from_domain: Option<&'a Text>,
    to_domain: Option<&'a Text>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadJson<'a> {
    namespace: &'a Text,
    kind: &'a str,
    name: &'a Text,
    topology_key: &'a Text,
    max_skew: i32,
    before: BTreeMap<&'a Text, i64>,
    after: BTreeMap<&'a Text, i64>,
    stays_skewed: Option<String>,
}

pub fn json<'a>(snapshot: &Snapshot, plan: &'a Rebalance) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Body<'a> {
        moves: Vec<MoveJson<'a>>,
        commands: Vec<Command>,
        workloads: Vec<WorkloadJson<'a>>,
        new_nodes: usize,
    }

    let shift = |Shift { pod, to, domains: [from, into], .. }: &'a Shift| MoveJson {
        pod: pod.key.to_string(),
        from: pod.node.as_ref(),
        to,
        from_domain: from.as_ref(),
        to_domain: into.as_ref(),
    };
    let workload = |own: &'a Rebalanced| WorkloadJson {
        namespace: &own.id.key.namespace,
        kind: own.id.kind.name(),
        name: &own.id.key.name,
        topology_key: &own.before.constraint.topology_key,
        max_skew: own.before.constraint.max_skew,
        before: own.before.sorted().into_iter().collect(),
        after: own.after.sorted().into_iter().collect(),
        stays_skewed: own.halt.as_ref().map(why),
    };
    let body = Body {
        moves: plan.moves().map(shift).collect(),
        commands: of_moves(plan.moves(), &snapshot.access),
        workloads: plan.workloads.iter().map(workload).collect(),
        new_nodes: plan.new_nodes.len(),
    };
    Envelope::new(snapshot, body)
}
