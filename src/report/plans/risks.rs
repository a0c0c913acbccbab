//! The `risks` report, and each risk as a row.

use itertools::Itertools;
use serde::Serialize;

use super::trace;
use crate::model::{Key, Time};
use crate::report::document::{Document, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::Envelope;
use crate::runtime::Snapshot;
use crate::views::risks::{Risk, Risks, Stranded, Threat, Why};
use crate::words::{self, agree, count};

/// One risk, as the JSON report has it and ready for a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RiskText {
    /// `restart`, `rollout`, `autoscaler`, `zone` or `drain`.
    pub kind: &'static str,
    /// The workload, the zone or the node.
    pub subject: String,
    pub summary: String,
    /// Every workload or pod that would suffer, where the summary names only a few.
    pub affected: Vec<String>,
    /// For `unpend whatif`.
    pub steps: Vec<String>,
}

impl RiskText {
    pub fn new(risk: &Risk, now: Time) -> Self {
        let because = |why: &Why| match why {
            Why::Stuck(diagnosis) => diagnosis.words(now).headline,
            Why::Refused(refusal) => refusal.to_string(),
            Why::Held(pod) => format!("its controller waits {}", trace::until(pod)),
            Why::JobFails(failure) => format!("the Job fails, as {}", trace::job_failure(*failure)),
        };
        let (kind, subject, summary, affected) = match &risk.threat {
            Threat::Restart { workload, pod, why } => (
                "restart",
                workload.to_string(),
                format!("would not come back if restarted: {}", because(why)),
                vec![pod.to_string()],
            ),
            Threat::Rollout { workload, done, of, why } => (
                "rollout",
                workload.to_string(),
                format!("its next rollout would stall at {done} of {of}: {}", because(why)),
                Vec::new(),
            ),
            Threat::Autoscaler { workload, max, fitting, limit, quota } => {
                let limit = trace::limit(*limit, quota.as_ref())
                    .map(|limit| format!(", limited by {limit}"))
                    .unwrap_or_default();
                let summary =
                    format!("may scale to {max}, but only {fitting} {}{limit}", agree(*fitting, "fits", "fit"));
                ("autoscaler", workload.to_string(), summary, Vec::new())
            }
            Threat::Zone { zone, nodes, stranded, lost } => {
                let summary = format!("losing its {} {}", count(*nodes, "node"), words::list(harms(stranded, lost)));
                ("zone", zone.to_string(), summary, victims(stranded, lost).collect())
            }
            Threat::Drain { node, blocked, stranded, lost } => {
                let budgets = blocked.iter().map(|(_, obstacle)| trace::obstacle(obstacle)).unique().take(2).join("; ");
                let hangs = (!blocked.is_empty()).then(|| format!("hangs ({budgets})"));
                let summary = format!("a drain {}", words::list(hangs.into_iter().chain(harms(stranded, lost))));
                let held = blocked.iter().map(|(pod, _)| format!("{}: can't be evicted", pod.key));
                ("drain", node.to_string(), summary, held.chain(victims(stranded, lost)).collect())
            }
        };
        Self { kind, subject, summary, affected, steps: risk.steps.iter().map(ToString::to_string).collect() }
    }
}

fn harms(stranded: &[Stranded], lost: &[Key]) -> impl Iterator<Item = String> + use<> {
    let names = |down| stranded.iter().filter(move |entry| entry.down == down).map(|entry| &entry.workload);
    let pods = stranded.iter().filter(|entry| !entry.down).map(|entry| entry.pods).sum();
    let harms = [
        names(true).next().map(|_| format!("takes down {}", words::some(names(true), 2))),
        names(false).next().map(|_| format!("strands {} of {}", count(pods, "pod"), words::some(names(false), 2))),
        lost.first().map(|_| format!("loses the bare {} {}", agree(lost.len(), "pod", "pods"), words::some(lost, 2))),
    ];
    harms.into_iter().flatten()
}

fn victims<'a>(stranded: &'a [Stranded], lost: &'a [Key]) -> impl Iterator<Item = String> + 'a {
    let stuck = |entry: &Stranded| {
        format!(
            "{}: {} stuck{}",
            entry.workload,
            count(entry.pods, "pod"),
            if entry.down { ", none left running" } else { "" }
        )
    };
    stranded.iter().map(stuck).chain(lost.iter().map(|pod| format!("{pod}: lost, as it has no controller")))
}

/// What to say about the suspects that weren't simulated, if there are any.
pub fn caveat(risks: &Risks) -> Option<String> {
    (risks.unchecked > 0).then(|| {
        format!("On a cluster this large, {} more suspect workloads and nodes were not simulated; `unpend whatif` checks any one.", risks.unchecked)
    })
}

/// What to say about those that new nodes keep off the list, if there are any.
pub fn reliance(risks: &Risks) -> Option<String> {
    (risks.elastic > 0).then(|| {
        let are = agree(risks.elastic, "is", "are");
        format!("{} {are} no risk only because the autoscaler would add nodes.", count(risks.elastic, "other change"))
    })
}

pub fn json(snapshot: &Snapshot, risks: &Risks) -> impl Serialize + use<> {
    #[derive(Serialize)]
    struct Body {
        risks: Vec<RiskText>,
        unchecked: usize,
        elastic: usize,
    }

    let texts = risks.risks.iter().map(|risk| RiskText::new(risk, snapshot.now())).collect();
    Envelope::new(snapshot, Body { risks: texts, unchecked: risks.unchecked, elastic: risks.elastic })
}

pub fn document(snapshot: &Snapshot, risks: &Risks) -> Document {
    let texts = risks.risks.iter().map(|risk| RiskText::new(risk, snapshot.now())).collect_vec();
    let tally = if texts.is_empty() { "no risk found".to_owned() } else { count(texts.len(), "risk") };
    let mut document = preamble(snapshot, &tally);
    let mut table = Table::new(["RISK", "OF", "WHAT WOULD HAPPEN"]);
    for text in &texts {
        table.row([text.kind, &text.subject, &text.summary].map(str::to_owned));
    }
    document.table(table);
    if let Some(first) = texts.first() {
        let steps = first.steps.iter().map(|step| format!("'{step}'")).join(" ");
        document.paragraph(Tone::Dim.on(format!("To watch one happen: unpend whatif {steps}")));
    }
    if let Some(reliance) = reliance(risks) {
        document.labelled(Tone::Accent.on("Note"), reliance);
    }
    if let Some(caveat) = caveat(risks) {
        document.labelled(Tone::Warn.on("Warning"), caveat);
    }
    document
}
