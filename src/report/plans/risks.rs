//! The `risks` report, and each risk as a row.

use itertools::Itertools;
use serde::Serialize;

use super::kubectl::quoted;
use super::trace;
use crate::diagnosis::Diagnosis;
use crate::model::{Key, Time, WorkloadId};
use crate::report::document::{Document, Span, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::Envelope;
use crate::runtime::Snapshot;
use crate::views::risks::{self, Alike, Harm, Risk, Risks, Stranded, Threat, Why};
use crate::words::{self, agree, count};

/// One risk, as the JSON report has it and ready for a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RiskText {
    /// `restart`, `rollout`, `autoscaler`, `zone` or `drain`.
    pub kind: &'static str,
    /// The workload, the zone or the node.
    pub subject: String,
    pub summary: String,
    /// For a narrow row that has already said what brings it about.
    #[serde(skip)]
    pub gist: String,
    /// Every workload or pod that would suffer, where the summary names only a few.
    pub affected: Vec<String>,
    /// For `unpend whatif`.
    pub steps: Vec<String>,
}

impl RiskText {
    pub fn new(risk: &Risk, now: Time) -> Self {
        let (stranded, lost) = risk.threat.casualties();
        let in_full = || harms(stranded, lost, ToString::to_string);
        let in_short = || harms(stranded, lost, |id| id.key.name.to_string());
        let headline = |why| because(why, |own| own.words(now).headline);
        let short = |why| because(why, |own| own.gist(now));
        let mut affected = victims(stranded, lost).collect_vec();
        let (kind, subject, summary, gist) = match &risk.threat {
            Threat::Restart { workload, pod, why } => {
                affected.push(pod.to_string());
                let summary = format!("would not come back if restarted: {}", headline(why));
                ("restart", workload.to_string(), summary, format!("won't come back: {}", short(why)))
            }
            Threat::Rollout { workload, done, of, why } => {
                let summary = format!("its next rollout would stall at {done} of {of}: {}", headline(why));
                ("rollout", workload.to_string(), summary, format!("stalls at {done} of {of}: {}", short(why)))
            }
            Threat::Autoscaler { workload, max, fitting, limit, quota } => {
                let limit = trace::limit(*limit, quota.as_ref())
                    .map(|limit| format!(", limited by {limit}"))
                    .unwrap_or_default();
                let fits = agree(*fitting, "fits", "fit");
                let summary = format!("may scale to {max}, but only {fitting} {fits}{limit}");
                ("autoscaler", workload.to_string(), summary, format!("only {fitting} of {max} {fits}{limit}"))
            }
            Threat::Zone { zone, nodes, .. } => {
                let summary = format!("losing its {} {}", count(*nodes, "node"), words::list(in_full()));
                ("zone", zone.to_string(), summary, words::list(in_short()))
            }
            Threat::Drain { node, blocked, .. } => {
                let budgets = blocked.iter().map(|(_, obstacle)| trace::obstacle(obstacle)).unique().take(2).join("; ");
                let hangs = (!blocked.is_empty()).then(|| format!("hangs ({budgets})"));
                let summary = format!("a drain {}", words::list(hangs.into_iter().chain(in_full())));
                affected.splice(0..0, blocked.iter().map(|(pod, _)| format!("{}: can't be evicted", pod.key)));
                let holds = blocked.first().map(|(pod, _)| format!("can't evict {}", pod.name()));
                // An outage comes before a drain that hangs.
                let outages = usize::from(stranded.iter().any(Stranded::is_outage));
                let clauses = in_short().take(outages).chain(holds).chain(in_short().skip(outages));
                ("drain", node.to_string(), summary, words::list(clauses))
            }
        };
        Self { kind, subject, summary, gist, affected, steps: risk.steps.iter().map(ToString::to_string).collect() }
    }
}

fn because(why: &Why, of_pod: impl Fn(&Diagnosis) -> String) -> String {
    match why {
        Why::Stuck(diagnosis) => of_pod(diagnosis),
        Why::Refused(refusal) => refusal.to_string(),
        Why::Held(pod) => format!("its controller waits {}", trace::until(pod)),
        Why::JobFails(failure) => format!("the Job fails, as {}", trace::job_failure(*failure)),
    }
}

fn harms(stranded: &[Stranded], lost: &[Key], name: fn(&WorkloadId) -> String) -> impl Iterator<Item = String> + use<> {
    let (batch, services): (Vec<_>, Vec<_>) = stranded.iter().partition(|entry| entry.workload.kind.is_batch());
    let (down, degraded): (Vec<_>, Vec<_>) = services.into_iter().partition(|entry| entry.down);
    let names = |all: &[&Stranded]| words::some(all.iter().map(|entry| name(&entry.workload)), 2);
    let pods = |all: &[&Stranded]| count(all.iter().map(|entry| entry.pods).sum(), "pod");
    let harms = [
        down.first().map(|_| format!("takes down {}", names(&down))),
        degraded.first().map(|_| format!("strands {} of {}", pods(&degraded), names(&degraded))),
        lost.first().map(|_| format!("loses the bare {} {}", agree(lost.len(), "pod", "pods"), words::some(lost, 2))),
        match &batch[..] {
            [] => None,
            [only] => Some(format!("holds up {}", name(&only.workload))),
            several => Some(format!("holds up {} batch jobs", several.len())),
        },
    ];
    harms.into_iter().flatten()
}

pub fn harm_word(harm: Harm) -> Span {
    match harm {
        Harm::Outage => Tone::Bad.on("outage"),
        Harm::Hangs => Tone::Warn.on("hangs"),
        Harm::Degrades => Tone::Plain.on("degrades"),
        Harm::Batch => Tone::Dim.on("batch"),
    }
}

/// What like risks are of, given the text of one.
pub fn group_name(alike: &Alike, one: &RiskText) -> String {
    let number = alike.members.len();
    match (one.kind, &alike.pool) {
        ("drain", Some(pool)) => format!("{number} nodes of {pool}"),
        ("drain", None) => count(number, "node"),
        ("zone", _) => count(number, "zone"),
        _ => count(number, "workload"),
    }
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

/// Unless it `is_wide`, like risks are one row.
pub fn document(snapshot: &Snapshot, risks: &Risks, is_wide: bool) -> Document {
    let texts = risks.risks.iter().map(|risk| RiskText::new(risk, snapshot.now())).collect_vec();
    let tally = if texts.is_empty() { "no risk found".to_owned() } else { count(texts.len(), "risk") };
    let mut document = preamble(snapshot, &tally);
    let mut table = Table::new(["HARM", "RISK", "OF", "WHAT WOULD HAPPEN"]);
    for alike in risks::alike(&risks.risks, &snapshot.cluster) {
        for members in alike.members.chunks(if is_wide { 1 } else { usize::MAX }) {
            let worst = &texts[members[0]];
            let (subject, summary) = match members {
                [_] => (worst.subject.clone(), worst.summary.clone()),
                _ => (group_name(&alike, worst), format!("at worst, for {}: {}", worst.subject, worst.summary)),
            };
            table.row([harm_word(alike.harm), worst.kind.into(), subject.into(), summary.into()]);
        }
    }
    let is_folded = table.rows.len() < texts.len();
    document.table(table);
    if is_folded {
        document.paragraph(Tone::Dim.on("For a row each, add -o wide."));
    }
    if let Some(first) = texts.first() {
        let steps = first.steps.iter().map(|step| quoted(step)).join(" ");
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
