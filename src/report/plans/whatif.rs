//! The `whatif` report, and a scenario's before and after.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::trace;
use crate::addons::queueing::Group;
use crate::diagnosis::Caveat;
use crate::diagnosis::queueing::words as queueing;
use crate::diagnosis::uncreated::Uncreated;
use crate::model::{Pod, Resource, Text, Time, WorkloadId};
use crate::report::document::{Document, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::{Envelope, PodJson, Streamed};
use crate::report::queues::GroupJson;
use crate::report::{cause, summary, trust};
use crate::runtime::Snapshot;
use crate::simulation::{Action, Arrival, Decision, Move, Scenario, Summary, UsableCapacity};
use crate::views::overview::Waiting;
use crate::words::{self, count};

pub const MAX_LINES: usize = 40;
const MAX_NAMED: usize = 5;

/// `3 moved, 1 newly stuck`.
pub fn tally(summary: &Summary) -> String {
    let counts = [
        (summary.admitted_jobs().count(), "admitted"),
        (summary.evicted_jobs().count(), "evicted from the queues"),
        (summary.queued.len(), "queued"),
        (summary.freed.len(), "freed"),
        (summary.added.len(), "added"),
        (summary.moved.len(), "moved"),
        (summary.restarted, "restarted in place"),
        (summary.newly_stuck.len(), "newly stuck"),
        (summary.still_stuck, "still stuck"),
        (summary.blocked.len(), "blocked"),
        (summary.refused.iter().map(|(_, missing, _)| missing).sum(), "refused"),
        (summary.held.iter().map(|held| held.missing).sum(), "not created"),
        (summary.lost.len(), "lost"),
        (summary.failed_jobs.len(), "failed"),
        (summary.new_nodes.len(), words::agree(summary.new_nodes.len(), "new node", "new nodes")),
    ];
    let parts =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")).join(", ");
    if parts.is_empty() { "no pod is affected".to_owned() } else { parts }
}

fn node(pod: &Pod) -> &str {
    pod.node.as_deref().unwrap_or_default()
}

/// Before and after, with up to `max` pods named under each label.
pub fn outcome(summary: &Summary, max: usize) -> Document {
    let mut document = Document::default();
    for line in by_controller(&summary.newly_stuck, max) {
        document.labelled(Tone::Bad.on("Newly stuck"), line);
    }
    let mut list = |tone: Tone, label: &str, lines: &mut dyn ExactSizeIterator<Item = String>| {
        let more = lines.len().saturating_sub(max);
        let more = (more > 0).then(|| format!("and {more} more"));
        for line in lines.take(max).chain(more) {
            document.labelled(tone.on(label), line);
        }
    };
    let moved = |Move { before, after }: &Move| format!("{}: {} → {}", before.key, node(before), node(after));
    list(
        Tone::Bad,
        "Blocked",
        &mut summary.blocked.iter().map(|(pod, why)| format!("{}: {}", pod.key, trace::obstacle(why))),
    );
    list(Tone::Bad, "Lost", &mut summary.lost.iter().map(|pod| format!("{}, which has no controller", pod.key)));
    let as_before = |id| if summary.as_before.contains(id) { ", as before" } else { "" };
    let mut refused = summary
        .refused
        .iter()
        .map(|(id, missing, why)| format!("{} of {id}{}: {}", count(*missing, "pod"), as_before(id), why));
    list(Tone::Bad, "Refused", &mut refused);
    list(Tone::Bad, "Not created", &mut summary.held.iter().map(trace::held));
    let mut failed = summary.failed_jobs.iter().map(|(id, why)| format!("{id}: {}", trace::job_failure(*why)));
    list(Tone::Bad, "Failed", &mut failed);
    list(Tone::Warn, "Down", &mut summary.outages.iter().map(|id| format!("{id} has no ready pod on the way")));
    list(
        Tone::Bad,
        "Stalled",
        &mut summary
            .stalled
            .iter()
            .map(|(id, done, of)| format!("the rollout of {id}{}, at {done} of {of}", as_before(id))),
    );
    list(Tone::Warn, "PDB", &mut summary.broken_budgets.iter().map(|budget| format!("{budget} is broken on the way")));
    let evicted =
        summary.evicted_jobs().map(|(job, by)| by.map_or_else(|| job.to_string(), |by| format!("{job}, for {by}")));
    list(Tone::Warn, "Evicted", &mut evicted.collect_vec().into_iter());
    let queued = |group: &Arc<Group>| format!("{}: {}", group.job, queueing::wording(group, summary.time).headline);
    list(Tone::Warn, "Queued", &mut summary.queued.iter().map(queued));
    let admitted = summary.admitted_jobs().map(|(job, flavors)| match flavors {
        [] => job.to_string(),
        _ => format!("{job}, in {}", words::list(flavors)),
    });
    list(Tone::Good, "Admitted", &mut admitted.collect_vec().into_iter());
    list(Tone::Accent, "New nodes", &mut trace::arrivals(&summary.new_nodes).into_iter());
    list(
        Tone::Good,
        "Freed",
        &mut summary.freed.iter().map(|pair| format!("{} → {}", pair.before.key, node(&pair.after))),
    );
    list(Tone::Good, "Added", &mut summary.added.iter().map(|pod| format!("{} → {}", pod.key, node(pod))));
    list(Tone::Plain, "Moved", &mut summary.moved.iter().map(moved));
    let skews = summary.skews.iter().map(|skew| {
        let over = words::domain(&skew.topology_key);
        format!("{} by {over}: {} → {} (maxSkew {})", skew.workload, skew.before, skew.after, skew.max_skew)
    });
    list(Tone::Plain, "Skew", &mut skews.into_iter());
    list(Tone::Plain, "Capacity", &mut capacity(&summary.capacity).into_iter());
    for note in notes(summary) {
        document.labelled(Tone::Accent.on("Note"), note);
    }
    document
}

/// Up to `max` lines, each for a pod or for those of one controller. The rest are only counted, as this runs for each frame.
fn by_controller(pods: &[Arc<Pod>], max: usize) -> impl Iterator<Item = String> {
    let mut lines = Vec::new();
    let mut positions = HashMap::default();
    let mut left = pods.len();
    for run in pods.chunk_by(|a, b| a.owner.is_some() && a.owner == b.owner && a.namespace() == b.namespace()) {
        let first = &run[0];
        let controller = first.controller().unwrap_or_else(|| WorkloadId::pod(&first.key));
        if lines.len() == max && !positions.contains_key(&controller) {
            break;
        }
        let position = *positions.entry(controller).or_insert_with(|| {
            lines.push((first, 0));
            lines.len() - 1
        });
        lines[position].1 += run.len();
        left -= run.len();
    }
    let named = lines.into_iter().map(|(pod, pods)| match pods {
        1 => pod.key.to_string(),
        several => format!("{} and {} like it", pod.key, several - 1),
    });
    named.chain((left > 0).then(|| format!("and {}", count(left, "more pod"))))
}

pub fn notes(summary: &Summary) -> impl Iterator<Item = String> {
    let counts_on =
        "This counts on the autoscaler, and on stock in the cloud. To do without, start with 'autoscaler off'.";
    let doubt = summary.doubtful.as_ref().map(|group| {
        let why = Caveat::of_group(group).map(|caveat| trust::caveat(&caveat)).join("; ");
        format!("Whether {} still waits is uncertain: {why}.", group.job)
    });
    summary.notes.iter().map(trace::note).chain(summary.new_nodes.first().map(|_| counts_on.to_owned())).chain(doubt)
}

fn capacity([before, after]: &[UsableCapacity; 2]) -> Option<String> {
    let change = |before: String, after: String| if before == after { after } else { format!("{before} → {after}") };
    let of_resource = |resource: Resource| {
        let share = |side: &UsableCapacity| {
            let percent = words::percent(side.requested.get(&resource), side.allocatable.get(&resource));
            percent.map_or_else(|| "n/a".to_owned(), |percent| format!("{percent}%"))
        };
        format!("{resource} {}", change(share(before), share(after)))
    };
    let nodes = change(before.nodes.to_string(), after.nodes.to_string());
    let line =
        format!("usable nodes {nodes}; requested {}, {}", of_resource(Resource::Cpu), of_resource(Resource::Memory));
    (line.contains('→') || before.allocatable != after.allocatable).then_some(line)
}

pub struct WhatIf<'a> {
    pub snapshot: &'a Snapshot,
    pub scenario: &'a Scenario,
    /// What waits in the simulated cluster at the end.
    pub waiting: &'a [Waiting],
    /// How many more workloads have waiting pods, which were not looked into.
    pub unjudged: usize,
    pub now: Time,
    /// Show every decision, with its filters and scores.
    pub verbose: bool,
}

#[derive(Serialize)]
struct DecisionJson {
    step: usize,
    action: &'static str,
    pod: String,
    node: Option<Text>,
    detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    victims: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SummaryJson {
    moved: Vec<MoveJson>,
    freed: Vec<MoveJson>,
    added: Vec<String>,
    restarted: usize,
    newly_stuck: Vec<String>,
    still_stuck: usize,
    blocked: Vec<String>,
    lost: Vec<String>,
    refused: Vec<serde_json::Value>,
    not_created: Vec<serde_json::Value>,
    failed_jobs: Vec<serde_json::Value>,
    outages: Vec<String>,
    stalled: Vec<serde_json::Value>,
    broken_budgets: Vec<String>,
    new_nodes: Vec<serde_json::Value>,
    admitted_jobs: Vec<String>,
    evicted_jobs: Vec<String>,
    queued_jobs: Vec<String>,
    capacity: serde_json::Value,
    skews: Vec<serde_json::Value>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct MoveJson {
    pod: String,
    successor: String,
    from: Option<Text>,
    to: Option<Text>,
}

impl DecisionJson {
    fn new(step: usize, decision: &Decision) -> Self {
        let victims = if let Action::Preempts { victims, .. } = &decision.action { keys(victims) } else { Vec::new() };
        let pod = decision.pod.key.to_string();
        let node = decision.node().cloned();
        Self { step, action: trace::action(decision).0, pod, node, detail: trace::line(decision), victims }
    }
}

fn keys<'p>(pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> Vec<String> {
    pods.into_iter().map(|pod| pod.key.to_string()).collect()
}

impl SummaryJson {
    fn new(summary: &Summary) -> Self {
        use serde_json::json;

        let pair = |Move { before, after }: &Move| MoveJson {
            pod: before.key.to_string(),
            successor: after.key.to_string(),
            from: before.node.clone(),
            to: after.node.clone(),
        };
        let [before, after] = summary.capacity.each_ref().map(|side| {
            let [allocatable, requested] = [&side.allocatable, &side.requested].map(|amounts| {
                amounts.iter().map(|(resource, amount)| (resource.to_string(), amount)).collect::<serde_json::Value>()
            });
            json!({ "nodes": side.nodes, "allocatable": allocatable, "requested": requested })
        });
        let refused = summary.refused.iter().map(
            |(id, missing, why)| json!({ "workload": id.to_string(), "missing": missing, "cause": why.to_string() }),
        );
        let held = summary.held.iter().map(|held| {
            json!({ "workload": held.workload.to_string(), "missing": held.missing, "behind": held.behind.key.to_string() })
        });
        let failed = summary.failed_jobs.iter();
        let failed = failed.map(|(id, why)| json!({ "workload": id.to_string(), "cause": trace::job_failure(*why) }));
        let stalled = summary.stalled.iter();
        let stalled =
            stalled.map(|(id, done, of)| json!({ "workload": id.to_string(), "updated": done, "replicas": of }));
        let skews = summary.skews.iter().map(|skew| {
            json!({ "workload": skew.workload.to_string(), "topologyKey": skew.topology_key, "before": skew.before, "after": skew.after })
        });
        let new_nodes = summary.new_nodes.iter().map(|Arrival { node, pool, is_certain, .. }| {
            json!({ "name": node.name(), "pool": pool, "zone": node.zone(), "instanceType": node.instance_type(), "certain": is_certain })
        });
        Self {
            moved: summary.moved.iter().map(pair).collect(),
            freed: summary.freed.iter().map(pair).collect(),
            added: keys(&summary.added),
            restarted: summary.restarted,
            newly_stuck: keys(&summary.newly_stuck),
            still_stuck: summary.still_stuck,
            blocked: keys(summary.blocked.iter().map(|(pod, _)| pod)),
            lost: keys(&summary.lost),
            refused: refused.collect(),
            not_created: held.collect(),
            failed_jobs: failed.collect(),
            outages: summary.outages.iter().map(ToString::to_string).collect(),
            stalled: stalled.collect(),
            broken_budgets: summary.broken_budgets.iter().map(ToString::to_string).collect(),
            new_nodes: new_nodes.collect(),
            admitted_jobs: summary.admitted_jobs().map(|(job, _)| job.to_string()).collect(),
            evicted_jobs: summary.evicted_jobs().map(|(job, _)| job.to_string()).collect(),
            queued_jobs: summary.queued.iter().map(|group| group.job.to_string()).collect(),
            capacity: json!({ "before": before, "after": after }),
            skews: skews.collect(),
            notes: notes(summary).collect(),
        }
    }
}

impl WhatIf<'_> {
    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Body<Trace, Pods, Groups> {
            steps: Vec<String>,
            summary: SummaryJson,
            trace: Trace,
            pods: Pods,
            groups: Groups,
        }

        let Self { scenario, waiting, now, .. } = *self;
        let trace = Streamed(move || {
            let steps = scenario.decisions().enumerate();
            steps.flat_map(|(step, (_, decisions))| {
                decisions.iter().map(move |decision| DecisionJson::new(step, decision))
            })
        });
        let pods = Streamed(move || {
            let stuck = waiting.iter().flat_map(|waiting| &waiting.pods).filter(|diagnosis| diagnosis.stuck);
            stuck.map(move |diagnosis| PodJson::<()>::new(scenario.cluster(), diagnosis, Vec::new(), now))
        });
        let groups = Streamed(move || {
            let of_pods = waiting.iter().flat_map(|own| &own.pods).filter_map(|own| own.group.as_ref());
            let podless = waiting.iter().flat_map(|own| &own.uncreated).filter_map(Uncreated::group);
            of_pods
                .chain(podless)
                .unique_by(|group| &group.object)
                .map(move |own| GroupJson::<()>::new(own, Vec::new(), now))
        });
        let steps = scenario.steps().map(ToString::to_string).collect();
        Envelope::new(self.snapshot, Body { steps, summary: SummaryJson::new(scenario.summary()), trace, pods, groups })
    }

    pub fn document(&self) -> Document {
        let mut document = preamble(self.snapshot, "simulated: nothing was changed");
        let mut position = 0;
        for (step, decisions) in self.scenario.decisions() {
            document.heading(step.to_string());
            if self.verbose {
                self.working(&mut document, position, decisions);
            } else {
                brief(&mut document, decisions);
            }
            position += decisions.len();
        }

        let summary = self.scenario.summary();
        document.heading(format!("In the end: {}", tally(summary)));
        document.append(outcome(summary, if self.verbose { usize::MAX } else { MAX_NAMED }));
        let mut table = Table::new(["STUCK", ">PODS", "CAUSE"]);
        let stuck = self.waiting.iter().filter(|waiting| waiting.stuck_count() > 0).collect_vec();
        let max = if self.verbose { usize::MAX } else { MAX_LINES };
        for waiting in stuck.iter().take(max) {
            table.row([waiting.id.to_string(), summary::share([*waiting]), cause::of_workload(waiting, self.now)]);
        }
        document.table(table);
        let more = stuck.len().saturating_sub(max) + self.unjudged;
        if more > 0 {
            let text = format!("{} with waiting pods; --verbose shows all.", count(more, "more workload"));
            document.paragraph(Tone::Dim.on(text));
        }
        document
    }

    fn working(&self, document: &mut Document, first: usize, decisions: &[Decision]) {
        for (position, decision) in (first..).zip(decisions) {
            document.paragraph(trace::action(decision).1.on(trace::line(decision)));
            if let Some(detail) = self.scenario.detail(position) {
                document.table(trace::filter_counts(&detail));
                document.table(trace::scores(&detail, decision.node(), MAX_NAMED));
            }
        }
    }
}

fn brief(document: &mut Document, decisions: &[Decision]) {
    let mut table = Table::new(["ACTION", "POD", "DETAIL"]);
    for decision in decisions.iter().take(MAX_LINES) {
        let (action, tone) = trace::action(decision);
        table.row([tone.on(action), decision.pod.key.to_string().into(), trace::circumstance(decision).into()]);
    }
    document.table(table);
    match decisions.len() {
        0 => document.paragraph(Tone::Dim.on("No pod moves.")),
        all if all > MAX_LINES => {
            document
                .paragraph(Tone::Dim.on(format!("{}; -o json lists all.", count(all - MAX_LINES, "more decision"))));
        }
        _ => {}
    }
}
